"""The CSV of predictions has every row and cell of the file, and is safe to open in Excel."""

import csv
import io
import re

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import metrics
from statsmodels.miscmodels.ordinal_model import OrderedModel

from logreg.cli import main
from logreg.common.errors import UserError
from logreg.export.safe_csv import csv_line
from logreg.model.file import write_model
from tests import tables
from tests.tables import customers, experiment_on_customers, experiment_on_table

SAVED = experiment_on_customers().prediction.saved_model


def predict_rows(text, saved=SAVED, ranked=False):
    """Predict the rows of this CSV text, and return the header and rows of the output."""
    return tables.prediction_rows(text, saved, ranked)


def test_any_order_and_form_of_columns_gives_the_same_answer_with_cells_as_typed():
    clean = predict_rows("age,income,city\n40,3500.5,Oslo\n61,4100,Rome\n")
    untidy = predict_rows("id;city;income;age\n007;OSLO ;3.500,50 €;40\n008;rome;4.100,00 €;61\n")
    assert untidy[1][:4] == ["007", "OSLO ", "3.500,50 €", "40"]
    assert [row[-3:] for row in untidy] == [row[-3:] for row in clean]
    assert float(clean[1][-2]) == pytest.approx(
        SAVED.model.predict(np.array([[40, 3500.5, 1]]))[0, 0]
    )


def test_every_row_comes_back_and_one_that_cannot_be_scored_says_why():
    _, *rows = predict_rows(
        "age,income,city\n,4000,Oslo\n30,4000,Bern\n400,4000,Oslo\nold,4000,\n30,4000,Lyon\n"
    )
    assert [bool(row[3]) for row in rows] == [False, False, True, False, True]
    for row, cause in zip(
        rows, ["“age” is missing", "“Bern”", "far outside", "“city” is missing"], strict=False
    ):
        assert cause in row[-1]
    assert rows[-1][-1] == ""


def test_filling_and_markers_come_from_training():
    table = customers()
    table.loc[:20, "age"] = -9
    table.loc[21:40, "city"] = None
    experiment = experiment_on_table(
        table, target="churn", features=("age", "city"), fill=True, missing=["-9"]
    )
    median = table.age[21:].median()
    _, filled, typed = predict_rows(
        f"age,city\n-9,\n{median},missing\n", experiment.prediction.saved_model
    )
    assert filled[2:4] == typed[2:4] != ["", ""]
    assert "filled" in filled[-1]


def test_ranking_puts_the_likeliest_first_and_unscored_rows_last():
    _, *rows = predict_rows(
        "age,income,city\n20,4000,Oslo\n,4000,Oslo\n70,4000,Oslo\n", ranked=True
    )
    assert [row[0] for row in rows] == ["70", "20", ""]


def test_added_columns_never_overwrite_the_users():
    header, row = predict_rows("age,income,city,prediction,Note\n40,3500,Oslo,mine,keep\n")
    assert header[3:] == ["prediction", "Note", "prediction_2", "probability", "note_2"]
    assert row[3:5] == ["mine", "keep"]


def test_several_classes_get_a_probability_each():
    header, row = predict_rows(
        "age,income,city\n40,3500,Oslo\n", experiment_on_customers("tier").prediction.saved_model
    )
    assert header[4:7] == ["probability_a", "probability_b", "probability_c"]
    assert sum(map(float, row[4:7])) == pytest.approx(1)


def test_a_missing_column_is_named_with_the_hint():
    with pytest.raises(UserError, match=r"needs “income”.*left out of training"):
        predict_rows("age,city\n40,Oslo\n")


def round_trip_cell(cell):
    """Write a cell as CSV with the guard against formulas, and return it as it is read back."""
    return next(csv.reader(io.StringIO(csv_line([cell, ""]))))[0]


