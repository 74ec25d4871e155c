"""The Train page's pictures, panels and gestures for Poisson and ordinal models."""

import json

import numpy as np
import plotly.graph_objects as go
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from statsmodels.miscmodels.ordinal_model import OrderedModel

from logreg.analysis.dragging import move_boundary, move_curve, scale_scores
from logreg.charts.figure import class_colours
from logreg.fitting.solver_registry import SOLVERS
from logreg.views.train import comparisons
from logreg.views.train.descent_check import check_descent, describe_setup
from logreg.views.train.maths import TEXTBOOK_SETTINGS, MathsView
from logreg.views.train.run_notes import run_notes
from logreg.views.train.training import TrainingView
from tests.tables import RATING_LEVELS, accidents, decode_chart_array, experiment_on_table, ratings
from tests.views.scenes import final_scene, is_inside, points_of, traces_by_uid

ACCIDENTS = accidents()
RATINGS = ratings()
RANKS = RATINGS.rating.map(list(RATING_LEVELS).index).to_numpy()


def poisson(table=ACCIDENTS, **settings):
    defaults = {"target": "crashes", "task": "poisson", "exposure": "years", "features": ["speed"]}
    return experiment_on_table(table, **defaults | settings)


def ordinal(table=RATINGS, **settings):
    defaults = {"target": "rating", "task": "ordinal", "order": RATING_LEVELS}
    return experiment_on_table(table, **defaults | {"features": ["price", "wait"]} | settings)


def scatter_traces(experiment):
    return traces_by_uid(final_scene(experiment).figures["scatter"])


def table_rows(trace):
    """Return the positions in the table of a trace's points. Row 0 is on line 2."""
    return decode_chart_array(trace["customdata"]).astype(int) - 2


def run_model(experiment):
    return experiment.training.model_with(experiment.training.run.theta)


def fit_glm(X):
    family = sm.families.Poisson()
    return sm.GLM(ACCIDENTS.crashes, sm.add_constant(X), family, exposure=ACCIDENTS.years).fit()


def test_the_rate_curve_runs_through_rates_whose_areas_are_exposures():
    figure = final_scene(poisson(test_size=0)).figures["scatter"]
    traces = traces_by_uid(figure)
    intercept, slope = fit_glm(ACCIDENTS.speed).params
    for uid in ("ours", "theirs"):
        speeds, rates = points_of(traces[uid]).T
        assert rates == pytest.approx(np.exp(intercept + slope * speeds), rel=1e-3)
    rows = ACCIDENTS.iloc[table_rows(traces["train0"])]
    assert points_of(traces["train0"])[:, 1] == pytest.approx(rows.crashes / rows.years, rel=1e-6)
    areas = np.square(traces["train0"]["marker"]["size"])
    assert areas / areas.max() == pytest.approx(rows.years / rows.years.max(), abs=0.02)
    assert figure["layout"]["yaxis"]["title"]["text"] == "crashes per unit of years"


def test_with_many_features_predicted_rates_are_drawn_against_actual_ones():
    table = ACCIDENTS.assign(rural=1 * (ACCIDENTS.road == "rural"))
    trace = scatter_traces(poisson(table, features=["speed", "rural"], test_size=0))["train0"]
    counts = np.column_stack([table.crashes, fit_glm(table[["speed", "rural"]]).mu])
    rates = counts / table[["years"]].to_numpy()
    assert points_of(trace) == pytest.approx(rates[table_rows(trace)], rel=1e-3)


@pytest.mark.parametrize("make", [poisson, ordinal])
def test_the_rows_shares_of_the_loss_add_up_to_the_whole(make):
    traces = scatter_traces(make(iterations=0, test_size=0))
    labels = [label for trace in traces.values() for label in trace.get("hovertext", ())]
    assert sum(float(label.strip("<%")) for label in labels) == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"iterations": 4},
        {"features": ["wait"]},
        {"features": ["wait", "venue"]},
        {"features": ["price", "wait", "venue"]},
        {"degree": 3},
        {"splines": ["wait"]},
    ],
)
def test_each_point_lies_in_the_region_of_its_likeliest_level(settings):
    experiment = ordinal(**settings)
    traces = scatter_traces(experiment)
    probabilities = run_model(experiment).predict(experiment.data.dataset.values)
    predicted = probabilities.argmax(axis=1)
    is_clear_of_boundary = np.diff(np.sort(probabilities), axis=1)[:, -1] > 0.02
    for trace in (trace for uid, trace in traces.items() if uid.startswith(("train", "test"))):
        rows = table_rows(trace)
        is_checked = is_clear_of_boundary[rows]
        for level in range(len(RATING_LEVELS)):
            in_region = is_inside(points_of(traces[f"band{level}_0"]), points_of(trace))
            assert np.array_equal(in_region[is_checked], (predicted[rows] == level)[is_checked])
    assert len(points_of(traces["mistakes"])) == np.sum(predicted != RANKS)


