"""Charts of the cost landscape with the solver's path on it, as contours or as a 3D surface."""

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

CONTOUR_COUNT = 14
TOP_CONTOUR_QUANTILE = 0.97  # of the costs on the grid


def landscape_figure(
    landscape: CostLandscape, optimum: Array | None, weight_names: Sequence[str], is_3d: bool
) -> Figure:
    """Draw the landscape and the optimal θ, if there is one. `path_patch` adds the solver's path.

    `weight_names` has a name for each row of θ.
    """
    x_title, y_title = _axis_titles(landscape, optimum, weight_names)
    traces = []
    if optimum is not None:
        marker = marker_trace("goal", "Optimum", BLUE, symbol="diamond", size=6 if is_3d else 11)
        traces.append(marker | _project(landscape, optimum[None], is_3d))
    path = marker_trace("path", "Path", RED, size=4)
    traces.append(path | {"mode": "lines+markers", "line": {"color": RED, "width": 1.5}})
    traces.append(marker_trace("marker", "Now", INK, size=6 if is_3d else 10))
    if is_3d:
        return _surface_figure(landscape, traces, x_title, y_title)
    return make_figure(
        [_contour_trace(landscape), *traces],
        make_axis(x_title, range=[landscape.x[0], landscape.x[-1]], showgrid=False),
        make_axis(y_title, range=[landscape.y[0], landscape.y[-1]], showgrid=False),
        meta={"places": True},  # in the browser, a click then chooses the starting weights
    )


def path_patch(landscape: CostLandscape, path: Array, is_3d: bool) -> Patch:
    """Return the patch that draws a series of θs on the landscape, and marks the last one."""
    return {
        "path": _project(landscape, path, is_3d),
        "marker": _project(landscape, path[-1:], is_3d),
    }


def _axis_titles(
    landscape: CostLandscape, optimum: Array | None, weight_names: Sequence[str]
) -> tuple[str, str]:
    """Return the titles of the x and y axes. The first says so if the optimum is out of view."""
    if landscape.weight_indices:
        x_title, y_title = (f"Weight of {weight_names[row]}" for row in landscape.weight_indices)
    else:
        x_title = "Toward the run's end" if optimum is None else "Toward the optimum"
        y_title = "Across"
    if optimum is not None:
        optimum_x = landscape.project(optimum[None])[0, 0]
        if optimum_x > landscape.x[-1]:
            x_title = f"{x_title} (which is at {optimum_x:.3g}, far to the right)"
    return x_title, y_title


def _project(landscape: CostLandscape, thetas: Array, is_3d: bool) -> dict[str, object]:
    """Return the trace coordinates of these θs. In 3D, each is at the height of the surface."""
    x, y = landscape.project(thetas)
    if not is_3d:
        return coordinates(x, y)
    height_at = RegularGridInterpolator(
        (landscape.y, landscape.x), landscape.costs, bounds_error=False
    )
    return coordinates(x, y) | {"z": encode_array(height_at(np.column_stack([y, x])))}


def _surface_figure(
    landscape: CostLandscape, traces: list[Trace], x_title: str, y_title: str
) -> Figure:
    """Draw the cost as a 3D surface, with `traces` on top of it."""
    surface = {
        "type": "surface",
        "uid": "sheet",
        **coordinates(landscape.x, landscape.y),
        "z": encode_array(landscape.costs),
        "colorscale": [[0, BLUE], [0.3, SKY], [1, "#eef5fb"]],
        "showscale": False,
        "opacity": 0.8,
        "hoverinfo": "skip",
    }
    titles = {"xaxis": x_title, "yaxis": y_title, "zaxis": "Cost J"}
    scene: dict[str, object] = {
        axis: {"title": {"text": escape_text(title)}, "gridcolor": GRID}
        for axis, title in titles.items()
    }
    scene["aspectratio"] = {"x": 1.1, "y": 1.1, "z": 0.6}
    scene["camera"] = {"eye": {"x": 1.3, "y": -1.5, "z": 0.9}, "center": {"z": -0.25}}
    hidden_axis = make_axis("", visible=False)
    return make_figure(
        [surface, *(trace | {"type": "scatter3d"} for trace in traces)],
        hidden_axis,
        hidden_axis,
        scene=scene,
        margin={"l": 0, "r": 0, "t": 28, "b": 0},
    )


def _contour_trace(landscape: CostLandscape) -> Trace:
    """Return all the contour lines as one trace, with NaN points between them."""
    lowest = landscape.costs.min()
    highest = np.quantile(landscape.costs, TOP_CONTOUR_QUANTILE)
    # The levels grow roughly as a square, so the rings around a minimum are about evenly spaced.
    levels = lowest + (highest - lowest) * np.linspace(0.04, 1, CONTOUR_COUNT) ** 2.5
    generator = contour_generator(
        landscape.x, landscape.y, landscape.costs, line_type=LineType.Separate
    )
    separator = np.full((1, 3), np.nan)
    blocks = [separator]  # their rows are (x, y, cost)
    for level in levels:
        for line in map(np.asarray, generator.lines(level)):
            blocks += [np.column_stack([line, np.full(len(line), level)]), separator]
    x, y, costs = np.vstack(blocks).T
    return line_trace("contours", "Equal cost", with_opacity(BLUE, 0.55), x, y, width=1) | {
        "customdata": encode_array(costs),
        "hovertemplate": "Cost %{customdata:.4g}<extra></extra>",
    }
