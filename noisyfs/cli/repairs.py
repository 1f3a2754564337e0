"""Commands that train against the noise."""

from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_estimate, print_json, print_table

_SYSTEMS = ["adapted", "tied", "separate", "transcripts", "projected", "oracle-asr", "oracle-both"]
_weight = click.FloatRange(min=0)


@click.command()
@click.argument("path")
@click.option("--out", metavar="FILE", help="[default: NAME-hardened, in this folder]")
@shared.panel
@click.option(
    "--model", default="recommended", show_default=True, help="To score before and after."
)
@click.option("--check/--no-check", default=True, help="Score before and after.  [default: check]")
@click.option("--overwrite", is_flag=True, help="Replace a copy that has been edited.")
@shared.reader
@shared.engines
@shared.as_json
def harden(path: str, out: str | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Copy your training data, with the ways that it is misheard."""
    from noisyfs.assistant.harden.job import HardenJob

    speech = shared.take_speech(options)
    job = HardenJob(path, out, speech, **{name: v for name, v in options.items() if v is not None})
    if dry_run:
        print_estimate(job.estimate(), as_json)
    else:
        (print_json if as_json else _print_hardened)(job.run())


def _print_hardened(report: dict[str, Any]) -> None:
    from noisyfs.assistant.harden.variants import REASONS
    from noisyfs.report.cells import percent

    origin = "simulated" if report["simulated"] else "heard"
    click.echo(
        f"Wrote {report['out']}: {report['added']:,} {origin} variants and "
        f"{len(report['synonyms']):,} synonyms, from {report['hearings']:,} hearings of "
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


@click.command()
@click.argument("path")
@click.option("--asr-output", metavar="FILE", help="Your recogniser's output, with no labels.")
@click.option("--transcripts", metavar="FILE", help="More transcripts, with no labels.")
@click.option("--out", default=shared.DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@click.option("--score-on", metavar="PATH", help="A labelled corpus to score the model on.")
@click.option("--system", type=click.Choice(_SYSTEMS), help="[default: adapted]")
@click.option("--reconstruction", type=click.Choice(["blm", "s2s", "w2w"]), help="[default: blm]")
@click.option("--adversarial/--no-adversarial", default=None, help="[default: on, for adapted]")
@click.option("--labelled-asr", metavar="PATH", help="For the oracles.")
@shared.aligner
@click.option("--size", type=shared.count, help="Of the embeddings and of each LSTM.")
@click.option("--epochs", type=shared.count)
@click.option("--reconstruction-weight", type=_weight)
@click.option("--adversarial-weight", type=_weight)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1))
@shared.reader
@shared.device
def adapt(path: str, out: str, score_on: str | None, **options: Any) -> None:
    """Train a tagger that adapts to unlabelled ASR output, and save it."""
    from noisyfs.corpus.read import load_corpus
    from noisyfs.models.saved import check_may_save
    from noisyfs.report.cells import percent
    from noisyfs.scoring.rows import answers_for, score_rows

    check_may_save(Path(out))
    held_out = load_corpus(score_on) if score_on else None
    model = noisyfs.adapt(path, **options)
    model.save(out)
    facts = model.facts
    click.echo(
        f"Saved {out}: from {facts['labelled']:,} labelled rows, {facts['transcripts']:,} "
        f"transcripts and {facts['asr_output']:,} hypotheses"
        + (", with simulated errors." if facts["simulated"] else ".")
    )
    if held_out:
        scores = score_rows(held_out, held_out, answers_for(model, held_out))
        accuracy, f1 = (percent(scores[name]) for name in ("intent_accuracy", "plain_slot_f1"))
        click.echo(f"On {score_on}: intent accuracy {accuracy}, plain slot F1 {f1}.")
