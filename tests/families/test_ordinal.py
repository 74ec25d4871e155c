"""Tests ordinal logistic regression against statsmodels and against its textbook formulas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime

from logreg.analysis import inference
from logreg.analysis.baseline import Substitution
from logreg.analysis.proportional_odds import Untestable
from logreg.common.errors import UserError
from logreg.fitting.families import LOGISTIC, Metric
from logreg.fitting.lipschitz import lipschitz_constant
from logreg.fitting.optimum import solve
from logreg.fitting.separation import find_optimum
from logreg.model.fitted import FitMethod
from tests.problems import problem_from_arrays, random_problem, random_theta
from tests.tables import RATING_LEVELS, experiment_on_table, notes_text, ratings


def rating_experiment(table=None, **changes):
    defaults = {"target": "rating", "order": RATING_LEVELS, "features": ("price", "wait", "venue")}
    return experiment_on_table(ratings() if table is None else table, **defaults | changes)


def design_and_ranks(table):
    X = pd.get_dummies(table[["price", "wait", "venue"]], drop_first=True, dtype=float)
    return X.to_numpy(), table.rating.map(RATING_LEVELS.index).to_numpy()


def ordered_model(table):
    X, ranks = design_and_ranks(table)
    return OrderedModel(ranks, X, distr="logit").fit(method="newton", disp=False)


def test_coefficients_cutpoints_and_their_errors():
    experiment, expected = rating_experiment(), ordered_model(ratings())
    estimates, cutpoints = experiment.explanation.coefficients, experiment.explanation.cutpoints
    assert_allclose(estimates.value[1:, 0], expected.params[:4], rtol=1e-5)
    assert_allclose(estimates.standard_error[1:, 0], expected.bse[:4], rtol=1e-4)

    def thresholds(parameters):
        return expected.model.transform_threshold_params(parameters)[1:-1]

    jacobian = approx_fprime(expected.params, thresholds, centered=True)
    errors = np.sqrt(np.diag(jacobian @ expected.cov_params() @ jacobian.T))
    assert_allclose(cutpoints.value[:, 0], thresholds(expected.params), atol=1e-5)
    assert_allclose(cutpoints.standard_error[:, 0], errors, rtol=1e-4)
    statistics = inference.fit_statistics(experiment.final_model.fit)
    assert_allclose(
        [statistics.log_likelihood, statistics.aic, statistics.r2],
        [expected.llf, expected.aic, expected.prsquared],
    )


def test_groups_get_sandwich_errors():
    table = ratings().assign(guest=np.arange(300) // 3)
    model = ordered_model(table)
    totals = pd.DataFrame(model.model.score_obs(model.params)).groupby(table.guest).sum().to_numpy()
    sandwich = model.cov_params() @ totals.T @ totals @ model.cov_params() * 100 / 99
    errors = rating_experiment(table, group="guest").explanation.coefficients.standard_error
    assert_allclose(errors[1:, 0], np.sqrt(np.diag(sandwich))[:4], rtol=1e-4)


def test_marginal_effects_and_their_intervals():
    model, (X, _) = ordered_model(ratings()), design_and_ranks(ratings())

    def difference(parameters):
        after = model.model.predict(parameters, X + np.eye(4)[1])
        return (after - model.model.predict(parameters, X)).mean(axis=0)

    jacobian = approx_fprime(model.params, difference, centered=True)
    errors = np.sqrt(np.diag(jacobian @ model.cov_params() @ jacobian.T))
    effect = rating_experiment().explanation.marginal_effects.effects[1]
    assert_allclose(effect.after - effect.before, difference(model.params), atol=1e-6)
    assert_allclose(effect.half_width, 1.959964 * errors, rtol=1e-3)


def test_the_metrics_and_the_multinomial_baseline():
    experiment = rating_experiment(test_size=0)
    X, ranks = design_and_ranks(ratings())
    model = ordered_model(ratings())
    h = model.predict(X)
    at_most = ranks[:, None] <= np.arange(3)
    metrics = {metric: each.value for metric, each in experiment.evaluation.run_metrics.items()}
    assert metrics == pytest.approx(
        {
            Metric.ACCURACY: np.mean(h.argmax(axis=1) == ranks),
            Metric.LEVEL_ERROR: np.abs(h.argmax(axis=1) - ranks).mean(),
            Metric.CONCORDANCE: (stats.somersd(ranks, X @ model.params[:4]).statistic + 1) / 2,
            Metric.LOG_LOSS: log_loss(ranks, h),
            Metric.RANKED_PROBABILITY_SCORE: np.mean((h.cumsum(axis=1)[:, :3] - at_most) ** 2),
        },
        rel=1e-3,
    )
    multinomial = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-10).fit(X, ranks)
    assert experiment.evaluation.baseline.substitution is Substitution.MULTINOMIAL
    assert experiment.evaluation.baseline_metrics[Metric.LOG_LOSS].value == pytest.approx(
        log_loss(ranks, multinomial.predict_proba(X))
    )


def test_brants_test_matches_the_formula_in_his_paper():
    X, ranks = design_and_ranks(ratings())
    X = sm.add_constant(X)
    fits = [sm.Logit(ranks > cutpoint, X).fit(disp=False) for cutpoint in range(3)]

    def covariance(first, second):
        lower, upper = fits[min(first, second)].predict(), fits[max(first, second)].predict()
        middle = X.T * (upper - lower * upper) @ X
        return (fits[first].cov_params() @ middle @ fits[second].cov_params())[1:, 1:]

    V = np.block([[covariance(first, second) for second in range(3)] for first in range(3)])
    D = np.kron([[1, -1, 0], [1, 0, -1]], np.eye(4))
    differences = D @ np.concatenate([fit.params[1:] for fit in fits])
    result = rating_experiment().explanation.proportional_odds_test
    assert result.overall.statistic == pytest.approx(
        differences @ np.linalg.solve(D @ V @ D.T, differences)
    )
    assert result.overall.degrees_of_freedom == 8
    assert not result.is_rejected


@pytest.mark.parametrize("group", [None, "guest"])
def test_a_feature_that_pushes_ratings_to_both_ends_fails_the_test(group):
    table = ratings(900).assign(guest=np.arange(900) // 3)
    is_changed = (table.venue == "diner") & (table.index % 3 > 0)
    extremes = table.rating.replace({"fair": "poor", "good": "excellent"})
    table["rating"] = extremes.where(is_changed, table.rating)
    result = rating_experiment(table, group=group).explanation.proportional_odds_test
    assert result.is_rejected
    assert result.by_feature[2].p_value < 1e-6 < 0.01 < result.by_feature[0].p_value


def test_the_test_says_why_it_cannot_be_made():
    table = ratings()
    table.loc[(table.venue == "bar") & (table.rating == "excellent"), "rating"] = "good"
    experiment = rating_experiment(table)
    assert experiment.final_model.fit.method is FitMethod.MLE  # a missing level is no separation
    assert experiment.explanation.proportional_odds_test is Untestable.TOO_FEW_CASES
    assert rating_experiment(l2=1).explanation.proportional_odds_test is Untestable.PENALISED


def test_a_level_with_only_the_top_rating_has_no_optimum():
    table = ratings()
    table.loc[table.venue == "diner", "rating"] = "excellent"
    fit = rating_experiment(table).final_model.fit
    assert fit.method is FitMethod.PENALISED
    assert "separated by “venue=diner”" in notes_text(fit.notes)


def test_classes_in_perfect_order_are_separated_but_one_clean_cut_is_not():
    x = np.arange(9.0)[:, None]
    in_order = problem_from_arrays(x, np.array([0, 0, 0, 1, 1, 1, 2, 2, 2]), "ordinal")
    one_cut = problem_from_arrays(x, np.array([0, 0, 0, 1, 2, 1, 2, 1, 2]), "ordinal")
    assert find_optimum(in_order).separating_terms == (0,)
    assert find_optimum(one_cut).is_reached


@pytest.mark.parametrize("seed", range(5))
def test_no_curvature_exceeds_the_lipschitz_constant(seed):
    problem = random_problem("ordinal", seed=seed)
    theta = random_theta(problem, seed) * seed / 2

    def gradient(point):
        return problem.cost_and_gradient(point[:, None])[1][:, 0]

    hessian = approx_fprime(theta[:, 0], gradient, centered=True)
    assert np.abs(np.linalg.eigvalsh(hessian)).max() <= lipschitz_constant(problem)


@pytest.mark.parametrize("m", [3_000, 80_000])
def test_the_optimum_is_found_with_many_classes_and_a_rare_one(m):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((m, 2))
    cutpoints = np.array([-6, -2, -1, 0, 0.02, 1, 2, 3, 5])
    ranks = np.digitize(X @ [1.5, -1] + rng.logistic(size=m), cutpoints)
    problem = problem_from_arrays(1e6 + X, ranks, "ordinal")  # far from zero, so it is centred
    optimum = find_optimum(problem)
    assert optimum.is_reached
    assert_allclose(optimum.theta[1:3, 0], [1.5, -1], atol=6 / np.sqrt(m))
    assert optimum.cost == pytest.approx(solve(problem_from_arrays(X, ranks, "ordinal")).cost)


def test_probabilities_keep_their_digits_far_from_the_cutpoints():
    problem = random_problem("ordinal")
    h = problem.loss.predict(np.array([[60.0, 59, 58]]))
    assert_allclose(h[0], [*np.diff(special.expit([-np.inf, -60, -59, -58])), 1], rtol=1e-12)
    assert np.isfinite(problem.cost(1e6 * random_theta(problem)))


def test_reversing_the_order_reverses_the_signs():
    forward = rating_experiment().final_model.fit.model
    backward = rating_experiment(order=RATING_LEVELS[::-1]).final_model.fit.model
    assert_allclose(backward.coefficients[1:], -forward.coefficients[1:])
    assert_allclose(backward.cutpoints, -forward.cutpoints[::-1])


def test_two_levels_are_logistic_regression_for_the_higher_one():
    target = rating_experiment(where='rating in ("poor", "good")').data.dataset.target
    assert (target.family, target.classes) == (LOGISTIC, ("poor", "good"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"order": ("poor", "fair", "good")}, "lacks “excellent”"),
        ({"order": (*RATING_LEVELS, "Poor")}, "“poor” more than once"),
        ({"order": (*RATING_LEVELS, "superb")}, "no value “superb”"),
        ({"task": "multinomial"}, "no meaning in the multinomial model"),
        ({"intercept": False}, "cutpoints are its intercepts"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        _ = rating_experiment(**changes).final_model.fit
