"""Checks standard errors, tests, diagnostics and confidence bands against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

from logreg.analysis.inference import fit_statistics
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from tests.tables import customers, customers_design_matrix, experiment_on_customers

TABLE = customers()
X = customers_design_matrix(TABLE)
TARGETS = ["churn", "tier", "spend"]  # two classes, three classes and a number
AGE = 0  # the index of this feature


def fit_statsmodels(target, design_matrix=X):
    """Return statsmodels' fit of the model that suits this target."""
    if target == "spend":
        return sm.OLS(TABLE.spend, design_matrix).fit()
    if target == "churn":
        return sm.Logit(1.0 * (TABLE.churn == "yes"), design_matrix).fit(disp=0, tol=1e-12)
    return sm.MNLogit(TABLE.tier, design_matrix).fit(disp=0, tol=1e-12)


def as_columns(values):
    """Give statsmodels' results our shape: a row for each term and a column for each outcome."""
    return np.asarray(values).reshape(len(X.columns), -1)


@pytest.mark.parametrize("target", TARGETS)
def test_coefficients_and_their_tests_match_statsmodels(target):
    ours = experiment_on_customers(target).explanation.coefficients
    theirs = fit_statsmodels(target)
    assert ours.value == pytest.approx(as_columns(theirs.params))
    assert ours.standard_error == pytest.approx(as_columns(theirs.bse))
    assert ours.statistic == pytest.approx(as_columns(theirs.tvalues))
    assert ours.p_value == pytest.approx(as_columns(theirs.pvalues), rel=1e-5)
    intervals = np.column_stack([ours.low.T.ravel(), ours.high.T.ravel()])
    assert intervals == pytest.approx(np.asarray(theirs.conf_int()))


@pytest.mark.parametrize("target", TARGETS)
def test_fit_statistics_match_statsmodels(target):
    ours = fit_statistics(experiment_on_customers(target).final_model.fit)
    theirs = fit_statsmodels(target)
    is_linear = target == "spend"
    # R counts the variance of the errors as a parameter, and statsmodels does not.
    extra_parameters = 1 if is_linear else 0
    assert ours.log_likelihood == pytest.approx(theirs.llf)
    assert ours.aic == pytest.approx(theirs.aic + 2 * extra_parameters)
    assert ours.bic == pytest.approx(theirs.bic + np.log(len(X)) * extra_parameters)
    assert ours.deviance == pytest.approx(theirs.ssr if is_linear else -2 * theirs.llf)
    assert ours.r2 == pytest.approx(theirs.rsquared if is_linear else theirs.prsquared, rel=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_tests_of_the_whole_model_and_of_one_feature_match_statsmodels(target):
    tests = ChecksView(experiment_on_customers(target)).test_table().set_index("Tested")
    full = fit_statsmodels(target)
    without_city = fit_statsmodels(target, X.iloc[:, :3])
    if target == "spend":
        whole_model = full.fvalue, full.df_model, full.f_pvalue
        statistic, p_value, degrees_of_freedom = full.compare_f_test(without_city)
    else:
        whole_model = full.llr, full.df_model, full.llr_pvalue
        statistic = 2 * (full.llf - without_city.llf)
        degrees_of_freedom = full.df_model - without_city.df_model
        p_value = stats.chi2.sf(statistic, degrees_of_freedom)
    assert list(tests.loc["Whole model"]) == pytest.approx(whole_model, rel=1e-4)
    city = statistic, degrees_of_freedom, p_value
    assert list(tests.loc["city"]) == pytest.approx(city, rel=1e-5)


def test_a_fit_without_an_intercept_matches_statsmodels():
    ours = experiment_on_customers(intercept=False, scaling="none").explanation.coefficients
    theirs = fit_statsmodels("churn", X.iloc[:, 1:])
    assert ours.value[:, 0] == pytest.approx([0, *theirs.params])
    assert ours.standard_error[1:, 0] == pytest.approx(list(theirs.bse))


def test_a_penalised_fit_has_no_p_values_or_intervals():
    explanation = ExplanationView(experiment_on_customers(l2=1))
    assert list(explanation.coefficient_table()) == ["Term", "Coefficient", "Step", "Odds ratio"]
    assert "interval" not in explanation.coefficient_caption
    assert "band" not in NonlinearityView(explanation).curve_chart(AGE).caption
    assert "tests" not in ChecksView(explanation.experiment).tables()


def test_variance_inflation_factors_match_statsmodels():
    ours = ChecksView(experiment_on_customers()).inflation_table().VIF
    expected = [variance_inflation_factor(X.to_numpy(), column) for column in range(1, 5)]
    assert list(ours) == pytest.approx(expected)


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_leverage_and_cooks_distance_match_statsmodels(target):
    if target == "spend":
        their_fit = fit_statsmodels(target)
    else:
        their_fit = sm.GLM(1.0 * (TABLE.churn == "yes"), X, sm.families.Binomial()).fit(tol=1e-13)
    theirs = their_fit.get_influence()
    ours = experiment_on_customers(target).explanation.row_influence
    assert ours.leverage == pytest.approx(theirs.hat_matrix_diag, rel=1e-5)
    assert ours.cooks_distance == pytest.approx(np.asarray(theirs.cooks_distance[0]), rel=1e-5)


def test_multinomial_cooks_distance_is_near_that_of_a_refit_without_the_row():
    distances = experiment_on_customers("tier").explanation.row_influence.cooks_distance
    row = int(distances.argmax())
    full = fit_statsmodels("tier")
    without_row = sm.MNLogit(TABLE.tier.drop(row), X.drop(row)).fit(disp=0)
    change = np.asarray(full.params - without_row.params).T.ravel()
    exact = change @ np.linalg.solve(full.cov_params(), change) / len(change)
    assert distances[row] == pytest.approx(exact, rel=0.15)


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_an_effect_curves_band_matches_statsmodels(target):
    (curve,) = experiment_on_customers(target).explanation.effect_curves(AGE)
    typical = TABLE.assign(income=TABLE.income.median(), city=TABLE.city.mode()[0])
    rows = customers_design_matrix(typical.head(len(curve.x)).assign(age=curve.x))
    theirs = fit_statsmodels(target).get_prediction(rows).conf_int()
    assert np.column_stack([curve.low, curve.high]) == pytest.approx(theirs)


def test_a_multinomial_effect_curves_band_is_near_a_simulated_one():
    (curve,) = experiment_on_customers("tier").explanation.effect_curves(AGE)
    theirs = fit_statsmodels("tier")
    typical = TABLE.assign(age=curve.x[10], income=TABLE.income.median(), city=TABLE.city.mode()[0])
    row = customers_design_matrix(typical).iloc[0]
    mean = np.asarray(theirs.params).T.ravel()
    draws = np.random.default_rng(0).multivariate_normal(mean, theirs.cov_params(), 20_000)
    odds = np.exp(np.column_stack([np.zeros(len(draws)), draws.reshape(-1, 2, 5) @ row.to_numpy()]))
    simulated = np.quantile(odds / odds.sum(axis=1, keepdims=True), [0.025, 0.975], axis=0)
    assert np.array([curve.low[10], curve.high[10]]) == pytest.approx(simulated, abs=0.015)
