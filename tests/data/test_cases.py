"""Counts, trials, weights and groups are checked against repeated rows and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from logreg.analysis.metrics import compute_metrics
from logreg.charts.overview import correlation_figure
from logreg.charts.performance import qq_figure
from logreg.fitting import clusters
from logreg.fitting.families import Metric
from logreg.model.file import read_model, write_model
from logreg.model.fitted import FitMethod
from logreg.views.evaluate.cross_validation import cross_validation_table
from logreg.views.evaluate.evaluation import EvaluationView
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.paper import PaperView
from logreg.views.summary import summary_as_json
from logreg.views.train.training import TrainingView
from tests.tables import (
    CUSTOMER_FEATURES,
    customers,
    customers_design_matrix,
    dataset_of,
    decode_chart_array,
    doses,
    experiment_on_table,
    experiment_with_test_file,
    final_coefficients,
    frequency_table,
    visits,
)

every_target = pytest.mark.parametrize("target", ["churn", "tier", "spend"])


def nested_numbers(value):
    """Return all the numbers in a value that may be a nested dictionary."""
    if isinstance(value, dict):
        return [number for item in value.values() for number in nested_numbers(item)]
    return [value] if isinstance(value, int | float) else []


def standard_errors(experiment):
    """Return the final fit's standard errors as one flat array, class by class."""
    return ExplanationView(experiment).standard_errors.T.ravel()


def counted_and_repeated(target, **settings):
    """Return experiments on a table with counts, and on that table with its rows repeated."""
    table = customers(80).assign(k=np.random.default_rng(0).integers(0, 5, 80))
    table.loc[::9, "income"] = np.nan
    settings |= {"target": target, "features": CUSTOMER_FEATURES, "fill": True, "independent": True}
    counted = experiment_on_table(table, count="k", **settings)
    repeated = experiment_on_table(table.loc[table.index.repeat(table.k)], **settings)
    return counted, repeated


@every_target
@pytest.mark.parametrize(
    "settings", [{}, {"l2": 3, "degree": 2}, {"group": "age"}, {"weight": "age"}]
)
def test_counts_give_the_same_results_as_repeated_rows(target, settings):
    def summary_numbers(experiment):
        summary = summary_as_json(experiment)
        return nested_numbers(summary | {"rows_read": None, "rows_used": None})

    counted, repeated = counted_and_repeated(target, **settings)
    assert summary_numbers(counted) == pytest.approx(summary_numbers(repeated), rel=1e-5, abs=1e-7)
    for make_table in (
        lambda experiment: cross_validation_table(experiment).data,
        lambda experiment: EvaluationView(experiment).metric_table().iloc[:, :4],
        lambda experiment: PaperView(ExplanationView(experiment)).effect_table(),
        lambda experiment: pd.DataFrame(ExplanationView(experiment).importances),
    ):
        pd.testing.assert_frame_equal(make_table(counted), make_table(repeated))


def test_events_out_of_a_total_agree_with_a_binomial_model():
    table = doses()
    outcome = np.column_stack([table.hit, table.n - table.hit])
    expected = sm.GLM(outcome, sm.add_constant(table.dose), sm.families.Binomial()).fit(tol=1e-12)
    experiment = experiment_on_table(table)
    assert experiment.final_model.fit.model.coefficients[:, 0] == pytest.approx(
        list(expected.params)
    )
    assert standard_errors(experiment) == pytest.approx(list(expected.bse), rel=1e-5)
    assert f"{table.n.sum()} usable cases in 8 rows" in str(ExplanationView(experiment).description)


