"""The notes on a family of model that was guessed, with the actions that choose another."""

from collections.abc import Sequence

import numpy as np

from logreg.common.notes import MAX_LISTED_LINES, Action, Count, LineNumbers, Listing, Note
from logreg.data.guess.class_codes import ClassEvidence
from logreg.data.guess.values import is_invalid_count
from logreg.fitting.families import LINEAR, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.reading.scales import Scale, order_with_middle
from logreg.reading.table import Column, Table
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


def suggest_count_model(name: str) -> Note:
    """Return the quiet note on whole numbers that are fitted as amounts, but may be counts."""
    return Note(
        "“{name}” holds whole numbers. If they count something, the Poisson model may suit them.",
        name=name,
        controls=["task"],
        actions=[Action(_ACTION_LABELS[POISSON], {"task": POISSON.name})],
    )


def describe_stray_values(column: Column, table: Table, settings: ColumnSettings) -> Note:
    """Return the note on the few negative or fractional values in what is otherwise a count."""
    is_stray = is_invalid_count(column.values)
    column_format = table.schema.column_formats.get(column.name)
    decimal_mark = (column_format and column_format.decimal) or "."
    labels = [
        column.label_of(value).replace(".", decimal_mark)  # a marker must match the cell's text
        for value in np.unique(column.values[is_stray])
    ]
    summary = Note(
        "“{name}” looks like a count, but is not fitted as one because of {values} on {lines}.",
        name=column.name,
        values=Listing(labels, MAX_LISTED_LINES),
        lines=LineNumbers(table.lines[is_stray]),
    )
    advice = Note(
        "For a Poisson model, correct {count:that value|those values} or mark {count:it|them} as "
        "missing.",
        count=Count(len(labels)),
        controls=["missing_in"],
    )
    actions = _offer_to_leave_out(column, labels, settings)
    return Note.join(summary, advice, actions=actions, summary=summary)


def suggest_blank_zeros(name: str) -> Note:
    """Return the note that offers to read the empty cells of a count as 0."""
    summary = Note("“{name}” is never 0, so its empty cells may stand for 0.", name=name)
    advice = Note(
        "If they do, read them as 0.",
        controls=["blanks"],
        actions=[Action(Note("Read empty cells as 0"), {"blanks": [(name, "0")]})],
    )
    return Note.join(summary, advice, summary=summary)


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


def describe_assumed_places(name: str, scale: Scale) -> Note:
    """Return the warning for an ordinal target with levels whose place on its scale is unknown."""
    return Note(
        "{unplaced} {count:has|have} no known place among the levels of “{name}”, so they are "
        "taken as {levels}. Check that, and set the order of the levels.",
        unplaced=Listing.quoted(scale.unranked),
        count=Count(len(scale.unranked)),
        name=name,
        levels=_format_order([*scale.ranked, *scale.unranked]),
        controls=["order"],
    ).as_headline()


def describe_unranked_levels(column: Column, scale: Scale, settings: ColumnSettings) -> Note:
    """Return the note on the levels that keep a target from being ordinal.

    It offers to leave out only known non-answers, because any other level may be a real step.
    """
    summary = Note(
        "The levels of “{name}” are ordered, except for {levels}.",
        name=column.name,
        levels=Listing.quoted(scale.unranked),
    )
    if not scale.non_answers:
        advice = Note(
            "Choose the ordinal model, and then set the order of the levels.",
            controls=["task", "order"],
            actions=[Action(_ACTION_LABELS[ORDINAL], {"task": ORDINAL.name})],
        )
        return Note.join(summary, advice, summary=summary)

    actions = []
    if order := order_with_middle(scale):
        actions.append(Action(Note("Make it the middle level"), {"order": order}))
    actions += _offer_to_leave_out(column, scale.non_answers, settings)
    advice = Note(
        "For an ordinal model, give the order of all the levels, or mark {levels} as missing.",
        levels=Listing.quoted(scale.non_answers),
        controls=["order", "missing_in"],
    )
    return Note.join(summary, advice, actions=actions, summary=summary)


def _offer_to_leave_out(
    column: Column, labels: Sequence[str], settings: ColumnSettings
) -> list[Action]:
    """Return the action that marks these values of a column as missing, if that can be done."""
    if column.name in dict(settings.derive):  # only a file's own columns have missing markers
        return []
    # A marker matches cells in any letter case, but each other spelling needs its own.
    cells = [cell for cell, label in column.spellings if label in labels]
    marker_by_key = {text.lower(): text for text in (*cells, *labels)}
    markers = [(column.name, marker) for marker in marker_by_key.values()]
    return [Action(Note("Leave those rows out"), {"missing_in": markers})]


def _format_order(levels: Sequence[str]) -> str:
    """Write levels from the lowest up, as "Low → High". A level may itself start with "<"."""
    if len(levels) > MAX_LEVELS_IN_SUMMARY:
        levels = [*levels[:3], "…", *levels[-2:]]
    return " → ".join(levels)
