"""Each lesson shows what its text promises, and each sample opens well."""

import pytest

from logreg.lessons import LESSONS
from logreg.samples import find_samples
from tests.tables import on_sample


def variants(name):
    lesson = LESSONS[name]
    return [on_sample(lesson.sample, **lesson.settings | each) for each in lesson.variants.values()]


@pytest.mark.parametrize("name", find_samples())
def test_a_sample_opens_with_an_optimum_and_beats_guessing(name):
    experiment = on_sample(name)
    assert experiment.run.cost < 1.1 * experiment.optimum.cost
    assert experiment.run_entry.test > experiment.guess_entry.test + 0.2


def test_too_small_a_rate():
    slow, fast = variants("small-rate")
    assert slow.run.cost > 1.5 * slow.optimum.cost
    assert fast.run.cost < 1.05 * fast.optimum.cost


def test_too_large_a_rate():
    assert [each.run.oscillating for each in variants("large-rate")] == [True, False]


def test_unscaled_features():
    unscaled, scaled = variants("unscaled")
    assert unscaled.run.oscillating
    assert scaled.run.cost < 1.1 * scaled.optimum.cost


def test_a_line_cannot_fit_rings():
    line, circle = variants("rings")
    assert line.run.status == "converged"
    assert line.run_entry.test < 0.65 < 0.8 < circle.run_entry.test


def test_overfitting():
    free, right, stiff = (each.run_entry for each in variants("overfitting"))
    assert free.train > right.train
    assert right.test > max(free.test, stiff.test)


def test_newton_against_descent():
    newton, descent = (each.run for each in variants("newton"))
    assert newton.iterations < 10 < 200 < descent.iterations
