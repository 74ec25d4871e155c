"""Charts of how good the predictions are: ROC and related curves, calibration and residuals."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from logreg.analysis.count_distribution import CountFrequencies
from logreg.analysis.metrics import BinnedMeans, RankingCurve, RankingCurves, normal_quantiles
from logreg.analysis.threshold import ConfusionCounts
from logreg.charts.figure import (
    BLUE,
    GREY,
    GRID,
    INK,
    ORANGE,
    PROBABILITY_RANGE,
    RED,
    Figure,
    Patch,
    Trace,
    area_trace,
    class_colours,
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
from logreg.data.target import Target

MAX_POINTS = 1000  # in one trace
PROBABILITY_BINS = 20
USUAL_PEARSON_RESIDUAL = 2  # about 95% of them are no larger, if the model is right
AXIS_TITLES = {
    RankingCurve.ROC: ("1 − specificity", "Sensitivity"),
    RankingCurve.PRECISION_RECALL: ("Sensitivity (recall)", "Precision"),
    RankingCurve.GAINS: ("Share of rows, likeliest first", "Share of positives found"),
}


def ranking_figures(
    ours: RankingCurves, baseline: RankingCurves | None, prevalence: float
) -> dict[str, Figure]:
    """Draw the ROC, precision-recall and gains curves, and return the figures by chart ID.

    `baseline` holds scikit-learn's curves, if they are to be shown. `prevalence` is the share of
    positive cases, which is the precision of guessing.
    """
    figures = {}
    for curve, (x_title, y_title) in AXIS_TITLES.items():
        if curve is RankingCurve.PRECISION_RECALL:
            chance, shape = [prevalence, prevalence], "vh"  # Plotly's name for a step line
        else:
            chance, shape = [0, 1], "linear"
        x, y = map(_subsample, ours[curve])
        traces = [
            line_trace("chance", "Guessing", GREY, [0, 1], chance, dash="dot", width=1.5),
            line_trace("ours", "Ours", BLUE, x, y, width=2.5, shape=shape),
        ]
        if baseline:
            x, y = map(_subsample, baseline[curve])
            traces.append(
                line_trace("theirs", "scikit-learn", RED, x, y, dash="dash", width=1.3, shape=shape)
            )
        traces.append(marker_trace("marker", None, INK, size=11))
        x_axis = make_axis(x_title, range=PROBABILITY_RANGE)
        y_axis = make_axis(y_title, range=PROBABILITY_RANGE)
        figures[curve.value] = make_figure(traces, x_axis, y_axis)
    return figures


def threshold_patches(counts: ConfusionCounts, index: int, threshold: float) -> dict[str, Patch]:
    """Return patches, by chart ID, that mark a threshold on the ranking curves and the histogram.

    `index` is the position of this threshold in `counts`.
    """
    sensitivity = counts.sensitivity[index]
    points = {
        RankingCurve.ROC: (1 - counts.specificity[index], sensitivity),
        RankingCurve.PRECISION_RECALL: (sensitivity, counts.precision[index]),
        RankingCurve.GAINS: (counts.predicted_positive_share[index], sensitivity),
    }
    patches = {curve.value: {"marker": coordinates([x], [y])} for curve, (x, y) in points.items()}
    patches["distribution"] = {"marker": {"x": encode_array([threshold, threshold])}}
    return patches


def probability_histogram_figure(
    y: Array, probabilities: Array, weights: Array, classes: Sequence[str], unit: str
) -> Figure:
    """Draw a histogram of the predicted probabilities for each of two classes.

    `unit` is the word for what the bars count: "row" or "case".
    """
    edges = np.linspace(0, 1, PROBABILITY_BINS + 1)
    centres = (edges[:-1] + edges[1:]) / 2
    counts = [
        np.histogram(probabilities, edges, weights=weights * is_in_class)[0]
        for is_in_class in (1 - y, y)
    ]
    traces: list[Trace] = [
        {
            "type": "bar",
            "uid": f"class{label}",
            "name": escape_text(classes[label]),
            **coordinates(centres, counts[label]),
            "marker": {
                "color": with_opacity(palette_colour(label), 0.85),
                "pattern": {"shape": hatching, "fillmode": "overlay"},
            },
        }
        for label, hatching in enumerate(["", "/"])
    ]
    # `threshold_patches` supplies this line's x.
    traces.append(line_trace("marker", "Threshold", INK, y=[0, np.max(counts)]))
    x_axis = make_axis(f"Predicted probability of {classes[1]}", range=PROBABILITY_RANGE)
    return make_figure(traces, x_axis, make_axis(f"{unit.title()}s"), bargap=0.12)


def calibration_figure(bins: BinnedMeans) -> Figure:
    """Draw the share of positive cases against the mean predicted probability, for each bin."""
    observed = _binned_shares_trace("observed", "Observed, with 95% interval", BLUE, bins)
    return _calibration_figure([observed], "Share that is positive")


def cutpoint_calibration_figure(target: Target, bins: Mapping[int, BinnedMeans]) -> Figure:
    """Draw the calibration of the probability of being above each cutpoint, given by its index."""
    colours = class_colours(target)
    traces = [
        _binned_shares_trace(
            f"above{index}", f"Above {target.classes[index]}", colours[index + 1], cutpoint_bins
        )
        for index, cutpoint_bins in bins.items()
    ]
    return _calibration_figure(traces, "Share that is above the level")


def _binned_shares_trace(uid: str, name: str, colour: str, bins: BinnedMeans) -> Trace:
    trace = marker_trace(uid, name, colour, bins.centres, bins.means)
    trace["error_y"] = error_bars(bins.means, bins.lows, bins.highs, with_opacity(colour, 0.6))
    return trace


def _calibration_figure(observed: list[Trace], y_title: str) -> Figure:
    """Draw observed shares over the diagonal, on which they would lie if perfectly calibrated."""
    ideal = line_trace("ideal", "Perfect", GREY, [0, 1], [0, 1], dash="dot", width=1.5)
    x_axis = make_axis("Mean predicted probability", range=PROBABILITY_RANGE)
    return make_figure([ideal, *observed], x_axis, make_axis(y_title, range=PROBABILITY_RANGE))


def confusion_figure(counts: Array, classes: Sequence[str]) -> Figure:
    """Draw a confusion matrix, with each cell shaded by its share of the actual class."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    heatmap = {
        "type": "heatmap",
        "uid": "cells",
        "z": encode_array(shares),
        "zmin": 0,
        "zmax": 1,
        "text": counts.round().astype(int).tolist(),
        "texttemplate": "%{text}",
        "hoverinfo": "skip",
        "textfont": {"color": INK, "size": 14},
        "xgap": 2,
        "ygap": 2,
        "showscale": False,
        "colorscale": [[0, with_opacity(BLUE, 0.06)], [1, with_opacity(BLUE, 0.7)]],
    }
    x_axis = make_axis("Predicted", classes, showgrid=False)
    y_axis = make_axis("Actual", classes, autorange="reversed", showgrid=False)
    return make_figure([heatmap], x_axis, y_axis)


