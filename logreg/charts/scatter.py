"""The rows and the model in one picture. It is built once, then moved by any weights.

Unless a slice is asked for, every point lies on the side of the boundary where the model puts it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.charts.figure import (
    BLUE,
    GREY,
    INK,
    RED,
    SYMBOLS,
    Figure,
    Patch,
    Trace,
    axis,
    colour,
    dots,
    figure,
    line,
    numbers,
    sizes_by,
    text,
    xy,
)
from logreg.charts.regions import Mesh, leads, shading_traces
from logreg.core import Array
from logreg.data.encoding import Encoding
from logreg.data.target import Target
from logreg.fitting.design import Design, scores
from logreg.wording import counted

GRID_POINTS = 81
CURVE_POINTS = 161
JITTER = 0.28
CROWDED = 400  # points, past which they are drawn smaller
HOVER = "Line %{{customdata}}: {}<br>(%{{x:.4g}}, %{{y:.4g}})<extra></extra>"
Weights = tuple[Array, float]  # θ and its threshold


@dataclass(frozen=True, eq=False)
class Points:
    """The rows that are drawn."""

    target: Target
    encoding: Encoding
    values: Array
    X: Design
    y: Array
    is_test: NDArray[np.bool_]
    lines: NDArray[np.int64]
    weights: Array
    counts: Array | None

    @property
    def groups(self) -> dict[str, NDArray[np.bool_]]:
        """The rows of each trace: a class's training rows, and its test rows."""
        classes = [self.y == label for label in range(len(self.target.classes))] or [True]
        return {
            f"{part}{label}": own & (self.is_test == (part == "test"))
            for label, own in enumerate(classes)
            for part in ("train", "test")
        }

    @property
    def cross(self) -> dict[str, Any]:
        """The marker of a mistake."""
        size, width = (9, 1.2) if len(self.y) <= CROWDED else (6, 0.8)
        return {"color": INK, "symbol": "x-thin-open", "size": size, "line": {"width": width}}

    def place(self, x: Array, y: Array) -> Patch:
        return {uid: xy(x[rows], y[rows]) for uid, rows in self.groups.items()}

    def mistakes(self, ours: Weights, x: Array, y: Array) -> Patch:
        task, (theta, threshold) = self.target.task, ours
        wrong = task.decide(task.predict(scores(self.X, theta)), threshold) != self.y
        crosses = xy(x[wrong], y[wrong])
        if np.ndim(sizes := sizes_by(self.weights, self.cross["size"])):
            crosses["marker"] = self.cross | {"size": sizes[wrong].tolist()}
        return {"mistakes": crosses}


@dataclass(frozen=True, eq=False)
class Picture:
    base: Figure
    move: Callable[[Weights, Weights | None], Patch]  # from our weights and scikit-learn's
    caption: str


def picture(points: Points, through: tuple[int, ...] | None) -> Picture:
    """The honest picture of these points, or the slice `through` one or two features."""
    features = len(points.encoding.features)
    is_linear = not points.target.classes
    if through is None and features > (1 if is_linear else 2):
        return _predicted_against_actual(points) if is_linear else _score_plane(points)
    shown = tuple(range(features)) if through is None else through[: 1 if is_linear else 2]
    drawn = _curve(points, *shown) if len(shown) == 1 else _plane(points, *shown)
    if len(shown) == features:
        return drawn
    caption = (
        "A slice: the other features are held at their median or commonest level, so a point may "
        "lie away from where the model puts it."
    )
    return Picture(drawn.base, drawn.move, caption)


def _plane(points: Points, across: int, up: int) -> Picture:
    encoding = points.encoding
    (x, x_axis), (y, y_axis) = _feature_axis(points, across), _feature_axis(points, up)
    is_straight = points.target.outputs == 1 and not (
        any(len(term) > 1 for term in encoding.terms)
        or any(encoding.features[at].levels for at in (across, up))
    )
    size = 2 if is_straight else GRID_POINTS
    grid = Mesh(_across(x_axis["range"], size), _across(y_axis["range"], size))
    G = _design(encoding, [across, up], grid.points)

    def move(ours: Weights, theirs: Weights | None) -> Patch:
        z = scores(G, ours[0])
        patch = grid.shading(z) | points.mistakes(ours, x, y)
        patch["ours"] = grid.boundary(z, ours[1])
        if theirs:
            patch["theirs"] = grid.boundary(scores(G, theirs[0]), theirs[1])
        return patch

    base = figure(_class_traces(points, x, y), x_axis, y_axis)
    return Picture(base, move, "The deeper the shade, the surer the model is of that class.")


