"""Charts of cost: against the step, the learning rate, and for several runs at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logreg.charts.figure import (
    DASHES,
    GREEN,
    GREY,
    INK,
    PINK,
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

CostCurve = tuple[np.ndarray, Array]  # steps and costs
LOG_SCALE_RISE = 50  # past this, a linear axis would flatten all but the last steps
STEP_TICKS = [0, *(each * 10**power for power in range(7) for each in (1, 3))]


def cost_figure(has_test_rows: bool, is_penalised: bool) -> Figure:
    test_name = "Test (no penalty)" if is_penalised else "Test"
    hover = {"hovertemplate": "Step %{customdata:,}: %{y:.6g}<extra></extra>"}
    traces = [
        line_trace("optimum", "Optimum", GREY, dash="dot", width=1.5) | {"hoverinfo": "y"},
        *([line_trace("test", test_name, PINK) | hover] if has_test_rows else []),
        line_trace("train", "Training", GREEN, width=2.5) | hover,
        marker_trace("marker", None, INK, size=9),
    ]
    return make_figure(traces, make_axis("Step"), make_axis("Cost J"))


def cost_patch(run: Run, test_curve: CostCurve | None, best_cost: float | None) -> Patch:
    shift, last = _shift(run), max(run.iterations, 1)

    def curve(steps: np.ndarray, costs: Array) -> dict[str, Any]:
        return coordinates(steps + shift, costs) | {"customdata": encode_array(steps)}

    x_axis = make_axis_with_ticks("Step", 0, last, whole=True)
    if shift:
        ticks = [
            each for each in STEP_TICKS if each <= last and (last < 3000 or str(each)[0] < "3")
        ]
        places, labels = [each + 1 for each in ticks], [f"{each:,}" for each in ticks]
        ends = np.log10(last + 1) * np.array([-0.03, 1.03])
        x_axis = make_axis(
            "Step (log scale)", type="log", range=list(ends), tickvals=places, ticktext=labels
        )
    drawn = np.r_[run.costs, test_curve[1] if test_curve else (), best_cost or run.cost]
    drawn = drawn[np.isfinite(drawn)]
    y_axis = make_axis_with_ticks("Cost J", drawn.min(), drawn.max(), log=_blows_up(run.costs))
    patch: Patch = {
        "train": curve(run.cost_iterations, run.costs),
        "test": curve(*test_curve) if test_curve else coordinates((), ()),
        "layout": {"xaxis": x_axis, "yaxis": y_axis},
    }
    if best_cost is not None:
        patch["optimum"] = coordinates([shift, last + shift], [best_cost, best_cost])
    return patch | iteration_marker_patch(run, run.iterations, run.cost)


def projected_descent_patch(run: Run, best_cost: float | None) -> Patch:
    """For weights set by hand: their cost, and the steps that descent would take from there."""
    patch = cost_patch(run, None, best_cost)
    patch["train"] |= {
        "name": "If it descends",
        "line": {"color": GREEN, "width": 2, "dash": "dash"},
    }
    return patch | iteration_marker_patch(run, 0, run.costs[0])


def iteration_marker_patch(run: Run, step: int, cost: float) -> Patch:
    return marker_patch(step + _shift(run), cost)


def _shift(run: Run) -> int:
    """1 for a log scale, which has no 0. A curve gets one if it would otherwise be an L."""
    early, fall = run.costs[run.cost_iterations <= run.iterations / 10], run.costs[0] - run.cost
    is_l = run.iterations > 20 and not run.is_oscillating and 0 < 0.8 * fall < early[0] - early[-1]
    return int(is_l)


def marker_patch(x: float, y: float) -> Patch:
    return {"marker": coordinates([x], [y])}


def runs_figure(runs: Mapping[str, CostCurve], best_cost: float | None = None) -> Figure:
    """Cost curves together. Given the optimum, how far above it they are, on log scales."""
    traces = []
    for at, (name, (steps, costs)) in enumerate(runs.items()):
        if best_cost is not None:
            steps, costs = steps[1:], np.maximum(costs[1:] - best_cost, 1e-14 * costs[0])
        trace = line_trace(
            f"run{at}", name, palette_colour(at), steps, costs, dash=DASHES[at % len(DASHES)]
        )
        traces.append(trace | {"mode": "lines+markers" if len(steps) < 15 else "lines"})
    if best_cost is not None:
        y_axis = make_axis("Cost above the lowest", type="log", nticks=6)
        return make_figure(traces, make_axis("Step", type="log", dtick=1), y_axis, showlegend=True)
    scale = "log" if any(_blows_up(costs) for _, costs in runs.values()) else "linear"
    return make_figure(traces, make_axis("Step"), make_axis("Cost J", type=scale), showlegend=True)


def _blows_up(costs: Array) -> bool:
    return bool(costs.max() > LOG_SCALE_RISE * costs[0])
