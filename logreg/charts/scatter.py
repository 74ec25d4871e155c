"""The rows and the model in one picture. It is built once, then moved by any weights.

Unless a slice is asked for, every point lies on the side of the boundary where the model puts it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logreg.charts.figure import (
    BLUE,
    INK,
    RED,
    Figure,
    Patch,
    Trace,
    coordinates,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    palette_colour,
)
from logreg.charts.points import ScatterPoints, axis_range
from logreg.charts.regions import ScoreGrid, class_margins, shading_traces
from logreg.core import Array
from logreg.encoding.encoding import Encoding
from logreg.fitting.design_matrix import DesignMatrix, compute_scores

GRID_POINTS = 81
CURVE_POINTS = 161
ThetaAndThreshold = tuple[Array, float]  # θ and its threshold
Positions = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class ScatterPlot:
    base: Figure
    caption: str
    locate_points: Callable[[Array], Positions]  # the points, from their scores
    draw_models: Callable[
        [ThetaAndThreshold, ThetaAndThreshold | None, Positions], Patch
    ]  # our model and scikit-learn's
    points: ScatterPoints
    X: DesignMatrix

    def patch_for(
        self,
        ours: ThetaAndThreshold,
        theirs: ThetaAndThreshold | None,
        total_loss: float | None = None,
    ) -> Patch:
        """Given the training rows' `total_loss`, each shows its share."""
        points, task, z = self.points, self.points.target.family, compute_scores(self.X, ours[0])
        places, h = self.locate_points(z), task.predict(z)
        patch = self.draw_models(ours, theirs, places)
        if task.has_classes:
            patch |= points.misclassified_patch(
                task.predict_labels(h, ours[1]) != points.y, *places
            )
        if total_loss:
            losses = task.value(z, h, task.labels_to_y(points.y, z.shape[1]))[:, 0] * points.weights
            for uid, more in points.loss_shares_patch(
                np.maximum(losses, 0) / total_loss, *places
            ).items():
                patch[uid] = patch.get(uid, {}) | more
        return patch


def points_only_figure(points: ScatterPoints, shown: tuple[int, ...]) -> tuple[Figure, Positions]:
    """The points along one feature or two, with no model: all that an empty plane has."""
    target, is_slice = points.target, len(shown) < len(points.features)
    x, x_axis = points.positions_and_axis(shown[0], is_slice)
    if len(shown) == 2:
        y, y_axis = points.positions_and_axis(shown[1], is_slice)
    elif target.classes:
        # Two classes sit at 0 and 1. More get a strip each, under the curves.
        heights = (
            np.arange(2.0) if target.outputs == 1 else -0.07 * np.arange(1, target.outputs + 1)
        )
        title = f"Probability of {target.event_label}" if target.positive else "Probability"
        y = np.asarray(heights[points.y.astype(np.intp)], np.float64)
        y_axis = make_axis(
            title, range=axis_range(np.r_[heights, 1]), tickvals=[0, 0.25, 0.5, 0.75, 1]
        )
    else:
        y = points.y
        y_axis = make_axis(
            target.name, range=axis_range(points.axis_anchors[:, -1], y), automargin=True
        )
    return make_figure(points.traces(x, y), x_axis, y_axis, showlegend=True), (x, y)


def make_scatter_plot(
    points: ScatterPoints, encoding: Encoding, shown: tuple[int, ...]
) -> ScatterPlot:
    """Along the features `shown`, or with none, along the model's own scores."""
    X = encoding.design_matrix(points.values)
    if not shown:
        return (_score_plane if points.target.classes else _predicted_against_actual)(points, X)
    flat, places = points_only_figure(points, shown)
    ends = [flat["layout"][name]["range"] for name in ("xaxis", "yaxis")]
    kind = _plane if len(shown) == 2 else _s_curve if points.target.classes else _fitted_curve
    traces, draw, caption = kind(points, encoding, shown, ends)
    if len(shown) < len(points.features):
        caption = (
            "A slice: the other features are held at their median or commonest level, so a point "
            "may lie away from where the model puts it."
        )
        caption += " Whole numbers are spread apart." * any(map(points.has_few_integers, shown))
    base = flat | {"data": _around(flat["data"], points) + traces}
    return ScatterPlot(base, caption, lambda _: places, draw, points, X)