def _curve(points: Points, across: int) -> Picture:
    target, (x, x_axis) = points.target, _feature_axis(points, across)
    along = _across(x_axis["range"], CURVE_POINTS)
    G = _design(points.encoding, [across], along[:, None])
    if not target.classes:

        def move_line(ours: Weights, theirs: Weights | None) -> Patch:
            fits = {"ours": ours} | ({"theirs": theirs} if theirs else {})
            return {uid: xy(along, scores(G, theta)[:, 0]) for uid, (theta, _) in fits.items()}

        y_axis = axis(target.name, range=_padded(points.y))
        base = figure([*_point_traces(points, x, points.y), *_model_lines()], x_axis, y_axis)
        return Picture(base, move_line, "The line is the model's prediction.")

    # Two classes sit at 0 and 1. More get a strip each, under the curves.
    y = points.y if target.outputs == 1 else -0.07 * (points.y + 1)
    grid = Mesh(along, np.array(_padded(np.r_[y, 1])))

    def move(ours: Weights, theirs: Weights | None) -> Patch:
        z = scores(G, ours[0])
        patch = grid.shading(np.tile(z, (2, 1))) | points.mistakes(ours, x, y)
        for label, curve in enumerate(target.task.predict(z).T):
            patch[f"curve{label}"] = xy(along, curve)
        patch["ours"] = grid.boundary(np.tile(z, (2, 1)), ours[1])
        if theirs:
            patch["theirs"] = grid.boundary(np.tile(scores(G, theirs[0]), (2, 1)), theirs[1])
        return patch

    shades = [BLUE] if target.outputs == 1 else map(colour, range(target.outputs))
    curves = [line(f"curve{label}", None, shade, width=3) for label, shade in enumerate(shades)]
    title = f"Probability of {target.event}" if target.positive else "Probability"
    y_axis = axis(title, range=list(grid.y), tickvals=[0, 0.25, 0.5, 0.75, 1])
    base = figure([*_class_traces(points, x, y), *curves], x_axis, y_axis)
    return Picture(base, move, "The curve is the probability; the class changes at the boundary.")


def _score_plane(points: Points) -> Picture:
    """Many features: the axes are made of the model's own scores, so its boundary is exact."""
    classes, outputs = points.target.classes, points.target.outputs
    rest = _remaining_direction(points)
    own = np.arange(len(rest)), points.y.astype(np.intp)
    titles = ["Model's score (log-odds)", "Strongest remaining direction"]
    caption = "Each row at the model's own score, so its side of the boundary is its prediction."
    if outputs == 3:
        titles = [f"Log-odds of {label} against {classes[0]}" for label in classes[1:]]
    elif outputs > 3:
        titles[0] = "Lead of the row's own class (log-odds)"
        caption = "Rows right of the boundary are classed correctly. A slice shows the regions."

    def place(z: Array) -> tuple[Array, Array]:
        if outputs == 3:
            return z[:, 1] - z[:, 0], z[:, 2] - z[:, 0]
        return (z[:, 0] if outputs == 1 else leads(z)[own]), rest

    def move(ours: Weights, theirs: Weights | None) -> Patch:
        x, y = place(scores(points.X, ours[0]))
        size = GRID_POINTS if outputs == 3 else 2
        grid = Mesh(*(_across(_padded(np.r_[each, -2, 2]), size) for each in (x, y)))
        z = (
            np.column_stack([np.zeros(size**2), grid.points])
            if outputs == 3
            else grid.points[:, :1]
        )
        patch = points.place(x, y) | points.mistakes(ours, x, y)
        patch["ours"] = grid.boundary(z, ours[1] if outputs <= 3 else 0.5)
        if outputs <= 3:
            patch |= grid.shading(z)
        if theirs and outputs <= 3:
            # Their boundary lies in this plane only as far as their scores follow these two axes.
            plane = np.column_stack([np.ones(len(x)), x, y])
            nearest = np.linalg.lstsq(plane, scores(points.X, theirs[0]))[0]
            patch["theirs"] = grid.boundary(nearest[0] + grid.points @ nearest[1:], theirs[1])
        return patch

    base = figure(
        _class_traces(points, rest, rest), *(axis(each, showgrid=False) for each in titles)
    )
    return Picture(base, move, caption)


