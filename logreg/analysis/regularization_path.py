"""The optimum at every strength of the penalty."""

from dataclasses import replace

import numpy as np

from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.encoding.encoding import Encoding
from logreg.encoding.problem import encode, is_large, make_preview_problem, make_problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.optimum import regularization_path
from logreg.settings import TermSettings

PATH_POINTS = 36


def make_problem_with_all_terms(
    train: Dataset, settings: TermSettings, limits: Limits
) -> tuple[Encoding, BlockedProblem]:
    """A penalty keeps terms that a run without one drops. Large problems are sampled."""
    encoded = encode(train, None, settings, True, limits)
    problem = make_problem(train, encoded.train_X)
    return encoded.encoding, make_preview_problem(problem) if is_large(train) else problem


def compute_regularization_path(
    problem: BlockedProblem, l2: float, l1: float
) -> tuple[Array, Array]:
    """Strengths, and θ at each. With an L1 penalty the two grow together, in this proportion."""
    total = l1 + l2
    share = l1 / total if total else 0.0
    problem = replace(problem, penalty=Penalty(1 - share, share))
    # L1 pulls with the same force on any weight, so the force that zeroes all of them is known.
    pull = np.abs(problem.cost_and_gradient(problem.zero_theta())[1][1:]).max()
    strongest = 2 * problem.m * pull / share if share and pull else 30 * problem.m
    strengths = np.geomspace(strongest, min(strongest / 1e4, 0.01, total or 1), PATH_POINTS)
    return strengths, regularization_path(problem, strengths)
