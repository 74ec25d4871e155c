"""Choose the rows and features of the scatter plot, and tell the browser how to edit its points."""

from dataclasses import replace
from typing import Any

import numpy as np

from logreg.charts import scatter
from logreg.charts.figure import Figure, class_colours
from logreg.charts.points import ScatterPoints
from logreg.common.notes import Count
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.edits import added_exposure
from logreg.data.feature import Feature
from logreg.data.sampling import stratified_sample
from logreg.encoding.encoding import EncodedSplit, Encoding
from logreg.experiment import Experiment
from logreg.reading.categories import OTHER_LEVEL, is_missing_level
from logreg.views.parts import join_sentences

MAX_POINTS = 1000
MAX_TEST_FILE_POINTS = 500


def plotted_features(experiment: Experiment) -> tuple[int, ...]:
    """Return the indices of the features on the horizontal axis and then on the vertical one.

    A numeric target takes the vertical axis, which leaves room for one feature. The result is empty
    if there are more features than axes, unless the user has asked for a slice. A slice shows the
    features that the user chose, and otherwise the most important ones.
    """
    settings = experiment.settings
    names = [feature.name for feature in experiment.data.file_dataset.features]
    axis_count = 2 if experiment.data.family.has_classes else 1
    if len(names) <= axis_count:
        return tuple(range(len(names)))
    if not settings.slice:
        return ()
    is_vertical_chosen = axis_count == 2 and settings.up in names and settings.up != settings.across
    vertical = settings.up if is_vertical_chosen else None
    candidates = [
        name
        for name in (settings.across, *experiment.training.ranked_feature_names)
        if name in names and name != vertical
    ]
    in_axis_order = dict.fromkeys(filter(None, [candidates[0], vertical, *candidates]))
    return tuple(map(names.index, in_axis_order))[:axis_count]


def scatter_plot_of(experiment: Experiment) -> scatter.ScatterPlot:
    """Return the experiment's scatter plot, on which any weights can then be drawn."""
    return experiment.rendering.scatter_plot(_make_scatter_plot, plotted_features(experiment))


def unfitted_figure(experiment: Experiment) -> Figure | None:
    """Return the points with no model, so that drawing can go on while there are too few to fit.

    The result is None if no features are plotted.
    """
    feature_indices = plotted_features(experiment)
    if not feature_indices:
        return None
    data = experiment.data
    train, test = data.edited_split
    if data.has_test_file:
        test = train.take(np.arange(0))
    points = _sample_points(
        train, test, data.file_dataset, encoding=None, is_synthetic=data.is_synthetic
    )
    figure = scatter.points_only_figure(points, feature_indices)[0]
    for axis in ("xaxis", "yaxis"):  # with no shading, nothing else would show the plane
        figure["layout"][axis]["showgrid"] = True
    return _with_handles(figure, _point_handles(points, data.file_dataset, feature_indices))


def _make_scatter_plot(
    train: Dataset,
    test: Dataset,
    file_dataset: Dataset,
    encoded: EncodedSplit,
    feature_indices: tuple[int, ...],
    is_synthetic: bool,
    has_test_file: bool,
) -> scatter.ScatterPlot:
    """Plot a sample of the rows, with a caption and with what the browser needs to edit them."""
    encoding = encoded.encoding
    points = _sample_points(train, test, file_dataset, encoding, is_synthetic)
    plot = scatter.make_scatter_plot(points, encoding, feature_indices)
    caption = join_sentences([plot.caption, *_describe_points(train, test, len(points.y))])
    if not feature_indices:
        return replace(plot, caption=caption)

    handles = _point_handles(points, file_dataset, feature_indices)
    is_linear = scatter.is_score_linear(points, encoding, feature_indices)
    handles["turns"] = is_linear  # the boundaries are then straight, and can be turned
    handles["fixed"] = has_test_file  # the points of a test file cannot be moved
    has_intercept = encoded.train_X.offsets[0]
    if is_linear and not has_intercept:  # the line can only turn about this point
        centres = {factor.feature_index: factor.centre for factor in encoding.factors}
        handles["origin"] = [centres[index] for index in feature_indices]
    return replace(plot, caption=caption, base=_with_handles(plot.base, handles))


def _describe_points(train: Dataset, test: Dataset, plotted_count: int) -> list[str]:
    """Return sentences on what a point's area means and on sampling, where those apply."""
    cases = train.cases
    sentences = []
    if cases.exposures is not None and cases.is_weighted:
        sentences.append("A point's area shows its exposure times its cases or weight.")
    elif cases.exposures is not None:
        sentences.append("A point's area shows its exposure.")
    elif cases.has_counts:
        sentences.append("A point's area shows its cases.")
    elif cases.is_weighted:
        sentences.append("A point's area shows its weight.")
    total = len(train.y) + len(test.y)
    if plotted_count < total:
        unit = "point" if cases.has_counts else "row"
        size = f"{plotted_count:,} of {Count(total):# {unit}|# {unit}s}"
        if train.target.stratified_classes:
            sentences.append(f"A stratified sample of {size} is drawn.")
        else:
            sentences.append(f"A random sample of {size} is drawn.")
    return sentences


