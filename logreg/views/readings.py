"""Readings and settings in words, and the settings that change a column's reading."""

from collections.abc import Sequence
from typing import Any

from logreg.notes import Action
from logreg.reading.choices import NO_UNIT
from logreg.reading.schema import Reading
from logreg.settings import (
    DEFAULTS,
    KIND_SETTINGS,
    OF_COLUMNS,
    SPECS,
    ReadSettings,
    Settings,
    column_of,
)
from logreg.wording import counted, listed

Changes = dict[str, Any]


def in_words(reading: Reading, markers: Sequence[str]) -> str:
    parts = {
        f"decimal {'comma' if reading.decimal == ',' else 'point'}": reading.decimal,
        f"unit {reading.unit}": reading.unit,
        f"{reading.order} first": reading.order,
        counted(len(reading.replacements), "other spelling"): reading.replacements,
        f"missing: {listed(missing_markers(reading, markers), 4)}": markers or reading.missing,
    }
    return "; ".join(part for part, applies in parts.items() if applies)


def spelled_setting(name: str, value: Any, limit: int = 3) -> str:
    choices = SPECS[name].choices
    if name == "edits":
        return counted(len({line for line, _, _ in value}), "point")
    if name == "start":
        return ", ".join([f"{each:.6g}" for each in value[:limit]] + ["…"] * (len(value) > limit))
    if isinstance(value, tuple):
        joint = " × " if name == "interactions" else " = "
        if SPECS[name].arity == 3:
            return listed((f"{cell} = {meant} in {column}" for column, cell, meant in value), limit)
        return listed(
            (item if isinstance(item, str) else joint.join(item) for item in value), limit
        )
    if isinstance(value, bool):
        return "yes" if value else "no"
    return choices[value] if choices else f"{value:g}" if isinstance(value, float) else str(value)


def missing_markers(reading: Reading, markers: Sequence[str]) -> list[str]:
    """Those that were added, and the usual ones that the column holds."""
    return list(dict.fromkeys([*reading.missing, *markers]))


def _others(settings: ReadSettings, setting: str, column: str) -> list[Any]:
    return [item for item in getattr(settings, setting) if column_of(item) != column]


def with_kind(settings: ReadSettings, column: str, kind: str) -> Changes:
    return {
        setting: _others(settings, setting, column) + [column] * (own == kind)
        for own, setting in KIND_SETTINGS.items()
    }


def with_value(settings: ReadSettings, setting: str, column: str, value: str) -> Changes:
    """For a decimal mark, a unit or a date order."""
    return {setting: [*_others(settings, setting, column), (column, value.strip() or NO_UNIT)]}


def with_markers(
    settings: ReadSettings, column: str, before: Sequence[str], after: Sequence[str]
) -> Changes:
    added = [(column, marker) for marker in after if marker not in before]
    removed = [(column, marker) for marker in before if marker not in after]
    return {
        "missing_in": [pair for pair in settings.missing_in if pair not in removed] + added,
        "not_missing_in": [pair for pair in settings.not_missing_in if pair not in added] + removed,
    }


def with_spellings(settings: ReadSettings, column: str, meanings: dict[str, str]) -> Changes:
    kept = [item for item in settings.spellings if item[0] != column or item[1] not in meanings]
    # What was already read as one of these cells follows it.
    kept = [
        (n, cell, meanings.get(meant, meant) if n == column else meant) for n, cell, meant in kept
    ]
    return {"spellings": kept + [(column, cell, meant) for cell, meant in meanings.items()]}


def worked_out_again(settings: ReadSettings, column: str) -> Changes:
    return {name: _others(settings, name, column) for name in OF_COLUMNS}


def accepted(settings: Settings, offer: Action) -> Changes:
    ((setting, given),) = offer.changes.items()
    if kind := next((k for k, name in KIND_SETTINGS.items() if name == setting), None):
        return with_kind(settings, offer.column, kind)
    is_addition = given and isinstance(DEFAULTS[setting], tuple)
    value = [*getattr(settings, setting), *given] if is_addition else given
    return {setting: value}
