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
    """Register a function that checks the named lesson.

    The function takes an experiment for each step, and asserts what the lesson says in words. It
    returns the figures that the lesson must quote.
    """
    return lambda check: CLAIMS.setdefault(name, check)


@pytest.mark.parametrize("name", find_samples())
def test_a_sample_opens_with_an_optimum_and_beats_guessing(name):
    experiment = experiment_on_sample(name, shape="blobs")
    assert experiment.training.run.cost < 1.1 * experiment.training.optimum.cost
    assert experiment.evaluation.run_score.test > experiment.evaluation.null_score.test + 0.2


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_true_of_its_numbers(name):
    lesson = LESSONS[name]
    steps = [experiment_on_sample(lesson.sample, **step.settings) for step in lesson.steps]
    words = " ".join(f"{step.text} {step.answer}" for step in lesson.steps)
    assert [figure for figure in CLAIMS[name](*steps) if figure not in words] == []


def fitted_coefficient(experiment, name):
    """Return the coefficient of the named feature at the end of the run."""
    return coefficients(experiment.training.model_with(experiment.training.run.theta))[name]


def is_near_optimum(experiment):
    """Return whether the run ends with a cost within 1% of the optimum."""
    return experiment.training.run.cost < 1.01 * experiment.training.optimum.cost


@claims("least-squares")
def least_squares(flat, on_landscape, descent):
    assert fitted_coefficient(flat, "income") == 0
    assert TrainingView(on_landscape).landscape.weight_indices == (0, 1)
    step_lengths = np.linalg.norm(
        np.diff(on_landscape.training.lookahead_run.path, axis=0), axis=1
    )[:, 0]
    assert (np.diff(step_lengths) < 0).all()
    first, to_optimum = (
        on_landscape.training.lookahead_run.path[1] - on_landscape.training.starting_theta,
        on_landscape.training.optimum.theta - on_landscape.training.starting_theta,
    )
    assert first == pytest.approx(0.2 * to_optimum)
    return (
        f"J = {flat.training.optimum.cost:,.0f}",
        f"About {fitted_coefficient(descent, 'income'):.3f}",
    )


@claims("sigmoid")
def sigmoid(flat, gentle, steep):
    best = gentle.with_settings(start=None, by_hand=False)
    assert steep.training.run.theta == pytest.approx(5 * best.training.run.theta, rel=1e-3)
    assert steep.evaluation.run_score.train == best.evaluation.run_score.train
    assert steep.training.run.cost > flat.training.run.cost
    return [f"{experiment.training.run.cost:.3f}" for experiment in (flat, best, steep)]


@claims("by-hand")
def by_hand(ten, held, long):
    assert (
        ten.training.run.iterations,
        held.training.run.iterations,
        long.training.run.status,
    ) == (10, 0, "converged")
    by_hand_fit = held.with_settings(start=[-1, 3, 1])
    assert by_hand_fit.training.run.cost < ten.training.run.cost
    return [f"{experiment.training.run.cost:.3f}" for experiment in (ten, by_hand_fit, long)]


@claims("small-rate")
def small_rate(slow, fast):
    assert slow.training.run.cost > 2 * slow.training.optimum.cost
    assert is_near_optimum(fast)
    assert is_near_optimum(slow.with_settings(iterations=10_000))
    return [f"After {slow.training.run.iterations} steps"]


@claims("large-rate")
def large_rate(oscillating, _, stable):
    rises = np.flatnonzero(np.diff(oscillating.training.run.costs) > 0)
    assert rises[0] == 0
    assert oscillating.training.run.is_oscillating
    assert oscillating.training.run.costs.min() < 1.1 * oscillating.training.optimum.cost
    assert oscillating.training.run.costs[rises[1] :].max() > oscillating.training.run.costs[0]
    assert (np.diff(stable.training.run.costs) < 0).all()
    return (
        f"falls for {rises[1] - 1} steps",
        f"Below {safe_learning_rate(stable.training.problems[0]) - 0.05:.1f}",
    )


