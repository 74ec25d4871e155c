"""These tests check which columns are left out of the features by default."""

import random

import pytest

from tests.reading.helpers import column_values, read_file

ROW_COUNT = 60
COUNTING = list(range(1, ROW_COUNT + 1))
SCATTERED = random.Random(0).sample(range(20_000, 90_000), ROW_COUNT)


def first_column(name, values):
    """Read a table of three columns whose first has this name and these values, and return it."""
    rows = [f"{value},{row % 7 / 2},{row % 2}\n" for row, value in enumerate(values)]
    return read_file(f"{name},a,b\n" + "".join(rows)).columns[0]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", COUNTING, "identifier"),
        ("id", SCATTERED, "identifier"),
        ("customer_no", SCATTERED, "identifier"),
        ("patient_id", [n // 3 for n in COUNTING], "identifier"),
        ("Kundennummer", SCATTERED, "identifier"),
        ("member", [n + 5_000 for n in COUNTING], "identifier"),
        ("ticket", [f"T{n}" for n in SCATTERED], "identifier"),
        ("row.names", [n + n // 30 for n in COUNTING], "row numbers"),
        ("", SCATTERED, "row numbers"),
        ("Unnamed: 0", COUNTING, "row numbers"),
        ("X", COUNTING, "row numbers"),
        ("anything", COUNTING, "row numbers"),
        ("remark", [f"called on day {n} again" for n in COUNTING], "free text"),
        ("start_date", [20240101 + n % 28 for n in COUNTING], "dates"),
        ("cabin", [f"C{n % 8}" if n % 4 == 0 else "" for n in COUNTING], "mostly empty (45 of 60"),
        ("spare", [""] * ROW_COUNT, "empty"),
    ],
)
def test_left_out_with_its_values_intact(name, values, reason):
    column = first_column(name, values)
    assert reason in str(column.exclusion.label())
    assert column_values(column) == [None if value == "" else value for value in values]


def test_times_of_day_are_left_out_but_durations_are_not():
    start = first_column("start", [f"{n % 20}:30" for n in COUNTING])
    assert "times" in str(start.exclusion.label())
    assert first_column("took", [f"{n % 3}:30:00" for n in COUNTING]).exclusion is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", SCATTERED),
        ("income", sorted(SCATTERED)),
        ("amount_paid", SCATTERED),
        ("number_of_visitors", SCATTERED),
        ("price index", SCATTERED),
        ("x6", [1946 + n for n in COUNTING]),
        ("dose", COUNTING),
        ("x", COUNTING),
        ("hours", COUNTING[:12]),
        ("has_id", [n % 2 for n in COUNTING]),
        ("room_no", [n % 5 for n in COUNTING]),
        ("state", [f"S{n % 20}" for n in COUNTING]),
    ],
)
def test_measurements_and_categories_stay(name, values):
    assert first_column(name, values).exclusion is None


def test_rows_numbered_in_advance_do_not_make_the_columns_empty():
    rows = [f"{n},{n % 7},{n % 2}\n" if n < 20 else f"{n},,\n" for n in COUNTING]
    table = read_file("id,a,b\n" + "".join(rows))
    assert [bool(column.exclusion) for column in table.columns] == [True, False, False]


@pytest.mark.parametrize(("offset", "is_left_out"), [(7, True), (0, False)])
def test_long_numbers_that_open_rows_without_a_header_unless_round(offset, is_left_out):
    table = read_file("".join(f"{100 * n + offset},1,2,3,4\n" for n in SCATTERED))
    assert bool(table.columns[0].exclusion) == is_left_out


def test_a_count_in_a_file_of_two_columns_is_the_feature():
    table = read_file("a,b\n" + "".join(f"{n},{2 * n + 1}\n" for n in COUNTING))
    assert [column.exclusion for column in table.columns] == [None, None]
