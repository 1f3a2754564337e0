"""Commands that make hypotheses, or learn from them, with no episodes."""

from pathlib import Path
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    describe_errors,
    json_lines,
    print_estimate,
    print_or_write,
)
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.speech.options import RepairOptions


@shared.command()
@click.argument("path")
@click.option("--out", metavar="FILE", help="[default: standard output]")
@click.option("--keep-audio", metavar="DIR", help="Save what the recogniser heard.")
@shared.overwrite
@shared.language
@shared.reader
@shared.declared(SourceOptions)
@shared.declared(RepairOptions)
@shared.speech
def transcribe(
    path: str,
    out: str | None,
    keep_audio: str | None,
    dry_run: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Speak a corpus, recognise it, and project its labels."""
    from noisyfs.core.outputs import Output
    from noisyfs.corpus.read import load_corpus_to_speak
    from noisyfs.hypotheses.summary import summarise
    from noisyfs.hypotheses.transcribe import open_source

    read = ("hypotheses", "audio", "repair", "pronunciations", "asr_model")
    output = Output(Path(out), overwrite, [path, *map(options.get, read)]) if out else None
    speech = shared.speech_of(options)
    corpus = load_corpus_to_speak(path, options["reader"], language=options["language"])
    if dry_run:
        print_estimate(open_source(corpus, speech, SourceOptions.pick(options)).estimate())
        return
    rows = noisyfs.transcribe(
        corpus, speech, keep_audio=keep_audio, overwrite=overwrite, **SourceOptions.given(options)
    )
    print_or_write(json_lines(rows), output)
    click.echo(describe_errors(summarise(rows, corpus.language), corpus.language), err=True)


@shared.command("learn-channel")
@click.argument("pairs", nargs=-1, required=True)
@click.option("--out", default="noisyfs-channel.json", show_default=True, metavar="FILE")
@shared.language
@shared.overwrite
def learn_channel(pairs: tuple[str, ...], out: str, language: str | None, overwrite: bool) -> None:
    """Learn an error channel from your recogniser's logs."""
    from noisyfs.core.outputs import Output

    Output(Path(out), overwrite, pairs)  # refuses before the slow work
    channel = noisyfs.learn_channel(pairs, language)
    channel.save(out, overwrite)
    click.echo(
        f"Saved {out}: confusions of {len(channel.confusions):,} words and phrases, from "
        f"{channel.pairs:,} pairs. Use it with --asr simulated --asr-model {out}"
    )
