"""Appends variants to JSON Lines, CSV or TSV, in the file's own columns."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from noisyfs.assistant.harden.variants import Variant
from noisyfs.assistant.harden.writer import VariantWriter, as_written, numbered
from noisyfs.core.records import (
    Record,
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
from noisyfs.corpus.utterance import Utterance


class RowsWriter(VariantWriter):
    def _records(self) -> Iterator[Record]:
        """With JSON's keys as they are written."""
        if is_json_lines(self.path):
            return (json.loads(line) for _, line in filled_lines(self.path))
        return (record for _, record in read_records(self.path, columns.HEADER))

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        """A variant's other columns are those of its source."""
        text, line_end = as_written(self.path)
        rows = (row for _, row in columns.read_columns(self.path))
        records = {
            (row.text, row.intent): record
            for row, record in zip(rows, self._records(), strict=True)
            if isinstance(row, Utterance)
        }
        added = [
            (variant, _reworded(records[variant.source.text, variant.source.intent], variant.heard))
            for variant in numbered(variants, origin)
        ]
        if header := not is_json_lines(self.path) and find_header(self.path, columns.HEADER):
            _, separator, names = header
            cells = ([record.get(name, "") for name in names] for _, record in added)
            lines = to_csv(cells, separator).splitlines()
        else:
            traced = (record | {f"{origin}_from": v.source.text} for v, record in added)
            lines = [json.dumps(record, ensure_ascii=False) for record in traced]
        start = line_end * (not text.endswith(("\r", "\n")))
        return text + start + "".join(line + line_end for line in lines)


def _reworded(record: Record, heard: Utterance) -> Record:
    filled = {column_name(name): value for name, value in record.items() if value}
    has_labels_apart = bool(filled.keys() & {*columns.TAGS, *columns.SPANS, *columns.SLURP_TEXT})
    is_split_on_spaces = not filled.keys() & {*columns.TOKENS, *columns.SLURP_TEXT} and any(
        filled.get(name) and not _holds_objects(filled[name]) for name in columns.TAGS
    )
    text = " ".join(heard.tokens) if is_split_on_spaces else heard.text

    def new(name: str, old: Any) -> Any:
        if name in ("id", "slurp_id"):
            return heard.id
        if name in columns.TEXT:
            return text if has_labels_apart else to_rasa(heard.pieces)
        if name in columns.SLURP_TEXT:
            return "".join(f"[{s.label} : {t}]" if s else t for t, s in heard.pieces)
        if name in columns.SPANS and _holds_objects(old):
            return entities_of(heard)
        if old and name in (*columns.TOKENS, *columns.TAGS):
            words = list(heard.tokens if name in columns.TOKENS else heard.tags)
            return words if isinstance(old, list) else " ".join(words)
        return old

    return {name: new(column_name(name), old) for name, old in record.items()}


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
