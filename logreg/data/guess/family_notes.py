"""The notes on a family of model that was guessed, with the actions that choose another."""

from collections.abc import Sequence

from logreg.common.notes import Action, Count, Listing, Note
from logreg.data.guess.class_codes import ClassEvidence
from logreg.fitting.families import LINEAR, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.reading.table import Column
from logreg.settings import ColumnSettings

MAX_LEVELS_IN_SUMMARY = 7

_ACTION_LABELS = {
    LINEAR: Note("Fit as linear"),
    MULTINOMIAL: Note("Fit as multinomial"),
    ORDINAL: Note("Fit as ordinal"),
    POISSON: Note("Fit as Poisson"),
}


def _offer_families(families: Sequence[Family]) -> Note:
    """Return the sentence and the actions that choose one of these families instead."""
    return Note(
        "The {count:alternative task is|alternative tasks are} {tasks}.",
        count=Count(len(families)),
        tasks=Listing(family.name for family in families),
        controls=["task"],
        actions=[Action(_ACTION_LABELS[family], {"task": family.name}) for family in families],
    )


def describe_count(name: str, alternatives: Sequence[Family]) -> Note:
    """Return the note on a target that is taken as a count."""
    summary = Note("“{name}” is taken as a count.", name=name)
    return Note.join(summary, _offer_families(alternatives), summary=summary)


def describe_few_values(name: str, value_count: int, alternatives: Sequence[Family]) -> Note:
    """Return the note on a target that is fitted as a number, although it has few values."""
    summary = Note(
        "“{name}” is fitted as a number, but has only {count} values.", name=name, count=value_count
    )
    return Note.join(summary, _offer_families(alternatives), summary=summary)


def describe_numbered_classes(
    name: str, evidence: ClassEvidence, alternatives: Sequence[Family]
) -> Note:
    """Return the note on a target whose numbers are taken as classes."""
    summary = Note("The numbers in “{name}” are taken as classes.", name=name)
    if evidence is ClassEvidence.NAME:
        reason = Note("Its name suggests so.")
    else:
        reason = Note("The other columns tell them apart far better when their order is ignored.")
    return Note.join(summary, reason, _offer_families(alternatives), summary=summary)


def describe_ordered_levels(
    column: Column, levels: Sequence[str], alternatives: Sequence[Family]
) -> Note:
    """Return the note on a target that is taken as ordinal, with its levels from the lowest up."""
    summary = Note(
        "“{name}” is taken as ordered: {levels}.", name=column.name, levels=_format_order(levels)
    )
    if column.is_declared_ordinal:
        reason = Note("The file declares that order.")
    else:
        reason = Note("Its levels are a usual scale.")
    return Note.join(summary, reason, _offer_families(alternatives), summary=summary)


def describe_chosen_order(name: str, levels: Sequence[str]) -> Note:
    """Return the note on the order that the user gave to the target's levels."""
    return Note(
        "The order of “{name}” is {levels}.",
        name=name,
        levels=_format_order(levels),
        actions=[Action(Note("Undo"), {"order": ()})],
    ).as_headline()


def describe_assumed_order(name: str, levels: Sequence[str]) -> Note:
    """Return the warning for an ordinal target whose levels have no known order."""
    return Note(
        "The levels of “{name}” have no known order, so they are taken as {levels}. Check that, "
        "and set the order of the levels.",
        name=name,
        levels=_format_order(levels),
        controls=["order"],
    ).as_headline()


def describe_unranked_levels(name: str, levels: Sequence[str], settings: ColumnSettings) -> Note:
    """Return the note on the levels that keep a target from being ordinal."""
    actions = []
    if name not in dict(settings.derive):  # only a file's own columns have missing markers
        markers = [(name, level) for level in levels]
        actions.append(Action(Note("Leave those rows out"), {"missing_in": markers}))
    summary = Note(
        "The levels of “{name}” are ordered, except for {levels}.",
        name=name,
        levels=Listing.quoted(levels),
    )
    advice = Note(
        "For an ordinal model, mark {count:that level|those levels} as missing, or give the order "
        "of all the levels.",
        count=Count(len(levels)),
        controls=["missing_in", "order"],
    )
    return Note.join(summary, advice, actions=actions, summary=summary)


def _format_order(levels: Sequence[str]) -> str:
    """Write levels from the lowest up, as "Low → High". A level may itself start with "<"."""
    if len(levels) > MAX_LEVELS_IN_SUMMARY:
        levels = [*levels[:3], "…", *levels[-2:]]
    return " → ".join(levels)
