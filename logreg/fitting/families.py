"""The model families: logistic, multinomial and linear regression.

A family is one of the core's losses, together with everything else that depends on the kind of
target. Other code asks the family, and never tests its name.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from logreg.common.notes import Note
from logreg.core.losses import Array, CrossEntropy, LogLoss, Loss, SquaredError, sigmoid

MAX_CLASSES = 50
MIN_PROBABILITY = 1e-12  # stands in for a probability of 0, whose logarithm is infinite


class Family(Loss):
    """A kind of regression: its loss, its link function, its statistics and the words for them.

    The target has two forms. `labels`, shaped (m,), holds a number or the index of a class for each
    row. `y`, shaped (m, k), is the form that the core uses.
    """

    name: str  # the value of the `task` setting, which model files also store
    class_count_range: range  # the numbers of classes that it accepts; only 0 for a numeric target
    has_classes: bool  # classes can be separated; a numeric target has an error variance instead
    is_binary = False  # whether there are exactly two classes
    metric_key: str  # the key of the main metric in the JSON summary

    # The text below is only for display.
    hypothesis_formula: str  # how the prediction h follows from the score z
    loss_formula: str  # the loss of one row
    metric_label: str  # the main metric: accuracy or R²
    null_model_label: str  # the model that ignores all features
    estimation_method_label: str  # how coefficients are estimated when there is no penalty
    effect_label: str  # the measure of a term's effect: an odds ratio or a difference
    wald_statistic_symbol: str  # the symbol for a coefficient divided by its standard error
    nested_test_label: str  # the test that compares a model with a smaller one
    nested_test_symbol: str  # the symbol for that test's statistic
    deviance_label: str  # the measure of what the model leaves unexplained
    r2_label: str  # the measure of the share that it explains
    cases_per_term_label: str  # the measure of how much data there is for each term

    def output_count(self, class_count: int) -> int:
        """Return the number of columns of theta, for a target with this many classes."""
        return 1

    def labels_to_y(self, labels: Array, output_count: int) -> Array:
        """Convert labels, shaped (m,), to the core's y, shaped (m, output_count)."""
        return labels[:, None]

    def y_to_labels(self, y: Array) -> Array:
        """Convert the core's y, shaped (m, k), to labels, shaped (m,)."""
        return y[:, 0]

    def predict_labels(self, predictions: Array, threshold: float) -> Array:
        """Return the label that each row's prediction h implies.

        Only a binary family uses `threshold`: a higher probability means the positive class.
        """
        return self.y_to_labels(predictions)

    @abstractmethod
    def link(self, prediction: Array) -> Any:
        """Return the scores z that give this prediction. This is the inverse of `predict`."""

    @abstractmethod
    def to_response_scale(self, z: Array) -> Array:
        """Convert each entry on its own: log-odds to a probability, or a number to itself."""

    @abstractmethod
    def score_scale(self, y: Array) -> float:
        """Return the rough size of the fitted scores, to which tolerances are proportional."""

    @abstractmethod
    def row_errors(self, predicted_labels: Array, labels: Array) -> Array:
        """Return each row's error: 1 for a wrong class, or the squared residual for a number."""

    @abstractmethod
    def error_scale(self, labels: Array, weights: Array) -> float:
        """Return the s for which 1 − mean(row_errors) / s is the main metric, accuracy or R²."""

    @abstractmethod
    def log_likelihood(self, deviance: float, m: float) -> float:
        """Return the log-likelihood of a fit with this deviance, on rows of total weight `m`."""

    @abstractmethod
    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of each equation of the model, such as "log-odds(ill = yes)"."""

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        """Return the names of the columns that hold probabilities in a file of predictions."""
        return []

    @abstractmethod
    def describe_model(self, target: str, classes: tuple[str, ...]) -> Note:
        """Return a note that names the kind of regression and its target."""

    @abstractmethod
    def describe_coefficients(self, target: str) -> Note:
        """Return a note that says what a coefficient means."""

    @abstractmethod
    def describe_null_model(self) -> Note:
        """Return a note that says what the model without features predicts."""


class LinearFamily(SquaredError, Family):
    """Linear regression, for a numeric target with normally distributed errors."""

    name = "linear"
    class_count_range = range(1)
    has_classes = False
    metric_key = "r2"

    hypothesis_formula = "h = z"
    loss_formula = "½(h − y)²"
    metric_label = "R²"
    null_model_label = "Always the mean"
    estimation_method_label = "least squares"
    effect_label = "difference"
    wald_statistic_symbol = "t"
    nested_test_label = "F"
    nested_test_symbol = "F"
    deviance_label = "Sum of squared errors"
    r2_label = "R²"
    cases_per_term_label = "Rows per term"

    def link(self, prediction: Array) -> Any:
        """Return the prediction itself, because linear regression has the identity link."""
        return prediction

    def to_response_scale(self, z: Array) -> Array:
        """Return the scores themselves, which are already in the target's units."""
        return z

    def score_scale(self, y: Array) -> float:
        """Return the root mean square of y, or 1 if that is 0."""
        return float(np.sqrt(np.einsum("ij,ij", y, y) / len(y))) or 1.0

    @np.errstate(over="ignore")
    def row_errors(self, predicted_labels: Array, labels: Array) -> Array:
        """Return each row's squared residual."""
        return (predicted_labels - labels) ** 2

    def error_scale(self, labels: Array, weights: Array) -> float:
        """Return the target's variance, or NaN if the target is constant and so R² is undefined."""
        deviations = labels - np.average(labels, weights=weights)
        return float(np.average(deviations**2, weights=weights)) if np.ptp(labels) else np.nan

    @np.errstate(divide="ignore")
    def log_likelihood(self, deviance: float, m: float) -> float:
        """Return the normal log-likelihood, with the error variance estimated as deviance / m."""
        return float(-m / 2 * (np.log(2 * np.pi * deviance / m) + 1))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of the model's only equation, which is the target's name."""
        return [target]

    def describe_model(self, target: str, classes: tuple[str, ...]) -> Note:
        return Note("Linear regression for “{target}”.", target=target)

    def describe_coefficients(self, target: str) -> Note:
        return Note(
            "A coefficient is the change in {target} for one unit of its term.", target=target
        )

    def describe_null_model(self) -> Note:
        return Note("Guessing always answers the mean.")


class ClassificationFamily(Family):
    """What logistic and multinomial regression have in common."""

    has_classes = True
    metric_key = "accuracy"

    metric_label = "Accuracy"
    null_model_label = "Always the commonest class"
    estimation_method_label = "maximum likelihood"
    effect_label = "OR"
    wald_statistic_symbol = "z"
    nested_test_label = "Likelihood-ratio"
    nested_test_symbol = "χ²"
    deviance_label = "Deviance"
    r2_label = "McFadden's R²"
    cases_per_term_label = "Events per term"

    def to_response_scale(self, z: Array) -> Any:
        """Convert log-odds to probabilities."""
        return sigmoid(z)

    def score_scale(self, y: Array) -> float:
        """Return 1, which is the typical size of log-odds."""
        return 1.0

    def row_errors(self, predicted_labels: Array, labels: Array) -> Array:
        """Return 1 for each misclassified row, and 0 for the others."""
        return np.asarray(predicted_labels != labels, dtype=np.float64)

    def error_scale(self, labels: Array, weights: Array) -> float:
        """Return 1, because accuracy is simply 1 minus the mean error."""
        return 1.0

    def log_likelihood(self, deviance: float, m: float) -> float:
        """Return the log-likelihood, which for classes is minus half the deviance."""
        return -deviance / 2

    def describe_coefficients(self, target: str) -> Note:
        return Note("A coefficient is in log-odds per unit; its odds ratio is per step.")

    def describe_null_model(self) -> Note:
        return Note("Guessing always answers the commonest class.")


class LogisticFamily(LogLoss, ClassificationFamily):
    """Logistic regression, for two classes. The single score is the second class's log-odds."""

    name = "logistic"
    class_count_range = range(2, 3)
    is_binary = True

    hypothesis_formula = "h = 1 / (1 + exp(−z))"
    loss_formula = "[−y·log h − (1 − y)·log(1 − h)]"

    def predict_labels(self, predictions: Array, threshold: float) -> Array:
        """Return 1 for each row whose probability is above `threshold`, and 0 for the others."""
        return (predictions[:, 0] > threshold).astype(np.float64)

    def link(self, prediction: Array) -> Any:
        """Convert probabilities to log-odds (the logit link)."""
        return np.log(prediction / (1 - prediction))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of the model's only equation: the positive class's log-odds."""
        return [f"log-odds({target} = {classes[1]})"]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return ["probability"]

    def describe_model(self, target: str, classes: tuple[str, ...]) -> Note:
        return Note(
            "Logistic regression for “{target}”, with “{positive}” as the positive class.",
            target=target,
            positive=classes[1],
        )


class MultinomialFamily(CrossEntropy, ClassificationFamily):
    """Multinomial (softmax) regression, for three or more classes, with a score for each."""

    name = "multinomial"
    class_count_range = range(3, MAX_CLASSES + 1)

    hypothesis_formula = "h = exp(z) / Σ exp(z) over the classes"
    loss_formula = "[−y·log h]"

    def output_count(self, class_count: int) -> int:
        """Return the number of columns of theta, which is one for each class."""
        return class_count

    def labels_to_y(self, labels: Array, output_count: int) -> Array:
        """Return the one-hot encoding of the labels, stored column by column like the scores."""
        return np.equal.outer(np.arange(output_count), labels).astype(np.float64).T

    def y_to_labels(self, y: Array) -> Array:
        """Return the index of the largest entry in each row."""
        return np.asarray(y.argmax(axis=1), dtype=np.float64)

    def link(self, prediction: Array) -> Any:
        """Return log-probabilities, which are scores that softmax turns into `prediction`."""
        return np.log(np.maximum(prediction, MIN_PROBABILITY))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of each class's equation: its log-odds against the first class."""
        return [f"log(P({label}) / P({classes[0]}))" for label in classes[1:]]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return [f"probability_{label}" for label in classes]

    def describe_model(self, target: str, classes: tuple[str, ...]) -> Note:
        return Note(
            "Multinomial regression for the {count} classes of “{target}”.",
            count=len(classes),
            target=target,
        )


LOGISTIC = LogisticFamily()
MULTINOMIAL = MultinomialFamily()
LINEAR = LinearFamily()
FAMILIES: dict[str, Family] = {family.name: family for family in (LOGISTIC, MULTINOMIAL, LINEAR)}
