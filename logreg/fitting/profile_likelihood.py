"""Intervals and tests from Firth's profile likelihood, which refits the model dozens of times.

Where that is too dear for every term, it goes to those that need it: a term whose standard error
moves some row's score far, as a rare level's does. Such a term moves few rows, so the refits use
those rows alone, and the others enter by the bowl that they make.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from logreg.common import progress
from logreg.core import Array
from logreg.core.problem import Problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.firth import LikelihoodPoint, PenalisedLikelihood
from logreg.fitting.information import Z_95

STRIDES = 4 * 1.5 ** np.arange(20)  # in standard errors, on the way to a profile's point
NEEDS_PROFILE, MOVED = 0.6, 0.05  # changes in a row's score, for one standard error
REFITS, NEARBY_REFITS = 100, 40  # evaluations of ℓ* for one term, roughly
WORK_BUDGET = 1.2e9  # in the units of `_work`, which are about a nanosecond
WORK_BUDGET_PER_ROW = 2e4  # a long table takes a while in any case


class ProfileResult(NamedTuple):
    chi_squared: float  # of the test against zero
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class ProfileLikelihood:
    likelihood: PenalisedLikelihood
    maximum: LikelihoodPoint

    @staticmethod
    def from_fit(problem: BlockedProblem, theta: Array) -> "ProfileLikelihood":
        likelihood = PenalisedLikelihood.from_problem(problem)
        return ProfileLikelihood(
            likelihood, likelihood.evaluate(theta[len(likelihood.fixed_theta) :, 0])
        )

    def profile(self, contrast: Array, zero: float = 0.0) -> ProfileResult:
        chi_squared = self.likelihood_ratio_statistic(contrast[None], zero)
        return ProfileResult(chi_squared, self._bound(contrast, -1), self._bound(contrast, 1))

    def statistic_at_zero(self, held: Array) -> float:
        """`ratio_statistic` at zero. A large fit is spared the long way down from its top."""
        X, likelihood = self.likelihood.problem.X, self.likelihood
        if REFITS * _work(len(X), X.stored_width, X.term_count) <= WORK_BUDGET / 6:
            return self.likelihood_ratio_statistic(held)
        return max(
            2 * (self.maximum.value - likelihood.maximise(likelihood.origin, held).value), 0.0
        )

    def likelihood_ratio_statistic(self, held: Array, value: float = 0.0) -> float:
        """Twice the drop in ℓ* when `held @ at` must be `value`: χ² with a degree per row."""
        point = self._highest(self._held_at(self.maximum, held, np.full(len(held), value)), held)
        return max(2 * (self.maximum.value - point.value), 0.0)

    def _held_at(self, near: LikelihoodPoint, held: Array, values: Array) -> LikelihoodPoint:
        """The highest point at which `held @ at` equals `values`."""
        for longest in STRIDES:
            move = _shortest_move(near, held, values - held @ near.free_theta)
            # One long jump can land where every probability is 0 or 1 and there is no way back.
            length = float(np.sqrt(abs(move @ near.information @ move)))
            share = min(1.0, longest / max(length, 1e-300))
            while (
                start := self.likelihood.evaluate(near.free_theta + share * move)
            ).value == -np.inf:
                share /= 2
                if not share > 1e-6:
                    return near
            near = self.likelihood.maximise(start, held, 1e-7 if share == 1 else 1e-2)
            if share == 1:
                break
        return near

    def _highest(self, found: LikelihoodPoint, held: Array) -> LikelihoodPoint:
        """`found`, unless a start from zero reaches a higher peak with the same `held @ at`."""
        if isinstance(self.likelihood, _Nearby):  # it knows only the ground around the top
            return found
        start = self.likelihood.evaluate(
            _shortest_move(self.likelihood.origin, held, held @ found.free_theta)
        )
        other = start if start.value == -np.inf else self.likelihood.maximise(start, held, 1e-6)
        return other if other.value > found.value + 1e-4 else found

    def _bound(self, contrast: Array, side: int) -> float:
        """An end of the 95% interval of `contrast @ at`, by Newton's method on √drop."""
        top, wanted = self.maximum, Z_95
        estimate, inside, outside = float(contrast @ top.free_theta), 0.0, np.inf
        distance = wanted * float(np.sqrt(contrast @ top.covariance @ contrast))
        near = top
        for _ in range(50):
            point = self._held_at(near, contrast[None], np.array([estimate + side * distance]))
            root = np.sqrt(max(2 * (top.value - point.value), 1e-12))
            if abs(root - wanted) < 1e-5 or outside - inside < 1e-6 * distance:
                if (other := self._highest(point, contrast[None])) is point:
                    break
                near, inside, outside = other, 0.0, np.inf
                continue
            if root < wanted:
                inside = distance
            else:
                outside = distance
            if root < 1.5 * wanted:
                near = point
            along = point.covariance @ contrast
            slope = -side * float(along @ point.gradient / (along @ contrast)) / root
            distance += (wanted - root) / slope if slope > 0 else np.inf
            if not inside < distance < min(outside, 3 * inside or np.inf):
                distance = (inside + outside) / 2 if np.isfinite(outside) else 2 * inside
        return float(estimate + side * distance)


