"""The command that audits an assistant's corpus."""

import logging
from typing import Any

import click

from noisyfs.assistant.options import AssistantOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    print_estimate,
    print_json,
    print_table,
)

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


@shared.command()
@click.argument("path")
@click.option("--out", default="noisyfs-audit.html", show_default=True, metavar="FILE")
@shared.declared(AssistantOptions)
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
    speech = shared.speech_of(options)
    job = AuditJob(path, speech, AssistantOptions.pick(options), options["reader"])
    if dry_run:
        print_estimate(job.source.estimate(), as_json)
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
