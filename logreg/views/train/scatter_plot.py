"""Which rows and features the scatter shows, and what a hand can do to them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from logreg.analysis.importance import rank_features
from logreg.charts import scatter
from logreg.charts.figure import Figure, palette_colour
from logreg.charts.points import ScatterPoints
from logreg.common.formatting import counted
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.data.sampling import stratified_sample
from logreg.encoding.encoding import EncodedSplit, Encoding
from logreg.experiment import Experiment
from logreg.reading.categories import OTHER_LEVEL, is_missing_level
from logreg.settings import ColumnSettings

MAX_POINTS = 1000


def plotted_features(experiment: Experiment) -> tuple[int, ...]:
    """Across, and then up. None where there are too many, and no slice is asked for."""
    settings, dataset = experiment.settings, experiment.data.file_dataset
    names, room = [each.name for each in dataset.features], 1 + experiment.data.family.has_classes
    if len(names) <= room:
        return tuple(range(len(names)))
    if not settings.slice:
        return ()
    ranked = experiment.work(
        rank_features,
        experiment.data.file_split[0],
        settings.subset(ColumnSettings),
        experiment.limits,
    )
    up = (
        settings.up
        if room == 2 and settings.up in names and settings.up != settings.across
        else None
    )
    others = [name for name in (settings.across, *ranked) if name in names and name != up]
    chosen = dict.fromkeys(filter(None, [others[0], up, *others]))
    return tuple(map(names.index, chosen))[:room]


def scatter_plot_of(experiment: Experiment) -> scatter.ScatterPlot:
    return experiment.work(
        _picture, *experiment.data.split, experiment.data.file_dataset, experiment.training.encoded,
        plotted_features(experiment), experiment.data.is_synthetic, experiment.test_source is not None,
    )  # fmt: skip


def unfitted_figure(experiment: Experiment) -> Figure | None:
    """The points alone, so that drawing can go on while there is too little to fit."""
    if not (shown := plotted_features(experiment)):
        return None
    (train, test), has_test_file = experiment.data.edited_split, experiment.test_source is not None
    test = train.take(np.arange(0)) if has_test_file else test
    points = _points(train, test, experiment.data.file_dataset, None, experiment.data.is_synthetic)
    figure = scatter.points_only_figure(points, shown)[0]
    for name in ("xaxis", "yaxis"):  # with no shading, nothing else would show the plane
        figure["layout"][name]["showgrid"] = True
    return _with_handles(figure, points, experiment.data.file_dataset, shown)


def _picture(
    train: Dataset,
    test: Dataset,
    file: Dataset,
    encoded: EncodedSplit,
    shown: tuple[int, ...],
    is_drawn: bool,
    has_test_file: bool,
) -> scatter.ScatterPlot:
    points, cases = _points(train, test, file, encoded.encoding, is_drawn), train.cases
    drawn = scatter.make_scatter_plot(points, encoded.encoding, shown)
    caption, total = drawn.caption, len(train.y) + len(test.y)
    if cases.is_weighted:
        caption += f" A point's area shows its {'weight' if cases.counts is None else 'cases'}."
    if len(points.y) < total:
        kind = "stratified" if train.target.classes else "random"
        unit = "row" if cases.counts is None else "point"
        caption += f" A {kind} sample of {len(points.y):,} of {counted(total, unit)} is drawn."
    if not shown:
        return replace(drawn, caption=caption)
    encoding, turns = encoded.encoding, scatter.is_model_straight(points, encoded.encoding, shown)
    more: dict[str, Any] = {"turns": turns, "fixed": has_test_file}
    if turns and not encoded.train_X.offsets[0]:
        centres = {factor.feature_index: factor.centre for factor in encoding.factors}
        more["origin"] = [centres[at] for at in shown]
    return replace(
        drawn, caption=caption, base=_with_handles(drawn.base, points, file, shown, **more)
    )


def _with_handles(
    figure: Figure, points: ScatterPoints, file: Dataset, shown: tuple[int, ...], **more: Any
) -> Figure:
    """What gestures.js needs to turn a place on the chart into a row's cells.

    A line that `turns` is straight, and with no intercept is hinged at an `origin`. Test rows
    are `fixed` if they are another file's.
    """
    target, is_slice = points.target, len(shown) < len(points.features)
    axes = [
        {
            "name": own.name,
            "levels": _labels(own, file.features[at]),
            "whole": is_slice and points.has_few_integers(at),
        }
        for at in shown
        for own in [points.features[at]]
    ]
    handles = {
        "axes": axes + [{"name": target.name, "levels": ()}] * (not target.classes),
        "target": target.name,
        "classes": [
            {"label": each, "shade": palette_colour(at)} for at, each in enumerate(target.classes)
        ],
    }
    return figure | {"layout": figure["layout"] | {"meta": {"handles": handles | more}}}


def _labels(shown: Feature, given: Feature) -> list[str]:
    """For each band of the axis, a level of the file's. The pooled ones have one for them all."""
    pooled = [
        each for each in given.levels if each not in shown.levels and not is_missing_level(each)
    ]
    return [pooled[0] if each == OTHER_LEVEL and pooled else each for each in shown.levels]


def _points(
    train: Dataset, test: Dataset, file: Dataset, encoding: Encoding | None, is_drawn: bool
) -> ScatterPoints:
    """The sample is of the file's rows, so that an edit brings no other row in or out."""
    by_class = bool(file.target.classes)
    sampled = file.take(stratified_sample(file.y, MAX_POINTS, by_class))
    rows = np.union1d(sampled.cases.rows, train.edited_rows)
    parts = [half.take(np.flatnonzero(np.isin(half.cases.rows, rows))) for half in (train, test)]
    if test.row_values is not train.row_values:  # a second file's
        parts[1] = test.take(stratified_sample(test.y, MAX_POINTS // 2, by_class))

    def of_both(take: Callable[[Dataset], Any]) -> Any:
        return np.concatenate([take(part) for part in parts])

    def values_of(part: Dataset) -> Any:
        if encoding is None:
            return np.nan_to_num(part.values)
        values = encoding.feature_values(part)
        return np.where(np.isnan(values), encoding.typical, values)

    frame = np.column_stack([values_of(sampled), sampled.y])
    if is_drawn:
        frame = np.vstack([frame, np.outer([-1, 1], np.ones(frame.shape[1]))])
    return ScatterPoints(
        file.target, (encoding or file).features, of_both(values_of), of_both(lambda part: part.y),
        np.repeat([False, True], [len(part.y) for part in parts]),
        of_both(lambda part: part.lines), of_both(lambda part: part.cases.weights),
        None if train.cases.counts is None else of_both(lambda part: part.cases.entry_counts), frame,
    )  # fmt: skip
