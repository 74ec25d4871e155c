"""Rare levels are pooled, and a few missing values take the commonest level."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from logreg.model.fitted import FitMethod
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.paper import PaperView
from logreg.views.train.run_notes import all_notes
from tests.tables import (
    CUSTOMER_FEATURES,
    customers,
    experiment_on_table,
    final_coefficients,
    prediction_rows,
    reloaded_model,
    villages,
)


def test_rare_levels_are_fitted_as_one():
    table = villages()
    experiment = experiment_on_table(table)
    X = pd.DataFrame({"intercept": 1.0, "x": table.x, "town=Port": table.town == "Port"})
    X["town=(other)"] = table.town.str.startswith("v")
    expected = sm.Logit(table.y, X.astype(float)).fit(disp=0).params
    assert final_coefficients(experiment) == pytest.approx(dict(expected))
    assert list(PaperView(ExplanationView(experiment)).effect_table().n) == [600, 200, 200, 200]
    run, final = (text for text in map(str, all_notes(experiment)) if "pools" in text)
    assert run.startswith("The run pools 50 rare")
    assert final.startswith("The final fit pools 50 rare")
    assert len(experiment.with_settings(unpooled=["town"], l2=1).final_model.fit.model.theta) == 53


def test_a_chosen_reference_is_never_pooled():
    fit = experiment_on_table(villages(), references=[("town", "v07")], l2=1).final_model.fit
    assert fit.model.encoding.features[1].levels == ("v07", "Capital", "Port", "(other)")


def test_pooling_is_learned_from_the_rows_fitted():
    table = villages().assign(day=range(600))
    table.loc[560:, "town"] = "New"
    experiment = experiment_on_table(table, target="y", time="day")
    assert "New" not in experiment.training.encoded.encoding.features[1].levels
    assert "New" in experiment.final_model.fit.model.encoding.features[1].levels


def test_an_unseen_level_scores_as_the_other_rare_ones_with_a_note():
    saved = reloaded_model(experiment_on_table(villages()))
    _, rare, unseen, common = prediction_rows("x,town\n1,v03\n1,Atlantis\n1,Port\n", saved)
    assert rare[3] == unseen[3] != common[3]
    assert (rare[4], "not seen in training" in unseen[4]) == ("", True)


def test_two_missing_values_take_the_commonest_level():
    table = customers()
    missing_rows = table.index[table.churn == "yes"][:2]
    commonest = table.city.drop(missing_rows).mode()[0]
    table.loc[missing_rows, "city"] = None
    experiment = experiment_on_table(table, target="churn", features=CUSTOMER_FEATURES, fill=True)
    prefilled = experiment_on_table(
        table.fillna(commonest), target="churn", features=CUSTOMER_FEATURES
    )
    assert experiment.final_model.fit.method is FitMethod.MLE
    assert final_coefficients(experiment) == pytest.approx(final_coefficients(prefilled))
    assert experiment.training.run.theta == pytest.approx(prefilled.training.run.theta)
    _, filled, known = prediction_rows(
        f"age,income,city\n40,4000,\n40,4000,{commonest}\n", experiment.prediction.saved_model
    )
    assert filled[4] == known[4]
    assert "commonest" in filled[5]


@pytest.mark.parametrize("level_size", [10, 15, 24])
def test_levels_of_one_size_are_not_rare_in_the_run_either(level_size):
    random = np.random.default_rng(0)
    state = np.arange(50).repeat(level_size)
    y = random.normal(0, 3, 50)[state] + random.normal(size=len(state))
    experiment = experiment_on_table(
        pd.DataFrame({"state": [f"s{code}" for code in state], "y": y})
    )
    assert experiment.evaluation.run_score.test > 0.75


def test_a_panel_of_a_few_rows_a_level_is_still_adjusted_for():
    random = np.random.default_rng(0)
    state = np.arange(48).repeat(7)
    wealth = random.normal(0, 3, 48)[state]
    tax, y = wealth + random.normal(size=(2, len(state)))
    table = pd.DataFrame({"state": [f"s{code}" for code in state], "tax": tax, "y": y})
    expected = sm.OLS.from_formula("y ~ state + tax", table).fit().params.tax
    assert final_coefficients(experiment_on_table(table))["tax"] == pytest.approx(expected)
