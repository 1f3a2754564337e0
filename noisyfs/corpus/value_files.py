"""Reads slot values from a user's file: a table with synonyms, or a bare list."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.records import (
    JSON_SUFFIXES,
    Record,
    find_header,
    is_json_lines,
    read_records,
    text_field,
)
from noisyfs.core.textfiles import filled_lines, read_json
from noisyfs.core.workbooks import is_workbook
from noisyfs.corpus.slot_values import MOST_VALUES, Value, ValueLists, check_size, is_value, tidy
from noisyfs.language.tokens import text_key

_SLOT = ("slot", "entity", "slot_name", "entity_name", "slot_type", "entity_type")
_VALUE = ("value", "canonical", "canonical_value", "slot_value")
_SYNONYM, _SYNONYMS = ("synonym", "alias", "variant"), ("synonyms", "aliases", "variants")
_BETWEEN_SYNONYMS = re.compile(r"[;|\n]|(?<!\d),|,(?!\d)")


def bare_lists(path: Path, slot: str) -> ValueLists | None:
    """Read a file that only lists values; give None for a table."""
    if is_workbook(path):
        return None
    if path.suffix.lower() in JSON_SUFFIXES and not is_json_lines(path):
        document = read_json(path)
        if isinstance(document, list):
            return None if any(isinstance(item, dict) for item in document) else {slot: document}
        is_lists = isinstance(document, dict) and not any(
            isinstance(item, Value) for item in document.values()
        )
        return document if is_lists else None
    lines = [line for _, line in islice(filled_lines(path), MOST_VALUES + 2)]
    with located(path):
        check_size(len(lines) - 1, "rows")
    if path.suffix.lower() != ".txt" or is_json_lines(path) or find_header(path, (_SLOT, _VALUE)):
        return None
    return {slot: filter(is_value, map(tidy, lines))}


def table_entries(path: Path, usual_slot: str | None) -> Iterator[tuple[str, Value, list[str]]]:
    """Yield each row's slot, value and wordings. With a usual slot, rows need not name one."""
    columns = (_VALUE,) if usual_slot else (_SLOT, _VALUE)
    for count, (where, record) in enumerate(read_records(path, columns), 1):
        with located(where):
            check_size(count, "rows")
            entry = _entry(record, usual_slot)
        yield entry


def _entry(record: Record, usual_slot: str | None) -> tuple[str, Value, list[str]]:
    slot = (text_field(record, *_SLOT) or usual_slot or "").strip()
    value = next((record[name] for name in _VALUE if record.get(name) not in (None, "")), None)
    if not slot or not isinstance(value, Value) or not text_key(str(value)):
        raise NoisyfsError("each row needs a slot and a value")
    value, wordings = tidy(value) if isinstance(value, str) else value, [value]
    for name, cell in record.items():
        if name in _SYNONYMS and isinstance(cell, str):
            wordings += _BETWEEN_SYNONYMS.split(cell)
        elif name.rstrip("_0123456789") in (*_SYNONYM, *_SYNONYMS) and cell is not None:
            wordings += cell if isinstance(cell, list) else [cell]
    return tidy(slot), value, [text for text in map(tidy, map(str, wordings)) if text_key(text)]
