"""Each effect in words: a label for tables and charts, and a sentence about association."""

from dataclasses import dataclass

import numpy as np

from logreg.analysis import effects
from logreg.analysis.effects import Effect, FeatureChange, Stratum
from logreg.common.formatting import format_number, listed, quoted
from logreg.data.feature import Feature, format_rounded_value, format_value
from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import Model


@dataclass(frozen=True)
class EffectStatement(Effect):
    target: Target
    name: str
    condition: str  # where it is measured, if that matters: ", at age = 50"
    subject: str  # of the sentence

    @property
    def label(self) -> str:
        return self.name + self.condition

    @property
    def displayed_values(self) -> tuple[float, float, float]:
        return on_display_scale(self, self.target)

    @property
    def value_with_interval(self) -> str:
        return format_effect(self, self.target)

    @property
    def sentence(self) -> str:
        if self.value == 0:
            return f"{self.subject} goes with no change in this model."
        effect = self._odds() if self.target.classes else self._amount()
        doubt = " The data leave its direction open." if self.low < 0 < self.high else ""
        return f"{self.subject} goes with {effect}.{doubt}"

    def _amount(self) -> str:
        direction = "higher" if self.value > 0 else "lower"
        text = f"{self.target.name} being {format_number(abs(self.value))} {direction}"
        if self.low < 0 < self.high:
            return text + self._interval(
                f"{format_number(-self.low)} lower", f"{format_number(self.high)} higher"
            )
        return text + self._interval(*map(format_number, sorted([abs(self.low), abs(self.high)])))

    def _odds(self) -> str:
        classes = self.target.classes
        outcome = f"odds of {self.target.name} = {classes[self.outcome]}"
        if self.target.outputs > 1:
            outcome += f" rather than {classes[0]}"
        ratio, low, high = self.displayed_values
        if max(ratio, high) >= 3 or ratio < 0.05:  # as percentages these are hard to read
            return f"{format_number(ratio)} times the {outcome}{self._interval(format_number(low), format_number(high))}"
        ends = [_percentage(low), _percentage(high)]
        if self.low < 0 < self.high:
            ends = [f"{ends[0]} lower", f"{ends[1]} higher"]
        elif ratio < 1:
            ends.reverse()
        direction = "higher" if ratio > 1 else "lower"
        return f"{_percentage(ratio)} {direction} {outcome}{self._interval(*ends)}"

    def _interval(self, low: str, high: str) -> str:
        kind = "rough 95%" if self.is_approximate else "95%"
        return "" if np.isnan(self.low) else f" ({kind} interval {low} to {high})"


def on_display_scale(finding: Effect, target: Target) -> tuple[float, float, float]:
    """The effect and its interval: odds ratios for classes."""
    effect = np.array([finding.value, finding.low, finding.high])
    with np.errstate(over="ignore"):
        value, low, high = np.exp(effect) if target.classes else effect
    return value, low, high


def format_effect(finding: Effect, target: Target) -> str:
    value, low, high = map(format_number, on_display_scale(finding, target))
    return (
        value
        if np.isnan(finding.low)
        else f"{value} ({low} to {high})" + "†" * finding.is_approximate
    )


def make_statement(finding: Effect, model: Model) -> EffectStatement:
    if finding.change is None:
        step = finding.increment
        label = finding.product_name + f" (per {step:g})" * (step != 1)
        name, held, subject = label, "", f"Beyond its factors' own effects, the product {label}"
    else:
        name, held, subject = describe_change(model.encoding, finding.change)
    return EffectStatement(
        **vars(finding), target=model.target, name=name, condition=held, subject=subject
    )


def reference_class_caption(target: Target) -> str:
    """To end a caption of odds ratios, where there are several classes."""
    return f" Each class is compared with {target.classes[0]}." if target.outputs > 1 else ""


def dropped_terms_note(encoding: Encoding) -> str:
    """To end a caption. R drops such terms too, with the same doubt on the rest."""
    names = quoted(map(encoding.format_term, encoding.collinear_factors))
    return names and (
        f" The fit drops {names}, which other terms repeat. Those take up what is dropped, so "
        "they may not compare what their names say: leave out a feature that repeats."
    )


def level_label(feature: Feature, value: float) -> str:
    """city=Oslo, smoker=1."""
    return f"{feature.name}={format_value(feature, value)}"


def held_value_labels(encoding: Encoding, stratum: Stratum) -> list[str]:
    """sex = female, age = 50. A new column with no value there is filled, as in the fit."""
    return [
        f"{feature.name} = {format_rounded_value(feature, float(value))}"
        for at, held in stratum
        for feature in [encoding.features[at]]
        for value in [np.nan_to_num(held, nan=encoding.typical[at])]
    ]


def describe_change(encoding: Encoding, change: FeatureChange) -> tuple[str, str, str]:
    """A change's name, where it is measured, and the subject of its sentence."""
    feature, step = encoding.features[change.feature], change.increment
    start = effects.reference_row(encoding, change.stratum)
    # Those that tell its rows apart come first, so that a long list does not lose them.
    order = dict.fromkeys([*dict(change.stratum), *change.depends_on])
    order = {at: None for at in order if at != change.feature or change.between is None}
    held = held_value_labels(encoding, tuple((at, start[at]) for at in order))
    leaders = encoding.formula_inputs(change.feature)
    if change.between is None:
        label = f"{feature.name} (per {step:g})"
        opening = "the next" if held else "each extra" if leaders else "Each extra"
        unit, units = ("day", " days") if feature.kind == "date" else ("unit", "")
        amount = unit if step == 1 else f"{step:g}{units}"
        subject = f"{opening} {amount} of {feature.name}"
    else:
        before, after = (format_value(feature, each) for each in change.between)
        label = f"{feature.name}={after}" + f" against {before}" * (
            change.feature in encoding.splines
        )
        subject = f"{feature.name} = {after}, compared with {before},"
    if leaders:
        names = listed((encoding.features[at].name for at in leaders), 3)
        subject = f"{'beyond' if held else 'Beyond'} the effect of {names}, {subject}"
    if not held:
        return label, "", subject
    return label, f", at {listed(held, 3)}", f"At {listed(held, 4)}: {subject}"


def _percentage(ratio: float) -> str:
    change = abs(ratio - 1) * 100
    return f"{change:.0f}%" if change >= 0.95 else f"{change:.1g}%"
