"""Rare levels, a few gaps, and more terms than rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from logreg.model.file import read_model, write_model
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.paper import PaperView
from logreg.views.train.run_notes import all_notes
from tests.tables import coefficients, customers, experiment_on_table, prediction_rows, villages

FEATURES = ("age", "income", "city")


def test_rare_levels_are_fitted_as_one():
    table = villages()
    experiment = experiment_on_table(table)
    X = pd.DataFrame({"intercept": 1.0, "x": table.x, "town=Port": table.town == "Port"})
    X["town=(other)"] = table.town.str.startswith("v")
    expected = sm.Logit(table.y, X.astype(float)).fit(disp=0).params
    assert coefficients(experiment.final_model.fit.model) == pytest.approx(dict(expected))
    assert list(PaperView(ExplanationView(experiment)).effect_table().n) == [600, 200, 200, 200]
    run, final = (note for note in all_notes(experiment) if "pools" in note)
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
    saved = read_model(write_model(experiment_on_table(villages()).prediction.saved_model).encode())
    _, rare, unseen, common = prediction_rows("x,town\n1,v03\n1,Atlantis\n1,Port\n", saved)
    assert rare[3] == unseen[3] != common[3]
    assert (rare[4], "not seen in training" in unseen[4]) == ("", True)


def test_two_gaps_take_the_commonest_level():
    table = customers()
    gaps = table.index[table.churn == "yes"][:2]
    commonest = table.city.drop(gaps).mode()[0]
    table.loc[gaps, "city"] = None
    experiment = experiment_on_table(table, target="churn", features=FEATURES, fill=True)
    by_hand = experiment_on_table(table.fillna(commonest), target="churn", features=FEATURES)
    assert experiment.final_model.fit.method == "mle"
    assert coefficients(experiment.final_model.fit.model) == pytest.approx(
        coefficients(by_hand.final_model.fit.model)
    )
    assert experiment.training.run.theta == pytest.approx(by_hand.training.run.theta)
    _, gap, known = prediction_rows(
        f"age,income,city\n40,4000,\n40,4000,{commonest}\n", experiment.prediction.saved_model
    )
    assert gap[4] == known[4]
    assert "commonest" in gap[5]


def test_more_terms_than_rows_are_all_kept_under_a_penalty():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("g")
    experiment = experiment_on_table(table.assign(y=3 * table.g35))
    expected = Ridge(alpha=1).fit(scale(table), 3 * table.g35).coef_
    assert experiment.final_model.fit.model.theta[1:, 0] == pytest.approx(expected)
    assert (experiment.training.l2, len(experiment.training.run.theta)) == (1, 41)
    assert [note[:13] for note in all_notes(experiment) if "more terms" in note] == [
        "The run has m",
        "The final fit",
    ]
    assert len(experiment.with_settings(l2=0).final_model.fit.model.theta) == 20


def test_each_fit_counts_its_own_rows():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 16))).add_prefix("g")
    experiment = experiment_on_table(table)
    assert (experiment.training.l2, experiment.final_model.fit.method) == (1, "mle")


@pytest.mark.parametrize("each", [10, 15, 24])
def test_levels_of_one_size_are_not_rare_in_the_run_either(each):
    random, state = np.random.default_rng(0), np.arange(50).repeat(each)
    y = random.normal(0, 3, 50)[state] + random.normal(size=len(state))
    experiment = experiment_on_table(pd.DataFrame({"state": [f"s{at}" for at in state], "y": y}))
    assert experiment.evaluation.run_score.test > 0.75


def test_repeating_the_rows_does_not_hide_that_they_are_few():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("g")
    experiment = experiment_on_table(table.assign(k=5, y=table.g35), count="k")
    assert (experiment.final_model.fit.method, len(experiment.final_model.fit.model.theta)) == (
        "penalised",
        41,
    )


def test_a_full_set_of_indicators_loses_one_and_needs_no_penalty():
    months = pd.get_dummies(np.arange(300) % 12, prefix="month", dtype=int)
    fit = experiment_on_table(months.assign(y=customers().spend)).final_model.fit
    assert (fit.method, len(fit.model.theta)) == ("mle", 12)


def test_a_panel_of_a_few_rows_a_level_is_still_adjusted_for():
    random, state = np.random.default_rng(0), np.arange(48).repeat(7)
    wealth = random.normal(0, 3, 48)[state]
    tax, y = wealth + random.normal(size=(2, len(state)))
    table = pd.DataFrame({"state": [f"s{at}" for at in state], "tax": tax, "y": y})
    expected = sm.OLS.from_formula("y ~ state + tax", table).fit().params.tax
    assert coefficients(experiment_on_table(table).final_model.fit.model)["tax"] == pytest.approx(
        expected
    )
