"""These helpers provide a small table, write tables in every file format, and read them back."""

import csv
import gzip
import io
import json
import random
import re
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from logreg.common.errors import UserError
from logreg.common.limits import LOCAL
from logreg.reading.reader import read_table
from logreg.settings import Settings, format_with_options

_random = random.Random(0)
NAMES = ["age", "income", "city", "churn"]
ROWS = [
    [
        _random.randint(18, 80),
        _random.randint(100_000, 900_000) / 100,
        _random.choice(["Lyon", "Oslo", "New York"]),
        _random.choice(["yes", "no"]),
    ]
    for _ in range(40)
]
CSV_HEADER = ",".join(NAMES) + "\n"
CSV_BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN_CSV = CSV_HEADER + CSV_BODY
EXPECTED = {name: [row[index] for row in ROWS] for index, name in enumerate(NAMES)}


def read_file(text, limits=LOCAL, progress=lambda _: None, **settings):
    """Read a file's text or bytes into a table, with these settings."""
    data = text if isinstance(text, bytes) else text.encode()
    return read_table(io.BytesIO(data), Settings(**settings), limits, progress)


def column_values(column):
    """Return a column as a list of numbers or of levels, with None for a missing value."""

    def decode(value):
        if np.isnan(value):
            return None
        return column.levels[int(value)] if column.levels else value

    return [decode(value) for value in column.values.tolist()]


def table_values(table):
    """Return the `column_values` of each column, by its name."""
    return {column.name: column_values(column) for column in table.columns}


@contextmanager
def raises_user_error(pattern):
    """Expect a `UserError` whose message, as the command line prints it, matches the pattern."""
    with pytest.raises(UserError) as caught:
        yield
    assert re.search(pattern, format_with_options(caught.value.message))


def printed_notes(table):
    """Return all of a table's notes as the command line prints them."""
    return " ".join(map(format_with_options, table.notes))


def read_one_column(values, name="v", separator=",", **settings):
    """Read a table that has these cells in its second column, which is called `name`."""
    rows = [f'{row % 2}{separator}"{value}"\n' for row, value in enumerate(values)]
    return read_file(f"y{separator}{name}\n" + "".join(rows), **settings)


def parsed_values(written, **settings):
    """Return the values of a column that has these cells."""
    return column_values(read_one_column(written, **settings).column("v"))


def workbook_bytes(*sheets, change=None):
    """Return an .xlsx file of these (title, rows) sheets. `change` may edit the workbook first."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


class FormattedCell(NamedTuple):
    """This is a workbook's cell: its value, its format code, and the text that a user sees."""

    value: float
    format_code: str
    text: str


def _as_displayed(rows):
    """Replace each formatted cell with its text."""
    return [
        [cell.text if isinstance(cell, FormattedCell) else cell for cell in row] for row in rows
    ]


def _value_and_format(cell):
    """Return a cell's value and its format code, which is "General" for a plain value."""
    return (cell.value, cell.format_code) if isinstance(cell, FormattedCell) else (cell, "General")


def csv_bytes(rows, separator=","):
    """Return the rows as a CSV file."""
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(_as_displayed(rows))
    return stream.getvalue().encode()


def zip_bytes(**parts):
    """Return a ZIP archive with these contents, by path."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def xlsx_bytes(rows):
    """Return the rows, which may have formatted cells, as an .xlsx file."""

    def fill(book):
        for row_index, row in enumerate(rows, 1):
            for column_index, cell in enumerate(row, 1):
                value, format_code = _value_and_format(cell)
                book["Data"].cell(row_index, column_index, value).number_format = format_code

    return workbook_bytes(("Data", []), change=fill)


def xls_bytes(rows):
    """Return the rows, which may have formatted cells, as an .xls file."""
    book = xlwt.Workbook(style_compression=2)
    sheet = book.add_sheet("Data")
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            value, format_code = _value_and_format(cell)
            sheet.write(row_index, column_index, value, xlwt.easyxf(num_format_str=format_code))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods_bytes(rows):
    """Return the rows, which may have formatted cells, as a minimal .ods file."""

    def element(cell):
        value, format_code, text = (
            cell if isinstance(cell, FormattedCell) else (cell, "", str(cell))
        )
        if isinstance(value, str):
            attributes = 'o:value-type="string"'
        else:
            value_type = "percentage" if "%" in format_code else "float"
            attributes = f'o:value-type="{value_type}" o:value="{value}"'
        return f"<t:table-cell {attributes}><x:p>{escape(text)}</x:p></t:table-cell>"

    body = "".join(f"<t:table-row>{''.join(map(element, row))}</t:table-row>" for row in rows)
    namespaces = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for short, name in {"o": "office", "t": "table", "x": "text"}.items()
    )
    table = (
        f'<o:body><o:spreadsheet><t:table t:name="Data">{body}</t:table></o:spreadsheet></o:body>'
    )
    return zip_bytes(
        **{"content.xml": f"<o:document-content {namespaces}>{table}</o:document-content>"}
    )


def to_dataframe(rows):
    """Return a header and rows as a dataframe. A column of numbers and text becomes text."""
    table = pd.DataFrame(_as_displayed(rows[1:]), columns=rows[0])
    return table.astype({name: str for name in table if table[name].dtype == object})


def spss_or_stata_bytes(write, table, **details):
    """Return a dataframe as an SPSS or Stata file, written by this function of pyreadstat."""
    with tempfile.TemporaryDirectory() as folder:
        write(table, Path(folder, "table"), **details)
        return Path(folder, "table").read_bytes()


def arff_bytes(rows):
    """Return a header and rows as an ARFF file that starts with a comment."""
    table = to_dataframe(rows)
    head = [
        f"@attribute {name} {'numeric' if table[name].dtype.kind in 'if' else 'string'}"
        for name in table
    ]
    body = table.to_csv(header=False, index=False, quoting=csv.QUOTE_NONNUMERIC)
    return "\n".join(["% a, b, c, d", "@relation rows", *head, "@data", body]).encode()


def json_bytes(rows):
    """Return a header and rows as a JSON array of records."""
    names, *records = _as_displayed(rows)
    return json.dumps([dict(zip(names, record, strict=True)) for record in records]).encode()


# Each function writes a header and rows in one kind of file.
FILE_WRITERS = {
    "csv": csv_bytes,
    "semicolons": lambda rows: csv_bytes(rows, ";"),
    "utf-16": lambda rows: csv_bytes(rows, "\t").decode().encode("utf-16"),
    "gz": lambda rows: gzip.compress(csv_bytes(rows), mtime=0),
    "zip": lambda rows: zip_bytes(**{"a/t.csv": csv_bytes(rows), "README": "", "__MACOSX/._t": ""}),
    "zipped xlsx": lambda rows: zip_bytes(**{"t.xlsx": xlsx_bytes(rows)}),
    "xlsx": xlsx_bytes,
    "xls": xls_bytes,
    "ods": ods_bytes,
    "parquet": lambda rows: to_dataframe(rows).to_parquet(),
    "spss": lambda rows: spss_or_stata_bytes(pyreadstat.write_sav, to_dataframe(rows)),
    "stata": lambda rows: spss_or_stata_bytes(pyreadstat.write_dta, to_dataframe(rows)),
    "sas": lambda rows: spss_or_stata_bytes(pyreadstat.write_xport, to_dataframe(rows)),
    "arff": arff_bytes,
    "json": json_bytes,
}
