"""Each lesson's numbers are those of its steps, and each sample opens well."""

import numpy as np
import pytest

from logreg.analysis.learning_curve import L2_VALUES
from logreg.fitting.solver_registry import safe_learning_rate
from logreg.session.lessons import LESSONS
from logreg.session.samples import find_samples
from logreg.views.train import comparisons
from logreg.views.train.training import TrainingView
from tests.tables import coefficients, decode_chart_array, experiment_on_sample

CLAIMS = {}


def claims(name):
    """The function checks what the lesson says in words, and gives the figures that it quotes."""
    return lambda check: CLAIMS.setdefault(name, check)


@pytest.mark.parametrize("name", find_samples())
def test_a_sample_opens_with_an_optimum_and_beats_guessing(name):
    experiment = experiment_on_sample(name, shape="blobs")
    assert experiment.training.run.cost < 1.1 * experiment.training.optimum.cost
    assert experiment.evaluation.run_score.test > experiment.evaluation.guess_score.test + 0.2


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_true_of_its_numbers(name):
    lesson = LESSONS[name]
    steps = [experiment_on_sample(lesson.sample, **step.settings) for step in lesson.steps]
    words = " ".join(f"{step.text} {step.answer}" for step in lesson.steps)
    assert [figure for figure in CLAIMS[name](*steps) if figure not in words] == []


def slope(experiment, name):
    return coefficients(experiment.training.model_with(experiment.training.run.theta))[name]


def is_near(experiment):
    return experiment.training.run.cost < 1.01 * experiment.training.optimum.cost


@claims("least-squares")
def least_squares(flat, bowl, descent):
    assert slope(flat, "income") == 0
    assert TrainingView(bowl).landscape.weight_indices == (0, 1)
    strides = np.linalg.norm(np.diff(bowl.training.lookahead_run.path, axis=0), axis=1)[:, 0]
    assert (np.diff(strides) < 0).all()
    first, way = (
        bowl.training.lookahead_run.path[1] - bowl.training.starting_theta,
        bowl.training.optimum.theta - bowl.training.starting_theta,
    )
    assert first == pytest.approx(0.2 * way)
    return f"J = {flat.training.optimum.cost:,.0f}", f"About {slope(descent, 'income'):.3f}"


@claims("sigmoid")
def sigmoid(flat, gentle, steep):
    best = gentle.with_settings(start=None, by_hand=False)
    assert steep.training.run.theta == pytest.approx(5 * best.training.run.theta, rel=1e-3)
    assert steep.evaluation.run_score.train == best.evaluation.run_score.train
    assert steep.training.run.cost > flat.training.run.cost
    return [f"{each.training.run.cost:.3f}" for each in (flat, best, steep)]


@claims("by-hand")
def by_hand(ten, held, long):
    assert (
        ten.training.run.iterations,
        held.training.run.iterations,
        long.training.run.status,
    ) == (10, 0, "converged")
    ours = held.with_settings(start=[-1, 3, 1])
    assert ours.training.run.cost < ten.training.run.cost
    return [f"{each.training.run.cost:.3f}" for each in (ten, ours, long)]


@claims("small-rate")
def small_rate(slow, fast):
    assert slow.training.run.cost > 2 * slow.training.optimum.cost
    assert is_near(fast)
    assert is_near(slow.with_settings(iterations=10_000))
    return [f"After {slow.training.run.iterations} steps"]


@claims("large-rate")
def large_rate(wild, _, tame):
    rises = np.flatnonzero(np.diff(wild.training.run.costs) > 0)
    assert rises[0] == 0
    assert wild.training.run.is_oscillating
    assert wild.training.run.costs.min() < 1.1 * wild.training.optimum.cost
    assert wild.training.run.costs[rises[1] :].max() > wild.training.run.costs[0]
    assert (np.diff(tame.training.run.costs) < 0).all()
    return (
        f"falls for {rises[1] - 1} steps",
        f"Below {safe_learning_rate(tame.training.problems[0]) - 0.05:.1f}",
    )


@claims("unscaled")
def unscaled(raw, scaled):
    assert raw.training.run.is_oscillating
    assert np.linalg.norm(raw.training.run.theta) < 0.01 * np.linalg.norm(
        raw.training.optimum.theta
    )
    assert is_near(scaled)
    return [f"same {scaled.training.run.iterations} steps"]


@claims("newton")
def newton(descent, curved):
    assert descent.training.run.status == curved.training.run.status == "converged"
    return (
        f"over {descent.training.run.iterations // 100}00 steps",
        f"only {curved.training.run.iterations} steps",
    )


@claims("outlier")
def outlier(*steps):
    clean, _, middle = steps
    assert middle.training.run.theta[0] < clean.training.run.theta[0]
    return [f" {slope(each, 'x'):.2f}" for each in steps]


@claims("rings")
def rings(line, ring):
    assert line.training.run.status == "converged"
    assert line.evaluation.run_score.test <= line.evaluation.guess_score.test
    assert len(ring.training.encoded.encoding.terms) == 5
    return [f"{ring.evaluation.run_score.test:.0%} of the test rows"]


@claims("overfitting")
def overfitting(free, smooth, curve):
    assert free.evaluation.run_score.train == 1 > smooth.evaluation.run_score.train
    held, train = (
        decode_chart_array(each["y"])
        for each in comparisons.learning_curve_chart(curve)[0]["data"][:2]
    )
    assert (held - train).argmax() == 0
    assert min(held[-1], train[-1]) > 1.5 * held.min()
    return (
        f"With {len(free.training.encoded.encoding.terms)} terms", f"Only {free.evaluation.run_score.test:.0%}",
        f"and {smooth.evaluation.run_score.test:.0%}", f"At {L2_VALUES[-1]:,}",
    )  # fmt: skip


@claims("rare")
def rare(first, usual, low):
    def found(experiment, label):
        test = experiment.evaluation.eval_set
        called = test.predict(experiment.training.run.theta)[:, 0] > experiment.settings.threshold
        return called[test.labels == label].sum()

    assert first.data.dataset.y.mean() == 1 / 20
    return (
        f"gets {first.evaluation.run_score.test:.0%} of", f"gets {first.evaluation.guess_score.test:.0%} too",
        f"finds {found(usual, 1)} of the {usual.evaluation.eval_set.labels.sum():.0f}",
        f"finds {found(low, 1)} of", f"{found(low, 0)} false", f"falls to {low.evaluation.run_score.test:.0%}",
    )  # fmt: skip
