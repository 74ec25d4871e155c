"""Files that name their columns and store their values: Parquet, SPSS, Stata and ARFF."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.reading.arrays import StringArray, string_array
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.grid import FileContents, Grid, check_size, check_unpacked, grid_of
from logreg.reading.labels import LOOKS_GROUPED, LabelMatcher, normalize_label
from logreg.reading.overrides import apply_overrides
from logreg.reading.schema import ColumnFormat, FileLayout
from logreg.settings import ReadSettings

BLOCK_CELLS = 500_000


def read_parquet(stream: IO[bytes], limits: Limits) -> FileContents:
    from pyarrow import parquet

    about = parquet.read_metadata(stream)
    names = about.schema.to_arrow_schema().names
    check_size(about.num_rows, len(names), limits)
    groups = map(about.row_group, range(about.num_row_groups))
    check_unpacked(sum(group.total_byte_size for group in groups), limits)
    leaves = [about.schema.column(at).path for at in range(about.num_columns)]
    coded = [name for name in names if name in leaves]
    file = parquet.ParquetFile(stream, read_dictionary=coded, pre_buffer=False)
    batches = file.iter_batches(BLOCK_CELLS // len(names), use_threads=False)
    return _contents("Parquet", names, (batch.columns for batch in batches), limits)


def read_labelled(
    stream: IO[bytes],
    form: str,
    given: ReadSettings,
    known: Mapping[str, Sequence[str]],
    limits: Limits,
) -> FileContents:
    """SPSS or Stata. `known` has the levels that a model expects."""
    import pyreadstat

    read: Any = pyreadstat.read_sav if form == "SPSS" else pyreadstat.read_dta
    about = read(stream, metadataonly=True)[1]
    names = about.column_names
    check_size(about.number_rows or 0, len(names), limits)
    check_unpacked((about.number_rows or 0) * sum(about.variable_storage_width.values()), limits)
    stream.seek(0)
    most = min(limits.rows, limits.cells // len(names)) + 1  # a file need not say how many it has
    stored = read(stream, row_limit=most, output_format="dict")[0]
    columns, labelled = [], []
    expected = {normalize_label(name): levels for name, levels in known.items()}
    for name in names:
        column = pa.array(stored.pop(name), from_pandas=True).dictionary_encode()
        codes, labels = column.dictionary.to_pylist(), about.variable_value_labels.get(name, {})
        if (
            normalize_label(name) in expected
        ):  # a model knows each value by its label or by its code
            levels = LabelMatcher(expected[normalize_label(name)])
            labels = {code: label for code, label in labels.items() if levels.find(label)}
        # Labels on a few values only, such as the ends of a scale, leave it a number.
        elif name in given.numeric or 2 * sum(code in labels for code in codes) <= len(codes):
            labels = {}
        if labels:
            markers = apply_overrides(ColumnFormat("category"), name, given).missing
            spelled = {code: format_cell(code) for code in codes}
            cells = [
                own if own in markers else labels.get(code, own) for code, own in spelled.items()
            ]
            column = pa.DictionaryArray.from_arrays(column.indices, string_array(cells))
            labelled.append(name)
        columns.append(column)
    return _contents(form, names, [columns], limits, labelled)


def read_arff(stream: IO[bytes], encoding: str, limits: Limits) -> FileContents:
    from sklearn.externals import _arff  # SciPy's reader takes no text and no accents

    stream.seek(0)
    try:
        file = _arff.load(io.TextIOWrapper(stream, encoding), return_type=_arff.DENSE_GEN)
        names = [name for name, _ in file["attributes"]]
        rows = []
        for row in file["data"]:
            rows.append(row)
            check_size(len(rows), len(names), limits)
    except _arff.ArffException as error:
        raise UserError(f"This ARFF file cannot be read. {error}") from None
    nominal = [name for name, kind in file["attributes"] if isinstance(kind, list)]
    columns = [pa.array(column) for column in zip(*rows, strict=True)]
    return _contents("ARFF", names, [columns] * bool(rows), limits, nominal)


def _contents(
    form: str,
    names: list[str],
    batches: Iterable[list[Any]],
    limits: Limits,
    categories: Sequence[str] = (),
) -> FileContents:
    """The names are line 1, and the rows follow, as they would in a CSV."""

    def blocks(line: int = 2, characters: int = 0) -> Iterator[Grid]:
        for batch in batches:
            for column in batch:
                column.validate(full=True)  # damage can leave text that is not UTF-8
            # A text is stored once however many cells hold it, so measure before spelling out.
            coded = [
                (_written(c.dictionary), c.indices)
                if pa.types.is_dictionary(c.type)
                else (_written(c), None)
                for c in batch
            ]
            for labels, codes in coded:
                lengths = pc.binary_length(labels)
                characters += pc.sum(lengths if codes is None else lengths.take(codes)).as_py() or 0
            check_unpacked(characters, limits)
            columns = [
                (labels if codes is None else labels.take(codes)).fill_null("")
                for labels, codes in coded
            ]
            rows = len(columns[0])
            yield Grid(columns, line + np.arange(rows), np.full(rows, len(names)))
            line += rows

    header = grid_of([names], 1)
    return FileContents(FileLayout(form, header_row=1), chain([header], blocks()), [], categories)


def _written(values: Any) -> StringArray:
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        return pc.replace_substring_regex(values.cast("string"), LOOKS_GROUPED, r"\00")
    if pa.types.is_integer(values.type) or pa.types.is_string(values.type):
        return values.cast("string")
    return string_array([format_cell(value) for value in values.to_pylist()])
