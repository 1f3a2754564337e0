"""Appends variants to JSON Lines, CSV or TSV, in the file's own columns."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from noisyfs.assistant.harden.variants import Variant
from noisyfs.assistant.harden.writer import VariantWriter, as_written, numbered
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.records import (
    Record,
    as_record,
    cell_rows,
    column_name,
    find_header,
    is_json_lines,
    read_records,
    to_csv,
)
from noisyfs.core.textfiles import filled_lines
from noisyfs.corpus.export import entities_of
from noisyfs.corpus.formats import columns
from noisyfs.corpus.formats.markup import to_rasa
from noisyfs.corpus.origins import SOURCE_FIELDS
from noisyfs.corpus.utterance import Utterance

_AFTER_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


class RowsWriter(VariantWriter):
    """A variant's other columns are those of its source, and one more names that source."""

    new_format = None

    @cached_property
    def _records(self) -> dict[tuple[str, str], Record]:
        """Each row's fields, by its text and intent. JSON's keys stay as they are written."""
        found: Iterator[Record] = (record for _, record in read_records(self.path, columns.HEADER))
        if is_json_lines(self.path):
            found = (json.loads(line) for _, line in filled_lines(self.path))
        rows = (row for _, row in columns.read_columns(self.path))
        return {
            (row.text, row.intent): record
            for row, record in zip(rows, found, strict=True)
            if isinstance(row, Utterance)
        }

    def _record(self, variant: Variant) -> Record:
        return _reworded(self._records[variant.source.text, variant.source.intent], variant.heard)

    def as_added(self, variant: Variant) -> Variant | None:
        """None where the row would not read back as meant: tags have no place for a value."""
        try:
            ((_, row),) = columns.rows_from_records(
                iter([("", as_record(self._record(variant), ""))])
            )
        except NoisyfsError:
            return None
        return (
            variant
            if isinstance(row, Utterance) and _labels(row) == _labels(variant.heard)
            else None
        )

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        text, line_end = as_written(self.path)
        if not variants:
            return text
        column = f"{origin}_from"
        records = [self._record(v) | {column: v.source.text} for v in numbered(variants, origin)]
        if header := not is_json_lines(self.path) and find_header(self.path, columns.HEADER):
            line, separator, names = header
            if column not in names:
                text, names = self._with_column(text, line, separator, column), [*names, column]
            cells = ([record.get(name, "") for name in names] for record in records)
            lines = [to_csv([row], separator).removesuffix("\r\n") for row in cells]
        else:
            lines = [json.dumps(record, ensure_ascii=False) for record in records]
        start = line_end * (not text.endswith(("\r", "\n")))
        return text + start + "".join(line + line_end for line in lines)

    def _with_column(self, text: str, header_line: int, separator: str, name: str) -> str:
        """The table with an empty column added at the end, and every other byte as it was."""
        lines = _AFTER_LINE_END.split(text)
        rows = list(cell_rows(self.path, separator, skip=header_line - 1))
        header = rows[0][1]
        following = [*(number for number, _ in rows[1:]), len(lines) + 1]
        is_blank = re.compile(rf'(?:[\s{re.escape(separator)}]|"")*').fullmatch
        for (_, cells), after in zip(rows, following, strict=True):
            last = next(n for n in reversed(range(after - 1)) if not is_blank(lines[n]))
            body = lines[last].rstrip("\r\n")
            added = separator * (len(header) + 1 - len(cells)) + name * (cells == header)
            lines[last] = body + added + lines[last][len(body) :]
        return "".join(lines)


def _labels(row: Utterance) -> object:
    return row.tokens, row.tags, [slot.value for _, slot in row.pieces if slot]


def _reworded(record: Record, heard: Utterance) -> Record:
    """The record with the variant's text and labels, written as the record writes its own."""
    filled = {column_name(name): value for name, value in record.items() if value}
    listed = {name for name in columns.SPANS if _lists_entities(filled.get(name))}
    tagged = filled.keys() & {*columns.TAGS} - listed
    is_split_on_spaces = tagged and not filled.keys() & {*columns.TOKENS, *columns.SLURP_TEXT}
    text = " ".join(heard.tokens) if is_split_on_spaces else heard.text
    has_labels_apart = listed or tagged or filled.keys() & {*columns.SLURP_TEXT}

    def new(name: str, old: Any) -> Any:
        if name in columns.ID:
            return heard.id
        if name in SOURCE_FIELDS:
            return ""
        if name in columns.TEXT:
            return text if has_labels_apart else to_rasa(heard.pieces)
        if name in columns.SLURP_TEXT:
            return "".join(f"[{s.label} : {t}]" if s else t for t, s in heard.pieces)
        if name in listed:
            return _entities_like(old, heard)
        if old and name in (*columns.TOKENS, *columns.TAGS):
            words = list(heard.tokens if name in columns.TOKENS else heard.tags)
            return words if isinstance(old, list) else " ".join(words)
        return old

    return {name: new(column_name(name), old) for name, old in record.items()}


def _lists_entities(value: Any) -> bool:
    text = value if isinstance(value, str) else json.dumps(value)
    return re.match(r"\s*(?:\{|\[\s*[\[({])", text) is not None


def _entities_like(old: Any, heard: Utterance) -> Any:
    """The slots as objects or as `[start, end, label]`, in a list or a cell, as `old` has them."""
    entities: list[Any] = entities_of(heard)
    if "{" not in str(old):
        entities = [[entity["start"], entity["end"], entity["entity"]] for entity in entities]
    return json.dumps(entities, ensure_ascii=False) if isinstance(old, str) else entities
