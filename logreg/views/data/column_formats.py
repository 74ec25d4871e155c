"""Describe how a column is read, and turn the user's choices about that into changes of settings.

A `changes_...` function returns new values for some settings, by name. It applies nothing itself.
"""

from collections.abc import Sequence
from typing import Any

from logreg.common.notes import Action, Count, Listing
from logreg.reading.overrides import BLANK_IS_MISSING, NO_UNIT
from logreg.reading.schema import DEFAULT_LATEST_YEAR, ColumnFormat
from logreg.settings import (
    COLUMN_FORMAT_SETTINGS,
    DEFAULTS,
    SETTING_BY_COLUMN_KIND,
    ReadSettings,
    Settings,
    column_of_item,
)

Changes = dict[str, Any]

MAX_MARKERS_SHOWN = 4
VALUE_OF_EMPTY_OPTION = {
    "units": NO_UNIT,
    "blanks": BLANK_IS_MISSING,
    "latest_years": str(DEFAULT_LATEST_YEAR),
}


def describe_column_format(column_format: ColumnFormat, markers_found: Sequence[str]) -> str:
    """Return a short label such as "decimal comma; unit kg; missing: NA"."""
    parts = []
    if column_format.decimal:
        parts.append("decimal comma" if column_format.decimal == "," else "decimal point")
    if column_format.unit:
        parts.append(f"unit {column_format.unit}")
    if column_format.multipliers:
        parts.append("suffixes multiply")
    if column_format.blank is not None:
        parts.append(f"empty is {column_format.blank}")
    if column_format.order:
        parts.append(f"{column_format.order} first")
    if column_format.replacements:
        count = Count(len(column_format.replacements))
        parts.append(f"{count:# other spelling|# other spellings}")
    if markers := missing_markers(column_format, markers_found):
        parts.append(f"missing: {Listing(markers, MAX_MARKERS_SHOWN)}")
    return "; ".join(parts)


def missing_markers(column_format: ColumnFormat, markers_found: Sequence[str]) -> list[str]:
    """Return a column's markers of missing values: its own, then the usual ones found in it."""
    return list(dict.fromkeys([*column_format.missing, *markers_found]))


def changes_for_kind(settings: ReadSettings, column: str, kind: str) -> Changes:
    """Return the changes that read a column as a "number", a "category" or a "date"."""
    changes = {
        setting: _items_about_other_columns(settings, setting, column)
        for setting in SETTING_BY_COLUMN_KIND.values()
    }
    changes[SETTING_BY_COLUMN_KIND[kind]].append(column)
    return changes


def changes_for_format_option(
    settings: ReadSettings, setting: str, column: str, value: str
) -> Changes:
    """Return the change that gives a column one option, such as its unit or its date order.

    `setting` names that option. An empty `value` chooses to do without it.
    """
    others = _items_about_other_columns(settings, setting, column)
    return {setting: [*others, (column, value.strip() or VALUE_OF_EMPTY_OPTION[setting])]}


def changes_for_missing_markers(
    settings: ReadSettings, column: str, before: Sequence[str], after: Sequence[str]
) -> Changes:
    """Return the changes that turn a column's markers of missing values into those in `after`."""
    added = [(column, marker) for marker in after if marker not in before]
    removed = [(column, marker) for marker in before if marker not in after]
    return {
        "missing_in": [pair for pair in settings.missing_in if pair not in removed] + added,
        "not_missing_in": [pair for pair in settings.not_missing_in if pair not in added] + removed,
    }


def changes_for_spellings(settings: ReadSettings, column: str, meanings: dict[str, str]) -> Changes:
    """Return the change that reads each key of `meanings`, in this column, as its value."""
    spellings = []
    for name, cell, meaning in settings.spellings:
        if name != column:
            spellings.append((name, cell, meaning))
        elif cell not in meanings:
            # A cell that was already read as one of the keys gets that key's new meaning.
            spellings.append((name, cell, meanings.get(meaning, meaning)))
    spellings += [(column, cell, meaning) for cell, meaning in meanings.items()]
    return {"spellings": spellings}


def changes_to_reset_format(settings: ReadSettings, column: str) -> Changes:
    """Return the changes that drop every choice about how a column is read, so it is guessed."""
    return {
        setting: _items_about_other_columns(settings, setting, column)
        for setting in COLUMN_FORMAT_SETTINGS
    }


def changes_for_action(settings: Settings, action: Action) -> Changes:
    """Return the changes that carry out an action on one setting. A list is added to."""
    ((setting, value),) = action.changes.items()
    for kind, kind_setting in SETTING_BY_COLUMN_KIND.items():
        if setting == kind_setting:  # the column must also leave the lists of the other kinds
            return changes_for_kind(settings, action.column, kind)
    if value and isinstance(DEFAULTS[setting], tuple):
        return {setting: [*getattr(settings, setting), *value]}
    return {setting: value}


def _items_about_other_columns(settings: ReadSettings, setting: str, column: str) -> list[Any]:
    """Return the items of a list setting, without those that are about this column."""
    return [item for item in getattr(settings, setting) if column_of_item(item) != column]
