"""The rows that a picture shows: where they lie along a feature, and their traces."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.charts.figure import (
    BLUE,
    GREY,
    INK,
    RED,
    SYMBOLS,
    Patch,
    Trace,
    coordinates,
    encode_array,
    escape_text,
    make_axis,
    marker_sizes,
    marker_trace,
    palette_colour,
    with_opacity,
)
from logreg.common.formatting import counted, format_percent
from logreg.core import Array
from logreg.data.feature import Feature
from logreg.data.target import Target

JITTER = 0.28
MOST_SPREAD_VALUES = 12
CROWDED = 400  # points, past which they are drawn smaller
LARGEST_SHARE = 36  # pixels across
LINE = "Line %{customdata}"
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class ScatterPoints:
    target: Target
    features: tuple[Feature, ...]
    values: Array
    y: Array
    is_test: Mask
    lines: NDArray[np.int64]
    weights: Array
    counts: Array | None
    # Rows of features and then y, which the axes hold too. An edit then moves no axis.
    axis_anchors: Array

    @property
    def rows_by_trace(self) -> dict[str, Mask]:
        """The rows of each trace: a class's training rows, and its test rows."""
        classes = [self.y == label for label in range(len(self.target.classes))] or [True]
        return {
            f"{part}{label}": own & (self.is_test == (part == "test"))
            for label, own in enumerate(classes)
            for part in ("train", "test")
        }

    def positions_and_axis(self, at: int, spread: bool = False) -> tuple[Array, dict[str, Any]]:
        """A feature's positions and its axis. Levels are always spread apart."""
        feature, values = self.features[at], self.values[:, at]
        # By line, so that a point stays where it is while others come and go.
        jitter = JITTER * (2 * (np.sin(self.lines * (12.9898 + at)) * 43758.5453 % 1) - 1)
        if feature.levels:
            ends = [-0.5, len(feature.levels) - 0.5]
            return values + jitter, make_axis(
                feature.name, feature.levels, range=ends, showgrid=False
            )
        look: dict[str, Any] = {"showgrid": not self.target.classes, "automargin": True}
        frame = self.axis_anchors[:, at]
        if spread and self.has_few_integers(at):
            values, frame = values + jitter, np.r_[frame - JITTER, frame + JITTER]
            look |= {"dtick": 1}
        title = feature.name + " (days since 1970)" * (feature.kind == "date")
        return values, make_axis(title, range=axis_range(frame, values), **look)

    def has_few_integers(self, at: int) -> bool:
        """Whether a feature is a few whole numbers, whose points would lie on top of each other."""
        own = self.axis_anchors[:, at]
        is_few = np.ptp(own) < min(MOST_SPREAD_VALUES, len(own) / 4)
        return bool(not self.features[at].levels and is_few and not (own % 1).any())

    def positions_patch(self, x: Array, y: Array) -> Patch:
        return {uid: coordinates(x[rows], y[rows]) for uid, rows in self.rows_by_trace.items()}

    def traces(self, x: Array, y: Array) -> list[Trace]:
        names = self.target.classes or ("Training row",)
        sizes = marker_sizes(self.weights, 7 if len(x) <= CROWDED else 5.5)
        is_sized = isinstance(sizes, np.ndarray)
        traces = [marker_trace("losses", None, with_opacity(RED, 0.3), line={"width": 0})]
        for uid, rows in self.rows_by_trace.items():
            is_test, label = _parts(uid)
            shade = palette_colour(label) if self.target.classes else BLUE
            symbol = SYMBOLS[label % len(SYMBOLS)] + "-open" * is_test
            look = {"symbol": symbol, "size": sizes, "line": {"width": 1.5 * is_test}}
            look |= {"size": sizes[rows], "opacity": 0.75} if is_sized else {}
            trace = marker_trace(uid, names[label], shade, x[rows], y[rows], **look)
            if self.counts is not None:
                trace["text"] = [counted(int(each), "case") for each in self.counts[rows]]
            traces.append(
                trace
                | {"showlegend": not is_test, "legendgroup": f"class{label}"}
                | {
                    "customdata": encode_array(self.lines[rows]),
                    "hovertemplate": self._hover(uid, rows),
                }
            )
        if self.is_test.any():
            traces.append(
                marker_trace("key", "Test row", GREY, [np.nan], [np.nan], symbol="circle-open")
            )
        return traces

    @property
    def misclassified_marker(self) -> dict[str, Any]:
        """The marker of a mistake."""
        size, width = (9, 1.2) if len(self.y) <= CROWDED else (6, 0.8)
        return {"color": INK, "symbol": "x-thin-open", "size": size, "line": {"width": width}}

    def misclassified_patch(self, wrong: Mask, x: Array, y: Array) -> Patch:
        crosses = coordinates(x[wrong], y[wrong])
        if np.ndim(sizes := marker_sizes(self.weights, self.misclassified_marker["size"])):
            crosses["marker"] = self.misclassified_marker | {"size": sizes[wrong].tolist()}
        return {"mistakes": crosses}

    def loss_shares_patch(self, shares: Array, x: Array, y: Array) -> Patch:
        """A disc behind each training row, whose area is its share of the loss."""
        rows = ~self.is_test
        sizes = LARGEST_SHARE * np.sqrt(shares[rows] / (shares[rows].max() or 1))
        look = {
            "color": with_opacity(RED, 0.3),
            "size": sizes.round(1).tolist(),
            "line": {"width": 0},
        }
        patch: Patch = {"losses": coordinates(x[rows], y[rows]) | {"marker": look}}
        for uid, own in self.rows_by_trace.items():
            if uid.startswith("train"):
                hover = self._hover(uid, own, "<br>%{hovertext} of the loss")
                patch[uid] = {
                    "hovertemplate": hover,
                    "hovertext": list(map(format_percent, shares[own])),
                }
        return patch

    def _hover(self, uid: str, rows: Mask, more: str = "") -> str | list[str]:
        is_test, label = _parts(uid)
        about = f"{escape_text(self.target.classes[label])}, " if self.target.classes else ""
        if self.counts is None:
            about += "test row" if is_test else "training row"
        else:
            about += f"%{{text}} for {'testing' if is_test else 'training'}"
        rest = f": {about}<br>(%{{x:.4g}}, %{{y:.4g}}){more}<extra></extra>"
        added = self.lines[rows] < 0
        return (
            [("Added" if each else LINE) + rest for each in added] if added.any() else LINE + rest
        )


def axis_range(frame: Array, values: Array | None = None) -> list[float]:
    """An axis's ends: a little beyond `frame`, and further only for `values` that lie outside."""
    margin = 0.06 * float(np.ptp(frame)) or 1.0
    low, high = float(frame.min()) - margin, float(frame.max()) + margin
    if values is not None and not ((low <= values) & (values <= high)).all():
        return axis_range(np.r_[frame, values])
    return [low, high]


def _parts(uid: str) -> tuple[bool, int]:
    """Whether a trace is of test rows, and its class."""
    return uid.startswith("test"), int(uid.removeprefix("test").removeprefix("train"))