def test_our_boundaries_are_parallel_and_scikit_learns_are_its_multinomial_models():
    traces = scatter_traces(ordinal(test_size=0, solver="newton"))
    X = RATINGS[["price", "wait"]].to_numpy()
    slopes = OrderedModel(RANKS, X, distr="logit").fit(method="newton", disp=False).params[:2]
    ours = points_of(traces["ours"])
    lines = np.split(ours, np.flatnonzero(np.isnan(ours[:, 0])))
    assert len(lines) == len(RATING_LEVELS) - 1
    for line in lines:
        assert np.nanstd(line @ slopes) < 1e-3

    theirs = points_of(traces["theirs"])
    multinomial = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(X, RANKS)
    probabilities = np.sort(multinomial.predict_proba(theirs[~np.isnan(theirs[:, 0])]))
    assert probabilities[:, -1] == pytest.approx(probabilities[:, -2], abs=0.01)
    assert traces["theirs"]["name"] == "scikit-learn (multinomial)"


def test_one_feature_gives_each_level_its_probability_curve():
    traces = scatter_traces(ordinal(features=["wait"], test_size=0, solver="newton"))
    fit = OrderedModel(RANKS, RATINGS[["wait"]].to_numpy(), distr="logit").fit(
        method="newton", disp=False
    )
    for level in range(len(RATING_LEVELS)):
        waits, probabilities = points_of(traces[f"curve{level}"]).T
        assert probabilities == pytest.approx(fit.predict(waits[:, None])[:, level], abs=1e-4)


def test_higher_levels_have_darker_colours():
    colours = class_colours(ordinal().data.dataset.target)
    luma = [np.dot(list(bytes.fromhex(colour[1:])), [0.3, 0.59, 0.11]) for colour in colours]
    assert (np.diff(luma) < -10).all()


@pytest.mark.parametrize(
    ("experiment", "label", "reason"),
    [
        (ordinal(), "scikit-learn (multinomial)", "has no ordinal model"),
        (poisson(l1=5), "scikit-learn (no L1)", "takes no L1 penalty"),
    ],
)
def test_a_substitute_baseline_is_named_and_has_no_coefficients(experiment, label, reason):
    readouts = final_scene(experiment).readouts
    assert label in readouts["scores"]
    assert label in readouts["step"]
    assert reason in readouts["scores"]
    assert "scikit-learn" not in readouts["coefficients"]


def test_cutpoints_take_the_place_of_the_intercept():
    html = final_scene(ordinal(test_size=0, solver="newton")).readouts["coefficients"]
    model = OrderedModel(RANKS, RATINGS[["price", "wait"]], distr="logit")
    cutpoints = model.transform_threshold_params(model.fit(method="newton", disp=False).params)
    assert all(f"{cutpoint:#.4g}".lstrip("-") in html for cutpoint in cutpoints[1:-1])
    assert f"cutpoint {RATING_LEVELS[0]}|{RATING_LEVELS[1]}" in html
    assert "intercept" not in html


@pytest.mark.parametrize("make", [poisson, ordinal])
@pytest.mark.parametrize(
    ("side", "settings"),
    [
        ("cost", {"learning_rate": 1e12}),
        ("cost", {"learning_rate": 30, "features": None}),
        ("landscape", {"scaling": "none", "learning_rate": 1}),
        ("landscape", {"surface": True, "features": None, "slice": True, "degree": 2}),
        ("rates", {"iterations": 30}),
        ("rates", {"iterations": 2, "solver": "sgd"}),
    ],
)
def test_every_figure_is_valid_plotly_and_strict_json(make, side, settings):
    experiment = make(**settings)
    figures = final_scene(experiment, side).figures
    assert set(figures) == {"scatter", side}
    for figure in figures.values():
        go.Figure(json.loads(json.dumps(figure, allow_nan=False)))


