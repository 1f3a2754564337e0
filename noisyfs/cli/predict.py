"""The command that answers texts and recordings."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.cli.output import json_lines
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.models.chat.options import ChatOptions
from noisyfs.speech.options import EngineOptions, RepairOptions

if TYPE_CHECKING:
    from noisyfs.speech.budget import Budget


@shared.command()
@click.argument("texts", nargs=-1)
@click.option("--model", metavar="DIR", help=f"A saved model.  [default: {DEFAULT_SAVED_MODEL}]")
@click.option("--dataset", help="Fit to this corpus first.")
@click.option(
    "--audio", metavar="PATH", help="A recording, or a folder of them, in place of TEXTS."
)
@shared.language
@shared.device
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@shared.declared(RepairOptions)
@shared.declared(EngineOptions, "asr", "asr_model", "n_best")
@shared.declared(ChatOptions)
@shared.yes
def predict(
    texts: tuple[str, ...], audio: str | None, device: str, as_json: bool, **options: Any
) -> None:
    """Give the intent and slots of each text or recording.

    With no TEXTS, it reads the lines of standard input. With --repair and no model, the slots are
    those that the repair finds.
    """
    from noisyfs.speech.budget import Budget

    if audio and texts:
        raise click.UsageError("give either text or --audio")
    if not audio and EngineOptions.given(options):
        raise click.UsageError("--asr, --asr-model and --n-best are for --audio")
    speech = shared.speech_of(options)
    nlu = _open_nlu(options, device, Budget(confirm=speech.confirm))
    if not (texts or audio) and sys.stdin.isatty():
        raise click.UsageError("give some text, or pipe it in")
    pipeline = noisyfs.Pipeline(
        speech if audio else None, speech.repair, nlu, language=options["language"]
    )
    if audio:
        _print(_parse_recordings(pipeline, Path(audio)), as_json)
    else:
        for batch in [texts] if texts else _standard_input():
            _print(pipeline.parse_all(batch), as_json)


def _open_nlu(options: dict[str, Any], device: str, budget: "Budget") -> Any:
    model, dataset, language = (options[name] for name in ("model", "dataset", "language"))
    if ChatOptions.given(options):
        from noisyfs.assistant.llm import ToolCaller

        if model or dataset:
            raise click.UsageError("give --llm in place of --model and --dataset")
        return ToolCaller(ChatOptions.pick(options), budget)
    if not (model or dataset or Path(DEFAULT_SAVED_MODEL).is_dir()):
        if options["repair"]:
            return None
        raise NoisyfsError(
            "there is no model yet: run `noisyfs fit CORPUS`, or give --model or --dataset"
        )
    named = model or ("recommended" if dataset else DEFAULT_SAVED_MODEL)
    instance = noisyfs.load_model(named, device, language=language)
    if dataset:
        from noisyfs.corpus.read import load_corpus
        from noisyfs.models.interface import checked_model

        checked_model(instance).fit(load_corpus(dataset, language=language))
    return instance


def _standard_input() -> Iterator[Sequence[str]]:
    """Yield the texts that have arrived. Those before a bad line are still answered."""
    from noisyfs.assistant.pipeline import checked_text
    from noisyfs.core.textfiles import arriving_lines, check_line, place

    for lines in arriving_lines(sys.stdin.buffer):
        texts = []
        try:
            for number, line in lines:
                check_line("standard input", number, line)
                with located(place("standard input", number)):
                    texts.append(checked_text(line))
        except NoisyfsError:
            yield texts
            raise
        yield texts


def _parse_recordings(pipeline: "noisyfs.Pipeline", path: Path) -> list[dict[str, Any]]:
    """Answer each recording, under its name in `path`. All are checked, and priced, first."""
    from concurrent.futures import ThreadPoolExecutor

    from noisyfs.core.cores import core_count
    from noisyfs.speech.budget import Estimate
    from noisyfs.speech.recordings import audio_files, open_recordings

    files, folder = audio_files(path), path if path.is_dir() else path.parent
    engine = pipeline.recogniser
    cost = sum(engine.cost_usd(each.seconds) for each in open_recordings(files))
    pipeline.budget.approve(Estimate(0, len(files), cost, unpriced=engine.unpriced(len(files))))
    with ThreadPoolExecutor(engine.requests_in_flight or core_count()) as pool:
        heard = list(pool.map(lambda file: pipeline.hear(audio=file), files))
    return [
        {"audio": file.relative_to(folder).as_posix()} | row
        for file, row in zip(files, pipeline.understand(heard), strict=True)
    ]


def _print(rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        click.echo("".join(json_lines(rows)), nl=False)
        return
    for row in rows:
        if "audio" in row:
            click.echo(f"{row['audio']}: {row.get('repaired', row['text'])}")
        confidence = "" if row["confidence"] is None else f" (confidence {row['confidence']:.2f})"
        if row["intent"] is not None:
            scope = "" if row["in_scope"] else "out of scope; nearest: "
            click.echo(f"{scope}{row['intent']}{confidence}")
        elif "audio" not in row:
            click.echo(row.get("repaired", row["text"]) if row["in_scope"] else "no intent")
        for slot in row["slots"]:
            value, resolved = slot["value"], slot["resolved"]
            is_news = resolved is not None and str(resolved).lower() != str(value).lower()
            rivals = ", ".join(f"{c['value']} {c['probability']:.2f}" for c in slot["candidates"])
            line = f"  {slot['slot']}: {value}" + f" -> {resolved}" * is_news
            click.echo(line + f" (perhaps {rivals})" * bool(rivals))
