"""A task is a loss, and all else that follows from the kind of target: answers and words."""

from typing import Any

import numpy as np

from logreg.core.losses import Array, CrossEntropy, LogLoss, Loss, SquaredError, sigmoid

MAX_CLASSES = 50


class Family(Loss):
    """`labels` are (m,): numbers, or positions in the classes. y is their form in the core."""

    name: str
    class_count_range: range  # how many it takes
    has_classes: bool  # which can separate; without them, errors have a variance to estimate
    is_binary = False

    description_template: str
    hypothesis_formula: str
    loss_formula: str
    metric_label: str
    metric_key: str
    null_prediction_label: str
    estimation_method_label: str
    effect_label: str
    coefficient_help_template: str
    wald_statistic_symbol: str
    nested_test_label: str
    nested_test_symbol: str
    deviance_label: str
    r2_label: str
    cases_per_term_label: str

    def output_count(self, classes: int) -> int:
        """The columns of θ."""
        return 1

    def labels_to_y(self, labels: Array, outputs: int) -> Array:
        return labels[:, None]

    def y_to_labels(self, y: Array) -> Array:
        return y[:, 0]

    def predict_labels(self, predictions: Array, threshold: float) -> Array:
        """The label that each row's prediction comes to."""
        return self.y_to_labels(predictions)

    def link(self, prediction: Array) -> Any:
        """The inverse of `predict`."""
        raise NotImplementedError

    def to_response_scale(self, z: Array) -> Array:
        """Predictions, from each output's number or log-odds."""
        raise NotImplementedError

    def score_scale(self, y: Array) -> float:
        """How large the fitted scores will be, roughly."""
        raise NotImplementedError

    def row_errors(self, answers: Array, labels: Array) -> Array:
        """Of each row. The score is 1 less their mean as a share of `error_scale`."""
        raise NotImplementedError

    def error_scale(self, labels: Array, weights: Array) -> float:
        raise NotImplementedError

    def log_likelihood(self, deviance: float, m: float) -> float:
        raise NotImplementedError

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Of the model's equations."""
        raise NotImplementedError

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return []


class LinearFamily(SquaredError, Family):
    name, class_count_range, has_classes = "linear", range(1), False

    description_template = "Linear regression for “{target}”."
    hypothesis_formula, loss_formula = "h = z", "½(h − y)²"
    metric_label, metric_key = "R²", "r2"
    null_prediction_label = "the mean"
    estimation_method_label = "least squares"
    effect_label = "difference"
    coefficient_help_template = "A coefficient is the change in {target} for one unit of its term."
    wald_statistic_symbol, nested_test_label, nested_test_symbol = "t", "F", "F"
    deviance_label, r2_label, cases_per_term_label = "Sum of squared errors", "R²", "Rows per term"

    def link(self, prediction: Array) -> Any:
        return prediction

    def to_response_scale(self, z: Array) -> Array:
        return z

    def score_scale(self, y: Array) -> float:
        return float(np.sqrt(np.einsum("ij,ij", y, y) / len(y))) or 1.0

    @np.errstate(over="ignore")
    def row_errors(self, answers: Array, labels: Array) -> Array:
        return (answers - labels) ** 2

    def error_scale(self, labels: Array, weights: Array) -> float:
        deviations = labels - np.average(labels, weights=weights)
        return float(np.average(deviations**2, weights=weights)) if np.ptp(labels) else np.nan

    @np.errstate(divide="ignore")
    def log_likelihood(self, deviance: float, m: float) -> float:
        return float(-m / 2 * (np.log(2 * np.pi * deviance / m) + 1))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        return [target]


class ClassificationFamily(Family):
    has_classes = True

    metric_label, metric_key = "Accuracy", "accuracy"
    null_prediction_label = "the commonest class"
    estimation_method_label = "maximum likelihood"
    effect_label = "OR"
    coefficient_help_template = "A coefficient is in log-odds per unit; its odds ratio is per step."
    wald_statistic_symbol, nested_test_label, nested_test_symbol = "z", "Likelihood-ratio", "χ²"
    deviance_label, r2_label, cases_per_term_label = "Deviance", "McFadden's R²", "Events per term"

    def to_response_scale(self, z: Array) -> Any:
        return sigmoid(z)

    def score_scale(self, y: Array) -> float:
        return 1.0

    def row_errors(self, answers: Array, labels: Array) -> Array:
        return np.asarray(answers != labels, dtype=np.float64)

    def error_scale(self, labels: Array, weights: Array) -> float:
        return 1.0

    def log_likelihood(self, deviance: float, m: float) -> float:
        return -deviance / 2


class LogisticFamily(LogLoss, ClassificationFamily):
    name, class_count_range, is_binary = "logistic", range(2, 3), True
    description_template = (
        "Logistic regression for “{target}”, with “{classes[1]}” as the positive class."
    )
    hypothesis_formula, loss_formula = "h = 1 / (1 + exp(−z))", "[−y·log h − (1 − y)·log(1 − h)]"

    def predict_labels(self, predictions: Array, threshold: float) -> Array:
        return (predictions[:, 0] > threshold).astype(np.float64)

    def link(self, prediction: Array) -> Any:
        return np.log(prediction / (1 - prediction))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        return [f"log-odds({target} = {classes[1]})"]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return ["probability"]


class MultinomialFamily(CrossEntropy, ClassificationFamily):
    name, class_count_range = "multinomial", range(3, MAX_CLASSES + 1)
    description_template = "Multinomial regression for the {count} classes of “{target}”."
    hypothesis_formula, loss_formula = "h = exp(z) / Σ exp(z) over the classes", "[−y·log h]"

    def output_count(self, classes: int) -> int:
        return classes

    def labels_to_y(self, labels: Array, outputs: int) -> Array:
        return np.equal.outer(np.arange(outputs), labels).astype(np.float64).T

    def y_to_labels(self, y: Array) -> Array:
        return np.asarray(y.argmax(axis=1), dtype=np.float64)

    def link(self, prediction: Array) -> Any:
        return np.log(np.maximum(prediction, 1e-12))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        return [f"log(P({label}) / P({classes[0]}))" for label in classes[1:]]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return [f"probability_{label}" for label in classes]


LOGISTIC, MULTINOMIAL, LINEAR = LogisticFamily(), MultinomialFamily(), LinearFamily()
FAMILIES: dict[str, Family] = {task.name: task for task in (LOGISTIC, MULTINOMIAL, LINEAR)}
