"""Reads real speech, from a manifest of recordings or a log of hypotheses, and finds its labels.

A row names an utterance of the corpus by `id` or `reference`, or has its own `intent` and slots.
"""

import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from noisyfs.assistant.audit.commands import Command, Hearing, Take
from noisyfs.assistant.options import AssistantOptions
from noisyfs.assistant.sample import sample_of
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.groups import grouped
from noisyfs.core.records import (
    Record,
    Records,
    as_record,
    is_json_lines,
    read_records,
    text_field,
)
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.catalogue import entity_of, loose_name
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.utterance import MAX_CHARACTERS, Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis, Request
from noisyfs.hypotheses.joins import hypothesis_entries
from noisyfs.hypotheses.listener import open_listener
from noisyfs.hypotheses.ranked import RANKING_COLUMNS
from noisyfs.models.answers import Answer, SlotValue, read_values
from noisyfs.speech.budget import Budget
from noisyfs.speech.interfaces import Alternative
from noisyfs.speech.options import Speech
from noisyfs.speech.recordings import audio_files, open_recordings

logger = logging.getLogger(__name__)

_AUDIO, _TRANSCRIPT = ("audio", "file", "filename", "path"), ("reference", "transcript")
_SLOTS, _SPEAKER = ("slots", "entities", "values"), ("speaker", "speaker_id", "voice")
_READ = {"id", "intent", *_AUDIO, *_TRANSCRIPT, *_SLOTS, *_SPEAKER, *RANKING_COLUMNS}


class _Row(NamedTuple):
    """One recording, or one row of a log."""

    command: Command
    take: str  # the recording's name, or which of its command's rows this is
    where: str
    file: Path | None = None
    ranked: Sequence[Alternative] = ()  # a log's hypotheses, best first
    speaker: str = ""


def has_labels(corpus: Corpus) -> bool:
    """Whether any row has an intent or a slot."""
    return any(row.intent != NO_INTENT or row.spans for row in corpus)


def open_supplied(
    corpus: Corpus,
    speech: Speech,
    options: AssistantOptions,
    budget: Budget | None = None,
    unscored: Mapping[Utterance, str] = {},
    earlier: Sequence[Command] = (),
) -> Hearing:
    """The takes of `--audio` or `--hypotheses`.

    Args:
        corpus: Labels the rows that name one of its utterances.
        speech: What recognises the recordings.
        options: The file, the presets, and how many commands to take from it.
        budget: One that the whole job shares.
        unscored: Why some of the corpus's rows cannot be scored.
        earlier: A baseline's commands, whose labels come before the corpus's. Then no row is
            left out for the sample's sake.
    """
    is_default = speech.sounds_like(Speech())
    if options.hypotheses and (options.audio or options.presets or not is_default):
        raise NoisyfsError("--hypotheses takes the place of speech: drop the speech options")
    is_bare = not has_labels(corpus)
    own = [
        Command.of_row(row, corpus.catalogue, unscored=unscored.get(row, ""), is_unlabelled=is_bare)
        for row in corpus
    ]
    labeller = _Labeller(corpus, [command for command in earlier if command.row] + own)
    read = _read_recordings if options.audio else _read_log
    rows = read(Path(str(options.audio or options.hypotheses)), labeller)
    if not earlier:
        keys = [(row.command.label.intent, *row.command.key) for row in rows]
        chosen = set(sample_of(set(keys), options.max_utterances))
        rows = [row for row, key in zip(rows, keys, strict=True) if key in chosen]
    if options.hypotheses:
        texts = [[each.text for each in row.ranked] for row in rows]
        takes = list(map(_logged, rows))
        return Hearing(takes, "hypotheses", {"hypotheses": texts}, None, labeller.set_aside)
    presets = options.conditions(speech.preset)
    listener = open_listener(speech, corpus.language, presets, budget, synthesise=False)
    recordings = open_recordings([r.file for r in rows if r.file], [r.where for r in rows])
    takes = [
        Take(row.command, Request(row.command.said, row.speaker or "recording", p, audio), row.take)
        for row, audio in zip(rows, recordings, strict=True)
        for p in listener.presets
    ]
    settings = listener.settings | {"recordings": [each.sha256 for each in recordings]}
    return Hearing(takes, "recordings", settings, listener, labeller.set_aside)


def _logged(row: _Row) -> Take:
    said, ranked, voice = row.command.said, row.ranked, row.speaker or "given"
    heard = Hypothesis(said, ranked[0].text, "given", voice=voice, nbest=ranked)
    return Take(row.command, heard.request, row.take, heard)


def _plain(name: str) -> str:
    """A name without its case and separators: `Coffee Drink` is the slot `coffeeDrink`."""
    return re.sub(r"[\W_]", "", name.casefold())


