"""Tests Poisson regression against statsmodels, and its solvers on hard data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance

from logreg.analysis import inference
from logreg.analysis.baseline import Substitution
from logreg.common.errors import UserError
from logreg.fitting.families import Metric
from logreg.fitting.optimum import solve
from logreg.fitting.records import RunStatus
from logreg.fitting.separation import find_optimum
from logreg.fitting.solver_registry import SOLVERS
from logreg.model.fitted import FitMethod
from tests.problems import problem_from_arrays, random_problem, run_solver
from tests.tables import accidents, experiment_on_table, final_coefficients, notes_text

FORMULA = "crashes ~ speed + road"
ORDER = ["Intercept", "speed", "road[T.motorway]", "road[T.rural]"]  # that of our terms


def rate_experiment(table=None, **changes):
    defaults = {"target": "crashes", "exposure": "years", "features": ("speed", "road")}
    return experiment_on_table(accidents() if table is None else table, **defaults | changes)


def glm(table, formula=FORMULA, **options):
    return smf.glm(formula, table, family=sm.families.Poisson(), exposure=table.years, **options)


def test_overdispersed_counts_get_quasi_poisson_errors_and_t_tests():
    experiment = rate_experiment()
    expected = glm(accidents()).fit(scale="X2", use_t=True, tol=1e-12)
    assert expected.scale > 1.5
    estimates = experiment.explanation.coefficients
    assert_allclose(estimates.value[:, 0], expected.params[ORDER], rtol=1e-8)
    assert_allclose(estimates.standard_error[:, 0], expected.bse[ORDER], rtol=1e-6)
    assert_allclose(estimates.p_value[:, 0], expected.pvalues[ORDER], rtol=1e-4)
    assert inference.pearson_dispersion(experiment.final_model.fit) == pytest.approx(expected.scale)

    (test,) = experiment.explanation.drop_terms_tests([[1, 2]])
    increase = glm(accidents(), "crashes ~ speed").fit().deviance - expected.deviance
    assert test.is_f_test
    assert test.statistic == pytest.approx(increase / 2 / expected.scale)


def test_underdispersed_counts_keep_the_plain_errors():
    table = accidents()
    table["crashes"] = np.round(table.years * np.exp(0.02 * table.speed))
    experiment = rate_experiment(table)
    expected = glm(table).fit(tol=1e-12)
    assert inference.pearson_dispersion(experiment.final_model.fit) < 0.1
    estimates = experiment.explanation.coefficients
    assert_allclose(estimates.standard_error[:, 0], expected.bse[ORDER], rtol=1e-6)
    assert_allclose(estimates.p_value[2:, 0], expected.pvalues[ORDER][2:], rtol=1e-5)


def test_the_fit_statistics_and_influence():
    experiment = rate_experiment()
    expected = glm(accidents()).fit(tol=1e-12)
    statistics = inference.fit_statistics(experiment.final_model.fit)
    assert_allclose(
        [statistics.log_likelihood, statistics.deviance, statistics.null_deviance, statistics.aic],
        [expected.llf, expected.deviance, expected.null_deviance, expected.aic],
    )
    influence = experiment.explanation.row_influence
    assert_allclose(influence.leverage, expected.get_influence().hat_matrix_diag, rtol=1e-6)


def test_groups_get_sandwich_errors():
    table = accidents().assign(site=np.arange(240) // 4)
    expected = glm(table).fit(
        cov_type="cluster", cov_kwds={"groups": table.site, "use_correction": False}, tol=1e-12
    )
    errors = rate_experiment(table, group="site").explanation.coefficients.standard_error
    assert_allclose(errors[:, 0], expected.bse[ORDER] * np.sqrt(60 / 59), rtol=1e-6)


def test_a_count_of_cases_is_the_same_as_copies_of_the_row():
    table = accidents(60).assign(n=np.arange(60) % 3 + 1)
    counted = rate_experiment(table, count="n").explanation.coefficients
    copies = table.loc[table.index.repeat(table.n)]
    expected = glm(copies).fit(scale="X2", tol=1e-12)
    assert_allclose(counted.standard_error[:, 0], expected.bse[ORDER], rtol=1e-6)


def test_the_marginal_effect_is_a_difference_in_the_expected_count():
    table = accidents()
    model = glm(table).fit(scale="X2", tol=1e-12)
    before, after = (
        model.predict(table.assign(speed=table.speed + rise), exposure=table.years).mean()
        for rise in (0, 1)
    )
    effect = rate_experiment().explanation.marginal_effects.effects[0]
    assert_allclose([*effect.before, *effect.after], [before, after], rtol=1e-7)


def test_the_curve_and_its_observed_points_are_rates():
    table = accidents()
    (curve,) = rate_experiment().explanation.effect_curves(1)
    totals = table.groupby("road")[["crashes", "years"]].sum()
    assert_allclose(curve.observed[0].means, totals.crashes / totals.years)
    assert_allclose(curve.fitted[0], totals.crashes / totals.years)  # true at the optimum


def test_the_metrics_match_scikit_learn():
    experiment = rate_experiment(exposure=None, task="poisson", independent=True)
    eval_set = experiment.evaluation.eval_set
    y, h = eval_set.labels, eval_set.predict(experiment.training.run.theta)[:, 0]
    metrics = experiment.evaluation.run_metrics
    assert metrics[Metric.D2].value == pytest.approx(d2_tweedie_score(y, h, power=1))
    assert metrics[Metric.MEAN_DEVIANCE].value == pytest.approx(mean_poisson_deviance(y, h))
    assert metrics[Metric.RMSE].value == pytest.approx(np.sqrt(np.mean((y - h) ** 2)))


@pytest.mark.parametrize("l2", [0, 30])
@pytest.mark.parametrize("unit", [1, 1e6])
def test_scikit_learn_reaches_the_same_optimum(l2, unit):
    table = accidents()
    experiment = rate_experiment(table.assign(years=table.years * unit), l2=l2)
    baseline = experiment.evaluation.baseline
    assert not baseline.missed_optimum
    assert baseline.substitution is None
    assert experiment.training.run.status is RunStatus.CONVERGED
    assert_allclose(baseline.theta, experiment.training.run.theta, atol=1e-3)


def test_l1_matches_statsmodels_and_the_baseline_says_that_it_has_none():
    problem = random_problem("poisson", l1=15)
    X = sm.add_constant(problem.X.numbers)
    expected = sm.GLM(problem.labels, X, family=sm.families.Poisson()).fit_regularized(
        alpha=np.r_[0, [15 / 128] * 4], cnvrg_tol=1e-12, maxiter=1000
    )
    theta = solve(problem).theta[:, 0]
    assert_allclose(theta, expected.params, atol=1e-5)
    assert (theta == 0).any()
    assert rate_experiment(l1=5).evaluation.baseline.substitution is Substitution.NO_L1


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    mean=st.sampled_from([0.05, 3, 1e6]),
    spread=st.sampled_from([0.01, 1, 300]),
    solver=st.sampled_from([name for name, solver in SOLVERS.items() if solver.uses_learning_rate]),
    start_size=st.sampled_from([0, 0, 3]),
)
def test_the_automatic_rate_never_diverges(seed, mean, spread, solver, start_size):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (80, 3))  # heavy tails, so that a few rows have huge counts
    exposures = rng.lognormal(0, 2, 80)
    y = rng.poisson(mean * exposures * np.exp(np.clip(X[:, 0], -5, 5)))
    problem = problem_from_arrays(X * spread, y, "poisson", exposures=exposures)
    start = (
        problem.initial_theta() + start_size * rng.normal(size=(4, 1)) / np.abs(X).max() / spread
    )
    run = run_solver(problem, solver, start=start, iterations=60)
    assert run.status is not RunStatus.DIVERGED
    assert run.costs.max() <= max(run.costs[0], 2 * problem.cost(problem.initial_theta()))


def test_a_chosen_rate_is_used_as_given_and_can_diverge():
    assert (
        run_solver(random_problem("poisson"), "gd", learning_rate=50).status is RunStatus.DIVERGED
    )


@pytest.mark.parametrize(("mean", "unit"), [(0.01, 1), (1e9, 1), (5, 1e9), (5, 1e-9)])
@pytest.mark.parametrize("m", [2_000, 60_000])
def test_the_optimum_is_found_at_any_size_of_count(mean, unit, m):
    rng = np.random.default_rng(0)
    X, exposures = rng.standard_normal((m, 3)), rng.uniform(0.5, 2, m)
    y = rng.poisson(mean * exposures * np.exp(X @ [0.7, -0.3, 0]))
    optimum = find_optimum(problem_from_arrays(X, y, "poisson", exposures=unit * exposures))
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), exposure=unit * exposures).fit()
    assert optimum.is_reached
    assert_allclose(optimum.theta[:, 0], expected.params, atol=1e-7)


def test_a_model_that_fits_every_count_exactly_converges():
    problem = problem_from_arrays(np.eye(3)[:, 1:], np.array([4, 900, 17]), "poisson")
    run = run_solver(problem, "newton")
    assert run.status is RunStatus.CONVERGED
    assert_allclose(problem.predict(run.theta)[:, 0], [4, 900, 17])


@pytest.mark.parametrize("level", ["city", "rural"])  # the reference level, and another
def test_a_level_with_no_events_has_no_optimum(level):
    table = accidents()
    table.loc[table.road == level, "crashes"] = 0
    fit = rate_experiment(table).final_model.fit
    assert fit.method is FitMethod.PENALISED
    assert "counts are all 0" in notes_text(fit.notes)
    assert "road" in notes_text(fit.notes)
    assert "speed" not in notes_text(fit.notes)


def test_zeros_on_one_side_of_a_number_are_not_separation():
    x = np.arange(12.0)[:, None]
    problem = problem_from_arrays(x, np.array([0] * 10 + [1, 40]), "poisson")
    assert find_optimum(problem).is_reached
    only_the_last = replace(problem, y=np.eye(12)[:, -1:])
    assert find_optimum(only_the_last).separating_terms == (0,)


def test_rows_with_no_exposure_are_left_out():
    table = accidents()
    extra = pd.DataFrame({"speed": 50, "road": "city", "years": [0, None], "crashes": 3})
    experiment = rate_experiment(pd.concat([table, extra]))
    assert final_coefficients(experiment) == pytest.approx(final_coefficients(rate_experiment()))
    assert "exposure “years” is 0" in notes_text(experiment.data.dataset.notes)


@pytest.mark.parametrize(
    ("column", "value", "changes", "message"),
    [
        ("crashes", -1, {}, "cannot be negative, but “crashes” is -1 on line 5"),
        ("crashes", 2.5, {}, "must be a whole number, but “crashes” is 2.5 on line 5"),
        ("years", -2.5, {}, "cannot be the exposure"),
        ("years", 1, {"task": "linear"}, "no meaning in the linear model"),
    ],
)
def test_bad_input_is_refused(column, value, changes, message):
    table = accidents().astype({"crashes": float})
    table.loc[3, column] = value
    with pytest.raises(UserError, match=message):
        _ = rate_experiment(table, **changes).data.dataset