def _predicted_against_actual(points: Points) -> Picture:
    def move(ours: Weights, _: Weights | None) -> Patch:
        return points.place(points.y, scores(points.X, ours[0])[:, 0])

    ends, name = _padded(points.y), points.target.name
    traces = [*_point_traces(points, points.y, points.y), line("ideal", "Perfect", INK, ends, ends)]
    base = figure(traces, axis(f"Actual {name}"), axis(f"Predicted {name}"))
    return Picture(base, move, "The nearer a point is to the line, the better its prediction.")


def _remaining_direction(points: Points) -> Array:
    """The first principal component of what is left of the terms beside their trend with y."""
    A = points.X.dense()[:, 1:]
    A = A - A.mean(axis=0)
    A = A / np.where(A.std(axis=0) > 0, A.std(axis=0), 1)
    trend = A @ np.linalg.lstsq(A, points.y - points.y.mean(), rcond=1e-6)[0]
    A = A - np.outer(trend, trend @ A / (trend @ trend or 1))
    left, sizes, _ = np.linalg.svd(A, full_matrices=False)
    return np.asarray(left[:, 0] * sizes[0])


def _feature_axis(points: Points, at: int) -> tuple[Array, dict[str, Any]]:
    feature, values = points.encoding.features[at], points.values[:, at]
    if feature.levels:
        jitter = np.random.default_rng(at).uniform(-JITTER, JITTER, len(values))
        ends = [-0.5, len(feature.levels) - 0.5]
        return values + jitter, axis(feature.name, feature.levels, range=ends, showgrid=False)
    values = np.nan_to_num(values, nan=points.encoding.typical[at])
    title = feature.name + " (days since 1970)" * (feature.kind == "date")
    return values, axis(title, range=_padded(values), showgrid=not points.target.classes)


def _design(encoding: Encoding, features: list[int], positions: Array) -> Design:
    """The design matrix of made-up rows: typical, but for these positions along these features."""
    values = np.tile(encoding.typical, (len(positions), 1))
    for at, along in zip(features, positions.T, strict=True):
        levels = len(encoding.features[at].levels)
        values[:, at] = np.clip(np.rint(along), 0, levels - 1) if levels else along
    return encoding.design(values)


def _across(ends: list[float], points: int) -> Array:
    return np.linspace(ends[0], ends[1], points)


def _padded(values: Array) -> list[float]:
    margin = 0.06 * float(np.ptp(values)) or 1.0
    return [float(values.min()) - margin, float(values.max()) + margin]


def _model_lines() -> list[Trace]:
    ours = line("ours", "Ours", INK, width=2.2)
    theirs = line("theirs", "scikit-learn", RED, dash="6px,6px")
    return [ours | {"hoverinfo": "skip"}, theirs | {"hoverinfo": "skip"}]


def _class_traces(points: Points, x: Array, y: Array) -> list[Trace]:
    return [
        *shading_traces(len(points.target.classes)),
        *_point_traces(points, x, y),
        dots("mistakes", "Mistake", INK, **points.cross) | {"hoverinfo": "skip"},
        *_model_lines(),
    ]


def _point_traces(points: Points, x: Array, y: Array) -> list[Trace]:
    names = points.target.classes or ("Training row",)
    sizes = sizes_by(points.weights, 7 if len(x) <= CROWDED else 5.5)
    is_sized = isinstance(sizes, np.ndarray)
    traces = []
    for uid, rows in points.groups.items():
        is_test = uid.startswith("test")
        label = int(uid.removeprefix("test" if is_test else "train"))
        shade = colour(label) if points.target.classes else BLUE
        symbol = SYMBOLS[label % len(SYMBOLS)] + "-open" * is_test
        look = {"symbol": symbol, "size": sizes, "line": {"width": 1.5 * is_test}}
        look |= {"size": sizes[rows], "opacity": 0.75} if is_sized else {}
        about = f"{text(names[label])}, " * bool(points.target.classes)
        part, counts = "test" if is_test else "training", points.counts
        about += (
            f"{part} row" if counts is None else f"%{{text}} for {'testing' if is_test else part}"
        )
        traces.append(
            dots(uid, names[label], shade, x[rows], y[rows], **look)
            | {"showlegend": not is_test, "legendgroup": f"class{label}"}
            | {"customdata": numbers(points.lines[rows])}
            | {"hovertemplate": HOVER.format(about)}
            | ({} if counts is None else {"text": [counted(int(n), "case") for n in counts[rows]]})
        )
    if points.is_test.any():
        key = dots("key", "Test row", GREY, [np.nan], [np.nan], symbol="circle-open")
        traces.append(key)
    return traces
