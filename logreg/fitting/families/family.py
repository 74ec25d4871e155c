"""`Family` declares all that the rest of the program may need to know about a kind of regression.

No fact has a default, so a family that omits one cannot be created. The methods that do have a
default describe the shape of the simplest model: one score for each row, z = X·θ.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from logreg.common.notes import Note
from logreg.core.losses import Array, Loss
from logreg.core.problem import Penalty, Problem
from logreg.fitting.design_matrix import DesignMatrix, IntArray

MIN_PREDICTION = 1e-12  # stands in for a probability or a rate of 0, whose logarithm is infinite


class Metric(Enum):
    """A measure of how good predictions are. `logreg.analysis.metrics` computes each."""

    ACCURACY = auto()
    AUC = auto()
    LOG_LOSS = auto()
    BRIER_SCORE = auto()
    CONCORDANCE = auto()
    LEVEL_ERROR = auto()  # the mean distance between the predicted and the actual class
    RANKED_PROBABILITY_SCORE = auto()
    R2 = auto()
    D2 = auto()  # the share of the deviance that is explained
    MEAN_DEVIANCE = auto()
    RMSE = auto()
    MAE = auto()


class Dispersion(Enum):
    """How a family gets the dispersion, the factor in the variance of every coefficient."""

    FIXED = auto()  # it is 1
    ESTIMATED = auto()  # it is a parameter of the model: the variance of the errors
    AT_LEAST_ONE = auto()  # it is estimated if the data are overdispersed, and is otherwise 1


class BinaryOutcomes(NamedTuple):
    """Cases of two classes that stand in for a target's rows, in the check for separation."""

    rows: IntArray  # the row that each case comes from
    labels: Array  # 1 if a higher score fits the case better, and 0 if a lower one does
    indicators: Array  # further columns of X, for any ancillary parameters


@dataclass(frozen=True, kw_only=True)
class Wording:
    """A family's formulas and terms, which are only for display."""

    hypothesis_formula: str  # how the prediction h follows from the score z
    ancillary_formulas: tuple[str, ...]  # the rest of the hypothesis, if z alone does not give h
    loss_formula: str  # the loss of one row
    error_formula: str  # the derivative of that loss with respect to z
    metric: str  # the main metric
    null_model: str  # the model that ignores all features
    estimation_method: str  # how coefficients are estimated when there is no penalty
    effect: str  # the measure of a term's effect, such as "odds ratio"
    short_effect: str  # the same in a table's heading, such as "OR"
    score_scale: str  # the quantity that is linear in the terms, such as "log-odds"
    deviance: str  # the measure of what the model leaves unexplained
    r2: str  # the measure of the share that it explains
    cases_per_term: str  # the measure of how much data there is for each term