@every_target
@pytest.mark.parametrize("block_cells", [clusters.BLOCK_CELLS, 1])
def test_clustered_errors_and_wald_tests_agree_with_statsmodels(target, block_cells, monkeypatch):
    monkeypatch.setattr(clusters, "BLOCK_CELLS", block_cells)
    table = customers().assign(clinic=np.random.default_rng(0).integers(0, 45, 300))
    model = {"churn": sm.Logit, "tier": sm.MNLogit, "spend": sm.OLS}[target]
    y = table.spend if target == "spend" else table[target].astype("category").cat.codes
    grouping = {"groups": table.clinic, "use_correction": target == "spend"}
    fit_options = {} if target == "spend" else {"disp": 0}
    expected = model(y, customers_design_matrix(table)).fit(
        cov_type="cluster", cov_kwds=grouping, **fit_options
    )
    covariance = np.array(expected.cov_params()) * (1 if target == "spend" else 45 / 44)

    experiment = experiment_on_table(
        table, target=target, features=CUSTOMER_FEATURES, group="clinic"
    )
    assert standard_errors(experiment) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-6)
    title, tests, _ = ChecksView(experiment).tables()["tests"]
    city = np.flatnonzero(np.arange(len(covariance)) % 5 >= 3)
    weights = np.ravel(expected.params, order="F")[city]
    wald = weights @ np.linalg.solve(covariance[np.ix_(city, city)], weights)
    assert str(title) == "Wald tests"
    assert tests.iloc[-1, 1] == pytest.approx(wald / (2 if target == "spend" else 1), rel=1e-6)


def test_sampling_weights_give_sandwich_errors_whatever_their_scale():
    table = customers().assign(w=np.random.default_rng(0).uniform(50, 900, 300))
    expected = sm.WLS(table.spend, customers_design_matrix(table), table.w).fit(cov_type="HC1")
    experiment = experiment_on_table(table, target="spend", features=CUSTOMER_FEATURES, weight="w")
    assert final_coefficients(experiment) == pytest.approx(dict(expected.params))
    assert standard_errors(experiment) == pytest.approx(list(expected.bse))
    assert experiment.final_model.fit.problem.m == pytest.approx(300)


def test_duplicate_rows_do_not_narrow_the_intervals():
    def uncertainties(table):
        """Return the standard errors, and the widths of the accuracy's and AUC's intervals."""
        experiment = experiment_on_table(table, target="churn", features=CUSTOMER_FEATURES)
        problem = experiment.final_model.fit.problem
        metrics = compute_metrics(
            problem, problem.scores(experiment.final_model.fit.model.theta), 0.5
        )
        widths = [metrics[name].high - metrics[name].low for name in (Metric.ACCURACY, Metric.AUC)]
        return [*standard_errors(experiment), *widths]

    once = customers()
    assert uncertainties(pd.concat([once] * 4)) == pytest.approx(uncertainties(once), rel=0.1)


def test_few_groups_are_warned_of_wherever_errors_are_shown():
    experiment = experiment_on_table(visits()[:48], target="y")
    assert "only 12 groups" in str(ExplanationView(experiment).interval_warnings[0])
    assert "only 12 groups" in str(ChecksView(experiment).tables()["tests"][2])
    assert "only 12 groups" in summary_as_json(experiment)["notes"][-1]
    assert not ExplanationView(experiment_on_table(visits(), target="y")).interval_warnings


def test_under_separation_groups_never_narrow_an_error():
    table = visits().assign(marked=lambda rows: (rows.id % 5 == 0) * rows.y)
    grouped = experiment_on_table(table, target="y", features=["x", "marked"])
    assert grouped.final_model.fit.method is FitMethod.FIRTH
    assert (
        standard_errors(grouped) >= standard_errors(grouped.with_settings(independent=True)) - 1e-9
    ).all()


def test_a_level_that_few_groups_have_is_warned_of_and_gets_no_test():
    table = visits().assign(kind=lambda rows: rows.id.map({0: "b", 1: "c"}).fillna("a"))
    experiment = experiment_on_table(table, target="amount", features=["kind"])
    assert "“kind=b” and “kind=c”" in str(ExplanationView(experiment).interval_warnings[0])
    assert ChecksView(experiment).test_table().p.isna().all()


