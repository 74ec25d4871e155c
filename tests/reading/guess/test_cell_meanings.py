"""These tests check codes, units and markers that could be mistaken for something else."""

import pytest

from logreg.common.errors import UserError
from tests.reading.helpers import (
    column_values,
    parsed_values,
    printed_notes,
    read_file,
    read_one_column,
    table_values,
)

MEASURED = [40 + n * 7 % 100 for n in range(60)]


def values_after_action(written):
    """Return a column's values once the one action that the reader offers has been taken."""
    (action,) = read_one_column(written).actions
    return parsed_values(written, **action.changes)


@pytest.mark.parametrize(
    "codes",
    [
        ["AA", "Aa", "aa"],
        ["AABb", "AaBb", "aabb", "AABB"],
        ["A", "a", "B", "b"],
        ["250.1", "250.10", "V45"],
        ["250.1", "250.10", "401.9"],
        ["250", "250.0", "401.9", "V45"],
        ["1", "1-", "2", "2-", "3"],
        ["(1)", "(2)", "(3)"],
        ["01", "06", "36", "48"],
        ["1", "01", "001"],
        ["T", "F", "N"],
        ["N", "NO", "S", "SE"],
        ["1 No"] * 19 + ["2 Yes"],
    ],
    ids=str,
)
def test_real_codes_are_neither_merged_nor_negated(codes):
    assert parsed_values(codes * 10) == codes * 10


def test_a_rare_genotype_is_not_taken_for_a_typing_error():
    assert parsed_values(["AA"] * 99 + ["aa"])[-1] == "aa"


def test_codes_can_be_numbers_after_all_and_short_labels_one_level():
    assert values_after_action(["01", "06", "36"] * 3)[:3] == [1, 6, 36]
    assert values_after_action(["(1)", "2", "3-"] * 3)[:3] == [-1, 2, -3]
    assert set(values_after_action(["NY", "ny", "TX"] * 3)) == {"NY", "TX"}


def test_whole_amounts_in_brackets_are_negative():
    assert parsed_values([f"({n})" if n % 3 else str(n) for n in range(1, 50)])[:3] == [-1, -2, 3]


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (["Yes", "Yes", "yes", "YES", "Y"], ["No", "No", "N", "NO"]),
        (["True", "1.0", "1", "T"], ["False", "0.0", "F"]),
    ],
)
def test_spellings_of_yes_and_no_merge(yes, no):
    assert parsed_values(yes + no) == [yes[0]] * len(yes) + [no[0]] * len(no)


def test_the_user_merges_and_separates_spellings():
    written = ["Male", "M", "Oslo", "Oslo", "OSLO"]
    spellings = [("v", "M", "Male"), ("v", "OSLO", "OSLO")]
    assert parsed_values(written, spellings=spellings) == ["Male", "Male", "Oslo", "Oslo", "OSLO"]


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        (MEASURED, [-999] * 3),
        (MEASURED, [9999] * 3),
        (MEASURED, [998, 998, 999, 999]),
        ([1000 * n for n in MEASURED], [-999] * 3),
        ([1, 2, 3, 4, 5] * 9, [99, 99]),
        ([0, 1] * 20, [99]),
        ([0, 1] * 20, [-9]),
    ],
)
def test_a_code_far_outside_is_missing_with_a_note_and_an_undo(ordinary, codes):
    assert parsed_values(ordinary + codes) == ordinary + [None] * len(codes)
    assert str(codes[0]) in printed_notes(read_one_column(ordinary + codes))
    assert values_after_action(ordinary + codes) == ordinary + codes


@pytest.mark.parametrize(
    "written",
    [
        [*MEASURED, 99, 99, 99],
        [*range(18, 60), 99, 99],
        [*range(0, 35_001, 500), 99_999, 99_999],
        [0, 1, 9] * 9,
        [*range(-20, 20), -9, -9],
    ],
)
def test_nines_that_may_be_real_stay(written):
    assert parsed_values(written) == written


def test_repeated_zeros_stay_until_they_are_marked_in_that_column():
    text = "pressure,children\n" + "".join(
        f"{60 + n % 30 if n > 3 else 0},{n % 4}\n" for n in range(60)
    )
    table = read_file(text)
    assert table_values(table)["pressure"][:5] == [0, 0, 0, 0, 64]
    (action,) = table.actions
    marked = table_values(read_file(text, **action.changes))
    assert (marked["pressure"][3:5], marked["children"][0]) == ([None, 64], 0)


@pytest.mark.parametrize("unit", [" bhp", "CC", " km/kg", " sq ft", " m²", "°C", " лет"])
def test_any_consistent_unit_is_a_number(unit):
    assert parsed_values([f"{n}{unit}" for n in MEASURED]) == MEASURED


def test_an_amount_in_another_unit_is_not_taken_for_the_same():
    assert parsed_values([f"{n} mW" for n in MEASURED] + ["3 MW"])[-1] is None


def test_durations_are_minutes():
    assert parsed_values(["0:45:00", "1:08:30", "26:00:00"]) == [45, 68.5, 1560]
    assert parsed_values(["59:30", "1:02:00"]) == [59.5, 62]


@pytest.mark.parametrize("count", [1, 30])
def test_values_below_a_limit_are_kept_at_the_limit(count):
    table = read_one_column([*MEASURED, *["<0.5"] * count])
    assert column_values(table.column("v")) == [*MEASURED, *[0.5] * count]
    assert "“<0.5”" in printed_notes(table)
    assert "missing" not in printed_notes(table)
    assert parsed_values([*MEASURED, "<0.5"], spellings=[("v", "<0.5", "0.25")])[-1] == 0.25


@pytest.mark.parametrize("unit", ["kg", " months"])
def test_bare_numbers_are_not_put_on_one_scale_with_those_in_a_unit(unit):
    written = [f"{n}{unit}" if n % 3 == 0 else str(n) for n in MEASURED]
    assert read_one_column(written).column("v").exclusion


def test_small_percentages_with_and_without_their_sign():
    assert parsed_values(["0.2", "0.1%", "1.8", "1.7%"]) == [0.2, 0.1, 1.8, 1.7]


@pytest.mark.parametrize(("ordinary", "code"), [([1, 2, 3, 4, 5], 9), (MEASURED, -1)])
def test_a_less_certain_code_stays_until_it_is_marked(ordinary, code):
    written = [*ordinary, code] * 5
    assert (parsed_values(written)[-1], values_after_action(written)[-1]) == (code, None)


def test_an_ambiguous_number_is_found_however_far_down():
    with pytest.raises(UserError, match="“1,234” on line 20002"):
        read_file("a\tb\n" + "850\t1\n" * 20_000 + "1,234\t0\n")
