"""The command that answers texts and recordings."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.cli.output import json_lines
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.speech.options import EngineOptions, RepairOptions, Speech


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
@shared.declared(EngineOptions, "asr_model", "n_best")
def predict(
    texts: tuple[str, ...],
    model: str | None,
    dataset: str | None,
    audio: str | None,
    language: str | None,
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Give the intent and slots of each text or recording.

    With no TEXTS, it reads the lines of standard input.
    """
    from noisyfs.language.profile import in_language
    from noisyfs.models.interface import checked_model
    from noisyfs.models.parse import parse
    from noisyfs.repair.file import load_repair

    if not (model or dataset or Path(DEFAULT_SAVED_MODEL).is_dir()):
        raise NoisyfsError(
            "there is no model yet: run `noisyfs fit CORPUS`, or give --model or --dataset"
        )
    if audio and texts:
        raise click.UsageError("give either text or --audio")
    if not audio and EngineOptions.given(options):
        raise click.UsageError("--asr-model and --n-best are for --audio")
    if not (texts or audio) and sys.stdin.isatty():
        raise click.UsageError("give some text, or pipe it in")
    repair = options["repair"] = options["repair"] and load_repair(options["repair"])
    named = model or ("recommended" if dataset else DEFAULT_SAVED_MODEL)
    instance = noisyfs.load_model(named, device, language=language)
    if dataset:
        from noisyfs.corpus.read import load_corpus

        checked_model(instance).fit(load_corpus(dataset, language=language))
    if audio:
        with in_language(getattr(instance, "language", language)):
            heard = _recognise(Path(audio), Speech(**Speech.given(options)))
        best, others = [each[0] for each in heard.values()], [each[1:] for each in heard.values()]
        rows = parse(instance, best, repair, others)
        _print([{"audio": name} | row for name, row in zip(heard, rows, strict=True)], as_json)
    else:
        for batch in [texts] if texts else _standard_input():
            _print(parse(instance, batch, repair), as_json)


def _standard_input() -> Iterator[Sequence[str]]:
    """Yield the texts that have arrived. Those before a bad line are still answered."""
    from noisyfs.core.textfiles import arriving_lines, check_line, place
    from noisyfs.models.parse import checked_text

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


def _recognise(path: Path, speech: Speech) -> dict[str, list[str]]:
    """Give each recording's hypotheses, best first, by its name under `path`."""
    from noisyfs.speech.recordings import audio_files, recognise_files

    files, folder = audio_files(path), path if path.is_dir() else path.parent
    names = [file.relative_to(folder).as_posix() for file in files]
    return dict(zip(names, recognise_files(files, speech), strict=True))


def _print(rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        click.echo("".join(json_lines(rows)), nl=False)
        return
    for row in rows:
        if "audio" in row:
            click.echo(f"{row['audio']}: {row.get('repaired', row['text'])}")
        confidence = "" if row["confidence"] is None else f" (confidence {row['confidence']:.2f})"
        scope = "" if row["in_scope"] else "out of scope; nearest: "
        click.echo(f"{scope}{row['intent']}{confidence}")
        for slot in row["slots"]:
            value, resolved = slot["value"], slot["resolved"]
            is_news = resolved is not None and str(resolved).lower() != value.lower()
            click.echo(f"  {slot['slot']}: {value}" + f" -> {resolved}" * is_news)
