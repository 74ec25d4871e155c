"""Tests Firth's method, and the intervals and p-values from its profile likelihood."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2

from logreg.analysis.inference import IntervalMethod
from logreg.fitting import profile_likelihood
from logreg.fitting.profile_likelihood import ProfileLikelihood
from logreg.model.fitted import FitMethod
from logreg.views.explain.explanation import ExplanationView
from logreg.views.summary import summary_as_json, summary_as_text
from tests.tables import (
    coefficients,
    experiment_on_table,
    towns,
)


def test_firth_on_a_two_by_two_table_adds_a_half_to_each_cell():
    table = pd.DataFrame({"exposed": [0] * 10 + [1] * 6, "ill": [0] * 7 + [1] * 9})
    expected = {"intercept": np.log(3.5 / 7.5), "exposed": np.log(6.5 / 0.5 * 7.5 / 3.5)}
    assert coefficients(experiment_on_table(table).final_model.fit.model) == pytest.approx(expected)


def test_firths_intervals_and_p_values_come_from_the_profile():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(30, 2)).round(2), columns=["a", "b"])
    table["y"] = 1 * (table.a + table.b / 3 > 0)
    X = np.column_stack([np.ones(30), table.a, table.b])
    y = table.y.to_numpy()

    def penalised_loss(beta):
        """Return −ℓ*, the negative of Firth's penalised log-likelihood."""
        z = X @ beta
        weights = np.exp(-np.logaddexp(0, z) - np.logaddexp(0, -z))
        return np.sum(np.logaddexp(0, z) - y * z) - np.linalg.slogdet(X.T * weights @ X)[1] / 2

    ours = ExplanationView(experiment_on_table(table)).coefficients
    best = minimize(penalised_loss, np.zeros(3), tol=1e-10)
    assert ours.value[:, 0] == pytest.approx(best.x, abs=1e-3)

    def ratio_statistic(index, value):
        """Return twice the drop in ℓ* when one coefficient is held at `value`."""

        def restricted_loss(others):
            return penalised_loss(np.insert(others, index, value))

        # On these rows the profile has two peaks, so one start would not do.
        starts = np.random.default_rng(0).normal(0, 8, (6, 2))
        fits = [
            minimize(restricted_loss, start, method="Nelder-Mead", tol=1e-8) for start in starts
        ]
        return 2 * (min(fit.fun for fit in fits) - best.fun)

    chi_squared_95 = 3.8415
    for index in (1, 2):
        for bound in (ours.low[index, 0], ours.high[index, 0]):
            assert ratio_statistic(index, bound) == pytest.approx(chi_squared_95, abs=1e-3)
        expected_p_value = chi2.sf(ratio_statistic(index, 0), 1)
        assert ours.p_value[index, 0] == pytest.approx(expected_p_value, rel=1e-3)


@pytest.mark.parametrize("reference", ["t000", "t039"])
def test_a_large_fit_profiles_the_terms_that_need_it(reference):
    explanation = ExplanationView(
        experiment_on_table(
            towns(6_000, 40, 2), references=[("town", reference)], unpooled=["town"]
        )
    )
    fit, ours = explanation.fit, explanation.coefficients
    interval_labels = explanation.coefficient_table().set_index("Term").Interval
    assert (interval_labels["x"], interval_labels["town=t038"]) == ("Wald", "profile")
    assert interval_labels["town=t005"] == ("profile" if reference == "t039" else "Wald")
    exact = ProfileLikelihood.from_fit(fit.problem, fit.model.theta)
    for index in np.flatnonzero(np.equal(ours.interval_methods, IntervalMethod.PROFILE))[[0, -1]]:
        expected = exact.profile(fit.model.encoding.unscaling_matrix.toarray()[index])
        actual = ours.statistic[index, 0] ** 2, ours.low[index, 0], ours.high[index, 0]
        assert actual == pytest.approx(expected, rel=0.01, abs=0.01)


def test_nothing_is_profiled_unless_it_is_shown(monkeypatch):
    monkeypatch.setattr(ProfileLikelihood, "from_fit", pytest.fail)
    experiment = experiment_on_table(towns(600, 12, 1))
    assert (
        summary_as_json(experiment)["final"]["method"]
        == experiment.prediction.saved_model.method
        == "firth"
    )


def test_a_second_peak_in_one_rare_level_is_named_and_leaves_the_rest_their_errors():
    table = towns(2_000, 12, 1)
    table.loc[[10, 11], ["x", "town", "y"]] = [[4.0, "twofold", 1], [-4.0, "twofold", 0]]
    fit = experiment_on_table(table).final_model.fit
    assert fit.method is FitMethod.FIRTH
    assert "coefficient of “town=twofold”:" in str(fit.notes[1])


def test_a_term_that_goes_without_its_profile_is_marked(monkeypatch):
    for name in ("WORK_BUDGET", "WORK_BUDGET_PER_ROW"):
        monkeypatch.setattr(profile_likelihood, name, 0)
    text = summary_as_text(experiment_on_table(towns(600, 12, 1)))
    assert re.search(r"town=t011 .* rough", text)
    assert "for 1 term marked “rough”" in text
