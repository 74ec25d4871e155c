"""Model files of version 1 hold no schema. Theirs is guessed from the rows to predict."""

import datetime
from collections.abc import Mapping
from dataclasses import replace

from logreg.model.saved import SavedModel
from logreg.reading.arrays import factorize
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.grid import Grid
from logreg.reading.guess.columns import guess_columns
from logreg.reading.guess.new_rows import NewRows
from logreg.reading.labels import label_to_number, normalize_label
from logreg.reading.parse.numbers import split_numbers
from logreg.reading.schema import ColumnFormat, ColumnKind
from logreg.settings import ReadSettings


def as_stored(value: object, _format: str) -> str:
    """These models were fitted to a workbook's values, whatever their formats."""
    return (
        str(value) if isinstance(value, datetime.time | datetime.timedelta) else format_cell(value)
    )


def guessed_readings(
    saved: SavedModel,
    kinds: Mapping[str, ColumnKind],
    rows: NewRows,
    whole: Grid,
    given: ReadSettings,
) -> dict[str, ColumnFormat]:
    """Such as give each cell the value that it had when these files were written."""
    cells = dict(zip(rows.names, whole.padded_columns(len(rows.names)), strict=False))
    stated = saved.column_formats[next(iter(kinds))]
    settings = replace(
        given,
        missing=(*stated.missing, *given.missing),
        not_missing=(*stated.not_missing, *given.not_missing),
        categorical=tuple(name for name in kinds if kinds[name] == "category"),
        numeric=tuple(name for name in kinds if kinds[name] == "number"),
        dates=tuple(name for name in kinds if kinds[name] == "date"),
    )
    readings = {}
    for found in guess_columns(cells, whole.lines, settings, rows.layout.separator):
        reading = found.column_format
        if kinds.get(found.name) == "category":
            # Labels were one level in any case, and numbers however they were dressed.
            levels, labels = (
                saved.column_formats[found.name].levels,
                factorize(cells[found.name])[0],
            )
            known = {
                normalize_label(level)
                if (value := label_to_number(level)) is None
                else value: level
                for level in levels
            }
            numbers = split_numbers(labels).values_preferring(".").tolist()
            pairs = (
                (label, known.get(normalize_label(label)) or known.get(number))
                for label, number in zip(labels.to_pylist(), numbers, strict=True)
            )
            reading = replace(
                reading, levels=levels, spellings=tuple((a, b) for a, b in pairs if b)
            )
        readings[found.name] = reading
    return readings
