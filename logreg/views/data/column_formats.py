"""Readings and settings in words, and the settings that change a column's reading."""

from collections.abc import Sequence
from typing import Any

from logreg.common.formatting import counted, listed
from logreg.common.notes import Action
from logreg.reading.overrides import NO_UNIT
from logreg.reading.schema import ColumnFormat
from logreg.settings import (
    COLUMN_FORMAT_SETTINGS,
    DEFAULTS,
    SETTING_BY_COLUMN_KIND,
    ReadSettings,
    Settings,
    column_of_item,
)

Changes = dict[str, Any]


def describe_column_format(reading: ColumnFormat, markers: Sequence[str]) -> str:
    parts = {
        f"decimal {'comma' if reading.decimal == ',' else 'point'}": reading.decimal,
        f"unit {reading.unit}": reading.unit,
        f"{reading.order} first": reading.order,
        counted(len(reading.replacements), "other spelling"): reading.replacements,
        f"missing: {listed(missing_markers(reading, markers), 4)}": markers or reading.missing,
    }
    return "; ".join(part for part, applies in parts.items() if applies)


def missing_markers(reading: ColumnFormat, markers: Sequence[str]) -> list[str]:
    """Those that were added, and the usual ones that the column holds."""
    return list(dict.fromkeys([*reading.missing, *markers]))


def _others(settings: ReadSettings, setting: str, column: str) -> list[Any]:
    return [item for item in getattr(settings, setting) if column_of_item(item) != column]


def changes_for_kind(settings: ReadSettings, column: str, kind: str) -> Changes:
    return {
        setting: _others(settings, setting, column) + [column] * (own == kind)
        for own, setting in SETTING_BY_COLUMN_KIND.items()
    }


def changes_for_format_option(
    settings: ReadSettings, setting: str, column: str, value: str
) -> Changes:
    """For a decimal mark, a unit or a date order."""
    return {setting: [*_others(settings, setting, column), (column, value.strip() or NO_UNIT)]}


def changes_for_missing_markers(
    settings: ReadSettings, column: str, before: Sequence[str], after: Sequence[str]
) -> Changes:
    added = [(column, marker) for marker in after if marker not in before]
    removed = [(column, marker) for marker in before if marker not in after]
    return {
        "missing_in": [pair for pair in settings.missing_in if pair not in removed] + added,
        "not_missing_in": [pair for pair in settings.not_missing_in if pair not in added] + removed,
    }


def changes_for_spellings(settings: ReadSettings, column: str, meanings: dict[str, str]) -> Changes:
    kept = [item for item in settings.spellings if item[0] != column or item[1] not in meanings]
    # What was already read as one of these cells follows it.
    kept = [
        (n, cell, meanings.get(meant, meant) if n == column else meant) for n, cell, meant in kept
    ]
    return {"spellings": kept + [(column, cell, meant) for cell, meant in meanings.items()]}


def changes_to_reset_format(settings: ReadSettings, column: str) -> Changes:
    return {name: _others(settings, name, column) for name in COLUMN_FORMAT_SETTINGS}


def changes_for_action(settings: Settings, offer: Action) -> Changes:
    ((setting, given),) = offer.changes.items()
    if kind := next((k for k, name in SETTING_BY_COLUMN_KIND.items() if name == setting), None):
        return changes_for_kind(settings, offer.column, kind)
    is_addition = given and isinstance(DEFAULTS[setting], tuple)
    value = [*getattr(settings, setting), *given] if is_addition else given
    return {setting: value}
