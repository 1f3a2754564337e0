"""What every writer of a hardened copy does, and the one for formats that cannot be added to."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from noisyfs.assistant.harden.variants import Variant
from noisyfs.core.groups import grouped
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.export import TEXT_FORMATS


class VariantWriter:
    """Writes the whole corpus and its variants as JSON Lines. Subclasses write other formats."""

    applies_synonyms_by_type = False
    new_format: str | None = "jsonl"  # None for a writer that adds to the file's own text

    def __init__(self, path: Path, corpus: Corpus) -> None:
        self.path, self.corpus = path, corpus
        self.suffix = {"jsonl": ".jsonl", "rasa": ".yml", None: path.suffix}[self.new_format]

    def as_added(self, variant: Variant) -> Variant | None:
        """What the file can hold of a variant, if anything."""
        return variant

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        """The copy's text. `origin`, which is `heard` or `simulated`, marks each variant."""
        rows = [*self.corpus, *(variant.heard for variant in numbered(variants, origin))]
        return "".join(TEXT_FORMATS[str(self.new_format)](replace(self.corpus, utterances=rows)))


def numbered(variants: Sequence[Variant], origin: str) -> list[Variant]:
    """Give each variant an id that names its source."""
    return [
        replace(variant, heard=replace(variant.heard, id=f"{id}~{origin}-{number}"))
        for id, group in grouped(variants, lambda variant: variant.source.id).items()
        for number, variant in zip(count(1), group)
    ]


def as_written(path: Path) -> tuple[str, str]:
    """A file's text, with its byte order mark and line ends, and the line end that it uses."""
    text = path.read_bytes().decode()
    return text, "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
