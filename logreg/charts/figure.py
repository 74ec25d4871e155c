"""What all charts share: one palette, one layout, and patches that move a figure's traces.

A figure is Plotly's own JSON form. Building `go.Figure` objects would cost more than the fit.
"""

import base64
import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Trace = dict[str, Any]
Figure = dict[str, Any]
Patch = dict[str, dict[str, Any]]  # a trace's uid, or "layout" -> the attributes to replace

# After Okabe and Ito's palette, which survives all common kinds of colour blindness.
PALETTE = (
    "#e69f00", "#1a80c4", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900",
)  # fmt: skip
ORANGE, BLUE, GREEN, PINK, SKY, RED = PALETTE[:6]
GREY = "#8a909c"
INK = "#1d2330"  # chart.js draws this in the theme's text colour
GRID = "rgba(138,144,156,0.18)"
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SMALLEST_MARKER, LARGEST_MARKER = 3, 30
MAX_TICKS = 6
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


def palette_colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def with_opacity(solid: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(solid[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def escape_text(raw: str) -> str:
    """Users' text, so that Plotly reads no tag, template or formula in it."""
    return html.escape(raw, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def encode_array(values: ArrayLike) -> dict[str, str]:
    """An array in Plotly's binary form, in single precision where the eye could not tell."""
    array = np.asarray(values, dtype=np.float64)
    finite = array[np.isfinite(array)]
    size = float(np.abs(finite).max()) if finite.size else 1.0
    is_coarse = 1e-30 < size < 1e30 and (finite.size == 0 or np.ptp(finite) > size / 100)
    kind = "f4" if is_coarse else "f8"
    packed = {"dtype": kind, "bdata": base64.b64encode(array.astype(kind).tobytes()).decode()}
    return packed | ({"shape": ",".join(map(str, array.shape))} if array.ndim > 1 else {})


def coordinates(x: ArrayLike, y: ArrayLike) -> dict[str, Any]:
    """Dates go as text, since Plotly would move a number to the viewer's time zone."""
    x = np.asarray(x)
    return {
        "x": x.astype(str).tolist() if x.dtype.kind == "M" else encode_array(x),
        "y": encode_array(y),
    }


def line_trace(
    uid: str, name: str | None, shade: str, x: ArrayLike = (), y: ArrayLike = (), **style: Any
) -> Trace:
    """With no name, it stays out of the legend and of hover labels."""
    # Plotly's own simplification would flatten a cost that zigzags within a pixel.
    look = {"color": shade, "width": 2, "simplify": False} | style
    return _trace(uid, name, x, y) | {"mode": "lines", "line": look}


def marker_trace(
    uid: str, name: str | None, shade: str, x: ArrayLike = (), y: ArrayLike = (), **style: Any
) -> Trace:
    look = {"color": shade, "size": 7} | style
    if isinstance(look["size"], np.ndarray):
        look["size"] = look["size"].tolist()
    return _trace(uid, name, x, y) | {"mode": "markers", "marker": look}


def marker_sizes(weights: np.ndarray, usual: float) -> Any:
    """Markers whose areas grow with their weights, if these differ."""
    if not len(weights) or np.ptp(weights) == 0:
        return usual
    largest = LARGEST_MARKER if len(weights) <= 200 else LARGEST_MARKER / 2
    return np.maximum(largest * np.sqrt(weights / weights.max()), SMALLEST_MARKER).round(1)


def area_trace(uid: str, fill: str, x: ArrayLike = (), y: ArrayLike = ()) -> Trace:
    return _trace(uid, None, x, y) | {"mode": "none", "fill": "toself", "fillcolor": fill}


@np.errstate(invalid="ignore")  # an odds ratio can overflow
def error_bars(
    values: np.ndarray, lows: np.ndarray, highs: np.ndarray, shade: str
) -> dict[str, Any]:
    ends = {"array": encode_array(highs - values), "arrayminus": encode_array(values - lows)}
    return ends | {"color": shade, "thickness": 1.3, "width": 0}


def make_axis(title: str, ticks: Sequence[str] = (), **more: Any) -> dict[str, Any]:
    """`ticks` name the positions 0, 1, 2 and so on."""
    look = {
        "title": {"text": escape_text(title), "standoff": 6},
        "gridcolor": GRID,
        "zeroline": False,
        "exponentformat": "e",
        "ticklabeloverflow": "allow",  # anything else makes the browser measure every label
        "minexponent": 5,
        "minorloglabels": "complete",
    }
    if ticks:
        look |= {"tickvals": list(range(len(ticks))), "ticktext": list(map(escape_text, ticks))}
        look |= {"automargin": True}
    return look | more


def make_axis_with_ticks(
    title: str, low: float, high: float, log: bool = False, whole: bool = False
) -> dict[str, Any]:
    """With its ends and its ticks spelled out, so that layer.js can draw it as Plotly would."""
    if log:
        low, high = (math.log10(max(end, high * 1e-20)) for end in (low, high))
    margin = max(0.05 * (high - low), 0.003 * abs(high)) or 1.0  # finer ticks would not fit
    low, high = low - margin, high + margin
    gap = max((high - low) / MAX_TICKS, 1.0 if whole or log else 1e-300)
    power = 10.0 ** math.floor(math.log10(gap))
    gap = next(power * each for each in (1, 2, 5, 10) if power * each >= gap)
    ticks = [gap * at for at in range(math.ceil(low / gap), math.floor(high / gap) + 1)]
    ticks = [10**each for each in ticks] if log else ticks
    # All in one form, with few enough letters for the margin.
    is_plain = whole or all(each == 0 or 1e-3 <= abs(each) < 1e6 for each in ticks)
    labels = [f"{each:,.7g}" if is_plain or not each else _with_power(each) for each in ticks]
    scale = "log" if log else "linear"
    return make_axis(title, type=scale, range=[low, high], tickvals=ticks, ticktext=labels)


def _with_power(value: float) -> str:
    digits, power = f"{value:.5e}".split("e")
    return f"{float(digits):g}e{int(power)}"


def make_figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **more: Any) -> Figure:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "margin": {"l": 58, "r": 28, "t": 28, "b": 42},  # the toolbar stands on the right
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
        # Zoom lasts for as long as the axes mean the same.
        "uirevision": f"{x['title']['text']} {y['title']['text']}",
    }
    return {"data": traces, "layout": layout | more}


def apply_patch(base: Figure, patch: Patch) -> Figure:
    return {
        "data": [trace | patch.get(trace["uid"], {}) for trace in base["data"]],
        "layout": base["layout"] | patch.get("layout", {}),
    }


def _trace(uid: str, name: str | None, x: ArrayLike, y: ArrayLike) -> Trace:
    label = (
        {"showlegend": False, "hoverinfo": "skip"} if name is None else {"name": escape_text(name)}
    )
    return {"type": "scatter", "uid": uid, **label, **coordinates(x, y)}