Drawing = tuple[
    list[Trace], Callable[[ThetaAndThreshold, ThetaAndThreshold | None, Positions], Patch], str
]


def is_model_straight(points: ScatterPoints, encoding: Encoding, shown: tuple[int, ...]) -> bool:
    are_plain = all(encoding.bases[at].is_identity for at in shown)
    bends = encoding.degree > 1 or encoding.dependent_features.dependents_of(shown)
    return points.target.outputs == 1 and are_plain and not bends


def _plane(
    points: ScatterPoints, encoding: Encoding, shown: tuple[int, ...], ends: list[list[float]]
) -> Drawing:
    size = 2 if is_model_straight(points, encoding, shown) else GRID_POINTS
    grid = ScoreGrid(*(_across(each, size) for each in ends))
    G = encoding.design_matrix_along(shown, grid.points)

    def draw(ours: ThetaAndThreshold, theirs: ThetaAndThreshold | None, _: Positions) -> Patch:
        z = compute_scores(G, ours[0])
        patch = grid.shading_patch(z) | {"ours": grid.boundary(z, ours[1])}
        return patch | (
            {"theirs": grid.boundary(compute_scores(G, theirs[0]), theirs[1])} if theirs else {}
        )

    return [], draw, "The deeper the shade, the surer the model is of that class."


def _fitted_curve(
    _: ScatterPoints, encoding: Encoding, shown: tuple[int, ...], ends: list[list[float]]
) -> Drawing:
    along = _across(ends[0], CURVE_POINTS)
    G = encoding.design_matrix_along(shown, along[:, None])

    def draw(ours: ThetaAndThreshold, theirs: ThetaAndThreshold | None, _: Positions) -> Patch:
        fits = {"ours": ours} | ({"theirs": theirs} if theirs else {})
        return {
            uid: coordinates(along, compute_scores(G, theta)[:, 0])
            for uid, (theta, _) in fits.items()
        }

    return [], draw, "The line is the model's prediction."


def _s_curve(
    points: ScatterPoints, encoding: Encoding, shown: tuple[int, ...], ends: list[list[float]]
) -> Drawing:
    target, along = points.target, _across(ends[0], CURVE_POINTS)
    G, grid = (
        encoding.design_matrix_along(shown, along[:, None]),
        ScoreGrid(along, np.array(ends[1])),
    )

    def draw(ours: ThetaAndThreshold, theirs: ThetaAndThreshold | None, _: Positions) -> Patch:
        z = compute_scores(G, ours[0])
        patch = grid.shading_patch(np.tile(z, (2, 1)))
        for label, curve in enumerate(target.family.predict(z).T):
            patch[f"curve{label}"] = coordinates(along, curve)
        patch["ours"] = grid.boundary(np.tile(z, (2, 1)), ours[1])
        if theirs:
            patch["theirs"] = grid.boundary(
                np.tile(compute_scores(G, theirs[0]), (2, 1)), theirs[1]
            )
        return patch

    shades = [BLUE] if target.outputs == 1 else map(palette_colour, range(target.outputs))
    curves = [
        line_trace(f"curve{label}", None, shade, width=3) for label, shade in enumerate(shades)
    ]
    return curves, draw, "The curve is the probability; the class changes at the boundary."


