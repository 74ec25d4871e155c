"""One small table, and ways to write it down."""

import csv
import gzip
import io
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
HEADER = ",".join(NAMES) + "\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = HEADER + BODY
EXPECTED = {name: [row[at] for row in ROWS] for at, name in enumerate(NAMES)}


def read(text, limits=LOCAL, progress=lambda _: None, **settings):
    data = text if isinstance(text, bytes) else text.encode()
    return read_table(io.BytesIO(data), Settings(**settings), limits, progress)


def cells(column):
    """Numbers or labels, with None for missing."""
    return [
        None if np.isnan(value) else column.levels[int(value)] if column.levels else value
        for value in column.values.tolist()
    ]


def contents(table):
    return {column.name: cells(column) for column in table.columns}


@contextmanager
def refused(pattern):
    """An error whose message, as the command line gives it, matches."""
    with pytest.raises(UserError) as caught:
        yield
    assert re.search(pattern, format_with_options(caught.value.message))


def notes(table):
    return " ".join(map(format_with_options, table.notes))


def one_column(values, name="v", separator=",", **format):
    """A table with these cells in its second column."""
    rows = [f'{row % 2}{separator}"{value}"\n' for row, value in enumerate(values)]
    return read(f"y{separator}{name}\n" + "".join(rows), **format)


def workbook(*sheets, change=None):
    """Each sheet is a title and rows."""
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


class Shown(NamedTuple):
    """A workbook's cell: its value, its format, and the text that they make."""

    value: float
    format: str
    text: str


def as_text(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(
        [cell.text if isinstance(cell, Shown) else cell for cell in row] for row in rows
    )
    return stream.getvalue().encode()


def zipped(**parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def xlsx(rows):
    def fill(book):
        for down, row in enumerate(rows, 1):
            for across, cell in enumerate(row, 1):
                value, format, _ = cell if isinstance(cell, Shown) else (cell, "General", "")
                book["Data"].cell(down, across, value).number_format = format

    return workbook(("Data", []), change=fill)


def xls(rows):
    book = xlwt.Workbook(style_compression=2)
    sheet = book.add_sheet("Data")
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            value, format, _ = cell if isinstance(cell, Shown) else (cell, "General", "")
            sheet.write(down, across, value, xlwt.easyxf(num_format_str=format))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(rows):
    def element(cell):
        value, format, text = cell if isinstance(cell, Shown) else (cell, "", str(cell))
        kind = "string" if isinstance(value, str) else "percentage" if "%" in format else "float"
        about = f'o:value-type="{kind}"' + f' o:value="{value}"' * (kind != "string")
        return f"<t:table-cell {about}><x:p>{escape(text)}</x:p></t:table-cell>"

    body = "".join(f"<t:table-row>{''.join(map(element, row))}</t:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for short, name in {"o": "office", "t": "table", "x": "text"}.items()
    )
    table = (
        f'<o:body><o:spreadsheet><t:table t:name="Data">{body}</t:table></o:spreadsheet></o:body>'
    )
    return zipped(**{"content.xml": f"<o:document-content {spaces}>{table}</o:document-content>"})


def frame(rows):
    """A column that mixes numbers with text becomes text."""
    shown = [[cell.text if isinstance(cell, Shown) else cell for cell in row] for row in rows[1:]]
    table = pd.DataFrame(shown, columns=rows[0])
    return table.astype({name: str for name in table if table[name].dtype == object})


def labelled(write, table, **details):
    with tempfile.TemporaryDirectory() as folder:
        write(table, Path(folder, "table"), **details)
        return Path(folder, "table").read_bytes()


def arff(rows):
    table = frame(rows)
    head = [
        f"@attribute {n} {'numeric' if table[n].dtype.kind in 'if' else 'string'}" for n in table
    ]
    body = table.to_csv(header=False, index=False, quoting=csv.QUOTE_NONNUMERIC)
    return "\n".join(["% a, b, c, d", "@relation rows", *head, "@data", body]).encode()


FORMS = {
    "csv": as_text,
    "semicolons": lambda rows: as_text(rows, ";"),
    "utf-16": lambda rows: as_text(rows, "\t").decode().encode("utf-16"),
    "gz": lambda rows: gzip.compress(as_text(rows), mtime=0),
    "zip": lambda rows: zipped(**{"a/t.csv": as_text(rows), "README": "", "__MACOSX/._t": ""}),
    "zipped xlsx": lambda rows: zipped(**{"t.xlsx": xlsx(rows)}),
    "xlsx": xlsx,
    "xls": xls,
    "ods": ods,
    "parquet": lambda rows: frame(rows).to_parquet(),
    "spss": lambda rows: labelled(pyreadstat.write_sav, frame(rows)),
    "stata": lambda rows: labelled(pyreadstat.write_dta, frame(rows)),
    "arff": arff,
}
