"""This module holds all that is needed to open and use model files of earlier versions.

Versions 2 and 3 lack some keys, such as the formulas, which are given defaults. Their levels may be
Stata's 32-bit numbers with spurious digits. Version 1 has no schema either, so the formats of its
columns are guessed from the rows to predict. It also predates a few rules for new rows, which do
not apply to it.
"""

import datetime
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from msgspec import Struct

from logreg.common.notes import Note
from logreg.model.file_format import FeatureRecord, convert_json
from logreg.model.saved import SavedModel
from logreg.reading.arrays import StringArray, factorize, string_array
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.grid import Grid
from logreg.reading.guess.columns import guess_columns
from logreg.reading.guess.new_rows import NewRows
from logreg.reading.labels import label_to_number, normalize_label
from logreg.reading.overrides import BLANK_IS_MISSING
from logreg.reading.parse.numbers import split_numbers
from logreg.reading.schema import DEFAULT_LATEST_YEAR, ColumnFormat
from logreg.settings import ReadSettings

FORMATS_ARE_GUESSED = Note(
    "This model file does not say how its columns were written, so that is guessed from these "
    "rows. Fit and save it again to settle it."
)

_LONG_DECIMAL = re.compile(r"-?\d+\.\d{6,}")


class _Version1Encoding(Struct):
    """The part of a version 1 encoding from which a schema is made."""

    features: list[FeatureRecord]
    missing: tuple[str, ...]  # the user's markers, which apply to every column
    not_missing: tuple[str, ...]


class _Version1Document(Struct):
    encoding: _Version1Encoding


def upgrade_json(parsed_json: dict[str, Any]) -> dict[str, Any]:
    """Return a parsed model file of any version in the structure of the current version."""
    defaults = {
        "notes": [],
        "cases": parsed_json.get("rows", 0),  # a file without "rows" is rejected afterwards
        "roles": {},
        "formulas": [],
        "where": None,
        "sources": [],
    }
    upgraded = defaults | parsed_json
    if upgraded["version"] == 1:
        upgraded["schema"] = _make_version_1_schema(parsed_json)
    return upgraded


def upgrade_column_format(column_format: ColumnFormat, version: int) -> ColumnFormat:
    """Let a cell of 0.1 match the level 0.10000000149011612, as versions up to 3 wrote it."""
    if version > 3:
        return column_format
    codes = {
        format_cell(float(str(np.float32(level)))): level
        for level in column_format.levels
        if _LONG_DECIMAL.fullmatch(level) and float(np.float32(level)) == float(level)
    }
    new_codes = [(code, level) for code, level in codes.items() if code not in column_format.levels]
    return replace(column_format, codes=tuple(new_codes))


def _make_version_1_schema(parsed_json: dict[str, Any]) -> dict[str, Any]:
    """Return a schema with what version 1 records: kinds, levels and markers of missing values."""
    encoding = convert_json(parsed_json, _Version1Document).encoding
    schema = {}
    for feature in encoding.features:
        column_format = ColumnFormat(
            kind=feature.kind,
            missing=encoding.missing,
            not_missing=encoding.not_missing,
            levels=feature.levels,
        )
        schema[feature.name] = asdict(column_format)
    return schema


def has_column_formats(saved: SavedModel) -> bool:
    """Return whether the model file says how the cells of its columns were written."""
    return saved.version > 1


def can_read_outcomes(saved: SavedModel) -> bool:
    """Return whether the true outcomes in a file of new rows can be matched to the classes.

    Without the target's format, a model of one class against the rest does not list "the rest".
    """
    target = saved.model.target
    return target.name in saved.column_formats or not target.may_be_one_vs_rest


def outcome_column_format(saved: SavedModel, name: str) -> ColumnFormat:
    """Return the format of the target, count, trials or weight, or a default if none is saved."""
    target = saved.model.target
    if name in saved.column_formats:
        return saved.column_formats[name]
    if name == target.name and target.classes:
        return ColumnFormat("category", levels=target.classes)
    return ColumnFormat("number")


def fills_with_commonest_level(saved: SavedModel) -> bool:
    """Return whether a category that has no level for missing values may still be filled."""
    return saved.version > 1


def choose_cell_formatter(saved: SavedModel) -> Callable[[object, str], str]:
    """Return the function that turns a workbook's cell into text, as it did for this model."""
    return format_cell if saved.version > 1 else _format_stored_value


def _format_stored_value(value: object, _number_format: str) -> str:
    """Return a workbook's stored value as text, ignoring the format in which it is displayed."""
    if isinstance(value, datetime.time | datetime.timedelta):
        return str(value)
    return format_cell(value)


def guess_column_formats(
    saved: SavedModel, rows: NewRows, grid: Grid, settings: ReadSettings
) -> dict[str, ColumnFormat]:
    """Guess formats that give each cell the value that it had when version 1 was current.

    `grid` holds all the cells of `rows`, and `settings` has the user's choices for reading them.
    """
    kinds = {name: model_input.feature.kind for name, model_input in saved.inputs.items()}
    cells = dict(zip(rows.names, grid.padded_columns(len(rows.names)), strict=False))
    any_format = saved.column_formats[next(iter(kinds))]  # they all have the same markers
    guess_settings = replace(
        settings,
        missing=(*any_format.missing, *settings.missing),
        not_missing=(*any_format.not_missing, *settings.not_missing),
        categorical=tuple(name for name in kinds if kinds[name] == "category"),
        numeric=tuple(name for name in kinds if kinds[name] == "number"),
        dates=tuple(name for name in kinds if kinds[name] == "date"),
        blanks=(*((name, BLANK_IS_MISSING) for name in kinds), *settings.blanks),
        latest_years=(
            *((name, str(DEFAULT_LATEST_YEAR)) for name in kinds),
            *settings.latest_years,
        ),
    )
    column_formats = {}
    for guess in guess_columns(cells, grid.lines, guess_settings, rows.layout.separator, {}):
        column_format = guess.column_format
        if guess.multiplied_cell:  # version 1 took a suffix such as K for a unit
            unit = split_numbers(string_array([guess.multiplied_cell])).units[0].as_py()
            column_format = replace(column_format, multipliers=False, unit=unit)
        if kinds.get(guess.name) == "category":
            levels = saved.column_formats[guess.name].levels
            spellings = _match_labels_to_levels(cells[guess.name], levels)
            column_format = replace(column_format, levels=levels, spellings=spellings)
        column_formats[guess.name] = column_format
    return column_formats


def _match_labels_to_levels(
    cells: StringArray, levels: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    """Pair each label in the cells with the level that has the same text or the same number.

    Version 1 ignored the case of a label, and how a number was written.
    """
    levels_by_key: dict[str | float, str] = {}
    for level in levels:
        number = label_to_number(level)
        levels_by_key[normalize_label(level) if number is None else number] = level
    labels, _ = factorize(cells)
    numbers = split_numbers(labels).values_preferring(".").tolist()
    pairs = []
    for label, number in zip(labels.to_pylist(), numbers, strict=True):
        if match := levels_by_key.get(normalize_label(label)) or levels_by_key.get(number):
            pairs.append((label, match))
    return tuple(pairs)