@dataclass(frozen=True, eq=False)
class _Nearby(PenalisedLikelihood):
    """A few rows exactly, and the others as a bowl. X starts with the scores at the top."""

    bowl: Array
    tilt: Array

    def evaluate(self, at: Array) -> LikelihoodPoint:
        own, fall = super().evaluate(at), self.bowl @ at
        value = own.value + float(at @ (self.tilt - fall / 2))
        return replace(own, value=value, gradient=own.gradient + self.tilt - fall)

    def information(self, problem: Problem, theta: Array) -> Array:
        return super().information(problem, theta) + self.bowl

    def score_variances(self, covariance: Array) -> Any:
        return np.vecdot(self.problem.X[:, 1:] @ covariance, self.problem.X[:, 1:])


def profile_contrasts(
    problem: BlockedProblem, theta: Array, contrasts: sparse.csr_array
) -> dict[int, ProfileResult | None]:
    """By row of `contrasts`: for all if that is cheap, or else for those that need it.

    None stands for one that needed it, when the budget was spent.
    """
    whole, X = ProfileLikelihood.from_fit(problem, theta), problem.X
    fixed = len(whole.likelihood.fixed_theta)
    free = contrasts.toarray()[:, fixed:]
    wanted = np.flatnonzero(free.any(axis=1))
    if REFITS * len(wanted) * _work(len(X), X.stored_width, X.term_count) <= WORK_BUDGET:
        return {at: whole.profile(free[at]) for at in progress.track(wanted.tolist())}

    # Each column of `root` is a move of one standard error, and they are independent.
    root = np.pad(np.linalg.cholesky(whole.maximum.covariance), ((fixed, 0), (0, 0)))
    leanings = (contrasts @ root)[wanted].T
    values, errors = (contrasts @ theta)[wanted, 0], np.linalg.norm(leanings, axis=0)
    leanings /= errors
    moves, z = root @ leanings, problem.scores(theta)
    loose = X[whole.maximum.score_variances > NEEDS_PROFILE**2]
    needs = np.zeros(len(wanted))
    for block in loose.row_blocks(X.rows_per_block(len(wanted))):
        needs = np.maximum(needs, np.abs(loose[block] @ moves).max(axis=0))

    needy = np.argsort(-needs)[: np.count_nonzero(needs > NEEDS_PROFILE)]
    found: dict[int, ProfileResult | None] = dict.fromkeys(wanted[needy].tolist())
    left = WORK_BUDGET + WORK_BUDGET_PER_ROW * len(X)
    most_for_one = left / 6
    for at in progress.track(needy):
        rows = np.flatnonzero(np.abs(X @ moves[:, [at]]) > MOVED)
        left -= len(X) * (X.stored_width + 5) + len(rows) * X.term_count * min(
            len(rows), X.term_count
        )
        if left < 0:
            break
        columns = _directions(X[rows].to_dense() @ root, leanings[:, [at]])
        size = columns.shape[1]
        work = NEARBY_REFITS * _work(len(rows), size, size)
        left -= min(work, most_for_one)
        if work > most_for_one:
            continue
        few = replace(Problem.take(problem, rows), X=np.hstack([z[rows], columns]))
        chi_squared, *ends = _nearby(few).profile(np.eye(size)[0], -values[at] / errors[at])
        found[int(wanted[at])] = ProfileResult(
            chi_squared, *(values[at] + errors[at] * np.array(ends))
        )
    return found


def _directions(rows: Array, own: Array) -> Array:
    """How the rows' scores follow the term's own move, and the others that move some of them."""
    first = rows @ own
    rest = rows - first @ own.T
    left, sizes, _ = np.linalg.svd(rest, full_matrices=False)
    others = left * sizes
    return np.hstack([first, others[:, np.abs(others).max(axis=0) > MOVED]])


def _nearby(few: Problem) -> ProfileLikelihood:
    """The bowl and its tilt are what it takes to have the top at zero, with unit information."""
    size = few.X.shape[1] - 1
    zero, fixed = np.zeros(size), np.ones(1)
    alone = PenalisedLikelihood(few, fixed)
    level = _Nearby(few, fixed, np.eye(size) - alone.information(few, alone.full_theta(zero)), zero)
    tilted = replace(level, tilt=-level.evaluate(zero).gradient)
    return ProfileLikelihood(tilted, tilted.evaluate(zero))


def _work(rows: int, width: int, terms: int) -> float:
    """Of one evaluation of ℓ*."""
    return 1.5e5 + rows * (100 + width**2 / 4) + terms**3 / 5


def _shortest_move(point: LikelihoodPoint, held: Array, change: Array) -> Array:
    """The move that costs the least likelihood among those that add `change` to `held @ at`."""
    along = point.covariance @ held.T
    return np.asarray(along @ np.linalg.solve(held @ along, change))
