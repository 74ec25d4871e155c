"""Charts of how results depend on a setting: the learning rate, the penalty and others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from logreg.analysis.learning_curve import ErrorCurve
from logreg.charts.figure import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PALETTE,
    PINK,
    RED,
    Figure,
    Trace,
    area_trace,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    palette_colour,
    with_opacity,
)
from logreg.core import Array
from logreg.fitting.records import Run, RunStatus

MAX_NAMED_TERMS = 10
# An axis of RMSEs ends at this many times the typical error. Otherwise one very bad fit would
# flatten all the others.
MAX_ERROR_RATIO = 5
# The log axis of final costs stays within these multiples of the starting cost.
MIN_COST_RATIO, MAX_COST_RATIO = 1e-12, 3
BOTTOM_MARGIN = 1.15  # that axis then extends below the lowest cost by this factor


def learning_rates_figure(
    runs: Sequence[Run], safe_rate: float | None, is_safe_rate_certain: bool, best: Run
) -> Figure:
    """Draw the final cost at each learning rate, and shade the rates that are unstable.

    `runs` are in order of rising learning rate. Below `safe_rate`, descent converges, unless that
    is only an estimate.
    """
    rates, costs = np.array([[run.learning_rate, run.cost] for run in runs]).T
    starting_cost = runs[0].costs[0]
    top = MAX_COST_RATIO * starting_cost
    bottom = max(costs.min(), starting_cost * MIN_COST_RATIO) / BOTTOM_MARGIN
    # A run whose cost overflowed ends at the step before, where the cost may still be low.
    has_diverged = [run.status is RunStatus.DIVERGED for run in runs]
    costs = np.where(has_diverged, np.maximum(costs, top), costs)
    traces = []
    first_unstable = next((index for index, run in enumerate(runs) if _is_unstable(run)), None)
    if first_unstable is not None:
        # On the log axis, this is halfway between the last stable rate and the first unstable one.
        left = np.sqrt(rates[first_unstable] * rates[max(first_unstable - 1, 0)])
        right = rates[-1]
        shading = area_trace(
            "unstable",
            with_opacity(RED, 0.13),
            x=[left, left, right, right],
            y=[bottom, top, top, bottom],
        )
        traces.append(shading | {"name": "Unstable", "showlegend": True})
    if safe_rate is not None:
        x, y = [safe_rate, safe_rate], [bottom, top]
        name = "Always safe below" if is_safe_rate_certain else "Estimated limit"
        traces.append(line_trace("safe", name, GREY, x, y, dash="dot"))
    traces += [
        line_trace("costs", "Final cost", GREEN, rates, costs, width=2.5),
        _best_marker([best.learning_rate or np.nan], [best.cost]),
        marker_trace("marker", "Current", INK, size=10),
    ]
    x_axis = make_axis("Learning rate", type="log", dtick=1)
    y_range = list(np.log10([bottom, top]))
    y_axis = make_axis("Final training cost", type="log", range=y_range, nticks=6)
    return make_figure(traces, x_axis, y_axis)


def coefficient_paths_figure(
    strengths: Array, weights: Array, names: Sequence[str], x_title: str, current_strength: float
) -> Figure:
    """Draw each term's weight against the strength of the penalty.

    `weights` has a row for each strength and a column for each term. Only the terms with the
    largest weights are coloured and named.
    """
    by_size = np.argsort(-np.abs(weights).max(axis=0))
    named, unnamed = np.sort(by_size[:MAX_NAMED_TERMS]), by_size[MAX_NAMED_TERMS:]
    # The unnamed terms share one trace, with a NaN point between each term and the next.
    x = np.tile(np.r_[strengths, np.nan], len(unnamed))
    y = np.vstack([weights[:, unnamed], np.full(len(unnamed), np.nan)]).T.ravel()
    traces = [line_trace("others", None, with_opacity(GREY, 0.5), x, y, width=1)]
    for index, term in enumerate(named):
        colour = palette_colour(index)
        dash = "solid" if index < len(PALETTE) else "dash"  # once the colours repeat
        traces.append(
            line_trace(f"term{index}", names[term], colour, strengths, weights[:, term], dash=dash)
        )
    if current_strength > 0:
        traces.append(
            line_trace(
                "current",
                "Current",
                INK,
                x=[current_strength, current_strength],
                y=[weights.min(), weights.max()],
                dash="dot",
                width=1.5,
            )
        )
    x_axis = make_axis(x_title, type="log", dtick=1)
    y_axis = make_axis("Weight on the scaled term", zeroline=True, zerolinecolor=GREY)
    return make_figure(traces, x_axis, y_axis, showlegend=True)


def error_curve_figure(
    curve: ErrorCurve,
    x_title: str,
    y_title: str,
    changes_on_click: list[dict[str, Any]],
    is_share: bool,
) -> Figure:
    """Draw the training error and the test error at each value of a setting.

    The values are evenly spaced, because λ = 0 has no place on a log scale.

    Args:
        changes_on_click: For each value, the changes to the settings that a click on it makes.
        is_share: Whether the errors are shares of misclassified cases, and not RMSEs.
    """
    x = np.arange(len(curve.values))
    train_errors, test_errors = curve.errors.T
    current = curve.values.index(curve.current_value)
    labels = [f"{value:,.10g}" for value in curve.values]
    error_format = ".1%" if is_share else ".4g"
    line_attributes = {
        "mode": "lines+markers",
        "text": labels,
        "hovertemplate": f"%{{text}}: %{{y:{error_format}}}<extra></extra>",
    }
    rings = marker_trace(
        "present",
        "Now",
        INK,
        x=[current, current],
        y=curve.errors[current],
        symbol="circle-open",
        size=14,
    )
    traces = [
        line_trace("held", "Test", PINK, x, test_errors) | line_attributes,
        line_trace("train", "Training", GREEN, x, train_errors) | line_attributes,
        rings | {"hoverinfo": "skip"},
    ]
    x_axis = make_axis(x_title, labels, showgrid=False)
    y_axis = make_axis(
        y_title, rangemode="tozero", automargin=True, tickformat=".0%" if is_share else ""
    )
    if not is_share:
        top = MAX_ERROR_RATIO * max(np.median(test_errors), train_errors.max())
        if curve.errors.max() > top:
            y_axis["range"] = [0, top]
    return make_figure(traces, x_axis, y_axis, meta={"picks": changes_on_click})


def l2_search_figure(candidates: Array, losses: Array) -> Figure:
    """Draw the cross-validated loss at each candidate λ, and mark the lowest."""
    best = losses.argmin()
    traces = [
        line_trace("losses", "Cross-validated loss", GREEN, candidates, losses),
        _best_marker([candidates[best]], [losses[best]]),
    ]
    x_axis = make_axis("λ", type="log", dtick=1)
    return make_figure(traces, x_axis, make_axis("Cross-validated loss"))


def _best_marker(x: ArrayLike, y: ArrayLike) -> Trace:
    """Return the star that marks the best point of a curve."""
    return marker_trace("best", "Best", BLUE, x, y, symbol="star", size=13)


def _is_unstable(run: Run) -> bool:
    """Return whether the run diverged, oscillates, or ended at a higher cost than it began."""
    return run.status is RunStatus.DIVERGED or run.is_oscillating or run.cost > run.costs[0]
