"""Commands that write pages and tables."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared

_correcting = partial(shared.option, topic="Corrections")


@shared.command()
@shared.benchmark
@click.option("--name", help="The ASR condition.  [default: asr, or the only one]")
@click.option("--page", metavar="FILE", help="[default: review-NAME.html in the benchmark]")
@shared.overwrite
@_correcting("--apply", "exports", metavar="FILE", multiple=True, help="An export; repeatable.")
@_correcting("--skip-changed", is_flag=True, help="Apply the rest where some lines fit no row.")
@_correcting(
    "--force", is_flag=True, help="Let these edits win any clash, and take another benchmark's."
)
@_correcting("--withdraw", metavar="ID", multiple=True, help="Take a row's correction back.")
@_correcting("--withdraw-stale", is_flag=True, help="Take back those whose rows have changed.")
def review(
    name: str | None,
    page: str | None,
    overwrite: bool,
    exports: tuple[str, ...],
    withdraw: tuple[str, ...],
    withdraw_stale: bool,
    **options: Any,
) -> None:
    """Correct projected labels in a page, or apply its exports."""
    from noisyfs.report.review import refresh_pages

    if exports and (withdraw or withdraw_stale):
        raise click.UsageError("apply and withdraw in two commands")
    benchmark = shared.open_benchmark(options)
    if exports:
        counts = noisyfs.apply_corrections(
            exports, benchmark, name, options["skip_changed"], force=options["force"]
        )
        for condition, count in counts.items():
            click.echo(f"Applied {count:,} reviewed rows to {condition}.")
    elif withdraw or withdraw_stale:
        counts = noisyfs.withdraw_corrections(withdraw, benchmark, name, stale=withdraw_stale)
        click.echo(f"Withdrew {sum(counts.values()):,} corrections.")
    else:
        written = noisyfs.write_review(benchmark, name, page, overwrite=overwrite)
        click.echo(f"Open {written} in a browser.")
        return
    for condition in (c for c in benchmark.conditions if counts.get(c)):
        named = Path(page) if page and len(counts) == 1 else None
        for path in refresh_pages(benchmark, condition, named):
            click.echo(f"Updated {path}: reload it.")


@shared.command()
@click.argument("sources", nargs=-1, metavar="[BENCHMARK_OR_RESULT]...")
@shared.benchmark
@click.option("--to", metavar="DIR", help="[default: report/ in the benchmark, or noisyfs-report]")
@shared.overwrite
def report(sources: tuple[str, ...], to: str | None, overwrite: bool, **options: Any) -> None:
    """Write results as tables and figures for a paper."""
    from noisyfs.core.outputs import is_unedited

    named = [shared.open_benchmark(options).folder] if any(options.values()) or not sources else []
    folder: Path = noisyfs.write_report([*named, *sources], to, overwrite=overwrite)
    for table in filter(is_unedited, (folder / "results.md", folder / "shots.md")):
        click.echo(table.read_text(encoding="utf-8"))
    click.echo(f"Wrote {folder / 'index.html'}, with tables and figures beside it.")
