"""What a live page shows now, and the small changes that take it to other moments."""

from dataclasses import dataclass, field

from logreg.charts.figure import Figure, Patch


@dataclass(frozen=True)
class Scene:
    figures: dict[str, Figure] = field(default_factory=dict)
    readouts: dict[str, str] = field(default_factory=dict)  # HTML
    is_quick: bool = True  # enough to follow a pointer


@dataclass(frozen=True)
class Frame:
    """The scene at one slider `value`, or at one step of the run."""

    value: float
    patches: dict[str, Patch]
    readouts: dict[str, str]
