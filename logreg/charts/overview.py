"""Charts of the data itself, before any model is fitted."""

from itertools import islice

import numpy as np

from logreg.charts.figure import (
    BLUE,
    INK,
    ORANGE,
    Figure,
    Trace,
    coordinates,
    encode_array,
    escape_text,
    make_axis,
    make_figure,
    marker_sizes,
    marker_trace,
    palette_colour,
    with_opacity,
)
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.sampling import stratified_sample
from logreg.data.target import Target
from logreg.encoding.bases import make_basis

BIN_COUNT = 24
MAX_POINTS = 600
JITTER = 0.25  # how far a point may be moved from the centre of its level
MAX_CORRELATED_COLUMNS = 60
MAX_CORRELATED_ROWS = 100_000
MAX_COLUMNS_WITH_NUMBERS = 12  # a larger heatmap has no room for a number in each cell


def target_distribution_figure(dataset: Dataset) -> Figure:
    """Draw the size of each class, or a histogram of a numeric target."""
    target, weights = dataset.target, dataset.cases.weights
    y_title = _count_title(dataset)
    if not target.classes:
        counts, edges = np.histogram(dataset.y, _bin_edges(dataset.y, 0), weights=weights)
        bars = _bar_trace("rows", y_title, BLUE, _bin_centres(edges), counts)
        return make_figure([bars], make_axis(target.name), make_axis(y_title), bargap=0.08)
    counts = np.bincount(dataset.y.astype(np.intp), weights)
    colours = [palette_colour(label) for label in range(len(counts))]
    bars = _bar_trace("rows", y_title, colours, np.arange(len(counts)), counts) | {
        "text": [f"{count:,.0f} ({count / counts.sum():.0%})" for count in counts],
        "hoverinfo": "skip",
        "textposition": "outside",
        "cliponaxis": False,
        "textfont": {"color": INK},
    }
    return make_figure([bars], make_axis(target.name, target.classes), make_axis(y_title))


def feature_against_target_figure(dataset: Dataset, feature_index: int) -> Figure:
    """Draw a feature's histogram stacked by class, or its scatter plot against a numeric target."""
    feature, target = dataset.features[feature_index], dataset.target
    column = dataset.column(feature_index)
    is_known = ~np.isnan(column)
    cases = dataset.cases
    x, y, weights = column[is_known], cases.rates[is_known], cases.weights[is_known]
    x_axis = make_axis(feature.name, feature.levels)

    if not target.classes:
        rows = stratified_sample(y, MAX_POINTS, by_class=False)
        x, y, sizes = x[rows], y[rows], marker_sizes(weights[rows], default_size=5)
        if feature.levels:
            x = x + np.random.default_rng(0).uniform(-JITTER, JITTER, len(rows))
        points = marker_trace("rows", "Rows", with_opacity(BLUE, 0.6), x, y, size=sizes)
        return make_figure([points], x_axis, make_axis(_outcome_title(target)))

    edges = _bin_edges(x, len(feature.levels))
    centres = _bin_centres(edges)
    traces = []
    for label, name in enumerate(target.classes):
        counts, _ = np.histogram(x, edges, weights=weights * (y == label))
        traces.append(_bar_trace(f"class{label}", name, palette_colour(label), centres, counts))
    y_axis = make_axis(_count_title(dataset))
    return make_figure(traces, x_axis, y_axis, barmode="stack", bargap=0.08)


def correlation_figure(dataset: Dataset) -> Figure | None:
    """Draw a heatmap of the correlations between the features and the target.

    A category appears as its indicator columns, an ordinal target as its ranks, and a count with an
    exposure as its rate. A target of three or more unordered classes is left out.
    Return None if that leaves fewer than two columns.
    """
    target = dataset.target
    rows = slice(None, None, len(dataset.y) // MAX_CORRELATED_ROWS + 1)
    feature_columns = (
        (name, basis.column(dataset.column(feature_index)[rows], column_index))
        for feature_index, basis in enumerate(map(make_basis, dataset.features))
        for column_index, name in enumerate(basis.column_names)
    )
    named_columns = list(islice(feature_columns, MAX_CORRELATED_COLUMNS))
    if target.family.is_binary or not target.family.has_unordered_classes:
        named_columns.append((_outcome_title(target), dataset.cases.rates[rows]))
    if len(named_columns) < 2:
        return None
    names, columns = zip(*named_columns, strict=True)
    correlations = _pairwise_correlations(
        np.column_stack(columns).astype(float), dataset.cases.weights[rows]
    )
    heatmap = {
        "type": "heatmap",
        "uid": "cells",
        "z": encode_array(correlations),
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, ORANGE], [0.5, "rgba(160,160,160,0.08)"], [1, BLUE]],
        "texttemplate": "%{z:.2f}" if len(names) <= MAX_COLUMNS_WITH_NUMBERS else "",
        "textfont": {"color": INK},
        "hovertemplate": "%{x}<br>%{y}<br>%{z:.2f}<extra></extra>",
        "xgap": 1,
        "ygap": 1,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
    }
    x_axis = make_axis("", names, showgrid=False)
    y_axis = make_axis("", names, autorange="reversed", showgrid=False)
    return make_figure([heatmap], x_axis, y_axis)


@np.errstate(all="ignore")
def _pairwise_correlations(columns: Array, weights: Array) -> Array:
    """Return the weighted Pearson correlation of each pair of columns, over rows that have both."""
    is_known = ~np.isnan(columns)
    x = np.nan_to_num(columns - np.fmin.reduce(columns))  # the shift reduces rounding error
    known_weights = weights[:, None] * is_known
    # Entry [i, j] of each matrix is a sum for column i, over the rows where j is also known.
    counts = is_known.T @ known_weights
    sums = x.T @ known_weights
    sums_of_squares = (x**2).T @ known_weights - sums**2 / counts
    cross_products = x.T @ (weights[:, None] * x) - sums * sums.T / counts
    return np.asarray(cross_products / np.sqrt(sums_of_squares) / np.sqrt(sums_of_squares.T))


def _outcome_title(target: Target) -> str:
    """Return the name of the target as one number: its positive class, its rate, or itself."""
    if target.positive:
        return f"{target.name}={target.positive}"
    return f"{target.name} / {target.exposure}" if target.exposure else target.name


def _count_title(dataset: Dataset) -> str:
    """Return the title for an axis that counts the dataset's rows or cases."""
    cases = dataset.cases
    if cases.sampling_weights is None:
        return "Cases" if cases.has_counts else "Rows"
    return "Weighted cases" if cases.has_counts else "Weighted rows"


def _bin_edges(x: Array, level_count: int) -> np.ndarray:
    """Return a histogram's edges. Each level has a bin, as has each of a few whole numbers."""
    if level_count:
        return np.arange(level_count + 1) - 0.5
    if len(x) and np.ptp(x) <= 2 * BIN_COUNT and not (x % 1).any():
        return np.arange(x.min(), x.max() + 2) - 0.5
    return np.histogram_bin_edges(x, BIN_COUNT)


def _bin_centres(edges: np.ndarray) -> np.ndarray:
    return np.asarray((edges[:-1] + edges[1:]) / 2)


def _bar_trace(
    uid: str, name: str, colours: str | list[str], x: np.ndarray, heights: np.ndarray
) -> Trace:
    """Return vertical bars, in one colour or in a colour for each bar."""
    return {
        "type": "bar",
        "uid": uid,
        "name": escape_text(name),
        "marker": {"color": colours},
        **coordinates(x, heights),
    }
