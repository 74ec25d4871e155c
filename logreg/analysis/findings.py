"""Each term's effect, as a number for a table and as a sentence about association."""

from dataclasses import dataclass

import numpy as np

from logreg.analysis import effects
from logreg.analysis.effects import Change
from logreg.analysis.inference import ROUGH, Estimates, estimate
from logreg.core import Array
from logreg.data.encoding import Encoding
from logreg.data.target import Target
from logreg.model.fitted import FinalFit
from logreg.wording import listed, number


@dataclass(frozen=True)
class Finding:
    """`value`, `low` and `high` are changes in score: log odds ratios, or in the target's units."""

    target: Target
    outcome: int  # the class whose odds change, against the first
    change: Change | None  # None for a product
    features: tuple[int, ...]
    name: str
    held: str  # where it is measured, if that matters: ", at age = 50"
    subject: str  # of the sentence
    value: float
    low: float
    high: float
    p: float
    is_rough: bool

    @property
    def label(self) -> str:
        return self.name + self.held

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
        return value if np.isnan(self.low) else f"{value} ({low} to {high})" + "†" * self.is_rough

    @property
    def sentence(self) -> str:
        if self.value == 0:
            return f"{self.subject} goes with no change in this model."
        effect = self._odds() if self.target.classes else self._amount()
        doubt = " The data leave its direction open." if self.low < 0 < self.high else ""
        return f"{self.subject} goes with {effect}.{doubt}"

    def _amount(self) -> str:
        direction = "higher" if self.value > 0 else "lower"
        text = f"{self.target.name} being {number(abs(self.value))} {direction}"
        if self.low < 0 < self.high:
            return text + self._interval(
                f"{number(-self.low)} lower", f"{number(self.high)} higher"
            )
        return text + self._interval(*map(number, sorted([abs(self.low), abs(self.high)])))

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
        kind = "rough 95%" if self.is_rough else "95%"
        return "" if np.isnan(self.low) else f" ({kind} interval {low} to {high})"


def find(
    fit: FinalFit, covariance: Array, coefficients: Estimates, steps: list[float]
) -> list[Finding]:
    """An effect is its coefficient times the step, unless products make it vary."""
    encoding, target = fit.model.encoding, fit.model.target
    changes = effects.changes(encoding, steps)
    varying = [change for change in changes if change.depends_on]
    local = estimate(fit, covariance, effects.contrasts(encoding, varying))
    # Beside higher powers, a product's own coefficient means nothing.
    terms = encoding.terms[: len(changes) if max(map(len, encoding.terms)) > 2 else None]
    findings = []
    for column in range(coefficients.value.shape[1]):
        for at, term in enumerate(terms):
            change = changes[at] if len(term) == 1 else None
            step = float(np.prod([steps[encoding.bases[base][0]] for base in term]))
            value, _, _, p, low, high = coefficients.at(at + 1, column)
            effect, kind = (step * value, step * low, step * high), coefficients.kinds[at + 1]
            if change is None:
                label = encoding.names[at + 1] + f" (per {step:g})" * (step != 1)
                words = label, "", f"Beyond its factors' own effects, the product {label}"
            else:
                words = _words(encoding, change)
            if change is not None and change.depends_on:
                value, _, _, p, low, high = local.at(varying.index(change), column)
                effect, kind = (value, low, high), local.kinds[varying.index(change)]
            about = target, column + 1, change, tuple(encoding.features_of(term))
            findings.append(Finding(*about, *words, *effect, p, kind == ROUGH))
    return findings


def _words(encoding: Encoding, change: Change) -> tuple[str, str, str]:
    """A change's name, where it is measured, and the subject of its sentence."""
    feature, step = encoding.features[change.feature], change.step
    start = effects.starting_values(encoding)
    held = [
        f"{other.name} = {other.levels[0] if other.levels else format(start[at], 'g')}"
        for at in change.depends_on
        for other in [encoding.features[at]]
    ]
    if change.level is None:
        label = f"{feature.name} (per {step:g})"
        amount = "unit" if step == 1 else f"{step:g}"
        subject = f"{'the next' if held else 'Each extra'} {amount} of {feature.name}"
    else:
        level = feature.levels[change.level]
        label = f"{feature.name}={level}"
        subject = f"{feature.name} = {level}, compared with {feature.levels[0]},"
    if not held:
        return label, "", subject
    return label, f", at {listed(held, 3)}", f"At {listed(held, 4)}: {subject}"


def _percentage(ratio: float) -> str:
    change = abs(ratio - 1) * 100
    return f"{change:.0f}%" if change >= 0.95 else f"{change:.1g}%"
