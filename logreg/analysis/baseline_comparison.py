"""Scores our run, scikit-learn's fit and the null model, and tests whether one beats another.

The null model ignores the features: it always predicts the training rows' majority class or mean.
The evaluation set (`eval_set`) is the test rows, or the training rows if none are held out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from logreg.analysis.baseline import Baseline
from logreg.analysis.metrics import Metrics, auc, compute_metrics
from logreg.analysis.threshold import choose_threshold
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.clusters import design_effect
from logreg.fitting.records import Run
from logreg.settings import ThresholdSettings

# With a class rarer than this, a good model's accuracy may be no better than the null model's.
RARE_CLASS_SHARE = 0.3
# A relative difference in predictions or in squared error that is too small to matter.
NEGLIGIBLE_DIFFERENCE = 1e-3
NEGLIGIBLE_R2_DIFFERENCE = 1e-6


class TrainAndTest(NamedTuple):
    """One metric on the training rows and on the test rows, or NaN where it was not computed."""

    train: float = np.nan
    test: float = np.nan


@dataclass(frozen=True, eq=False)
class ModelScore:
    """How well one model predicts. Figures for the test rows are NaN if there are none.

    Attributes:
        train: The accuracy on the training rows, or R² for a linear model.
        test: The same on the test rows.
        rmses: The root mean squared errors.
        aucs: The AUCs, which are NaN unless a class is rare.
        threshold: The probability above which the model predicts the positive class.
        errors: For each row of the evaluation set, the squared error, or 1 if it is misclassified.
        predictions: For each row of the evaluation set, the probabilities or the predicted number.
    """

    train: float
    test: float
    rmses: TrainAndTest
    aucs: TrainAndTest
    threshold: float
    errors: Array
    predictions: Array


@dataclass(frozen=True)
class ScoreDifference:
    """How much better our model is than another, with the two-sided p-value of the difference."""

    lead: float  # in cases classified correctly or in total squared error; 0 if negligible
    p_value: float


def score_fit(
    fit: Run | Baseline, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> ModelScore:
    """Score a run or scikit-learn's fit on the training rows and on the test rows."""
    return score_weights(fit.theta, train, test, settings)


def score_weights(
    theta: Array, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> ModelScore:
    """Score the model with weights `theta`, at a threshold chosen on the training rows."""
    threshold = choose_threshold(train, theta, settings)
    return _score_model(lambda problem: problem.scores(theta), train, test, threshold)


def score_null_model(train: BlockedProblem, test: BlockedProblem) -> ModelScore:
    """Score the model that always predicts the training rows' majority class or mean."""
    z = train.loss.link(train.mean_y)
    return _score_model(
        lambda problem: np.broadcast_to(z, problem.y.shape), train, test, threshold=0.5
    )


def compute_fit_metrics(fit: Run | Baseline, eval_set: BlockedProblem, threshold: float) -> Metrics:
    """Return all the metrics of a run or of scikit-learn's fit on the evaluation set."""
    return compute_metrics(eval_set, eval_set.scores(fit.theta), threshold)


def rare_class_share(train: BlockedProblem) -> float | None:
    """Return the share of the rarer of two classes if it makes accuracy misleading, else None."""
    share = float(min(train.mean_y[0], 1 - train.mean_y[0]))
    return share if train.loss.is_binary and share < RARE_CLASS_SHARE else None


def are_predictions_equal(eval_set: BlockedProblem, ours: Array, theirs: Array) -> bool:
    """Return whether two models' predictions differ by less than any chart could show."""
    scale = np.sqrt(eval_set.loss.error_scale(eval_set.labels, eval_set.weights))
    return bool(np.abs(ours - theirs).max() <= NEGLIGIBLE_DIFFERENCE * scale)


def compare_scores(
    eval_set: BlockedProblem, ours: ModelScore, theirs: ModelScore
) -> ScoreDifference | None:
    """Test whether our errors differ from another model's. Return None if the models are the same.

    The test is McNemar's exact test for classes, and a paired t-test of the squared errors for a
    linear model. Both divide the sample size by the design effect of any clusters.
    """
    has_classes, weights = eval_set.loss.has_classes, eval_set.weights
    could_be_equal = not has_classes or (ours.errors == theirs.errors).all()
    if could_be_equal and are_predictions_equal(eval_set, ours.predictions, theirs.predictions):
        return None
    gains = theirs.errors - ours.errors
    if not np.isfinite(gains).all():  # our run has diverged
        return ScoreDifference(-np.inf, 0.0)
    scaled_gains = gains / (np.abs(gains).max() or 1)  # so that their squares cannot overflow
    deviations = scaled_gains - weights @ scaled_gains / eval_set.m
    variance_inflation = design_effect(eval_set.clusters, weights, deviations)

    if has_classes:
        wins = round(weights[gains > 0].sum())
        losses = round(weights[gains < 0].sum())
        p_value = _mcnemar_p_value(wins / variance_inflation, losses / variance_inflation)
        return ScoreDifference(wins - losses, p_value)

    lead = weights @ gains
    total_sum_of_squares = eval_set.m * eval_set.loss.error_scale(eval_set.labels, weights)
    is_negligible = (
        abs(lead) <= NEGLIGIBLE_DIFFERENCE * (weights @ theirs.errors)
        or abs(lead) < NEGLIGIBLE_R2_DIFFERENCE * total_sum_of_squares
    )
    p_value = _paired_t_test_p_value(scaled_gains, weights / variance_inflation)
    return ScoreDifference(0.0 if is_negligible else float(lead), p_value)


def _mcnemar_p_value(wins: float, losses: float) -> float:
    """Return twice the binomial tail probability of so uneven a split. It can exceed 1."""
    fewer, more = sorted((wins, losses))
    # The incomplete beta function gives the binomial tail, and accepts fractional counts.
    return float(2 * special.betainc(more, fewer + 1, 0.5))


def _paired_t_test_p_value(differences: Array, weights: Array) -> float:
    """Return the two-sided p-value for the hypothesis that the mean difference is zero."""
    m = weights.sum()
    mean = np.average(differences, weights=weights)
    if m < 2:
        return 1.0
    standard_error = np.sqrt(weights @ (differences - mean) ** 2 / (m - 1) / m)
    if not standard_error:
        return 0.0
    return float(2 * special.stdtr(m - 1, -abs(mean) / standard_error))


@np.errstate(all="ignore")
def _score_model(
    compute_z: Callable[[BlockedProblem], Array],
    train: BlockedProblem,
    test: BlockedProblem,
    threshold: float,
) -> ModelScore:
    """Score the model whose linear predictor for a problem's rows is `compute_z(problem)`."""
    family = train.loss
    has_rare_class = rare_class_share(train) is not None
    main_metrics, rmses, aucs = [], [], []
    problems = [train, test] if len(test.y) else [train]
    for problem in problems:
        z = compute_z(problem)
        predictions = family.predict(z)
        errors = family.row_errors(family.predict_labels(predictions, threshold), problem.labels)
        mean_error = float(problem.weights @ errors) / problem.m
        main_metrics.append(1 - mean_error / family.error_scale(problem.labels, problem.weights))
        rmses.append(mean_error**0.5)
        if has_rare_class:
            aucs.append(auc(problem.labels, z[:, 0], problem.weights).value)
    main_metric = TrainAndTest(*main_metrics)
    return ModelScore(
        train=main_metric.train,
        test=main_metric.test,
        rmses=TrainAndTest(*rmses),
        aucs=TrainAndTest(*aucs),
        threshold=threshold,
        errors=errors,  # from the last problem, which is the evaluation set
        predictions=predictions,
    )
