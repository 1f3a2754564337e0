"""Reads and writes Excel workbooks as rows of text."""

import datetime
import logging
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

from noisyfs.core.cell_formats import shown_moment, shown_number
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import UnrecognisedFileError, open_zip

logger = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_SPREADSHEET_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
ERROR_CELLS = frozenset(("#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"))
MAX_SHEET_ROWS = 1_048_576  # Excel's own limit
NO_RESULT = "#NO RESULT"  # stands for a formula that no spreadsheet program has worked out

_Cells = Iterator[tuple[str, list[str]]]  # each row that is not empty, with its place


def is_workbook(path: Path) -> bool:
    """Whether a file is named as a workbook. Other kinds of spreadsheet are refused."""
    if path.suffix.lower() in OTHER_SPREADSHEET_SUFFIXES:
        raise UnrecognisedFileError(f"{path}: save the spreadsheet as .xlsx or CSV (UTF-8) first")
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def sheets(path: Path) -> Iterator[tuple[str, _Cells]]:
    """Yield each sheet's title and rows. A formula gives its saved result; a hidden sheet, none."""
    import openpyxl

    def load(data_only: bool) -> Any:
        with _reading(path):
            book = openpyxl.load_workbook(path, True, data_only=data_only, keep_links=False)
        return stack.enter_context(closing(book)).worksheets

    with ExitStack() as stack:
        has_formulas = zipfile.is_zipfile(path) and _has_formulas(path)
        # openpyxl gives either the results or the formulas.
        results, formulas = load(True), load(False) if has_formulas else repeat(None)
        for sheet, typed in zip(results, formulas, strict=False):
            is_visible = sheet.sheet_state == "visible"
            yield sheet.title, _rows(sheet, typed, path) if is_visible else iter(())


def _has_formulas(path: Path) -> bool:
    with open_zip(path) as archive, _reading(path):  # which checks its unpacked size
        names = (name for name in archive.namelist() if "worksheets/" in name)
        return any(b"f>" in archive.read(name) for name in names)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Silence openpyxl's warnings, and turn its many errors on a damaged file into one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception:
        raise NoisyfsError(
            f"{path}: cannot be read as a workbook. Save it again as .xlsx."
        ) from None


def _rows(sheet: Any, typed: Any, path: Path) -> _Cells:
    """The rows of a sheet, given the same sheet with its formulas if there may be any."""
    for each in filter(None, (sheet, typed)):
        each.reset_dimensions()  # some tools record a wrong size
    rows = zip(sheet.iter_rows(), typed.iter_rows() if typed else repeat(()), strict=False)
    named_formats: set[str] = set()
    for number in range(1, MAX_SHEET_ROWS + 1):
        with _reading(path):
            row, formulas = next(rows, (None, ()))
        if row is None:
            return
        where, cells = f"{path}, sheet {sheet.title}, row {number}", []
        for cell in row:
            if (text := _as_shown(cell)) is None:
                text = str(cell.value).removesuffix(" 00:00:00")
                if cell.number_format not in named_formats:
                    named_formats.add(cell.number_format)
                    logger.warning(
                        f"{where}: {cell.coordinate} is read as {text}, which may not be as it is "
                        "shown. To keep what you type, format such cells as text."
                    )
            cells.append(text)
        for index, (cell, formula) in enumerate(zip(row, formulas, strict=False)):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                cells[index] = NO_RESULT
        if any(cells):
            yield where, cells
    raise NoisyfsError(f"{path}: the sheet {sheet.title} has over {MAX_SHEET_ROWS - 1:,} rows")


def _as_shown(cell: Any) -> str | None:
    """A cell's text; None where the file does not settle how it is shown."""
    match cell.value:
        case None:
            return ""
        case str(text):
            return text.replace("_x000D_", "").strip()
        case bool(truth):
            return str(truth).upper()
        case datetime.date() | datetime.time() as moment:
            return shown_moment(moment, cell.number_format)
        case int(number) | float(number):
            return shown_number(number, cell.number_format or "")
    return None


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
