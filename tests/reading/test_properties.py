"""These property tests check that generated tables read back unchanged, and no input crashes."""

import contextlib
import csv
import io
import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED
from logreg.export.predictions import PredictionTable
from logreg.model.scoring import FileScorer
from logreg.settings import Settings
from tests.reading.helpers import FILE_WRITERS, NAMES, ROWS, read_file, table_values, workbook_bytes
from tests.tables import experiment_on_customers

repeatable = settings(derandomize=True, deadline=None, database=None, max_examples=120)

MODEL = experiment_on_customers(features=("age", "city")).prediction.saved_model
COLUMN_NAMES = ["age", "net income", "größe", "<b>", "a,b", "p;q", "温度", "dose (mg)", "it's", "y"]
LABELS = ["yes", "no", "None", "New York", "a, b", 'a "b"', "é", "東京", "x;y", "two\nlines", "B2"]
NUMBER_STYLES = {
    "plain": lambda value: f"{value:.2f}",
    "exponent": lambda value: f"{value:.10e}",
    "thousands": lambda value: f"{value:,.2f}",
    "dollars": lambda value: f"(${-value:,.2f})" if value < 0 else f"${value:,.2f}",
    "comma": lambda value: f"{value:.2f}".replace(".", ","),
    "euros": lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
    "spaces": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\u00a0,")),
}


@st.composite
def tables(draw):
    """Generate a table as columns by name. The first has no missing value, so no row is empty."""
    names = draw(st.lists(st.sampled_from(COLUMN_NAMES), min_size=2, max_size=6, unique=True))
    rows = draw(st.integers(8, 50))
    generator = random.Random(draw(st.integers(0, 2**32)))
    table = {}
    for name in names:
        kind = draw(st.sampled_from(["amount", "count", "label"])) if table else "amount"
        labels = generator.sample(LABELS, 3)
        make = {
            "amount": lambda: generator.randint(-(10**6), 10**8) / 100,
            "count": lambda: generator.randint(0, 99),
            "label": lambda labels=labels: generator.choice(labels),
        }[kind]
        missing_share = draw(st.sampled_from([0, 0.2])) if table else 0
        table[name] = [None if generator.random() < missing_share else make() for _ in range(rows)]
    return table


@st.composite
def rows_with_titles_and_footers(draw, table):
    """Generate the table's rows with titles and footers, and the positions of its rows of data."""
    blank = [None] * len(table)
    above = draw(st.sampled_from([[], [["Monthly report"]], [["Export", *blank[1:]], blank]]))
    total = [round(sum(next(iter(table.values()))), 2), "Total", *blank[2:]]
    below = draw(st.sampled_from([[], [blank, blank], [total], [[], ["Source: our own survey"]]]))
    rows = [list(row) for row in zip(*table.values(), strict=True)]
    return [*above, list(table), *rows, *below], range(len(above) + 1, len(above) + 1 + len(rows))


@repeatable
@given(st.data(), tables())
def test_text_reads_back_the_same(data, table):
    rows, positions = data.draw(rows_with_titles_and_footers(table))
    style = NUMBER_STYLES[data.draw(st.sampled_from(list(NUMBER_STYLES)))]
    marker = data.draw(st.sampled_from(["", "NA", "?", "#N/A"]))
    stream = io.StringIO()
    writer = csv.writer(
        stream,
        delimiter=data.draw(st.sampled_from(",;\t|")),
        quoting=data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=data.draw(st.sampled_from(["\n", "\r\n"])),
    )
    lines = []
    for position, row in enumerate(rows):
        if position in positions:
            lines.append(stream.getvalue().count("\n") + 1)
            row = [marker if cell is None else cell for cell in row]
        writer.writerow([style(cell) if isinstance(cell, float) else cell for cell in row])
    written = stream.getvalue().encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))

    result = read_file(written)
    assert table_values(result) == table
    assert result.lines.tolist() == lines
    layout = {
        name: value for name, value in vars(result.schema.layout).items() if name != "file_format"
    }
    assert table_values(read_file(written, **layout)) == table


@settings(repeatable, max_examples=40)
@given(st.data(), tables())
def test_a_workbook_reads_back_the_same(data, table):
    rows, positions = data.draw(rows_with_titles_and_footers(table))
    result = read_file(workbook_bytes(("Data", rows)))
    assert table_values(result) == table
    assert result.lines.tolist() == [position + 1 for position in positions]


def check_table_or_message(data):
    """Check that reading and scoring a file each give a valid result or raise `UserError`."""
    with contextlib.suppress(UserError):
        check_table(read_file(data, limits=HOSTED))
    with contextlib.suppress(UserError):
        scored = PredictionTable.from_scorer(
            FileScorer(MODEL, io.BytesIO(data), Settings(), HOSTED)
        )
        rows = list(csv.reader(io.StringIO(b"".join(scored.as_csv(ranked=False)).decode())))
        assert [len(row) for row in rows] == [len(scored.header)] * (len(scored.ranking_values) + 1)


def check_table(table):
    """Check what must be true of every table, whatever file it came from."""
    assert table.row_count > 0
    assert (np.diff(table.lines) > 0).all()
    assert len(set(table.names) - {""}) == len(table.columns) > 0
    for column in table.columns:
        assert column.values.shape == (table.row_count,)
        assert not np.isinf(column.values).any()
        if column.kind == "category":
            used = np.unique(column.values[~np.isnan(column.values)])
            assert used.tolist() == list(range(len(column.levels)))
            assert len(set(column.levels)) == len(column.levels)


# Pieces of the text of a file, to join at random.
PIECES = [
    *',,,;;\t|  \n\n\n\r""\'\\#.-%$€()\0',
    *("1", "0", "2.5", "1,234", "1e308", "inf", "NA", "a", "A", "age", "city", "Total", "Mean"),
    *("2024-02-30", "1/2/24", "kg", "é", "²", "\u00a0", "\ufeff", "\u2028", "\x1c", "9" * 30),
]


@repeatable
@given(st.binary(max_size=200))
def test_arbitrary_bytes(data):
    check_table_or_message(data)


@repeatable
@given(st.lists(st.sampled_from(PIECES), max_size=60))
def test_arbitrary_text(pieces):
    check_table_or_message("".join(pieces).encode())


@repeatable
@given(st.lists(st.lists(st.sampled_from(["", *PIECES[24:]]), max_size=4), max_size=12))
def test_arbitrary_rows(rows):
    check_table_or_message("\n".join(";".join(row) for row in rows).encode())


@repeatable
@given(st.sampled_from(sorted(FILE_WRITERS)), st.integers(0, 2**32))
def test_damaged_files(file_format, seed):
    damaged, generator = bytearray(FILE_WRITERS[file_format]([NAMES, *ROWS])), random.Random(seed)
    for _ in range(3):
        position = generator.randrange(len(damaged))
        damaged[position : position + generator.randint(0, 2)] = generator.randbytes(1)
    check_table_or_message(bytes(damaged))