class _Labeller:
    """Finds the command that a row stands for, and counts the rows that have none."""

    def __init__(self, corpus: Corpus, commands: Sequence[Command]) -> None:
        """`commands` are those of the corpus's rows; of two that match, the first is taken."""
        self._catalogue, self._intents = corpus.catalogue, {row.intent for row in corpus}
        self.slots = {span.label for row in corpus for span in row.spans}
        self._by_id = {command.row.id: command for command in reversed(commands) if command.row}
        self._by_text = grouped(commands, lambda command: command.key[1])
        self.language, self._is_bare = corpus.language, not has_labels(corpus)
        self._loose_intents = {loose_name(intent): intent for intent in self._intents}
        self._by_column = {_plain(label): label for label in self.slots}
        self.set_aside: dict[str, list[str]] = {}
        self.ignored_columns: set[str] = set()

    def command(self, record: Record, name: str, where: str) -> Command | None:
        with located(where):
            id, intent = text_field(record, "id"), (text_field(record, "intent") or "").strip()
            text = (text_field(record, *_TRANSCRIPT) or "").strip()
            if len(text) > MAX_CHARACTERS:
                raise NoisyfsError(
                    f"the reference is over the limit of {MAX_CHARACTERS:,} characters"
                )
            values = self._values(record) if intent else ()
        if intent not in self._intents:
            intent = self._loose_intents.get(loose_name(intent), intent)
        self.ignored_columns |= {
            column
            for column in record.keys() - _READ
            if column and not (intent and _plain(column) in self._by_column)
        }
        if not (id or text or intent):
            raise NoisyfsError(f"{where}: a row needs `intent`, `reference` or `id`")
        same_text = self._by_text.get(self.language.text_key(text), [])
        same_id = self._by_id.get(id or "")
        # An id from another numbering gives itself away by its reference, or by its own labels.
        is_same = same_id in same_text or not (text or values)
        known = [same_id, *same_text] if same_id and is_same else same_text
        for command in known:
            if intent in ("", command.label.intent):
                return command
        if intent in self._intents:
            return Command(Answer(intent, values), self.language, text, name=name)
        if text and self._is_bare:
            return Command(Answer(NO_INTENT), self.language, text, is_unlabelled=True)
        reason = "its intent is not in the corpus" if intent else "not an utterance of the corpus"
        self.set_aside.setdefault(reason, []).append(where)
        return None

    def _values(self, record: Record) -> tuple[SlotValue, ...]:
        """From a field of JSON, or else from a column for each slot."""
        given: Any = next((record[key] for key in _SLOTS if record.get(key)), None)
        if isinstance(given, str):
            try:
                given = json.loads(given)
            except (ValueError, RecursionError):
                raise NoisyfsError('`slots` must be JSON, such as {"size": "large"}') from None
        cells = ((self._by_column.get(_plain(column)), cell) for column, cell in record.items())
        columns = dict(sorted((label, cell) for label, cell in cells if label))
        values = read_values(columns if given is None else given)
        entities = set(map(entity_of, self.slots))
        if unknown := sorted({v.slot for v in values if entity_of(v.slot) not in entities}):
            raise NoisyfsError(
                f"the corpus has no slot {listing(unknown)}; it has {listing(sorted(self.slots))}"
            )
        resolved = (self._catalogue.resolve(each.slot, str(each.value)) for each in values)
        return tuple(
            SlotValue(each.slot, each.value if canonical is None else canonical)
            for each, canonical in zip(values, resolved, strict=True)
        )


def _read_recordings(path: Path, labeller: _Labeller) -> list[_Row]:
    """The rows of `--audio`. A file lies beside the manifest, or in a folder under it."""
    if path.is_dir():
        raise NoisyfsError(
            f"{path} is a folder. --audio takes a table that labels each recording, with the "
            "columns `audio` and either `reference` or `intent` and the slots."
        )
    found: dict[str, _Row] = {}
    find = _finder(path.parent)
    for where, record in _manifest_records(path):
        with located(where):
            if not (name := text_field(record, *_AUDIO)):
                raise NoisyfsError("a row needs `audio`, the recording's file")
        if command := labeller.command(record, name, where):
            first = found.setdefault(
                name, _Row(command, name, where, find(name), (), _speaker(record))
            )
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


def _read_log(path: Path, labeller: _Labeller) -> list[_Row]:
    """The rows of `--hypotheses`. Each is a case, but the ranked rows of an n-best list are one."""
    found, takes = [], Counter[tuple[str, str]]()
    for number, entry in enumerate(hypothesis_entries(path, by_intent=True), 1):
        name = entry.id or entry.reference or f"row {number}"
        if command := labeller.command(entry.record, name, entry.where):
            takes[command.key] += 1
            ranked = [each._replace(text=each.text.strip()) for each in entry.value]
            take, speaker = str(takes[command.key]), _speaker(entry.record)
            found.append(_Row(command, take, entry.where, None, ranked, speaker))
    return _checked(found, path, labeller)


def _speaker(record: Record) -> str:
    return str(next((record[name] for name in _SPEAKER if record.get(name)), ""))


def _checked(found: list[_Row], path: Path, labeller: _Labeller) -> list[_Row]:
    notes = Corpus([], set_aside=labeller.set_aside, language=labeller.language).set_aside_notes()
    if ignored := sorted(labeller.ignored_columns):
        slots = listing(sorted(labeller.slots), 30) or "none"
        notes.append(f"{path}: ignored the columns {listing(ignored, 30)}. The slots are: {slots}.")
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
