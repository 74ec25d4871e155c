import pytest

from logreg.data.reading import read_new_rows
from logreg.errors import UserError
from tests.data.reading.files import CLEAN, EXPECTED, NAMES, ROWS, contents, workbook

KINDS = {"age": "number", "income": "number", "city": "category"}


def read(text, kinds=KINDS):
    table, cells = read_new_rows(text.encode(), kinds)
    assert len(cells.rows) == table.rows
    assert {len(row) for row in cells.rows} == {len(cells.header)}
    return contents(table), cells


def test_the_training_file_reads_the_same():
    assert read("Customers\n\n" + CLEAN + "Total,5,,\n")[0] == EXPECTED


def test_cells_come_back_as_typed():
    found, cells = read(' Age ,,income,city,city,\n 045,,"$1,200.50", OSLO ,=1+1,\n')
    assert cells.header == (" Age ", "", "income", "city", "city", "")
    assert cells.rows == [(" 045", "", "$1,200.50", " OSLO ", "=1+1", "")]
    assert (found["age"], found["income"], found["city"]) == ([45], [1200.5], ["OSLO"])


@pytest.mark.parametrize(
    ("rows", "ages"),
    [
        ("30,1.5,Oslo\n", [30]),
        ("old,much,Oslo\n", [None]),
        ("old,much,Oslo\n30,1.5,Lyon\n40,2.5,Lyon\n50,3.5,Lyon\n", [None, 30, 40, 50]),
        ("30,1.5,Oslo\n40,2.5,Oslo\nask again,,\n", [30, 40, None]),
        ("NA,NA,NA\n,,\n30,,\n,,Oslo\n", [None, None, 30, None]),
        ("-,-,-\n30,1.5,Oslo\n", [None, 30]),
        ("30,1.5,Oslo\n40,1,200,Oslo\n50\n", [30, None, 50]),
        ("30 years,1.5,Oslo\n", [30]),
    ],
)
def test_every_record_comes_back(rows, ages):
    assert read("age,income,city\n" + rows)[0]["age"] == ages


def test_a_row_with_too_many_cells_keeps_them():
    _, cells = read("age,income,city\n30,1.5,Oslo\n40,1,200,Oslo\n")
    assert cells.rows == [("30", "1.5", "Oslo", ""), ("40", "1", "200", "Oslo")]


def test_a_blank_line_in_a_single_column_is_a_record():
    assert read("age\n30\n\n40\n", {"age": "number"})[0] == {"age": [30, None, 40]}


def test_a_single_column_of_labels_with_spaces():
    found, _ = read("home town\nNew York\nSan Jose\n", {"home town": "category"})
    assert found == {"home town": ["New York", "San Jose"]}


def test_numbers_as_categories():
    table, _ = read_new_rows(b"rank;x\n10;1\n2,0;1\n2,5;1\n", {"rank": "category"})
    assert table.column("rank").levels == ("2", "2.5", "10")


def test_known_names_find_the_header():
    assert read("1,2\n5,6\n", {"1": "number", "2": "number"})[0] == {"1": [5], "2": [6]}
    assert read("Name,Value\ncity,sex\nOslo,f\n", {"city": "category"})[0]["city"] == ["Oslo"]


@pytest.mark.parametrize(
    ("text", "kinds", "expected"),
    [
        ("1.5,a\n", ("number", "category"), [[1.5], ["a"]]),
        ("red,big\nblue,small\n", ("category", "category"), [["red", "blue"], ["big", "small"]]),
        ("0,1\n0.5,0.25\n", ("number", "number"), [[0, 0.5], [1, 0.25]]),
    ],
)
def test_no_header(text, kinds, expected):
    found, cells = read(text, dict(zip(("x1", "x2"), kinds, strict=True)))
    assert (list(found.values()), cells.header) == (expected, ("x1", "x2"))


def test_dates():
    assert read("day,x\n13/01/1970,1\nsoon,1\n", {"day": "date"})[0]["day"] == [12, None]
    assert read("day,x\nsoon,1\n", {"day": "date"})[0]["day"] == [None]
    with pytest.raises(UserError, match="“01/02/2024”"):
        read("day,x\n01/02/2024,1\n", {"day": "date"})


def test_a_workbook():
    table, cells = read_new_rows(workbook(("Data", [NAMES, ROWS[0], [], ROWS[1]])), KINDS)
    assert contents(table)["age"] == [ROWS[0][0], None, ROWS[1][0]]
    assert cells.rows[0] == tuple(map(str, ROWS[0]))
