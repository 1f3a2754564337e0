"""The command that audits an assistant."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import error_rate, print_estimate, print_json, print_table
from noisyfs.speech.options import RepairOptions

if TYPE_CHECKING:
    from noisyfs.assistant.audit.comparison import CaseComparison
    from noisyfs.assistant.audit.findings import Findings


_FAILED_GATE = 3
_SHOWN, _STEPS = 5, 2
_COLUMNS = {
    "normalised_wer": "WER",
    "value_survival": "Value survival",
    "value_recall": "Value recall",
    "intent_accuracy": "Intent accuracy",
    "command_acceptance": "Command acceptance",
    "wrong_value": "Wrong value",
}


@shared.command()
@click.argument("path")
@click.option("--out", default="noisyfs-audit.html", show_default=True, metavar="FILE")
@shared.overwrite
@shared.declared(AuditOptions)
@shared.reader
@shared.declared(RepairOptions)
@shared.engines
@shared.as_json
def audit(path: str, out: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Report what speech recognition breaks in your assistant."""
    from noisyfs.assistant.audit import wording
    from noisyfs.assistant.audit.job import AuditJob

    speech, settings = shared.speech_of(options), AuditOptions.pick(options)
    job = AuditJob(path, out, speech, settings, options["overwrite"], options["reader"])
    if dry_run:
        print_estimate(job.estimate(), as_json)
        return
    found = job.run()
    for line in (*wording.caveats(found), *wording.describe_faults(found)):
        click.echo(line, err=True)
    if as_json:
        print_json(found)
    else:
        _print_findings(found)
        click.echo(f"Wrote {out}")
    for failure in found["gate"]["failures"]:
        click.echo(f"Failed: {failure['message']}", err=True)
    if not found["gate"]["passed"]:
        raise SystemExit(_FAILED_GATE)


def _print_findings(found: "Findings") -> None:
    from noisyfs.assistant.audit.harm import HARMS
    from noisyfs.report.cells import percent

    rows = [[row["name"], *(percent(row[c]) for c in _COLUMNS)] for row in found["overview"]]
    titles = _COLUMNS | {"normalised_wer": error_rate(found["language"])}
    print_table(["", *titles.values()], rows)
    click.echo()
    shares = {"Command acceptance": found["acceptance"], "With a wrong value": found["wrong_value"]}
    for title, share in shares.items():
        if share:
            low, high = share["interval"]
            click.echo(
                f"{title}: {share['mean']:.1f}% of {share['cases']:,} cases "
                f"(95% interval {low:.1f} to {high:.1f})."
            )
    _print_values(found)
    if comparison := found["comparison"]:
        _print_comparison(comparison)
    if values := found["misheard_values"][:_SHOWN]:
        click.echo("The most harmful mishearings:")
        for row in values:
            guessed = "; the synthesiser guessed its sound" * (row["pronunciation"] == "guessed")
            click.echo(
                f"  {row['value']} ({row['slot']}), {row['broken']} of {row['hearings']} times: "
                f"{', '.join(repr(text) for text, _ in row['heard_as'][:3])} "
                f"({HARMS[row['kind']][1]}{guessed})"
            )
    click.echo(f"\n{found['verdict']}")
    for step in found["next_steps"][:_STEPS]:
        click.echo(f"Next: {step}")


def _print_values(found: "Findings") -> None:
    from noisyfs.assistant.audit import wording
    from noisyfs.report.cells import percent

    if slots := [row for row in found["slot_outcomes"] if row["wrong_value"]][:_SHOWN]:
        click.echo("  By slot: " + ", ".join(f"{r['slot']} {r['wrong_value']:.1f}%" for r in slots))
    for row in found["wrong_values"][:_SHOWN]:
        meant = "nothing" if row["expected"] is None else repr(row["expected"])
        times = wording.counted(row["cases"], "time")
        click.echo(f"  {row['got']!r} for {meant}, {times} ({wording.describe_fault(row)})")
    if coverage := wording.describe_coverage(found):
        click.echo(coverage)
    for each in found["deployments"]:
        accepted, wrong = percent(each["command_acceptance"]), percent(each["wrong_value"])
        name = wording.DEPLOYMENTS[each["name"]]
        click.echo(f"{name}: {accepted}% accepted, {wrong}% with a wrong value.")
    if expectation := wording.describe_expectation(found):
        click.echo(expectation)


def _print_comparison(comparison: "CaseComparison") -> None:
    from noisyfs.assistant.audit.wording import describe_case

    if not (shift := comparison["overall"].get("command_acceptance")):
        return
    is_baseline, (low, high) = comparison["against"] == "baseline", shift["interval"]
    click.echo(
        f"{'In the baseline' if is_baseline else 'Without the repair'}: {shift['before']:.1f}%. "
        f"The change is {shift['mean']:+.1f} points ({low:+.1f} to {high:+.1f})."
    )
    lists = {"Newly broken": comparison["newly_broken"], "Newly fixed": comparison["newly_fixed"]}
    for title, cases in lists.items():
        counts = Counter(case["expected"]["intent"] for case in cases).most_common(_SHOWN)
        intents = ", ".join(f"{intent} {count:,}" for intent, count in counts)
        click.echo(f"{title}: {len(cases):,} cases{f' ({intents})' if cases else ''}")
        for case in list({case["text"]: case for case in cases}.values())[:_SHOWN]:
            click.echo(f"  {describe_case(case)}")
