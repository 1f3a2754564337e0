import datetime
from pathlib import Path

import openpyxl
import pytest

from noisyfs import NoisyfsError
from noisyfs.core.records import workbook_records

MARCH_5, EVENING = datetime.datetime(2025, 3, 5), datetime.time(18, 5)


def read(*rows, number_format="General"):
    workbook = openpyxl.Workbook()
    for row in (("value", "note"), *rows):
        workbook.active.append(row)
    workbook.active["A2"].number_format = number_format
    workbook.save("book.xlsx")
    return [record for _, record in workbook_records(Path("book.xlsx"), [["value"]])]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (MARCH_5, "d-mmm", "5-Mar"),
        (MARCH_5, "[$-409]dddd\\,\\ mmmm\\ d;@", "Wednesday, March 5"),
        (MARCH_5, "DD.MM.YYYY", "05.03.2025"),
        (MARCH_5, "mmm-yy", "Mar-25"),
        (EVENING, "h:mm AM/PM", "6:05 PM"),
        (EVENING, "h:mm:ss", "18:05"),
        (datetime.time(0, 3, 20), "mm:ss", "03:20"),
        (0.5, "# ?/?", "1/2"),
        (-1.375, "# ??/??", "-1 3/8"),
        (0.5, "# ?/4", "2/4"),
        (2.5, '#,##0.00\\ "€"', "2,50 €"),
        (1234.5, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "1.234,50 €"),
        (2.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$2.50"),
        (2.675, "0.00", "2.68"),
        (0.125, "0.0%", "12.5%"),
        (25, '0 "mg"', "25 mg"),
        (2.5, 'General" kg"', "2.5 kg"),
        (2139, "00000", "02139"),
        (2125550100, "\\(000\\)\\ 000\\-0000", "(212) 555-0100"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(value, number_format, shown, caplog):
    assert read([value], number_format=number_format)[0]["value"] == shown
    assert not caplog.text


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [(MARCH_5, "mm-dd-yy", "2025-03-05"), (1200, "0.00E+00", "1200")],
)
def test_a_cell_whose_look_is_not_known_is_named(value, number_format, text, caplog):
    assert read([value], number_format=number_format)[0]["value"] == text
    assert f"row 2: A2 is read as {text}" in caplog.text


def test_a_formula_with_no_saved_result_is_named(caplog):
    assert read(["Oslo", "=LEN(A2)"]) == [{"value": "Oslo", "note": ""}]
    assert "row 2: `note` holds a formula with no saved result" in caplog.text
    with pytest.raises(NoisyfsError, match="row 3: `value` holds a formula with no saved result"):
        read(["Oslo"], ["=UPPER(A2)"])
