"""The user's settings for single columns override what was guessed, or stored in a model."""

import re
from dataclasses import replace
from typing import get_args

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.reading.schema import ColumnFormat, ColumnKind
from logreg.settings import SETTING_BY_COLUMN_KIND, ReadSettings

NO_UNIT = "none"  # the value of the unit setting that removes a guessed unit
BLANK_IS_MISSING = "missing"  # the value of the setting for empty cells that leaves them missing


def kind_override(name: str, settings: ReadSettings) -> ColumnKind | None:
    """Return the kind that the user set for a column, if any. A unit implies a number."""
    kinds: tuple[ColumnKind, ...] = get_args(ColumnKind)
    for kind in kinds:
        if name in getattr(settings, SETTING_BY_COLUMN_KIND[kind]):
            return kind
    return "number" if name in dict(settings.units) else None


def decimal_mark_override(name: str, settings: ReadSettings) -> str | None:
    """Return the decimal mark that the user set for a column, or else for the file, if any."""
    return dict(settings.decimals).get(name, settings.decimal)


def latest_year_override(name: str, settings: ReadSettings) -> int | None:
    """Return the latest year that the user set for a column's two-digit years, if any."""
    year = dict(settings.latest_years).get(name)
    if year is None:
        return None
    if not re.fullmatch("(19|20|21)[0-9][0-9]", year):
        raise UserError(
            "The latest year of {name} must be from 1900 to 2199, not {year}.",
            name=quote_excerpt(name),
            year=quote_excerpt(year),
            controls=["latest_years"],
        )
    return int(year)


def apply_overrides(column_format: ColumnFormat, name: str, settings: ReadSettings) -> ColumnFormat:
    """Return the format of the column `name`, changed by the user's settings. Its kind stays."""
    added_markers = [marker for column, marker in settings.missing_in if column == name]
    real_values = [marker for column, marker in settings.not_missing_in if column == name]
    spellings = {cell: meaning for column, cell, meaning in settings.spellings if column == name}
    missing = dict.fromkeys((*column_format.missing, *settings.missing, *added_markers))
    not_missing = dict.fromkeys((*column_format.not_missing, *settings.not_missing, *real_values))
    blank = dict(settings.blanks).get(name, column_format.blank)
    column_format = replace(
        column_format,
        blank=None if blank == BLANK_IS_MISSING else blank,
        missing=tuple(marker for marker in missing if marker not in real_values),
        not_missing=tuple(not_missing),
        spellings=tuple((dict(column_format.spellings) | spellings).items()),
    )
    if column_format.kind == "date":
        order = dict(settings.date_orders).get(name, column_format.order)
        latest_year = latest_year_override(name, settings) or column_format.latest_year
        return replace(column_format, order=order, latest_year=latest_year)
    if column_format.kind == "number":
        if mark := decimal_mark_override(name, settings):
            column_format = replace(column_format, decimal=mark, thousands=True)
        unit = dict(settings.units).get(name, column_format.unit)
        return replace(column_format, unit="" if unit == NO_UNIT else unit)
    return column_format
