"""The optimum at every strength of the penalty."""

from dataclasses import replace

import numpy as np

from logreg import pipeline
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.data.encoding import Encoding
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.optimum import penalty_path
from logreg.limits import Limits
from logreg.settings import TermSettings

PATH_POINTS = 36


def with_every_term(
    train: Dataset, settings: TermSettings, limits: Limits
) -> tuple[Encoding, BlockedProblem]:
    """A penalty keeps terms that a run without one drops. Large problems are sampled."""
    encoded = pipeline.encode(train, None, settings, True, limits)
    problem = pipeline.pose(train, encoded.train_X)
    return encoded.encoding, pipeline.sampled(problem) if pipeline.is_large(train) else problem


def shrink(problem: BlockedProblem, l2: float, l1: float) -> tuple[Array, Array]:
    """Strengths, and θ at each. With an L1 penalty the two grow together, in this proportion."""
    total = l1 + l2
    share = l1 / total if total else 0.0
    problem = replace(problem, penalty=Penalty(1 - share, share))
    # L1 pulls with the same force on any weight, so the force that zeroes all of them is known.
    pull = np.abs(problem.cost_and_gradient(problem.zero_theta())[1][1:]).max()
    strongest = 2 * problem.m * pull / share if share and pull else 30 * problem.m
    strengths = np.geomspace(strongest, min(strongest / 1e4, 0.01, total or 1), PATH_POINTS)
    return strengths, penalty_path(problem, strengths)
