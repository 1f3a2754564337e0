"""Notices columns that hold slot labels in a form that is not read, so that none is lost unsaid."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.records import Record
from noisyfs.core.textfiles import quoted
from noisyfs.corpus.formats.entities import is_whole
from noisyfs.corpus.formats.fields import whole_number
from noisyfs.corpus.utterance import Utterance

logger = logging.getLogger(__name__)

_LABEL_NAME = re.compile(
    r"(?:(?:gold|named|text)_?)?"
    r"(?:slots?|entit(?:y|ies)|ents|spans?|annotations?|ner|param(?:eter)?s)"
    r"(?:_?\d+)?(?:_?(?:names?|types?|values?|labels?|tags?|json|list|spans?|annotations?))?"
    r"(?:_?\d+)?"
)
# Offsets, BIO tags or inline slots, wherever they stand in a cell or a JSON value.
_LABEL_CONTENT = re.compile(
    r"""[\[(]\s*\d+\s*,\s*\d+\s*,\s*["']\w|["'](?:start|offset)\w*["']\s*:\s*\d.*["']label"""
    r"""|["'](?:entity|slot)\w*["']\s*:|\bO["', ]+B-\w|\bB-\w+["', ]+(?:O\b|I-)"""
    r"|\w\]\(\w+\)|\[\w+ : \w"
)
# Other tools' marks in the text: `{city=Oslo}`, `{Oslo|city}`, `[city: Oslo]`, `<city>Oslo</city>`.
_OTHER_MARKUP = re.compile(
    r"\{@?\w+ ?=[^{}]+\}|\{[^{}|]+\|\w+\}|\[\w+: ?[^\[\]]+\]|<(\w{3,})>[^<>]+</\1>"
)
_EMPTY_CELLS = frozenset(("", "[]", "{}", "()", "-", "nan", "none", "null", "n/a", "na"))
_MIN_EVIDENCE = 3  # cells that repeat words of their text, before a column counts as a slot
_MOST_OF_A_TEXT = 0.75  # a longer cell is another form of the text, such as one with no full stop
_MAX_SHOWN = 2_000
_OFFSETS = "start:end"  # the two columns, as one
_REMEDY = (
    "Mark slots in the text as [Oslo](city), or give a column `entities` or `tags`. "
    "If it holds no slots, remove it."
)


def is_filled(value: Any) -> bool:
    """Whether a field holds anything but a blank or a placeholder such as `[]` or `N/A`."""
    return bool(value) and not (
        isinstance(value, str | float) and str(value).strip().lower() in _EMPTY_CELLS
    )


def is_label_name(column: str) -> bool:
    """Whether a column is named like `slot`, `entity_2_value` or `parameters`."""
    return _LABEL_NAME.fullmatch(column) is not None


class UnreadColumns:
    """Watches one file's records, and refuses it if labels stand in columns that are not read.

    In a row that has slots, other columns are taken for another view of the same labels.
    """

    def __init__(self, read: Collection[str], entity_columns: Collection[str]) -> None:
        self._read, self._entity_columns = read, entity_columns
        self._has_slots = False
        self._problem = self._other_markup = ""
        self._echoes: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._other_text: set[str] = set()
        self._other_structures: Counter[str] = Counter()

    def watch(self, where: str, record: Record, row: Utterance) -> None:
        """Look at a record's other columns, beside the row that was made from it."""
        if row.tags.count("O") < len(row.tags):
            self._has_slots = True
            return
        if not self._other_markup and (mark := _OTHER_MARKUP.search(row.text)):
            self._other_markup = f"{where}: {quoted(mark[0])} is read as plain text."
        self._note_offsets(where, record, row)
        for name, value in record.items():
            if name in self._read or value == row.intent or not is_filled(value):
                continue
            shown = value[:_MAX_SHOWN] if isinstance(value, str) else quoted(value, _MAX_SHOWN)
            is_count = isinstance(value, int | float)
            is_named = is_label_name(name) and not is_count
            if is_named or _LABEL_CONTENT.search(shown) or _tags_each_word(shown, row):
                problem = f"{where}: `{name}` looks like slot labels: {quoted(value)}."
                # An empty `entities` may be right, and this a model's guess, if other rows use it.
                if record.keys().isdisjoint(self._entity_columns):
                    raise NoisyfsError(f"{problem} {_REMEDY}")
                self._problem = self._problem or problem
            elif parts := list(_nested_texts(value)):
                # Some of a structure's values may be canonical, so most rows are evidence enough.
                if echo := next((part for part in parts if _is_echo(part, row)), None):
                    self._echoes[name].append((where, echo))
                else:
                    self._other_structures[name] += 1
            elif name not in self._other_text:
                self._note_echo(where, name, shown, row)

    def _note_echo(self, where: str, name: str, cell: str, row: Utterance) -> None:
        """Note whether a cell repeats part of the text, as a slot's column such as `city` would."""
        if _is_echo(cell, row):
            self._echoes[name].append((where, cell))
        elif cell.casefold() not in row.text.casefold():
            self._other_text.add(name)

    def _note_offsets(self, where: str, record: Record, row: Utterance) -> None:
        """Note whether `start` and `end` cover whole words, as a slot's would and a clip's not."""
        if "start" in record and "end" in record and is_filled(record["end"]):
            start, end = whole_number(record["start"]), whole_number(record["end"])
            if start is not None and end is not None and is_whole(row.text, (start, end)):
                self._echoes[_OFFSETS].append((where, row.text[start:end]))
            else:
                self._other_text.add(_OFFSETS)

    def finish(self) -> None:
        """Raise an error that names the first such column, if there is one."""
        if self._has_slots:
            return
        for name, echoes in self._echoes.items():
            needed = max(_MIN_EVIDENCE, self._other_structures[name] + 1)
            is_slot = len(echoes) >= needed and len({cell for _, cell in echoes}) > 1
            if is_slot and name not in self._other_text and not self._problem:
                where, cell = echoes[0]
                self._problem = f"{where}: `{name}` looks like a slot's words: {quoted(cell)}."
        if self._problem:
            raise NoisyfsError(f"{self._problem} {_REMEDY}")
        if self._other_markup:
            logger.warning(f"{self._other_markup} To mark a slot, write [Oslo](city).")


def _is_echo(cell: str, row: Utterance) -> bool:
    """Whether a cell repeats some words of the text, and none of the intent."""
    words, text = cell.strip().casefold(), row.text.casefold()
    if (
        len(words) > _MOST_OF_A_TEXT * len(text)
        or words not in text
        or words in row.intent.casefold()
    ):
        return False
    return any(is_whole(text, match.span()) for match in re.finditer(re.escape(words), text))


def _tags_each_word(cell: str, row: Utterance) -> bool:
    """Whether a cell has a bare label or an O for each word, as `O O city` has."""
    tags = re.findall(r"[\w.\-]+", cell) if "O" in cell else []
    return len(tags) == len(row.text.split()) and len(tags) > tags.count("O") > 1


def _nested_texts(value: Any, is_nested: bool = False) -> Iterator[str]:
    """The words in an object or in lists of lists. A flat list may well be the text's lemmas."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            if is_nested or isinstance(value, dict) or not isinstance(item, str):
                yield from _nested_texts(item, True)
    elif is_nested and isinstance(value, str) and len(value) > 1:
        yield value
