"""Samples of a problem's rows, whose cost estimates the cost of the whole."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from logreg.core.losses import Array
from logreg.core.problem import Problem


@dataclass(frozen=True, eq=False)
class Stratified(Problem):
    """All the unusual rows and a sample of the others, each part weighted by its true share."""

    parts: tuple[Problem, ...] = ()
    shares: tuple[float, ...] = ()

    @classmethod
    def of(cls, problem: Problem, unusual: NDArray[np.bool_], stride: int) -> Self:
        whole = np.flatnonzero(unusual)
        rows = np.concatenate([whole, stride * np.flatnonzero(~unusual[::stride])])
        both = _on(problem, problem.X[rows], problem.y[rows])
        parts = tuple(
            _on(problem, both.X[part], both.y[part])
            for part in (slice(len(whole)), slice(len(whole), None))
        )
        share = len(whole) / len(unusual)
        settings = both.loss, both.l2, both.l1, both.intercept, both.classes
        return cls(both.X, both.y, *settings, parts=parts, shares=(share, 1 - share))

    def with_columns(self, columns: NDArray[np.intp]) -> Self:
        parts = tuple(part.with_columns(columns) for part in self.parts)
        return replace(super().with_columns(columns), parts=parts)

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        costs, gradients = zip(*(part.evaluate(theta) for part in self.parts), strict=True)
        return self._mix(*costs), self._mix(*gradients)

    def hessian(self, theta: Array, centre: Array | None = None) -> Array:
        return self._mix(*(part.hessian(theta, centre) for part in self.parts))

    def _mix(self, unusual: Array, ordinary: Array) -> Array:
        return self.shares[0] * unusual + self.shares[1] * ordinary


def every(problem: Problem, stride: int, first: int = 0, *, copy: bool = False) -> Problem:
    """Evenly spaced rows, which suit sorted files too. Unusual rows are never left out."""
    if isinstance(problem, Stratified):
        unusual, ordinary = problem.parts
        return replace(problem, parts=(unusual, every(ordinary, stride, first)))
    X, y = problem.X[first::stride], problem.y[first::stride]
    return _on(problem, X.copy(order="K"), y.copy()) if copy else _on(problem, X, y)


def _on(problem: Problem, X: Array, y: Array) -> Problem:
    """The problem on some of its rows, with the penalty weighing as much in the mean as before."""
    share = len(y) / len(problem.y)
    return replace(problem, X=X, y=y, l2=problem.l2 * share, l1=problem.l1 * share)
