"""Rows with named columns, from JSON Lines, a JSON list, CSV or TSV; and CSV for spreadsheets."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import filled_lines, parse_json, place, read_json, read_lines

Record = dict[str, Any]
Records = Iterator[tuple[str, Record]]  # each with the place that an error should name

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SEPARATORS = ("\t", ",", ";", "|")
_HEADER_SEARCH_LINES = 30
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TSV_CELL = re.compile(r'"((?:[^"]|"")*+)"\t|([^\t]*)\t')


@lru_cache(maxsize=1024)
def column_name(written: str) -> str:
    """`Slot-Labels` and `slot labels` both name `slot_labels`."""
    return re.sub(r"[\s\-]+", "_", written.strip().lower())


def as_record(value: Any, where: str) -> Record:
    if not isinstance(value, Mapping):
        raise NoisyfsError(f"{where}: expected an object with named fields")
    return {column_name(name): item for name, item in value.items()}


def json_lines_records(path: Path) -> Records:
    for number, line in filled_lines(path):
        where = place(path, number)
        yield where, as_record(parse_json(line, path, number), where)


def list_records(rows: Iterable[Any], source: object) -> Records:
    for number, row in enumerate(rows, 1):
        where = f"{source}, row {number}"
        yield where, as_record(row, where)


def cell_rows(path: Path, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each row that is not empty."""
    lines = islice(read_lines(path), skip, None)
    rows = _tsv_rows(lines) if separator == "\t" else _csv_rows(lines, separator, path, skip)
    for number, cells in rows:
        if any(cells := [cell.strip() for cell in cells]):
            yield number, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]


def _tsv_rows(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    """Spreadsheets quote a cell, but corpora leave quotation marks bare, so `csv` fits neither."""
    for number, line in lines:
        cells = _TSV_CELL.findall(line + "\t")
        yield number, [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _csv_rows(
    lines: Iterator[tuple[int, str]], separator: str, path: Path, skip: int
) -> Iterator[tuple[int, list[str]]]:
    texts = (line + "\n" for _, line in lines)
    rows = csv.reader(texts, delimiter=separator, strict=True, skipinitialspace=True)
    number = skip
    try:
        for cells in rows:
            yield number + 1, cells
            number = skip + rows.line_num
    except csv.Error as error:
        raise NoisyfsError(f"{place(path, number + 1)}: not valid CSV ({error})") from None


def find_header(path: Path, needed: Sequence[Sequence[str]]) -> tuple[int, str, list[str]] | None:
    """The first line, with its separator and names, that has a column from each needed group."""
    for number, line in islice(filled_lines(path), _HEADER_SEARCH_LINES):
        for separator in _SEPARATORS:
            names = [column_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if all(set(group) & set(names) for group in needed):
                return number, separator, names
    return None


def table_records(path: Path, needed: Sequence[Sequence[str]]) -> Records:
    header = find_header(path, needed)
    if header is None and not any(filled_lines(path)):
        raise NoisyfsError(f"{path} is empty")
    if header is None:
        wanted = "; ".join(" or ".join(group[:4]) for group in needed)
        raise NoisyfsError(f"{path}: found no header row with these columns: {wanted}")
    header_line, separator, names = header
    for name in {name for group in needed for name in group if names.count(name) > 1}:
        raise NoisyfsError(f"{place(path, header_line)}: two columns are called {name}")
    while not names[-1]:
        names.pop()
    for number, cells in cell_rows(path, separator, skip=header_line):
        where = place(path, number)
        if any(cells[len(names) :]):
            raise NoisyfsError(
                f"{where}: {len(cells)} cells under {len(names)} columns. "
                f"Put quotation marks around a cell that holds {separator!r}."
            )
        if [column_name(cell) for cell in cells[: len(names)]] != names:  # a repeated header
            yield where, dict(zip(names, cells, strict=False))


def is_json_lines(path: Path) -> bool:
    """Tools save JSON Lines as `.json`, and a JSON list as `.jsonl`."""
    with path.open("rb") as file:
        start = file.read(2**20).removeprefix(codecs.BOM_UTF8).lstrip()
    if path.suffix.lower() in JSON_SUFFIXES[1:]:
        return not start.startswith(b"[")
    return re.match(rb"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", start) is not None


def read_records(path: Path, needed: Sequence[Sequence[str]]) -> Records:
    """Read any of the formats. `needed` finds a table's header."""
    if is_json_lines(path):
        return json_lines_records(path)
    if path.suffix.lower() in JSON_SUFFIXES:
        document = read_json(path)
        return list_records(document if isinstance(document, list) else [document], path)
    return table_records(path, needed)


def text_field(record: Record, *names: str) -> str | None:
    """The first of these fields that is filled, as text."""
    for name in names:
        value = record.get(name)
        if value is None or value == "":
            continue
        if isinstance(value, bool) or not isinstance(value, (str, int)):
            raise NoisyfsError(f"{name} must be text, not {value!r:.60}")
        return str(value)
    return None


def to_csv(rows: Iterable[Sequence[Any]], separator: str = ",") -> str:
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return output.getvalue()
