"""The solvers. Each takes a state and returns the next, or the same state if it cannot improve."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logreg.core.descent import State, move
from logreg.core.losses import Array
from logreg.core.problem import Problem


def gradient_descent(problem: Problem, state: State, rate: Any) -> State:
    theta = state.theta - rate * state.gradient
    if problem.penalty.l1:  # proximal gradient descent, also called ISTA
        theta = problem.penalty.soft_threshold(theta, rate / problem.m * problem.penalty_mask)
    return move(problem, state, theta)


def stochastic_descent(
    problem: Problem, state: State, rate: float, batch_size: int, seed: int, decay: float
) -> State:
    """Make one pass over the shuffled rows, and update theta after each mini-batch.

    After t updates, the learning rate is rate / √(1 + decay·t).
    """
    order = np.random.default_rng([seed, state.step]).permutation(len(problem.y))
    starts = range(0, len(order), batch_size)
    theta, l2 = state.theta, problem.penalty.l2 * problem.penalty_mask
    # Divide by a full batch's weight, so that the rows of a short last batch count no more.
    batch_weight = problem.m * min(batch_size / len(order), 1)
    for t, start in enumerate(starts, state.step * len(starts)):
        rows = order[start : start + batch_size]
        gradient = problem.take(rows).total_loss(theta)[1] + len(rows) / len(order) * l2 * theta
        theta = theta - rate / np.sqrt(1 + decay * t) * gradient / batch_weight
    return move(problem, state, theta)


def momentum(problem: Problem, state: State, rate: Any) -> State:
    """Take a step of the heavy-ball method, whose velocity keeps 90% of its last value."""
    (velocity,) = state.memory or (0.0,)
    velocity = 0.9 * velocity + state.gradient
    return move(problem, state, state.theta - rate * velocity, velocity)


def adam(problem: Problem, state: State, rate: Any) -> State:
    """Take a step of Adam, with the usual constants β₁ = 0.9, β₂ = 0.999 and ε = 1e-8."""
    mean, mean_square = state.memory or (0.0, 0.0)
    mean = 0.9 * mean + 0.1 * state.gradient
    mean_square = 0.999 * mean_square + 0.001 * state.gradient**2
    t = state.step + 1  # both averages start from zero, and dividing by 1 − βᵗ corrects that bias
    direction = mean / (1 - 0.9**t) / (np.sqrt(mean_square / (1 - 0.999**t)) + 1e-8)
    return move(problem, state, state.theta - rate * direction, mean, mean_square)


def newton(problem: Problem, state: State) -> State:
    """Take Newton's step, −H⁻¹·∇J, which leads to the minimum of J's quadratic approximation."""
    H, scales = scale_to_unit_diagonal(problem.hessian(state.theta))
    direction = np.linalg.solve(H, -state.gradient.T.ravel() / scales) / scales
    direction = direction.reshape(state.theta.T.shape).T
    if state.theta.shape[1] > 1:  # softmax ignores a shift of all classes, which is only rounding
        direction = direction - direction.mean(axis=1, keepdims=True)
    return line_search(problem, state, direction)


def scale_to_unit_diagonal(H: Array) -> tuple[Array, Array]:
    """Return H with its rows and columns divided by √diag(H), and those divisors."""
    scales = np.sqrt(np.where(H.diagonal() > 0, H.diagonal(), 1))
    ridge = 1e-14 * np.eye(len(H))  # just enough to keep a singular H invertible
    return H / scales / scales[:, None] + ridge, scales


def lbfgs(problem: Problem, state: State) -> State:
    """Take a step of L-BFGS: Newton's step, with H⁻¹ estimated from the last ten iterations."""
    pairs = state.memory  # for each of those iterations, the change in θ and the change in ∇J
    diagonal = 1 / problem.rough_hessian_diagonal  # a first H⁻¹, to undo the columns' scales
    if pairs:
        d_theta, d_gradient = pairs[-1]
        curvature = np.vdot(d_theta, d_gradient)
        diagonal = diagonal * curvature / np.vdot(d_gradient, diagonal * d_gradient)
    direction = apply_inverse_hessian(-state.gradient, pairs, lambda v: diagonal * v)
    after = line_search(problem, state, direction)
    if after is state:
        return state
    pair = after.theta - state.theta, after.gradient - state.gradient
    # BFGS needs positive curvature along every move, so without that the memory starts again.
    return after._replace(memory=(*pairs[-9:], pair) if np.vdot(*pair) > 0 else ())


def apply_inverse_hessian(
    v: Array, pairs: Sequence[tuple[Array, Array]], initial_inverse: Callable[[Array], Array]
) -> Any:
    """Return H⁻¹·v by the BFGS two-loop recursion.

    `initial_inverse` multiplies a vector by a first estimate of H⁻¹. Each of `pairs`, oldest first,
    holds a change in θ and the change in ∇J that it caused, and improves that estimate.
    """
    if not pairs:
        return initial_inverse(v)
    *earlier, (d_theta, d_gradient) = pairs
    curvature = np.vdot(d_theta, d_gradient)
    alpha = np.vdot(d_theta, v) / curvature
    rest = apply_inverse_hessian(v - alpha * d_gradient, earlier, initial_inverse)
    return rest + (alpha - np.vdot(d_gradient, rest) / curvature) * d_theta


def line_search(problem: Problem, state: State, direction: Array) -> State:
    """Halve the step until the Armijo condition holds. Return `state` itself if it never does."""
    predicted = predicted_decrease(problem, state, direction)
    while 1e-16 * state.cost < predicted < np.inf:  # rounding would hide anything smaller
        trial = move(problem, state, state.theta + direction)
        if state.cost - trial.cost >= 1e-4 * predicted:  # Armijo's condition of sufficient decrease
            return trial
        direction, predicted = direction / 2, predicted / 2
    return state


def predicted_decrease(problem: Problem, state: State, direction: Array) -> float:
    """Return how far J would fall over the whole step, if its differentiable part were linear."""
    decrease = -np.vdot(state.gradient, direction)
    if problem.penalty.l1:
        w, d = problem.penalty_mask * state.theta, problem.penalty_mask * direction
        # The growth of |θ|. Where the sign stays the same, the first form loses no digits.
        growth = np.where(w * (w + d) > 0, np.sign(w) * d, np.abs(w + d) - np.abs(w))
        decrease -= problem.penalty.l1 * growth.sum() / problem.m
    return float(decrease)
