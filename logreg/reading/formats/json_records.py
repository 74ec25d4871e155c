"""This module reads JSON records: an array of objects, or one object after another (JSON Lines)."""

import json
import re
from collections.abc import Collection, Iterator
from typing import IO, Any

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.reading.arrays import string_array
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.encodings import open_as_text
from logreg.reading.formats.grid import FileContents
from logreg.reading.formats.size_checks import check_size, check_unpacked_size
from logreg.reading.formats.typed_tables import make_contents
from logreg.reading.labels import normalize_label

# This is `FORMAT_NAME` of `logreg.model.file_format`, which is in a higher layer.
_MODEL_FORMAT_NAME = "logreg-model"
_VALUE_START = re.compile(r"[^\s,\ufeff]")
_DECODER = json.JSONDecoder()


def read_json(
    stream: IO[bytes], encoding: str, known_names: Collection[str], limits: Limits
) -> FileContents:
    """Read JSON records, with a column for each key. An absent key or a null is a missing value.

    `known_names` are the columns that a model needs, if these are rows to predict.
    """
    with open_as_text(stream, encoding) as decoded:
        text = decoded.read()
    cells_by_name: dict[str, list[str]] = {}
    row_count = 0
    for record in _parse_records(text, known_names):
        for name, cell in dict(_flatten(record, limits)).items():
            cells = cells_by_name.setdefault(name, [])
            cells += [""] * (row_count - len(cells))
            cells.append(cell)
        row_count += 1
        check_size(row_count, len(cells_by_name), limits)

    # A null in the place of a nested object is not a column of its own.
    parents = {name[: dot.start()] for name in cells_by_name for dot in re.finditer(r"\.", name)}
    names = [name for name, cells in cells_by_name.items() if name not in parents or any(cells)]
    if not names:
        raise UserError("The file is empty: it has no rows with values.")
    columns = []
    for name in names:
        cells = cells_by_name.pop(name)
        columns.append(string_array(cells + [""] * (row_count - len(cells))))
    return make_contents(FileType.JSON, names, [columns], limits, encoding=encoding)


def _parse_records(text: str, known_names: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yield the records one at a time, so that the limits are checked before all are in memory."""
    position = _skip_separators(text, 0)
    is_array = text.startswith("[", position)
    if is_array:
        position = _skip_separators(text, position + 1)
    is_first = True
    while not (text.startswith("]", position) if is_array else position == len(text)):
        try:
            record, end = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise _invalid_json_error(text, error.pos) from None
        position = _skip_separators(text, end)
        if not isinstance(record, dict):
            raise _not_records_error()
        if is_first and not is_array and position == len(text):
            _check_lone_object(record, known_names)
        is_first = False
        yield record
    if is_array and (rest := _skip_separators(text, position + 1)) < len(text):
        raise _invalid_json_error(text, rest)


def _skip_separators(text: str, position: int) -> int:
    """Return the position of the next character that is not white space or a comma."""
    match = _VALUE_START.search(text, position)
    return match.start() if match else len(text)


def _check_lone_object(document: dict[str, Any], known_names: Collection[str]) -> None:
    """Raise `UserError` unless an object that is the whole file is one row to predict."""
    if document.get("format") == _MODEL_FORMAT_NAME:
        raise UserError(
            "This is a model file, not a table. Load it as the model on the Predict page, or give "
            "it to “logreg predict” before the file of rows."
        )
    expected = set(map(normalize_label, known_names))
    if not any(
        normalize_label(name) in expected and not isinstance(value, list)
        for name, value in _leaves(document)
    ):
        raise _not_records_error()


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value that is not an object, with a dotted name such as "address.city"."""
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _flatten(record: dict[str, Any], limits: Limits) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each cell of a record."""
    name_characters = 0
    for name, value in _leaves(record):
        name_characters += len(name)  # a long key is repeated in the name of all that it holds
        check_unpacked_size(name_characters, limits)
        if isinstance(value, list):
            yield name, json.dumps(value, ensure_ascii=False)
        else:
            yield name, "" if value == {} else format_cell(value)


def _invalid_json_error(text: str, position: int) -> UserError:
    """Return the error for a fault of syntax at this position in the text."""
    return UserError(
        "This file is not valid JSON: it has a fault on line {line:,}, at character {column:,}.",
        line=text.count("\n", 0, position) + 1,
        column=position - text.rfind("\n", 0, position),
    )


def _not_records_error() -> UserError:
    """Return the error for JSON of any other structure than records."""
    return UserError(
        "This JSON file does not hold records. It must be an array with an object for each row, "
        "such as {example}, or have one such object on each line.",
        example='[{"age": 30, "y": 1}, {"age": 41, "y": 0}]',
    )
