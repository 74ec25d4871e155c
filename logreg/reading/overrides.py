"""What the user has said about single columns."""

from dataclasses import replace
from typing import get_args

from logreg.reading.schema import ColumnFormat, ColumnKind
from logreg.settings import SETTING_BY_COLUMN_KIND, ReadSettings

NO_UNIT = "none"


def kind_override(name: str, settings: ReadSettings) -> ColumnKind | None:
    kinds: tuple[ColumnKind, ...] = get_args(ColumnKind)
    implied: ColumnKind | None = "number" if name in dict(settings.units) else None
    return next(
        (kind for kind in kinds if name in getattr(settings, SETTING_BY_COLUMN_KIND[kind])), implied
    )


def decimal_mark_override(name: str, settings: ReadSettings) -> str | None:
    return dict(settings.decimals).get(name, settings.decimal)


def apply_overrides(reading: ColumnFormat, name: str, settings: ReadSettings) -> ColumnFormat:
    """The reading, with the user's choices in place of what it had."""
    added = [marker for column, marker in settings.missing_in if column == name]
    kept = [marker for column, marker in settings.not_missing_in if column == name]
    told = {cell: meant for column, cell, meant in settings.spellings if column == name}
    missing = dict.fromkeys((*reading.missing, *settings.missing, *added))
    reading = replace(
        reading,
        missing=tuple(marker for marker in missing if marker not in kept),
        not_missing=tuple(dict.fromkeys((*reading.not_missing, *settings.not_missing, *kept))),
        spellings=tuple((dict(reading.spellings) | told).items()),
    )
    if reading.kind == "date":
        return replace(reading, order=dict(settings.date_orders).get(name, reading.order))
    if reading.kind == "number":
        if mark := decimal_mark_override(name, settings):
            reading = replace(reading, decimal=mark, thousands=True)
        unit = dict(settings.units).get(name, reading.unit)
        return replace(reading, unit="" if unit == NO_UNIT else unit)
    return reading
