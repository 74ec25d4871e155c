"""Model files of version 1 hold no schema. Theirs is guessed from the rows to predict."""

import datetime
from collections.abc import Mapping
from dataclasses import replace

from logreg.model.saved import SavedModel
from logreg.reading.arrays import distinct
from logreg.reading.grid import Grid
from logreg.reading.guessing import guess
from logreg.reading.labels import label_key, value_of
from logreg.reading.new_rows import NewRows
from logreg.reading.numbers import take_apart
from logreg.reading.schema import Kind, Reading
from logreg.reading.workbook import shown
from logreg.settings import ReadSettings


def as_stored(value: object, _format: str) -> str:
    """These models were fitted to a workbook's values, whatever their formats."""
    return str(value) if isinstance(value, datetime.time | datetime.timedelta) else shown(value)


def guessed_readings(
    saved: SavedModel, kinds: Mapping[str, Kind], rows: NewRows, whole: Grid, given: ReadSettings
) -> dict[str, Reading]:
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
    for found in guess(cells, whole.lines, settings, rows.layout.separator):
        reading = found.column_format
        if kinds.get(found.name) == "category":
            # Labels were one level in any case, and numbers however they were dressed.
            levels, labels = saved.column_formats[found.name].levels, distinct(cells[found.name])[0]
            known = {
                label_key(level) if (value := value_of(level)) is None else value: level
                for level in levels
            }
            numbers = take_apart(labels).values_preferring(".").tolist()
            pairs = (
                (label, known.get(label_key(label)) or known.get(number))
                for label, number in zip(labels.to_pylist(), numbers, strict=True)
            )
            reading = replace(
                reading, levels=levels, spellings=tuple((a, b) for a, b in pairs if b)
            )
        readings[found.name] = reading
    return readings
