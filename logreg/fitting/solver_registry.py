"""The solvers by name, and the default learning rate that each derives from the data.

L is the Lipschitz constant of the gradient (see `lipschitz`). To offer a new solver, write its step
function in `logreg.core.solvers` and add it to `SOLVERS`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from logreg.common.errors import UserError
from logreg.core import solvers
from logreg.core.descent import State
from logreg.core.poisson import backtrack
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.lasso import lasso_newton
from logreg.fitting.lipschitz import curvature_bounds, lipschitz_constant, row_curvatures

DEFAULT_BATCH_SIZE = 32
# After t updates, the default learning rate of mini-batch descent is divided by √(1 + decay·t).
LEARNING_RATE_DECAY = 1 / 200
SAFE_RATE_SHARE = 0.9  # of the safe learning rate, for batch descent on classes
SLOWDOWN = 5  # for a numeric target, a step covers at most a fifth of the way to the optimum
# If the curvature has no bound, a default learning rate may not take the cost above this many times
# its initial value. That leaves room for the ordinary swings of momentum and of mini-batches.
MAX_COST_GROWTH = 2
ADAM_STEP_SHARE = 0.1  # of a plausible coefficient, for one step of Adam


@dataclass(frozen=True)
class Solver:
    """A step function from the core, with what the rest of the program needs to know about it."""

    label: str  # the name that users see
    update_rule: str  # the formula that the Maths tab shows
    step: Callable[..., State]
    # Given the problem and the batch size. It is None for a solver that has no learning rate.
    choose_learning_rate: Callable[[BlockedProblem, int], float] | None = None
    l1_step: Callable[..., State] | None = None  # None if the solver cannot take an l1 penalty
    uses_batches: bool = False
    # The symbols in `update_rule` for the arrays in `State.memory`, which are shaped like theta.
    memory_symbols: tuple[str, ...] = ()

    @property
    def uses_learning_rate(self) -> bool:
        return self.choose_learning_rate is not None

    @property
    def can_train_many(self) -> bool:
        """Whether the step works entry by entry, and so can update a stack of thetas at once."""
        return self.uses_learning_rate and not self.uses_batches

    def default_learning_rate(
        self, problem: BlockedProblem, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> float | None:
        """Return a round learning rate that suits the data, or None if the solver needs none."""
        if self.choose_learning_rate is None:
            return None
        problem.check_overflow()
        return round_down_to_two_digits(self.choose_learning_rate(problem, batch_size))

    def step_function(self, problem: BlockedProblem) -> Callable[..., State]:
        """Return the step for the problem's penalty. Raise `UserError` if there is none."""
        if not problem.penalty.l1:
            return self.step
        if self.l1_step is None:
            raise UserError(
                "{solver} cannot take an L1 penalty. Choose {alternatives}, or set the L1 penalty "
                "to 0.",
                solver=self.label,
                alternatives=" or ".join(
                    other.label for other in SOLVERS.values() if other.l1_step
                ),
                controls=["solver", "l1"],
            )
        return self.l1_step

    def backtracks(self, problem: BlockedProblem, learning_rate: float | None) -> bool:
        """Return whether steps are shortened to keep the cost from growing. See `backtrack`."""
        is_automatic = self.uses_learning_rate and learning_rate is None
        return is_automatic and not problem.loss.has_bounded_curvature

    def make_step(
        self, problem: BlockedProblem, learning_rate: float | None, batch_size: int, seed: int
    ) -> partial[State]:
        """Return the step function, with all its arguments but a problem and a state.

        If `learning_rate` is None, it is chosen from the data. Only such a learning rate decays,
        or is shortened to keep the cost from growing. The user's own is used exactly as given.
        """
        step = self.step_function(problem)
        if not self.uses_learning_rate:
            return partial(step)
        is_automatic = learning_rate is None
        rate = self.default_learning_rate(problem, batch_size) if is_automatic else learning_rate
        arguments: dict[str, Any] = {"rate": rate}
        if self.uses_batches:
            decay = LEARNING_RATE_DECAY if is_automatic else 0.0
            arguments |= {"batch_size": batch_size, "seed": seed, "decay": decay}
        if self.backtracks(problem, learning_rate):
            max_cost = MAX_COST_GROWTH * problem.cost(problem.initial_theta())
            return partial(backtrack, step=step, max_cost=max_cost, **arguments)
        return partial(step, **arguments)


