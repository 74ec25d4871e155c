"""Put each effect into words: a label for tables and charts, and a sentence about association."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logreg.analysis.effects import Effect, FeatureChange, Stratum, reference_row
from logreg.common.formatting import format_number
from logreg.common.notes import Listing, Note
from logreg.data.feature import Feature, format_rounded_value, format_value
from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.fitting.families import LOGISTIC, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.model.fitted import Model

# Outside these limits a ratio is given as a multiple, because a percentage is hard to read.
MIN_RATIO_AS_PERCENTAGE = 0.05
MAX_RATIO_AS_PERCENTAGE = 3
MAX_HELD_VALUES_IN_LABEL = 3
MAX_HELD_VALUES_IN_SENTENCE = 4
MAX_INPUTS_LISTED = 3


class ValueWithInterval(NamedTuple):
    value: float
    low: float
    high: float


class RatioTemplates(NamedTuple):
    """The sentences for an effect that is a ratio: as a multiple, or as a change in per cent."""

    multiple: str
    higher: str
    lower: str


RATIO_TEMPLATES: dict[Family, RatioTemplates] = {
    LOGISTIC: RatioTemplates(
        "{subject} goes with {ratio} times the odds of {target} = {outcome}{interval}.",
        "{subject} goes with {change} higher odds of {target} = {outcome}{interval}.",
        "{subject} goes with {change} lower odds of {target} = {outcome}{interval}.",
    ),
    MULTINOMIAL: RatioTemplates(
        "{subject} goes with {ratio} times the odds of {target} = {outcome} rather than "
        "{reference}{interval}.",
        "{subject} goes with {change} higher odds of {target} = {outcome} rather than "
        "{reference}{interval}.",
        "{subject} goes with {change} lower odds of {target} = {outcome} rather than "
        "{reference}{interval}.",
    ),
    ORDINAL: RatioTemplates(
        "{subject} goes with {ratio} times the odds of a higher level of {target}{interval}.",
        "{subject} goes with {change} higher odds of a higher level of {target}{interval}.",
        "{subject} goes with {change} lower odds of a higher level of {target}{interval}.",
    ),
    POISSON: RatioTemplates(
        "{subject} goes with {ratio} times the rate of {target}{interval}.",
        "{subject} goes with the rate of {target} being {change} higher{interval}: a rate ratio of "
        "{ratio}.",
        "{subject} goes with the rate of {target} being {change} lower{interval}: a rate ratio of "
        "{ratio}.",
    ),
}


class ChangeDescription(NamedTuple):
    """The words for one change in a feature."""

    name: str  # such as "age (per 10)" or "sex=male"
    condition: str  # such as ", at age = 50" if the effect depends on other values, or else ""
    subject: Note  # of the sentence that gives the effect, such as "Each extra 10 of age"


@dataclass(frozen=True)
class EffectStatement(Effect):
    """An effect with the words that describe it. The last fields are as in `ChangeDescription`."""

    target: Target
    name: str
    condition: str
    subject: Note

    @property
    def label(self) -> str:
        return self.name + self.condition

    @property
    def displayed_values(self) -> ValueWithInterval:
        return on_display_scale(self, self.target)

    @property
    def value_with_interval(self) -> str:
        return format_effect(self, self.target)

    @property
    def sentence(self) -> Note:
        """The effect and its interval in a sentence, with a caveat if it is not significant."""
        if self.value == 0:
            return Note("{subject} goes with no change in this model.", subject=self.subject)
        if self.target.family.effects_are_ratios:
            sentence = self._ratio_sentence()
        else:
            sentence = self._difference_sentence()
        if self._interval_includes_no_effect:
            return Note.join(sentence, Note("The data leave its direction open."))
        return sentence

    @property
    def _interval_includes_no_effect(self) -> bool:
        return self.low < 0 < self.high

    def _difference_sentence(self) -> Note:
        """Give a linear model's effect as a difference in the target."""
        if self._interval_includes_no_effect:
            ends = f"{format_number(-self.low)} lower", f"{format_number(self.high)} higher"
        else:
            smaller, larger = sorted([abs(self.low), abs(self.high)])
            ends = format_number(smaller), format_number(larger)
        if self.value > 0:
            template = "{subject} goes with {target} being {size} higher{interval}."
        else:
            template = "{subject} goes with {target} being {size} lower{interval}."
        return Note(
            template,
            subject=self.subject,
            target=self.target.name,
            size=format_number(abs(self.value)),
            interval=self._interval_in_brackets(*ends),
        )

    def _ratio_sentence(self) -> Note:
        """Give the effect as a multiple of the odds or of the rate, or as a percentage change."""
        templates = RATIO_TEMPLATES[self.target.family]
        ratio, low, high = self.displayed_values
        if max(ratio, high) >= MAX_RATIO_AS_PERCENTAGE or ratio < MIN_RATIO_AS_PERCENTAGE:
            template = templates.multiple
            ends = format_number(low), format_number(high)
        else:
            template = templates.higher if ratio > 1 else templates.lower
            if self._interval_includes_no_effect:
                ends = f"{_percentage_change(low)} lower", f"{_percentage_change(high)} higher"
            elif ratio < 1:  # the smaller change comes first
                ends = _percentage_change(high), _percentage_change(low)
            else:
                ends = _percentage_change(low), _percentage_change(high)
        classes = self.target.classes
        return Note(
            template,
            subject=self.subject,
            ratio=format_number(ratio),
            change=_percentage_change(ratio),
            target=self.target.name,
            outcome=classes[self.outcome] if classes else None,
            reference=classes[0] if classes else None,
            interval=self._interval_in_brackets(*ends),
        )

    def _interval_in_brackets(self, first_end: str, second_end: str) -> str:
        """Return text such as " (95% interval 2% to 9%)", or "" if there is no interval."""
        if np.isnan(self.low):
            return ""
        if self.is_approximate:
            return f" (rough 95% interval {first_end} to {second_end})"
        return f" (95% interval {first_end} to {second_end})"


