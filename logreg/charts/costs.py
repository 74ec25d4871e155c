"""Charts of cost: against the step, the learning rate, and for several runs at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from logreg.analysis.bias import ErrorCurve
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
    numbers,
    ticked_axis,
    xy,
)
from logreg.core import Array
from logreg.fitting.records import Run

CostCurve = tuple[np.ndarray, Array]  # steps and costs
LOG_SCALE_RISE = 50  # past this, a linear axis would flatten all but the last steps
MOST_NAMED_TERMS = 10
STEP_TICKS = [0, *(each * 10**power for power in range(7) for each in (1, 3))]


def cost_figure(has_test_rows: bool, is_penalised: bool) -> Figure:
    test_name = "Test (no penalty)" if is_penalised else "Test"
    hover = {"hovertemplate": "Step %{customdata:,}: %{y:.6g}<extra></extra>"}
    traces = [
        line("optimum", "Optimum", GREY, dash="dot", width=1.5) | {"hoverinfo": "y"},
        *([line("test", test_name, PINK) | hover] if has_test_rows else []),
        line("train", "Training", GREEN, width=2.5) | hover,
        dots("marker", None, INK, size=9),
    ]
    return figure(traces, axis("Step"), axis("Cost J"))


def cost_patch(run: Run, test_curve: CostCurve | None, best_cost: float | None) -> Patch:
    shift, last = _shift(run), max(run.iterations, 1)

    def curve(steps: np.ndarray, costs: Array) -> dict[str, Any]:
        return xy(steps + shift, costs) | {"customdata": numbers(steps)}

    x_axis = ticked_axis("Step", 0, last, whole=True)
    if shift:
        ticks = [
            each for each in STEP_TICKS if each <= last and (last < 3000 or str(each)[0] < "3")
        ]
        places, labels = [each + 1 for each in ticks], [f"{each:,}" for each in ticks]
        ends = np.log10(last + 1) * np.array([-0.03, 1.03])
        x_axis = axis(
            "Step (log scale)", type="log", range=list(ends), tickvals=places, ticktext=labels
        )
    drawn = np.r_[run.costs, test_curve[1] if test_curve else (), best_cost or run.cost]
    drawn = drawn[np.isfinite(drawn)]
    y_axis = ticked_axis("Cost J", drawn.min(), drawn.max(), log=_blows_up(run.costs))
    patch: Patch = {
        "train": curve(run.cost_iterations, run.costs),
        "test": curve(*test_curve) if test_curve else xy((), ()),
        "layout": {"xaxis": x_axis, "yaxis": y_axis},
    }
    if best_cost is not None:
        patch["optimum"] = xy([shift, last + shift], [best_cost, best_cost])
    return patch | step_patch(run, run.iterations, run.cost)


def ahead_patch(run: Run, best_cost: float | None) -> Patch:
    """For weights set by hand: their cost, and the steps that descent would take from there."""
    patch = cost_patch(run, None, best_cost)
    patch["train"] |= {
        "name": "If it descends",
        "line": {"color": GREEN, "width": 2, "dash": "dash"},
    }
    return patch | step_patch(run, 0, run.costs[0])


def step_patch(run: Run, step: int, cost: float) -> Patch:
    return marker_patch(step + _shift(run), cost)


def _shift(run: Run) -> int:
    """1 for a log scale, which has no 0. A curve gets one if it would otherwise be an L."""
    early, fall = run.costs[run.cost_iterations <= run.iterations / 10], run.costs[0] - run.cost
    is_l = run.iterations > 20 and not run.is_oscillating and 0 < 0.8 * fall < early[0] - early[-1]
    return int(is_l)


def marker_patch(x: float, y: float) -> Patch:
    return {"marker": xy([x], [y])}


def rates_figure(runs: Sequence[Run], safe_rate: float | None, best: Run) -> Figure:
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
        dots(
            "best",
            "Best",
            BLUE,
            [best.learning_rate or np.nan],
            [best.cost],
            symbol="star",
            size=13,
        ),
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
    scale = "log" if any(_blows_up(costs) for _, costs in runs.values()) else "linear"
    return figure(traces, axis("Step"), axis("Cost J", type=scale), showlegend=True)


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


def errors_figure(curve: ErrorCurve, title: str, error: str, picks: list[dict[str, Any]]) -> Figure:
    """The values stand evenly apart, as λ = 0 has no place on a log scale. A click picks one."""
    places, errors = np.arange(len(curve.values)), curve.errors
    present = curve.values.index(curve.current_value)
    labels = [f"{each:,.10g}" for each in curve.values]
    is_share = error != "RMSE"
    hover = {"mode": "lines+markers", "text": labels}
    hover["hovertemplate"] = f"%{{text}}: %{{y:{'.1%' if is_share else '.4g'}}}<extra></extra>"
    traces = [
        line("held", "Test", PINK, places, errors[:, 1]) | hover,
        line("train", "Training", GREEN, places, errors[:, 0]) | hover,
        dots("present", "Now", INK, [present] * 2, errors[present], symbol="circle-open", size=14)
        | {"hoverinfo": "skip"},
    ]
    y_axis = axis(error, rangemode="tozero", automargin=True, tickformat=".0%" if is_share else "")
    # One fit that has blown up would flatten all the others.
    if not is_share and errors.max() > (
        top := 5 * max(np.median(errors[:, 1]), errors[:, 0].max())
    ):
        y_axis["range"] = [0, top]
    return figure(traces, axis(title, labels, showgrid=False), y_axis, meta={"picks": picks})


def l2_search_figure(candidates: Array, losses: Array) -> Figure:
    best = losses.argmin()
    traces = [
        line("losses", "Cross-validated loss", GREEN, candidates, losses),
        dots("best", "Best", BLUE, candidates[[best]], losses[[best]], symbol="star", size=13),
    ]
    return figure(traces, axis("λ", type="log", dtick=1), axis("Cross-validated loss"))


def _blows_up(costs: Array) -> bool:
    return bool(costs.max() > LOG_SCALE_RISE * costs[0])


def _is_unstable(run: Run) -> bool:
    return run.status == "diverged" or run.is_oscillating or run.cost > run.costs[0]
