"""The command that converts a corpus."""

import logging

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    print_or_write,
)

logger = logging.getLogger(__name__)


@shared.command()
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
