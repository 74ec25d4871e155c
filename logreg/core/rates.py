"""Learning rates chosen from the data. L is the most that the cost can bend in any direction."""

import math

import numpy as np

from logreg.core.problem import Problem

BATCH_SIZE = 32


def safe_rate(problem: Problem) -> float:
    """2 / L. Below it, every step of batch descent lowers the cost."""
    return 2 / problem.max_curvature


def descent(problem: Problem, batch_size: int) -> float:
    """Near the limit for log loss, which flattens as it falls. A bowl would be overshot."""
    return (0.5 if problem.loss.name == "linear" else 0.9) * safe_rate(problem)


def momentum(problem: Problem, batch_size: int) -> float:
    """1 / L. Momentum tolerates 3.8 / L on a bowl, but a log loss is not quite a bowl."""
    return 1 / problem.max_curvature


def stochastic(problem: Problem, batch_size: int) -> float:
    """1 / L for a batch, which bends more than the whole does if it holds the longest row."""
    longest = np.einsum("ij,ij->i", problem.X, problem.X).max() + problem.intercept
    size = min(batch_size, len(problem.y))
    return float(1 / (problem.max_curvature + problem.loss.max_curvature * longest / size))


def adam(problem: Problem, batch_size: int) -> float:
    """Adam moves each weight by about the rate, so that is a tenth of a plausible weight."""
    problem.check_sizes()
    return float(0.1 * problem.score_size / problem.column_sizes.max())


def round_down(rate: float) -> float:
    """To two significant digits, forgiving a shortfall that is only rounding."""
    digits, exponent = f"{rate:.6e}".split("e")
    return float(f"{math.floor(float(digits) * 10 + 1e-9) / 10}e{exponent}")
