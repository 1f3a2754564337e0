"""Commands that fit a model to your corpus, and run it."""

import sys
from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.cli.output import json_lines, print_or_write
from noisyfs.core.errors import NoisyfsError
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.models.settings import AdaptSettings, RecommendedSettings


@shared.command()
@click.argument("path")
@click.option("--model", default="recommended", show_default=True, help="Or a checkpoint's folder.")
@click.option("--out", default=DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@shared.declared(RecommendedSettings, "encoder", "noise_aware")
@shared.reader
@shared.device
def fit(path: str, model: str, out: str, reader: str | None, **options: Any) -> None:
    """Fit a model to your corpus, and save it."""
    from noisyfs.corpus.read import load_corpus
    from noisyfs.models.interface import checked_model
    from noisyfs.models.saved import check_may_save

    check_may_save(Path(out))
    corpus = load_corpus(path, reader)
    instance = checked_model(noisyfs.load_model(model, **options), ("fit", "save"))
    instance.fit(corpus)
    instance.save(out)
    intents = {row.intent for row in corpus}
    click.echo(f"Saved {out}: {len(intents):,} intents from {len(corpus):,} utterances.")


@shared.command()
@click.argument("texts", nargs=-1)
@click.option("--model", metavar="DIR", help=f"A saved model.  [default: {DEFAULT_SAVED_MODEL}]")
@click.option("--dataset", help="Fit to this corpus first.")
@shared.device
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def predict(
    texts: tuple[str, ...], model: str | None, dataset: str | None, device: str, as_json: bool
) -> None:
    """Give the intent and slots of each text.

    With no TEXTS, it reads the lines of standard input.
    """
    from noisyfs.corpus.read import load_corpus
    from noisyfs.models.interface import checked_model

    if not (model or dataset or Path(DEFAULT_SAVED_MODEL).is_dir()):
        raise NoisyfsError(
            "there is no model yet: run `noisyfs fit CORPUS`, or give --model or --dataset"
        )
    if not texts and sys.stdin.isatty():
        raise click.UsageError("give some text, or pipe it in")
    instance = noisyfs.load_model(
        model or ("recommended" if dataset else DEFAULT_SAVED_MODEL), device
    )
    if dataset:
        checked_model(instance).fit(load_corpus(dataset))
    parsed = noisyfs.parse(instance, texts or list(sys.stdin))
    if as_json:
        print_or_write(json_lines(parsed), None)
        return
    for row in parsed:
        confidence = "" if row["confidence"] is None else f" (confidence {row['confidence']:.2f})"
        click.echo(f"{row['intent']}{confidence}")
        for slot in row["slots"]:
            click.echo(f"  {slot['slot']}: {slot['value']}")


@shared.command()
@click.argument("path")
@click.option("--asr-output", metavar="FILE", help="Your recogniser's output, with no labels.")
@click.option("--transcripts", metavar="FILE", help="More transcripts, with no labels.")
@click.option("--out", default=DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@click.option("--score-on", metavar="PATH", help="A labelled corpus to score the model on.")
@click.option("--labelled-asr", metavar="PATH", help="For the oracles.")
@shared.declared(AdaptSettings)
@shared.declared(SourceOptions, "aligner")
@shared.reader
@shared.device
def adapt(path: str, out: str, score_on: str | None, **options: Any) -> None:
    """Train a tagger that adapts to unlabelled ASR output."""
    from noisyfs.corpus.read import load_corpus
    from noisyfs.models.saved import check_may_save
    from noisyfs.report.cells import percent
    from noisyfs.scoring.rows import answers_for, score_rows

    check_may_save(Path(out))
    held_out = load_corpus(score_on) if score_on else None
    model = noisyfs.adapt(path, **{name: v for name, v in options.items() if v is not None})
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
