"""Reads rows with named columns, from JSON, CSV, TSV or `.xlsx`; writes CSV for spreadsheets."""

import codecs
import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.textfiles import (
    UnrecognisedFileError,
    filled_lines,
    parse_json,
    place,
    quoted,
    read_json,
    read_lines,
)
from noisyfs.core.workbooks import ERROR_CELLS, NO_RESULT, is_workbook, sheets

logger = logging.getLogger(__name__)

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
    """A JSON object, with its keys written as `column_name` writes them."""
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
    """Split lines at tabs. Spreadsheets quote cells and corpora do not, so `csv` cannot serve."""
    for number, line in lines:
        cells = _TSV_CELL.findall(line + "\t")
        yield number, [inside.replace('""', '"') or bare for inside, bare in cells]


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
    except csv.Error:
        raise NoisyfsError(
            f"{place(path, number + 1)}: not valid CSV. A quoted cell must be closed, have its own "
            f"quotation marks doubled, and be under {csv.field_size_limit():,} characters."
        ) from None


def find_header(path: Path, needed: Sequence[Sequence[str]]) -> tuple[int, str, list[str]] | None:
    """The first line, with its separator and names, that has a column from each needed group."""
    for number, line in islice(filled_lines(path), _HEADER_SEARCH_LINES):
        for separator in _SEPARATORS:
            names = [column_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if _is_header(names, needed):
                return number, separator, names
    return None


def _is_header(names: list[str], needed: Sequence[Sequence[str]]) -> bool:
    return all(set(group) & set(names) for group in needed)


def _no_header(path: Path, needed: Sequence[Sequence[str]]) -> UnrecognisedFileError:
    wanted = "; ".join(" or ".join(group[:4]) for group in needed)
    return UnrecognisedFileError(f"{path}: found no header row with these columns: {wanted}")


def table_records(path: Path, needed: Sequence[Sequence[str]]) -> Records:
    """Read CSV or TSV, from below the first header that has a column from each needed group."""
    header = find_header(path, needed)
    if header is None and not any(filled_lines(path)):
        raise UnrecognisedFileError(f"{path} is empty")
    if header is None:
        raise _no_header(path, needed)
    line, separator, names = header
    rows = ((place(path, n), cells) for n, cells in cell_rows(path, separator, skip=line))
    remedy = f"Put quotation marks around a cell that holds {separator!r}."
    yield from _named_cells(place(path, line), names, rows, needed, remedy)


def workbook_records(path: Path, needed: Sequence[Sequence[str]]) -> Records:
    """Read every visible sheet that has a header with the needed columns, and name the others."""
    skipped, has_table, blanked = [], False, set[str]()
    for title, rows in sheets(path):
        top = islice(rows, _HEADER_SEARCH_LINES)
        headers = ((where, list(map(column_name, cells))) for where, cells in top)
        if not (header := next((h for h in headers if _is_header(h[1], needed)), None)):
            skipped.append(title)
            continue
        has_table, used = True, [name for group in needed for name in group]
        for where, record in _named_cells(*header, rows, needed, "Give each column a name."):
            for name in (name for name in used if record.get(name) in ERROR_CELLS):
                raise NoisyfsError(f"{where}: `{name}` holds the error {record[name]}")
            for name in [name for name, cell in record.items() if cell == NO_RESULT]:
                problem = f"{where}: `{name}` holds a formula with no saved result"
                if name in used:
                    raise NoisyfsError(f"{problem}. Open the file in a spreadsheet, and save it.")
                if name not in blanked:
                    logger.warning(f"{problem}. Such cells count as empty.")
                blanked.add(name)
                record[name] = ""
            yield where, dict.fromkeys(filter(None, header[1]), "") | record
    if not has_table:
        raise _no_header(path, needed)
    if skipped:
        logger.warning(
            f"{path}: skipped the sheets that are hidden or hold no such table: {listing(skipped)}"
        )


def _named_cells(
    header_place: str,
    names: list[str],
    rows: Iterable[tuple[str, list[str]]],
    needed: Sequence[Sequence[str]],
    remedy: str,
) -> Records:
    """Pair cells with their columns' names. A second `note` column is called `note_2`."""
    for name in {name for group in needed for name in group if names.count(name) > 1}:
        raise NoisyfsError(f"{header_place}: two columns are called {name}")
    while not names[-1]:
        names.pop()
    keys = [
        f"{name}_{count + 1}" if name and (count := names[:index].count(name)) else name
        for index, name in enumerate(names)
    ]
    for where, cells in rows:
        if any(cells[len(names) :]):
            raise NoisyfsError(f"{where}: {len(cells)} cells under {len(names)} columns. {remedy}")
        is_header_again = column_name(cells[0]) == names[0] and (
            [column_name(cell) for cell in cells[: len(names)]] == names
        )
        if not is_header_again:
            yield where, dict(zip(keys, cells, strict=False))


def is_json_lines(path: Path) -> bool:
    """Whether a file has an object on each line. Tools mix up `.json` and `.jsonl`."""
    with path.open("rb") as file:
        start = file.read(2**20).removeprefix(codecs.BOM_UTF8).lstrip()
    if path.suffix.lower() in JSON_SUFFIXES[1:]:
        return not start.startswith(b"[")
    return re.match(rb"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", start) is not None


def read_records(path: Path, needed: Sequence[Sequence[str]]) -> Records:
    """Read any of the formats. `needed` finds a table's header."""
    if is_workbook(path):
        return workbook_records(path, needed)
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
            raise NoisyfsError(f"{name} must be text, not {quoted(value)}")
        return str(value)
    return None


def to_csv(rows: Iterable[Sequence[Any]], separator: str = ",") -> str:
    """Write rows as CSV, in which no cell can run as a spreadsheet's formula."""
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return output.getvalue()
