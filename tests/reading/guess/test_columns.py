"""These tests check how numbers, dates, levels and missing markers are recognised."""

import datetime

import pytest

from logreg.reading.parse.cells import MISSING_MARKERS
from tests.reading.helpers import (
    column_values,
    parsed_values,
    printed_notes,
    raises_user_error,
    read_file,
    read_one_column,
    table_values,
)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1e3", "-2.5E-1", "+.5", "7."], [1000, -0.25, 0.5, 7]),
        (["1,234.5", "12", "1,000", "1,000,000"], [1234.5, 12, 1000, 1e6]),
        (["1.234,5", "12", "1.000", "0,25"], [1234.5, 12, 1000, 0.25]),
        (["1 234,5", "1\u00a0000", "1\u202f000,5", ",5"], [1234.5, 1000, 1000.5, 0.5]),
        (["1'234.50", "1’000"], [1234.5, 1000]),
        (["1,23,456.5", "12,34,567"], [123456.5, 1234567]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "$(6)", " $-   "], [1200.5, -3, -4, -5, -6, 0]),
        (["1.200,50 €", "-3,00 €", "4 €"], [1200.5, -3, 4]),
        (["Rs. 1,200.5", "Rs. 40"], [1200.5, 40]),
        (["12%", "7.5 %", "-3%"], [12, 7.5, -3]),
        (["0.25", "45%", "0.5"], [0.25, 0.45, 0.5]),
        (["−3", "12.5-", "１２", "٤٢"], [-3, -12.5, 12, 42]),
        (["1.5", "2,5", "3"], [1.5, 2.5, 3]),
        (["1,5E-3", "2,5E+2"], [0.0015, 250]),
        ([f"{n}.5 kg" for n in range(20)], [n + 0.5 for n in range(20)]),
    ],
)
@pytest.mark.parametrize("separator", [",", ";"])
def test_numbers_as_people_write_them(written, expected, separator):
    assert parsed_values(written, separator=separator) == expected


@pytest.mark.parametrize(
    ("written", "separator"),
    [
        (["1.234", "2.500"], ";"),
        (["1,234", "2,500"], ";"),
        (["1,234", "2,500"], "\t"),
        (["1.200", "850"], ","),
        ([f"{n},500" for n in range(20, 40)] + ["45,00"], ","),
        (["1.234", "1.5", "2,5"], ","),
    ],
)
def test_an_ambiguous_number_names_its_line_and_the_control(written, separator):
    with raises_user_error(rf"“v”, “{written[0]}” on line 2 .*\(--decimal\)"):
        read_one_column(written, separator=separator)


def test_setting_the_decimal_mark_settles_an_ambiguous_number():
    assert parsed_values(["1.234", "850"], separator=";", decimal=",") == [1234, 850]
    assert parsed_values(["1.234", "850"], separator=";", decimal=".") == [1.234, 850]


def test_other_columns_settle_an_ambiguous_number():
    assert table_values(read_file("a;b\n1.234;0,5\n2.500;1,5\n"))["a"] == [1234, 2500]
    assert table_values(read_file("a;b\n1.234;0.5\n2.500;1.5\n"))["a"] == [1.234, 2.5]


def test_thousands_points_far_down_a_column_are_seen():
    table = read_file("a;b\n" + "850;0,5\n" * 2_000 + "1.200;0,5\n")
    assert table.column("a").values[-1] == 1200


def test_a_comma_separated_file_is_taken_to_have_decimal_points():
    assert parsed_values(["1.234", "2.567"]) == [1.234, 2.567]
    table = read_one_column(["45,000", "850"])
    assert column_values(table.column("v")) == [45_000, 850]
    assert "--decimal" in printed_notes(table)


@pytest.mark.parametrize("marker", [*MISSING_MARKERS, "", " ", "n/a", "NULL", "#NV", "######"])
def test_missing_markers(marker):
    assert parsed_values(["1.5", marker, "2"]) == [1.5, None, 2]
    assert parsed_values(["a", marker, "b"]) == ["a", None, "b"]


def test_none_unknown_and_a_negative_test_are_levels():
    assert parsed_values(["None", "unknown", "+", "-"]) == ["None", "unknown", "+", "-"]


def test_markers_can_be_added_and_taken_away():
    assert parsed_values(["-999.0", "5", "-999"], missing=("-999",)) == [None, 5, None]
    assert parsed_values(["a", "Not  asked", "b"], missing=("not asked",)) == ["a", None, "b"]
    assert parsed_values(["NA", "EU", "?"], not_missing=("NA",)) == ["NA", "EU", None]
    assert "--not-missing" in printed_notes(read_one_column(["NA", "EU", "EU"]))


