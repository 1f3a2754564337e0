"""Commands that fit a model to your corpus."""

from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.core.extras import require_extra
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.models.settings import AdaptSettings, RecommendedSettings

_catalogue = click.option(
    "--catalogue", metavar="FILE", help="More known values: a table of slot, value and synonym."
)


@shared.command()
@click.argument("path")
@click.option("--model", default="recommended", show_default=True, help="Or a checkpoint's folder.")
@click.option("--out", default=DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@_catalogue
@shared.declared(RecommendedSettings, "encoder", "noise_aware")
@shared.overwrite
@shared.language
@shared.reader
@shared.device
def fit(path: str, model: str, out: str, overwrite: bool, **options: Any) -> None:
    """Fit a model to your corpus, and save it."""
    from noisyfs.corpus.read import load_corpus
    from noisyfs.models.base import is_built_in
    from noisyfs.models.interface import checked_model
    from noisyfs.models.recommended.doubts import describe_doubts
    from noisyfs.models.saved import model_output

    model_output(Path(out), overwrite)
    reader, catalogue, language = map(options.pop, ("reader", "catalogue", "language"))
    corpus = load_corpus(path, reader, catalogue=catalogue, language=language)
    if corpus.doubt:
        click.echo(f"{corpus.doubt}. If it is not, give --language.", err=True)
    instance = noisyfs.load_model(model, language=corpus.language, **options)
    checked_model(instance, ("fit", "save"))
    instance.fit(corpus)
    if doubted := getattr(instance, "doubted_rows", None):
        click.echo(describe_doubts(doubted, most=20), err=True)
    if is_built_in(instance):
        instance.save(out, overwrite)
    else:
        instance.save(out)
    intents, values = {row.intent for row in corpus}, len(corpus.catalogue)
    click.echo(
        f"Saved {out}: {len(intents):,} intents from {len(corpus):,} utterances"
        + (f", with {values:,} known slot values." if values else ".")
    )


@shared.command()
@click.argument("path")
@click.option("--asr-output", metavar="FILE", help="Your recogniser's output, with no labels.")
@click.option("--transcripts", metavar="FILE", help="More transcripts, with no labels.")
@click.option("--out", default=DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@click.option("--score-on", metavar="PATH", help="A labelled corpus to score the model on.")
@click.option("--labelled-asr", metavar="PATH", help="For the oracles.")
@shared.declared(AdaptSettings)
@shared.declared(SourceOptions, "aligner")
@shared.overwrite
@shared.language
@shared.reader
@shared.device
def adapt(path: str, out: str, overwrite: bool, score_on: str | None, **options: Any) -> None:
    """Train a tagger that adapts to unlabelled ASR output."""
    from noisyfs.corpus.read import load_corpus
    from noisyfs.models.saved import model_output
    from noisyfs.report.cells import percent
    from noisyfs.scoring.rows import answers_for, score_rows

    require_extra("torch", "adapt")
    model_output(Path(out), overwrite)
    held_out = load_corpus(score_on, language=options["language"]) if score_on else None
    model = noisyfs.adapt(path, **{name: v for name, v in options.items() if v is not None})
    model.save(out, overwrite)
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
