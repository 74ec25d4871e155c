import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from sklearn.metrics import roc_auc_score

from logreg.views.train import comparisons
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.training import TrainingView
from tests.tables import (
    customers,
    decode_chart_array,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    villages,
)


def traces(figure):
    return {trace["uid"]: trace for trace in figure["data"]}


def points(trace):
    return np.column_stack([decode_chart_array(trace["x"]), decode_chart_array(trace["y"])])


def inside(outline, spots):
    """By the even-odd rule, over every ring of an outline."""
    x, y = spots.T[:, :, None]
    start, end = outline[:-1].T, outline[1:].T
    with np.errstate(all="ignore"):
        crossing = start[0] + (y - start[1]) * (end[0] - start[0]) / (end[1] - start[1])
    return np.sum(((start[1] > y) != (end[1] > y)) & (x < crossing), axis=1) % 2 == 1


@pytest.mark.parametrize(
    "experiment",
    [
        experiment_on_sample("exams"),
        experiment_on_sample("rings", degree=4, l2=0.5),
        experiment_on_sample("penguins", iterations=3),
        experiment_on_customers(features=("age",)),
        experiment_on_customers(features=("age", "city")),
        experiment_on_customers("tier"),
        experiment_on_customers("tier", features=("age", "income"), degree=2),
    ],
)
def test_each_point_lies_in_the_region_of_its_predicted_class(experiment):
    drawn = traces(TrainingView(experiment).scene(experiment.training.run).figures["scatter"])
    z = (
        experiment.training.encoded.encoding.design_matrix(experiment.data.dataset.values)
        @ experiment.training.run.theta
    )
    z = np.column_stack([0 * z, z]) if z.shape[1] == 1 else z
    is_clear = np.diff(np.sort(z), axis=1)[:, -1] > 0.05
    for uid in (uid for uid in drawn if uid.startswith(("train", "test"))):
        rows = np.searchsorted(
            experiment.data.dataset.lines, decode_chart_array(drawn[uid]["customdata"])
        )
        for label in range(z.shape[1]):
            shaded = inside(points(drawn[f"band{label}_0"]), points(drawn[uid]))
            assert np.array_equal(
                shaded[is_clear[rows]], (z[rows].argmax(axis=1) == label)[is_clear[rows]]
            )
    assert len(points(drawn["mistakes"])) == np.sum(z.argmax(axis=1) != experiment.data.dataset.y)


def test_the_boundary_follows_the_threshold():
    experiment = experiment_on_sample("exams", threshold=0.8)
    drawn = traces(TrainingView(experiment).scene(experiment.training.run).figures["scatter"])
    for uid in ("ours", "theirs"):
        assert experiment.training.model_with(experiment.training.run.theta).predict(
            points(drawn[uid])
        ) == pytest.approx(0.8, abs=1e-3)


def test_a_frame_sent_ahead_is_the_real_run_at_its_rate():
    experiment = experiment_on_sample("exams", iterations=60)
    frames = {frame.value: frame for frame in TrainingView(experiment).learning_rate_frames("cost")}
    assert list(frames) == LearningRateView(experiment).slider_values
    for rate in (0.001, 0.3, 20):
        real = experiment.with_settings(learning_rate=rate)
        scene = TrainingView(real).scene(real.training.run)
        assert frames[rate].readouts["status"] == scene.readouts["status"]
        assert frames[rate].readouts["coefficients"] == scene.readouts["coefficients"]
        assert decode_chart_array(frames[rate].patches["cost"]["train"]["y"]) == pytest.approx(
            real.training.run.costs
        )


def test_the_replay_runs_from_zero_to_the_end():
    experiment = experiment_on_sample("exams", learning_rate=1)
    frames = list(TrainingView(experiment).replay_frames("cost"))
    steps = [frame.value for frame in frames]
    assert steps[:5] == [0, 1, 2, 3, 4]
    assert steps == sorted(set(steps))
    assert steps[-1] == experiment.training.run.iterations
    assert "J = 0.6931" in frames[0].readouts["step"]
    assert frames[0].readouts["theta"] == "0.0,0.0,0.0"


