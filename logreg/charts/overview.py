"""Charts of the data itself, before any model."""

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
from logreg.encoding.bases import make_basis

BINS = 24
MAX_POINTS = 600
MAX_CORRELATED_COLUMNS = 60
ROWS_CORRELATED = 100_000


def target_distribution_figure(dataset: Dataset) -> Figure:
    """The size of each class, or the distribution of a number target."""
    target, weights, unit = dataset.target, dataset.cases.weights, _unit(dataset)
    if not target.classes:
        counts, edges = np.histogram(dataset.y, BINS, weights=weights)
        bars = _bars("rows", unit, BLUE, (edges[:-1] + edges[1:]) / 2, counts)
        return make_figure([bars], make_axis(target.name), make_axis(unit), bargap=0.08)
    counts = np.bincount(dataset.y.astype(np.intp), weights)
    bars = _bars("rows", unit, BLUE, np.arange(len(counts)), counts)
    bars["marker"] = {"color": [palette_colour(label) for label in range(len(counts))]}
    bars |= {
        "text": [f"{size:,.0f} ({size / counts.sum():.0%})" for size in counts],
        "hoverinfo": "skip",
    }
    bars |= {"textposition": "outside", "cliponaxis": False, "textfont": {"color": INK}}
    return make_figure([bars], make_axis(target.name, target.classes), make_axis(unit))


def feature_against_target_figure(dataset: Dataset, at: int) -> Figure:
    """One feature against the target."""
    feature, target = dataset.features[at], dataset.target
    present = ~np.isnan(column := dataset.column(at))
    x, y, weights = column[present], dataset.y[present], dataset.cases.weights[present]
    x_axis = make_axis(feature.name, feature.levels)
    if not target.classes:
        rows = stratified_sample(y, MAX_POINTS, by_class=False)
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(rows)) * bool(feature.levels)
        size = marker_sizes(weights[rows], 5)
        marks = marker_trace(
            "rows", "Rows", with_opacity(BLUE, 0.6), x[rows] + jitter, y[rows], size=size
        )
        return make_figure([marks], x_axis, make_axis(target.name))
    edges = _edges(x, len(feature.levels))
    traces = [
        _bars(f"class{label}", name, palette_colour(label), (edges[:-1] + edges[1:]) / 2, counts)
        for label, name in enumerate(target.classes)
        for counts in [np.histogram(x, edges, weights=weights * (y == label))[0]]
    ]
    return make_figure(traces, x_axis, make_axis(_unit(dataset)), barmode="stack", bargap=0.08)


def correlation_figure(dataset: Dataset) -> Figure | None:
    """Between the numbers, the categories' indicators and the target, if that makes two."""
    target, step = dataset.target, len(dataset.y) // ROWS_CORRELATED + 1
    every = (
        (name, basis.column(dataset.column(at)[::step], place))
        for at, basis in enumerate(map(make_basis, dataset.features))
        for place, name in enumerate(basis.column_names)
    )
    columns = list(islice(every, MAX_CORRELATED_COLUMNS))
    if target.outputs == 1:
        name = f"{target.name}={target.positive}" if target.positive else target.name
        columns.append((name, dataset.y[::step]))
    if len(columns) < 2:
        return None
    names, values = zip(*columns, strict=True)
    correlations = _correlations(
        np.column_stack(values).astype(float), dataset.cases.weights[::step]
    )
    cells = {
        "type": "heatmap", "uid": "cells", "z": encode_array(correlations), "zmin": -1, "zmax": 1,
        "colorscale": [[0, ORANGE], [0.5, "rgba(160,160,160,0.08)"], [1, BLUE]],
        "texttemplate": "%{z:.2f}" if len(names) <= 12 else "", "textfont": {"color": INK},
        "hovertemplate": "%{x}<br>%{y}<br>%{z:.2f}<extra></extra>", "xgap": 1, "ygap": 1,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
    }  # fmt: skip
    y_axis = make_axis("", names, autorange="reversed", showgrid=False)
    return make_figure([cells], make_axis("", names, showgrid=False), y_axis)


@np.errstate(all="ignore")
def _correlations(columns: Array, weights: Array) -> Array:
    """Each pair's, over the rows that have both."""
    known = ~np.isnan(columns)
    x = np.nan_to_num(columns - np.fmin.reduce(columns))
    weighted = weights[:, None] * known
    sizes, sums = known.T @ weighted, x.T @ weighted
    squares = (x**2).T @ weighted - sums**2 / sizes
    products = x.T @ (weights[:, None] * x) - sums * sums.T / sizes
    return np.asarray(products / np.sqrt(squares) / np.sqrt(squares.T))


def _unit(dataset: Dataset) -> str:
    unit = f"{dataset.cases.unit}s"
    return unit.title() if dataset.cases.sampling_weights is None else f"Weighted {unit}"


def _edges(x: Array, levels: int) -> np.ndarray:
    if levels:
        return np.arange(levels + 1) - 0.5
    if len(x) and np.ptp(x) <= 2 * BINS and not (x % 1).any():  # a bar for each whole number
        return np.arange(x.min(), x.max() + 2) - 0.5
    return np.histogram_bin_edges(x, BINS)


def _bars(uid: str, name: str, shade: str, x: np.ndarray, y: np.ndarray) -> Trace:
    return {
        "type": "bar",
        "uid": uid,
        "name": escape_text(name),
        "marker": {"color": shade},
        **coordinates(x, y),
    }
