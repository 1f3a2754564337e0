"""Commands that work on a corpus, with no episodes."""

import logging
from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    describe_heard,
    json_lines,
    print_estimate,
    print_or_write,
)

logger = logging.getLogger(__name__)


@click.command()
@click.argument("path")
@click.option(
    "--to", type=click.Choice(["jsonl", "rasa", "csv", "seq"]), help="[default: by --out, or jsonl]"
)
@click.option("--out", metavar="PATH", help="[default: standard output]")
@shared.reader
def convert(path: str, to: str | None, out: str | None, reader: str | None) -> None:
    """Write a corpus in another format."""
    from noisyfs.core.files import check_output
    from noisyfs.corpus.export import TEXT_FORMATS
    from noisyfs.corpus.read import load_corpus

    if to != "seq":
        check_output(out, path)
    elif not out:
        raise click.UsageError("--to seq writes a folder: name it with --out")
    corpus = load_corpus(path, reader)
    if out:
        noisyfs.write_corpus(corpus, out, to)
        logger.info(f"Wrote {len(corpus):,} utterances to {out}")
    else:
        print_or_write(TEXT_FORMATS[to or "jsonl"](corpus), None)


@click.command()
@click.argument("path")
@click.option("--out", metavar="FILE", help="[default: standard output]")
@click.option("--keep-audio", metavar="DIR", help="Save what the recogniser heard.")
@shared.reader
@shared.hearing
def transcribe(path: str, out: str | None, dry_run: bool, **options: Any) -> None:
    """Speak a corpus, recognise it, and project its labels."""
    from noisyfs.core.files import check_output
    from noisyfs.corpus.read import load_corpus
    from noisyfs.hypotheses.hypothesis import Hearing, summarise

    check_output(out, path, options["hypotheses"], options["audio"])
    speech = shared.take_speech(options)
    corpus = load_corpus(path, options.pop("reader"))
    if dry_run:
        sources = (options[name] for name in ("hypotheses", "audio", "target_wer"))
        print_estimate(Hearing(corpus, speech, *sources).estimate())
        return
    rows = noisyfs.transcribe(corpus, speech, **options)
    print_or_write(json_lines(rows), out)
    logger.info(describe_heard(summarise(rows)))


@click.command("learn-channel")
@click.argument("pairs", nargs=-1, required=True)
@click.option("--out", default="noisyfs-channel.json", show_default=True, metavar="FILE")
def learn_channel(pairs: tuple[str, ...], out: str) -> None:
    """Learn an error channel from files of references and hypotheses."""
    from noisyfs.core.files import check_output

    check_output(out, *pairs)
    channel = noisyfs.learn_channel(pairs)
    channel.save(out)
    click.echo(
        f"Saved {out}: confusions of {len(channel.confusions):,} words and phrases, from "
        f"{channel.pairs:,} pairs. Use it with --asr simulated --asr-model {out}"
    )
