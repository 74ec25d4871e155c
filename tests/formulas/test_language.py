"""Formulas are parsed and evaluated correctly, and any other text gets a clear message."""

import re
from contextlib import suppress
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.common.errors import UserError
from logreg.formulas.evaluate import evaluate
from logreg.formulas.parse import parse_formula
from logreg.formulas.tokens import quote_name, quote_text
from logreg.reading.schema import ColumnFormat
from tests import random_formulas
from tests.tables import experiment_on_table

ROWS = random_formulas.random_table()
TABLE = experiment_on_table(ROWS, numeric=["a"]).data.table
COLUMNS = {column.name: column for column in TABLE.columns}
# Pieces of valid and invalid formulas, to join at random.
PIECES = [
    *"()+-*/<>,=.`'\"\\ _e[]:1",
    *["**", "==", " and ", " or ", "not ", " in ", "a", "town", "start", "`b c`", '"Lyon"'],
    *["when(", "log(", "bands(", "min(", "is_missing(", "year(", "1e308", "é"],
    *["lambda", " if ", "\n", "\0", "__import__"],
]


def values_of(text):
    """Parse a formula, and return its value in each row of `TABLE`."""
    return evaluate(parse_formula(text, TABLE.schema.column_formats), COLUMNS).values


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_agree_with_plain_python(seed):
    random = Random(seed)
    for _ in range(40):
        text, compute = random_formulas.random_numeric_formula(random, random.randint(1, 4))
        expected = np.array([compute(row) for row in ROWS.to_dict("records")], float)
        np.testing.assert_allclose(values_of(text), expected, rtol=1e-9, atol=1e-12, err_msg=text)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_has_a_value_in_each_row_or_gets_a_message(text):
    with suppress(UserError):
        values = values_of(text)
        assert values.shape == (len(ROWS),)
        assert not np.isinf(values).any()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(min_size=1, max_size=12), st.text(max_size=12))
def test_any_name_and_level_can_be_written(name, level):
    column_formats = {name: ColumnFormat("category", levels=(level,))}
    tree = parse_formula(f"{quote_name(name)} == {quote_text(level)}", column_formats)
    assert (tree.column_names, tree.value) == ([name], (level,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log(twon)", "At character 5, “twon”: there is no such column. Did you mean “town”?"),
        ("town == Lyon2x", "Text goes in quotation marks"),
        ('town == "Paris"', 'At character 9, “"Paris"”: there is no such level, only “Lyon”'),
        ("a.__class__", "At character 2, “.”: that is no part of a formula"),
        ("__import__('os')", "there is no such function"),
        ("a[0]", "At character 2"),
        ("a if a else 1", "a sign is missing"),
        ("(lambda: a)()", "At character 8"),
        ("log(*a)", "a formula cannot hold this"),
        ("log(**a)", "a formula cannot hold this"),
        ("a // 2", "a formula cannot hold this"),
        ("b c + 1", "goes in `backticks`"),
        ("a = 1", "write == to compare"),
        ("a ^ 2", "write ** for a power"),
        ("log(a", "that bracket is never closed"),
        ("a +", "makes no sense"),
        ("a == 1 or 2", "write x in (1, 2)"),
        ("a in (a, 1)", "numbers or quoted text alone"),
        ("log(town)", "this is text, and a number is needed"),
        ("start + 1", "this is a date, and a number is needed"),
        ("start > 2020", 'a date, such as "2024-12-31", is needed'),
        ("when(a, 1)", "write it as when(test, a, b)"),
        ("bands(a, 2, 1)", "each above the last"),
        ('start > "\ud800"', "Character 10"),
        ("1 + 2", "uses no column"),
        ("a + 1e999", "too large"),
        ("a+" * 1000 + "a", "2,000 characters"),
        ("-" * 1900 + "a", "deep"),
        ("(" * 900 + "a" + ")" * 900, "makes no sense"),
        ("(1<" * 30 + "a" + "<2)" * 30, "limit of 1,000 parts"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_an_error_message_points_at_the_mistake(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        values_of(text)


def test_an_overflow_is_a_missing_value():
    assert np.isnan(values_of("a + 9 ** 9 ** 9 ** 9")).all()


def test_comparing_categories_ignores_case_unless_case_tells_levels_apart():
    table = pd.DataFrame(
        {"a": ["AA", "Aa", "aa"] * 4, "b": ["AA", "AA", "Aa"] * 4, "y": [0, 1] * 6}
    )
    table = table.assign(c=["Oslo", "Rome"] * 6, d=["OSLO", "LYON"] * 6)
    derived = experiment_on_table(
        table, derive=[("genes", "a == b"), ("towns", "c == d")]
    ).data.table
    assert [derived.column(name).values.sum() for name in ("genes", "towns")] == [4, 6]
