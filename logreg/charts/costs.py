"""Charts of the cost at each iteration, for one run or for several."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logreg.charts.figure import (
    DASHES,
    GREEN,
    GREY,
    INK,
    PINK,
    Axis,
    Figure,
    Patch,
    coordinates,
    encode_array,
    line_trace,
    make_axis,
    make_axis_with_ticks,
    make_figure,
    marker_trace,
    palette_colour,
)
from logreg.core import Array
from logreg.fitting.records import Run

CostCurve = tuple[np.ndarray, Array]  # iteration numbers, and the cost at each

# If the cost rises by more than this factor, a linear axis would flatten all but its last values.
MAX_RISE_ON_LINEAR_AXIS = 50
# The iterations get a log axis if the first tenth of them gives more than this share of the fall in
# cost, because the curve would look like an L on a linear axis.
MAX_EARLY_FALL_ON_LINEAR_AXIS = 0.8
MAX_SHORT_RUN = 20  # a run of at most this many iterations always gets a linear axis
MIN_RUN_FOR_DECADE_TICKS = 3000  # a shorter run also has ticks at 3, 30 and 300
MIN_POINTS_WITHOUT_MARKERS = 15
ROUNDING_ERROR = 1e-14  # relative to the first cost; a log axis shows nothing smaller


def cost_figure(has_test_rows: bool, is_penalised: bool) -> Figure:
    """Return the empty cost chart, which `cost_patch` fills with a run."""
    hover = {"hovertemplate": "Step %{customdata:,}: %{y:.6g}<extra></extra>"}
    traces = [line_trace("optimum", "Optimum", GREY, dash="dot", width=1.5) | {"hoverinfo": "y"}]
    if has_test_rows:
        name = "Test (no penalty)" if is_penalised else "Test"
        traces.append(line_trace("test", name, PINK) | hover)
    traces.append(line_trace("train", "Training", GREEN, width=2.5) | hover)
    traces.append(marker_trace("marker", None, INK, size=9))
    return make_figure(traces, make_axis("Step"), make_axis("Cost J"))


def cost_patch(run: Run, test_curve: CostCurve | None, min_cost: float | None) -> Patch:
    """Return the patch that draws a run on `cost_figure`, with axes to fit it.

    `min_cost` is the cost at the optimum, if there is one. It is drawn as a horizontal line.
    """
    offset = _iteration_offset(run)
    last = max(run.iterations, 1)

    def curve_attributes(iterations: np.ndarray, costs: Array) -> dict[str, Any]:
        """Return a curve's points, with the true iteration numbers for its hover labels."""
        return coordinates(iterations + offset, costs) | {"customdata": encode_array(iterations)}

    if _needs_log_iterations(run):
        x_axis = _log_iteration_axis(last)
    else:
        x_axis = make_axis_with_ticks("Step", 0, last, is_integer=True)
    test_costs = test_curve[1] if test_curve else ()
    all_costs = np.r_[run.costs, test_costs, min_cost or run.cost]
    all_costs = all_costs[np.isfinite(all_costs)]
    y_axis = make_axis_with_ticks(
        "Cost J", all_costs.min(), all_costs.max(), is_log=_needs_log_costs(run.costs)
    )
    patch: Patch = {
        "train": curve_attributes(run.cost_iterations, run.costs),
        "test": curve_attributes(*test_curve) if test_curve else coordinates((), ()),
        "layout": {"xaxis": x_axis, "yaxis": y_axis},
    }
    if min_cost is not None:
        patch["optimum"] = coordinates([offset, last + offset], [min_cost, min_cost])
    return patch | iteration_marker_patch(run, run.iterations, run.cost)


def projected_descent_patch(run: Run, min_cost: float | None) -> Patch:
    """Return the patch for weights set by hand: their cost, and a dashed `run` starting there."""
    patch = cost_patch(run, None, min_cost)
    patch["train"] |= {
        "name": "If it descends",
        "line": {"color": GREEN, "width": 2, "dash": "dash"},
    }
    return patch | iteration_marker_patch(run, 0, run.costs[0])


def iteration_marker_patch(run: Run, iteration: int, cost: float) -> Patch:
    """Return the patch that moves the marker to this iteration on the run's cost curve."""
    return marker_patch(iteration + _iteration_offset(run), cost)


def marker_patch(x: float, y: float) -> Patch:
    """Return the patch that moves a figure's "marker" trace to this point."""
    return {"marker": coordinates([x], [y])}


def runs_figure(runs: Mapping[str, CostCurve], min_cost: float | None = None) -> Figure:
    """Draw the cost curves of several named runs.

    If `min_cost` is given, draw how far each cost is above it, with both axes on a log scale.
    """
    traces = []
    for index, (name, (iterations, costs)) in enumerate(runs.items()):
        if min_cost is not None:
            iterations = iterations[1:]  # a log scale has no iteration 0
            costs = np.maximum(costs[1:] - min_cost, ROUNDING_ERROR * costs[0])
        dash = DASHES[index % len(DASHES)]
        trace = line_trace(f"run{index}", name, palette_colour(index), iterations, costs, dash=dash)
        if len(iterations) < MIN_POINTS_WITHOUT_MARKERS:
            trace["mode"] = "lines+markers"
        traces.append(trace)
    if min_cost is not None:
        x_axis = make_axis("Step", type="log", dtick=1)
        y_axis = make_axis("Cost above the lowest", type="log", nticks=6)
    else:
        is_log = any(_needs_log_costs(costs) for _, costs in runs.values())
        x_axis = make_axis("Step")
        y_axis = make_axis("Cost J", type="log" if is_log else "linear")
    return make_figure(traces, x_axis, y_axis, showlegend=True)


def _needs_log_costs(costs: Array) -> bool:
    """Return whether the cost rises so far above its start that it needs a log axis."""
    return bool(costs.max() > MAX_RISE_ON_LINEAR_AXIS * costs[0])


def _needs_log_iterations(run: Run) -> bool:
    """Return whether the cost falls so early in the run that the iterations need a log axis."""
    if run.iterations <= MAX_SHORT_RUN or run.is_oscillating:
        return False
    early_costs = run.costs[run.cost_iterations <= run.iterations / 10]
    early_fall = early_costs[0] - early_costs[-1]
    total_fall = run.costs[0] - run.cost
    return bool(0 < MAX_EARLY_FALL_ON_LINEAR_AXIS * total_fall < early_fall)


def _iteration_offset(run: Run) -> int:
    """Return the x position of iteration 0. It is 1 on a log axis, which has no 0."""
    return 1 if _needs_log_iterations(run) else 0


def _log_iteration_axis(last_iteration: int) -> Axis:
    """Return a log axis on which iteration i is at position i + 1, and is labelled i."""
    digits = (1, 3) if last_iteration < MIN_RUN_FOR_DECADE_TICKS else (1,)
    candidates = [0, *(digit * 10**power for power in range(7) for digit in digits)]
    ticks = [tick for tick in candidates if tick <= last_iteration]
    return make_axis(
        "Step (log scale)",
        type="log",
        range=list(np.log10(last_iteration + 1) * np.array([-0.03, 1.03])),
        tickvals=[tick + 1 for tick in ticks],
        ticktext=[f"{tick:,}" for tick in ticks],
    )