@pytest.mark.parametrize("make", [poisson, ordinal])
def test_the_sliders_frames_agree_with_real_runs(make):
    experiment = make(iterations=30)
    frames = {frame.value: frame for frame in TrainingView(experiment).learning_rate_frames("cost")}
    for rate in (0.001, 0.03, 1000):
        readouts = final_scene(experiment.with_settings(learning_rate=rate)).readouts
        for name in ("status", "coefficients"):
            assert frames[rate].readouts[name] == readouts[name]


@pytest.mark.parametrize("make", [poisson, ordinal])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_replays_with_its_maths(make, solver):
    experiment = make(solver=solver, iterations=4, l2=1)
    run = experiment.training.run
    *_, last = TrainingView(experiment).replay_frames("maths")
    assert all(f"{weight:#.6g}" in last.readouts["maths"] for weight in run.theta[:, 0])
    table = MathsView(experiment).iteration_table_builder()()
    assert table.filter(like="theta").iloc[-1].to_numpy() == pytest.approx(run.theta[:, 0])


@pytest.mark.parametrize("make", [poisson, ordinal])
def test_the_comparisons_cover_every_solver_term_and_value(make):
    experiment = make(iterations=20, l2=1)
    assert len(comparisons.compare_solvers(experiment).figure["data"]) == len(SOLVERS)
    path = comparisons.regularization_path_figure(experiment)
    names = [trace["name"] for trace in path["data"] if trace["uid"].startswith("term")]
    assert names == list(experiment.settings.features)
    for against in ("train_rows", "l2", "degree"):
        figure, _ = comparisons.learning_curve_chart(experiment.with_settings(against=against))
        errors = decode_chart_array(traces_by_uid(figure)["train"]["y"])
        assert len(errors) > 5
        assert np.isfinite(errors).all()


@pytest.mark.parametrize("make", [poisson, ordinal])
def test_a_large_file_is_previewed_and_drawn_from_a_sample(make):
    experiment = make(accidents(16_000) if make is poisson else ratings(16_000), iterations=5)
    preview = TrainingView(experiment, is_preview=True, has_baseline=False)
    scene = preview.scene(experiment.training.preview_run(None))
    assert "Preview on 5,0" in scene.readouts["status"]
    assert "of 16,000 rows is drawn" in preview.caption


def test_no_sentence_promises_counts_a_safe_rate_or_a_start_at_zero():
    experiment = poisson(learning_rate=50, start=[0, 0])
    scene = final_scene(experiment, "rates")
    assert "no fixed rate is safe" in scene.readouts["status"]
    assert "Start from the null model" in scene.readouts["status"]
    assert traces_by_uid(scene.figures["rates"])["safe"]["name"] == "Estimated limit"
    overall_rate = ACCIDENTS.crashes.sum() / ACCIDENTS.years.sum()
    assert f"from ({np.log(overall_rate):.3f}, 0)" in str(describe_setup(poisson(test_size=0)))


def test_a_diverged_run_loses_to_scikit_learn():
    readouts = final_scene(poisson(learning_rate=1)).readouts
    assert "Diverged" in readouts["status"]
    assert "scikit-learn wins" in readouts["scores"]


def test_a_run_that_overflows_at_once_is_not_drawn_at_its_starting_cost():
    rate = 1000
    experiment = poisson(learning_rate=rate, iterations=50)
    scene = final_scene(experiment, "rates")
    traces = traces_by_uid(scene.figures["rates"])
    rates, costs = points_of(traces["costs"]).T
    drawn_costs = np.append(costs[rates >= rate], points_of(traces["marker"])[:, 1])
    assert drawn_costs.min() > 2 * experiment.training.run.costs[0]


def test_a_level_with_only_zero_counts_is_named():
    table = ACCIDENTS.assign(crashes=ACCIDENTS.crashes * (ACCIDENTS.road != "rural"))
    experiment = poisson(table, features=["speed", "road"], l2=0)
    for text in (final_scene(experiment).readouts["status"], str(run_notes(experiment)[-1])):
        assert "count of 0" in text
        assert "rural" in text


def poisson_cost(theta):
    """Return half the mean deviance, as a student would compute it."""
    means = ACCIDENTS.years * np.exp(theta[0] + theta[1] * ACCIDENTS.speed)
    return sm.families.Poisson().deviance(ACCIDENTS.crashes, means) / 2 / len(means)


def ordinal_probabilities(theta):
    cutpoints = np.r_[-np.inf, 0, np.log1p(np.exp(theta[3:])).cumsum(), np.inf]
    z = theta[0] + RATINGS[["price", "wait"]].to_numpy() @ theta[1:3]
    return np.diff(expit(cutpoints - z[:, None]))


