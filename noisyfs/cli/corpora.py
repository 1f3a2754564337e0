"""The command that converts a corpus."""

from pathlib import Path

import click

from noisyfs.cli import options as shared
from noisyfs.cli.output import print_or_write

_FORMATS = ("jsonl", "json", "rasa", "csv", "tsv", "conll", "catalogue", "xlsx", "parquet", "seq")


@shared.command()
@click.argument("path")
@click.option(
    "--to",
    type=click.Choice(_FORMATS),
    metavar="FORMAT",
    help=f"One of {', '.join(_FORMATS)}.  [default: by --out, or jsonl]",
)
@click.option("--out", metavar="PATH", help="[default: standard output]")
@shared.overwrite
@click.option("--catalogue", metavar="FILE", help="More slot values: slot, value, synonym.")
@shared.language
@shared.reader
def convert(
    path: str,
    to: str | None,
    out: str | None,
    overwrite: bool,
    catalogue: str | None,
    language: str | None,
    reader: str | None,
) -> None:
    """Write a corpus in another format."""
    from noisyfs.corpus.export import TEXT_FORMATS, CorpusOutput
    from noisyfs.corpus.read import load_corpus

    if not out and to and to not in TEXT_FORMATS:
        kind = "folder" if to == "seq" else "binary file"
        raise click.UsageError(f"--to {to} writes a {kind}: name it with --out")
    output = CorpusOutput(Path(out), to, overwrite, [path, catalogue]) if out else None
    corpus = load_corpus(path, reader, catalogue=catalogue, language=language)
    if output:
        output.write(corpus)
        click.echo(f"Wrote {out} from {len(corpus):,} utterances", err=True)
    else:
        print_or_write(TEXT_FORMATS[to or "jsonl"](corpus), None)
