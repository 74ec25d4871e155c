"""Rows that are not one independent case each, against the repeated file and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from logreg.analysis.metrics import compute_metrics
from logreg.charts.overview import correlation_figure
from logreg.charts.performance import qq_figure
from logreg.common.errors import UserError
from logreg.common.source import Source
from logreg.experiment import Experiment
from logreg.fitting import clusters
from logreg.model import known_outcomes
from logreg.model.file import read_model, write_model
from logreg.views.evaluate.evaluation import EvaluationView
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.paper import PaperView
from logreg.views.summary import summary_as_json
from logreg.views.train.run_notes import all_notes, run_notes
from logreg.views.train.training import TrainingView
from tests.tables import (
    coefficients,
    customers,
    customers_design_matrix,
    decode_chart_array,
    doses,
    experiment_on_table,
    frequency_table,
    score_file,
    villages,
    visits,
)

FEATURES = ("age", "income", "city")
every_target = pytest.mark.parametrize("target", ["churn", "tier", "spend"])


def numbers(value):
    if isinstance(value, dict):
        return [number for each in value.values() for number in numbers(each)]
    return [value] if isinstance(value, int | float) else []


def errors(experiment):
    return ExplanationView(experiment).standard_errors.T.ravel()


def counted_and_repeated(target, **settings):
    table = customers(80).assign(k=np.random.default_rng(0).integers(0, 5, 80))
    table.loc[::9, "income"] = np.nan
    settings |= {"target": target, "features": FEATURES, "fill": True, "independent": True}
    repeated = table.loc[table.index.repeat(table.k)]
    return experiment_on_table(table, count="k", **settings), experiment_on_table(
        repeated, **settings
    )


@every_target
@pytest.mark.parametrize(
    "settings", [{}, {"l2": 3, "degree": 2}, {"group": "age"}, {"weight": "age"}]
)
def test_a_count_is_the_file_with_its_rows_repeated(target, settings):
    def results(experiment):
        summary = summary_as_json(experiment)
        return numbers(summary | {"rows_read": None, "rows_used": None})

    counted, repeated = counted_and_repeated(target, **settings)
    assert results(counted) == pytest.approx(results(repeated), rel=1e-5, abs=1e-7)
    for table in (
        lambda each: EvaluationView(each).cross_validation()[0],
        lambda each: EvaluationView(each).metric_table().iloc[:, :4],
        lambda each: PaperView(ExplanationView(each)).effect_table(),
        lambda each: pd.DataFrame(ExplanationView(each).importances),
    ):
        pd.testing.assert_frame_equal(table(counted), table(repeated))


def test_events_out_of_a_total_agree_with_a_binomial_model():
    table = doses()
    outcome = np.column_stack([table.hit, table.n - table.hit])
    expected = sm.GLM(outcome, sm.add_constant(table.dose), sm.families.Binomial()).fit(tol=1e-12)
    experiment = experiment_on_table(table)
    assert experiment.final_model.fit.model.coefficients[:, 0] == pytest.approx(
        list(expected.params)
    )
    assert errors(experiment) == pytest.approx(list(expected.bse), rel=1e-5)
    assert f"{table.n.sum()} usable cases in 8 rows" in ExplanationView(experiment).description


@every_target
@pytest.mark.parametrize("block_cells", [clusters.BLOCK_CELLS, 1])
def test_clustered_errors_and_tests(target, block_cells, monkeypatch):
    monkeypatch.setattr(clusters, "BLOCK_CELLS", block_cells)
    table = customers().assign(clinic=np.random.default_rng(0).integers(0, 45, 300))
    model = {"churn": sm.Logit, "tier": sm.MNLogit, "spend": sm.OLS}[target]
    y = table.spend if target == "spend" else table[target].astype("category").cat.codes
    grouping = {"groups": table.clinic, "use_correction": target == "spend"}
    more = {} if target == "spend" else {"disp": 0}
    expected = model(y, customers_design_matrix(table)).fit(
        cov_type="cluster", cov_kwds=grouping, **more
    )
    covariance = np.array(expected.cov_params()) * (1 if target == "spend" else 45 / 44)

    experiment = experiment_on_table(table, target=target, features=FEATURES, group="clinic")
    assert errors(experiment) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-6)
    title, tests, _ = ChecksView(experiment).tables()["tests"]
    city = np.flatnonzero(np.arange(len(covariance)) % 5 >= 3)
    weights = np.ravel(expected.params, order="F")[city]
    wald = weights @ np.linalg.solve(covariance[np.ix_(city, city)], weights)
    assert title == "Wald tests"
    assert tests.iloc[-1, 1] == pytest.approx(wald / (2 if target == "spend" else 1), rel=1e-6)


def test_sampling_weights_get_the_sandwich_whatever_their_scale():
    table = customers().assign(w=np.random.default_rng(0).uniform(50, 900, 300))
    expected = sm.WLS(table.spend, customers_design_matrix(table), table.w).fit(cov_type="HC1")
    experiment = experiment_on_table(table, target="spend", features=FEATURES, weight="w")
    assert coefficients(experiment.final_model.fit.model) == pytest.approx(dict(expected.params))
    assert errors(experiment) == pytest.approx(list(expected.bse))
    assert experiment.final_model.fit.problem.m == pytest.approx(300)


def test_copies_add_no_certainty():
    def intervals(table):
        experiment = experiment_on_table(table, target="churn", features=FEATURES)
        problem = experiment.final_model.fit.problem
        figures = compute_metrics(
            problem, problem.scores(experiment.final_model.fit.model.theta), 0.5
        )
        widths = [figures[name].high - figures[name].low for name in ("Accuracy", "AUC")]
        return [*errors(experiment), *widths]

    once = customers()
    assert intervals(pd.concat([once] * 4)) == pytest.approx(intervals(once), rel=0.1)


def test_few_groups_are_warned_of_wherever_errors_are_shown():
    experiment = experiment_on_table(visits()[:48], target="y")
    assert "only 12 groups" in ExplanationView(experiment).interval_warnings[0]
    assert "only 12 groups" in ChecksView(experiment).tables()["tests"][2]
    assert "only 12 groups" in summary_as_json(experiment)["notes"][-1]
    assert not ExplanationView(experiment_on_table(visits(), target="y")).interval_warnings


def test_under_separation_groups_never_narrow_an_error():
    table = visits().assign(marked=lambda t: (t.id % 5 == 0) * t.y)
    grouped = experiment_on_table(table, target="y", features=["x", "marked"])
    assert grouped.final_model.fit.method == "firth"
    assert (errors(grouped) >= errors(grouped.with_settings(independent=True)) - 1e-9).all()


def test_points_are_sized_by_their_cases():
    experiment = experiment_on_table(frequency_table(), test_size=0)
    trace = next(
        t for t in TrainingView(experiment).scatter_plot.base["data"] if t["uid"] == "train1"
    )
    counts = frequency_table().query("ill == 'yes'").Freq
    areas = np.square(trace["marker"]["size"])
    assert areas / areas.max() == pytest.approx(list(counts / counts.max()), abs=0.02)
    assert trace["text"][0] == f"{counts.iloc[0]} cases"


def test_a_mistake_s_cross_is_as_large_as_its_point():
    experiment = experiment_on_table(doses(), test_size=0)
    picture = TrainingView(experiment).scatter_plot
    crosses = picture.patch_for((experiment.training.run.theta, 0.5), None)["mistakes"]
    # Up to a dose of 2 the events are the mistakes, and from there on the others.
    wrong = np.array([4, 9, 17, 14, 9, 3]) / 40
    assert np.square(crosses["marker"]["size"]) / 30**2 == pytest.approx(wrong, abs=0.01)


def test_the_points_of_a_quantile_plot_are_sized_by_their_cases():
    figure = qq_figure(np.array([2.0, -1, 0]), np.array([1.0, 4, 16]))
    assert figure["data"][1]["marker"]["size"] == [15, 30, 7.5]


def with_test_file(train, test, **settings):
    first = experiment_on_table(train, **settings)
    second = Source(
        "test.csv", test if isinstance(test, bytes) else test.to_csv(index=False).encode()
    )
    return Experiment(first.source, first.settings, test_source=second)


@every_target
def test_a_second_file_is_tested_on_and_never_fitted(target):
    table, settings = customers(), {"target": target, "features": FEATURES}
    by_time = experiment_on_table(
        table.assign(day=range(300)), time="day", test_size=0.3, **settings
    )
    experiment = with_test_file(table[:210], table[210:].iloc[:, ::-1], **settings)
    assert experiment.evaluation.run_score.test == pytest.approx(by_time.evaluation.run_score.test)
    assert experiment.final_model.fit.model.theta == pytest.approx(
        experiment.training.optimum.theta
    )


def test_a_second_file_is_read_by_the_first_and_says_what_it_leaves_out():
    rows = (
        b"age,income,city,churn\n30,4000,OSLO,Yes\n40,x,Rome,no\n50,3000,Bern,no\n60,1,Rome,maybe\n"
    )
    experiment = with_test_file(customers(), rows, target="churn", features=FEATURES)
    assert (list(experiment.data.split[1].lines), list(experiment.data.split[1].y)) == ([2], [1])
    assert all(
        word in " ".join(all_notes(experiment)) for word in ("“x” on line 3", "“Bern”", "2 of 4")
    )
    pooled = with_test_file(villages(), b"x,town,y\n1,Atlantis,1\n1,v03,0\n")
    assert np.ptp(pooled.evaluation.run_score.predictions) == 0
    with pytest.raises(UserError, match=r"test file.*“churn”.*Predict"):
        _ = with_test_file(
            customers(), customers()[["age"]], target="churn", features=["age"]
        ).training.run


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (customers(), {"target": target, "features": FEATURES})
        for target in ("churn", "tier", "spend")
    ]
    + [(customers(), {"target": "tier", "positive": "b"}), (frequency_table(), {}), (doses(), {})],
)
def test_rows_that_hold_the_target_show_how_well_the_model_did(table, settings):
    experiment = experiment_on_table(table, test_size=0, solver="newton", **settings)
    saved = read_model(write_model(experiment.prediction.saved_model).encode())
    record = score_file(table.to_csv(index=False), saved).prediction_metrics
    expected = EvaluationView(experiment).metric_table()["Ours"]
    assert [value for _, value, _ in record.metrics] == [each.split()[0] for each in expected]
    assert experiment.data.dataset.cases.describe_size() in record.introduction
    without = table.drop(columns=experiment.data.roles.target).to_csv(index=False)
    assert score_file(without, saved).prediction_metrics is None


def test_a_model_file_names_its_roles_and_no_subject():
    text = write_model(
        experiment_on_table(
            visits().assign(id=lambda t: "P" + t.id.astype(str)), target="y"
        ).prediction.saved_model
    )
    assert read_model(text.encode()).row_roles == {"group": "id"}
    assert "P17" not in text


def test_a_level_that_few_groups_have_is_warned_of_and_gets_no_test():
    table = visits().assign(kind=lambda t: t.id.map({0: "b", 1: "c"}).fillna("a"))
    experiment = experiment_on_table(table, target="amount", features=["kind"])
    assert "“kind=b” and “kind=c”" in ExplanationView(experiment).interval_warnings[0]
    assert ChecksView(experiment).test_table().p.isna().all()


def test_events_that_vary_too_much_are_warned_of():
    assert not ExplanationView(experiment_on_table(doses())).interval_warnings
    table = doses().assign(hit=[0, 30, 2, 35, 4, 40, 10, 39])
    outcome = np.column_stack([table.hit, table.n - table.hit])
    chi2 = sm.GLM(outcome, sm.add_constant(table.dose), sm.families.Binomial()).fit().pearson_chi2
    assert (
        f"vary {chi2 / 6:.1f} times"
        in ExplanationView(experiment_on_table(table)).interval_warnings[0]
    )


def test_a_second_file_that_shares_groups_or_copies_with_the_first_says_so():
    table = visits()
    assert "40 of the test file's 80" in run_notes(with_test_file(table[:200], table[160:]))[0]
    assert not run_notes(with_test_file(table[:200], table[200:].drop(columns="id")))
    copied = with_test_file(pd.concat([customers(100)] * 2), customers(100)[:30], target="churn")
    assert "30 of the test file's 30" in run_notes(copied)[0]


def test_a_long_file_is_judged_on_a_sample(monkeypatch):
    monkeypatch.setattr(known_outcomes, "MAX_SAMPLED_ROWS", 1000)
    saved = experiment_on_table(
        customers(), target="churn", features=FEATURES
    ).prediction.saved_model
    short, long = (
        score_file(pd.concat([customers()] * n).to_csv(), saved).prediction_metrics for n in (1, 20)
    )
    assert "random sample" in long.introduction
    assert float(long.metrics[1][1]) == pytest.approx(float(short.metrics[1][1]), abs=0.04)


def test_the_correlations_of_counted_categories():
    table = frequency_table().assign(arm=lambda t: np.where(t.index % 5, "a", "b"))
    figure = correlation_figure(
        experiment_on_table(table, target="town", count="Freq").data.dataset
    )
    repeated = table.loc[table.index.repeat(table.Freq)]
    expected = np.corrcoef(repeated.arm == "b", repeated.ill == "yes")
    assert decode_chart_array(figure["data"][0]["z"]) == pytest.approx(expected.ravel(), abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_test_rows_add_up_and_groups_never_make_them_surer(seed):
    table = customers().assign(w=np.random.default_rng(seed).lognormal(size=300))
    alone = with_test_file(table[:200], table[200:], target="churn", features=FEATURES, weight="w")
    worth = [
        compute_metrics(
            each.evaluation.eval_set, each.evaluation.eval_set.scores(each.training.run.theta), 0.5
        )["Accuracy"].effective_cases
        for each in (alone, alone.with_settings(group="tier"))
    ]
    assert worth[1] <= 1.02 * worth[0] < 100
    assert experiment_on_table(
        table, target="churn", weight="w"
    ).evaluation.eval_set.m == pytest.approx(99)


def test_rows_of_a_second_file_that_are_alike_by_chance_are_not_called_copies():
    table = customers()
    twice = pd.concat([table[:200]] * 2)
    assert not run_notes(with_test_file(twice, table[200:], target="churn", features=["city"]))


def test_latest_rows_of_one_class_are_named():
    table = customers().assign(day=range(300))
    table.loc[190:, "churn"] = "no"
    experiment = experiment_on_table(table, target="churn", features=FEATURES, time="day")
    assert "hold only “no”" in EvaluationView(experiment).warnings[-1]


def test_a_second_file_s_unknown_labels_are_named_and_never_scored():
    table = customers().assign(churn=lambda t: t.churn.map({"yes": "fraud", "no": "not fraud"}))
    later, settings = table[:50].copy(), {"target": "churn", "features": FEATURES}
    later.loc[:9, "churn"] = "pending"
    experiment = with_test_file(table, later, **settings)
    assert experiment.data.split[1].cases.case_count == 40
    assert "Training has no “pending”" in run_notes(experiment)[0]
    with pytest.raises(UserError, match="no “pending” in “churn”, only “not fraud” and “fraud”"):
        _ = with_test_file(table, later[:10], **settings).data.split
