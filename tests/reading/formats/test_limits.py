"""These tests check the limits on a file's size, and the reports of progress."""

import gzip
from dataclasses import replace
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED, LOCAL, MB
from tests.reading.helpers import (
    CLEAN_CSV,
    CSV_BODY,
    CSV_HEADER,
    NAMES,
    ROWS,
    read_file,
    workbook_bytes,
)

FILES = {"text": CLEAN_CSV.encode(), "workbook": workbook_bytes(("Data", [NAMES, *ROWS]))}


@pytest.mark.parametrize("file_format", FILES)
@pytest.mark.parametrize(("name", "size"), [("rows", 40), ("columns", 4), ("cells", 160)])
def test_a_limit_is_exact_and_named(file_format, name, size):
    assert read_file(FILES[file_format], limits=replace(LOCAL, **{name: size})).row_count == 40
    with pytest.raises(UserError, match=f"limit of {size - 1} {name}"):
        read_file(FILES[file_format], limits=replace(LOCAL, **{name: size - 1}))


def test_the_limits_on_packed_and_unpacked_bytes():
    with pytest.raises(UserError, match="limit of 10 MB"):
        read_file(bytes(10 * MB + 1), limits=HOSTED)
    with pytest.raises(UserError, match=r"Unpacked.*limit of 0\.01 MB"):
        read_file(FILES["workbook"], limits=replace(LOCAL, unpacked_bytes=10_000))


def test_too_many_rows_are_refused_without_reading_on():
    seen = []
    with pytest.raises(UserError, match="100,000 rows"):
        read_file(b"a,b\n" + b"1,2\n" * 2_000_000, HOSTED, seen.append)
    assert seen[-1] < 0.5


def test_one_very_long_line_is_refused():
    with pytest.raises(UserError, match="200 columns"):
        read_file(b"1," * 2_000_000, limits=HOSTED)


def test_empty_rows_do_not_count():
    assert read_file((CLEAN_CSV + ",,,\n" * 200_000).encode(), limits=HOSTED).row_count == 40


@pytest.mark.parametrize("address", ["XFD1048576", "ZZ1048576"])
def test_one_far_away_cell_is_named_as_the_cause(address):
    def add(book):
        book["Data"][address] = 1

    with pytest.raises(UserError, match=r"reaches row 1,048,576 .* limit of"):
        read_file(workbook_bytes(("Data", [NAMES, *ROWS]), change=add))


def test_a_far_away_style_does_not_count_as_a_cell():
    def colour(book):
        book["Data"]["XFD1048576"].font = openpyxl.styles.Font(bold=True)

    assert (
        read_file(workbook_bytes(("Data", [NAMES, *ROWS]), change=colour), limits=HOSTED).row_count
        == 40
    )


def test_a_text_that_is_stored_once_counts_for_every_cell_that_uses_it():
    def merge(book):
        book["Data"].merge_cells("A2:A2001")

    merged = workbook_bytes(
        ("Data", [["a", "b"], ["x" * 30_000, 1], *[[None, 1]] * 2_000]), change=merge
    )
    coded = pd.DataFrame({"a": pd.Categorical(["x" * 30_000] * 2_000)}).to_parquet()
    for data in (merged, coded, gzip.compress(bytes(41 * MB))):
        with pytest.raises(UserError, match="limit of 40 MB"):
            read_file(data, HOSTED)


@pytest.mark.parametrize(
    "data", [(CSV_HEADER + CSV_BODY * 3_000).encode(), FILES["workbook"]], ids=FILES
)
def test_progress_rises_to_one_and_can_cancel(data):
    seen = []
    read_file(data, progress=seen.append)
    assert seen == sorted(seen)
    assert (len(seen) > 4, seen[0] >= 0, seen[-1]) == (True, True, 1)

    def cancel(_):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        read_file(data, progress=cancel)


def test_the_manual_states_the_limits():
    manual = (Path(__file__).parents[3] / "docs" / "files.md").read_text(encoding="utf-8")
    for name in ("file_bytes", "unpacked_bytes"):
        assert f"{getattr(LOCAL, name) // MB:,} MB | {getattr(HOSTED, name) // MB:,} MB" in manual
    for name in ("rows", "columns", "cells", "terms"):
        assert f"| {getattr(LOCAL, name):,} | {getattr(HOSTED, name):,} |" in manual
