"""Reads and writes Excel workbooks as rows of text."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import UnrecognisedFileError, open_zip

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_SPREADSHEET_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
ERROR_CELLS = frozenset(("#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"))
MAX_SHEET_ROWS = 1_048_576  # Excel's own limit
# The number formats that change what is read aloud: `$0.00`, `00000`, `0%`.
_NUMBER_FORMAT = re.compile(
    r'(?:\[\$|\\|")?([$€£¥]?)(?:-\w+)?[\]"]?[#,]*(0+)(?:\.(0+))?(%?)(?:[_;].*)?'
)

_Cells = Iterator[tuple[str, list[str]]]  # each row that is not empty, with its place


def is_workbook(path: Path) -> bool:
    """Whether a file is named as a workbook. Other kinds of spreadsheet are refused."""
    if path.suffix.lower() in OTHER_SPREADSHEET_SUFFIXES:
        raise UnrecognisedFileError(f"{path}: save the spreadsheet as .xlsx or CSV (UTF-8) first")
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def sheets(path: Path) -> Iterator[tuple[str, _Cells]]:
    """Yield each sheet's title and rows. A formula gives its saved result; a hidden sheet, none."""
    import openpyxl

    if zipfile.is_zipfile(path):
        open_zip(path).close()  # checks its unpacked size
    with _reading(path):
        workbook = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
    with closing(workbook):
        for sheet in workbook.worksheets:
            yield sheet.title, _rows(sheet, path) if sheet.sheet_state == "visible" else iter(())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """openpyxl warns of styles that it drops, and meets a damaged file with any kind of error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception:
        raise NoisyfsError(
            f"{path}: cannot be read as a workbook. Save it again as .xlsx."
        ) from None


def _rows(sheet: Any, path: Path) -> _Cells:
    sheet.reset_dimensions()  # some tools record a wrong size
    rows = sheet.iter_rows()
    for number in range(1, MAX_SHEET_ROWS + 1):
        with _reading(path):
            row = next(rows, None)
        if row is None:
            return
        if any(cells := [_as_shown(cell) for cell in row]):
            yield f"{path}, sheet {sheet.title}, row {number}", cells
    raise NoisyfsError(f"{path}: the sheet {sheet.title} has over {MAX_SHEET_ROWS - 1:,} rows")


def _as_shown(cell: Any) -> str:
    """A cell's text. Excel turns a typed `2.50`, `40%` or `6:45` into a number with a format."""
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "").strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.time):
        has_period = "AM/PM" in cell.number_format.upper()
        hour = (value.hour % 12 or 12) if has_period else value.hour
        seconds = f":{value:%S}" if value.second else ""
        return f"{hour}:{value:%M}{seconds}" + (" AM" if value.hour < 12 else " PM") * has_period
    if isinstance(value, datetime.date | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    if not (match := _NUMBER_FORMAT.fullmatch(cell.number_format or "")):
        return f"{value:.15g}"
    currency, digits, decimals, percent = match.groups("")
    width = len(digits) + len(decimals) + bool(decimals)
    shown = f"{abs(value) * (100 if percent else 1):0{width}.{len(decimals)}f}"
    return f"{'-' * (value < 0)}{currency}{shown}{percent}"


def write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """Write one sheet in which every cell is text, even one that starts like a formula."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(text: str) -> Any:
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
        made.data_type, made.number_format = "s", "@"
        return made

    for row in rows:
        sheet.append(list(map(cell, row)))
    workbook.save(path)