def _score_plane(points: ScatterPoints, X: DesignMatrix) -> ScatterPlot:
    """Many features: the axes are made of the model's own scores, so its boundary is exact."""
    classes, outputs = points.target.classes, points.target.outputs
    rest = _other_differences(X, points.y)
    own = np.arange(len(rest)), points.y.astype(np.intp)
    titles = ["Model's score (log-odds)", "Other differences"]
    caption = "Each row at the model's own score, so its side of the boundary is its prediction."
    if outputs == 3:
        titles = [f"Log-odds of {label} against {classes[0]}" for label in classes[1:]]
    elif outputs > 3:
        titles[0] = "Lead of the row's own class (log-odds)"
        caption = "Rows right of the boundary are classed correctly. A slice shows the regions."
    caption += " Height only spreads the rows out, with similar ones together." * (outputs != 3)

    def place(z: Array) -> Positions:
        if outputs == 3:
            return z[:, 1] - z[:, 0], z[:, 2] - z[:, 0]
        return (z[:, 0] if outputs == 1 else class_margins(z)[own]), rest

    def draw(ours: ThetaAndThreshold, theirs: ThetaAndThreshold | None, places: Positions) -> Patch:
        size = GRID_POINTS if outputs == 3 else 2
        grid = ScoreGrid(*(_across(axis_range(np.r_[each, -2, 2]), size) for each in places))
        z = grid.points[:, :1]
        if outputs == 3:
            z = np.column_stack([np.zeros(size**2), grid.points])
        patch = points.positions_patch(*places) | {
            "ours": grid.boundary(z, ours[1] if outputs <= 3 else 0.5)
        }
        if outputs <= 3:
            patch |= grid.shading_patch(z)
        if theirs and outputs <= 3:
            # Their boundary lies in this plane only as far as their scores follow these two axes.
            plane = np.column_stack([np.ones(len(rest)), *places])
            nearest = np.linalg.lstsq(plane, compute_scores(X, theirs[0]))[0]
            patch["theirs"] = grid.boundary(nearest[0] + grid.points @ nearest[1:], theirs[1])
        return patch

    axes = (make_axis(each, showgrid=False) for each in titles)
    base = make_figure(_around(points.traces(rest, rest), points), *axes)
    return ScatterPlot(base, caption, place, draw, points, X)


def _predicted_against_actual(points: ScatterPoints, X: DesignMatrix) -> ScatterPlot:
    ends, name = axis_range(points.y), points.target.name
    traces = [*points.traces(points.y, points.y), line_trace("ideal", "Perfect", INK, ends, ends)]
    return ScatterPlot(
        make_figure(traces, make_axis(f"Actual {name}"), make_axis(f"Predicted {name}")),
        "The nearer a point is to the line, the better its prediction.",
        lambda z: (points.y, z[:, 0]), lambda _ours, _theirs, places: points.positions_patch(*places),
        points, X,
    )  # fmt: skip


def _other_differences(X: DesignMatrix, y: Array) -> Array:
    """The first principal component of what is left of the terms beside their trend with y."""
    A = X.to_dense()[:, 1:]
    A = A - A.mean(axis=0)
    A = A / np.where(A.std(axis=0) > 0, A.std(axis=0), 1)
    trend = A @ np.linalg.lstsq(A, y - y.mean(), rcond=1e-6)[0]
    A = A - np.outer(trend, trend @ A / (trend @ trend or 1))
    left, sizes, _ = np.linalg.svd(A, full_matrices=False)
    return np.asarray(left[:, 0] * sizes[0])


def _across(ends: list[float], points: int) -> Array:
    return np.linspace(ends[0], ends[1], points)


def _around(rows: list[Trace], points: ScatterPoints) -> list[Trace]:
    """The rows' traces, over the model's shading and under its lines."""
    classes, unseen = len(points.target.classes), {"hoverinfo": "skip"}
    return [
        *shading_traces(classes),
        *rows,
        *[marker_trace("mistakes", "Mistake", INK, **points.misclassified_marker) | unseen]
        * bool(classes),
        line_trace("ours", "Ours", INK, width=2.2) | unseen,
        line_trace("theirs", "scikit-learn", RED, dash="6px,6px") | unseen,
    ]
