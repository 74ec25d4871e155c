"""Logistic and multinomial regression, and what all the models of classes have in common."""

from dataclasses import replace
from typing import Any

import numpy as np

from logreg.common.notes import Note
from logreg.core.losses import Array, CrossEntropy, LogLoss, sigmoid
from logreg.fitting.families.family import (
    MIN_PREDICTION,
    BinaryOutcomes,
    Dispersion,
    Family,
    Metric,
    Wording,
)

MAX_CLASSES = 50


class ClassificationFamily(Family):
    """The predictions are the probabilities of classes, and the loss is −log h of the true one."""

    def to_response_scale(self, z: Array) -> Any:
        """Convert log-odds to probabilities."""
        return sigmoid(z)

    def pearson_residuals(self, h: Array, y: Array) -> Array:
        return (y - h) / np.sqrt(np.maximum(h * (1 - h), MIN_PREDICTION))

    def row_errors(self, predicted_labels: Array, labels: Array) -> Array:
        """Return 1 for each misclassified row, and 0 for the others."""
        return np.asarray(predicted_labels != labels, dtype=np.float64)

    def log_likelihood(self, deviance: float, labels: Array, weights: Array) -> float:
        """Return the log-likelihood, which for classes is minus half the deviance."""
        return -deviance / 2

    def describe_coefficients(self, target: str) -> Note:
        return Note("A coefficient is in log-odds per unit; its odds ratio is per step.")

    def describe_null_model(self) -> Note:
        return Note("Guessing always answers the commonest class.")


class MulticlassFamily(ClassificationFamily):
    """There are three or more classes, and y and h have a column for each."""

    def labels_to_y(self, labels: Array, class_count: int) -> Array:
        """Return the one-hot encoding of the labels, stored column by column like the scores."""
        return np.equal.outer(np.arange(class_count), labels).astype(np.float64).T

    def y_to_labels(self, y: Array) -> Array:
        """Return the index of the largest entry in each row."""
        return np.asarray(y.argmax(axis=1), dtype=np.float64)

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return [f"probability_{label}" for label in classes]


class LogisticFamily(LogLoss, ClassificationFamily):
    """Logistic regression, for two classes. The single score is the second class's log-odds."""

    def predict_labels(self, predictions: Array, threshold: float) -> Array:
        """Return 1 for each row whose probability is above `threshold`, and 0 for the others."""
        return (predictions[:, 0] > threshold).astype(np.float64)

    def link(self, prediction: Array) -> Any:
        """Convert probabilities to log-odds (the logit link)."""
        return np.log(prediction / (1 - prediction))

    def prediction_derivatives(self, z: Array, ancillary: Array) -> Any:
        """Return h·(1 − h), which is also the loss's second derivative."""
        return self.hessian(z)

    def as_binary_outcomes(self, y: Array) -> BinaryOutcomes | None:
        return None

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of the model's only equation: the positive class's log-odds."""
        return [f"log-odds({target} = {classes[1]})"]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return ["probability"]

    def describe_model(self, target: str, classes: tuple[str, ...], exposure: str | None) -> Note:
        return Note(
            "Logistic regression for “{target}”, with “{positive}” as the positive class.",
            target=target,
            positive=classes[1],
        )


class MultinomialFamily(CrossEntropy, MulticlassFamily):
    """Multinomial (softmax) regression, with a score for each class."""

    def output_count(self, class_count: int) -> int:
        """Return the number of columns of theta, which is one for each class."""
        return class_count

    def link(self, prediction: Array) -> Any:
        """Return log-probabilities, which are scores that softmax turns into `prediction`."""
        return np.log(np.maximum(prediction, MIN_PREDICTION))

    def prediction_derivatives(self, z: Array, ancillary: Array) -> Any:
        """Return the loss's Hessian, without the first class's score, which is held at zero."""
        return self.hessian(z)[:, :, 1:]

    def as_binary_outcomes(self, y: Array) -> BinaryOutcomes | None:
        return None

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of each class's equation: its log-odds against the first class."""
        return [f"log(P({label}) / P({classes[0]}))" for label in classes[1:]]

    def describe_model(self, target: str, classes: tuple[str, ...], exposure: str | None) -> Note:
        return Note(
            "Multinomial regression for the {count} classes of “{target}”.",
            count=len(classes),
            target=target,
        )


LOGISTIC = LogisticFamily(
    name="logistic",
    class_count_range=range(2, 3),
    has_ordered_classes=False,
    predicts_counts=False,
    is_stratified=True,
    is_quadratic=False,
    starts_from_null_model=False,
    can_separate=True,
    supports_firth=True,
    link_name="logit",
    effects_are_ratios=True,
    dispersion=Dispersion.FIXED,
    metrics=(Metric.ACCURACY, Metric.AUC, Metric.LOG_LOSS, Metric.BRIER_SCORE),
    comparison_metric=Metric.LOG_LOSS,
    wording=Wording(
        hypothesis_formula="h = 1 / (1 + exp(−z))",
        ancillary_formulas=(),
        loss_formula="[−y·log h − (1 − y)·log(1 − h)]",
        error_formula="(h − y)",
        metric="Accuracy",
        null_model="Always the commonest class",
        estimation_method="maximum likelihood",
        effect="odds ratio",
        short_effect="OR",
        score_scale="log-odds",
        deviance="Deviance",
        r2="McFadden's R²",
        cases_per_term="Events per term",
    ),
)

MULTINOMIAL = MultinomialFamily(
    name="multinomial",
    class_count_range=range(3, MAX_CLASSES + 1),
    has_ordered_classes=False,
    predicts_counts=False,
    is_stratified=True,
    is_quadratic=False,
    starts_from_null_model=False,
    can_separate=True,
    supports_firth=False,
    link_name="logit",
    effects_are_ratios=True,
    dispersion=Dispersion.FIXED,
    metrics=(Metric.ACCURACY, Metric.LOG_LOSS, Metric.BRIER_SCORE),
    comparison_metric=Metric.LOG_LOSS,
    wording=replace(
        LOGISTIC.wording,
        hypothesis_formula="h = exp(z) / Σ exp(z) over the classes",
        loss_formula="[−y·log h]",
    ),
)
