"""One small table, and ways to write it down."""

import io
import random

import numpy as np
import openpyxl

from logreg.data.reading import read_table
from logreg.data.table import Format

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


def read(text, **format):
    return read_table(text if isinstance(text, bytes) else text.encode(), Format(**format))


def cells(column):
    """Numbers or labels, with None for missing."""
    return [
        None if np.isnan(value) else column.levels[int(value)] if column.levels else value
        for value in column.values.tolist()
    ]


def contents(table):
    return {column.name: cells(column) for column in table.columns}


def notes(table):
    return " ".join(table.notes)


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
