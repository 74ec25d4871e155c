import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

from logreg.analysis import diagnostics, inference
from logreg.analysis.effect_curves import effect_curves
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from tests.tables import customers, customers_design_matrix, experiment_on_customers

TABLE = customers()
X = customers_design_matrix(TABLE)
TARGETS = ["churn", "tier", "spend"]


def reference(target, columns=X):
    if target == "spend":
        return sm.OLS(TABLE.spend, columns).fit()
    if target == "churn":
        return sm.Logit(1.0 * (TABLE.churn == "yes"), columns).fit(disp=0, tol=1e-12)
    return sm.MNLogit(TABLE.tier, columns).fit(disp=0, tol=1e-12)


def as_columns(values):
    return np.asarray(values).reshape(len(X.columns), -1)


@pytest.mark.parametrize("target", TARGETS)
def test_the_coefficient_table(target):
    ours, theirs = ExplanationView(experiment_on_customers(target)).coefficients, reference(target)
    assert ours.value == pytest.approx(as_columns(theirs.params))
    assert ours.standard_error == pytest.approx(as_columns(theirs.bse))
    assert ours.statistic == pytest.approx(as_columns(theirs.tvalues))
    assert ours.p_value == pytest.approx(as_columns(theirs.pvalues), rel=1e-5)
    ends = np.column_stack([ours.low.T.ravel(), ours.high.T.ravel()])
    assert ends == pytest.approx(np.asarray(theirs.conf_int()))


@pytest.mark.parametrize("target", TARGETS)
def test_likelihood_measures(target):
    ours, theirs = (
        inference.fit_statistics(experiment_on_customers(target).final_model.fit),
        reference(target),
    )
    variance = target == "spend"  # R counts it as a parameter, and statsmodels does not
    assert ours.log_likelihood == pytest.approx(theirs.llf)
    assert ours.aic == pytest.approx(theirs.aic + 2 * variance)
    assert ours.bic == pytest.approx(theirs.bic + np.log(len(X)) * variance)
    assert ours.deviance == pytest.approx(theirs.ssr if variance else -2 * theirs.llf)
    assert ours.r2 == pytest.approx(theirs.rsquared if variance else theirs.prsquared, rel=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_the_tests_of_the_model_and_of_a_feature(target):
    tests = ChecksView(experiment_on_customers(target)).test_table().set_index("Tested")
    full, smaller = reference(target), reference(target, X.iloc[:, :3])
    if target == "spend":
        whole, city = (full.fvalue, full.df_model, full.f_pvalue), full.compare_f_test(smaller)
        city = (city[0], city[2], city[1])
    else:
        gain, freedom = 2 * (full.llf - smaller.llf), full.df_model - smaller.df_model
        whole, city = (
            (full.llr, full.df_model, full.llr_pvalue),
            (gain, freedom, stats.chi2.sf(gain, freedom)),
        )
    assert list(tests.loc["Whole model"]) == pytest.approx(whole, rel=1e-4)
    assert list(tests.loc["city"]) == pytest.approx(city, rel=1e-5)


def test_without_an_intercept():
    ours = ExplanationView(experiment_on_customers(intercept=False, scaling="none")).coefficients
    theirs = reference("churn", X.iloc[:, 1:])
    assert ours.value[:, 0] == pytest.approx([0, *theirs.params])
    assert ours.standard_error[1:, 0] == pytest.approx(list(theirs.bse))


def test_a_penalised_fit_has_no_p_values():
    explanation = ExplanationView(experiment_on_customers(l2=1))
    assert list(explanation.coefficient_table()) == ["Term", "Coefficient", "Step", "Odds ratio"]
    assert "interval" not in explanation.coefficient_caption
    assert "band" not in NonlinearityView(explanation).curve_chart(0)[1]
    assert "tests" not in ChecksView(explanation.experiment).tables()


def test_variance_inflation():
    expected = [variance_inflation_factor(X.to_numpy(), at) for at in range(1, 5)]
    assert list(ChecksView(experiment_on_customers()).inflation_table().VIF) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_influence(target):
    binomial = sm.GLM(1.0 * (TABLE.churn == "yes"), X, sm.families.Binomial())
    theirs = (reference(target) if target == "spend" else binomial.fit(tol=1e-13)).get_influence()
    ours = diagnostics.row_influence(experiment_on_customers(target).final_model.fit)
    assert ours.leverage == pytest.approx(theirs.hat_matrix_diag, rel=1e-5)
    assert ours.cooks_distance == pytest.approx(np.asarray(theirs.cooks_distance[0]), rel=1e-5)


def test_influence_with_several_classes_is_near_a_refit_without_the_row():
    distances = diagnostics.row_influence(
        experiment_on_customers("tier").final_model.fit
    ).cooks_distance
    row, full = int(distances.argmax()), reference("tier")
    without = sm.MNLogit(TABLE.tier.drop(row), X.drop(row)).fit(disp=0)
    moved = np.asarray(full.params - without.params).T.ravel()
    exact = moved @ np.linalg.solve(full.cov_params(), moved) / len(moved)
    assert distances[row] == pytest.approx(exact, rel=0.15)


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_the_band_around_a_curve(target):
    explanation = ExplanationView(experiment_on_customers(target))
    (curve,) = effect_curves(
        explanation.fit, explanation.covariance, explanation.experiment.data.dataset, 0, {}
    )
    typical = TABLE.assign(income=TABLE.income.median(), city=TABLE.city.mode()[0])
    rows = customers_design_matrix(typical.head(len(curve.x)).assign(age=curve.x))
    theirs = reference(target).get_prediction(rows).conf_int()
    assert np.column_stack([curve.low, curve.high]) == pytest.approx(theirs)


def test_the_band_with_several_classes_is_near_a_simulation():
    explanation, theirs = ExplanationView(experiment_on_customers("tier")), reference("tier")
    (curve,) = effect_curves(
        explanation.fit, explanation.covariance, explanation.experiment.data.dataset, 0, {}
    )
    row = customers_design_matrix(
        TABLE.assign(age=curve.x[10], income=TABLE.income.median(), city=TABLE.city.mode()[0])
    ).iloc[0]
    mean = np.asarray(theirs.params).T.ravel()
    draws = np.random.default_rng(0).multivariate_normal(mean, theirs.cov_params(), 20_000)
    odds = np.exp(np.column_stack([np.zeros(len(draws)), draws.reshape(-1, 2, 5) @ row.to_numpy()]))
    simulated = np.quantile(odds / odds.sum(axis=1, keepdims=True), [0.025, 0.975], axis=0)
    assert np.array([curve.low[10], curve.high[10]]) == pytest.approx(simulated, abs=0.015)
