"""Poisson regression, for counts. Its loss is in `logreg.core.poisson`."""

from typing import Any

import numpy as np

from logreg.common.notes import Note
from logreg.core import Array
from logreg.core.poisson import PoissonLoss, PoissonProblem
from logreg.core.problem import Penalty, Problem
from logreg.fitting.families.family import (
    MIN_PREDICTION,
    BinaryOutcomes,
    Dispersion,
    Family,
    Metric,
    Wording,
)


class PoissonFamily(PoissonLoss, Family):
    """The score is the logarithm of the expected count."""

    def make_problem(
        self, X: Any, y: Array, weights: Array, penalty: Penalty, offset: Array | None
    ) -> Problem:
        if offset is None:
            offset = np.broadcast_to(0.0, y.shape)
        return PoissonProblem(X, y, weights, self, penalty, offset)

    def link(self, prediction: Array) -> Any:
        return np.log(np.where(prediction > 0, prediction, MIN_PREDICTION))

    @np.errstate(over="ignore")
    def to_response_scale(self, z: Array) -> Array:
        return np.exp(z)

    def prediction_derivatives(self, z: Array, ancillary: Array) -> Any:
        """Return h, which is also the loss's second derivative."""
        return self.hessian(z)

    def pearson_residuals(self, h: Array, y: Array) -> Array:
        return (y - h) / np.sqrt(np.maximum(h, MIN_PREDICTION))

    @np.errstate(all="ignore")
    def row_errors(self, predicted_labels: Array, labels: Array) -> Any:
        """Return each row's deviance, which is twice its loss."""
        return 2 * self.value(np.log(predicted_labels), predicted_labels, labels)

    def log_likelihood(self, deviance: float, labels: Array, weights: Array) -> float:
        """Return the log-likelihood of predicting every count exactly, less half the deviance."""
        from scipy import special  # it is slow to load, and `logreg --help` imports the families

        saturated = special.xlogy(labels, labels) - labels - special.gammaln(labels + 1)
        return float(weights @ saturated - deviance / 2)

    def as_binary_outcomes(self, y: Array) -> BinaryOutcomes:
        """Return every row as a case of class 0, and each count above 0 as one of class 1 too.

        The likelihood rises for ever only in a direction that lowers the scores of zero counts,
        and leaves the other scores as they are.
        """
        all_rows, positive_rows = np.arange(len(y)), np.flatnonzero(y)
        rows = np.append(all_rows, positive_rows)
        labels = np.repeat([0.0, 1.0], [len(all_rows), len(positive_rows)])
        return BinaryOutcomes(rows, labels, indicators=np.empty((len(rows), 0)))

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        return [f"log(expected {target})"]

    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        return []

    def describe_model(self, target: str, classes: tuple[str, ...], exposure: str | None) -> Note:
        if exposure is None:
            return Note("Poisson regression for the count “{target}”.", target=target)
        return Note(
            "Poisson regression for the count “{target}”, with “{exposure}” as the exposure.",
            target=target,
            exposure=exposure,
        )

    def describe_coefficients(self, target: str) -> Note:
        return Note(
            "A coefficient is the change in the logarithm of the rate for one unit of its term. "
            "Its rate ratio is per step."
        )

    def describe_null_model(self) -> Note:
        return Note("Guessing gives every row the overall rate.")


POISSON = PoissonFamily(
    name="poisson",
    class_count_range=range(1),
    has_ordered_classes=False,
    predicts_counts=True,
    is_stratified=False,
    is_quadratic=False,
    # θ = 0 means one event for each unit of exposure, which may be wrong by many powers of ten.
    starts_from_null_model=True,
    can_separate=True,
    supports_firth=False,
    link_name="log",
    effects_are_ratios=True,
    dispersion=Dispersion.AT_LEAST_ONE,
    metrics=(Metric.D2, Metric.MEAN_DEVIANCE, Metric.RMSE, Metric.MAE),
    comparison_metric=Metric.MEAN_DEVIANCE,
    wording=Wording(
        hypothesis_formula="h = exp(z)",
        ancillary_formulas=(),
        loss_formula="[h − y − y·log(h / y)]",
        error_formula="(h − y)",
        metric="D²",
        null_model="Always the overall rate",
        estimation_method="maximum likelihood",
        effect="rate ratio",
        short_effect="rate ratio",
        score_scale="log of the rate",
        deviance="Deviance",
        r2="Deviance explained (D²)",
        cases_per_term="Events per term",
    ),
)
