"""Linear regression, for a numeric target with normally distributed errors."""

from typing import Any

import numpy as np

from logreg.common.notes import Note
from logreg.core.losses import Array, SquaredError
from logreg.fitting.families.family import Dispersion, Family, Metric, Wording


class LinearFamily(SquaredError, Family):
    """The prediction is the score itself."""

    def link(self, prediction: Array) -> Any:
        return prediction

    def to_response_scale(self, z: Array) -> Array:
        return z

    def prediction_derivatives(self, z: Array, ancillary: Array) -> Array:
        return np.ones((len(z), 1, 1))

    def pearson_residuals(self, h: Array, y: Array) -> Array:
        return y - h

    @np.errstate(over="ignore")
    def row_errors(self, predicted_labels: Array, labels: Array) -> Array:
        """Return each row's squared residual."""
        return (predicted_labels - labels) ** 2

    @np.errstate(divide="ignore")
    def log_likelihood(self, deviance: float, labels: Array, weights: Array) -> float:
        """Return the normal log-likelihood, with the error variance estimated as deviance / m."""
        m = weights.sum()
        return float(-m / 2 * (np.log(2 * np.pi * deviance / m) + 1))

    def as_binary_outcomes(self, y: Array) -> None:
        return None

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        return [target]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return []

    def describe_model(self, target: str, classes: tuple[str, ...], exposure: str | None) -> Note:
        return Note("Linear regression for “{target}”.", target=target)

    def describe_coefficients(self, target: str) -> Note:
        return Note(
            "A coefficient is the change in {target} for one unit of its term.", target=target
        )

    def describe_null_model(self) -> Note:
        return Note("Guessing always answers the mean.")


LINEAR = LinearFamily(
    name="linear",
    class_count_range=range(1),
    has_ordered_classes=False,
    predicts_counts=False,
    is_stratified=False,
    is_quadratic=True,
    starts_from_null_model=False,
    can_separate=False,
    supports_firth=False,
    link_name="identity",
    effects_are_ratios=False,
    dispersion=Dispersion.ESTIMATED,
    metrics=(Metric.R2, Metric.RMSE, Metric.MAE),
    comparison_metric=Metric.RMSE,
    wording=Wording(
        hypothesis_formula="h = z",
        ancillary_formulas=(),
        loss_formula="½(h − y)²",
        error_formula="(h − y)",
        metric="R²",
        null_model="Always the mean",
        estimation_method="least squares",
        effect="difference",
        short_effect="difference",
        score_scale="prediction",
        deviance="Sum of squared errors",
        r2="R²",
        cases_per_term="Rows per term",
    ),
)
