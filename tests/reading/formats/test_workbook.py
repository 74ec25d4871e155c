"""These tests check how a workbook's sheet is chosen, and how its cells are read."""

import datetime
import io
import re
import zipfile

import pytest

from logreg.common.errors import INTERRUPTIONS
from logreg.reading.formats.cell_text import format_cell
from tests.reading.helpers import (
    EXPECTED,
    NAMES,
    ROWS,
    FormattedCell,
    ods_bytes,
    printed_notes,
    raises_user_error,
    read_file,
    table_values,
    workbook_bytes,
    xls_bytes,
    xlsx_bytes,
)

DATA = ("Data", [NAMES, *ROWS])
ABOUT = ("About", [["Exported by the sales office"], ["Rows", 40]])


def test_a_table_away_from_the_corner():
    rows = [[], [None, None, "Customers"], [], *([None, None, *row] for row in DATA[1])]
    table = read_file(workbook_bytes(("Data", rows)))
    assert table_values(table) == EXPECTED
    assert (table.schema.layout.header_row, table.lines[0]) == (4, 5)


def test_the_sheet_with_the_table_is_found_and_named():
    table = read_file(workbook_bytes(ABOUT, DATA, ("Empty", [])))
    assert table_values(table) == EXPECTED
    assert table.schema.layout.sheet == "Data"
    assert "“Data”" in printed_notes(table)


def test_a_hidden_sheet_is_skipped():
    def hide(book):
        book["Old"].sheet_state = "hidden"

    assert (
        read_file(workbook_bytes(("Old", DATA[1]), DATA, change=hide)).schema.layout.sheet == "Data"
    )


def test_a_sheet_can_be_chosen():
    data = workbook_bytes(DATA, ("Other", [["x", "y"], [1, 2]]), ("Empty", []))
    assert table_values(read_file(data, sheet="Other")) == {"x": [1], "y": [2]}
    with raises_user_error(r"“Data”, “Other”.*--sheet"):
        read_file(data, sheet="Nope")
    with raises_user_error("no rows"):
        read_file(data, sheet="Empty")


def test_cells_of_every_type():
    rows = [
        ["flag", "day", "ratio"],
        [True, datetime.date(1970, 1, 3), 0.1 + 0.7],
        [False, datetime.datetime(1970, 2, 1, 12), "#DIV/0!"],
    ]
    assert table_values(read_file(workbook_bytes(("Data", rows)))) == {
        "flag": ["TRUE", "FALSE"],
        "day": [2, 31.5],
        "ratio": [0.1 + 0.7, None],
    }


def test_stored_numbers_do_not_depend_on_the_decimal_mark():
    rows = [["a", "b"], [1.234, 1.234], [850, "2,5"], [1.2, "1.234"]]
    table = read_file(workbook_bytes(("Data", rows)), decimal=",")
    assert table_values(table) == {"a": [1.234, 850, 1.2], "b": [1.234, 2.5, 1234]}


def test_a_merged_cell_holds_for_all_its_rows():
    rows = [[], [None, "group", "x"], [None, "a", 1], [None, None, 2], [None, "b", 3]]
    data = workbook_bytes(("Data", rows), change=lambda book: book["Data"].merge_cells("B3:B4"))
    assert table_values(read_file(data))["group"] == ["a", "a", "b"]


def test_a_damaged_workbook():
    data = workbook_bytes(DATA)
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as intact, zipfile.ZipFile(stream, "w") as cut:
        for name in intact.namelist():
            cut.writestr(name, intact.read(name).replace(b"</row>", b"</wor>"))
    for damaged in (data[:-100], stream.getvalue()):
        with raises_user_error("damaged"):
            read_file(damaged)


@pytest.mark.parametrize("write", [xlsx_bytes, xls_bytes, ods_bytes])
def test_cells_read_as_they_are_shown(write):
    rows = [
        [
            FormattedCell(0.07, "0%", "7%"),
            FormattedCell(501, "00000", "00501"),
            FormattedCell(2.5, '0.0 "kg"', "2.5 kg"),
        ],
        [
            FormattedCell(0.405, "0%", "41%"),
            FormattedCell(2134, "00000", "02134"),
            FormattedCell(3, '0.0 "kg"', "3.0 kg"),
        ],
    ]
    table = read_file(write([["rate", "area", "size"], *rows]))
    assert table_values(table) == {"rate": [7, 40.5], "area": ["00501", "02134"], "size": [2.5, 3]}
    assert [column_format.unit for column_format in table.schema.column_formats.values()] == [
        "%",
        "",
        "kg",
    ]


