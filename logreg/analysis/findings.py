"""One feature's effect, as a number for a table and as a sentence about association."""

from dataclasses import dataclass

import numpy as np

from logreg.analysis.effects import Change
from logreg.data.dataset import Feature
from logreg.data.target import Target
from logreg.wording import number


@dataclass(frozen=True)
class Finding:
    """`value`, `low` and `high` are changes in score: log odds ratios, or in the target's units."""

    target: Target
    outcome: int  # the class whose odds change, against the first
    feature: Feature
    change: Change
    start: float  # the feature's typical value
    value: float
    low: float
    high: float
    p: float

    @property
    def label(self) -> str:
        name, level = self.feature.name, self.change.level
        if level is not None:
            text = f"{name}={self.feature.levels[level]}"
            return f"{text} (others typical)" if self.change.varies else text
        start = f" from {self.start:g}, others typical" if self.change.varies else ""
        return f"{name} (per {self.change.step:g}{start})"

    @property
    def shown(self) -> tuple[float, float, float]:
        """The effect and its interval: odds ratios for classes."""
        effect = np.array([self.value, self.low, self.high])
        with np.errstate(over="ignore"):
            value, low, high = np.exp(effect) if self.target.classes else effect
        return value, low, high

    @property
    def with_interval(self) -> str:
        value, low, high = map(number, self.shown)
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"

    @property
    def sentence(self) -> str:
        name, level, step = self.feature.name, self.change.level, self.change.step
        if level is not None:
            levels = self.feature.levels
            subject = f"{name} = {levels[level]}, compared with {levels[0]},"
        elif self.change.varies:
            subject = f"A rise in {name} from {self.start:g} to {self.start + step:g}"
        else:
            subject = f"Each extra {'unit' if step == 1 else format(step, 'g')} of {name}"
        if self.value == 0:
            return f"{subject} goes with no change in this model."
        effect = self._odds() if self.target.classes else self._amount()
        doubt = " The data leave its direction open." if self.low < 0 < self.high else ""
        where = " This holds with the other features at typical values." * self.change.varies
        return f"{subject} goes with {effect}.{doubt}{where}"

    def _amount(self) -> str:
        direction = "higher" if self.value > 0 else "lower"
        text = f"{self.target.name} being {number(abs(self.value))} {direction}"
        low, high = sorted(np.sign(self.value) * np.array([self.low, self.high]))
        return text + self._interval(number(low), number(high))

    def _odds(self) -> str:
        classes = self.target.classes
        outcome = f"odds of {self.target.name} = {classes[self.outcome]}"
        if self.target.outputs > 1:
            outcome += f" rather than {classes[0]}"
        ratio, low, high = self.shown
        if max(ratio, high) >= 3 or ratio < 0.05:  # as percentages these are hard to read
            return f"{number(ratio)} times the {outcome}{self._interval(number(low), number(high))}"
        ends = [_percentage(low), _percentage(high)]
        if self.low < 0 < self.high:
            ends = [f"{ends[0]} lower", f"{ends[1]} higher"]
        elif ratio < 1:
            ends.reverse()
        direction = "higher" if ratio > 1 else "lower"
        return f"{_percentage(ratio)} {direction} {outcome}{self._interval(*ends)}"

    def _interval(self, low: str, high: str) -> str:
        return "" if np.isnan(self.low) else f" (95% interval {low} to {high})"


def _percentage(ratio: float) -> str:
    change = abs(ratio - 1) * 100
    return f"{change:.0f}%" if change >= 0.95 else f"{change:.1g}%"
