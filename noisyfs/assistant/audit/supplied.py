"""Reads real speech, from a manifest of recordings or a log of hypotheses, and finds its labels.

A row names an utterance of the corpus by `id` or `reference`, or has its own `intent` and slots.
"""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from noisyfs.assistant.answers import Answer, SlotValue, read_values
from noisyfs.assistant.audit.cases import Command
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.groups import grouped
from noisyfs.core.records import (
    Record,
    Records,
    as_record,
    column_name,
    is_json_lines,
    read_records,
    text_field,
)
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.catalogue import entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.hypotheses.joins import hypothesis_entries
from noisyfs.language.tokens import text_key
from noisyfs.speech.recordings import audio_files

logger = logging.getLogger(__name__)

_AUDIO, _TRANSCRIPT = ("audio", "file", "filename", "path"), ("reference", "transcript")
_SLOTS = ("slots", "entities", "values")


class Supplied(NamedTuple):
    """One recording, or one row of a log."""

    command: Command
    take: str  # the recording's name, or which of its command's rows this is
    where: str
    file: Path | None = None
    texts: tuple[str, ...] = ()  # a log's hypotheses, best first


class Labeller:
    """Finds the command that a row stands for, and counts the rows that have none."""

    def __init__(self, corpus: Corpus, commands: Sequence[Command]) -> None:
        """`commands` are those of the corpus's rows; of two that match, the first is taken."""
        self._catalogue, self._intents = corpus.catalogue, {row.intent for row in corpus}
        self._labels = {span.label for row in corpus for span in row.spans}
        self._by_id = {command.row.id: command for command in reversed(commands) if command.row}
        self._by_text = grouped(commands, lambda command: command.key[1])
        self.set_aside: dict[str, list[str]] = defaultdict(list)

    def command(self, record: Record, name: str, where: str) -> Command | None:
        with located(where):
            id, intent = text_field(record, "id"), (text_field(record, "intent") or "").strip()
            text = (text_field(record, *_TRANSCRIPT) or "").strip()
            if len(text) > MAX_CHARACTERS:
                raise NoisyfsError(
                    f"the reference is over the limit of {MAX_CHARACTERS:,} characters"
                )
            values = self._values(record) if intent else ()
        if not (id or text or intent):
            raise NoisyfsError(f"{where}: a row needs `intent`, `reference` or `id`")
        same_text = self._by_text.get(text_key(text), [])
        same_id = self._by_id.get(id or "")
        # An id from another numbering gives itself away by its reference, or by its own labels.
        is_same = same_id in same_text or not (text or values)
        known = [same_id, *same_text] if same_id and is_same else same_text
        for command in known:
            if intent in ("", command.label.intent):
                return command
        if intent in self._intents:
            return Command(Answer(intent, values), text, name=name)
        reason = "its intent is not in the corpus" if intent else "not an utterance of the corpus"
        self.set_aside[reason].append(where)
        return None

    def _values(self, record: Record) -> tuple[SlotValue, ...]:
        """From a field of JSON, or else from a column for each slot."""
        given: Any = next((record[key] for key in _SLOTS if record.get(key)), None)
        if isinstance(given, str):
            try:
                given = json.loads(given)
            except (ValueError, RecursionError):
                raise NoisyfsError('`slots` must be JSON, such as {"size": "large"}') from None
        columns = {label: record.get(column_name(label)) for label in sorted(self._labels)}
        values = read_values(columns if given is None else given)
        entities = set(map(entity_of, self._labels))
        if unknown := sorted({v.slot for v in values if entity_of(v.slot) not in entities}):
            raise NoisyfsError(
                f"the corpus has no slot {listing(unknown)}; it has {listing(sorted(self._labels))}"
            )
        resolved = (self._catalogue.resolve(each.slot, str(each.value)) for each in values)
        return tuple(
            SlotValue(each.slot, each.value if canonical is None else canonical)
            for each, canonical in zip(values, resolved, strict=True)
        )


def read_recordings(path: Path, labeller: Labeller) -> list[Supplied]:
    """The rows of `--audio`. A file lies beside the manifest, or in a folder under it."""
    if path.is_dir():
        raise NoisyfsError(
            f"{path} is a folder. --audio takes a table that labels each recording, with the "
            "columns `audio` and either `reference` or `intent` and the slots."
        )
    found: dict[str, Supplied] = {}
    find = _finder(path.parent)
    for where, record in _manifest_records(path):
        with located(where):
            if not (name := text_field(record, *_AUDIO)):
                raise NoisyfsError("a row needs `audio`, the recording's file")
        if command := labeller.command(record, name, where):
            first = found.setdefault(name, Supplied(command, name, where, find(name)))
            if (first.command.key, first.command.label) != (command.key, command.label):
                raise NoisyfsError(f"{where}: {name} is labelled otherwise at {first.where}")
    return _checked(list(found.values()), path, labeller)


def _manifest_records(path: Path) -> Records:
    """Rows, or one JSON object that holds the labels under each file's name."""
    if path.suffix.lower() == ".json" and not is_json_lines(path):
        document = read_json(path)
        if isinstance(document, Mapping) and all(isinstance(v, Mapping) for v in document.values()):
            return _keyed_records(document, path)
    return read_records(path, [_AUDIO, ("id", "intent", *_TRANSCRIPT)])


def _keyed_records(document: Mapping[str, Any], path: Path) -> Iterator[tuple[str, Record]]:
    for name, labels in document.items():
        yield (where := f"{path}, {name}"), {"audio": name, **as_record(labels, where)}


def _finder(folder: Path) -> Callable[[str], Path]:
    below: dict[str, list[Path]] = {}

    def find(name: str) -> Path:
        if (folder / name).is_file() or Path(name).name != name:
            return folder / name
        if not below:
            below.update(grouped(audio_files(folder), lambda file: file.name))
        return below[name][0] if len(below.get(name, ())) == 1 else folder / name

    return find


def read_log(path: Path, labeller: Labeller) -> list[Supplied]:
    """The rows of `--hypotheses`. Each is a case, but the ranked rows of an n-best list are one."""
    found, takes = [], Counter[tuple[str, str]]()
    for entry in hypothesis_entries(path):
        if command := labeller.command(
            entry.record,
            entry.id or entry.reference or "",
            entry.where,
        ):
            takes[command.key] += 1
            texts = tuple(each.text.strip() for each in entry.value)
            found.append(Supplied(command, str(takes[command.key]), entry.where, texts=texts))
    return _checked(found, path, labeller)


def _checked(found: list[Supplied], path: Path, labeller: Labeller) -> list[Supplied]:
    notes = Corpus([], set_aside=labeller.set_aside).set_aside_notes()
    if not found:
        raise NoisyfsError(" ".join([f"{path} has no row that can be audited.", *notes]))
    for note in notes:
        logger.warning(note)
    # The rows of one command share one record of it, by which they are grouped.
    first: dict[object, Command] = {}
    return [
        each._replace(
            command=first.setdefault((each.command.key, each.command.label), each.command)
        )
        for each in found
    ]