@pytest.mark.parametrize("stray", ["ask again", "inf", "-Infinity", "1e999", "€3", "10²"])
def test_a_stray_word_is_missing_and_quoted(stray):
    table = read_one_column(["$0", "$1"] * 5 + [stray] + ["0", "1"] * 5)
    assert column_values(table.column("v")) == [0, 1] * 5 + [None] + [0, 1] * 5
    assert f"“{stray}”, on line 12" in printed_notes(table)


@pytest.mark.parametrize("stray", ["inf", "0x1A", "1_000", "nan(1)"])
def test_a_stray_far_down_a_plain_column(stray):
    table = read_one_column(["0.5"] * 500 + [stray, "1"])
    assert column_values(table.column("v"))[-2:] == [None, 1]
    assert stray in printed_notes(table)


@pytest.mark.parametrize(
    "written",
    [
        ["0", "1", "2"] * 10 + ["3+"] * 2,
        ["1", "2", "1,3"] * 10 + ["1,2,3", "1,2,4"],
        ["TRUE", "FALSE"] * 3,
        ["3G", "4G", "5G"] * 3,
        ["18-24", "25-34", "35-44"] * 3,
    ],
)
def test_answers_and_names_with_digits_are_categories(written):
    column = read_one_column(written).column("v")
    assert (column_values(column), column.exclusion) == (written, None)


def test_many_words_among_measurements_are_pointed_out():
    written = [f"{n % 20}.5" for n in range(60)] + ["refused"] * 20
    assert "“refused”" in str(read_one_column(written).column("v").exclusion.label())
    assert read_one_column(written, missing=("refused",)).column("v").kind == "number"


def test_levels_are_merged_spelled_the_most_common_way_and_sorted():
    table = read_one_column(
        ["oslo", "Oslo", " Oslo ", "OSLO.", "Genève", "Gene\u0300ve", "a  b", "a b"]
    )
    column = table.column("v")
    assert column.levels == ("Genève", "Oslo", "a  b")
    assert column.values.tolist() == [1, 1, 1, 1, 0, 0, 2, 2]
    assert "“oslo” is read as “Oslo”" in printed_notes(table)


def test_notes_stay_few_on_a_wide_file():
    rows = [[f"c{n}" for n in range(200)]] + [["1", "a"] * 100] * 20 + [["oops", "A"] * 100]
    assert len(read_file("\n".join(",".join(row) for row in rows)).notes) <= 12


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates(pattern):
    hour = 18 if "%M" in pattern else 0
    dates = [datetime.datetime(*day, hour) for day in [(2024, 2, 29), (1999, 1, 2), (2001, 12, 3)]]
    column = read_one_column([date.strftime(pattern) for date in dates]).column("v")
    day = datetime.timedelta(days=1)
    assert column_values(column) == [(date - datetime.datetime(1970, 1, 1)) / day for date in dates]
    assert (column.kind, str(column.exclusion.label())) == ("date", "it holds dates")


def test_compact_timestamps_are_dates():
    assert parsed_values(["19700102T120000", "19700201T000000"]) == [1.5, 31]
    assert parsed_values(["19700102", "19700201"], dates=["v"]) == [1, 31]


def test_dates_of_unknown_order_wait_to_be_settled():
    written = ["01/02/1970", "03/01/1970"]
    table = read_one_column(written)
    column = table.column("v")
    assert (column.kind, "day or the month" in str(column.exclusion.label())) == ("date", True)
    assert column.unusable_note.controls == ("date_orders",)
    day_first, month_first = (action.changes for action in table.actions)
    assert (parsed_values(written, **day_first), parsed_values(written, **month_first)) == (
        [31, 2],
        [1, 59],
    )


def test_each_column_has_its_own_decimal_mark_and_unit():
    text = "a;b;c\n1.234;1.234;45%\n2.500;2.500;7%\n"
    table = read_file(text, decimals=[("a", ","), ("b", ".")], units=[("c", "fraction")])
    assert table_values(table) == {"a": [1234, 2500], "b": [1.234, 2.5], "c": [0.45, 0.07]}


def test_rare_cells_far_down_a_long_column_are_seen():
    rows = [f"{n % 50}.5,{'ab'[n % 2]}" for n in range(150_000)]
    rows[140_001:140_004] = "-999,rare", "-999,a", "<0.5,b"
    table = read_file("\n".join(["x,level", *rows]))
    assert column_values(table.column("x"))[140_001:140_004] == [None, None, 0.5]
    assert table.column("level").levels == ("a", "b", "rare")
