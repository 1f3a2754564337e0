"""Commands that train, score and serve models."""

import sys
from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.cli.output import json_lines, print_json, print_or_write
from noisyfs.cli.scores import print_comparison, print_result
from noisyfs.core.errors import NoisyfsError

_encoder = click.option("--encoder", help="Any Transformers encoder, by name or folder.")
_noise_aware = click.option(
    "--noise-aware/--no-noise-aware",
    default=None,
    help="Whether the recommended model prepares for recognition errors.  [default: it does]",
)
_settings = shared.group(
    _encoder,
    click.option(
        "--embeddings",
        type=click.Choice(["bert", "glove", "elmo"]),
        help="For a baseline.  [default: bert]",
    ),
    click.option("--glove", metavar="FILE", help="[default: glove.6B.zip from the Hub]"),
    click.option("--elmo", metavar="DIR", help="Holds ELMo's options and weights."),
    click.option("--schedule", type=click.Choice(["short", "paper"]), help="[default: short]"),
    click.option("--epochs", type=shared.count),
    click.option("--episodes-per-epoch", type=shared.count),
    click.option("--validation-episodes", type=shared.count),
    shared.device,
)
_seeds = click.option("--seeds", type=shared.numbers, help="[default: all of the benchmark's]")
_scoring = shared.group(
    shared.benchmark,
    click.option("--split", default="test", show_default=True),
    _seeds,
    click.option("--episodes", type=shared.count, help="Only the first few of each seed."),
    click.option("--name", help="The result's name."),
    click.option("--details", is_flag=True, help="Print scores by intent and by slot."),
    shared.as_json,
)


@click.command()
@click.option(
    "--model", default="proto", show_default=True, help="proto, maml, finetune or a folder."
)
@shared.benchmark
@_seeds
@_settings
def train(model: str, dataset: str | None, out: str | None, **options: Any) -> None:
    """Pre-train a baseline, and print its checkpoints' folders."""
    for folder in noisyfs.train(model, shared.open_benchmark(dataset, out), **options):
        click.echo(folder)


@click.command()
@click.option(
    "--model", default="recommended", show_default=True, help="A name, a folder or MODULE:CLASS."
)
@click.option("--conditions", type=shared.names, help="[default: all]")
@_scoring
@click.option(
    "--label-names/--no-label-names", default=None, help="Whether the recommended model reads them."
)
@_noise_aware
@_settings
def evaluate(
    model: str, dataset: str | None, out: str | None, details: bool, as_json: bool, **options: Any
) -> None:
    """Score a model on a benchmark."""
    result = noisyfs.evaluate(model, shared.open_benchmark(dataset, out), **options)
    print_result(result, as_json, details)


@click.command()
@click.argument("file")
@_scoring
@click.option("--reads-label-names/--no-reads-label-names", default=None, help="For the record.")
def score(
    file: str, dataset: str | None, out: str | None, details: bool, as_json: bool, **options: Any
) -> None:
    """Score a predictions file."""
    result = noisyfs.score(file, shared.open_benchmark(dataset, out), **options)
    print_result(result, as_json, details)


@click.command()
@click.argument("first")
@click.argument("second")
@shared.benchmark
@click.option("--shared-episodes", is_flag=True, help="Use only the episodes that both have.")
@shared.as_json
def compare(
    first: str,
    second: str,
    dataset: str | None,
    out: str | None,
    shared_episodes: bool,
    as_json: bool,
) -> None:
    """Test two results against each other, by name or file."""
    from noisyfs.scoring.stored import result_path

    paths = [
        Path(name)
        if name.endswith(".json")
        else result_path(shared.open_benchmark(dataset, out), name)
        for name in (first, second)
    ]
    comparison = noisyfs.compare(*paths, shared_episodes=shared_episodes)
    (print_json if as_json else print_comparison)(comparison)


@click.command()
@click.argument("path")
@click.option("--model", default="recommended", show_default=True, help="Or a checkpoint's folder.")
@click.option("--out", default=DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@_encoder
@_noise_aware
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


@click.command()
@click.argument("texts", nargs=-1)
@click.option("--model", metavar="DIR", help=f"A saved model.  [default: {DEFAULT_SAVED_MODEL}]")
@click.option("--dataset", help="Fit to this corpus first.")
@shared.device
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def predict(
    texts: tuple[str, ...], model: str | None, dataset: str | None, device: str, as_json: bool
) -> None:
    """Give the intent and slots of each text, or of each line of standard input."""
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