def safe_learning_rate(problem: BlockedProblem) -> float:
    """Return 2 / L. Below this learning rate, every step of batch descent lowers the cost.

    That is certain only if the family `has_bounded_curvature`. Otherwise it is an estimate.
    """
    return 2 / lipschitz_constant(problem)


def round_down_to_two_digits(value: float) -> float:
    """Round down to two significant digits. A value such as 0.29999999 counts as 0.3."""
    mantissa, exponent = f"{value:.6e}".split("e")
    tenths = math.floor(float(mantissa) * 10 + 1e-9)  # the product may fall just short of a whole
    return float(f"{tenths / 10}e{exponent}")


def _descent_rate(problem: BlockedProblem, batch_size: int) -> float:
    """Return the default learning rate of batch gradient descent.

    Log loss gets flatter as it falls, so a rate near the safe limit suits it. A loss whose
    curvature is constant or unbounded would overshoot at that rate, and gets 1 / L. If it curves
    equally in all directions, 1 / L reaches the optimum at once and leaves nothing to watch, so a
    step covers at most a fifth of the way.
    """
    if problem.loss.has_bounded_curvature and not problem.loss.is_quadratic:
        return SAFE_RATE_SHARE * safe_learning_rate(problem)
    flattest, steepest = curvature_bounds(problem)
    return 1 / max(steepest, SLOWDOWN * flattest)


def _momentum_rate(problem: BlockedProblem, batch_size: int) -> float:
    """Return 1 / L. Momentum is stable up to 3.8 / L on a quadratic, but log loss is not one."""
    return 1 / lipschitz_constant(problem)


def _stochastic_rate(problem: BlockedProblem, batch_size: int) -> float:
    """Return 1 / L for the worst mini-batch, which is one that holds the row of greatest norm."""
    X = problem.X
    ones = np.ones((X.term_count + 1, 1))
    weights = problem.weights * row_curvatures(problem)
    max_squared_norm = max(
        (weights[rows] * (X[rows] ** 2 @ ones)[:, 0]).max()
        for rows in X.row_blocks(X.rows_per_block())
    )
    batch_weight = problem.m * min(batch_size / len(X), 1)
    row_curvature = max_squared_norm / batch_weight
    return float(1 / (lipschitz_constant(problem) + row_curvature))


def _adam_rate(problem: BlockedProblem, batch_size: int) -> float:
    """Return a tenth of a plausible coefficient, as Adam moves each one by about the rate."""
    return float(ADAM_STEP_SHARE * problem.score_scale / problem.column_scales.max())


SOLVERS = {
    "gd": Solver(
        label="Batch gradient descent",
        update_rule="θ ← θ − rate·∇J",
        step=solvers.gradient_descent,
        choose_learning_rate=_descent_rate,
        l1_step=solvers.gradient_descent,
    ),
    "sgd": Solver(
        label="Mini-batch descent",
        update_rule="θ ← θ − rate·∇J(batch)",
        step=solvers.stochastic_descent,
        choose_learning_rate=_stochastic_rate,
        uses_batches=True,
    ),
    "momentum": Solver(
        label="Momentum",
        update_rule="v ← 0.9·v + ∇J,  θ ← θ − rate·v",
        step=solvers.momentum,
        choose_learning_rate=_momentum_rate,
        memory_symbols=("v",),
    ),
    "adam": Solver(
        label="Adam",
        update_rule=(
            "a ← 0.9·a + 0.1·∇J,  s ← 0.999·s + 0.001·∇J²,\n"
            "θ ← θ − rate·[a / (1 − 0.9ᵗ)] / [√(s / (1 − 0.999ᵗ)) + 1e-8],  t = step + 1"
        ),
        step=solvers.adam,
        choose_learning_rate=_adam_rate,
        memory_symbols=("a", "s"),
    ),
    "newton": Solver(
        label="Newton’s method",
        update_rule="θ ← θ − H⁻¹·∇J, with the step halved until J falls",
        step=solvers.newton,
        l1_step=lasso_newton,
    ),
    "lbfgs": Solver(
        label="L-BFGS",
        update_rule="θ ← θ − B·∇J,  B ≈ H⁻¹, with the step halved until J falls",
        step=solvers.lbfgs,
    ),
}
