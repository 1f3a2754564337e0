"""The command that makes an assistant's repair, and hardens its training data."""

from collections.abc import Mapping
from typing import Any

import click

from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_estimate, print_json, print_table


@shared.command()
@click.argument("path")
@shared.declared(HardenOptions)
@shared.reader
@shared.engines
@shared.as_json
def harden(path: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Make a repair for what speech recognition breaks, and prove it."""
    from noisyfs.assistant.harden.job import HardenJob

    job = HardenJob(path, shared.speech_of(options), HardenOptions.pick(options), options["reader"])
    if dry_run:
        print_estimate(job.estimate(), as_json)
    elif as_json:
        print_json(job.run())
    else:
        report = job.run()
        _print_files(report)
        if report["held_out"]:
            _print_check(report, report["held_out"])


def _print_files(report: Mapping[str, Any]) -> None:
    from noisyfs.assistant.audit.wording import counted
    from noisyfs.assistant.harden.variants import REASONS

    steps = (
        f"{step} {strength or 'off'}" + " (not checked)" * (step in report["unchecked"])
        for step, strength in report["strengths"].items()
    )
    origin = "simulated" if report["simulated"] else "heard"
    click.echo(
        f"Wrote {report['repair']}: {', '.join(steps)}.\n"
        f"Wrote {report['out']}: {counted(report['added'], f'{origin} variant')} and "
        f"{counted(len(report['synonyms']), 'synonym')}, from {report['hearings']:,} hypotheses of "
        f"{report['utterances']:,} utterances. Left out:"
    )
    for reason, count in report["left_out"].items():
        if count:
            click.echo(f"  {count:>6,}  {REASONS[reason]}")
    click.echo(f"{report['report']} traces each variant, and lists those left out.")


def _print_check(report: Mapping[str, Any], scores: Mapping[str, Any]) -> None:
    from noisyfs.report.cells import percent

    origin = "Simulated" if report["simulated"] else "Heard"
    is_biased = any(report["strengths"][s] for s in {"prompt", "fusion"} - {*report["unchecked"]})
    stages = {
        "before": f"{origin}, before",
        "variants": report["added"] and scores["cross_validated"] and "  + the copy's variants",
        "fix": is_biased and report["strengths"]["resolve"] and "  + fix on the text",
        "after": f"{origin}, after",
    }
    shown = [(title, scores[stage]["heard"]) for stage, title in stages.items() if title]
    shown += [(f"As written, {stage}", scores[stage]["written"]) for stage in ("before", "after")]
    voices = " in held-out voices" * (scores["voices_held_out"] and not report["simulated"])
    held_out = "held out" if scores["cross_validated"] else "held out from the repair"
    click.echo(
        f"\n{scores['nlu']} on {shown[0][1]['queries']:,} requests{voices}, texts {held_out}:"
    )
    print_table(
        ["", "Command acceptance", "Intent accuracy", "Value recall"],
        [
            [
                title,
                "{:.1f} ({:.1f} to {:.1f})".format(row["command_acceptance"], *row["interval"]),
                percent(row["intent_accuracy"]),
                percent(row["value_recall"]),
            ]
            for title, row in shown
        ],
    )
    gain = scores["gain"]
    click.echo(
        "Command acceptance changes by {:+.1f} points (95% interval {:+.1f} to {:+.1f}): "
        "{:,} fixed, {:,} broken.".format(
            gain["mean"], *gain["interval"], gain["fixed"], gain["broken"]
        )
    )