@pytest.mark.parametrize("write", [xlsx_bytes, xls_bytes, ods_bytes])
def test_thousands_that_a_format_leaves_out(write):
    rows = [[FormattedCell(value, '0,"K"', f"{value // 1000}K"), 1] for value in (519_100, 7_000)]
    assert table_values(read_file(write([["sum", "y"], *rows])))["sum"] == [519.1, 7]


@pytest.mark.parametrize("write", [xlsx_bytes, xls_bytes, ods_bytes])
def test_small_values_are_scaled_only_by_a_format_that_scales(write):
    rows = [
        [FormattedCell(400, '0.00,"K"', "0.40K"), FormattedCell(0.04, '0.0 "m"', "0.0 m")],
        [FormattedCell(7_100, '0.00,"K"', "7.10K"), FormattedCell(12.5, '0.0 "m"', "12.5 m")],
    ]
    table = read_file(write([["sum", "depth"], *rows]))
    assert table_values(table) == {"sum": [0.4, 7.1], "depth": [0.04, 12.5]}


def test_durations_are_minutes_however_long():
    rows = [["took", "y"], [datetime.time(0, 45), 1], [datetime.timedelta(hours=25, seconds=30), 0]]
    assert table_values(read_file(workbook_bytes(("Data", rows))))["took"] == [45, 1500.5]


def with_formula_results(data, result):
    """Return a workbook with this number stored as the result of every formula."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % result, old.read(name)))
    return stream.getvalue()


def test_formulas_count_only_once_calculated():
    data = workbook_bytes(("Data", [["x", "y"], [1, "=A2*0+2"], [5, "=A3*0+2"]]))
    for uncalculated in (data, with_formula_results(data, 0)):
        with raises_user_error("never calculated, as in row 2, column 2"):
            read_file(uncalculated)
    assert table_values(read_file(with_formula_results(data, 2)))["y"] == [2, 2]


def test_hidden_rows_and_columns_are_read_with_a_note():
    def hide(book):
        book["Data"].row_dimensions.group(3, 5, hidden=True)
        book["Data"].column_dimensions["B"].hidden = True

    table = read_file(workbook_bytes(DATA, change=hide))
    assert table_values(table) == EXPECTED
    assert "3 hidden rows and 1 hidden column" in printed_notes(table)


@pytest.mark.parametrize(
    "first",
    [
        ("Summary", [["age", "mean", "n"], *([n, n / 3, 2] for n in range(400))]),
        ("Draft", [NAMES, *([*row[:3], "=1"] for row in ROWS * 9)]),
    ],
    ids=["summary", "unreadable"],
)
def test_a_sheet_that_is_not_the_data_is_skipped(first):
    assert table_values(read_file(workbook_bytes(first, DATA))) == EXPECTED


@pytest.mark.parametrize("interruption_type", INTERRUPTIONS)
@pytest.mark.parametrize("sheets", [[DATA], [DATA, ("Copy", DATA[1])]], ids=["one", "two"])
@pytest.mark.parametrize("from_fraction", [0, 0.5], ids=["reading cells", "guessing formats"])
def test_an_interruption_is_not_a_fault_of_the_sheet(interruption_type, sheets, from_fraction):
    pending = [interruption_type("Stopped.")]

    def interrupt_once(fraction):
        if pending and fraction >= from_fraction:
            raise pending.pop()

    with pytest.raises(interruption_type, match=r"^Stopped\.$"):
        read_file(workbook_bytes(*sheets), progress=interrupt_once)


@pytest.mark.parametrize(
    ("value", "format_code", "text"),
    [
        (250.1, "0.00", "250.10"),
        (250.125, "0.00", "250.1250"),
        (2960.2799999999997, '_("$"* #,##0.00_)', "$2960.28"),
        (519_100, '#,##0,"K"', "519.1 K"),
        (1, '"TRUE";"TRUE";"FALSE"', "1"),
        (datetime.time(0, 5, 30), "mm:ss", "5:30"),
        (datetime.time(5, 30), "h:mm", "5:30"),
    ],
)
def test_a_format_keeps_the_meaning_that_a_csv_of_the_sheet_would_have(value, format_code, text):
    assert format_cell(value, format_code) == text
