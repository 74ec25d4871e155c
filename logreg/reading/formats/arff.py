"""This module reads Weka's ARFF format."""

import re
from dataclasses import replace
from typing import IO

import pyarrow as pa

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.formats.detect import FileType
from logreg.reading.formats.encodings import open_as_text
from logreg.reading.formats.grid import FileContents
from logreg.reading.formats.size_checks import check_size
from logreg.reading.formats.typed_tables import make_contents

_INTEGER_ATTRIBUTE = re.compile(r"^(\s*@attribute\s.*\s)integer\s*$", re.IGNORECASE)


def read_arff(stream: IO[bytes], encoding: str, limits: Limits) -> FileContents:
    """Read an ARFF file, whose nominal attributes become categorical columns."""
    from sklearn.externals import _arff  # SciPy's reader accepts no text columns and no accents

    rows = []
    with open_as_text(stream, encoding) as text:
        # To Weka, "integer" is another word for "numeric", but this parser would drop decimals.
        lines = (_INTEGER_ATTRIBUTE.sub(r"\1numeric", line) for line in text)
        try:
            file = _arff.load(lines, return_type=_arff.DENSE_GEN)
            names = [name for name, _ in file["attributes"]]
            for row in file["data"]:
                rows.append(row)
                check_size(len(rows), len(names), limits)
        except _arff.ArffException as error:
            raise UserError("This ARFF file cannot be read. {reason}", reason=str(error)) from None
    declarations = {
        name: ColumnDeclaration(is_category=isinstance(kind, list))
        for name, kind in file["attributes"]
    }
    columns = [pa.array(column) for column in zip(*rows, strict=True)]
    batches = [columns] if rows else []
    contents = make_contents(FileType.ARFF, names, batches, limits, encoding)
    return replace(contents, declarations=declarations)