def make_statement(effect: Effect, model: Model) -> EffectStatement:
    """Add words to an effect, which is either of a change in one feature or of a product term."""
    if effect.change is not None:
        description = describe_change(model.encoding, effect.change)
    else:
        name = effect.product_name
        if effect.increment != 1:
            name += f" (per {effect.increment:g})"
        subject = Note("Beyond its factors' own effects, the product {product}", product=name)
        description = ChangeDescription(name, "", subject)
    return EffectStatement(**vars(effect), target=model.target, **description._asdict())


def describe_change(encoding: Encoding, change: FeatureChange) -> ChangeDescription:
    """Put a change in one feature into words, such as "age (per 10)" or "sex=male".

    If the feature interacts with others, the words also give the values at which those are held.
    """
    feature = encoding.features[change.feature]
    held = _held_values(encoding, change)
    inputs = [encoding.features[index].name for index in encoding.formula_inputs(change.feature)]
    if change.between is None:
        name = f"{feature.name} (per {change.increment:g})"
        subject = _increment_subject(feature, change.increment, held, inputs)
    else:
        before, after = (format_value(feature, value) for value in change.between)
        name = f"{feature.name}={after}"
        if change.feature in encoding.splines:  # a number has no obvious reference value
            name += f" against {before}"
        subject = _comparison_subject(feature, before, after, held, inputs)
    condition = f", at {Listing(held, MAX_HELD_VALUES_IN_LABEL)}" if held else ""
    return ChangeDescription(name, condition, subject)


def _held_values(encoding: Encoding, change: FeatureChange) -> list[str]:
    """Return a label for each value at which the change is measured, if its effect varies."""
    start = reference_row(encoding, change.stratum)
    # The stratum's features tell the effects apart, so they come first and survive a cut list.
    indices = list(dict.fromkeys([*dict(change.stratum), *change.depends_on]))
    if change.between is not None:  # the change itself gives the feature's own values
        indices = [index for index in indices if index != change.feature]
    return held_value_labels(encoding, tuple((index, start[index]) for index in indices))


def _increment_subject(
    feature: Feature, increment: float, held: list[str], inputs: list[str]
) -> Note:
    """Return the subject of a sentence on raising a number or a date by `increment`.

    `held` labels the values that the effect depends on. `inputs` names the other features that
    this one is derived from.
    """
    if feature.kind == "date":
        amount = "day" if increment == 1 else f"{increment:g} days"
    else:
        amount = "unit" if increment == 1 else f"{increment:g}"
    if held and inputs:
        template = "At {held}: beyond the effect of {inputs}, the next {amount} of {feature}"
    elif held:
        template = "At {held}: the next {amount} of {feature}"
    elif inputs:
        template = "Beyond the effect of {inputs}, each extra {amount} of {feature}"
    else:
        template = "Each extra {amount} of {feature}"
    return Note(
        template,
        held=Listing(held, MAX_HELD_VALUES_IN_SENTENCE),
        inputs=Listing(inputs, MAX_INPUTS_LISTED),
        amount=amount,
        feature=feature.name,
    )


