"""Charts of cost: against the step, the learning rate, and for several runs at once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from logreg.charts.figure import (
    BLUE,
    DASHES,
    GREEN,
    GREY,
    INK,
    PINK,
    RED,
    Figure,
    Patch,
    area,
    axis,
    colour,
    dots,
    faded,
    figure,
    line,
    xy,
)
from logreg.core import Array
from logreg.fitting.records import Run

CostCurve = tuple[np.ndarray, Array]  # steps and costs
LOG_SCALE_RISE = 50  # past this, a linear axis would flatten all but the last steps
MOST_NAMED_TERMS = 10


def cost_figure(has_test_rows: bool, is_penalised: bool) -> Figure:
    test_name = "Test rows (no penalty)" if is_penalised else "Test rows"
    traces = [
        line("optimum", "Optimum", GREY, dash="dot", width=1.5),
        *([line("test", test_name, PINK)] if has_test_rows else []),
        line("train", "Training rows", GREEN, width=2.5),
        dots("marker", None, INK, size=9),
    ]
    return figure(traces, axis("Step"), axis("Cost J"))


def cost_patch(run: Run, test_curve: CostCurve | None, best_cost: float | None) -> Patch:
    patch: Patch = {
        "train": xy(run.steps, run.costs),
        "test": xy(*test_curve) if test_curve else xy((), ()),
        "layout": {"yaxis": _cost_axis([(run.steps, run.costs)])},
    }
    if best_cost is not None:
        patch["optimum"] = xy([0, max(run.iterations, 1)], [best_cost, best_cost])
    return patch | marker_patch(run.iterations, run.cost)


def marker_patch(x: float, y: float) -> Patch:
    return {"marker": xy([x], [y])}


def rates_figure(runs: Sequence[Run], safe_rate: float | None, best: Run) -> Figure:
    """The cost that each rate ends at. Rates that overshoot or diverge are shaded."""
    rates, costs = np.array([[run.rate, run.cost] for run in runs]).T
    start = runs[0].costs[0]
    top = 3 * start
    low = max(costs.min(), start * 1e-12) / 1.15
    traces = []
    unstable = [at for at, run in enumerate(runs) if _is_unstable(run)]
    if unstable:
        first = unstable[0]
        edge = np.sqrt(rates[first] * rates[max(first - 1, 0)])
        box = area(
            "unstable", faded(RED, 0.13), [edge, edge, *rates[[-1, -1]]], [low, top, top, low]
        )
        traces.append(box | {"name": "Unstable", "showlegend": True})
    if safe_rate is not None:
        traces.append(
            line("safe", "Always safe below", GREY, [safe_rate] * 2, [low, top], dash="dot")
        )
    traces += [
        line("costs", "Final cost", GREEN, rates, costs, width=2.5),
        dots("best", "Best", BLUE, [best.rate or np.nan], [best.cost], symbol="star", size=13),
        dots("marker", "Current", INK, size=10),
    ]
    y_axis = axis("Final training cost", type="log", range=list(np.log10([low, top])), nticks=6)
    return figure(traces, axis("Learning rate", type="log", dtick=1), y_axis)


def runs_figure(runs: Mapping[str, CostCurve], best_cost: float | None = None) -> Figure:
    """Cost curves together. Given the optimum, how far above it they are, on log scales."""
    traces = []
    for at, (name, (steps, costs)) in enumerate(runs.items()):
        if best_cost is not None:
            steps, costs = steps[1:], np.maximum(costs[1:] - best_cost, 1e-14 * costs[0])
        trace = line(f"run{at}", name, colour(at), steps, costs, dash=DASHES[at % len(DASHES)])
        traces.append(trace | {"mode": "lines+markers" if len(steps) < 15 else "lines"})
    if best_cost is not None:
        y_axis = axis("Cost above the lowest", type="log", nticks=6)
        return figure(traces, axis("Step", type="log", dtick=1), y_axis, showlegend=True)
    return figure(traces, axis("Step"), _cost_axis(runs.values()), showlegend=True)


def penalty_path_figure(
    strengths: Array, weights: Array, names: Sequence[str], title: str, current: float
) -> Figure:
    """`weights` is (strengths, terms). The largest few are coloured and named."""
    largest = np.argsort(-np.abs(weights).max(axis=0))
    named, others = np.sort(largest[:MOST_NAMED_TERMS]), largest[MOST_NAMED_TERMS:]
    gapped = np.vstack([weights[:, others], np.full(len(others), np.nan)]).T.ravel()
    x = np.tile(np.r_[strengths, np.nan], len(others))
    traces = [line("others", None, faded(GREY, 0.5), x, gapped, width=1)]
    for at, term in enumerate(named):
        dash = "solid" if at < 7 else "dash"
        traces.append(
            line(f"term{at}", names[term], colour(at), strengths, weights[:, term], dash=dash)
        )
    if current > 0:
        ends = [weights.min(), weights.max()]
        traces.append(line("current", "Current", INK, [current] * 2, ends, dash="dot", width=1.5))
    y_axis = axis("Weight on the scaled term", zeroline=True, zerolinecolor=GREY)
    return figure(traces, axis(title, type="log", dtick=1), y_axis, showlegend=True)


def l2_search_figure(candidates: Array, losses: Array) -> Figure:
    best = losses.argmin()
    traces = [
        line("losses", "Held-out loss", GREEN, candidates, losses),
        dots("best", "Best", BLUE, candidates[[best]], losses[[best]], symbol="star", size=13),
    ]
    return figure(traces, axis("λ", type="log", dtick=1), axis("Mean loss on held-out folds"))


def _cost_axis(curves: Iterable[CostCurve]) -> dict[str, Any]:
    blows_up = any(costs.max() > LOG_SCALE_RISE * costs[0] for _, costs in curves)
    return axis("Cost J", type="log" if blows_up else "linear")


def _is_unstable(run: Run) -> bool:
    return run.status == "diverged" or run.oscillating or run.cost > run.costs[0]
