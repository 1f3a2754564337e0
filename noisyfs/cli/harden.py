"""The command that hardens an assistant's training data."""

from collections.abc import Mapping
from typing import Any

import click

from noisyfs.assistant.options import AssistantOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_estimate, print_json, print_table


@shared.command()
@click.argument("path")
@click.option("--out", metavar="FILE", help="[default: NAME-hardened, in this folder]")
@shared.declared(AssistantOptions)
@click.option("--check/--no-check", default=True, help="Score before and after.  [default: check]")
@click.option("--overwrite", is_flag=True, help="Replace a copy that has been edited.")
@shared.reader
@shared.engines
@shared.as_json
def harden(path: str, out: str | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Copy your training data, with the ways that it is misheard."""
    from noisyfs.assistant.harden.job import HardenJob

    own = {name: options[name] for name in ("check", "overwrite", "reader")}
    job = HardenJob(path, out, shared.speech_of(options), AssistantOptions.pick(options), **own)
    if dry_run:
        print_estimate(job.source.estimate(), as_json)
    else:
        (print_json if as_json else _print_hardened)(job.run())


def _print_hardened(report: Mapping[str, Any]) -> None:
    from noisyfs.assistant.harden.variants import REASONS
    from noisyfs.report.cells import percent

    origin = "simulated" if report["simulated"] else "heard"
    click.echo(
        f"Wrote {report['out']}: {report['added']:,} {origin} variants and "
        f"{len(report['synonyms']):,} synonyms, from {report['hearings']:,} hypotheses of "
        f"{report['utterances']:,} utterances. Left out:"
    )
    for reason, count in report["left_out"].items():
        if count:
            click.echo(f"  {count:>6,}  {REASONS[reason]}")
    if held_out := report["held_out"]:
        voices = "in a held-out voice" if held_out["voices_held_out"] else "in the only voice"
        click.echo(f"\nOn held-out utterances, {'simulated' if report['simulated'] else voices}:")
        metrics = ("intent_accuracy", "slot_f1", "value_recall")
        rows = [
            [f"{title}, {stage}", *(percent(held_out[stage][form][m]) for m in metrics)]
            for form, title in (("written", "As written"), ("heard", origin.capitalize()))
            for stage in ("before", "after")
        ]
        print_table(["", "Intent accuracy", "Slot F1", "Value recall"], rows)
    click.echo(f"\n{report['report']} traces each variant, and lists those left out.")
