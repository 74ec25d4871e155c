from collections.abc import Sequence
from typing import Any

import numpy as np

from logreg.analysis.learning_curve import ErrorCurve
from logreg.charts.figure import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PINK,
    RED,
    Figure,
    area_trace,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    palette_colour,
    with_opacity,
)
from logreg.core import Array
from logreg.fitting.records import Run

MAX_NAMED_TERMS = 10


def learning_rates_figure(runs: Sequence[Run], safe_rate: float | None, best: Run) -> Figure:
    """The cost that each rate ends at. Rates that overshoot or diverge are shaded."""
    rates, costs = np.array([[run.learning_rate, run.cost] for run in runs]).T
    start = runs[0].costs[0]
    top = 3 * start
    low = max(costs.min(), start * 1e-12) / 1.15
    traces = []
    unstable = [at for at, run in enumerate(runs) if _is_unstable(run)]
    if unstable:
        first = unstable[0]
        edge = np.sqrt(rates[first] * rates[max(first - 1, 0)])
        box = area_trace(
            "unstable",
            with_opacity(RED, 0.13),
            [edge, edge, *rates[[-1, -1]]],
            [low, top, top, low],
        )
        traces.append(box | {"name": "Unstable", "showlegend": True})
    if safe_rate is not None:
        traces.append(
            line_trace("safe", "Always safe below", GREY, [safe_rate] * 2, [low, top], dash="dot")
        )
    traces += [
        line_trace("costs", "Final cost", GREEN, rates, costs, width=2.5),
        marker_trace(
            "best",
            "Best",
            BLUE,
            [best.learning_rate or np.nan],
            [best.cost],
            symbol="star",
            size=13,
        ),
        marker_trace("marker", "Current", INK, size=10),
    ]
    y_axis = make_axis(
        "Final training cost", type="log", range=list(np.log10([low, top])), nticks=6
    )
    return make_figure(traces, make_axis("Learning rate", type="log", dtick=1), y_axis)


def coefficient_paths_figure(
    strengths: Array, weights: Array, names: Sequence[str], title: str, current: float
) -> Figure:
    """`weights` is (strengths, terms). The largest few are coloured and named."""
    largest = np.argsort(-np.abs(weights).max(axis=0))
    named, others = np.sort(largest[:MAX_NAMED_TERMS]), largest[MAX_NAMED_TERMS:]
    gapped = np.vstack([weights[:, others], np.full(len(others), np.nan)]).T.ravel()
    x = np.tile(np.r_[strengths, np.nan], len(others))
    traces = [line_trace("others", None, with_opacity(GREY, 0.5), x, gapped, width=1)]
    for at, term in enumerate(named):
        dash = "solid" if at < 7 else "dash"
        traces.append(
            line_trace(
                f"term{at}", names[term], palette_colour(at), strengths, weights[:, term], dash=dash
            )
        )
    if current > 0:
        ends = [weights.min(), weights.max()]
        traces.append(
            line_trace("current", "Current", INK, [current] * 2, ends, dash="dot", width=1.5)
        )
    y_axis = make_axis("Weight on the scaled term", zeroline=True, zerolinecolor=GREY)
    return make_figure(traces, make_axis(title, type="log", dtick=1), y_axis, showlegend=True)


def error_curve_figure(
    curve: ErrorCurve, title: str, error: str, picks: list[dict[str, Any]]
) -> Figure:
    """The values stand evenly apart, as λ = 0 has no place on a log scale. A click picks one."""
    places, errors = np.arange(len(curve.values)), curve.errors
    present = curve.values.index(curve.current_value)
    labels = [f"{each:,.10g}" for each in curve.values]
    is_share = error != "RMSE"
    hover = {"mode": "lines+markers", "text": labels}
    hover["hovertemplate"] = f"%{{text}}: %{{y:{'.1%' if is_share else '.4g'}}}<extra></extra>"
    traces = [
        line_trace("held", "Test", PINK, places, errors[:, 1]) | hover,
        line_trace("train", "Training", GREEN, places, errors[:, 0]) | hover,
        marker_trace(
            "present", "Now", INK, [present] * 2, errors[present], symbol="circle-open", size=14
        )
        | {"hoverinfo": "skip"},
    ]
    y_axis = make_axis(
        error, rangemode="tozero", automargin=True, tickformat=".0%" if is_share else ""
    )
    # One fit that has blown up would flatten all the others.
    if not is_share and errors.max() > (
        top := 5 * max(np.median(errors[:, 1]), errors[:, 0].max())
    ):
        y_axis["range"] = [0, top]
    return make_figure(
        traces, make_axis(title, labels, showgrid=False), y_axis, meta={"picks": picks}
    )


def l2_search_figure(candidates: Array, losses: Array) -> Figure:
    best = losses.argmin()
    traces = [
        line_trace("losses", "Cross-validated loss", GREEN, candidates, losses),
        marker_trace(
            "best", "Best", BLUE, candidates[[best]], losses[[best]], symbol="star", size=13
        ),
    ]
    return make_figure(
        traces, make_axis("λ", type="log", dtick=1), make_axis("Cross-validated loss")
    )


def _is_unstable(run: Run) -> bool:
    return run.status == "diverged" or run.is_oscillating or run.cost > run.costs[0]
