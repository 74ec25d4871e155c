"""Each lesson's numbers are those of its steps, and each sample opens well."""

import numpy as np
import pytest

from logreg.analysis.bias import PENALTIES
from logreg.fitting.methods import safe_rate
from logreg.lessons import LESSONS
from logreg.samples import find_samples
from logreg.views import comparisons
from logreg.views.training import TrainingView
from tests.tables import coefficients, decoded, on_sample

CLAIMS = {}


def claims(name):
    """The function checks what the lesson says in words, and gives the figures that it quotes."""
    return lambda check: CLAIMS.setdefault(name, check)


@pytest.mark.parametrize("name", find_samples())
def test_a_sample_opens_with_an_optimum_and_beats_guessing(name):
    experiment = on_sample(name, shape="blobs")
    assert experiment.run.cost < 1.1 * experiment.optimum.cost
    assert experiment.run_entry.test > experiment.guess_entry.test + 0.2


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_true_of_its_numbers(name):
    lesson = LESSONS[name]
    steps = [on_sample(lesson.sample, **step.settings) for step in lesson.steps]
    words = " ".join(f"{step.text} {step.answer}" for step in lesson.steps)
    assert [figure for figure in CLAIMS[name](*steps) if figure not in words] == []


def slope(experiment, name):
    return coefficients(experiment.model(experiment.run.theta))[name]


def is_near(experiment):
    return experiment.run.cost < 1.01 * experiment.optimum.cost


@claims("least-squares")
def least_squares(flat, bowl, descent):
    assert slope(flat, "income") == 0
    assert TrainingView(bowl).landscape.weights == (0, 1)
    strides = np.linalg.norm(np.diff(bowl.run_ahead.path, axis=0), axis=1)[:, 0]
    assert (np.diff(strides) < 0).all()
    first, way = bowl.run_ahead.path[1] - bowl.start, bowl.optimum.theta - bowl.start
    assert first == pytest.approx(0.2 * way)
    return f"J = {flat.optimum.cost:,.0f}", f"About {slope(descent, 'income'):.3f}"


@claims("sigmoid")
def sigmoid(flat, gentle, steep):
    best = gentle.changed(start=None, by_hand=False)
    assert steep.run.theta == pytest.approx(5 * best.run.theta, rel=1e-3)
    assert steep.run_entry.train == best.run_entry.train
    assert steep.run.cost > flat.run.cost
    return [f"{each.run.cost:.3f}" for each in (flat, best, steep)]


@claims("by-hand")
def by_hand(ten, held, long):
    assert (ten.run.iterations, held.run.iterations, long.run.status) == (10, 0, "converged")
    ours = held.changed(start=[-1, 3, 1])
    assert ours.run.cost < ten.run.cost
    return [f"{each.run.cost:.3f}" for each in (ten, ours, long)]


@claims("small-rate")
def small_rate(slow, fast):
    assert slow.run.cost > 2 * slow.optimum.cost
    assert is_near(fast)
    assert is_near(slow.changed(iterations=10_000))
    return [f"After {slow.run.iterations} steps"]


@claims("large-rate")
def large_rate(wild, _, tame):
    rises = np.flatnonzero(np.diff(wild.run.costs) > 0)
    assert rises[0] == 0
    assert wild.run.oscillating
    assert wild.run.costs.min() < 1.1 * wild.optimum.cost
    assert wild.run.costs[rises[1] :].max() > wild.run.costs[0]
    assert (np.diff(tame.run.costs) < 0).all()
    return f"falls for {rises[1] - 1} steps", f"Below {safe_rate(tame.problems[0]) - 0.05:.1f}"


@claims("unscaled")
def unscaled(raw, scaled):
    assert raw.run.oscillating
    assert np.linalg.norm(raw.run.theta) < 0.01 * np.linalg.norm(raw.optimum.theta)
    assert is_near(scaled)
    return [f"same {scaled.run.iterations} steps"]


@claims("newton")
def newton(descent, curved):
    assert descent.run.status == curved.run.status == "converged"
    return f"over {descent.run.iterations // 100}00 steps", f"only {curved.run.iterations} steps"


@claims("outlier")
def outlier(*steps):
    clean, _, middle = steps
    assert middle.run.theta[0] < clean.run.theta[0]
    return [f" {slope(each, 'x'):.2f}" for each in steps]


@claims("rings")
def rings(line, ring):
    assert line.run.status == "converged"
    assert line.run_entry.test <= line.guess_entry.test
    assert len(ring.encoded.encoding.terms) == 5
    return [f"{ring.run_entry.test:.0%} of the test rows"]


@claims("overfitting")
def overfitting(free, smooth, curve):
    assert free.run_entry.train == 1 > smooth.run_entry.train
    held, train = (
        decoded(each["y"]) for each in comparisons.bias_and_variance(curve)[0]["data"][:2]
    )
    assert (held - train).argmax() == 0
    assert min(held[-1], train[-1]) > 1.5 * held.min()
    return (
        f"With {len(free.encoded.encoding.terms)} terms", f"Only {free.run_entry.test:.0%}",
        f"and {smooth.run_entry.test:.0%}", f"At {PENALTIES[-1]:,}",
    )  # fmt: skip


@claims("rare")
def rare(first, usual, low):
    def found(experiment, label):
        test = experiment.judged
        called = test.predict(experiment.run.theta)[:, 0] > experiment.settings.threshold
        return called[test.labels == label].sum()

    assert first.dataset.y.mean() == 1 / 20
    return (
        f"gets {first.run_entry.test:.0%} of", f"gets {first.guess_entry.test:.0%} too",
        f"finds {found(usual, 1)} of the {usual.judged.labels.sum():.0f}",
        f"finds {found(low, 1)} of", f"{found(low, 0)} false", f"falls to {low.run_entry.test:.0%}",
    )  # fmt: skip
