"""New columns and the row filter work in fits, saved models, test files and edits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from logreg.common.errors import UserError
from logreg.model.file import write_model
from logreg.views.train.run_notes import all_notes
from tests import random_formulas
from tests.tables import (
    customers,
    dataset_of,
    experiment_on_customers,
    experiment_on_table,
    experiment_with_test_file,
    final_coefficients,
    frequency_table,
    notes_text,
    prediction_rows,
    reloaded_model,
    roles_of,
    score_file,
)

ROWS = random_formulas.random_table()
PEOPLE = customers().drop(columns=["tier", "spend"])


def test_each_band_holds_its_lower_cut_and_they_stay_in_order():
    table = pd.DataFrame({"x": [-5, -1, 0, 9.5, 10, 30], "y": [0, 1] * 3})
    experiment = experiment_on_table(table, derive=[("band", "bands(x, -1, 10)")])
    band = experiment.data.table.column("band")
    assert (band.levels, band.values.tolist()) == (("<-1", "-1 to <10", "≥10"), [0, 1, 1, 1, 2, 2])


def test_a_month_is_a_category_by_default_and_numeric_levels_work_in_formulas():
    derive = [("m", "month(start)"), ("late", "m >= 7"), ("twice", "2 * a")]
    table = experiment_on_table(ROWS, derive=derive, categorical=["a"]).data.table
    assert table.column("m").levels == tuple(map(str, range(1, 13)))
    assert np.nansum(table.column("late").values) == sum(
        day.month >= 7 for day in ROWS.start if day
    )
    np.testing.assert_array_equal(table.column("twice").values, 2 * ROWS.a.to_numpy(float))
    as_number = experiment_on_table(ROWS, derive=derive, numeric=["m"]).data.table
    assert as_number.column("m").kind == "number"


def test_new_columns_and_a_filter_fit_as_the_prepared_file_does():
    experiment = experiment_on_table(
        PEOPLE,
        target="churn",
        features=["size", "south"],
        where="age >= 30 and city != 'oslo'",
        derive=[("size", "log(income / age)"), ("south", 'when(city == "Rome", "yes", "no")')],
    )
    prepared = PEOPLE.query("age >= 30 and city != 'Oslo'").assign(
        y=lambda rows: 1 * (rows.churn == "yes")
    )
    fit = smf.logit("y ~ np.log(income / age) + I(1 * (city == 'Rome'))", prepared).fit(disp=0)
    assert list(final_coefficients(experiment).values()) == pytest.approx(list(fit.params))
    phrase = f"leaves out {300 - len(prepared)} of 300 rows"
    assert any(phrase in str(note) for note in all_notes(experiment))
    assert any(phrase in str(note) for note in reloaded_model(experiment).notes)


def test_new_columns_and_a_filter_change_no_guess():
    experiment = experiment_on_table(
        frequency_table(), derive=[("outcome", 'arm == "a"')], where='town == "x"'
    )
    assert (experiment.data.roles.target, experiment.data.roles.row_roles) == (
        "ill",
        {"count": "Freq"},
    )
    assert experiment.data.dataset.cases.case_count == 90 + 12 + 60 + 45


def test_columns_that_share_a_source_with_the_target_are_not_features():
    derive = [("rich", "income > 4000"), ("size", "log(income)"), ("older", "log(age)")]
    unrelated = ["age", "city", "churn", "older"]
    assert roles_of(PEOPLE, derive=derive, target="rich").features == unrelated
    assert roles_of(PEOPLE, derive=derive, target="income").features == unrelated
    assert roles_of(PEOPLE, derive=derive, target="rich", features=["size"]).features == ["size"]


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
def test_formulas_that_cannot_be_used_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        _ = dataset_of(PEOPLE, **changes)


def test_a_saved_model_computes_its_formulas_from_the_original_columns():
    derive = [("size", "log(income)"), ("north", 'city == "Oslo"'), ("old", "age >= 50")]
    experiment = experiment_on_table(
        PEOPLE, derive=derive, target="old", features=["size", "north"], where="age > 20"
    )
    saved = reloaded_model(experiment)
    beta = final_coefficients(experiment)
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
    summary = score_file(PEOPLE.to_csv(index=False), saved).prediction_metrics
    assert f"the {(PEOPLE.age > 20).sum()} rows" in str(summary.introduction)


def test_a_new_column_with_no_value_is_filled_with_its_median_and_says_so():
    derive = [("size", "log(income)")]
    experiment = experiment_on_table(
        PEOPLE, derive=derive, target="age", features=["size"], fill=True
    )
    note = prediction_rows("income\n0\n", reloaded_model(experiment))[1][-1]
    median = np.log(PEOPLE.income).median()
    assert note.endswith(f"missing or not defined, and was filled with {median:.10g}.")


def test_asking_whether_a_name_is_missing_keeps_the_names_out_of_the_model():
    names = [f"Person {n}" if n % 3 else None for n in range(300)]
    experiment = experiment_on_table(
        PEOPLE.assign(name=names), target="churn", derive=[("anon", "is_missing(name)")]
    )
    assert "Person" not in write_model(experiment.prediction.saved_model)
    rows = prediction_rows(
        "age,income,city,name\n40,3000,Rome,Someone new\n40,3000,Rome,\n",
        reloaded_model(experiment),
    )
    logits = [np.log(p / (1 - p)) for p in (float(row[-2]) for row in rows[1:])]
    assert logits[1] - logits[0] == pytest.approx(final_coefficients(experiment)["anon"])


def test_a_test_file_gets_the_same_columns_and_filter():
    derive = [("size", "log(income)"), ("north", 'city == "Oslo"')]
    test_table = customers(80, seed=5)
    test_table.loc[test_table.age > 70, "city"] = "Paris"
    experiment = experiment_with_test_file(
        customers(),
        test_table,
        target="churn",
        derive=derive,
        features=["size", "north"],
        where="age > 40",
    )
    test = experiment.data.split.test
    expected = test_table.query("40 < age <= 70")
    assert test.values == pytest.approx(np.c_[np.log(expected.income), expected.city == "Oslo"])
    assert "Training has no “Paris”" in notes_text(test.notes)


def test_the_model_does_not_name_levels_that_only_rows_outside_the_filter_have():
    experiment = experiment_on_customers(where='city in ("Lyon", "Oslo")')
    assert "Rome" not in write_model(experiment.prediction.saved_model)
    _, rome = prediction_rows("age,income,city\n40,3000,Rome\n", reloaded_model(experiment))
    assert "not seen" in rome[-1]


def test_a_new_column_follows_an_edit_to_its_source():
    derive = [("square", "age ** 2"), ("band", "bands(age, 30)")]
    edits = [("2", "age", "20"), ("-1", "age", "70"), ("-1", "churn", "no")]
    values = experiment_on_customers(
        derive=derive, features=["age", "square", "band"], edits=edits
    ).data.dataset.values
    assert values[[0, -1]].tolist() == [[20, 400, 0], [70, 4900, 1]]
