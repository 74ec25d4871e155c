"""These classes hold a fitted model, and the record of how the final model was fitted."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import compute_scores


@dataclass(frozen=True, eq=False)
class Model:
    """An encoding and its weights: enough to predict from the values of the features."""

    target: Target
    encoding: Encoding
    theta: Array  # (terms + 1, outputs), on the scaled terms

    def predict(self, values: Array) -> Array:
        """Return probabilities or numbers, (rows, outputs), for values of (rows, features)."""
        scores = compute_scores(self.encoding.design_matrix(values), self.theta)
        return np.asarray(self.target.family.predict(scores))

    @property
    def relative_theta(self) -> Array:
        """θ, or with more than two classes, each later class's weights minus the first class's."""
        return self.theta[:, 1:] - self.theta[:, :1] if self.target.outputs > 1 else self.theta

    @property
    def coefficients(self) -> Array:
        """`relative_theta` in the file's units, with a row for each of `encoding.term_names`."""
        return np.asarray(self.encoding.unscaling_matrix @ self.relative_theta)

    def label_by_term(self, table: Array) -> dict[str, float] | dict[str, dict[str, float]]:
        """Return an array shaped like `coefficients` as {term: value} or {class: {term: value}}."""
        term_names = self.encoding.term_names
        columns = [dict(zip(term_names, column, strict=True)) for column in table.T.tolist()]
        if self.target.outputs > 1:
            return dict(zip(self.target.classes[1:], columns, strict=True))
        return columns[0]


class FitMethod(StrEnum):
    """How a model's weights were estimated. The values appear in JSON output and in model files."""

    MLE = "mle"  # maximum likelihood, which is least squares for a linear model
    PENALISED = "penalised"  # with an L1 or an L2 penalty
    FIRTH = "firth"  # Firth's penalised likelihood
    RUN = "run"  # wherever a solver's run ended


class MethodUsed(NamedTuple):
    """All that is needed to name a fit's method to the user."""

    method: FitMethod
    # The λ of a penalised fit whose classes are separated or whose terms outnumber its rows.
    fallback_l2: float | None = None


@dataclass(frozen=True, eq=False)
class FinalFit:
    """The model fitted to all the rows given, with the problem that it solves."""

    model: Model
    problem: BlockedProblem
    method: FitMethod
    cost: float
    is_separated: bool = False
    has_more_terms_than_rows: bool = False
    term_notes: tuple[Note, ...] = ()  # on levels that were pooled, terms that were dropped, etc.
    method_notes: tuple[Note, ...] = ()  # where this is not the optimum that was asked for

    @property
    def method_used(self) -> MethodUsed:
        needs_fallback = self.is_separated or self.has_more_terms_than_rows
        if self.method is FitMethod.PENALISED and needs_fallback:
            return MethodUsed(self.method, self.problem.penalty.l2)
        return MethodUsed(self.method)

    @property
    def has_profile_intervals(self) -> bool:
        """Whether intervals come from Firth's profile likelihood, which needs independent cases."""
        return self.method is FitMethod.FIRTH and self.problem.clusters is None

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.term_notes, *self.method_notes)
