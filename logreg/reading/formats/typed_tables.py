"""This module lays out named columns of typed values as cells, and reads Parquet in that way.

The values are written as text, so that they are then read by the same rules as any other file.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.common.limits import Limits
from logreg.reading.arrays import StringArray, string_array
from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.formats.cell_text import AMBIGUOUS_DECIMAL, format_cell
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.grid import FileContents, Grid, grid_from_rows
from logreg.reading.formats.size_checks import check_size, check_unpacked_size
from logreg.reading.schema import FileLayout

BLOCK_CELLS = 500_000


def read_parquet(stream: IO[bytes], limits: Limits) -> FileContents:
    """Read a Parquet file block by block, after checking the size that its metadata gives."""
    from pyarrow import parquet

    metadata = parquet.read_metadata(stream)
    schema = metadata.schema.to_arrow_schema()
    names = schema.names
    check_size(metadata.num_rows, len(names), limits)
    row_groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_unpacked_size(sum(group.total_byte_size for group in row_groups), limits)
    # A column that is not nested can be read as a dictionary, which holds each text only once.
    leaf_paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    flat_names = [name for name in names if name in leaf_paths]
    file = parquet.ParquetFile(stream, read_dictionary=flat_names, pre_buffer=False)
    declarations = _declare_ordered_categories(file, schema)
    batches = file.iter_batches(BLOCK_CELLS // len(names), use_threads=False)
    contents = make_contents(FileType.PARQUET, names, (batch.columns for batch in batches), limits)
    return replace(contents, declarations=declarations)


def _declare_ordered_categories(file: Any, schema: Any) -> dict[str, ColumnDeclaration]:
    """Return a declaration for each ordered category of a Parquet file, as pandas and R write."""
    names = [
        field.name for field in schema if pa.types.is_dictionary(field.type) and field.type.ordered
    ]
    if not names:
        return {}
    # Every row group repeats the whole dictionary, so the first row is enough.
    return {
        name: ColumnDeclaration(
            has_order=True,
            is_ordinal=True,
            ordered_levels=tuple(_labels_and_codes(first_row.column(name))[0].to_pylist()),
        )
        for first_row in islice(file.iter_batches(1, columns=names, use_threads=False), 1)
        for name in names
    }


def make_contents(
    file_type: FileType,
    names: list[str],
    batches: Iterable[list[Any]],
    limits: Limits,
    encoding: str | None = None,
) -> FileContents:
    """Lay out batches of Arrow columns as a CSV file would: the names on line 1, then the rows."""
    header = grid_from_rows([names], first_line=1)
    return FileContents(
        layout=FileLayout(file_type.value, encoding, header_row=1),
        blocks=chain([header], _batches_to_blocks(batches, len(names), limits)),
    )


def _batches_to_blocks(batches: Iterable[list[Any]], width: int, limits: Limits) -> Iterator[Grid]:
    """Yield each batch of `width` Arrow columns as a grid of text, starting at line 2."""
    line = 2
    characters = 0
    for batch in batches:
        for column in batch:
            column.validate(full=True)  # damage can leave text that is not UTF-8
        # A dictionary stores a text once however many cells hold it, so measure before expanding.
        encoded = [_labels_and_codes(column) for column in batch]
        for labels, codes in encoded:
            characters += pc.sum(_expand(pc.binary_length(labels), codes)).as_py() or 0
        check_unpacked_size(characters, limits)
        columns = [_expand(labels, codes).fill_null("") for labels, codes in encoded]
        row_count = len(columns[0])
        yield Grid(columns, line + np.arange(row_count), np.full(row_count, width))
        line += row_count


def _labels_and_codes(column: Any) -> tuple[StringArray, Any]:
    """Return a column's stored values as text, and its dictionary indices or else None."""
    if pa.types.is_dictionary(column.type):
        return _to_text(column.dictionary), column.indices
    return _to_text(column), None


def _expand(values: Any, codes: Any) -> Any:
    """Return `values[codes]` for Arrow arrays, or the values themselves if `codes` is None."""
    return values if codes is None else values.take(codes)


def _to_text(values: Any) -> StringArray:
    """Write an Arrow array of any type as text."""
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        # 1.234 becomes 1.2340, as in `format_cell`: the replacement is the whole match and a 0.
        return pc.replace_substring_regex(values.cast("string"), AMBIGUOUS_DECIMAL, r"\00")
    if pa.types.is_integer(values.type) or pa.types.is_string(values.type):
        return values.cast("string")
    return string_array([format_cell(value) for value in values.to_pylist()])
