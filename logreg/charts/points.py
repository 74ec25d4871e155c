"""The rows of data in the scatter plot: their positions, markers and hover labels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logreg.charts.figure import (
    BLUE,
    GREY,
    INK,
    RED,
    SYMBOLS,
    Axis,
    Patch,
    Trace,
    class_colours,
    coordinates,
    encode_array,
    escape_text,
    make_axis,
    marker_sizes,
    marker_trace,
    with_opacity,
)
from logreg.common.formatting import format_percent
from logreg.common.notes import Count
from logreg.core import Array
from logreg.data.feature import Feature
from logreg.data.target import Target
from logreg.reading.arrays import Mask

JITTER = 0.28  # how far a point may be moved from its level or its whole number
MAX_JITTERED_RANGE = 12  # whole numbers are jittered only if their range is narrower than this
MAX_FULL_SIZE_POINTS = 400  # with more points than this, all are drawn smaller
MAX_LOSS_DISC_SIZE = 36  # in pixels
MEAN_RATE_MARKER_SIZE = 9  # in pixels; similar exposures would otherwise all get large markers
LOSS_DISC_COLOUR = with_opacity(RED, 0.3)
AXIS_MARGIN = 0.06  # on each side, as a share of the data's range


class _PointGroup(NamedTuple):
    """The rows of one trace: the training rows or the test rows of one class."""

    label: int  # the index of the class, or 0 for a numeric target
    is_test: bool
    rows: Mask

    @property
    def uid(self) -> str:
        return f"test{self.label}" if self.is_test else f"train{self.label}"


@dataclass(frozen=True, eq=False)
class ScatterPoints:
    """The rows that the scatter plot shows.

    Attributes:
        target: The target of the model.
        features: All its features, whether or not they are on an axis.
        values: Each point's feature values, with a column for each feature.
        y: Each point's class index or target value.
        is_test: Whether each point is a test row.
        lines: Each point's line number in the file. It is negative if the user added the point.
        weights: Each point's weight in the cost.
        counts: The number of cases that each point stands for, if the file has counts.
        exposures: Each point's exposure, if the target is a count that has one.
        axis_anchors: Rows of feature values followed by y or the rate, which the axes always cover.
            They do not change when the user edits a point, so the axes stay still.
    """

    target: Target
    features: tuple[Feature, ...]
    values: Array
    y: Array
    is_test: Mask
    lines: NDArray[np.int64]
    weights: Array
    counts: Array | None
    exposures: Array | None
    axis_anchors: Array

    @property
    def rates(self) -> Array:
        """Each point's y for one unit of exposure, or y itself if there is no exposure."""
        return self.y if self.exposures is None else self.y / self.exposures

    def positions_and_axis(self, feature_index: int, jitter_integers: bool) -> tuple[Array, Axis]:
        """Return the points' positions along a feature, and an axis for that feature.

        Points that share a level are always jittered. With `jitter_integers`, so are the points of
        a feature that has only a few whole numbers.
        """
        feature = self.features[feature_index]
        values = self.values[:, feature_index]
        if feature.levels:
            ends = [-0.5, len(feature.levels) - 0.5]
            axis = make_axis(feature.name, feature.levels, range=ends, showgrid=False)
            return values + self._jitter(feature_index), axis
        style: dict[str, Any] = {"showgrid": not self.target.classes, "automargin": True}
        anchors = self.axis_anchors[:, feature_index]
        if jitter_integers and self.has_few_integers(feature_index):
            values = values + self._jitter(feature_index)
            anchors = np.r_[anchors - JITTER, anchors + JITTER]
            style["dtick"] = 1
        title = f"{feature.name} (days since 1970)" if feature.kind == "date" else feature.name
        return values, make_axis(title, range=axis_range(anchors, values), **style)

    def has_few_integers(self, feature_index: int) -> bool:
        """Return whether a feature has only a few whole numbers, so that its points overlap."""
        if self.features[feature_index].levels:
            return False
        values = self.axis_anchors[:, feature_index]
        has_narrow_range = np.ptp(values) < min(MAX_JITTERED_RANGE, len(values) / 4)
        return bool(has_narrow_range and not (values % 1).any())

    def traces(self, x: Array, y: Array) -> list[Trace]:
        """Return the traces that draw the points at these positions, over empty loss discs."""
        sizes = self._marker_sizes(default_size=5.5 if self._is_crowded else 7)
        traces = [marker_trace("losses", None, LOSS_DISC_COLOUR, line={"width": 0})]
        traces += [self._group_trace(group, x, y, sizes) for group in self._groups()]
        if self.is_test.any():  # this trace has no points, and only adds an entry to the legend
            traces.append(
                marker_trace("key", "Test row", GREY, [np.nan], [np.nan], symbol="circle-open")
            )
        return traces

    def positions_patch(self, x: Array, y: Array) -> Patch:
        """Return the patch that moves the points to these positions."""
        return {group.uid: coordinates(x[group.rows], y[group.rows]) for group in self._groups()}

    @property
    def misclassified_marker(self) -> dict[str, Any]:
        """The style of the cross that is drawn over a misclassified point."""
        size, width = (6, 0.8) if self._is_crowded else (9, 1.2)
        return {"color": INK, "symbol": "x-thin-open", "size": size, "line": {"width": width}}

    def misclassified_patch(self, is_misclassified: Mask, x: Array, y: Array) -> Patch:
        """Return the patch that draws a cross over each misclassified point."""
        crosses = coordinates(x[is_misclassified], y[is_misclassified])
        marker = self.misclassified_marker
        sizes = self._marker_sizes(marker["size"])
        if isinstance(sizes, np.ndarray):
            crosses["marker"] = marker | {"size": sizes[is_misclassified].tolist()}
        return {"mistakes": crosses}

    def loss_shares_patch(self, shares: Array, x: Array, y: Array) -> Patch:
        """Return the patch that shows each training row's share of the loss.

        The share is the area of a disc behind the point, and is also given in its hover label.
        """
        is_train = ~self.is_test
        sizes = MAX_LOSS_DISC_SIZE * np.sqrt(shares[is_train] / (shares[is_train].max() or 1))
        marker = {"color": LOSS_DISC_COLOUR, "size": sizes.round(1).tolist(), "line": {"width": 0}}
        patch: Patch = {"losses": coordinates(x[is_train], y[is_train]) | {"marker": marker}}
        for group in self._groups():
            if not group.is_test:
                patch[group.uid] = {
                    "hovertemplate": self._hover_template(group, "<br>%{hovertext} of the loss"),
                    "hovertext": [format_percent(share) for share in shares[group.rows]],
                }
        return patch

    def _marker_sizes(self, default_size: float) -> Any:
        """Return the markers' sizes. A rate counts for more if it has a larger exposure."""
        if self.exposures is None:
            return marker_sizes(self.weights, default_size)
        areas = self.weights * self.exposures
        return marker_sizes(areas, default_size, max_mean_size=MEAN_RATE_MARKER_SIZE)

    @property
    def _is_crowded(self) -> bool:
        """Whether there are so many points that they need smaller markers."""
        return len(self.y) > MAX_FULL_SIZE_POINTS

    def _groups(self) -> list[_PointGroup]:
        """Return the training rows and then the test rows of each class in turn."""
        groups = []
        for label in range(len(self.target.classes) or 1):
            in_class = self.y == label if self.target.classes else np.ones(len(self.y), dtype=bool)
            groups.append(_PointGroup(label, is_test=False, rows=in_class & ~self.is_test))
            groups.append(_PointGroup(label, is_test=True, rows=in_class & self.is_test))
        return groups

    def _jitter(self, feature_index: int) -> Array:
        """Return a pseudo-random offset within ±`JITTER` for each point along a feature.

        It is a hash of the line number, so a point stays in place when others are added or removed.
        """
        uniform = np.sin(self.lines * (12.9898 + feature_index)) * 43758.5453 % 1  # a "sine hash"
        return np.asarray(JITTER * (2 * uniform - 1))

    def _group_trace(self, group: _PointGroup, x: Array, y: Array, sizes: Array | float) -> Trace:
        """Return the trace of one group. Training rows are filled markers, and test rows hollow."""
        rows = group.rows
        if self.target.classes:
            name, colour = self.target.classes[group.label], class_colours(self.target)[group.label]
        else:
            name, colour = "Training row", BLUE
        symbol = SYMBOLS[group.label % len(SYMBOLS)]
        style: dict[str, Any] = {
            "symbol": f"{symbol}-open" if group.is_test else symbol,
            "size": sizes,
            "line": {"width": 1.5 if group.is_test else 0.0},
        }
        if isinstance(sizes, np.ndarray):
            style |= {"size": sizes[rows], "opacity": 0.75}
        trace = marker_trace(group.uid, name, colour, x[rows], y[rows], **style)
        if self.counts is not None or self.exposures is not None:
            trace["text"] = [self._describe_point(index) for index in np.flatnonzero(rows).tolist()]
        return trace | {
            "showlegend": not group.is_test,
            "legendgroup": f"class{group.label}",
            "customdata": encode_array(self.lines[rows]),
            "hovertemplate": self._hover_template(group),
        }

    def _describe_point(self, index: int) -> str:
        """Return what a point's position does not show: its count and exposure, and its cases."""
        parts = []
        if self.exposures is not None:
            parts.append(f"{self.target.name} = {self.y[index]:.10g}")
            parts.append(f"{self.target.exposure} = {self.exposures[index]:.10g}")
        if self.counts is not None:
            parts.append(f"{Count(int(self.counts[index])):# case|# cases}")
        return escape_text(", ".join(parts))

    def _hover_template(self, group: _PointGroup, last_line: str = "") -> str | list[str]:
        """Return Plotly's hover template for a group, or one for each point if any was added."""
        if self.counts is None:
            description = "test row" if group.is_test else "training row"
            if self.exposures is not None:
                description = f"%{{text}}, {description}"
        else:
            description = "%{text} for testing" if group.is_test else "%{text} for training"
        if self.target.classes:
            description = f"{escape_text(self.target.classes[group.label])}, {description}"
        details = f"{description}<br>(%{{x:.4g}}, %{{y:.4g}}){last_line}<extra></extra>"
        for_file_row = f"Line %{{customdata}}: {details}"
        for_added_row = f"Added: {details}"
        was_added = self.lines[group.rows] < 0
        if not was_added.any():
            return for_file_row
        return [for_added_row if is_added else for_file_row for is_added in was_added]


def axis_range(anchors: Array, values: Array | None = None) -> list[float]:
    """Return an axis range a little wider than `anchors`, widened if any `values` lie outside."""
    margin = AXIS_MARGIN * float(np.ptp(anchors)) or 1.0
    low, high = float(anchors.min()) - margin, float(anchors.max()) + margin
    if values is not None and not ((low <= values) & (values <= high)).all():
        return axis_range(np.r_[anchors, values])
    return [low, high]