@pytest.mark.parametrize("sample", ["food_spending", "exams"])
def test_the_landscape_holds_the_start_and_the_optimum(sample):
    experiment = experiment_on_sample(sample)
    landscape, problem, goal = (
        TrainingView(experiment).landscape,
        experiment.training.problems[0],
        experiment.training.optimum.theta,
    )
    x, y = landscape.project(goal[None])
    assert x * landscape.axes[0] + y * landscape.axes[1] == pytest.approx(goal)
    assert landscape.x[0] < min(0, x) <= max(0, x) < landscape.x[-1]
    corner = landscape.x[3] * landscape.axes[0] + landscape.y[7] * landscape.axes[1]
    assert landscape.costs[7, 3] == pytest.approx(problem.cost(corner))
    assert bool(landscape.weight_indices) == (sample == "food_spending")


def test_the_best_rate_has_the_lowest_training_cost():
    experiment = experiment_on_sample("exams", iterations=10)
    costs = {
        rate: experiment.with_settings(learning_rate=rate).training.run.cost
        for rate in LearningRateView(experiment).slider_values
    }
    assert LearningRateView(experiment).best_run.learning_rate == min(costs, key=costs.get)


def test_a_large_file_is_drawn_from_a_labelled_sample_and_gets_no_frames_ahead():
    experiment = experiment_on_table(customers(20_000), target="churn", features=("age", "income"))
    assert "of 20,000 rows is drawn" in TrainingView(experiment).scatter_plot.caption
    assert not LearningRateView(experiment).is_cheap_to_precompute
    preview = TrainingView(experiment, is_preview=True, has_baseline=False)
    scene = preview.scene(experiment.training.preview_run(None))
    assert "Preview on 5,0" in scene.readouts["status"]


def test_pinned_runs_are_compared_by_what_differs_and_can_be_restored():
    first = experiment_on_sample("exams", learning_rate=0.1)
    pins = [
        comparisons.pin_run(each, each.settings)
        for each in (first, first.with_settings(learning_rate=2))
    ]
    figure, table = comparisons.compare_pinned_runs(pins)
    assert len(figure["data"]) == 2
    assert "Learning rate" in table
    assert "Degree" not in table
    assert (
        comparisons.restore_pinned_run(
            first.with_settings(degree=3, tab="x").settings, pins[0].settings
        )
        == first.with_settings(tab="x").settings
    )


def test_pins_are_compared_by_what_they_used_and_not_by_what_was_left_to_the_data():
    first = experiment_on_sample("penguins")
    second = first.with_settings(positive="male", features=first.data.roles.features[1:])
    table = comparisons.compare_pinned_runs(
        [comparisons.pin_run(e, e.settings) for e in (first, second)]
    )[1]
    assert "+ species" in table
    assert f"<td>{first.training.run.learning_rate:g}</td>" in table
    assert "Positive" not in table


def test_the_l1_path_ends_with_every_weight_at_zero():
    figure = comparisons.regularization_path_figure(experiment_on_customers(l1=1))
    weights = np.array(
        [decode_chart_array(trace["y"]) for uid, trace in traces(figure).items() if "term" in uid]
    )
    assert not weights[:, 0].any()
    assert weights[:, -1].all()


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize(
    ("side", "settings"),
    [
        ("cost", {"learning_rate": 1e12, "features": ("age",)}),
        ("landscape", {"slice": True, "across": "city", "test_size": 0}),
        ("landscape", {"surface": True, "intercept": False, "features": ("age",)}),
        ("rates", {"iterations": 5, "solver": "sgd"}),
    ],
)
def test_every_figure_is_valid_plotly_and_strict_json(target, side, settings):
    experiment = experiment_on_customers(target, **settings)
    figures = TrainingView(experiment).scene(experiment.training.run, side).figures
    assert set(figures) == {"scatter", side}
    for figure in figures.values():
        go.Figure(json.loads(json.dumps(figure, allow_nan=False)))


def test_auc_stands_beside_accuracy_where_a_class_is_rare():
    table = customers(1000).assign(y=lambda t: 1 * (t.spend > t.spend.quantile(0.95)))
    experiment = experiment_on_table(table, target="y", features=("age", "income"))
    contest = TrainingView(experiment).scene(experiment.training.run).readouts["contest"]
    judged = experiment.evaluation.eval_set
    auc = roc_auc_score(judged.labels, judged.scores(experiment.training.run.theta)[:, 0])
    assert all(part in contest for part in ("Accuracy (AUC)", f"({auc:.3f})", "only 5.1%"))
    balanced = experiment_on_customers()
    assert "AUC" not in TrainingView(balanced).scene(balanced.training.run).readouts["contest"]