@pytest.mark.parametrize(
    "cell",
    [
        "=1+1",
        "+A1",
        "-A1",
        "-2+3",
        "@SUM(A1)",
        "\xa0=1",
        "-cmd|' /C calc'!A0",
        "＝1+1",
        "＋A1",
        "－A1",
        "＠A1",
    ],
)
def test_a_cell_that_looks_like_a_formula_is_marked_as_text(cell):
    assert round_trip_cell(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["x;=1+1", "x\t@A1", "x\n+A1", 'x;"=1+1"', "=1;=2", "x; ＝1"])
def test_no_formula_appears_where_another_separator_would_split_a_cell(cell):
    assert round_trip_cell(cell).replace("'", "") == cell
    for part in re.split("[;\t\n]", round_trip_cell(cell)):
        assert part.startswith(("x", "'"))


@pytest.mark.parametrize(
    "cell",
    [
        "-5",
        "-1,5",
        "+3e-4",
        "-$4,000.10",
        "-12%",
        "-.5",
        "-",
        "a=b",
        "",
        "a;b",
        "-0.008 (-0.015 to -0.001)",
    ],
)
def test_a_cell_that_is_no_formula_is_unchanged(cell):
    assert round_trip_cell(cell) == cell


def test_the_command_gives_the_columns_that_are_named(tmp_path, capsys):
    model, rows = tmp_path / "model.json", tmp_path / "rows.csv"
    model.write_text(write_model(experiment_on_customers().prediction.saved_model))
    rows.write_text('id,age,income,city\n"a,\n1",79,2000,Oslo\n=b,18,6000,Rome\n')
    call = ["predict", str(model), str(rows), "--column", "churn", "--column"]
    assert main([*call, "id"]) == 0
    assert capsys.readouterr().out == 'churn,id\r\nyes,"a,\n1"\r\nno,\'=b\r\n'
    assert main([*call, "name"]) == 2


def poisson_model(**settings):
    """Return a model of the accidents, as it is read back from its file."""
    defaults = {"target": "crashes", "task": "poisson", "exposure": "years", "features": ["speed"]}
    return tables.reloaded_model(experiment_on_table(tables.accidents(), **defaults | settings))


def ordinal_model():
    """Return a model of the ratings, as it is read back from its file."""
    settings = {"target": "rating", "order": tables.RATING_LEVELS, "features": ["price", "wait"]}
    return tables.reloaded_model(experiment_on_table(tables.ratings(), **settings))


@pytest.mark.parametrize(
    ("settings", "scale"),
    [({}, 1), ({"derive": [("months", "12 * years")], "exposure": "months"}, 12)],
)
def test_expected_counts_are_those_of_statsmodels(settings, scale):
    table, new = tables.accidents(), tables.accidents(20, seed=1)
    poisson = sm.families.Poisson()
    fit = smf.glm("crashes ~ speed", table, family=poisson, exposure=scale * table.years).fit()
    header, *rows = predict_rows(new.to_csv(index=False), poisson_model(**settings))
    assert header[4:] == ["prediction", "note"]
    expected = fit.predict(new, exposure=scale * new.years).tolist()
    assert [float(row[4]) for row in rows] == pytest.approx(expected)


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("features", [["speed"], ["speed", "years"]])
def test_a_row_without_a_valid_exposure_says_why_it_has_no_prediction(fill, features):
    saved = poisson_model(fill=fill, features=features)
    text = "speed,years\n50,\n50,-1\n50,long\n50,0\n"
    assert [row[2:] for row in predict_rows(text, saved)[1:]] == [
        ["", "No prediction: the exposure “years” is missing."],
        ["", "No prediction: the exposure “years” is negative."],
        ["", "No prediction: “years” is “long”, which is not a number."],
        ["0", ""],
    ]
    assert tables.score_file(text, saved).rows_with_missing_values == 0


def test_a_derived_exposure_that_is_not_defined_is_shown_with_its_formula():
    saved = poisson_model(derive=[("root", "sqrt(years)")], exposure="root")
    _, row = predict_rows("speed,years\n50,-4\n", saved)
    assert "the exposure “root”, which is “sqrt(years)”, is missing or not defined" in row[-1]


