"""The cost landscape with the solver's path on it, as contours or as a surface."""

from collections.abc import Sequence

import numpy as np
from contourpy import LineType, contour_generator
from scipy.interpolate import RegularGridInterpolator

from logreg.analysis.landscape import CostLandscape
from logreg.charts.figure import (
    BLUE,
    GRID,
    INK,
    RED,
    SKY,
    Figure,
    Patch,
    Trace,
    coordinates,
    encode_array,
    escape_text,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    with_opacity,
)
from logreg.core import Array

CONTOURS = 14


def landscape_figure(
    landscape: CostLandscape, goal: Array | None, names: Sequence[str], surface: bool
) -> Figure:
    """`names` are the rows of θ; `goal` is the optimum, if there is one."""
    titles = [f"Weight of {names[at]}" for at in landscape.weight_indices]
    titles = titles or [
        "Toward the optimum" if goal is not None else "Toward the run's end",
        "Across",
    ]
    if goal is not None and (far := landscape.project(goal[None])[0, 0]) > landscape.x[-1]:
        titles[0] += f" (which is at {far:.3g}, far to the right)"
    x_axis = make_axis(titles[0], range=[landscape.x[0], landscape.x[-1]], showgrid=False)
    y_axis = make_axis(titles[1], range=[landscape.y[0], landscape.y[-1]], showgrid=False)
    traces = [
        marker_trace("path", "Path", RED, size=4)
        | {"mode": "lines+markers", "line": {"color": RED, "width": 1.5}},
        marker_trace("marker", "Now", INK, size=6 if surface else 10),
    ]
    if goal is not None:
        star = marker_trace("goal", "Optimum", BLUE, symbol="diamond", size=6 if surface else 11)
        traces.insert(0, star | _placed(landscape, goal[None], surface))
    if not surface:
        return make_figure([_contours(landscape), *traces], x_axis, y_axis, meta={"places": True})

    sheet = {
        "type": "surface", "uid": "sheet", **coordinates(landscape.x, landscape.y),
        "z": encode_array(landscape.costs), "colorscale": [[0, BLUE], [0.3, SKY], [1, "#eef5fb"]],
        "showscale": False, "opacity": 0.8, "hoverinfo": "skip",
    }  # fmt: skip
    scene: dict[str, object] = {
        f"{name}axis": {"title": {"text": escape_text(title)}, "gridcolor": GRID}
        for name, title in zip("xyz", [*titles, "Cost J"], strict=True)
    }
    scene["aspectratio"] = {"x": 1.1, "y": 1.1, "z": 0.6}
    scene["camera"] = {"eye": {"x": 1.3, "y": -1.5, "z": 0.9}, "center": {"z": -0.25}}
    traces = [sheet, *(trace | {"type": "scatter3d"} for trace in traces)]
    hidden = make_axis("", visible=False)
    return make_figure(
        traces, hidden, hidden, scene=scene, margin={"l": 0, "r": 0, "t": 28, "b": 0}
    )


def path_patch(landscape: CostLandscape, path: Array, surface: bool) -> Patch:
    return {
        "path": _placed(landscape, path, surface),
        "marker": _placed(landscape, path[-1:], surface),
    }


def _placed(landscape: CostLandscape, thetas: Array, surface: bool) -> dict[str, object]:
    x, y = landscape.project(thetas)
    if not surface:
        return coordinates(x, y)
    height = RegularGridInterpolator(
        (landscape.y, landscape.x), landscape.costs, bounds_error=False
    )
    return coordinates(x, y) | {"z": encode_array(height(np.column_stack([y, x])))}


def _contours(landscape: CostLandscape) -> Trace:
    # Spaced as the square, which makes the rings around a bowl evenly far apart.
    lowest, highest = landscape.costs.min(), np.quantile(landscape.costs, 0.97)
    levels = lowest + (highest - lowest) * np.linspace(0.04, 1, CONTOURS) ** 2.5
    generator = contour_generator(
        landscape.x, landscape.y, landscape.costs, line_type=LineType.Separate
    )
    gap = np.full((1, 3), np.nan)
    rings = [
        np.vstack([np.column_stack([ring, np.full(len(ring), level)]), gap])
        for level in levels
        for ring in map(np.asarray, generator.lines(level))
    ]
    x, y, costs = np.vstack([gap, *rings]).T
    hover = {
        "customdata": encode_array(costs),
        "hovertemplate": "Cost %{customdata:.4g}<extra></extra>",
    }
    return line_trace("contours", "Equal cost", with_opacity(BLUE, 0.55), x, y, width=1) | hover
