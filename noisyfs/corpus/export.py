"""Writes a corpus in the format that its file's name asks for."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.outputs import Output
from noisyfs.core.records import to_csv
from noisyfs.core.workbooks import write_workbook
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import Corpus, describe_set_aside
from noisyfs.corpus.formats.entities import cuts_a_word
from noisyfs.corpus.formats.markup import entity_from_slot, to_rasa
from noisyfs.corpus.formats.rasa_writer import example_problem, rasa_lines
from noisyfs.corpus.formats.sequences import SEQ_FILES
from noisyfs.corpus.origins import DERIVED_FROM
from noisyfs.corpus.utterance import Utterance

logger = logging.getLogger(__name__)

_SUFFIXES = {
    **{f".{name}": name for name in ("jsonl", "json", "csv", "tsv", "conll", "xlsx", "parquet")},
    ".ndjson": "jsonl",
    ".yml": "rasa",
    ".yaml": "rasa",
}
# Names that promise a format which is not written.
_OTHER_SUFFIXES = (".zip", ".gz", ".iob", ".xls", ".xlsm", ".ods", ".md", ".xml", ".html", ".toml")


def entities_of(utterance: Utterance) -> list[dict[str, Any]]:
    """An utterance's slots as Rasa's JSON entities, with character offsets."""
    pieces, entities = utterance.pieces, []
    for (text, slot), end in zip(pieces, accumulate(len(p.text) for p in pieces), strict=True):
        if slot:
            start = end - len(text)
            # Offsets alone would look like a slip inside a word, or lose to a value beside them.
            is_doubtful = any(cuts_a_word(utterance.text, edge) for edge in (start, end))
            words = {"text": text} if is_doubtful or slot.value is not None else {}
            entities.append({"start": start, "end": end, **entity_from_slot(slot), **words})
    return entities


def _json_row(utterance: Utterance) -> str:
    row = utterance.to_row()
    if utterance.markup:
        row["entities"] = entities_of(utterance)
    if utterance.source:
        row[DERIVED_FROM] = utterance.source
    return json.dumps(row, ensure_ascii=False)


def _json_list(rows: Sequence[Utterance]) -> Iterator[str]:
    yield "["
    yield from (f"{',' * bool(index)}\n {_json_row(row)}" for index, row in enumerate(rows))
    yield "\n]\n"


def _table(rows: Sequence[Utterance]) -> Iterator[Sequence[str]]:
    """A header and rows, with slots marked in the text."""
    width = 4 if any(row.source for row in rows) else 3
    yield ("id", "text", "intent", DERIVED_FROM)[:width]
    yield from ((row.id, to_rasa(row.pieces), row.intent, row.source)[:width] for row in rows)


def _delimited(table: Iterable[Sequence[str]], separator: str) -> Iterator[str]:
    yield "\ufeff"  # tells Excel that it is UTF-8
    for cells in table:
        yield to_csv([cells if separator == "," else list(map(_one_line, cells))], separator)


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _check_tags(rows: Sequence[Utterance], name: str) -> None:
    for tag in {tag for row in rows for tag in row.tags if re.search(r"\s", tag)}:
        raise NoisyfsError(f"{name} cannot hold the slot {tag[2:]!r}, whose name has a space")


def _conll(rows: Sequence[Utterance]) -> Iterator[str]:
    _check_tags(rows, "CoNLL")
    for row in rows:
        comments = {"text": row.text, "intent": row.intent, DERIVED_FROM: row.source}
        yield from (f"# {name}: {_one_line(text)}\n" for name, text in comments.items() if text)
        tagged = enumerate(zip(row.tokens, row.tags, strict=True), 1)
        yield from (f"{number}\t{token}\t{tag}\n" for number, (token, tag) in tagged)
        yield "\n"


def _rasa(rows: Sequence[Utterance]) -> Iterator[str]:
    usable, set_aside = [], defaultdict(list)
    for row in rows:
        if problem := example_problem(row):
            set_aside[problem].append(repr(row.text))
        else:
            usable.append(row)
    notes = describe_set_aside(set_aside)
    if rows and not usable:
        raise NoisyfsError(" ".join(["Rasa could load none of the rows.", *notes]))
    for line in notes:
        logger.warning(line)
    return rasa_lines(usable, rows.listed if isinstance(rows, Corpus) else None)


def _catalogue(rows: Sequence[Utterance]) -> Iterator[Sequence[str]]:
    """The table that `--catalogue` reads."""
    yield "slot", "value", "synonym"
    known = rows.catalogue if isinstance(rows, Corpus) else Catalogue.from_rows(rows)
    for slot, value, wording in known.entries():
        yield slot, str(value), "" if wording == str(value) else wording


TEXT_FORMATS: dict[str, Callable[[Sequence[Utterance]], Iterator[str]]] = {
    "jsonl": lambda rows: (f"{_json_row(row)}\n" for row in rows),
    "json": _json_list,
    "rasa": _rasa,
    "csv": lambda rows: _delimited(_table(rows), ","),
    "tsv": lambda rows: _delimited(_table(rows), "\t"),
    "conll": _conll,
    "catalogue": lambda rows: _delimited(_catalogue(rows), ","),
}
FORMATS = (*TEXT_FORMATS, "xlsx", "parquet", "seq")


class CorpusOutput:
    """A place to write a corpus. Making one checks the place and the format, before any work."""

    def __init__(
        self, out: Path, to: str | None, overwrite: bool = False, inputs: Sequence[object] = ()
    ) -> None:
        self._named = _SUFFIXES.get(out.suffix.lower())
        self._format = to or self._named or "jsonl"
        if self._format not in FORMATS or (not to and out.suffix.lower() in _OTHER_SUFFIXES):
            raise NoisyfsError(f"cannot write {to or out.suffix}: use {', '.join(FORMATS)}")
        paths = [out / name for name in SEQ_FILES] if to == "seq" else [out]
        self._outputs = [Output(path, overwrite, inputs) for path in paths]

    def write(self, rows: Sequence[Utterance]) -> None:
        output = self._outputs[0]
        table = _catalogue if self._format == "catalogue" else _table
        if self._format == "seq":
            self._write_seq(rows)
        elif "xlsx" in (self._format, self._format == "catalogue" and self._named):
            with output.writing() as partial:
                write_workbook(partial, table(rows))
        elif self._format == "catalogue" and self._named == "tsv":
            output.write(_delimited(table(rows), "\t"))
        elif self._format == "parquet":
            with output.writing() as partial:
                _write_parquet(partial, rows)
        else:
            output.write(TEXT_FORMATS[self._format](rows))

    def _write_seq(self, rows: Sequence[Utterance]) -> None:
        """Write a `seq.in` folder. No file is replaced until all are written."""
        _check_tags(rows, "seq.out")
        columns = [
            [" ".join(row.tokens) for row in rows],
            [" ".join(row.tags) for row in rows],
            [_one_line(row.intent) for row in rows],
            [json.dumps(row.text, ensure_ascii=False) for row in rows],
        ]
        if any(row.source for row in rows):
            columns.append([json.dumps(row.source, ensure_ascii=False) for row in rows])
        with ExitStack() as stack:
            for output, lines in zip(self._outputs, columns, strict=False):
                partial = stack.enter_context(output.writing())
                partial.write_bytes("".join(f"{line}\n" for line in lines).encode())
            for output in self._outputs[len(columns) :]:
                output.remove()


def _write_parquet(path: Path, rows: Sequence[Utterance]) -> None:
    """Write rows, with entities as JSON text, since a column cannot hold mixed types."""
    import pyarrow
    from pyarrow import parquet

    records = [row.to_row() for row in rows]
    for record, row in zip(records, rows, strict=True):
        record["entities"] = json.dumps(entities_of(row), ensure_ascii=False)
        record[DERIVED_FROM] = row.source
    parquet.write_table(pyarrow.Table.from_pylist(records), path)


def write_corpus(
    utterances: Sequence[Utterance],
    out: str | Path,
    to: str | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write utterances to a file or folder, atomically.

    A row that Rasa would misread is left out of a Rasa file, and named in a logged warning.

    Args:
        utterances: A corpus, or any sequence of utterances.
        out: The file to write; for `seq`, a folder.
        to: `jsonl`, `json`, `rasa`, `csv`, `tsv`, `xlsx`, `parquet`, `conll` or `seq`; or
            `catalogue` for a table of the slot values. By default, what the suffix of `out` says.
        overwrite: Replace a file that noisyfs did not write, or that has been edited since.

    Raises:
        NoisyfsError: The place is taken, or the format is unknown or cannot hold the utterances.
    """
    CorpusOutput(Path(out), to, overwrite).write(utterances)
