"""Commands that write pages and tables."""

from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared


@shared.command()
@shared.benchmark
@click.option("--name", help="The ASR condition.  [default: asr, or the only one]")
@click.option("--page", metavar="FILE", help="[default: review-NAME.html in the benchmark]")
@click.option(
    "--apply", "corrections", metavar="FILE", help="Apply the corrections that the page exported."
)
@click.option(
    "--skip-changed", is_flag=True, help="Apply the rest where some hypotheses have changed."
)
def review(
    name: str | None, page: str | None, corrections: str | None, skip_changed: bool, **options: Any
) -> None:
    """Correct projected labels in a page, or apply its export."""
    benchmark = shared.open_benchmark(options)
    if corrections:
        applied = noisyfs.apply_corrections(corrections, benchmark, name, skip_changed)
        for condition, count in applied.items():
            click.echo(f"Applied {count:,} reviewed rows to {condition}.")
    else:
        click.echo(f"Open {noisyfs.write_review(benchmark, name, page)} in a browser.")


@shared.command()
@click.argument("sources", nargs=-1, metavar="[BENCHMARK_OR_RESULT]...")
@shared.benchmark
@click.option("--to", metavar="DIR", help="[default: report/ in the benchmark, or noisyfs-report]")
def report(sources: tuple[str, ...], to: str | None, **options: Any) -> None:
    """Write results as the paper's tables and figures."""
    named = [shared.open_benchmark(options).folder] if any(options.values()) or not sources else []
    folder: Path = noisyfs.write_report([*named, *sources], to)
    for table in sorted(folder.glob("table*.md")):
        click.echo(table.read_text(encoding="utf-8"))
    click.echo(f"Wrote {folder / 'index.html'}, with tables and figures beside it.")
