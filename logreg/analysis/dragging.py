"""Finds the weights for a decision boundary or a fitted curve that the user has dragged.

Shifting, rotating or tilting a polynomial gives another polynomial of the same degree. So some θ
gives exactly the dragged line, and least squares on a grid of points finds it. For a category or a
spline, least squares finds the nearest line that the model can express.
"""

import numpy as np

from logreg.analysis.effect_units import spanning_values
from logreg.core import Array
from logreg.encoding.encoding import Encoding
from logreg.fitting.linear_algebra import MIN_DIVISOR
from logreg.model.fitted import Model

GRID_POINTS = 24  # along each numeric feature
# A change that is this small beside the largest one is rounding error, and is set to zero.
ROUNDING_TOLERANCE = 1e-12


def move_boundary(model: Model, shown: tuple[int, ...], motion: Array, intercept: bool) -> Array:
    """Return the θ whose decision boundary is the model's boundary after an affine map.

    Args:
        shown: The indices of the one or two features on the chart's axes.
        motion: A (2, 3) matrix that takes a point (x, y, 1) to its new (x, y).
        intercept: Whether the intercept may change.
    """
    encoding = model.encoding
    points = _make_grid(encoding, shown)
    linear_part = motion[: len(shown), : len(shown)]
    shift = motion[: len(shown), 2]
    # Each point takes the score of the point that is moved onto it.
    origins = np.asarray(np.linalg.solve(linear_part, (points - shift).T).T, np.float64)
    old_scores = encoding.design_matrix_along(shown, points) @ model.term_theta
    new_scores = encoding.design_matrix_along(shown, origins) @ model.term_theta
    return _fit_score_changes(model, shown, points, new_scores - old_scores, intercept)


def move_curve(
    model: Model, feature_index: int, x: float, rise: float, slope: float, intercept: bool
) -> Array:
    """Return the θ whose score along the feature is `rise` higher at `x`, and `slope` steeper.

    For a category, only the level at `x` rises. `intercept` says whether the intercept may change.
    """
    points = _make_grid(model.encoding, (feature_index,))
    if model.encoding.features[feature_index].levels:
        score_changes = rise * (points == np.rint(x))
    else:
        score_changes = rise + slope * (points - x)
    return _fit_score_changes(model, (feature_index,), points, score_changes, intercept)


def scale_scores(model: Model, factor: float) -> Array:
    """Return the θ that multiplies every score by `factor`, to make the model more or less sure.

    The scores are not linear in the ancillary parameters, so those cannot simply be multiplied.
    """
    family = model.target.family
    constant_scores = family.to_scores(model.theta[:1], model.ancillary_theta)[0]
    constants = family.constant_theta(factor * constant_scores)
    return np.vstack([constants[:1], factor * model.term_theta[1:], constants[1:]])


def _fit_score_changes(
    model: Model, shown: tuple[int, ...], points: Array, score_changes: Array, intercept: bool
) -> Array:
    """Return θ adjusted by least squares, so that the scores at `points` change as given.

    Terms that involve a feature outside `shown` keep their weights.
    """
    encoding = model.encoding
    can_change = np.array(
        [intercept, *(term.feature_indices <= set(shown) for term in encoding.terms)]
    )
    X = encoding.design_matrix_along(shown, points).to_dense()[:, can_change]
    column_sizes = np.abs(X).max(axis=0).clip(MIN_DIVISOR)
    solution = np.linalg.lstsq(X / column_sizes, score_changes)[0]
    is_above_rounding = np.abs(solution) > ROUNDING_TOLERANCE * np.abs(solution).max(initial=0)
    theta_change = np.zeros_like(model.theta)
    theta_change[np.flatnonzero(can_change)] = solution * is_above_rounding / column_sizes[:, None]
    return model.theta + theta_change


def _make_grid(encoding: Encoding, shown: tuple[int, ...]) -> Array:
    """Return points that cover the ranges of these features, with a column for each feature."""
    axes = [spanning_values(encoding, feature, GRID_POINTS) for feature in shown]
    return np.column_stack([coordinate.ravel() for coordinate in np.meshgrid(*axes)])