def test_overdispersed_events_give_a_warning():
    assert not ExplanationView(experiment_on_table(doses())).interval_warnings
    table = doses().assign(hit=[0, 30, 2, 35, 4, 40, 10, 39])
    outcome = np.column_stack([table.hit, table.n - table.hit])
    chi2 = sm.GLM(outcome, sm.add_constant(table.dose), sm.families.Binomial()).fit().pearson_chi2
    warning = ExplanationView(experiment_on_table(table)).interval_warnings[0]
    assert f"vary {chi2 / 6:.1f} times" in str(warning)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_test_rows_sum_to_their_count_and_groups_never_add_certainty(seed):
    def effective_test_cases(experiment):
        eval_set = experiment.evaluation.eval_set
        metrics = compute_metrics(eval_set, eval_set.scores(experiment.training.run.theta), 0.5)
        return metrics[Metric.ACCURACY].effective_cases

    table = customers().assign(w=np.random.default_rng(seed).lognormal(size=300))
    weighted = experiment_with_test_file(
        table[:200], table[200:], target="churn", features=CUSTOMER_FEATURES, weight="w"
    )
    grouped = weighted.with_settings(group="tier")
    assert effective_test_cases(grouped) <= 1.02 * effective_test_cases(weighted) < 100
    split_at_random = experiment_on_table(table, target="churn", weight="w")
    assert split_at_random.evaluation.eval_set.m == pytest.approx(99)


def test_points_are_sized_by_their_cases():
    experiment = experiment_on_table(frequency_table(), test_size=0)
    traces = TrainingView(experiment).scatter_plot.base["data"]
    trace = next(trace for trace in traces if trace["uid"] == "train1")
    counts = frequency_table().query("ill == 'yes'").Freq
    areas = np.square(trace["marker"]["size"])
    assert areas / areas.max() == pytest.approx(list(counts / counts.max()), abs=0.02)
    assert trace["text"][0] == f"{counts.iloc[0]} cases"


def test_the_cross_on_a_misclassified_point_is_as_large_as_the_point():
    experiment = experiment_on_table(doses(), test_size=0)
    traces = TrainingView(experiment).scene(experiment.training.run).figures["scatter"]["data"]
    (crosses,) = (trace for trace in traces if trace["uid"] == "mistakes")
    # Up to a dose of 2 the events are misclassified, and from there on the non-events.
    wrong = np.array([4, 9, 17, 14, 9, 3]) / 40
    assert np.square(crosses["marker"]["size"]) / 30**2 == pytest.approx(wrong, abs=0.01)


def test_the_points_of_a_quantile_plot_are_sized_by_their_cases():
    figure = qq_figure(np.array([2.0, -1, 0]), np.array([1.0, 4, 16]))
    assert figure["data"][1]["marker"]["size"] == [15, 30, 7.5]


def test_correlations_allow_for_counts():
    table = frequency_table().assign(arm=lambda rows: np.where(rows.index % 5, "a", "b"))
    figure = correlation_figure(dataset_of(table, target="town", count="Freq"))
    repeated = table.loc[table.index.repeat(table.Freq)]
    expected = np.corrcoef(repeated.arm == "b", repeated.ill == "yes")
    assert decode_chart_array(figure["data"][0]["z"]) == pytest.approx(expected.ravel(), abs=1e-6)


def test_a_model_file_names_the_group_column_but_no_subject():
    table = visits().assign(id=lambda rows: "P" + rows.id.astype(str))
    text = write_model(experiment_on_table(table, target="y").prediction.saved_model)
    assert read_model(text.encode()).row_roles == {"group": "id"}
    assert "P17" not in text


def test_latest_rows_that_hold_only_one_class_give_a_warning():
    table = customers().assign(day=range(300))
    table.loc[190:, "churn"] = "no"
    experiment = experiment_on_table(table, target="churn", features=CUSTOMER_FEATURES, time="day")
    assert "hold only “no”" in str(EvaluationView(experiment).warnings[-1])
