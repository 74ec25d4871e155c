"""Charts of the features' effects: forest plots, effect curves, importances and contributions."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from logreg.analysis.effect_curves import EffectCurve
from logreg.charts.figure import (
    BLUE,
    DASHES,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    PROBABILITY_RANGE,
    Axis,
    Figure,
    Trace,
    area_trace,
    class_colours,
    coordinates,
    error_bars,
    escape_text,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    outcome_title,
    palette_colour,
    probability_title,
    with_opacity,
)
from logreg.core import Array
from logreg.data.feature import Feature
from logreg.data.target import Target
from logreg.formulas.dates import days_to_datetimes

DODGE_WIDTH = 0.6  # the share of a category's width over which several series are spread
LEVEL_MARKER_OFFSET = 0.12  # puts a level's prediction to the left of what was observed there
LAST_IN_LEGEND = 2000  # Plotly's default `legendrank` is 1000
# An axis of ratios gets explicit ticks if the powers of ten that it spans are in this range.
MIN_DECADES_FOR_TICKS, MAX_DECADES_FOR_TICKS = 0.7, 5
MAX_DECADES_FOR_FINE_TICKS = 2.5  # a wider axis has two ticks in each decade, and not three


class LabelledEffect(Protocol):
    """An effect with the text that describes it. `logreg.views` supplies these."""

    @property
    def outcome(self) -> int: ...
    @property
    def label(self) -> str: ...
    @property
    def value_with_interval(self) -> str: ...
    @property
    def displayed_values(self) -> tuple[float, float, float]:
        """The effect and the two ends of its interval, as ratios if the family reports those."""


class _CurveStyle(NamedTuple):
    """How to draw the effect curve of one output in one stratum."""

    uid_suffix: str
    name: str
    colour: str
    dash: str
    offset: float  # along the x axis


def forest_figure(target: Target, effects: Sequence[LabelledEffect]) -> Figure:
    """Draw a forest plot: a row for each effect, with its estimate and its confidence interval."""
    outcomes = sorted({effect.outcome for effect in effects})
    labels = [effect.label for effect in effects if effect.outcome == outcomes[0]]
    top, bottom = -0.6, len(labels) - 0.4
    family = target.family
    no_effect = 1 if family.effects_are_ratios else 0
    traces = [line_trace("nothing", None, GREY, [no_effect, no_effect], [top, bottom], dash="dot")]
    for index, outcome in enumerate(outcomes):
        series = [effect for effect in effects if effect.outcome == outcome]
        values, lows, highs = np.array([effect.displayed_values for effect in series]).T
        rows = np.arange(len(series)) + _dodge_offset(index, len(outcomes))
        colour, name = BLUE, ""
        if len(outcomes) > 1:
            colour = class_colours(target)[outcome]
            name = f"{target.classes[outcome]} against {target.classes[0]}"
        trace = marker_trace(f"class{outcome}", name, colour, values, rows, size=9, symbol="square")
        trace["error_x"] = error_bars(values, lows, highs, colour)
        trace["hoverinfo"] = "text"
        trace["text"] = [
            escape_text(f"{effect.label}: {effect.value_with_interval}") for effect in series
        ]
        traces.append(trace)
    if family.effects_are_ratios:
        x_axis = make_axis(family.wording.effect.capitalize(), type="log", **_ratio_ticks(effects))
    else:
        x_axis = make_axis(f"Change in {target.name}")
    y_axis = make_axis("", labels, range=[bottom, top])
    return make_figure(traces, x_axis, y_axis, showlegend=len(outcomes) > 1)


def _dodge_offset(index: int, count: int) -> float:
    """Return how far to move one of `count` series from a category's centre, so none overlap."""
    return DODGE_WIDTH * ((index + 0.5) / count - 0.5)