@pytest.mark.parametrize("sample", ["exams", "rings", "penguins", "breast_cancer", "food_spending"])
def test_every_sample_opens_on_a_descent_that_can_be_seen(sample):
    experiment = experiment_on_sample(sample)
    figure = TrainingView(experiment).scene(experiment.training.run).figures["cost"]
    axis, (steps, costs) = figure["layout"]["xaxis"], points(traces(figure)["train"]).T
    along = np.log10(steps) if axis["type"] == "log" else steps
    nearly_down = along[np.argmax(costs < costs[-1] + 0.05 * (costs[0] - costs[-1]))]
    assert experiment.training.run.iterations > 20
    assert nearly_down / along[-1] > 0.25


@pytest.mark.parametrize("iterations", [1, 2, 5, 30])
def test_only_whole_steps_are_marked(iterations):
    experiment = experiment_on_sample("food_spending", iterations=iterations)
    axis = (
        TrainingView(experiment).scene(experiment.training.run).figures["cost"]["layout"]["xaxis"]
    )
    assert len(axis["tickvals"]) >= 2
    assert not (np.array(axis["tickvals"]) % 1).any()


def test_the_first_slice_has_the_strongest_features_with_whole_numbers_apart():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "c"])
    table["deck"] = random.integers(1, 4, 400)
    table["y"] = 1 * (3 * (table.deck - 2) + 1.2 * table.c + random.logistic(size=400) > 0)
    picture = TrainingView(experiment_on_table(table, target="y", slice=True)).scatter_plot
    layout = picture.base["layout"]
    assert [layout[name]["title"]["text"] for name in ("xaxis", "yaxis")] == ["deck", "c"]
    drawn = traces(picture.base)["train1"]
    x, rows = (
        decode_chart_array(drawn["x"]),
        decode_chart_array(drawn["customdata"]).astype(int) - 2,
    )
    assert len(set(x)) == len(x)
    assert np.array_equal(np.rint(x), table.deck[rows])


def test_by_hand_each_row_shows_its_share_of_the_loss():
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "y": [1.0, 2.0, 0.0, 5.0]})
    experiment = experiment_on_table(table, target="y", test_size=0, start=[0, 0], by_hand=True)
    scene = TrainingView(experiment).scene(experiment.training.run)
    drawn = traces(scene.figures["scatter"])
    assert drawn["train0"]["hovertext"] == ["3.3%", "13.3%", "0.0%", "83.3%"]
    areas = np.square(drawn["losses"]["marker"]["size"])
    assert areas / areas.sum() == pytest.approx(table.y**2 / 30, abs=1e-3)
    assert "J = 3.750" in scene.readouts["status"]


def test_an_edit_moves_no_axis_and_brings_no_other_row_into_the_picture():
    def drawn(experiment):
        base = TrainingView(experiment).scatter_plot.base
        rows = [
            decode_chart_array(each["customdata"]) for each in base["data"] if "customdata" in each
        ]
        return set(np.concatenate(rows)), base["layout"]["xaxis"]["range"]

    experiment = experiment_on_table(customers(3000), target="churn", features=("age", "income"))
    lines, ends = drawn(experiment)
    gone = int(min(lines))
    edits = [(str(gone), "", ""), ("-1", "age", f"{ends[1] - 0.01}"), ("-1", "churn", "yes")]
    assert drawn(experiment.with_settings(edits=edits)) == (lines - {gone} | {-1}, ends)


def test_a_point_drawn_among_the_pooled_levels_is_pooled():
    experiment = experiment_on_table(villages(), target="y")
    handles = TrainingView(experiment).scatter_plot.base["layout"]["meta"]["handles"]
    (label,) = (each["levels"][-1] for each in handles["axes"] if each["name"] == "town")
    edited = experiment.with_settings(edits=[("-1", "town", label), ("-1", "y", "1")])
    encoding = edited.training.encoded.encoding
    place = [each.name for each in encoding.features].index("town")
    level = encoding.feature_values(edited.data.split[0])[-1, place]
    assert encoding.features[place].levels[int(level)] == "(other)"
