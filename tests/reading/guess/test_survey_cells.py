"""Multiplying suffixes, answer codes, tick boxes, signs and two-digit years are read as meant."""

from datetime import date

import pytest

from logreg.reading.arrays import string_array
from logreg.reading.guess.century import guess_latest_year
from tests.reading.helpers import (
    column_values,
    parsed_values,
    printed_notes,
    read_file,
    read_one_column,
)

AMOUNTS = [310, 420, 530, 640, 850]
ANSWERS = [1, 2, 2, 3, 3, 3, 4, 4, 5] * 4


def values_after_first_action(written, name="v"):
    """Return a column's values once the user has clicked the first button that it offers."""
    action, *_ = read_one_column(written, name).actions
    return column_values(read_one_column(written, name, **action.changes).column(name))


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1.2万", 12_000), ("3亿", 3e8), ("1.1K", 1100), ("1.2M", 1.2e6), ("2 тыс.", 2000)],
)
def test_a_suffix_multiplies(cell, value):
    assert parsed_values([*AMOUNTS, cell]) == [*AMOUNTS, value]


@pytest.mark.parametrize("row", [0, 20_000, 49_999])
def test_a_single_suffix_in_a_long_column_multiplies(row):
    written = AMOUNTS * 10_000
    written[row] = "1.2万"
    assert parsed_values(written)[row] == 12_000


def test_suffixes_multiply_beside_a_currency_and_each_other():
    written = ["$850", "$1.2K", "$40K", "$2M", "$1B"]
    assert parsed_values(written) == [850, 1200, 40_000, 2e6, 1e9]


@pytest.mark.parametrize("unit", [" K", " m"])
def test_kelvins_and_metres_do_not_multiply(unit):
    assert parsed_values([f"{amount}{unit}" for amount in AMOUNTS]) == AMOUNTS


def test_one_click_makes_the_suffix_a_unit():
    assert values_after_first_action([f"{amount}K" for amount in AMOUNTS]) == AMOUNTS


@pytest.mark.parametrize("codes", [[7], [8, 9, 9], [-1, -2], [9, 99]])
def test_a_code_beside_answers_is_missing_until_one_click_keeps_it(codes):
    assert parsed_values([*ANSWERS, *codes]) == [*ANSWERS, *[None] * len(codes)]
    assert values_after_first_action([*ANSWERS, *codes]) == [*ANSWERS, *codes]


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("v", [0, *ANSWERS, 8]),
        ("v", [*ANSWERS, 6, 7]),
        ("v", [-2, -1, 1, 2, 2] * 8),
        ("v", [1, 2, 3, 7] * 10),
        ("bedrooms", [*ANSWERS, 8]),
        ("class", [1, 2, 3, 7] * 10 + [1]),
        ("store_id", [*ANSWERS, 7]),
    ],
)
def test_counts_scales_and_designs_keep_their_values(name, numbers):
    assert column_values(read_one_column(numbers, name).column(name)) == numbers


@pytest.mark.parametrize("mark", ["x", "✓", "Yes", "Takes the bus"])
def test_one_mark_or_a_blank_is_a_tick_box(mark):
    column = read_one_column([mark, "", "", ""] * 10).column("v")
    assert column.values.tolist() == [1, 0, 0, 0] * 10
    assert not column.exclusion


def test_a_tick_box_of_ones_has_zeros_and_one_click_makes_them_missing():
    assert parsed_values([1, ""] * 10) == [1, 0] * 10
    assert values_after_first_action([1, ""] * 10) == [1, None] * 10


@pytest.mark.parametrize("written", [["No", ""], ["2019", ""], ["x", "NA"]])
def test_other_constants_keep_their_missing_values(written):
    assert parsed_values(written * 10)[1] is None


def test_a_box_that_is_hardly_ever_ticked_is_not_a_feature():
    assert read_one_column(["x"] * 2 + [""] * 98).column("v").exclusion


@pytest.mark.parametrize("sign", [":", "/", "**", "／"])
def test_one_repeated_sign_among_numbers_is_missing(sign):
    written = [*AMOUNTS, *[sign] * 4]
    assert parsed_values(written) == [*AMOUNTS, *[None] * 4]
    assert f"“{sign}” is taken as missing" in printed_notes(read_one_column(written))


def test_a_plus_among_numbers_is_a_result():
    assert "+" in parsed_values([1, 2, "+"] * 10)


@pytest.mark.parametrize(
    ("name", "years", "latest_year"),
    [
        ("date of birth", [45, 60, 85, 99], 2024),
        ("出生日期", [30, 45], 2024),
        ("start", [62, 66, 70, 75], 2024),
        ("due", [22, 26, 40], 2068),
        ("date of birth", [85, 99, 10], 2068),
    ],
)
def test_two_digit_years_move_back_only_if_they_must_be_in_the_past(name, years, latest_year):
    labels = string_array([f"15 May {year}" for year in years])
    assert guess_latest_year(name, labels, today=date(2024, 12, 1)) == latest_year


@pytest.mark.parametrize(
    "written",
    ["15 May 60", "15 de mayo de 1960", "15. Mai 1960", "15 мая 1960", "1960年5月15日"],
)
def test_a_birth_date_is_read_in_several_languages(written):
    column = read_one_column([written] * 4, "born").column("born")
    assert column.values[0] == (date(1960, 5, 15) - date(1970, 1, 1)).days


@pytest.mark.parametrize("name", ["race", "Region code", "mother_occupation", "职业", "Beruf"])
def test_small_numbers_under_a_name_that_is_no_amount_are_categories(name):
    assert read_one_column([1, 2, 3] * 10, name).column(name).levels == ("1", "2", "3")
    assert values_after_first_action([1, 2, 3] * 10, name) == [1, 2, 3] * 10


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("city", range(15, 35)), ("race time", [1, 2, 3]), ("region", [0.5, 1, 2])],
)
def test_amounts_under_a_similar_name_stay_numbers(name, numbers):
    assert read_one_column([*numbers] * 10, name).column(name).kind == "number"


def test_the_zeros_of_a_pixel_get_no_note():
    assert not printed_notes(read_one_column([0] * 20 + [*range(1, 17)] + [14, 15, 16] * 30))


def test_an_identifier_gets_no_advice_on_reading_it_as_numbers():
    rows = "".join(f"{row:05},{row % 7 / 2},{row % 2}\n" for row in range(1, 60))
    assert not printed_notes(read_file("customerID,x,y\n" + rows))
