"""Charts of how good the predictions are."""

from collections.abc import Mapping, Sequence

import numpy as np

from logreg.analysis.metrics import BinnedMeans, normal_quantiles
from logreg.analysis.threshold import ConfusionCounts
from logreg.charts.figure import (
    BLUE,
    GREY,
    INK,
    RED,
    Figure,
    Patch,
    Trace,
    coordinates,
    encode_array,
    error_bars,
    escape_text,
    line_trace,
    make_axis,
    make_figure,
    marker_sizes,
    marker_trace,
    palette_colour,
    with_opacity,
)
from logreg.core import Array

Curves = Mapping[str, tuple[Array, Array]]
MAX_POINTS = 1000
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
            line_trace("chance", "Guessing", GREY, [0, 1], chance, dash="dot", width=1.5),
            line_trace("ours", "Ours", BLUE, *map(_thinned, ours[name]), width=2.5, shape=shape),
            marker_trace("marker", None, INK, size=11),
        ]
        if theirs:
            x, y = map(_thinned, theirs[name])
            rival = line_trace(
                "theirs", "scikit-learn", RED, x, y, dash="dash", width=1.3, shape=shape
            )
            traces.insert(2, rival)
        figures[name] = make_figure(
            traces, make_axis(x_title, range=UNIT), make_axis(y_title, range=UNIT)
        )
    return figures


def threshold_patches(counts: ConfusionCounts, at: int, threshold: float) -> dict[str, Patch]:
    """Marks one of `counts`' thresholds on the ranking figures and on the distribution."""
    sensitivity = counts.sensitivity[at]
    points = {
        "roc": (1 - counts.specificity[at], sensitivity),
        "precision": (sensitivity, counts.precision[at]),
        "gains": (counts.predicted_positive_share[at], sensitivity),
    }
    patches = {name: {"marker": coordinates([x], [y])} for name, (x, y) in points.items()}
    return patches | {"distribution": {"marker": {"x": encode_array([threshold] * 2)}}}


def probability_histogram_figure(
    y: Array, probabilities: Array, weights: Array, classes: Sequence[str], unit: str
) -> Figure:
    edges = np.linspace(0, 1, 21)
    counts = [np.histogram(probabilities, edges, weights=weights * own)[0] for own in (1 - y, y)]
    traces: list[Trace] = [
        {"type": "bar", "uid": f"class{label}", "name": escape_text(classes[label])}
        | coordinates((edges[:-1] + edges[1:]) / 2, counts[label])
        | {
            "marker": {
                "color": with_opacity(palette_colour(label), 0.85),
                "pattern": {"shape": "/" * label, "fillmode": "overlay"},
            }
        }
        for label in (0, 1)
    ]
    traces.append(line_trace("marker", "Threshold", INK, (), [0, np.max(counts)]))
    x_axis = make_axis(f"Predicted probability of {classes[1]}", range=UNIT)
    return make_figure(traces, x_axis, make_axis(f"{unit.title()}s"), bargap=0.12)


def calibration_figure(groups: BinnedMeans) -> Figure:
    observed = marker_trace(
        "observed", "Observed, with 95% interval", BLUE, groups.centres, groups.means
    )
    traces = [
        line_trace("ideal", "Perfect", GREY, [0, 1], [0, 1], dash="dot", width=1.5),
        observed
        | {"error_y": error_bars(groups.means, groups.lows, groups.highs, with_opacity(BLUE, 0.6))},
    ]
    x_axis = make_axis("Mean predicted probability", range=UNIT)
    return make_figure(traces, x_axis, make_axis("Share that is positive", range=UNIT))


def confusion_figure(counts: Array, classes: Sequence[str]) -> Figure:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cells = {
        "type": "heatmap", "uid": "cells", "z": encode_array(shares), "zmin": 0, "zmax": 1,
        "text": counts.round().astype(int).tolist(), "texttemplate": "%{text}", "hoverinfo": "skip",
        "textfont": {"color": INK, "size": 14}, "xgap": 2, "ygap": 2, "showscale": False,
        "colorscale": [[0, with_opacity(BLUE, 0.06)], [1, with_opacity(BLUE, 0.7)]],
    }  # fmt: skip
    y_axis = make_axis("Actual", classes, autorange="reversed", showgrid=False)
    return make_figure([cells], make_axis("Predicted", classes, showgrid=False), y_axis)


def residual_figure(predicted: Array, residuals: Array, weights: Array) -> Figure:
    ends, size = [predicted.min(), predicted.max()], marker_sizes(_thinned(weights), 6)
    traces = [
        line_trace("zero", None, GREY, ends, [0, 0], dash="dot"),
        marker_trace(
            "rows",
            "Rows",
            with_opacity(BLUE, 0.7),
            _thinned(predicted),
            _thinned(residuals),
            size=size,
        ),
    ]
    return make_figure(
        traces, make_axis("Predicted"), make_axis("Actual − predicted"), showlegend=False
    )


def qq_figure(residuals: Array, weights: Array) -> Figure:
    normal, seen, their_weights = map(_thinned, normal_quantiles(residuals, weights))
    traces = [
        line_trace("ideal", None, GREY, normal[[0, -1]], normal[[0, -1]], dash="dot"),
        marker_trace(
            "rows",
            "Rows",
            with_opacity(BLUE, 0.7),
            normal,
            seen,
            size=marker_sizes(their_weights, 6),
        ),
    ]
    return make_figure(
        traces, make_axis("If the errors were normal"), make_axis("Residual"), showlegend=False
    )


def _thinned(values: Array) -> Array:
    kept = np.linspace(0, len(values) - 1, min(len(values), MAX_POINTS))
    return np.take(values, kept.round().astype(np.intp))
