"""This module reads the files of the statistics packages SPSS, Stata and SAS with pyreadstat."""

import codecs
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any, TypeAlias

import pyarrow as pa

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Note
from logreg.reading.arrays import WHITESPACE, string_array
from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.encodings import unknown_encoding_error
from logreg.reading.formats.grid import FileContents
from logreg.reading.formats.size_checks import check_size, check_unpacked_size
from logreg.reading.formats.typed_tables import make_contents

# It takes a column's name, its distinct codes and its declaration. It returns the declaration with
# only those value labels that are to replace their codes.
DeclarationInterpreter: TypeAlias = Callable[[str, list[str], ColumnDeclaration], ColumnDeclaration]

# These are names of functions in pyreadstat, which is imported only when it is needed.
_READER_NAMES = {
    FileType.SPSS: "read_sav",
    FileType.STATA: "read_dta",
    FileType.SAS: "read_sas7bdat",
    FileType.SAS_TRANSPORT: "read_xport",
}
# pyreadstat decodes with iconv, which has other names than Python for these encodings.
_ICONV_NAMES = {"mac-roman": "macintosh", "utf-8-sig": "utf-8"}
# pyreadstat has one class for all its errors, so only the message shows their cause.
_ENCODING_FAULT = re.compile("encoding|character set")
# Stata has used UTF-8 since release 118 of its format.
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")


def read_statistics_file(
    stream: IO[bytes],
    file_type: FileType,
    encoding: str | None,
    interpret: DeclarationInterpreter,
    limits: Limits,
) -> FileContents:
    """Read an SPSS, Stata or SAS file. `interpret` decides where value labels replace codes.

    `encoding` is the user's choice, if any, which overrides what the file declares.
    """
    # pyreadstat lists the codes that SPSS declares missing only with this option.
    options = {"user_missing": True} if file_type is FileType.SPSS else {}
    _, metadata = _run_pyreadstat(stream, file_type, encoding, metadataonly=True, **options)
    names = metadata.column_names
    declared_rows = metadata.number_rows or 0
    check_size(declared_rows, len(names), limits)
    check_unpacked_size(declared_rows * sum(metadata.variable_storage_width.values()), limits)
    # A file need not declare its number of rows, so reading stops just past the limit.
    row_limit = min(limits.rows, limits.cells // len(names)) + 1
    values_by_name, _ = _run_pyreadstat(stream, file_type, encoding, row_limit=row_limit)

    columns = []
    declarations = {}
    for name in names:
        column = _to_column(values_by_name.pop(name), metadata.readstat_variable_types[name])
        declaration = _read_declaration(name, metadata)
        if declaration.value_labels:
            codes = list(map(format_cell, column.dictionary.to_pylist()))
            declaration = interpret(name, codes, declaration)
            cells = [declaration.value_labels.get(code, code) for code in codes]
            column = pa.DictionaryArray.from_arrays(column.indices, string_array(cells))
        columns.append(column)
        declarations[name] = declaration

    notes = []
    encoding = encoding or _declared_encoding(stream, metadata)
    if encoding is None:
        encoding = "cp1252" if file_type is FileType.STATA else "utf-8"  # pyreadstat's defaults
        if not _is_all_ascii(names, columns):
            notes.append(
                Note(
                    "The file does not declare its encoding, so it is read as {encoding}. If "
                    "letters or signs look wrong, set the encoding.",
                    encoding=encoding,
                    controls=["encoding"],
                )
            )
    contents = make_contents(file_type, names, [columns], limits, encoding)
    return replace(contents, notes=notes, declarations=declarations)


def _read_declaration(name: str, metadata: Any) -> ColumnDeclaration:
    """Return what the file's metadata says about one column."""
    labels = metadata.variable_value_labels.get(name, {})
    is_numeric = metadata.readstat_variable_types[name] != "string"
    if is_numeric:
        # Stata may also label its missing values, such as .a, which are read as empty cells.
        labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
    missing_codes = [
        format_cell(code)
        for span in metadata.missing_ranges.get(name, ())
        for code in (span["lo"], span["hi"], *labels)
        if span["lo"] <= code <= span["hi"] and code not in (-math.inf, math.inf)
    ]
    description = " ".join((metadata.column_names_to_labels.get(name) or "").split())
    has_order = is_numeric or bool(labels)
    measure = metadata.variable_measure.get(name)
    return ColumnDeclaration(
        label="" if description.casefold() == name.casefold() else description,
        value_labels={format_cell(code): labels[code].strip(WHITESPACE) for code in sorted(labels)},
        has_order=has_order,
        is_ordinal=has_order and measure == "ordinal",
        missing_codes=tuple(dict.fromkeys(missing_codes)),
        is_nominal=measure == "nominal",
    )


def _run_pyreadstat(
    stream: IO[bytes], file_type: FileType, encoding: str | None, **options: Any
) -> tuple[dict[str, list[Any]], Any]:
    """Return the values of each column by its name, and the file's metadata."""
    import pyreadstat

    read = getattr(pyreadstat, _READER_NAMES[file_type])
    iconv_name = _to_iconv_name(encoding) if encoding else None
    stream.seek(0)
    try:
        values, metadata = read(stream, encoding=iconv_name, output_format="dict", **options)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or _ENCODING_FAULT.search(str(error)):
            raise _undecodable_error(encoding) from None
        raise
    return values, metadata


def _to_iconv_name(encoding: str) -> str:
    """Return iconv's name for an encoding, or raise `UserError` if these files cannot use it."""
    try:
        name = codecs.lookup(encoding).name.replace("_", "-")
        is_ascii_compatible = b"name".decode(encoding, errors="replace") == "name"
    except (LookupError, ValueError):
        raise unknown_encoding_error(encoding) from None
    if not is_ascii_compatible:  # UTF-16, for example, would garble the names without an error
        raise _undecodable_error(encoding)
    return _ICONV_NAMES.get(name, name)


def _undecodable_error(encoding: str | None) -> UserError:
    """Return the error for text that cannot be decoded. `encoding` is the user's choice, if any."""
    if encoding is None:
        return UserError(
            "The file does not declare the right encoding for its text. Set the encoding to the "
            "one that it was saved in, such as cp1252.",
            controls=["encoding"],
        )
    return UserError(
        "The text in this file cannot be read as {encoding}. Set another encoding.",
        encoding=quote_excerpt(encoding),
        controls=["encoding"],
    )


def _to_column(values: list[Any], stored_type: str) -> Any:
    """Return a column's values as an Arrow dictionary array."""
    column = pa.array(values, from_pandas=True)
    if stored_type == "float" and pa.types.is_floating(column.type):
        # pyreadstat widens a 32-bit 24.9 to 24.899999618530273. The shortest decimal that gives
        # the same 32 bits is the number that was entered.
        column = column.cast("float32").cast("string").cast("float64")
    return column.dictionary_encode()


def _declared_encoding(stream: IO[bytes], metadata: Any) -> str | None:
    """Return the encoding that the file or its format's version declares, if there is one."""
    if metadata.file_encoding:
        return str(metadata.file_encoding).lower()
    stream.seek(0)
    return "utf-8" if _UNICODE_STATA.match(stream.read(64)) else None


def _is_all_ascii(names: list[str], columns: list[Any]) -> bool:
    """Return whether the names and all the text in the columns read the same in any encoding."""
    texts = list(names)
    for column in columns:
        if pa.types.is_string(column.dictionary.type):
            texts += column.dictionary.to_pylist()
    return all(map(str.isascii, texts))
