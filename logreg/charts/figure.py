"""The parts that all charts share: the palette, the layout, and builders for traces and axes.

A figure is a dictionary in Plotly's JSON format. Building `go.Figure` objects instead would take
longer than fitting the model.

Every trace has a `uid`. A patch holds new attributes for some traces, by uid, so the browser can
update a chart without receiving the whole figure again. The JavaScript in `logreg/ui/live/static`
also finds some traces by uid, so search there before you rename one.
"""

import base64
import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from logreg.data.target import Target

Trace = dict[str, Any]
Axis = dict[str, Any]
Figure = dict[str, Any]
Patch = dict[str, dict[str, Any]]  # maps a trace's uid, or "layout", to the attributes to replace

# Based on Okabe and Ito's palette, whose colours stay distinct with common colour blindness.
PALETTE = ("#e69f00", "#1a80c4", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900")
ORANGE, BLUE, GREEN, PINK, SKY, RED = PALETTE[:6]
# From light to dark, as in viridis, but without the ends that a light or a dark theme would hide.
SEQUENTIAL_PALETTE = ("#e3b505", "#55b567", "#1b93a6", "#4563c4", "#8034a8")
GREY = "#8a909c"
INK = "#1d2330"  # chart.js replaces this with the theme's text colour
GRID = "rgba(138,144,156,0.18)"
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SYMBOLS = (
    "circle",
    "diamond",
    "square",
    "triangle-up",
    "triangle-down",
    "star",
    "pentagon",
    "cross",
)
MIN_MARKER_SIZE, MAX_MARKER_SIZE = 3, 30  # in pixels
MAX_FULL_SIZE_MARKERS = 200  # with more markers than this, the largest is only half as wide
MAX_TICKS = 6
PROBABILITY_RANGE = [-0.03, 1.03]  # leaves room for markers at 0 and at 1


def palette_colour(index: int) -> str:
    """Return the colour for the series with this index. The palette repeats when it runs out."""
    return PALETTE[index % len(PALETTE)]


def class_colours(target: Target) -> list[str]:
    """Return a colour for each of the target's classes. Ordered classes go from light to dark."""
    class_count = len(target.classes)
    if not target.family.has_ordered_classes:
        return [palette_colour(label) for label in range(class_count)]
    channels = np.transpose([list(bytes.fromhex(colour[1:])) for colour in SEQUENTIAL_PALETTE])
    stops = np.arange(len(SEQUENTIAL_PALETTE))
    return [
        "#" + bytes(round(np.interp(position, stops, channel)) for channel in channels).hex()
        for position in np.linspace(0, stops[-1], class_count)
    ]


def with_opacity(hex_colour: str, opacity: float) -> str:
    """Convert a colour such as "#e69f00" to a translucent "rgba(...)" colour."""
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def escape_text(text: str) -> str:
    """Escape text from the user, so that Plotly finds no HTML tag, template or LaTeX in it."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def encode_array(values: ArrayLike) -> dict[str, str]:
    """Encode numbers as a Plotly base64 array, in single precision unless that would be visible."""
    array = np.asarray(values, dtype=np.float64)
    dtype = "f4" if _fits_single_precision(array) else "f8"
    encoded = {"dtype": dtype, "bdata": base64.b64encode(array.astype(dtype).tobytes()).decode()}
    if array.ndim > 1:
        encoded["shape"] = ",".join(map(str, array.shape))
    return encoded


def _fits_single_precision(array: np.ndarray) -> bool:
    """Return whether the values are within float32's range, and spread widely for their size."""
    finite = array[np.isfinite(array)]
    if not finite.size:
        return True
    largest = float(np.abs(finite).max())
    return bool(1e-30 < largest < 1e30 and np.ptp(finite) > largest / 100)


def coordinates(x: ArrayLike, y: ArrayLike) -> dict[str, Any]:
    """Return the `x` and `y` attributes of a trace.

    Dates are sent as text, because Plotly would convert a number to the viewer's time zone.
    """
    x = np.asarray(x)
    is_date = x.dtype.kind == "M"
    return {"x": x.astype(str).tolist() if is_date else encode_array(x), "y": encode_array(y)}


def _scatter_trace(uid: str, name: str | None, x: ArrayLike, y: ArrayLike) -> Trace:
    """Return an unstyled trace. One with no name has no legend entry and no hover label."""
    trace: Trace = {"type": "scatter", "uid": uid}
    if name is None:
        trace |= {"showlegend": False, "hoverinfo": "skip"}
    else:
        trace["name"] = escape_text(name)
    return trace | coordinates(x, y)


def line_trace(
    uid: str, name: str | None, colour: str, x: ArrayLike = (), y: ArrayLike = (), **style: Any
) -> Trace:
    """Return a line. `style` holds Plotly's `line` attributes, and `name` is its legend entry."""
    # Plotly's simplification would flatten a cost that zigzags within one pixel.
    line = {"color": colour, "width": 2, "simplify": False} | style
    return _scatter_trace(uid, name, x, y) | {"mode": "lines", "line": line}


def marker_trace(
    uid: str, name: str | None, colour: str, x: ArrayLike = (), y: ArrayLike = (), **style: Any
) -> Trace:
    """Return points. `style` holds Plotly's `marker` attributes, and `name` is the legend entry."""
    marker = {"color": colour, "size": 7} | style
    if isinstance(marker["size"], np.ndarray):
        marker["size"] = marker["size"].tolist()
    return _scatter_trace(uid, name, x, y) | {"mode": "markers", "marker": marker}


def area_trace(uid: str, colour: str, x: ArrayLike = (), y: ArrayLike = ()) -> Trace:
    """Return a filled polygon with these corners."""
    return _scatter_trace(uid, None, x, y) | {"mode": "none", "fill": "toself", "fillcolor": colour}


def marker_sizes(weights: np.ndarray, default_size: float, max_mean_size: float = math.inf) -> Any:
    """Return marker sizes with areas in proportion to the weights, or the default if all equal.

    A marker of the mean weight is at most `max_mean_size` wide.
    """
    if not len(weights) or np.ptp(weights) == 0:
        return default_size
    largest = MAX_MARKER_SIZE if len(weights) <= MAX_FULL_SIZE_MARKERS else MAX_MARKER_SIZE / 2
    largest = min(largest, max_mean_size * math.sqrt(weights.max() / weights.mean()))
    return np.maximum(largest * np.sqrt(weights / weights.max()), MIN_MARKER_SIZE).round(1)


@np.errstate(invalid="ignore")  # an odds ratio can overflow
def error_bars(
    values: np.ndarray, lows: np.ndarray, highs: np.ndarray, colour: str
) -> dict[str, Any]:
    """Return a trace's `error_x` or `error_y` attribute, for bars from `lows` to `highs`."""
    return {
        "array": encode_array(highs - values),
        "arrayminus": encode_array(values - lows),
        "color": colour,
        "thickness": 1.3,
        "width": 0,
    }


def probability_title(target: Target) -> str:
    """Return the title for an axis of predicted probabilities."""
    return f"Probability of {target.event_label}" if target.positive else "Probability"


def outcome_title(target: Target) -> str:
    """Return the title for an axis of a numeric target, which shows rates if it has an exposure."""
    return f"{target.name} per unit of {target.exposure}" if target.exposure else target.name


def make_axis(title: str, categories: Sequence[str] = (), **attributes: Any) -> Axis:
    """Return an axis. Any `categories` label the positions 0, 1, 2 and so on."""
    axis: Axis = {
        "title": {"text": escape_text(title), "standoff": 6},
        "gridcolor": GRID,
        "zeroline": False,
        "exponentformat": "e",
        "ticklabeloverflow": "allow",  # any other value makes the browser measure every label
        "minexponent": 5,
        "minorloglabels": "complete",
    }
    if categories:
        axis["tickvals"] = list(range(len(categories)))
        axis["ticktext"] = [escape_text(category) for category in categories]
        axis["automargin"] = True
    return axis | attributes


def make_axis_with_ticks(
    title: str, low: float, high: float, is_log: bool = False, is_integer: bool = False
) -> Axis:
    """Return an axis that covers `low` to `high`, with its range and its ticks given explicitly.

    During a drag, the browser draws such an axis without Plotly, and must get the same result.
    """
    if is_log:
        smallest = high * 1e-20  # a log scale has no zero
        low, high = math.log10(max(low, smallest)), math.log10(max(high, smallest))
    # With a smaller margin, a narrow range would need tick labels that are too long to fit.
    margin = max(0.05 * (high - low), 0.003 * abs(high)) or 1.0
    low, high = low - margin, high + margin
    ticks = _round_ticks(low, high, min_spacing=1.0 if is_integer or is_log else 1e-300)
    if is_log:
        ticks = [10**exponent for exponent in ticks]
    # All the labels use one notation, which must be short enough for the figure's margin.
    is_plain = is_integer or all(tick == 0 or 1e-3 <= abs(tick) < 1e6 for tick in ticks)
    labels = [
        f"{tick:,.7g}" if is_plain or not tick else _format_scientific(tick) for tick in ticks
    ]
    scale = "log" if is_log else "linear"
    return make_axis(title, type=scale, range=[low, high], tickvals=ticks, ticktext=labels)


def _round_ticks(low: float, high: float, min_spacing: float) -> list[float]:
    """Return about `MAX_TICKS` ticks or fewer, spaced by 1, 2 or 5 times a power of ten."""
    needed = max((high - low) / MAX_TICKS, min_spacing)
    power = 10.0 ** math.floor(math.log10(needed))
    spacing = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= needed)
    first, last = math.ceil(low / spacing), math.floor(high / spacing)
    return [spacing * multiple for multiple in range(first, last + 1)]


def _format_scientific(value: float) -> str:
    """Format a number compactly in scientific notation, such as "2.5e-7"."""
    mantissa, exponent = f"{value:.5e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def make_figure(traces: list[Trace], x_axis: Axis, y_axis: Axis, **layout_changes: Any) -> Figure:
    """Return a figure with the standard layout. `layout_changes` are Plotly layout attributes."""
    layout = {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "margin": {"l": 58, "r": 28, "t": 28, "b": 42},  # the toolbar is on the right
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "itemwidth": 30,
            "traceorder": "normal",
            "font": {"size": 11},
        },
        "font": {"color": INK, "size": 12},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hovermode": "closest",
        # Plotly keeps the user's zoom until this value changes, that is, until an axis does.
        "uirevision": f"{x_axis['title']['text']} {y_axis['title']['text']}",
    }
    return {"data": traces, "layout": layout | layout_changes}


def apply_patch(base: Figure, patch: Patch) -> Figure:
    """Return a copy of the figure with the patch's attributes in place of its own."""
    return {
        "data": [trace | patch.get(trace["uid"], {}) for trace in base["data"]],
        "layout": base["layout"] | patch.get("layout", {}),
    }
