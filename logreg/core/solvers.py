"""The solvers. Each is one step from a state to the next, or to the same if it cannot move."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logreg.core.descent import State, move
from logreg.core.losses import Array
from logreg.core.problem import Problem


def gradient_descent(problem: Problem, state: State, rate: Any) -> State:
    theta = state.theta - rate * state.gradient
    if problem.penalty.l1:
        theta = problem.penalty.soft_threshold(theta, rate / problem.m)
    return move(problem, state, theta)


def stochastic_descent(
    problem: Problem, state: State, rate: float, batch_size: int, seed: int, decay: float
) -> State:
    """One pass over the shuffled rows, with an update after each mini-batch."""
    order = np.random.default_rng([seed, state.step]).permutation(len(problem.y))
    starts = range(0, len(order), batch_size)
    theta, ridge = state.theta, problem.penalty.hessian_diagonal(state.theta)
    for updates, start in enumerate(starts, state.step * len(starts)):
        rows = order[start : start + batch_size]
        gradient = problem.take(rows).total_loss(theta)[1] + len(rows) / len(order) * ridge * theta
        # Divided by a full batch's weight, so that the rows of a short last one count no more.
        full = problem.m * min(batch_size / len(order), 1)
        theta = theta - rate / np.sqrt(1 + decay * updates) * gradient / full
    return move(problem, state, theta)


def momentum(problem: Problem, state: State, rate: Any) -> State:
    (velocity,) = state.memory or (0.0,)
    velocity = 0.9 * velocity + state.gradient
    return move(problem, state, state.theta - rate * velocity, velocity)


def adam(problem: Problem, state: State, rate: Any) -> State:
    mean, square = state.memory or (0.0, 0.0)
    mean = 0.9 * mean + 0.1 * state.gradient
    square = 0.999 * square + 0.001 * state.gradient**2
    t = state.step + 1  # both averages start from zero, which dividing by 1 − βᵗ makes up for
    direction = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    return move(problem, state, state.theta - rate * direction, mean, square)


def newton(problem: Problem, state: State) -> State:
    """To the lowest point of the bowl that has J's slope and curvature here."""
    bowl, sizes = scale_to_unit_diagonal(problem.hessian(state.theta))
    step = np.linalg.solve(bowl, -state.gradient.T.ravel() / sizes) / sizes
    step = step.reshape(state.theta.T.shape).T
    if state.theta.shape[1] > 1:  # softmax ignores what all classes share, which is only rounding
        step = step - step.mean(axis=1, keepdims=True)
    return line_search(problem, state, step)


def scale_to_unit_diagonal(H: Array) -> tuple[Array, Array]:
    """H with ones on its diagonal, and the sizes divided out. A trace more keeps it invertible."""
    sizes = np.sqrt(np.where(H.diagonal() > 0, H.diagonal(), 1))
    return H / sizes / sizes[:, None] + 1e-14 * np.eye(len(H)), sizes


def lbfgs(problem: Problem, state: State) -> State:
    """Newton's step, with H⁻¹ estimated from the last ten moves and how each changed ∇J."""
    guess = 1 / problem.max_hessian_diagonal  # a first H⁻¹, which undoes the columns' sizes
    for moved, change in state.memory[-1:]:
        guess = guess * np.vdot(moved, change) / np.vdot(change, guess * change)
    after = line_search(
        problem, state, apply_inverse_hessian(-state.gradient, state.memory, lambda v: guess * v)
    )
    if after is state:
        return state
    pair = after.theta - state.theta, after.gradient - state.gradient
    return after._replace(memory=(*state.memory[-9:], pair) if np.vdot(*pair) > 0 else ())


def apply_inverse_hessian(
    v: Array, pairs: Sequence[tuple[Array, Array]], guess: Callable[[Array], Array]
) -> Any:
    """H⁻¹·v, for the H nearest to a guess that turns each move into its change in ∇J."""
    if not pairs:
        return guess(v)
    *earlier, (moved, change) = pairs
    share = np.vdot(moved, v) / np.vdot(moved, change)
    rest = apply_inverse_hessian(v - share * change, earlier, guess)
    return rest + (share - np.vdot(change, rest) / np.vdot(moved, change)) * moved


def line_search(problem: Problem, state: State, direction: Array) -> State:
    """Halve the step until J falls by a share of what its slope promises."""
    promised = predicted_decrease(problem, state, direction)
    while 1e-16 * state.cost < promised < np.inf:  # rounding would hide anything smaller
        trial = move(problem, state, state.theta + direction)
        if state.cost - trial.cost >= 1e-4 * promised:
            return trial
        direction, promised = direction / 2, promised / 2
    return state


def predicted_decrease(problem: Problem, state: State, direction: Array) -> float:
    """How far J would fall over the whole step, if its smooth part did not bend."""
    fall = -np.vdot(state.gradient, direction)
    if problem.penalty.l1:
        w, d = state.theta[1:], direction[1:]
        growth = np.where(w * (w + d) > 0, np.sign(w) * d, np.abs(w + d) - np.abs(w))  # of |θ|
        fall -= problem.penalty.l1 * growth.sum() / problem.m
    return float(fall)
