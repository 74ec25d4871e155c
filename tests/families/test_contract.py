"""Takes every family through fitting, inference, every page, the model file and every export.

Run this after adding a family: whatever fails is a part of the product that does not know it yet.
"""

import dataclasses
import io
import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from logreg.export.report import draft_report
from logreg.export.scoring_code.writers import write_python, write_sql
from logreg.fitting.families import FAMILIES, Family
from logreg.fitting.records import RunStatus
from logreg.views.labels import METRIC_HELP, METRIC_LABELS
from logreg.views.summary import summary_as_json, summary_as_text
from tests.export.helpers import needs_program
from tests.export.runners import (
    assert_r_repeats_fit,
    assert_script_repeats_run,
    assert_statsmodels_repeats_fit,
    calculate_workbooks,
    filled_workbook,
)
from tests.families.examples import EXAMPLES
from tests.tables import experiment_on_table, reloaded_model, score_file
from tests.ui.helpers import (
    TABS,
    assert_no_exception,
    error_banners,
    open_app,
    page_text,
    session_of,
    upload,
)

pytestmark = pytest.mark.parametrize("family", FAMILIES)

# Each variation is some settings, given the names of the example's first and last features.
VARIATIONS = {
    "count": lambda number, category: {"count": "amount"},
    "weight": lambda number, category: {"weight": "amount"},
    "group": lambda number, category: {"group": "site"},
    "l2": lambda number, category: {"l2": 3.0},
    "l1": lambda number, category: {"l1": 3.0},
    "spline": lambda number, category: {"splines": (number,)},
    "products": lambda number, category: {"degree": 2, "interactions": ((number, category),)},
}


def example_experiment(family):
    table, settings, _ = EXAMPLES[family]
    return experiment_on_table(table, task=family, **settings)


def assert_same_predictions(family, actual):
    expected = EXAMPLES[family].answer().predictions
    assert_allclose(np.reshape(np.array(actual, float), expected.shape), expected, rtol=1e-4)


def assert_no_missing_number(text):
    assert not re.search(r"\b(nan|inf)\b", text)


def test_the_family_states_every_fact(family):
    facts = vars(FAMILIES[family])
    for field in dataclasses.fields(Family):
        with pytest.raises(TypeError, match=field.name):
            type(FAMILIES[family])(**{name: facts[name] for name in facts if name != field.name})
    assert set(FAMILIES[family].metrics) <= METRIC_LABELS.keys() & METRIC_HELP.keys()


def test_the_run_converges_and_beats_the_null_model(family):
    experiment = example_experiment(family)
    evaluation = experiment.evaluation
    assert experiment.data.family is FAMILIES[family]
    assert experiment.training.run.status is RunStatus.CONVERGED
    assert not evaluation.baseline.missed_optimum
    assert evaluation.run_score.train > evaluation.null_score.train
    assert evaluation.run_score.train == pytest.approx(evaluation.baseline_score.train, abs=0.05)


def test_the_coefficients_and_their_errors(family):
    estimates = example_experiment(family).explanation.coefficients
    answer = EXAMPLES[family].answer()
    assert_allclose(np.sort(estimates.value[1:], None), np.sort(answer.coefficients), rtol=1e-4)
    errors = np.sort(estimates.standard_error[1:], None)
    assert_allclose(errors, np.sort(answer.standard_errors), rtol=1e-3)


def test_the_command_prints_its_results(family):
    summary = json.loads(json.dumps(summary_as_json(example_experiment(family)), allow_nan=False))
    assert summary["task"] == family
    assert 0 < summary["final"][FAMILIES[family].metric_key] < 1
    assert_no_missing_number(summary_as_text(example_experiment(family)))


@pytest.mark.parametrize("variation", VARIATIONS)
def test_each_kind_of_row_and_term_can_be_validated_reported_and_saved(family, variation):
    table, settings, _ = EXAMPLES[family]
    table = table.assign(amount=table.index % 3 + 1, site=table.index // 4)
    changes = VARIATIONS[variation](settings["features"][0], settings["features"][-1])
    experiment = experiment_on_table(table, task=family, iterations=30, **settings | changes)

    validation, loss = experiment.evaluation.cross_validation, FAMILIES[family].comparison_metric
    assert validation.model_metrics[loss].mean() < validation.null_metrics[loss].mean()
    assert_no_missing_number(draft_report(experiment, with_rows=True).body)
    fit = experiment.final_model.fit
    scored = score_file(table.to_csv(index=False), reloaded_model(experiment))
    assert_allclose(predicted_numbers(scored), fit.problem.predict(fit.model.theta), rtol=1e-6)


@pytest.mark.parametrize("page", TABS)
def test_every_tab_of_every_page(family, page):
    table, settings, _ = EXAMPLES[family]
    app = upload(open_app(page), table.to_csv(index=False).encode())
    for name, value in {"target": settings["target"], "task": family, **settings}.items():
        session_of(app).update_settings(**{name: value})  # one at a time, as a user chooses them
    for tab in TABS[page]:
        session_of(app).update_settings(tab=tab)
        assert_no_exception(app.run())
        assert not error_banners(app)
        assert_no_missing_number(page_text(app))
    assert session_of(app).make_experiment().data.family is FAMILIES[family]


def predicted_numbers(scored):
    """Return the probabilities in a table of predictions, or else the predicted numbers."""
    table = pd.read_csv(io.BytesIO(b"".join(scored.as_csv(False))))
    probabilities = table.filter(regex="^probability")
    return (table[["prediction"]] if probabilities.empty else probabilities).to_numpy()


def test_the_model_file_predicts(family):
    saved = reloaded_model(example_experiment(family))
    scored = score_file(EXAMPLES[family].table.to_csv(index=False), saved)
    assert_same_predictions(family, predicted_numbers(scored))


def test_the_sql_predicts(family):
    expressions = write_sql(example_experiment(family).prediction.saved_model)
    with closing(sqlite3.connect(":memory:")) as database:
        EXAMPLES[family].table.to_sql("rows", database)
        results = database.execute(f"SELECT {expressions} FROM rows").fetchall()
    assert_same_predictions(family, results)


def test_the_python_function_predicts(family):
    namespace = {}
    exec(write_python(example_experiment(family).prediction.saved_model), namespace)
    results = map(namespace["predict"], EXAMPLES[family].table.to_dict("records"))
    assert_same_predictions(family, pd.DataFrame(results))


@needs_program("soffice")
def test_the_workbook_predicts(family, tmp_path):
    table = EXAMPLES[family].table
    book = filled_workbook(example_experiment(family).prediction.saved_model, table)
    path = calculate_workbooks({"model": book}, tmp_path) / "model.xlsx"
    sheet = openpyxl.load_workbook(path, data_only=True).active
    results = sheet.iter_rows(min_row=3, min_col=table.shape[1] + 1, values_only=True)
    assert_same_predictions(family, list(results))


def test_the_script_repeats_the_run(family, tmp_path):
    assert_script_repeats_run(example_experiment(family), tmp_path)


def test_statsmodels_repeats_the_fit(family, tmp_path):
    assert_statsmodels_repeats_fit(example_experiment(family), tmp_path)


@needs_program("Rscript")
def test_r_repeats_the_fit(family, tmp_path):
    assert_r_repeats_fit(example_experiment(family), tmp_path)