def _point_handles(
    points: ScatterPoints, file_dataset: Dataset, feature_indices: tuple[int, ...]
) -> dict[str, Any]:
    """Return what the browser needs to turn a position on the chart into the cells of a row."""
    target = points.target
    is_slice = len(feature_indices) < len(points.features)
    axes: list[dict[str, Any]] = [
        {
            "name": points.features[index].name,
            "levels": _file_levels(points.features[index], file_dataset.features[index]),
            "whole": is_slice and points.has_few_integers(index),
        }
        for index in feature_indices
    ]
    if not target.classes:
        axes.append(_target_axis_handle(points, file_dataset))
    classes = [
        {"label": label, "shade": colour}
        for label, colour in zip(target.classes, class_colours(target), strict=True)
    ]
    link = target.family.link_name
    return {"axes": axes, "target": target.name, "classes": classes, "link": link}


def _target_axis_handle(points: ScatterPoints, file_dataset: Dataset) -> dict[str, Any]:
    """Describe the axis of a numeric target. A rate on it becomes a count by the row's exposure."""
    target = points.target
    axis = {"name": target.name, "levels": (), "whole": target.family.predicts_counts}
    if points.exposures is None:
        return axis
    # The lines of a test file may equal those of training rows, which come first and must win.
    by_line = zip(points.lines[::-1].astype(str), points.exposures[::-1].tolist(), strict=True)
    return axis | {"exposures": dict(by_line), "added_exposure": added_exposure(file_dataset.cases)}


def _with_handles(figure: Figure, handles: dict[str, Any]) -> Figure:
    """Return a copy of the figure whose layout carries `handles` to `chart-input.js`."""
    return figure | {"layout": figure["layout"] | {"meta": {"handles": handles}}}


def _file_levels(plotted: Feature, in_file: Feature) -> list[str]:
    """Return the level that a point gets in the file, for each level on the feature's axis.

    A point that is placed at "(other)" gets the first of the levels that were pooled there.
    """
    pooled = [
        level
        for level in in_file.levels
        if level not in plotted.levels and not is_missing_level(level)
    ]
    return [pooled[0] if level == OTHER_LEVEL and pooled else level for level in plotted.levels]


def _sample_points(
    train: Dataset,
    test: Dataset,
    file_dataset: Dataset,
    encoding: Encoding | None,
    is_synthetic: bool,
) -> ScatterPoints:
    """Return the points to plot: a sample of the rows, and every row that was edited.

    The sample is drawn from the unedited `file_dataset`, so an edit moves no other row in or out.
    """
    by_class = bool(file_dataset.target.stratified_classes)
    sample = file_dataset.take(stratified_sample(file_dataset.y, MAX_POINTS, by_class))
    rows = np.union1d(sample.cases.rows, train.edited_rows)
    train_points = _take_rows(train, rows)
    if test.row_values is train.row_values:
        test_points = _take_rows(test, rows)
    else:  # the test set comes from a second file
        test_points = test.take(stratified_sample(test.y, MAX_TEST_FILE_POINTS, by_class))
    both = (train_points, test_points)

    axis_anchors = np.column_stack([_filled_values(sample, encoding), sample.cases.rates])
    if is_synthetic:  # the plane to draw on always reaches from -1 to 1
        corners = np.outer([-1, 1], np.ones(axis_anchors.shape[1]))
        axis_anchors = np.vstack([axis_anchors, corners])
    counts = None
    if train.cases.has_counts:
        counts = np.concatenate([part.cases.entry_counts for part in both])
    exposures = None
    if train.cases.exposures is not None:
        exposures = np.concatenate([np.asarray(part.cases.exposures) for part in both])
    return ScatterPoints(
        target=file_dataset.target,
        features=(encoding or file_dataset).features,
        values=np.concatenate([_filled_values(part, encoding) for part in both]),
        y=np.concatenate([part.y for part in both]),
        is_test=np.repeat([False, True], [len(part.y) for part in both]),
        lines=np.concatenate([part.lines for part in both]),
        weights=np.concatenate([part.cases.weights for part in both]),
        counts=counts,
        exposures=exposures,
        axis_anchors=axis_anchors,
    )


def _take_rows(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """Return the part of the dataset that comes from these rows of the table."""
    return dataset.take(np.flatnonzero(np.isin(dataset.cases.rows, rows)))


def _filled_values(dataset: Dataset, encoding: Encoding | None) -> Array:
    """Return the features' values, with a missing one filled as the encoding fills it, or by 0."""
    if encoding is None:
        return np.nan_to_num(dataset.values)
    values = encoding.feature_values(dataset)
    return np.where(np.isnan(values), encoding.typical, values)
