"""Judge whether a target of a few whole numbers holds the codes of classes, or amounts.

Its name may say so. Otherwise the test is whether the order of the numbers carries information:
if it does, a single linear score predicts the target about as well as all the features together.
Both models are linear discriminant analyses, because those need no iterations.
"""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from scipy.special import softmax

from logreg.core import Array
from logreg.data.cases import Indices
from logreg.data.guess.predictors import SAMPLE_ROWS, standardised_predictors
from logreg.data.sampling import stratified_sample
from logreg.data.stats import distinct_values_if_few
from logreg.reading.arrays import Mask
from logreg.reading.table import Column
from logreg.reading.vocabulary import ends_with

MAX_CLASS_CODES = 30
MIN_ROWS_PER_CLASS = 5  # on average
FOLDS = 5
RIDGE = 0.01  # added to the variances of standardised predictors, so that they can be inverted
MIN_PROBABILITY = 0.001  # so that one outlier cannot decide the comparison
# The order carries no information if the single score has this many times the log loss, and that
# is also this much more in absolute terms.
MIN_LOSS_RATIO = 2
MIN_LOSS_DIFFERENCE = 0.1


class ClassEvidence(Enum):
    """What shows that a target's numbers are the codes of classes."""

    NAME = auto()
    NO_ORDER = auto()


def find_class_evidence(target: Column, others: Sequence[Column]) -> ClassEvidence | None:
    """Return why a numeric target of three or more values holds classes, or None if it does not."""
    distinct = distinct_values_if_few(target.values, MAX_CLASS_CODES)
    if target.kind != "number" or distinct is None or len(distinct) < 3 or (distinct % 1).any():
        return None
    rows = np.flatnonzero(~np.isnan(target.values))
    codes = distinct.searchsorted(target.values[rows])
    sizes = np.bincount(codes)
    if sizes.min() < 2 or sizes.mean() < MIN_ROWS_PER_CLASS:
        return None
    if ends_with(target.name, "class_name"):
        return ClassEvidence.NAME

    sample = stratified_sample(codes.astype(np.float64), SAMPLE_ROWS, by_class=True)
    predictors = standardised_predictors(others, rows[sample])
    if predictors.shape[1] < 2:
        return None
    unordered_loss, ordered_loss = _cross_validated_losses(predictors, codes[sample])
    threshold = max(MIN_LOSS_RATIO * unordered_loss, unordered_loss + MIN_LOSS_DIFFERENCE)
    return ClassEvidence.NO_ORDER if ordered_loss > threshold else None


def _cross_validated_losses(predictors: Array, codes: Indices) -> tuple[float, float]:
    """Return the log loss from all the predictors, and from their least-squares score alone."""
    # Dealing the rows out in order of class leaves every class in every training set.
    folds = np.empty(len(codes), np.intp)
    folds[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % FOLDS
    unordered, ordered = np.empty((2, len(codes)))
    for fold in range(FOLDS):
        is_test = folds == fold
        centred = predictors - predictors[~is_test].mean(axis=0)
        train = centred[~is_test]
        slopes = np.linalg.solve(_ridge_covariance(train), train.T @ codes[~is_test] / len(train))
        unordered[is_test] = _discriminant_losses(centred, codes, is_test)
        ordered[is_test] = _discriminant_losses(centred @ slopes[:, None], codes, is_test)
    return float(unordered.mean()), float(ordered.mean())


def _discriminant_losses(predictors: Array, codes: Indices, is_test: Mask) -> Array:
    """Fit a linear discriminant analysis to the other rows, and return each test row's log loss."""
    train, train_codes = predictors[~is_test], codes[~is_test]
    sizes = np.bincount(train_codes)
    means = np.array([train[train_codes == code].mean(axis=0) for code in range(len(sizes))])
    slopes = np.linalg.solve(_ridge_covariance(train - means[train_codes]), means.T)
    intercepts = np.log(sizes) - (means * slopes.T).sum(axis=1) / 2
    probabilities = softmax(predictors[is_test] @ slopes + intercepts, axis=1)
    of_true_class = probabilities[np.arange(len(probabilities)), codes[is_test]]
    return np.asarray(-np.log(np.maximum(of_true_class, MIN_PROBABILITY)))


def _ridge_covariance(centred: Array) -> Array:
    """Return the covariance matrix of centred rows, with `RIDGE` added to its diagonal."""
    return np.asarray(centred.T @ centred / len(centred) + RIDGE * np.eye(centred.shape[1]))
