"""The command that makes an assistant's repair and synonyms."""

from collections.abc import Mapping
from typing import Any

import click

from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_estimate, print_json, print_table

_WAYS = {"fix": "text alone", "audio": "with audio"}
_HARMS = {
    "heard_right": "Unlisted values, heard right",
    "misheard": "Unlisted values, misheard",
    "off_topic": "Off-topic speech",
}


@shared.command()
@click.argument("path")
@shared.declared(HardenOptions)
@shared.reader
@shared.engines
@shared.as_json
def harden(path: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Make a repair for what speech recognition breaks, and prove it.

    PATH is your training data, or a catalogue or plain list of values.
    """
    from noisyfs.assistant.harden.job import HardenJob

    job = HardenJob(path, shared.speech_of(options), HardenOptions.pick(options), options["reader"])
    if dry_run:
        print_estimate(job.estimate(), as_json)
    elif as_json:
        print_json(job.run())
    else:
        report = job.run()
        _print_files(report)
        if figures := report["held_out"]:
            _print_scores(figures, "Simulated" if report["simulated"] else "Heard")
            _print_gain_and_harm(figures)
            _print_wrong_values(figures)


def _print_files(report: Mapping[str, Any]) -> None:
    from noisyfs.assistant.audit.wording import counted

    steps = (
        f"{step} {strength:g}" + " (not checked)" * (step in report["unchecked"])
        if strength
        else f"{step} off (it did harm)"
        for step, strength in report["strengths"].items()
    )
    click.echo(f"Wrote {report['repair']}: {', '.join(steps)}.")
    if "synonyms_file" in report:
        click.echo(f"Wrote {report['out']}, whose format has no place for synonyms.")
    click.echo(
        f"Wrote {report.get('synonyms_file', report['out'])}: "
        f"{counted(len(report['synonyms']), 'new synonym')}, from {report['hearings']:,} "
        f"hypotheses of {counted(report['utterances'], 'utterance')} with values."
    )
    for name in ("transcribe_vocabulary", "whisper_prompt", "key_terms", "report"):
        if name in report:
            click.echo(f"Wrote {report[name]}.")


def _ways(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The figures of each way of deploying the repair that was tried, by its name."""
    return {name: figures[stage] for stage, name in _WAYS.items() if stage in figures}


def _print_scores(figures: Mapping[str, Any], origin: str) -> None:
    from noisyfs.report.cells import percent

    heard = figures["before"]["heard"]
    rows = {
        f"{origin}, before": heard,
        **{f"{origin}, after: {name}": way["heard"] for name, way in _ways(figures).items()},
        **{f"As written, {stage}": figures[stage]["written"] for stage in ("before", "after")},
    }
    held_out = "held out" if figures["cross_validated"] else "held out from the repair"
    what = f"requests, texts {held_out}" if figures["has_examples"] else "requests"
    click.echo(f"\n{figures['nlu']} on {heard['queries']:,} {what}:")
    print_table(
        ["", "Command acceptance", "Wrong value", "Intent accuracy", "Value recall"],
        [
            [
                title,
                percent(row["command_acceptance"])
                + (" ({:.1f} to {:.1f})".format(*row["interval"]) if "interval" in row else ""),
                percent(row["wrong_value"]),
                percent(row["intent_accuracy"]),
                percent(row["value_recall"]),
            ]
            for title, row in rows.items()
            if row["command_acceptance"] is not None
        ],
    )


def _print_gain_and_harm(figures: Mapping[str, Any]) -> None:
    ways = _ways(figures)
    gains = [way["gain"] for way in ways.values()]
    click.echo()
    print_table(
        ["", *map(str.capitalize, ways)],
        [
            [
                "Gain in points (95% interval)",
                *("{:+.1f} ({:+.1f} to {:+.1f})".format(g["mean"], *g["interval"]) for g in gains),
            ],
            ["Requests", *("{fixed:,} fixed, {broken:,} broken".format(**gain) for gain in gains)],
            *(
                [
                    title,
                    *(
                        "{replaced} of {clips} replaced".format(**w["harm"][kind])
                        for w in ways.values()
                    ),
                ]
                for kind, title in _HARMS.items()
                if figures["fix"]["harm"][kind]["clips"]
            ),
        ],
    )
    if len(ways) > 1 and figures["recommended"] == "fix":
        click.echo("The repair did better here on the text alone, so give it no audio.")


def _print_wrong_values(figures: Mapping[str, Any]) -> None:
    from noisyfs.report.cells import percent

    stages = {"before": figures["before"], **_ways(figures)}
    shares = [stage["heard"]["wrong_value_by_slot"] for stage in stages.values()]
    if slots := sorted({slot for own in shares for slot, share in own.items() if share}):
        click.echo()
        print_table(
            ["Wrong value, by slot", *map(str.capitalize, stages)],
            [[slot, *(percent(own.get(slot)) for own in shares)] for slot in slots],
        )
