"""Writes a corpus as JSON Lines, Rasa YAML, CSV or a `seq.in` folder."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_lines
from noisyfs.core.records import to_csv
from noisyfs.corpus.formats.markup import entity_from_slot, to_rasa
from noisyfs.corpus.formats.sequences import SEQ_FILES
from noisyfs.corpus.utterance import Utterance

SUFFIXES = {".jsonl": "jsonl", ".yml": "rasa", ".yaml": "rasa", ".csv": "csv"}


class _BlockDumper(yaml.SafeDumper):
    """Writes text of several lines as a `|` block."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_BlockDumper.add_representer(str, _BlockDumper.represent_str)


def block_yaml(document: Any) -> str:
    """Write a document as YAML in the style of Rasa's files, with examples in `|` blocks."""
    return yaml.dump(
        document, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=10**6
    )


def entities_of(utterance: Utterance) -> list[dict[str, Any]]:
    """An utterance's slots as Rasa's JSON entities, with character offsets."""
    pieces = utterance.pieces
    ends = accumulate(len(piece.text) for piece in pieces)
    return [
        {"start": end - len(text), "end": end, **entity_from_slot(slot)}
        for (text, slot), end in zip(pieces, ends, strict=True)
        if slot
    ]


def _json_lines(utterances: Iterable[Utterance]) -> Iterator[str]:
    for utterance in utterances:
        row = utterance.to_row()
        if utterance.markup:
            row["entities"] = entities_of(utterance)
        yield json.dumps(row, ensure_ascii=False) + "\n"


def _csv(utterances: Iterable[Utterance]) -> Iterator[str]:
    yield "\ufeff" + to_csv([("id", "text", "intent")])  # the mark tells Excel that it is UTF-8
    for utterance in utterances:
        yield to_csv([(utterance.id, to_rasa(utterance.pieces), utterance.intent)])


def _yaml_string(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=10**6).rstrip("\n")


def _rasa(utterances: Iterable[Utterance]) -> Iterator[str]:
    by_intent = defaultdict(list)
    for utterance in utterances:
        by_intent[utterance.intent].append(to_rasa(utterance.pieces))
    yield 'version: "3.1"\nnlu:\n'
    for intent, examples in by_intent.items():
        yield f"- intent: {_yaml_string(intent)}\n"
        if all(map(str.isprintable, examples)):
            yield "  examples: |\n"
            yield from (f"    - {example}\n" for example in examples)
        else:  # a line break or a control character needs the long form
            yield "  examples:\n"
            yield from (f"  - text: {_yaml_string(example)}\n" for example in examples)


TEXT_FORMATS: dict[str, Callable[[Iterable[Utterance]], Iterator[str]]] = {
    "jsonl": _json_lines,
    "rasa": _rasa,
    "csv": _csv,
}


def write_corpus(utterances: Sequence[Utterance], out: str | Path, to: str | None = None) -> None:
    """Write utterances to a file or folder, atomically.

    Args:
        utterances: A corpus, or any sequence of utterances.
        out: The file to write; for `seq`, a folder that is new or empty.
        to: `jsonl`, `rasa`, `csv` or `seq`. By default, what the suffix of `out` says.

    Raises:
        NoisyfsError: The format is unknown, or cannot hold these utterances.
    """
    out = Path(out)
    to = to or SUFFIXES.get(out.suffix.lower(), "jsonl")
    if to == "seq":
        _write_seq(utterances, out)
    elif to in TEXT_FORMATS:
        write_lines(out, TEXT_FORMATS[to](utterances))
    else:
        raise NoisyfsError(f"unknown format {to!r}: use jsonl, rasa, csv or seq")


def _write_seq(utterances: Sequence[Utterance], folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise NoisyfsError(f"{folder} exists and is not an empty folder")
    for tag in {tag for utterance in utterances for tag in utterance.tags if re.search(r"\s", tag)}:
        raise NoisyfsError(f"seq.out cannot hold the slot {tag[2:]!r}, whose name has a space")
    columns = (
        (" ".join(utterance.tokens) for utterance in utterances),
        (" ".join(utterance.tags) for utterance in utterances),
        (" ".join(utterance.intent.splitlines()) for utterance in utterances),
        (json.dumps(utterance.text, ensure_ascii=False) for utterance in utterances),
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch, "seq")
        staged.mkdir()
        for name, lines in zip(SEQ_FILES, columns, strict=True):
            (staged / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        staged.replace(folder)
