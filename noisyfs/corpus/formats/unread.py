"""Notices columns that hold slot labels in a form that is not read, so that none is lost unsaid."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.records import Record
from noisyfs.core.textfiles import quoted
from noisyfs.corpus.utterance import Utterance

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
_EMPTY_CELLS = frozenset(("", "[]", "{}", "()", "-", "nan", "none", "null", "n/a", "na"))
_MIN_EVIDENCE = 3  # cells that repeat words of their text, before a column counts as a slot
_MAX_SHOWN = 2_000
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
        self._problem = ""
        self._echoes: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._other_text: set[str] = set()

    def watch(self, where: str, record: Record, row: Utterance) -> None:
        """Look at a record's other columns, beside the row that was made from it."""
        if row.tags.count("O") < len(row.tags):
            self._has_slots = True
            return
        for name, value in record.items():
            if name in self._read or value == row.intent or not is_filled(value):
                continue
            shown = value[:_MAX_SHOWN] if isinstance(value, str) else quoted(value, _MAX_SHOWN)
            is_count = isinstance(value, int | float)
            if (is_label_name(name) and not is_count) or _LABEL_CONTENT.search(shown):
                problem = f"{where}: `{name}` looks like slot labels: {quoted(value)}."
                # An empty `entities` may be right, and this a model's guess, if other rows use it.
                if record.keys().isdisjoint(self._entity_columns):
                    raise NoisyfsError(f"{problem} {_REMEDY}")
                self._problem = self._problem or problem
            elif name not in self._other_text:
                self._note_echo(where, name, shown, row)

    def _note_echo(self, where: str, name: str, cell: str, row: Utterance) -> None:
        """A column with one slot's words, such as `city`, only ever repeats a part of the text."""
        words, text = cell.casefold(), row.text.casefold()
        if (
            words in text
            and len(cell.split()) < len(text.split())
            and words not in row.intent.casefold()
        ):
            self._echoes[name].append((where, cell))
        elif words != text:
            self._other_text.add(name)

    def finish(self) -> None:
        """Raise an error that names the first such column, if there is one."""
        for name, echoes in self._echoes.items():
            is_slot = len(echoes) >= _MIN_EVIDENCE and len({cell for _, cell in echoes}) > 1
            if is_slot and name not in self._other_text and not self._problem:
                where, cell = echoes[0]
                self._problem = f"{where}: `{name}` looks like a slot's words: {quoted(cell)}."
        if self._problem and not self._has_slots:
            raise NoisyfsError(f"{self._problem} {_REMEDY}")
