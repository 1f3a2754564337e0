"""Commands that write pages and tables."""

import logging
from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_estimate, print_json, print_table

logger = logging.getLogger(__name__)

_GATES = ("intent_accuracy", "value_survival", "value_recall")
_FAILED_GATE = 3


def _gates(text: str) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in shared.names(text)]
    gates = {name.replace("-", "_") or _GATES[0]: float(value) for name, _, value in pairs}
    if not gates.keys() <= set(_GATES):
        raise ValueError(f"the metrics are {', '.join(_GATES)}")
    # A share such as 0.9 would be a gate that never closes.
    if not all(value == 0 or value > 1 for value in gates.values()):
        raise ValueError("give a percentage, such as 90")
    return gates


@click.command()
@click.argument("path")
@click.option("--out", default="noisyfs-audit.html", show_default=True, metavar="FILE")
@click.option(
    "--model", default="recommended", show_default=True, help="Or a saved one, or MODULE:CLASS."
)
@shared.panel
@click.option(
    "--fail-under",
    type=_gates,
    metavar="[METRIC=]PERCENT,...",
    help="Exit with 3 if a heard score is lower. The default metric is intent_accuracy.",
)
@shared.reader
@shared.engines
@shared.as_json
def audit(
    path: str,
    out: str,
    fail_under: dict[str, float] | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Report what speech recognition breaks in your corpus."""
    from noisyfs.assistant.audit.job import AuditJob
    from noisyfs.core.files import check_output
    from noisyfs.report.cells import percent

    check_output(out, path)
    speech = shared.take_speech(options)
    job = AuditJob(path, speech, **{name: v for name, v in options.items() if v is not None})
    if dry_run:
        print_estimate(job.estimate(), as_json)
        return
    findings = job.run(out)
    if as_json:
        print_json(findings)
    else:
        columns = ("normalised_wer", "value_survival", "value_recall", "intent_accuracy")
        rows = [[row["name"], *(percent(row[c]) for c in columns)] for row in findings["overview"]]
        print_table(["", "WER", "Value survival", "Value recall", "Intent accuracy"], rows)
        click.echo(f"Wrote {out}")
    heard = findings["heard"]
    failed = {m: least for m, least in (fail_under or {}).items() if (heard[m] or 0) < least}
    for metric, least in failed.items():
        logger.warning(
            f"Failed: {metric} on heard speech is {percent(heard[metric])}, under {least:g}."
        )
    if failed:
        raise SystemExit(_FAILED_GATE)


@click.command()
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
    dataset: str | None,
    out: str | None,
    name: str | None,
    page: str | None,
    corrections: str | None,
    skip_changed: bool,
) -> None:
    """Write a page for correcting projected labels, or apply its corrections."""
    benchmark = shared.open_benchmark(dataset, out)
    if corrections:
        applied = noisyfs.apply_corrections(corrections, benchmark, name, skip_changed)
        for condition, count in applied.items():
            click.echo(f"Applied {count:,} reviewed rows to {condition}.")
    else:
        click.echo(f"Open {noisyfs.write_review(benchmark, name, page)} in a browser.")


@click.command()
@click.argument("sources", nargs=-1, metavar="[BENCHMARK_OR_RESULT]...")
@shared.benchmark
@click.option("--to", metavar="DIR", help="[default: report/ in the benchmark, or noisyfs-report]")
def report(sources: tuple[str, ...], dataset: str | None, out: str | None, to: str | None) -> None:
    """Write results as the paper's tables and figures."""
    named = [shared.open_benchmark(dataset, out).folder] if dataset or out or not sources else []
    folder: Path = noisyfs.write_report([*named, *sources], to)
    for table in sorted(folder.glob("table*.md")):
        click.echo(table.read_text(encoding="utf-8"))
    click.echo(f"Wrote {folder / 'index.html'}, with tables and figures beside it.")
