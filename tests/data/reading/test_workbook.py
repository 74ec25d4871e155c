import datetime
import io
import zipfile

import pytest

from logreg.errors import UserError
from tests.data.reading.files import EXPECTED, NAMES, ROWS, contents, notes, read, workbook

DATA = ("Data", [NAMES, *ROWS])
ABOUT = ("About", [["Exported by the sales office"], ["Rows", 40]])


def test_a_table_away_from_the_corner():
    rows = [[], [None, None, "Customers"], [], *([None, None, *row] for row in DATA[1])]
    table = read(workbook(("Data", rows)))
    assert contents(table) == EXPECTED
    assert (table.format.header_row, table.lines[0], table.sheets) == (4, 5, ("Data",))


def test_the_sheet_with_the_table_is_found_and_named():
    table = read(workbook(ABOUT, DATA, ("Empty", [])))
    assert contents(table) == EXPECTED
    assert (table.format.sheet, table.sheets) == ("Data", ("About", "Data", "Empty"))
    assert "“Data”" in notes(table)


def test_a_hidden_sheet_is_passed_over():
    def hide(book):
        book["Old"].sheet_state = "hidden"

    assert read(workbook(("Old", DATA[1]), DATA, change=hide)).format.sheet == "Data"


def test_a_sheet_can_be_chosen():
    data = workbook(DATA, ("Other", [["x", "y"], [1, 2]]), ("Empty", []))
    assert contents(read(data, sheet="Other")) == {"x": [1], "y": [2]}
    with pytest.raises(UserError, match=r"--sheet.*“Data”, “Other”"):
        read(data, sheet="Nope")
    with pytest.raises(UserError, match="no rows"):
        read(data, sheet="Empty")


def test_cells_of_every_type():
    rows = [
        ["flag", "day", "ratio"],
        [True, datetime.date(1970, 1, 3), 0.1 + 0.7],
        [False, datetime.datetime(1970, 2, 1, 12), "#DIV/0!"],
    ]
    assert contents(read(workbook(("Data", rows)))) == {
        "flag": ["TRUE", "FALSE"],
        "day": [2, 31.5],
        "ratio": [0.1 + 0.7, None],
    }


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_do_not_depend_on_the_decimal_mark(decimal):
    rows = [["a", "b"], [1.234, 1.234], [850, "2,5"], [1.2, "1.234"]]
    table = read(workbook(("Data", rows)), decimal=decimal)
    assert contents(table) == {"a": [1.234, 850, 1.2], "b": [1.234, 2.5, 1234]}


def test_a_merged_cell_holds_for_all_its_rows():
    rows = [[], [None, "group", "x"], [None, "a", 1], [None, None, 2], [None, "b", 3]]
    data = workbook(("Data", rows), change=lambda book: book["Data"].merge_cells("B3:B4"))
    assert contents(read(data))["group"] == ["a", "a", "b"]


def test_a_damaged_workbook():
    data = workbook(DATA)
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as whole, zipfile.ZipFile(stream, "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name).replace(b"</row>", b"</wor>"))
    for damaged in (data[:-100], stream.getvalue()):
        with pytest.raises(UserError, match="damaged"):
            read(damaged)
