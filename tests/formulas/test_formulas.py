import re
from contextlib import suppress
from random import Random

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.common.errors import UserError
from logreg.common.source import Source
from logreg.experiment import Experiment
from logreg.formulas.evaluate import evaluate
from logreg.formulas.parse import parse_formula
from logreg.formulas.tokens import quote_name, quote_text
from logreg.model.file import read_model, write_model
from logreg.reading.schema import ColumnFormat
from logreg.views.train.run_notes import all_notes
from tests import random_formulas
from tests.tables import (
    coefficients,
    customers,
    experiment_on_customers,
    experiment_on_table,
    frequency_table,
    prediction_rows,
    score_file,
)

ROWS = random_formulas.rows()
TABLE = experiment_on_table(ROWS, numeric=["a"]).data.table
COLUMNS = {each.name: each for each in TABLE.columns}
PEOPLE = customers().drop(columns=["tier", "spend"])


def values_of(text):
    return evaluate(parse_formula(text, TABLE.schema.column_formats), COLUMNS).values


def reloaded(experiment):
    return read_model(write_model(experiment.prediction.saved_model).encode())


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_agree_with_plain_python(seed):
    random = Random(seed)
    for _ in range(40):
        text, value = random_formulas.number(random, random.randint(1, 4))
        wanted = np.array([value(row) for row in ROWS.to_dict("records")], float)
        np.testing.assert_allclose(values_of(text), wanted, 1e-9, 1e-12, err_msg=text)


PIECES = [
    *"()+-*/<>,=.`'\"\\ _e[]:1", "**", "==", " and ", " or ", "not ", " in ", "a", "town", "start",
    "`b c`", '"Lyon"', "when(", "log(", "bands(", "min(", "is_missing(", "year(", "1e308", "é",
    "lambda", " if ", "\n", "\0", "__import__",
]  # fmt: skip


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
    readings = {name: ColumnFormat("category", levels=(level,))}
    tree = parse_formula(f"{quote_name(name)} == {quote_text(level)}", readings)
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
    ids=lambda each: ascii(each[:20]),
)
def test_a_mistake_is_pointed_at(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        values_of(text)


def test_a_tower_of_powers_is_only_missing():
    assert np.isnan(values_of("a + 9 ** 9 ** 9 ** 9")).all()


def test_each_band_holds_its_lower_cut_and_they_stay_in_order():
    table = pd.DataFrame({"x": [-5, -1, 0, 9.5, 10, 30], "y": [0, 1] * 3})
    band = experiment_on_table(table, derive=[("band", "bands(x, -1, 10)")]).data.table.column(
        "band"
    )
    assert (band.levels, band.values.tolist()) == (("<-1", "-1 to <10", "≥10"), [0, 1, 1, 1, 2, 2])


def test_a_month_is_levels_unless_told_and_levels_that_are_numbers_can_be_computed_with():
    derive = [("m", "month(start)"), ("late", "m >= 7"), ("twice", "2 * a")]
    table = experiment_on_table(ROWS, derive=derive, categorical=["a"]).data.table
    assert table.column("m").levels == tuple(map(str, range(1, 13)))
    assert np.nansum(table.column("late").values) == sum(d.month >= 7 for d in ROWS.start if d)
    np.testing.assert_array_equal(table.column("twice").values, 2 * ROWS.a.to_numpy(float))
    assert (
        experiment_on_table(ROWS, derive=derive, numeric=["m"]).data.table.column("m").kind
        == "number"
    )


def test_new_columns_and_a_filter_fit_as_the_prepared_file_does():
    experiment = experiment_on_table(
        PEOPLE, target="churn", features=["size", "south"], where="age >= 30 and city != 'oslo'",
        derive=[("size", "log(income / age)"), ("south", 'when(city == "Rome", "yes", "no")')],
    )  # fmt: skip
    part = PEOPLE.query("age >= 30 and city != 'Oslo'").assign(y=lambda t: 1 * (t.churn == "yes"))
    fit = smf.logit("y ~ np.log(income / age) + I(1 * (city == 'Rome'))", part).fit(disp=0)
    assert list(coefficients(experiment.final_model.fit.model).values()) == pytest.approx(
        list(fit.params)
    )
    said = f"leaves out {300 - len(part)} of 300 rows"
    assert any(said in note for note in all_notes(experiment))
    assert any(said in note for note in reloaded(experiment).notes)


def test_neither_changes_a_guess():
    experiment = experiment_on_table(
        frequency_table(), derive=[("outcome", 'arm == "a"')], where='town == "x"'
    )
    assert (experiment.data.roles.target, experiment.data.roles.row_roles) == (
        "ill",
        {"count": "Freq"},
    )
    assert experiment.data.dataset.cases.case_count == 90 + 12 + 60 + 45


def test_whatever_shares_a_source_with_the_target_leaves_the_features():
    derive = [("rich", "income > 4000"), ("size", "log(income)"), ("older", "log(age)")]
    assert experiment_on_table(PEOPLE, derive=derive, target="rich").data.roles.features == [
        "age",
        "city",
        "churn",
        "older",
    ]
    assert experiment_on_table(PEOPLE, derive=derive, target="income").data.roles.features == [
        "age",
        "city",
        "churn",
        "older",
    ]
    assert experiment_on_table(
        PEOPLE, derive=derive, target="rich", features=["size"]
    ).data.roles.features == ["size"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"derive": [("age", "income + 1")]}, "already a column “age”"),
        ({"derive": [("", "age + 1")]}, "needs a name"),
        ({"derive": [("a", "b + 1"), ("b", "age")]}, "formula for “a” cannot be used"),
        ({"derive": [(f"c{n}", "age") for n in range(51)]}, "50 new columns at most"),
        ({"where": "age > 200"}, "keeps no row"),
        ({"where": "city"}, "must be a test"),
        ({"target": "income", "task": "logistic"}, "with a cut-off"),
    ],
)
def test_what_cannot_be_used_is_refused(changes, message):
    with pytest.raises(UserError, match=message):
        _ = experiment_on_table(PEOPLE, **changes).data.dataset