def test_a_file_without_the_exposure_is_refused():
    with pytest.raises(UserError, match="needs “years”"):
        predict_rows("speed,road\n50,city\n", poisson_model())


def test_ordered_levels_get_the_probabilities_of_statsmodels_in_their_order():
    table, new = tables.ratings(), tables.ratings(40, seed=1)[["price", "wait"]]
    ranks = table.rating.map(tables.RATING_LEVELS.index).to_numpy()
    model = OrderedModel(ranks, table[["price", "wait"]].to_numpy(), distr="logit")
    expected = model.fit(method="newton", disp=False).predict(new.to_numpy())
    header, *rows = predict_rows(new.to_csv(index=False), ordinal_model())
    assert header[3:-1] == [f"probability_{level}" for level in tables.RATING_LEVELS]
    assert np.array([row[3:-1] for row in rows], float) == pytest.approx(expected, abs=1e-5)
    assert [row[2] for row in rows] == [tables.RATING_LEVELS[k] for k in expected.argmax(axis=1)]


def test_ordered_levels_are_ranked_from_the_highest_and_not_by_certainty():
    _, *rows = predict_rows("price,wait\n30,60\n30,\n30,2\n30,12\n", ordinal_model(), ranked=True)
    assert [row[1] for row in rows] == ["2", "12", "60", ""]


def test_metrics_of_counts_leave_out_the_rows_that_have_no_valid_count():
    saved, new = poisson_model(), tables.accidents(60, seed=1).astype(object)
    new.loc[:3, "crashes"] = [-1, 2.5, "many", None]
    new.loc[4:5, "years"] = [0, -2]
    text = new.to_csv(index=False)
    summary = tables.score_file(text, saved).prediction_metrics
    assert "leave out 3 rows whose “crashes” is not a whole number" in str(summary.introduction)
    assert "On the 54 rows" in str(summary.introduction)
    predictions = [float(row[4]) for row in predict_rows(text, saved)[7:]]
    shown = {tile.name: float(tile.value) for tile in summary.metrics}
    expected = metrics.mean_poisson_deviance(new.crashes[6:].astype(float), predictions)
    assert shown["Mean Poisson deviance"] == pytest.approx(expected, rel=5e-3)


def test_metrics_of_ordered_levels_leave_out_a_level_that_training_did_not_have():
    saved, new = ordinal_model(), tables.ratings(60, seed=1)
    new.loc[:2, "rating"] = ["superb", "superb", None]
    text = new.to_csv(index=False)
    summary = tables.score_file(text, saved).prediction_metrics
    assert "leave out 2 rows whose “rating” is a level" in str(summary.introduction)
    predicted = [tables.RATING_LEVELS.index(row[4]) for row in predict_rows(text, saved)[4:]]
    expected = metrics.mean_absolute_error(
        new.rating[3:].map(tables.RATING_LEVELS.index), predicted
    )
    shown = {tile.name: tile.value for tile in summary.metrics}
    assert float(shown["Mean error in levels"]) == pytest.approx(expected, rel=5e-3)


def test_a_file_with_no_valid_outcome_says_why_it_has_no_metrics():
    summary = tables.score_file(
        "speed,years,crashes\n50,2,0.5\n", poisson_model()
    ).prediction_metrics
    assert not summary.metrics
    assert "leave out 1 row whose" in str(summary.sentence)


def test_the_command_predicts_counts(tmp_path, capsys):
    model, rows = tmp_path / "model.json", tmp_path / "rows.csv"
    model.write_text(write_model(poisson_model()))
    rows.write_text("speed,years\n50,1\n50,3\n")
    assert main(["predict", str(model), str(rows), "--rank", "--column", "crashes"]) == 0
    _, three_years, one_year = capsys.readouterr().out.split()
    assert float(three_years) == pytest.approx(3 * float(one_year))