@claims("unscaled")
def unscaled(raw, scaled):
    assert raw.training.run.is_oscillating
    assert np.linalg.norm(raw.training.run.theta) < 0.01 * np.linalg.norm(
        raw.training.optimum.theta
    )
    assert is_near_optimum(scaled)
    return [f"same {scaled.training.run.iterations} steps"]


@claims("newton")
def newton(descent, with_newton):
    assert descent.training.run.status == with_newton.training.run.status == "converged"
    return (
        f"over {descent.training.run.iterations // 100}00 steps",
        f"only {with_newton.training.run.iterations} steps",
    )


@claims("outlier")
def outlier(*steps):
    clean, _, middle = steps
    assert middle.training.run.theta[0] < clean.training.run.theta[0]
    return [f" {fitted_coefficient(experiment, 'x'):.2f}" for experiment in steps]


@claims("rings")
def rings(line, ring):
    assert line.training.run.status == "converged"
    assert line.evaluation.run_score.test <= line.evaluation.null_score.test
    assert len(ring.training.encoded.encoding.terms) == 5
    return [f"{ring.evaluation.run_score.test:.0%} of the test rows"]


@claims("overfitting")
def overfitting(free, smooth, curve):
    assert free.evaluation.run_score.train == 1 > smooth.evaluation.run_score.train
    held, train = (
        decode_chart_array(experiment["y"])
        for experiment in comparisons.learning_curve_chart(curve)[0]["data"][:2]
    )
    assert (held - train).argmax() == 0
    assert min(held[-1], train[-1]) > 1.5 * held.min()
    return (
        f"With {len(free.training.encoded.encoding.terms)} terms",
        f"Only {free.evaluation.run_score.test:.0%}",
        f"and {smooth.evaluation.run_score.test:.0%}",
        f"At {L2_VALUES[-1]:,}",
    )


@claims("rare")
def rare(first, usual, low):
    def count_positives(experiment, label):
        """Return how many test rows of this class the run predicts to be positive."""
        test = experiment.evaluation.eval_set
        is_positive = (
            test.predict(experiment.training.run.theta)[:, 0] > experiment.settings.threshold
        )
        return is_positive[test.labels == label].sum()

    assert first.data.dataset.y.mean() == 1 / 20
    return (
        f"gets {first.evaluation.run_score.test:.0%} of",
        f"gets {first.evaluation.null_score.test:.0%} too",
        f"finds {count_positives(usual, 1)} of the {usual.evaluation.eval_set.labels.sum():.0f}",
        f"finds {count_positives(low, 1)} of",
        f"{count_positives(low, 0)} false",
        f"falls to {low.evaluation.run_score.test:.0%}",
    )


@claims("counts")
def counts(line, without_exposure, with_exposure):
    assert without_exposure.data.dataset.target.exposure is None
    dataset = with_exposure.data.dataset
    assert np.corrcoef(dataset.values[:, 0], dataset.cases.exposures)[0, 1] < -0.3
    count_slope = fitted_coefficient(without_exposure, "age")
    return (
        f"predicts −{-fitted_coefficient(line, 'intercept'):.1f} ",
        f"exp({count_slope:.3f}), which is {np.exp(count_slope):.2f}",
        f"rate by {np.exp(fitted_coefficient(with_exposure, 'age')):.2f}",
    )


@claims("ordered")
def ordered(multinomial, ordinal, narrowed):
    def predicted_levels(experiment):
        training = experiment.training
        return set(training.problems.train.predict(training.run.theta).argmax(axis=1))

    boundary_normals = np.diff(multinomial.training.run.theta[1:], axis=1)
    assert np.ptp(np.degrees(np.arctan2(*boundary_normals))) > 10
    theta = ordinal.training.run.theta
    assert narrowed.training.run.theta[:-1] == pytest.approx(theta[:-1], abs=0.005)
    assert predicted_levels(narrowed) == {0, 1, 3}
    assert predicted_levels(narrowed.with_settings(by_hand=False)) == {0, 1, 2, 3}
    return (
        f"{multinomial.training.run.theta.size} in all",
        f"only {theta.size} weights",
        f"by {np.exp(fitted_coefficient(ordinal, 'wait_minutes')):.2f}",
        f"from {theta[-1, 0]:.2f} to 0",
    )