@dataclass(frozen=True, kw_only=True, eq=False)
class Family(Loss, ABC):
    """A kind of regression: its loss, its link function, its statistics and the words for them.

    The target has two forms. `labels`, shaped (m,), holds a number or the index of a class for each
    row. `y` is the form that the core uses, and has the shape of the predictions h.

    The first rows of theta multiply the columns of X. Any later rows are *ancillary parameters*,
    which belong to no column and are not penalised.
    """

    name: str  # the value of the `task` setting, which model files also store

    # The target.
    class_count_range: range  # the numbers of classes that it accepts; only 0 for a numeric target
    has_ordered_classes: bool  # the model then reports cutpoints in place of an intercept
    predicts_counts: bool  # the target is a whole number from 0 up, and may have an exposure
    is_stratified: bool  # whether splits and samples keep the share of each value of the target

    # Fitting.
    is_quadratic: bool  # one Newton step then reaches the optimum
    starts_from_null_model: bool  # if not, a solver starts from θ = 0
    can_separate: bool  # whether the likelihood may have no finite maximum
    supports_firth: bool

    # Inference and evaluation.
    link_name: str  # "identity", "log" or "logit": what `to_response_scale` is the inverse of
    effects_are_ratios: bool  # an effect is reported as e to the power of the change in the score
    dispersion: Dispersion
    metrics: tuple[Metric, ...]  # the first is the main one, which is 1 for perfect predictions
    comparison_metric: Metric  # the cross-validated loss by which models are compared

    wording: Wording

    @property
    def has_classes(self) -> bool:
        """Whether the target is a class, and so the predictions are probabilities."""
        return 0 not in self.class_count_range

    @property
    def has_unordered_classes(self) -> bool:
        return self.has_classes and not self.has_ordered_classes

    @property
    def is_binary(self) -> bool:
        """Whether there are exactly two classes, and so a positive class and a threshold."""
        return self.class_count_range == range(2, 3)

    @property
    def has_bounded_curvature(self) -> bool:
        """Whether some fixed learning rate is safe at every theta."""
        return bool(np.isfinite(self.max_curvature))

    @property
    def has_identity_link(self) -> bool:
        """Whether the score is in the target's own units."""
        return self.link_name == "identity"

    @property
    def main_metric(self) -> Metric:
        return self.metrics[0]

    @property
    def metric_key(self) -> str:
        """The key of the main metric in the JSON summary."""
        return self.main_metric.name.lower()

    # The shape of the model

    def output_count(self, class_count: int) -> int:
        """Return the number of columns of theta, for a target with this many classes."""
        return 1

    def ancillary_count(self, class_count: int) -> int:
        """Return the number of ancillary parameters, for a target with this many classes."""
        return 0

    def labels_to_y(self, labels: Array, class_count: int) -> Array:
        """Convert labels, shaped (m,), to the core's y."""
        return labels[:, None]

    def y_to_labels(self, y: Array) -> Array:
        """Convert the core's y to labels, shaped (m,)."""
        return y[:, 0]

    def make_problem(
        self, X: Any, y: Array, weights: Array, penalty: Penalty, offset: Array | None
    ) -> Problem:
        """Return the core's problem for these rows. A family of counts must use the `offset`."""
        assert offset is None
        return Problem(X, y, weights, self, penalty)

    @np.errstate(all="ignore")  # theta may come from a diverged run
    def scores(self, X: DesignMatrix, theta: Array) -> Array:
        """Return the scores z of these rows. For counts, they are for an exposure of 1."""
        coefficients, ancillary = np.split(theta, [X.shape[1]], axis=-2)
        return self.to_scores(X @ coefficients, ancillary)

    def to_scores(self, linear_predictor: Array, ancillary: Array) -> Array:
        """Return the scores z, given X·θ and the ancillary parameters."""
        return linear_predictor

    def constant_theta(self, z: Array) -> Array:
        """Return the intercepts and the ancillary parameters that give every row the scores z."""
        return z[None]

    def predict_labels(self, predictions: Array, threshold: float) -> Array:
        """Return the label that each row's prediction h implies.

        Only a binary family uses `threshold`: a higher probability means the positive class.
        """
        return self.y_to_labels(predictions)

    def ancillary_gradients(self, z: Array, y: Array, ancillary: Array) -> Array:
        """Return the derivative of each row's loss with respect to each ancillary parameter."""
        return np.empty((len(y), 0))

    def ancillary_curvature(self, y: Array, weights: Array) -> float:
        """Return the most that the ancillary parameters add to the total loss's curvature."""
        return 0.0

    # Its statistics

    @abstractmethod
    def link(self, prediction: Array) -> Any:
        """Return the scores z that give this prediction. This is the inverse of `predict`."""

    @abstractmethod
    def to_response_scale(self, z: Array) -> Array:
        """Apply the inverse link to each entry on its own, as from log-odds to a probability."""

    @abstractmethod
    def prediction_derivatives(self, z: Array, ancillary: Array) -> Array:
        """Return the derivatives of each row's predictions h, for the delta method.

        The axes are the rows, the columns of h, and what varies: first each column of X·θ that is
        estimated, and then each ancillary parameter.
        """

    @abstractmethod
    def pearson_residuals(self, h: Array, y: Array) -> Array:
        """Return y − h, divided by the standard deviation that y has if the dispersion is 1."""

    @abstractmethod
    def row_errors(self, predicted_labels: Array, labels: Array) -> Array:
        """Return each row's error for the main metric: 1 for a wrong class, or else a deviance."""

    @abstractmethod
    def log_likelihood(self, deviance: float, labels: Array, weights: Array) -> float:
        """Return the log-likelihood of a fit to these rows that has this deviance."""

    @abstractmethod
    def as_binary_outcomes(self, y: Array) -> BinaryOutcomes | None:
        """Return cases of two classes that are separated exactly when this target has no optimum.

        The result is None if the target needs no such stand-in: it has a score for each class, or
        it cannot separate.
        """

    # Its words

    @abstractmethod
    def equation_left_sides(self, target: str, classes: tuple[str, ...]) -> list[str]:
        """Return the left side of each equation of the model, such as "log-odds(ill = yes)"."""

    @abstractmethod
    def probability_column_names(self, classes: tuple[str, ...]) -> list[str]:
        """Return the names of the columns that hold probabilities in a file of predictions."""

    @abstractmethod
    def describe_model(self, target: str, classes: tuple[str, ...], exposure: str | None) -> Note:
        """Return a note that names the kind of regression and its target."""

    @abstractmethod
    def describe_coefficients(self, target: str) -> Note:
        """Return a note that says what a coefficient means."""

    @abstractmethod
    def describe_null_model(self) -> Note:
        """Return a note that says what the model without features predicts."""
