"""Guess which class of the target is the event, whose probability a logistic model gives."""

from collections.abc import Sequence
from typing import NamedTuple

from logreg.core import Array
from logreg.data.guess.follow_up import is_survival_event
from logreg.reading.labels import LabelMatcher, label_to_number, starts_with_number
from logreg.reading.table import Column
from logreg.reading.vocabulary import contains, is_one_of, name_to_words, word_set

MAX_EVENT_SHARE = 0.4  # if the words do not tell, a rarer class than this is the event
MIN_STEM_BYTES = 3  # of a label without its negating prefix: three letters, or one Korean syllable
MIN_ECHOED_WORD_LENGTH = 4  # of a word in the column's name that a label starts with


class _Evidence(NamedTuple):
    """What suggests that a class is the event, strongest first. Higher values are likelier."""

    means_yes: bool
    is_not_usual_state: bool  # such as "control" or "healthy"
    is_affirmative: bool  # false for "no default", but true for "unpaid", an adverse event
    is_not_absence: bool  # such as "negative" or "none"
    declared_position: int  # this is weaker than words, as surveys often code yes as 1 and no as 2
    echoes_name: bool
    is_not_favourable: bool
    names_event: bool
    is_rare: bool
    position: int


def guess_positive_class(target: Column, classes: Sequence[str], case_counts: Array) -> int:
    """Return the index of the likeliest event among `classes`, given the cases in each."""
    labels_like_yes = LabelMatcher(classes).find("yes")
    is_rarity_evidence = len(classes) == 2 and not _have_natural_order(target, classes)

    def evidence(index: int) -> _Evidence:
        label = classes[index]
        stem = _class_after_negating_prefix(label, classes)
        is_negated = _is_negated(label, has_prefix=stem is not None)
        is_usual_state = contains(stem or label, "usual_state")
        is_favourable = contains(stem or label, "favourable")
        return _Evidence(
            means_yes=is_one_of(label, "yes") or label in labels_like_yes,
            is_not_usual_state=is_negated or not is_usual_state,
            is_affirmative=not is_negated or is_favourable,
            is_not_absence=not contains(label, "non_event"),
            declared_position=index if target.has_declared_order else 0,
            echoes_name=_echoes_name(label, target.name) and not is_negated,
            is_not_favourable=is_negated or not is_favourable,
            names_event=is_one_of(label, "event", "adverse"),
            is_rare=is_rarity_evidence and case_counts[index] < MAX_EVENT_SHARE * case_counts.sum(),
            position=index,
        )

    return max(range(len(classes)), key=evidence)


def _have_natural_order(target: Column, classes: Sequence[str]) -> bool:
    """Return whether the higher class is the event however common it is, as with 0 and 1.

    Of 1 and 2, either may mean yes, except in survival data, where 2 is the event by convention.
    """
    if set(map(label_to_number, classes)) == {1, 2}:
        return is_survival_event(target)
    return any(map(starts_with_number, classes))


def _is_negated(label: str, has_prefix: bool) -> bool:
    """Return whether a label is negated, by its prefix or by a word such as "not"."""
    if is_one_of(label, "event", "adverse"):  # 不良 (bad) starts with "not", but negates no event
        return False
    return has_prefix or is_one_of(label, "no") or contains(label, "negation")


def _class_after_negating_prefix(label: str, classes: Sequence[str]) -> str | None:
    """Return the class that a label negates, as "unpaid" does "paid", or None if there is none."""
    for other in classes:
        stem = _joined(other)
        negations = (prefix + stem for prefix in word_set("negating_prefix"))
        if len(stem.encode()) >= MIN_STEM_BYTES and _joined(label) in negations:
            return other
    return None


def _echoes_name(label: str, column_name: str) -> bool:
    """Return whether a label repeats its column's name, as "defaulted" does under "default"."""
    words = [*name_to_words(column_name).split(), _joined(column_name)]
    long_words = [word for word in words if len(word.encode()) >= MIN_ECHOED_WORD_LENGTH]
    return _joined(label).startswith(tuple(long_words))


def _joined(label: str) -> str:
    """Return a label's words with no spaces between them."""
    return name_to_words(label).replace(" ", "")
