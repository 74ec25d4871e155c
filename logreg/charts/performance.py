"""Charts of how good the predictions are."""

from collections.abc import Mapping, Sequence

import numpy as np

from logreg.analysis.metrics import Groups, normal_quantiles
from logreg.analysis.threshold import Confusion
from logreg.charts.figure import (
    BLUE,
    GREY,
    INK,
    RED,
    Figure,
    Patch,
    Trace,
    axis,
    colour,
    dots,
    error_bars,
    faded,
    figure,
    line,
    numbers,
    sizes_by,
    text,
    xy,
)
from logreg.core import Array

Curves = Mapping[str, tuple[Array, Array]]
MOST_POINTS = 1000
AXES = {
    "roc": ("1 − specificity", "Sensitivity"),
    "precision": ("Sensitivity (recall)", "Precision"),
    "gains": ("Share of rows, likeliest first", "Share of positives found"),
}
UNIT = [-0.03, 1.03]


def ranking_figures(ours: Curves, theirs: Curves | None, prevalence: float) -> dict[str, Figure]:
    figures = {}
    for name, (x_title, y_title) in AXES.items():
        chance = [prevalence] * 2 if name == "precision" else [0, 1]
        shape = "vh" if name == "precision" else "linear"
        traces = [
            line("chance", "Guessing", GREY, [0, 1], chance, dash="dot", width=1.5),
            line("ours", "Ours", BLUE, *map(_thinned, ours[name]), width=2.5, shape=shape),
            dots("marker", None, INK, size=11),
        ]
        if theirs:
            x, y = map(_thinned, theirs[name])
            rival = line("theirs", "scikit-learn", RED, x, y, dash="dash", width=1.3, shape=shape)
            traces.insert(2, rival)
        figures[name] = figure(traces, axis(x_title, range=UNIT), axis(y_title, range=UNIT))
    return figures


def threshold_patches(counts: Confusion, at: int, threshold: float) -> dict[str, Patch]:
    """Marks one of `counts`' thresholds on the ranking figures and on the distribution."""
    sensitivity = counts.sensitivity[at]
    points = {
        "roc": (1 - counts.specificity[at], sensitivity),
        "precision": (sensitivity, counts.precision[at]),
        "gains": (counts.predicted_positive_share[at], sensitivity),
    }
    patches = {name: {"marker": xy([x], [y])} for name, (x, y) in points.items()}
    return patches | {"distribution": {"marker": {"x": numbers([threshold] * 2)}}}


def distribution_figure(
    y: Array, probabilities: Array, weights: Array, classes: Sequence[str], unit: str
) -> Figure:
    edges = np.linspace(0, 1, 21)
    counts = [np.histogram(probabilities, edges, weights=weights * own)[0] for own in (1 - y, y)]
    traces: list[Trace] = [
        {"type": "bar", "uid": f"class{label}", "name": text(classes[label])}
        | xy((edges[:-1] + edges[1:]) / 2, counts[label])
        | {
            "marker": {
                "color": faded(colour(label), 0.85),
                "pattern": {"shape": "/" * label, "fillmode": "overlay"},
            }
        }
        for label in (0, 1)
    ]
    traces.append(line("marker", "Threshold", INK, (), [0, np.max(counts)]))
    x_axis = axis(f"Predicted probability of {classes[1]}", range=UNIT)
    return figure(traces, x_axis, axis(f"{unit.title()}s"), bargap=0.12)


def calibration_figure(groups: Groups) -> Figure:
    observed = dots("observed", "Observed, with 95% interval", BLUE, groups.centres, groups.means)
    traces = [
        line("ideal", "Perfect", GREY, [0, 1], [0, 1], dash="dot", width=1.5),
        observed
        | {"error_y": error_bars(groups.means, groups.lows, groups.highs, faded(BLUE, 0.6))},
    ]
    x_axis = axis("Mean predicted probability", range=UNIT)
    return figure(traces, x_axis, axis("Share that is positive", range=UNIT))


def confusion_figure(counts: Array, classes: Sequence[str]) -> Figure:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cells = {
        "type": "heatmap", "uid": "cells", "z": numbers(shares), "zmin": 0, "zmax": 1,
        "text": counts.round().astype(int).tolist(), "texttemplate": "%{text}", "hoverinfo": "skip",
        "textfont": {"color": INK, "size": 14}, "xgap": 2, "ygap": 2, "showscale": False,
        "colorscale": [[0, faded(BLUE, 0.06)], [1, faded(BLUE, 0.7)]],
    }  # fmt: skip
    y_axis = axis("Actual", classes, autorange="reversed", showgrid=False)
    return figure([cells], axis("Predicted", classes, showgrid=False), y_axis)


def residual_figure(predicted: Array, residuals: Array, weights: Array) -> Figure:
    ends, size = [predicted.min(), predicted.max()], sizes_by(_thinned(weights), 6)
    traces = [
        line("zero", None, GREY, ends, [0, 0], dash="dot"),
        dots("rows", "Rows", faded(BLUE, 0.7), _thinned(predicted), _thinned(residuals), size=size),
    ]
    return figure(traces, axis("Predicted"), axis("Actual − predicted"), showlegend=False)


def quantile_figure(residuals: Array, weights: Array) -> Figure:
    normal, seen, their_weights = map(_thinned, normal_quantiles(residuals, weights))
    traces = [
        line("ideal", None, GREY, normal[[0, -1]], normal[[0, -1]], dash="dot"),
        dots("rows", "Rows", faded(BLUE, 0.7), normal, seen, size=sizes_by(their_weights, 6)),
    ]
    return figure(traces, axis("If the errors were normal"), axis("Residual"), showlegend=False)


def _thinned(values: Array) -> Array:
    kept = np.linspace(0, len(values) - 1, min(len(values), MOST_POINTS))
    return np.take(values, kept.round().astype(np.intp))