def residual_figure(predicted: Array, residuals: Array, weights: Array) -> Figure:
    """Draw a linear model's residuals against its predictions."""
    traces = [
        line_trace("zero", None, GREY, [predicted.min(), predicted.max()], [0, 0], dash="dot"),
        _rows_trace(predicted, residuals, weights),
    ]
    x_axis, y_axis = make_axis("Predicted"), make_axis("Actual − predicted")
    return make_figure(traces, x_axis, y_axis, showlegend=False)


def qq_figure(residuals: Array, weights: Array) -> Figure:
    """Draw a normal Q-Q plot of the residuals."""
    quantiles = normal_quantiles(residuals, weights)
    ends = quantiles.theoretical[[0, -1]]
    traces = [
        line_trace("ideal", None, GREY, ends, ends, dash="dot"),
        _rows_trace(quantiles.theoretical, quantiles.observed, quantiles.weights),
    ]
    x_axis, y_axis = make_axis("If the errors were normal"), make_axis("Residual")
    return make_figure(traces, x_axis, y_axis, showlegend=False)


def predicted_counts_figure(predicted: Array, counts: Array, weights: Array) -> Figure:
    """Draw the observed counts against the predicted counts."""
    ends = [0, predicted.max()]
    traces = [
        line_trace("ideal", None, GREY, ends, ends, dash="dot"),
        _rows_trace(predicted, counts, weights),
    ]
    x_axis, y_axis = make_axis("Predicted count"), make_axis("Observed count")
    return make_figure(traces, x_axis, y_axis, showlegend=False)


def pearson_residual_figure(predicted: Array, residuals: Array, weights: Array) -> Figure:
    """Draw the Pearson residuals against the predicted counts, with the band that holds most."""
    ends = [predicted.min(), predicted.max()]
    limit = USUAL_PEARSON_RESIDUAL
    traces = [
        area_trace("usual", GRID, [*ends, *ends[::-1]], [-limit, -limit, limit, limit]),
        line_trace("zero", None, GREY, ends, [0, 0], dash="dot"),
        _rows_trace(predicted, residuals, weights),
    ]
    x_axis, y_axis = make_axis("Predicted count"), make_axis("Pearson residual")
    return make_figure(traces, x_axis, y_axis, showlegend=False)


def count_frequency_figure(frequencies: CountFrequencies, target_name: str, unit: str) -> Figure:
    """Draw a bar for the observed frequency of each bin of counts, and a point for the expected.

    `unit` is the word for what the bars count: "row" or "case".
    """
    starts = [int(start) for start in frequencies.starts]
    labels = [
        f"{start:,}" if end == start + 1 else f"{start:,}–{end - 1:,}"
        for start, end in pairwise(starts)
    ]
    labels.append(f"{starts[-1]:,}+")
    positions = np.arange(len(labels))
    observed = {
        "type": "bar",
        "uid": "observed",
        "name": "Observed",
        **coordinates(positions, frequencies.observed),
        "marker": {"color": with_opacity(BLUE, 0.7)},
    }
    expected = marker_trace("expected", "Expected", ORANGE, positions, frequencies.expected, size=9)
    return make_figure(
        [observed, expected], make_axis(target_name, labels), make_axis(f"{unit.title()}s")
    )


def _rows_trace(x: Array, y: Array, weights: Array) -> Trace:
    """Return a point for each of up to `MAX_POINTS` rows, sized by the row's weight."""
    sizes = marker_sizes(_subsample(weights), default_size=6)
    colour = with_opacity(BLUE, 0.7)
    return marker_trace("rows", "Rows", colour, _subsample(x), _subsample(y), size=sizes)


def _subsample(values: Array) -> Array:
    """Return up to `MAX_POINTS` values at evenly spaced positions, including both ends."""
    positions = np.linspace(0, len(values) - 1, min(len(values), MAX_POINTS))
    return np.take(values, positions.round().astype(np.intp))
