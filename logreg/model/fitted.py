"""A fitted model: an encoding and its weights."""

from dataclasses import dataclass

import numpy as np

from logreg.core import LOSSES, Array, Problem, scores
from logreg.data.encoding import Encoding
from logreg.data.target import Target


@dataclass(frozen=True, eq=False)
class Model:
    target: Target
    encoding: Encoding
    theta: Array  # (terms + 1, outputs), on the scaled terms

    def predict(self, values: Array) -> Array:
        """Probabilities or predicted numbers, (rows, outputs), for (rows, features) values."""
        return hypothesis(self.target.task, self.encoding.matrix(values), self.theta)

    @property
    def differences(self) -> Array:
        """θ, or with several classes each one's difference from the first."""
        return self.theta[:, 1:] - self.theta[:, :1] if self.target.outputs > 1 else self.theta

    @property
    def coefficients(self) -> Array:
        """`differences` in the file's units, with a row for each of `encoding.names`."""
        return np.asarray(self.encoding.to_file_units @ self.differences)

    def named(self, table: Array) -> dict[str, float] | dict[str, dict[str, float]]:
        """A table shaped like `coefficients` as term -> value, or class -> term -> value."""
        columns = [dict(zip(self.encoding.names, each, strict=True)) for each in table.T.tolist()]
        if self.target.task == "multinomial":
            return dict(zip(self.target.classes[1:], columns, strict=True))
        return columns[0]


@dataclass(frozen=True, eq=False)
class FinalFit:
    """The optimum on all the rows given, with the problem that it solves."""

    model: Model
    problem: Problem
    method: str  # "mle", "penalised" or "firth"
    cost: float
    separated: bool
    notes: tuple[str, ...]


def hypothesis(task: str, X: Array, theta: Array) -> Array:
    return LOSSES[task].predict(scores(X, theta))


def decide(task: str, predictions: Array, threshold: float) -> Array:
    """Each row's class, as a position in the target's classes, or its number."""
    if task == "multinomial":
        return np.asarray(predictions.argmax(axis=1), dtype=np.float64)
    answers = predictions[:, 0] > threshold if task == "logistic" else predictions[:, 0]
    return answers.astype(np.float64)
