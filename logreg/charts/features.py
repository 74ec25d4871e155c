"""Charts of what each feature goes with in the final fit."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from logreg.analysis.effects import Curve
from logreg.charts.figure import (
    BLUE,
    DASHES,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    Figure,
    Trace,
    area,
    axis,
    colour,
    dots,
    error_bars,
    faded,
    figure,
    line,
    text,
    xy,
)
from logreg.core import Array
from logreg.data.feature import Feature, as_moments
from logreg.data.target import Target


class Labelled(Protocol):
    """A finding with its words."""

    @property
    def outcome(self) -> int: ...
    @property
    def label(self) -> str: ...
    @property
    def value_with_interval(self) -> str: ...
    @property
    def displayed_values(self) -> tuple[float, float, float]: ...


def forest_figure(target: Target, findings: Sequence[Labelled]) -> Figure:
    outcomes = sorted({finding.outcome for finding in findings})
    labels = [finding.label for finding in findings if finding.outcome == outcomes[0]]
    nothing = 1 if target.classes else 0
    traces = [line("nothing", None, GREY, [nothing] * 2, [-0.6, len(labels) - 0.4], dash="dot")]
    for at, outcome in enumerate(outcomes):
        own = [finding for finding in findings if finding.outcome == outcome]
        values, lows, highs = np.array([finding.displayed_values for finding in own]).T
        rows = np.arange(len(own)) + 0.6 * ((at + 0.5) / len(outcomes) - 0.5)
        shade = colour(outcome) if len(outcomes) > 1 else BLUE
        name = f"{target.classes[outcome]} against {target.classes[0]}" if target.classes else ""
        traces.append(
            dots(f"class{outcome}", name, shade, values, rows, size=9, symbol="square")
            | {"error_x": error_bars(values, lows, highs, shade), "hoverinfo": "text"}
            | {"text": [text(f"{each.label}: {each.value_with_interval}") for each in own]}
        )
    x_axis = (
        axis("Odds ratio", type="log", **_ratio_ticks(findings))
        if target.classes
        else axis(f"Change in {target.name}")
    )
    y_axis = axis("", labels, range=[len(labels) - 0.4, -0.6])
    return figure(traces, x_axis, y_axis, showlegend=len(outcomes) > 1)


@np.errstate(divide="ignore")
def _ratio_ticks(findings: Sequence[Labelled]) -> dict[str, Any]:
    """Plotly's own would label every digit of a decade, and they would overlap."""
    logs = np.log10([[1, *each.displayed_values] for each in findings])
    decades = np.nanmax(logs) - np.nanmin(logs)
    if not 0.7 < decades < 5:
        return {"nticks": 6}
    digits = (1, 2, 5) if decades < 2.5 else (1, 3)
    ticks = [float(f"{digit}e{power}") for power in range(-5, 5) for digit in digits]
    return {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def curve_figure(
    target: Target, feature: Feature, curves: Sequence[Curve], names: Sequence[str]
) -> Figure:
    """For each stratum and output: the curve, and in groups of rows what was seen and predicted."""
    traces: list[Trace] = []
    is_alone = len(curves) * target.outputs == 1
    is_date = feature.kind == "date"
    placed = as_moments if is_date else np.asarray
    for place, (curve, held) in enumerate(zip(curves, names, strict=True)):
        shift = 0.6 * ((place + 0.5) / len(curves) - 0.5) * bool(feature.levels)
        for at, (groups, means) in enumerate(zip(curve.observed, curve.fitted, strict=True)):
            uid = f"{at}_{place}"
            if target.outputs > 1:
                shade, dash = colour(at), DASHES[place % len(DASHES)]
                name = ", ".join(filter(None, [target.classes[at], held]))
            else:
                shade, dash = colour(place + 1), DASHES[place // len(PALETTE)]
                name = held or "Others typical"
            middle, low, high = curve.predicted[:, at], curve.low[:, at], curve.high[:, at]
            if feature.levels:
                x = curve.x + shift - 0.12 / len(curves)
                marks = dots(f"curve{uid}", name, shade, x, middle, size=10, symbol="square")
                traces.append(marks | {"error_y": error_bars(middle, low, high, shade)})
            else:
                x = placed(curve.x)
                around = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
                traces.append(area(f"band{uid}", faded(shade, 0.16), *around))
                traces.append(line(f"curve{uid}", name, shade, x, middle, width=2.5, dash=dash))
            shade, x = ORANGE if is_alone else shade, placed(groups.centres + shift)
            seen = dots(f"seen{uid}", "Observed", shade, x, groups.means)
            seen["error_y"] = error_bars(groups.means, groups.lows, groups.highs, faded(shade, 0.6))
            said = dots(
                f"said{uid}", "Predicted for those rows", INK if is_alone else shade, x, means,
                symbol="x-thin-open",
            )  # fmt: skip
            key = {"showlegend": at == place == 0, "legendrank": 2000}
            traces += [seen | key, said | key]
    if not target.classes:
        y_axis = axis(target.name)
    else:
        title = f"Probability of {target.event_label}" if target.positive else "Probability"
        y_axis = axis(title, range=[-0.03, 1.03])
    x_axis = axis(feature.name, feature.levels, type="date" if is_date else "linear")
    return figure(traces, x_axis, y_axis)


def importance_figure(names: Sequence[str], sizes: Array, title: str) -> Figure:
    return _bar_figure("sizes", names, sizes, BLUE, ".3g", axis(title))


def pushes_figure(labels: Sequence[str], pushes: Array, title: str) -> Figure:
    shades = [BLUE if push > 0 else ORANGE for push in pushes]
    x_axis = axis(title, zeroline=True, zerolinecolor=GREY)
    return _bar_figure("pushes", labels, pushes, shades, "+.3g", x_axis)


def _bar_figure(
    uid: str,
    labels: Sequence[str],
    x: Array,
    shade: str | list[str],
    form: str,
    x_axis: dict[str, Any],
) -> Figure:
    bars = {
        "type": "bar", "uid": uid, "orientation": "h", **xy(x, np.arange(len(x))),
        "marker": {"color": shade}, "hovertemplate": f"%{{x:{form}}}<extra></extra>",
    }  # fmt: skip
    return figure([bars], x_axis, axis("", labels, autorange="reversed", showgrid=False))
