"""The solvers by name, with the learning rate that each takes from the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.common.errors import UserError
from logreg.core import solvers
from logreg.core.descent import State
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.lasso import lasso_newton
from logreg.fitting.lipschitz import curvature_bounds, lipschitz_constant

DEFAULT_BATCH_SIZE = 32
LEARNING_RATE_DECAY = 1 / 200  # of the default rate of mini-batch descent, for each update


@dataclass(frozen=True)
class Solver:
    label: str
    update_rule: str
    step: Callable[..., State]
    choose_learning_rate: Callable[[BlockedProblem, int], float] | None = None
    l1_step: Callable[..., State] | None = None
    uses_batches: bool = False
    memory_symbols: tuple[
        str, ...
    ] = ()  # the names in `rule` of what its state carries, shaped like θ

    @property
    def uses_learning_rate(self) -> bool:
        return self.choose_learning_rate is not None

    @property
    def can_train_many(self) -> bool:
        """Whether the step works entry by entry, and so on a stack of thetas at once."""
        return self.uses_learning_rate and not self.uses_batches

    def default_learning_rate(
        self, problem: BlockedProblem, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> float | None:
        if self.choose_learning_rate is None:
            return None
        problem.check_overflow()
        return round_down_to_two_digits(self.choose_learning_rate(problem, batch_size))

    def step_function(self, problem: BlockedProblem) -> Callable[..., State]:
        if not problem.penalty.l1:
            return self.step
        if self.l1_step is None:
            able = " or ".join(each.label for each in SOLVERS.values() if each.l1_step)
            raise UserError(
                f"{self.label} cannot take an L1 penalty. Choose {able}, or set the L1 penalty "
                "to 0.",
                "solver",
                "l1",
            )
        return self.l1_step

    def step_arguments(
        self, problem: BlockedProblem, rate: Any, batch_size: int, seed: int
    ) -> dict[str, Any]:
        """The step's own arguments. With no `rate`, it is chosen from the data."""
        if not self.uses_learning_rate:
            return {}
        options = {
            "rate": self.default_learning_rate(problem, batch_size) if rate is None else rate
        }
        if self.uses_batches:
            options |= {
                "batch_size": batch_size,
                "seed": seed,
                "decay": LEARNING_RATE_DECAY * (rate is None),
            }
        return options


def safe_learning_rate(problem: BlockedProblem) -> float:
    """2 / L. Below it, every step of batch descent lowers the cost."""
    return 2 / lipschitz_constant(problem)


def round_down_to_two_digits(rate: float) -> float:
    """To two significant digits, forgiving a shortfall that is only rounding."""
    digits, exponent = f"{rate:.6e}".split("e")
    return float(f"{math.floor(float(digits) * 10 + 1e-9) / 10}e{exponent}")


def _descent_rate(problem: BlockedProblem, batch_size: int) -> float:
    """Near the limit for log loss, which flattens as it falls. A bowl would be overshot.

    A round bowl would be crossed in one step, which shows nothing: it is taken a fifth at a time.
    """
    if problem.loss.has_classes:
        return 0.9 * safe_learning_rate(problem)
    least, most = curvature_bounds(problem)
    return 1 / max(most, 5 * least)


def _momentum_rate(problem: BlockedProblem, batch_size: int) -> float:
    """1 / L. Momentum tolerates 3.8 / L on a bowl, but a log loss is not quite a bowl."""
    return 1 / lipschitz_constant(problem)


def _stochastic_rate(problem: BlockedProblem, batch_size: int) -> float:
    """1 / L for a batch, which bends more than the whole does if it holds the longest row."""
    X, ones = problem.X, np.ones((problem.X.term_count + 1, 1))
    longest = max(
        (problem.weights[rows] * (X[rows] ** 2 @ ones)[:, 0]).max()
        for rows in X.row_blocks(X.rows_per_block())
    )
    batch_weight = problem.m * min(batch_size / len(X), 1)
    own = problem.loss.max_curvature * longest / batch_weight
    return float(1 / (lipschitz_constant(problem) + own))


def _adam_rate(problem: BlockedProblem, batch_size: int) -> float:
    """Adam moves each weight by about the rate, so that is a tenth of a plausible weight."""
    return float(0.1 * problem.score_scale / problem.column_scales.max())


SOLVERS = {
    "gd": Solver(
        "Batch gradient descent",
        "θ ← θ − rate·∇J",
        solvers.gradient_descent,
        _descent_rate,
        l1_step=solvers.gradient_descent,
    ),
    "sgd": Solver(
        "Mini-batch descent",
        "θ ← θ − rate·∇J(batch)",
        solvers.stochastic_descent,
        _stochastic_rate,
        uses_batches=True,
    ),
    "momentum": Solver(
        "Momentum",
        "v ← 0.9·v + ∇J,  θ ← θ − rate·v",
        solvers.momentum,
        _momentum_rate,
        memory_symbols=("v",),
    ),
    "adam": Solver(
        "Adam",
        "a ← 0.9·a + 0.1·∇J,  s ← 0.999·s + 0.001·∇J²,\n"
        "θ ← θ − rate·[a / (1 − 0.9ᵗ)] / [√(s / (1 − 0.999ᵗ)) + 1e-8],  t = step + 1",
        solvers.adam,
        _adam_rate,
        memory_symbols=("a", "s"),
    ),
    "newton": Solver(
        "Newton’s method",
        "θ ← θ − H⁻¹·∇J, with the step halved until J falls",
        solvers.newton,
        l1_step=lasso_newton,
    ),
    "lbfgs": Solver(
        "L-BFGS", "θ ← θ − B·∇J,  B ≈ H⁻¹, with the step halved until J falls", solvers.lbfgs
    ),
}