def _comparison_subject(
    feature: Feature, before: str, after: str, held: list[str], inputs: list[str]
) -> Note:
    """Return the subject of a sentence that compares two of a feature's values or levels.

    `held` and `inputs` are as for `_increment_subject`.
    """
    if held and inputs:
        template = (
            "At {held}: beyond the effect of {inputs}, {feature} = {after}, compared with {before},"
        )
    elif held:
        template = "At {held}: {feature} = {after}, compared with {before},"
    elif inputs:
        template = "Beyond the effect of {inputs}, {feature} = {after}, compared with {before},"
    else:
        template = "{feature} = {after}, compared with {before},"
    return Note(
        template,
        held=Listing(held, MAX_HELD_VALUES_IN_SENTENCE),
        inputs=Listing(inputs, MAX_INPUTS_LISTED),
        feature=feature.name,
        before=before,
        after=after,
    )


def on_display_scale(effect: Effect, target: Target) -> ValueWithInterval:
    """Return an effect and its interval as ratios if the family reports those, or unchanged."""
    values = np.array([effect.value, effect.low, effect.high])
    if target.family.effects_are_ratios:
        with np.errstate(over="ignore"):
            values = np.exp(values)
    return ValueWithInterval(*values)


def format_effect(effect: Effect, target: Target) -> str:
    """Return text such as "1.52 (1.10 to 2.09)". A dagger marks an approximate interval."""
    value, low, high = map(format_number, on_display_scale(effect, target))
    if np.isnan(effect.low):
        return value
    footnote = "†" if effect.is_approximate else ""
    return f"{value} ({low} to {high}){footnote}"


def explain_ratios(target: Target) -> Note | None:
    """Say what the effects are ratios of, where the name of the target does not settle that."""
    if target.outputs > 1:
        return Note("Each class is compared with {reference}.", reference=target.classes[0])
    if target.family.has_ordered_classes:
        return Note(
            "The odds are those of a higher level of “{target}”. From the lowest, its levels are "
            "{levels}.",
            target=target.name,
            levels=Listing.quoted(target.classes, limit=len(target.classes)),
        )
    if target.exposure is not None:
        return Note(
            "A rate is the expected count of “{target}” for each unit of “{exposure}”.",
            target=target.name,
            exposure=target.exposure,
        )
    if target.family.predicts_counts:
        return Note("A rate is the expected count of “{target}” in one row.", target=target.name)
    return None


def dropped_terms_note(encoding: Encoding) -> Note | None:
    """Warn that collinear terms were dropped, as R also does, or return None if none were."""
    if not encoding.collinear_factors:
        return None
    return Note(
        "The fit drops {terms}, which other terms repeat. Those take up what is dropped, so they "
        "may not compare what their names say: leave out a feature that repeats.",
        terms=Listing.quoted(map(encoding.format_term, encoding.collinear_factors)),
    )


def level_label(feature: Feature, value: float) -> str:
    """Return a label such as "city=Oslo" or "smoker=1"."""
    return f"{feature.name}={format_value(feature, value)}"


def held_value_labels(encoding: Encoding, stratum: Stratum) -> list[str]:
    """Return a label such as "sex = female" or "age = 50" for each value in a stratum.

    A derived column that is undefined there gets its typical value, as it does in the fit.
    """
    labels = []
    for index, held_value in stratum:
        feature = encoding.features[index]
        value = float(np.nan_to_num(held_value, nan=encoding.typical[index]))
        labels.append(f"{feature.name} = {format_rounded_value(feature, value)}")
    return labels


def _percentage_change(ratio: float) -> str:
    """Return the size of a ratio's change from 1: both 1.25 and 0.75 give "25%"."""
    change = abs(ratio - 1) * 100
    return f"{change:.0f}%" if change >= 0.95 else f"{change:.1g}%"  # so that it is never "0%"