def ordinal_cost(theta):
    return -np.log(ordinal_probabilities(theta)[np.arange(len(RANKS)), RANKS]).mean()


def numerical_gradient(cost, theta):
    steps = 1e-7 * np.eye(len(theta))
    return np.array([cost(theta + step) - cost(theta - step) for step in steps]) / 2e-7


@pytest.mark.parametrize(
    ("make", "cost", "start", "rate"),
    [(poisson, poisson_cost, [0, 0], 2e-5), (ordinal, ordinal_cost, [0] * 5, 1e-3)],
)
def test_a_students_own_descent_is_recognised(make, cost, start, rate):
    experiment = make(**TEXTBOOK_SETTINGS, start=start, learning_rate=rate, iterations=10)

    def feedback(kind, sign=1):
        thetas = [np.array(start, float)]
        for _ in range(10):
            thetas.append(thetas[-1] - rate * numerical_gradient(cost, thetas[-1]))
        numbers = [sign * cost(theta) for theta in thetas] if kind == "costs" else thetas[-1]
        text = ", ".join(f"{number:.4e}" for number in numbers)
        return str(check_descent(experiment, kind, text).note)

    assert feedback("costs").startswith("They match")
    assert feedback("theta").startswith("They match")
    assert "a flipped sign in your cost" in feedback("costs", sign=-1)


def test_the_worked_row_of_a_count_includes_its_exposure():
    maths = MathsView(poisson(**TEXTBOOK_SETTINGS, start=[-1, 0.02], iterations=0))
    row = ACCIDENTS.iloc[0]
    mean = row.years * np.exp(-1 + 0.02 * row.speed)
    worked = maths.readouts(0)["worked"]
    for value in (np.log(row.years), np.log(mean), mean, (mean - row.crashes) * row.speed):
        assert f"{value:#.6g}" in worked
    assert "self.offset" in maths.source_code


def test_the_worked_row_of_a_rating_has_every_levels_probability_and_the_gaps_gradients():
    theta = np.array([1, 0.05, -0.15, 0.5, 1])
    maths = MathsView(ordinal(**TEXTBOOK_SETTINGS, start=theta.tolist(), iterations=0))
    gradient = numerical_gradient(
        lambda theta: -np.log(ordinal_probabilities(theta)[0, RANKS[0]]), theta
    )
    worked = maths.readouts(0)["worked"]
    for value in (*ordinal_probabilities(theta)[0], *gradient[gradient != 0]):
        assert f"{value:#.6g}" in worked
    assert f"gap for {RATING_LEVELS[1]}" in worked
    assert "gap_gradient" in maths.source_code


def test_dragging_the_rate_curve_multiplies_it():
    model = run_model(poisson())
    theta = move_curve(model, 0, x=60, rise=np.log(2), slope=0, intercept=True)
    speeds = np.array([[30.0], [90.0]])
    moved = poisson().training.model_with(theta)
    assert moved.predict(speeds) == pytest.approx(2 * model.predict(speeds))


def test_dragging_moves_all_the_boundaries_and_surer_scales_all_the_scores():
    experiment = ordinal()
    model, model_with = run_model(experiment), experiment.training.model_with
    points = RATINGS[["price", "wait"]].to_numpy()
    motion = np.array([[0.8, -0.6, 5], [0.6, 0.8, -2]])
    moved = model_with(move_boundary(model, (0, 1), motion, intercept=True))
    moved_points = points @ motion[:, :2].T + motion[:, 2]
    assert moved.predict(moved_points) == pytest.approx(model.predict(points))
    surer = model_with(scale_scores(model, 1.25))
    assert surer.scores(points) == pytest.approx(1.25 * model.scores(points))


def test_an_added_point_has_the_exposure_that_the_browser_was_told():
    handles = TrainingView(poisson()).scatter_plot.base["layout"]["meta"]["handles"]
    rate_axis = handles["axes"][1]
    assert rate_axis["exposures"]["2"] == ACCIDENTS.years[0]
    data = poisson(edits=[("2", "", ""), ("-1", "speed", "50"), ("-1", "crashes", "9")]).data
    for dataset in (data.split.train, data.dataset):
        assert dataset.cases.exposures[-1] == rate_axis["added_exposure"]
        assert dataset.cases.exposures[-1] == pytest.approx(ACCIDENTS.years.median())
