"""These classes hold what the server sends to the charts and readouts that update in place.

A readout is a named slot on the page that holds a piece of HTML.
"""

from dataclasses import dataclass, field

from logreg.charts.figure import Figure, Patch


@dataclass(frozen=True)
class Scene:
    """The whole figures and the readouts that a page shows now, by the names of their slots."""

    figures: dict[str, Figure] = field(default_factory=dict)
    readouts: dict[str, str] = field(default_factory=dict)
    is_quick: bool = True  # whether a new scene can be computed fast enough to follow a drag


@dataclass(frozen=True)
class Frame:
    """A precomputed update of a scene, which the browser can show without asking the server."""

    value: float  # the position of a slider, or the iteration of a replay
    patches: dict[str, Patch]  # by the name of the figure that each one changes
    readouts: dict[str, str]
