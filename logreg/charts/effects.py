"""Charts of what each feature goes with in the final fit."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from logreg.analysis.effect_curves import EffectCurve
from logreg.charts.figure import (
    BLUE,
    DASHES,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    Figure,
    Trace,
    area_trace,
    coordinates,
    error_bars,
    escape_text,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    palette_colour,
    with_opacity,
)
from logreg.core import Array
from logreg.data.feature import Feature
from logreg.data.target import Target
from logreg.formulas.dates import days_to_datetimes


class LabelledEffect(Protocol):
    """A finding with its words."""

    @property
    def outcome(self) -> int: ...
    @property
    def label(self) -> str: ...
    @property
    def value_with_interval(self) -> str: ...
    @property
    def displayed_values(self) -> tuple[float, float, float]: ...


def forest_figure(target: Target, findings: Sequence[LabelledEffect]) -> Figure:
    outcomes = sorted({finding.outcome for finding in findings})
    labels = [finding.label for finding in findings if finding.outcome == outcomes[0]]
    nothing = 1 if target.classes else 0
    traces = [
        line_trace("nothing", None, GREY, [nothing] * 2, [-0.6, len(labels) - 0.4], dash="dot")
    ]
    for at, outcome in enumerate(outcomes):
        own = [finding for finding in findings if finding.outcome == outcome]
        values, lows, highs = np.array([finding.displayed_values for finding in own]).T
        rows = np.arange(len(own)) + 0.6 * ((at + 0.5) / len(outcomes) - 0.5)
        shade = palette_colour(outcome) if len(outcomes) > 1 else BLUE
        name = f"{target.classes[outcome]} against {target.classes[0]}" if target.classes else ""
        traces.append(
            marker_trace(f"class{outcome}", name, shade, values, rows, size=9, symbol="square")
            | {"error_x": error_bars(values, lows, highs, shade), "hoverinfo": "text"}
            | {"text": [escape_text(f"{each.label}: {each.value_with_interval}") for each in own]}
        )
    x_axis = (
        make_axis("Odds ratio", type="log", **_ratio_ticks(findings))
        if target.classes
        else make_axis(f"Change in {target.name}")
    )
    y_axis = make_axis("", labels, range=[len(labels) - 0.4, -0.6])
    return make_figure(traces, x_axis, y_axis, showlegend=len(outcomes) > 1)


@np.errstate(divide="ignore")
def _ratio_ticks(findings: Sequence[LabelledEffect]) -> dict[str, Any]:
    """Plotly's own would label every digit of a decade, and they would overlap."""
    logs = np.log10([[1, *each.displayed_values] for each in findings])
    decades = np.nanmax(logs) - np.nanmin(logs)
    if not 0.7 < decades < 5:
        return {"nticks": 6}
    digits = (1, 2, 5) if decades < 2.5 else (1, 3)
    ticks = [float(f"{digit}e{power}") for power in range(-5, 5) for digit in digits]
    return {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def effect_curve_figure(
    target: Target, feature: Feature, curves: Sequence[EffectCurve], names: Sequence[str]
) -> Figure:
    """For each stratum and output: the curve, and in groups of rows what was seen and predicted."""
    traces: list[Trace] = []
    is_alone = len(curves) * target.outputs == 1
    is_date = feature.kind == "date"
    placed = days_to_datetimes if is_date else np.asarray
    for place, (curve, held) in enumerate(zip(curves, names, strict=True)):
        shift = 0.6 * ((place + 0.5) / len(curves) - 0.5) * bool(feature.levels)
        for at, (groups, means) in enumerate(zip(curve.observed, curve.fitted, strict=True)):
            uid = f"{at}_{place}"
            if target.outputs > 1:
                shade, dash = palette_colour(at), DASHES[place % len(DASHES)]
                name = ", ".join(filter(None, [target.classes[at], held]))
            else:
                shade, dash = palette_colour(place + 1), DASHES[place // len(PALETTE)]
                name = held or "Others typical"
            middle, low, high = curve.predicted[:, at], curve.low[:, at], curve.high[:, at]
            if feature.levels:
                x = curve.x + shift - 0.12 / len(curves)
                marks = marker_trace(
                    f"curve{uid}", name, shade, x, middle, size=10, symbol="square"
                )
                traces.append(marks | {"error_y": error_bars(middle, low, high, shade)})
            else:
                x = placed(curve.x)
                around = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
                traces.append(area_trace(f"band{uid}", with_opacity(shade, 0.16), *around))
                traces.append(
                    line_trace(f"curve{uid}", name, shade, x, middle, width=2.5, dash=dash)
                )
            shade, x = ORANGE if is_alone else shade, placed(groups.centres + shift)
            seen = marker_trace(f"seen{uid}", "Observed", shade, x, groups.means)
            seen["error_y"] = error_bars(
                groups.means, groups.lows, groups.highs, with_opacity(shade, 0.6)
            )
            said = marker_trace(
                f"said{uid}", "Predicted for those rows", INK if is_alone else shade, x, means,
                symbol="x-thin-open",
            )  # fmt: skip
            key = {"showlegend": at == place == 0, "legendrank": 2000}
            traces += [seen | key, said | key]
    if not target.classes:
        y_axis = make_axis(target.name)
    else:
        title = f"Probability of {target.event_label}" if target.positive else "Probability"
        y_axis = make_axis(title, range=[-0.03, 1.03])
    x_axis = make_axis(feature.name, feature.levels, type="date" if is_date else "linear")
    return make_figure(traces, x_axis, y_axis)


def importance_figure(names: Sequence[str], sizes: Array, title: str) -> Figure:
    return _bar_figure("sizes", names, sizes, BLUE, ".3g", make_axis(title))


def contributions_figure(labels: Sequence[str], pushes: Array, title: str) -> Figure:
    shades = [BLUE if push > 0 else ORANGE for push in pushes]
    x_axis = make_axis(title, zeroline=True, zerolinecolor=GREY)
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
        "type": "bar", "uid": uid, "orientation": "h", **coordinates(x, np.arange(len(x))),
        "marker": {"color": shade}, "hovertemplate": f"%{{x:{form}}}<extra></extra>",
    }  # fmt: skip
    return make_figure([bars], x_axis, make_axis("", labels, autorange="reversed", showgrid=False))
