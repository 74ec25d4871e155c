"""The solvers. Each is one pure step from a state to the next, and one line in `SOLVERS`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logreg.core import rates
from logreg.core.curvature import Curvature
from logreg.core.losses import Array
from logreg.core.problem import Problem
from logreg.core.state import State, line_search, move
from logreg.errors import UserError

MOMENTUM = 0.9
ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY, ADAM_EPSILON = 0.9, 0.999, 1e-8
LBFGS_PAIRS = 10
SGD_DECAY_UPDATES = 200


@dataclass(frozen=True)
class Options:
    rate: float | Array  # (p, 1, 1) when theta is a stack of p runs
    batch_size: int = rates.BATCH_SIZE
    seed: int = 0
    decays: bool = False  # whether mini-batch descent lowers its rate as it goes
    tick: Callable[[], None] = lambda: None  # a long step calls this, so that it can be cancelled


def gradient_descent(problem: Problem, state: State, options: Options) -> State:
    theta = state.theta - options.rate * state.gradient
    if problem.l1:
        theta = shrink(theta, options.rate * problem.l1 / len(problem.y))
    return move(problem, state, theta)


def shrink(theta: Array, amount: float | Array) -> Array:
    """The proximal step of l1: every weight moves towards zero by `amount`, and stops there."""
    pull = np.minimum(np.maximum(theta, -amount), amount)
    pull[..., 0, :] = 0
    return theta - pull


def stochastic_descent(problem: Problem, state: State, options: Options) -> State:
    """One pass over the shuffled rows, with an update after each mini-batch."""
    m = len(problem.y)
    size = min(options.batch_size, m)
    order = np.random.default_rng([options.seed, state.step]).permutation(m)
    starts = range(0, m, size)
    theta = state.theta
    for updates, start in enumerate(starts, state.step * len(starts)):
        rows = order[start : start + size]
        decay = (1 + updates / SGD_DECAY_UPDATES) ** -0.5 if options.decays else 1
        # A short last batch takes a short step, so that every row counts the same.
        rate = options.rate * decay * len(rows) / size
        theta = theta - rate * problem.batch_gradient(theta, rows)
        options.tick()
    return move(problem, state, theta)


def momentum(problem: Problem, state: State, options: Options) -> State:
    (velocity,) = state.memory or (0.0,)
    velocity = MOMENTUM * velocity + state.gradient
    return move(problem, state, state.theta - options.rate * velocity, velocity)


def adam(problem: Problem, state: State, options: Options) -> State:
    mean, square = state.memory or (0.0, 0.0)
    mean = ADAM_MEAN_DECAY * mean + (1 - ADAM_MEAN_DECAY) * state.gradient
    square = ADAM_SQUARE_DECAY * square + (1 - ADAM_SQUARE_DECAY) * state.gradient**2
    # Both averages start from zero, which these divisions make up for.
    unbiased_mean = mean / (1 - ADAM_MEAN_DECAY ** (state.step + 1))
    unbiased_square = square / (1 - ADAM_SQUARE_DECAY ** (state.step + 1))
    direction = unbiased_mean / (np.sqrt(unbiased_square) + ADAM_EPSILON)
    return move(problem, state, state.theta - options.rate * direction, mean, square)


def newton(problem: Problem, state: State, options: Options) -> State:
    return line_search(problem, state, Curvature.at(problem, state).direction(state))


def lbfgs(problem: Problem, state: State, options: Options) -> State:
    """Newton's step, with H⁻¹ estimated from recent moves and the change each made to ∇J."""
    pairs = list(zip(state.memory[::2], state.memory[1::2], strict=True))
    direction, shares = -state.gradient, []
    for moved, change in reversed(pairs):
        shares.append(np.vdot(moved, direction) / np.vdot(moved, change))
        direction = direction - shares[-1] * change
    # The first guess at H⁻¹ is diagonal, and undoes the columns' differences in size.
    guess = 1 / (problem.loss.max_curvature * problem.column_sizes**2 + problem.l2 / len(problem.y))
    if pairs:
        moved, change = pairs[-1]
        guess = guess * np.vdot(moved, change) / np.vdot(change, guess * change)
    direction = guess * direction
    for moved, change in pairs:
        direction += (shares.pop() - np.vdot(change, direction) / np.vdot(moved, change)) * moved

    after = line_search(problem, state, direction)
    if after is state:
        return state
    moved, change = after.theta - state.theta, after.gradient - state.gradient
    memory = (*state.memory, moved, change) if np.vdot(moved, change) > 0 else ()
    return after._replace(memory=memory[-2 * LBFGS_PAIRS :])


@dataclass(frozen=True)
class Solver:
    label: str
    rule: str
    step: Callable[[Problem, State, Options], State]  # returns the same state if it cannot move
    choose_rate: Callable[[Problem, int], float] | None = None
    uses_batches: bool = False
    takes_l1: bool = False

    @property
    def uses_rate(self) -> bool:
        return self.choose_rate is not None

    @property
    def trains_many(self) -> bool:
        """Whether the step works entry by entry, and so on a stack of thetas at once."""
        return self.uses_rate and not self.uses_batches

    def default_rate(self, problem: Problem, batch_size: int = rates.BATCH_SIZE) -> float | None:
        if self.choose_rate is None:
            return None
        return rates.round_down(self.choose_rate(problem, batch_size))


SOLVERS = {
    "gd": Solver(
        "Batch gradient descent", "θ ← θ − rate·∇J", gradient_descent, rates.descent, takes_l1=True
    ),
    "sgd": Solver(
        "Mini-batch descent",
        "θ ← θ − rate·∇J(batch)",
        stochastic_descent,
        rates.stochastic,
        uses_batches=True,
    ),
    "momentum": Solver("Momentum", "v ← 0.9·v + ∇J,  θ ← θ − rate·v", momentum, rates.momentum),
    "adam": Solver("Adam", "θ ← θ − rate·mean(∇J) / √mean(∇J²)", adam, rates.adam),
    "newton": Solver("Newton’s method", "θ ← θ − H⁻¹·∇J", newton, takes_l1=True),
    "lbfgs": Solver("L-BFGS", "θ ← θ − B·∇J,  B ≈ H⁻¹", lbfgs),
}


def solver_for(problem: Problem, name: str) -> Solver:
    """The named solver, if it can take the problem's penalty."""
    if name not in SOLVERS:
        raise UserError(f"There is no solver “{name}”. Choose one of {', '.join(SOLVERS)}.")
    solver = SOLVERS[name]
    if problem.l1 and not solver.takes_l1:
        able = " or ".join(f"{s.label} ({key})" for key, s in SOLVERS.items() if s.takes_l1)
        raise UserError(f"{solver.label} cannot take an L1 penalty. Choose {able}, or set l1 to 0.")
    return solver
