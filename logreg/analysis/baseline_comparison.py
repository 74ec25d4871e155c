"""Scores our run, scikit-learn's fit and the null model, and tests whether one beats another.

The null model ignores the features: it always predicts the training rows' majority class or mean.
The evaluation set (`eval_set`) is the test rows, or the training rows if none are held out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from logreg.analysis.baseline import Baseline
from logreg.analysis.metrics import Metrics, ScoredRows, auc, compute_metrics, error_scale
from logreg.analysis.threshold import choose_threshold
from logreg.core import Array
from logreg.data.stats import weighted_mean_and_std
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
        train: The accuracy on the training rows, or R² or D² for a numeric target.
        test: The same on the test rows.
        rmses: The root mean squared errors of a numeric target.
        aucs: The AUCs, which are NaN unless a class is rare.
        threshold: The probability above which the model predicts the positive class.
        errors: For each row of the evaluation set, its deviance, or 1 if it is misclassified.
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

    lead: float  # in cases classified correctly or in total deviance; 0 if negligible
    p_value: float


def score_fit(
    fit: Run | Baseline, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> ModelScore:
    """Score a run or scikit-learn's fit on the training rows and on the test rows."""
    threshold = choose_threshold(train, fit.theta, settings)
    return _score_model(partial(fit_scores, fit), train, test, threshold)


def fit_scores(fit: Run | Baseline, problem: BlockedProblem) -> Array:
    """Return the scores z that a run or scikit-learn's fit gives the problem's rows."""
    return fit.scores(problem) if isinstance(fit, Baseline) else problem.scores(fit.theta)


def score_weights(
    theta: Array, train: BlockedProblem, test: BlockedProblem, settings: ThresholdSettings
) -> ModelScore:
    """Score the model with weights `theta`, at a threshold chosen on the training rows."""
    threshold = choose_threshold(train, theta, settings)
    return _score_model(lambda problem: problem.scores(theta), train, test, threshold)


def score_null_model(train: BlockedProblem, test: BlockedProblem) -> ModelScore:
    """Score the model that always predicts the training rows' majority class or mean."""
    return _score_model(lambda problem: problem.null_scores(train), train, test, threshold=0.5)


def compute_fit_metrics(fit: Run | Baseline, eval_set: BlockedProblem, threshold: float) -> Metrics:
    """Return all the metrics of a run or of scikit-learn's fit on the evaluation set."""
    return compute_metrics(eval_set, fit_scores(fit, eval_set), threshold)


def rare_class_share(train: BlockedProblem) -> float | None:
    """Return the share of the rarer of two classes if it makes accuracy misleading, else None."""
    share = float(min(train.mean_y[0], 1 - train.mean_y[0]))
    return share if train.loss.is_binary and share < RARE_CLASS_SHARE else None


def are_predictions_equal(eval_set: BlockedProblem, ours: Array, theirs: Array) -> bool:
    """Return whether two models' predictions differ by less than any chart could show."""
    scale = 1.0  # that of a probability
    if not eval_set.loss.has_classes:
        _, scale = weighted_mean_and_std(eval_set.labels, eval_set.weights)
    return bool(np.abs(ours - theirs).max() <= NEGLIGIBLE_DIFFERENCE * scale)


def compare_scores(
    eval_set: BlockedProblem, ours: ModelScore, theirs: ModelScore
) -> ScoreDifference | None:
    """Test whether our errors differ from another model's. Return None if the models are the same.

    The test is McNemar's exact test for classes, and a paired t-test of the deviances for a
    numeric target. Both divide the sample size by the design effect of any clusters.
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
    null_deviance = eval_set.m * error_scale(eval_set)
    is_negligible = (
        abs(lead) <= NEGLIGIBLE_DIFFERENCE * (weights @ theirs.errors)
        or abs(lead) < NEGLIGIBLE_R2_DIFFERENCE * null_deviance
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
    has_rare_class = rare_class_share(train) is not None
    main_metrics, rmses, aucs = [], [], []
    problems = [train, test] if len(test.y) else [train]
    for problem in problems:
        rows = ScoredRows(problem, compute_z(problem), threshold)
        main_metrics.append(rows.main_metric().value)
        if not problem.loss.has_classes:
            rmses.append(rows.rmse().value)
        if has_rare_class:
            aucs.append(auc(problem.labels, rows.z[:, 0], problem.weights).value)
    main_metric = TrainAndTest(*main_metrics)
    return ModelScore(
        train=main_metric.train,
        test=main_metric.test,
        rmses=TrainAndTest(*rmses),
        aucs=TrainAndTest(*aucs),
        threshold=threshold,
        errors=rows.errors,  # from the last problem, which is the evaluation set
        predictions=rows.predictions,
    )
