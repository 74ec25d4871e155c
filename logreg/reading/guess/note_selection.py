"""This module keeps the notes on columns few, by grouping them by topic."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from logreg.common.notes import Action, Listing, Note
from logreg.reading.exclusions import ExclusionReason

MAX_NOTES_PER_TOPIC = 5
MAX_LISTED_COLUMNS = 20


class NoteTopic(Enum):
    """This is what a note is about. Only the first few notes on each topic are shown."""

    DECIMAL_MARK = auto()
    UNIT = auto()
    MERGED_SPELLINGS = auto()
    UNMERGED_SPELLINGS = auto()
    CENSORED_VALUES = auto()
    MULTIPLIERS = auto()
    NO_ANSWERS = auto()
    MISSING_CODES = auto()
    MISSING_SIGN = auto()
    TICK_BOX = auto()
    SUSPECTED_CODE = auto()
    MISSING_MARKERS = auto()
    STRAY_WORDS = auto()
    CODE_LIKE_NUMBERS = auto()
    CATEGORY_CODES = auto()
    DATE_ORDER = auto()
    CENTURY = auto()
    UNREADABLE_CELLS = auto()


# How free text is spelled is of no interest. An identifier gets no notes at all.
_TOPICS_HIDDEN_IF_EXCLUDED = (
    NoteTopic.MERGED_SPELLINGS,
    NoteTopic.UNMERGED_SPELLINGS,
    NoteTopic.MISSING_MARKERS,
    NoteTopic.TICK_BOX,
)


class ColumnNote(NamedTuple):
    """This is a note about one column, with the actions that would read it differently."""

    column: str
    topic: NoteTopic
    note: Note
    actions: Sequence[Action] = ()
    unit: str = ""  # notes on different units are counted as different topics


def select_notes(
    column_notes: list[ColumnNote], exclusions: Mapping[str, ExclusionReason]
) -> tuple[list[Note], list[Action]]:
    """Return the notes to show and their actions, which are few however wide the file is.

    `exclusions` says why some columns are not features, by name.
    """
    by_topic = defaultdict(list)
    for column_note in column_notes:
        reason = exclusions.get(column_note.column)
        is_hidden = reason is ExclusionReason.IDENTIFIER or (
            reason is not None and column_note.topic in _TOPICS_HIDDEN_IF_EXCLUDED
        )
        if not is_hidden:
            by_topic[column_note.topic, column_note.unit].append(column_note)

    notes: list[Note] = []
    actions: list[Action] = []
    for similar in by_topic.values():
        for column_note in similar[:MAX_NOTES_PER_TOPIC]:
            notes.append(column_note.note)
            actions += column_note.actions
        if other_names := [column_note.column for column_note in similar[MAX_NOTES_PER_TOPIC:]]:
            addition = Note(
                "Similar notes apply to {names}.",
                names=Listing.quoted(other_names, MAX_LISTED_COLUMNS),
            )
            notes[-1] = Note.join(notes[-1], addition)
    return notes, actions
