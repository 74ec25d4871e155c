"""The functions that an exported script is put together from. They use nothing of logreg's.

They are written again, apart from core/, because the script must stand alone and stay short. The
tests run the script and compare it with the run, for every solver.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray


def scale(column: Array, scaling: str) -> tuple[float, float]:
    """The centre and the spread."""
    if scaling == "none":
        return 0.0, 1.0
    if np.ptp(column) <= 1e-14 * np.abs(column).max():
        return column.min(), max(abs(column.min()), 1.0)
    if scaling == "minmax":
        return (column.min() + column.max()) / 2, np.ptp(column) / 2
    return column.mean(), column.std()


def design(
    columns: dict[str, Array], terms: list[list[str]], scaling: str
) -> tuple[Array, list[dict[Any, float]]]:
    """[1, terms], scaled; and each of its columns as a polynomial in the file's own values."""
    matrix, polynomials = [np.ones(len(columns[terms[0][0]]))], [{(): 1.0}]
    for factors in terms:
        values = matrix[0]
        polynomial: dict[Any, float] = {(): 1.0}
        for name in factors:
            centre, spread = scale(columns[name], scaling)
            values = values * ((columns[name] - centre) / spread)
            before, polynomial = polynomial, defaultdict(float)
            for part, weight in before.items():
                polynomial[(*part, name)] += weight / spread
                polynomial[part] -= weight * centre / spread
        centre, spread = scale(values, scaling) if len(factors) > 1 else (0.0, 1.0)
        polynomial[()] -= centre
        matrix.append((values - centre) / spread)
        polynomials.append({part: weight / spread for part, weight in polynomial.items()})
    return np.column_stack(matrix), polynomials


def logistic(z: Array, Y: Array) -> tuple[Array, float]:
    """The hypothesis, and the mean log loss."""
    return np.exp(-np.logaddexp(0, -z)), np.mean(np.logaddexp(0, (1 - 2 * Y) * z))


def multinomial(z: Array, Y: Array) -> tuple[Array, float]:
    """The hypothesis, and the mean log loss."""
    logs = z - np.logaddexp.reduce(z, axis=1, keepdims=True)
    return np.exp(logs), -np.sum(Y * logs) / len(Y)


def linear(z: Array, Y: Array) -> tuple[Array, float]:
    """The hypothesis, and half the mean squared error."""
    return z, np.mean((z - Y) ** 2) / 2


class Cost:
    """J = mean loss + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁, where the intercept is not one of w."""

    def __init__(
        self, X: Array, Y: Array, model: Callable[..., Any], l2: float, l1: float, intercept: bool
    ) -> None:
        is_weight = (np.arange(X.shape[1]) > 0)[:, None]
        self.X, self.Y, self.model = X * (is_weight.T | intercept), Y, model
        self.l2, self.l1 = is_weight * l2 / len(Y), is_weight * l1 / len(Y)

    def __call__(self, theta: Array) -> Any:
        penalty = np.sum(self.l2 / 2 * theta**2 + self.l1 * np.abs(theta))
        return self.model(self.X @ theta, self.Y)[1] + penalty

    def gradient(self, theta: Array, rows: Any = slice(None)) -> Any:
        X, Y = self.X[rows], self.Y[rows]
        return X.T @ (self.model(X @ theta, Y)[0] - Y) / len(Y) + self.l2 * theta


def gd(J: Cost, theta: Array, steps: int, rate: float) -> Array:
    for _ in range(steps):
        theta = theta - rate * J.gradient(theta)
        theta = theta - np.clip(theta, -rate * J.l1, rate * J.l1)  # does nothing without L1
    return theta


def sgd(
    J: Cost, theta: Array, steps: int, rate: float, batch_size: int, seed: int, decay: float
) -> Array:
    size, updates = min(batch_size, len(J.Y)), 0
    for step in range(steps):
        order = np.random.default_rng([seed, step]).permutation(len(J.Y))
        for rows in np.split(order, range(size, len(order), size)):
            length = rate * (1 + decay * updates) ** -0.5 * len(rows) / size
            theta, updates = theta - length * J.gradient(theta, rows), updates + 1
    return theta


def momentum(J: Cost, theta: Array, steps: int, rate: float) -> Array:
    velocity = np.zeros_like(theta)
    for _ in range(steps):
        velocity = 0.9 * velocity + J.gradient(theta)
        theta = theta - rate * velocity
    return theta


def adam(J: Cost, theta: Array, steps: int, rate: float) -> Array:
    mean = square = np.zeros_like(theta)
    for step in range(1, steps + 1):
        gradient = J.gradient(theta)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        theta = theta - rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return theta


def line_search(J: Cost, theta: Array, direction: Array) -> Array:
    """Halves the step until the cost falls by enough."""
    growth = np.sum(J.l1 * (np.abs(theta + direction) - np.abs(theta)))
    promised, length, now = np.sum(J.gradient(theta) * direction) + growth, 1.0, J(theta)
    while J(theta + length * direction) > now * (1 + 1e-15) + 1e-4 * length * promised:
        length /= 2
    return np.asarray(theta + length * direction)


def newton(J: Cost, theta: Array, steps: int) -> Array:
    X, classes = J.X, range(theta.shape[1])
    l2, l1 = np.tile(J.l2[:, 0], len(classes)), np.tile(J.l1[:, 0], len(classes))
    for _ in range(steps):
        h = J.model(X @ theta, J.Y)[0]
        bends = [[h[:, a] * ((a == b) - h[:, b]) for b in classes] for a in classes]
        bends = [[np.ones(len(X))]] if J.model.__name__ == "linear" else bends
        H = np.block([[X.T * bend @ X / len(X) for bend in row] for row in bends]) + np.diag(l2)
        gradient, now = J.gradient(theta).T.ravel(), theta.T.ravel()
        if l1.any():  # the lowest point of the bowl plus L1, one weight at a time
            move = np.zeros(len(now))
            for at in np.tile(np.flatnonzero(np.diag(H)), 2000):
                best = now[at] + move[at] - (gradient[at] + H[at] @ move) / H[at, at]
                move[at] = np.sign(best) * max(abs(best) - l1[at] / H[at, at], 0) - now[at]
        else:
            sizes = np.sqrt(np.diag(H)) + (np.diag(H) == 0)
            move = np.linalg.lstsq(H / np.outer(sizes, sizes), -gradient / sizes)[0] / sizes
        theta = line_search(J, theta, move.reshape(theta.T.shape).T)
    return theta


def lbfgs(J: Cost, theta: Array, steps: int, curvature: float) -> Array:
    sizes = np.mean(J.X**2, axis=0)[:, None]
    diagonal = 1 / (curvature * np.where(sizes > 0, sizes, 1) + J.l2.max())
    pairs: list[tuple[Array, Array]] = []  # recent moves, and the change in the gradient over each
    for _ in range(steps):
        direction, shares = -J.gradient(theta), []
        for s, y in reversed(pairs):
            shares.append(np.vdot(s, direction) / np.vdot(s, y))
            direction = direction - shares[-1] * y
        direction = direction * diagonal
        for s, y in pairs[-1:]:
            direction *= np.vdot(s, y) / np.vdot(y, diagonal * y)
        for s, y in pairs:
            direction += (shares.pop() - np.vdot(y, direction) / np.vdot(s, y)) * s
        after = line_search(J, theta, direction)
        s, y = after - theta, J.gradient(after) - J.gradient(theta)
        theta, pairs = after, [*pairs[-9:], (s, y)] if np.vdot(s, y) > 0 else []
    return theta
