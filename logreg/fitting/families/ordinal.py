"""Ordinal logistic regression (proportional odds). `logreg.core.ordinal` explains the model."""

from dataclasses import replace
from typing import Any

import numpy as np

from logreg.common.notes import Note
from logreg.core.losses import Array, sigmoid
from logreg.core.ordinal import (
    OrdinalLoss,
    OrdinalProblem,
    cumulative_log_odds,
    cutpoint_derivatives,
)
from logreg.core.problem import Penalty, Problem
from logreg.fitting.families.classification import LOGISTIC, MAX_CLASSES, MulticlassFamily
from logreg.fitting.families.family import MIN_PREDICTION, BinaryOutcomes, Dispersion, Metric

MIN_LIKELIHOOD = 1e-300  # keeps the loss finite if a row's own class has no probability


class OrdinalFamily(OrdinalLoss, MulticlassFamily):
    """There is a score for each cutpoint, and the gap parameters are the ancillary parameters.

    The solvers use `OrdinalProblem`. The methods of `Loss` here serve metrics and diagnostics, and
    their derivatives are with respect to X·θ, which moves all of a row's scores together.
    """

    def value(self, z: Array, h: Array, y: Array) -> Any:
        return -np.log(np.maximum((y * h).sum(axis=-1, keepdims=True), MIN_LIKELIHOOD))

    def gradient(self, h: Array, y: Array) -> Any:
        """Return the probability of the classes above the row's own, less that of those below."""
        at_most = h.cumsum(axis=-1)
        return (y * ((1 - at_most) - (at_most - h))).sum(axis=-1, keepdims=True)

    def hessian(self, z: Array) -> Any:
        """Return the expected second derivative, (1 − Σ h³) / 3."""
        return ((1 - (self.predict(z) ** 3).sum(axis=1)) / 3)[:, None, None]

    def ancillary_count(self, class_count: int) -> int:
        return class_count - 2

    def make_problem(
        self, X: Any, y: Array, weights: Array, penalty: Penalty, offset: Array | None
    ) -> Problem:
        return OrdinalProblem(X, y, weights, self, penalty)

    def to_scores(self, linear_predictor: Array, ancillary: Array) -> Any:
        return cumulative_log_odds(linear_predictor, ancillary)

    def constant_theta(self, z: Array) -> Array:
        distances = np.maximum(-np.diff(z), MIN_PREDICTION)
        return np.append(z[0], np.log(np.expm1(distances)))[:, None]

    def ancillary_gradients(self, z: Array, y: Array, ancillary: Array) -> Any:
        errors = (y[:, :-1] + y[:, 1:]) * (sigmoid(z) - y[:, 1:])
        return -errors @ cutpoint_derivatives(ancillary) - y[:, 1:-1] * sigmoid(-ancillary).T

    def ancillary_curvature(self, y: Array, weights: Array) -> float:
        """Return a bound on the curvature of the total loss in the gap parameters.

        Each row has a curvature of at most ¼ at the cutpoints next to its class, and a gap
        parameter moves the cutpoints above it no faster than itself. The second derivatives of the
        cutpoints and of the gaps' own log losses each add at most ¼ for each row.
        """
        class_weights = weights @ y
        cutpoint_weights = class_weights[:-1] + class_weights[1:]
        moves = np.tri(len(cutpoint_weights), len(cutpoint_weights) - 1, -1)
        steepest = np.linalg.eigvalsh(moves.T * cutpoint_weights @ moves)[-1]
        return float(steepest / 4 + weights.sum() / 2)

    def link(self, prediction: Array) -> Any:
        """Return the log-odds of being above each cutpoint, given each class's probability."""
        prediction = np.maximum(prediction, MIN_PREDICTION)
        below = prediction.cumsum(axis=-1)[..., :-1]
        above = np.flip(np.flip(prediction, -1).cumsum(axis=-1), -1)[..., 1:]
        return np.log(above / below)

    def prediction_derivatives(self, z: Array, ancillary: Array) -> Any:
        score_derivatives = np.column_stack([np.ones(z.shape[1]), -cutpoint_derivatives(ancillary)])
        above = (sigmoid(z) * sigmoid(-z))[:, :, None] * score_derivatives
        # A class's probability is that of being above its lower cutpoint, but not its upper one.
        return -np.diff(above, axis=1, prepend=0, append=0)

    def as_binary_outcomes(self, y: Array) -> BinaryOutcomes:
        """Return a case for each row at each cutpoint next to its class: above it or not."""
        rows, cutpoint = np.nonzero(y[:, :-1] + y[:, 1:])
        indicators = np.equal.outer(cutpoint, np.arange(1, y.shape[1] - 1)).astype(np.float64)
        return BinaryOutcomes(rows, y[rows, cutpoint + 1], indicators)

    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side for each cutpoint: the log-odds of being at or below it."""
        return [f"log-odds({target} ≤ {label})" for label in classes[:-1]]

    def describe_model(self, target: str, classes: tuple[str, ...], exposure: str | None) -> Note:
        return Note(
            "Ordinal logistic regression for the {count} levels of “{target}”, from “{lowest}” to "
            "“{highest}”.",
            count=len(classes),
            target=target,
            lowest=classes[0],
            highest=classes[-1],
        )

    def describe_coefficients(self, target: str) -> Note:
        return Note(
            "A coefficient is the change in the log-odds of a higher level for one unit of its "
            "term. Its odds ratio is per step, and is the same at every cutpoint."
        )


ORDINAL = OrdinalFamily(
    name="ordinal",
    class_count_range=range(3, MAX_CLASSES + 1),
    has_ordered_classes=True,
    predicts_counts=False,
    is_stratified=True,
    is_quadratic=False,
    starts_from_null_model=False,
    can_separate=True,
    supports_firth=False,
    link_name="logit",
    effects_are_ratios=True,
    dispersion=Dispersion.FIXED,
    metrics=(
        Metric.ACCURACY,
        Metric.LEVEL_ERROR,
        Metric.CONCORDANCE,
        Metric.LOG_LOSS,
        Metric.RANKED_PROBABILITY_SCORE,
    ),
    comparison_metric=Metric.LOG_LOSS,
    wording=replace(
        LOGISTIC.wording,
        hypothesis_formula="P(y > k) = 1 / (1 + exp(cₖ − z))",
        ancillary_formulas=(
            "c₁ = 0,  cₖ = cₖ₋₁ + log(1 + exp(gapₖ))",
            "hₖ = P(y > k − 1) − P(y > k)",
        ),
        loss_formula="[−y·log h]",
        error_formula="(P(higher) − P(lower))",
    ),
)