def test_a_model_works_its_formulas_out_from_the_original_columns():
    derive = [("size", "log(income)"), ("north", 'city == "Oslo"'), ("old", "age >= 50")]
    experiment = experiment_on_table(
        PEOPLE, derive=derive, target="old", features=["size", "north"], where="age > 20"
    )
    saved, beta = reloaded(experiment), coefficients(experiment.final_model.fit.model)
    rows = "city,income,age\nOSLO,3000,40\nRome,0,40\nParis,3000,40\nRome,3000,19\nRome,lots,70\n"
    _, first, zero, paris, young, lots = prediction_rows(rows, saved)
    score = beta["intercept"] + beta["size"] * np.log(3000) + beta["north"]
    assert float(first[-2]) == pytest.approx(1 / (1 + np.exp(-score)))
    assert [row[-2] for row in (zero, paris, lots)] == ["", "", ""]
    assert "“log(income)”, is missing or not defined" in zero[-1]
    assert "a level not seen in training" in paris[-1]
    assert lots[-1] == "No prediction: “income” is “lots”, which is not a number."
    assert (bool(young[-2]), young[-1]) == (True, "Training's filter would have left this row out.")
    assert prediction_rows("income,city\n3000,Oslo\n", saved)[1][-2] == first[-2]
    record = score_file(PEOPLE.to_csv(index=False), saved).prediction_metrics
    assert f"the {(PEOPLE.age > 20).sum()} rows" in record.introduction


def test_a_new_column_with_no_value_is_filled_with_its_median_and_says_so():
    derive = [("size", "log(income)")]
    experiment = experiment_on_table(
        PEOPLE, derive=derive, target="age", features=["size"], fill=True
    )
    note = prediction_rows("income\n0\n", reloaded(experiment))[1][-1]
    median = np.log(PEOPLE.income).median()
    assert note.endswith(f"missing or not defined, and was filled with {median:.10g}.")


def test_asking_whether_a_name_is_missing_keeps_the_names_out_of_the_model():
    names = [f"Person {n}" if n % 3 else None for n in range(300)]
    experiment = experiment_on_table(
        PEOPLE.assign(name=names), target="churn", derive=[("anon", "is_missing(name)")]
    )
    assert "Person" not in write_model(experiment.prediction.saved_model)
    rows = prediction_rows(
        "age,income,city,name\n40,3000,Rome,Someone new\n40,3000,Rome,\n", reloaded(experiment)
    )
    logits = [np.log(p / (1 - p)) for p in (float(row[-2]) for row in rows[1:])]
    assert logits[1] - logits[0] == pytest.approx(
        coefficients(experiment.final_model.fit.model)["anon"]
    )


def test_a_test_file_gets_the_same_columns_and_filter():
    derive = [("size", "log(income)"), ("north", 'city == "Oslo"')]
    first = experiment_on_customers(derive=derive, features=["size", "north"], where="age > 40")
    other = customers(80, seed=5)
    other.loc[other.age > 70, "city"] = "Paris"
    source = Source("test.csv", other.to_csv(index=False).encode())
    test = Experiment(first.source, first.settings, test_source=source).data.split[1]
    wanted = other.query("40 < age <= 70")
    assert test.values == pytest.approx(np.c_[np.log(wanted.income), wanted.city == "Oslo"])
    assert any("Training has no “Paris”" in note for note in test.notes)


def test_two_texts_are_alike_in_any_case_unless_case_tells_levels_apart():
    table = pd.DataFrame(
        {"a": ["AA", "Aa", "aa"] * 4, "b": ["AA", "AA", "Aa"] * 4, "y": [0, 1] * 6}
    )
    table = table.assign(c=["Oslo", "Rome"] * 6, d=["OSLO", "LYON"] * 6)
    found = experiment_on_table(table, derive=[("genes", "a == b"), ("towns", "c == d")]).data.table
    assert [found.column(name).values.sum() for name in ("genes", "towns")] == [4, 6]


def test_the_model_does_not_name_levels_that_only_rows_outside_the_filter_have():
    text = write_model(
        experiment_on_customers(where='city in ("Lyon", "Oslo")').prediction.saved_model
    )
    assert "Rome" not in text
    assert (
        "not seen"
        in prediction_rows("age,income,city\n40,3000,Rome\n", read_model(text.encode()))[1][-1]
    )


def test_a_new_column_follows_an_edit_to_its_source():
    derive = [("square", "age ** 2"), ("band", "bands(age, 30)")]
    edits = [("2", "age", "20"), ("-1", "age", "70"), ("-1", "churn", "no")]
    values = experiment_on_customers(
        derive=derive, features=["age", "square", "band"], edits=edits
    ).data.dataset.values
    assert values[[0, -1]].tolist() == [[20, 400, 0], [70, 4900, 1]]
