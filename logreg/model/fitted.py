"""These classes hold a fitted model, and the record of how the final model was fitted."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from logreg.common.notes import Note
from logreg.core import Array
from logreg.core.ordinal import cutpoints
from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.fitting.blocked_problem import BlockedProblem


@dataclass(frozen=True, eq=False)
class Model:
    """An encoding and its weights: enough to predict from the values of the features."""

    target: Target
    encoding: Encoding
    # (terms + 1, outputs), on the scaled terms, and then a row for each ancillary parameter
    theta: Array

    def scores(self, values: Array) -> Array:
        """Return the scores z for these rows of feature values, at an exposure of 1."""
        return self.target.family.scores(self.encoding.design_matrix(values), self.theta)

    @np.errstate(over="ignore")
    def predict(self, values: Array) -> Array:
        """Return probabilities, numbers or rates, with a row for each row of feature values."""
        return np.asarray(self.target.family.predict(self.scores(values)))

    @property
    def term_theta(self) -> Array:
        """The rows of θ that belong to the intercept and the terms."""
        return self.theta[: len(self.theta) - self.target.ancillary_count]

    @property
    def ancillary_theta(self) -> Array:
        """The other rows of θ: for ordered classes, those that space the cutpoints."""
        return self.theta[len(self.term_theta) :]

    @property
    def relative_theta(self) -> Array:
        """`term_theta`, or with a column for each class, the later columns minus the first."""
        theta = self.term_theta
        return theta[:, 1:] - theta[:, :1] if self.target.outputs > 1 else theta

    @property
    def coefficients(self) -> Array:
        """`relative_theta` in the file's units, with a row for each of `encoding.term_names`."""
        return np.asarray(self.encoding.unscaling_matrix @ self.relative_theta)

    @property
    def reported_terms(self) -> slice:
        """The rows of `coefficients` to report. Cutpoints take the place of the intercept."""
        return slice(1 if self.target.family.has_ordered_classes else 0, None)

    @property
    def cutpoints(self) -> Array:
        """The value of each of `target.cutpoint_names`, with the signs of R's `polr`.

        That is, the log-odds of class k or lower are cutpoints[k] − Σ coefficient·term, with the
        terms in the file's units and no intercept.
        """
        if not self.target.family.has_ordered_classes:
            return np.empty(0)
        return np.asarray(cutpoints(self.ancillary_theta)[:, 0] - self.coefficients[0, 0])

    def label_by_cutpoint(self, values: Array) -> dict[str, float]:
        """Return an array shaped like `cutpoints` as {"Low|Medium": value}."""
        return dict(zip(self.target.cutpoint_names, values.tolist(), strict=True))

    def label_by_term(self, table: Array) -> dict[str, float] | dict[str, dict[str, float]]:
        """Return an array shaped like `coefficients` as {term: value} or {class: {term: value}}."""
        term_names = self.encoding.term_names[self.reported_terms]
        table = table[self.reported_terms]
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
