"""Computes the regularization path: the optimal weights at each strength of the penalty."""

from dataclasses import replace

import numpy as np

from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.encoding.encoding import Encoding
from logreg.encoding.problem import encode, is_large, make_preview_problem, make_problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.lipschitz import row_curvatures
from logreg.fitting.optimum import regularization_path
from logreg.settings import TermSettings

PATH_POINTS = 36
# An L2 penalty never makes a weight exactly zero. At this λ per case, all are close to it. A loss
# whose curvature exceeds 1, as that of large counts does, needs more in proportion.
MAX_L2_PER_CASE = 30
# The path covers at least this ratio of strengths, and goes down to at least this strength.
MIN_STRENGTH_RATIO = 1e4
WEAK_STRENGTH = 0.01


def make_problem_with_all_terms(
    train: Dataset, settings: TermSettings, limits: Limits
) -> tuple[Encoding, BlockedProblem]:
    """Encode the training rows as a penalised fit does, and sample them if they are many.

    A penalised fit keeps the redundant terms that an unpenalised fit drops.
    """
    encoded = encode(train, None, settings, is_penalised=True, limits=limits)
    problem = make_problem(train, encoded.train_X)
    if is_large(train):
        problem = make_preview_problem(problem)
    return encoded.encoding, problem


def compute_regularization_path(
    problem: BlockedProblem, l2: float, l1: float
) -> tuple[Array, Array]:
    """Return a falling series of penalty strengths, and the optimal θ at each.

    A strength is the sum of the L1 and L2 penalties, which stay in the proportion of `l1` to `l2`.
    If both are 0, the path is that of the L2 penalty.
    """
    current_strength = l1 + l2
    l1_ratio = l1 / current_strength if current_strength else 0.0
    problem = replace(problem, penalty=Penalty(l2=1 - l1_ratio, l1=l1_ratio))
    _, initial_gradient = problem.cost_and_gradient(problem.initial_theta())
    max_gradient = np.abs(problem.penalty_mask * initial_gradient).max()
    if l1_ratio and max_gradient:
        # An L1 penalty above the largest gradient holds every weight at zero. Start at twice that.
        strongest = 2 * problem.m * max_gradient / l1_ratio
    else:
        strongest = MAX_L2_PER_CASE * problem.m * max(float(np.mean(row_curvatures(problem))), 1)
    weakest = min(strongest / MIN_STRENGTH_RATIO, WEAK_STRENGTH, current_strength or WEAK_STRENGTH)
    strengths = np.geomspace(strongest, weakest, PATH_POINTS)
    return strengths, regularization_path(problem, strengths)