@np.errstate(divide="ignore")
def _ratio_ticks(effects: Sequence[LabelledEffect]) -> dict[str, Any]:
    """Return the tick attributes for a log axis of these ratios.

    Over a few decades, Plotly would label every digit of each decade, and the labels would overlap.
    """
    logs = np.log10([[1, *effect.displayed_values] for effect in effects])
    decades = np.nanmax(logs) - np.nanmin(logs)
    if not MIN_DECADES_FOR_TICKS < decades < MAX_DECADES_FOR_TICKS:
        return {"nticks": 6}
    digits = (1, 2, 5) if decades < MAX_DECADES_FOR_FINE_TICKS else (1, 3)
    ticks = [float(f"{digit}e{power}") for power in range(-5, 5) for digit in digits]
    return {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def effect_curve_figure(
    target: Target, feature: Feature, curves: Sequence[EffectCurve], stratum_names: Sequence[str]
) -> Figure:
    """Draw a feature's effect curve for each stratum and output, beside the observed outcomes."""
    output_count = curves[0].predicted.shape[1]  # one for each class, if there are more than two
    is_single_curve = len(curves) * output_count == 1
    traces: list[Trace] = []
    for index, (curve, stratum_name) in enumerate(zip(curves, stratum_names, strict=True)):
        offset = _dodge_offset(index, len(curves)) if feature.levels else 0.0
        for output in range(output_count):
            if output_count > 1:
                class_name = target.classes[output]
                name = ", ".join(filter(None, [class_name, stratum_name]))
                colour, dash = class_colours(target)[output], DASHES[index % len(DASHES)]
            else:
                name = stratum_name or "Others typical"
                colour, dash = palette_colour(index + 1), DASHES[index // len(PALETTE)]
            style = _CurveStyle(f"{output}_{index}", name, colour, dash, offset)
            traces += _prediction_traces(feature, curve, output, style, len(curves))
            legend = {"showlegend": index == 0 and output == 0, "legendrank": LAST_IN_LEGEND}
            for trace in _bin_traces(feature, curve, output, style, is_single_curve):
                traces.append(trace | legend)
    axis_type = "date" if feature.kind == "date" else "linear"
    x_axis = make_axis(feature.name, feature.levels, type=axis_type)
    return make_figure(traces, x_axis, _prediction_axis(target))


def _prediction_axis(target: Target) -> Axis:
    """Return the axis for a model's probabilities, rates or numbers."""
    if target.family.has_classes:
        return make_axis(probability_title(target), range=PROBABILITY_RANGE)
    # The interval of an observed mean count may reach below zero.
    range_mode = "nonnegative" if target.family.predicts_counts else "normal"
    return make_axis(outcome_title(target), rangemode=range_mode)


def _prediction_traces(
    feature: Feature, curve: EffectCurve, output: int, style: _CurveStyle, stratum_count: int
) -> list[Trace]:
    """Draw one output's prediction: a line with a band, or for a category points with bars."""
    uid, name, colour = f"curve{style.uid_suffix}", style.name, style.colour
    predicted, low, high = curve.predicted[:, output], curve.low[:, output], curve.high[:, output]
    if feature.levels:
        x = curve.x + style.offset - LEVEL_MARKER_OFFSET / stratum_count
        markers = marker_trace(uid, name, colour, x, predicted, size=10, symbol="square")
        return [markers | {"error_y": error_bars(predicted, low, high, colour)}]
    x = _to_axis_values(feature, curve.x)
    band = area_trace(
        f"band{style.uid_suffix}",
        with_opacity(colour, 0.16),
        x=np.r_[x, x[::-1]],
        y=np.r_[low, high[::-1]],
    )
    return [band, line_trace(uid, name, colour, x, predicted, width=2.5, dash=style.dash)]


def _bin_traces(
    feature: Feature, curve: EffectCurve, output: int, style: _CurveStyle, is_single_curve: bool
) -> list[Trace]:
    """Draw one output's mean observed outcome and mean prediction in each bin of rows."""
    bins = curve.observed[output]
    x = _to_axis_values(feature, bins.centres + style.offset)
    colour = ORANGE if is_single_curve else style.colour
    observed = marker_trace(f"seen{style.uid_suffix}", "Observed", colour, x, bins.means)
    observed["error_y"] = error_bars(bins.means, bins.lows, bins.highs, with_opacity(colour, 0.6))
    fitted = marker_trace(
        f"said{style.uid_suffix}",
        "Predicted for those rows",
        INK if is_single_curve else style.colour,
        x,
        curve.fitted[output],
        symbol="x-thin-open",
    )
    return [observed, fitted]


def _to_axis_values(feature: Feature, values: Array) -> np.ndarray:
    """Return a date feature's values as datetimes, and any other feature's values unchanged."""
    return days_to_datetimes(values) if feature.kind == "date" else values


def importance_figure(names: Sequence[str], importances: Array, title: str) -> Figure:
    """Draw a bar for each feature's importance. `title` is that of the x axis."""
    return _horizontal_bar_figure("sizes", names, importances, BLUE, ".3g", make_axis(title))


def contributions_figure(labels: Sequence[str], contributions: Array, title: str) -> Figure:
    """Draw a bar for each feature's contribution to one prediction, coloured by its sign."""
    colours = [BLUE if contribution > 0 else ORANGE for contribution in contributions]
    x_axis = make_axis(title, zeroline=True, zerolinecolor=GREY)
    return _horizontal_bar_figure("pushes", labels, contributions, colours, "+.3g", x_axis)


def _horizontal_bar_figure(
    uid: str,
    labels: Sequence[str],
    values: Array,
    colours: str | list[str],
    hover_format: str,
    x_axis: Axis,
) -> Figure:
    """Draw one labelled bar for each value, from the top down."""
    bars = {
        "type": "bar",
        "uid": uid,
        "orientation": "h",
        **coordinates(values, np.arange(len(values))),
        "marker": {"color": colours},
        "hovertemplate": f"%{{x:{hover_format}}}<extra></extra>",
    }
    return make_figure([bars], x_axis, make_axis("", labels, autorange="reversed", showgrid=False))
