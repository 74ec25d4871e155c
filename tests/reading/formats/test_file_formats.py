"""These tests check that every file format gives the same table, and keeps what it declares."""

import datetime

import pandas as pd
import pyreadstat
import pytest

from logreg.common.errors import UserError
from tests.reading.helpers import (
    CLEAN_CSV,
    EXPECTED,
    FILE_WRITERS,
    NAMES,
    ROWS,
    read_file,
    spss_or_stata_bytes,
    table_values,
    zip_bytes,
)


@pytest.mark.parametrize("file_format", FILE_WRITERS)
def test_every_format_gives_the_same_table(file_format):
    assert table_values(read_file(FILE_WRITERS[file_format]([NAMES, *ROWS]))) == EXPECTED


@pytest.mark.parametrize(
    "file_format", ["xlsx", "xls", "ods", "parquet", "spss", "stata", "sas", "arff", "json"]
)
def test_a_stored_number_is_never_ambiguous(file_format):
    table = read_file(
        FILE_WRITERS[file_format]([["x", "y"], [1.234, 0], [850.0, 1], [1.5, 0]]), decimal=","
    )
    assert table_values(table)["x"] == [1.234, 850, 1.5]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_are_levels_unless_they_only_mark_a_scale(write):
    table = pd.DataFrame({"city": [1, 2, 2, 1, 3], "score": [1, 2, 3, 4, 5]})
    labels = {"city": {1: "Lyon", 2: "Oslo"}, "score": {1: "poor", 5: "good"}}
    data = spss_or_stata_bytes(write, table, variable_value_labels=labels)
    assert table_values(read_file(data)) == {
        "city": ["Lyon", "Oslo", "Oslo", "Lyon", "3"],
        "score": [1, 2, 3, 4, 5],
    }
    assert table_values(read_file(data, numeric=["city"]))["city"] == [1, 2, 2, 1, 3]
    assert table_values(read_file(data, missing_in=[("city", "1")]))["city"][:2] == [None, "Oslo"]


def test_declared_missing_values_are_missing():
    table = pd.DataFrame({"age": [30, 61, 45], "y": [0, 1, 0]})
    data = spss_or_stata_bytes(pyreadstat.write_sav, table, missing_ranges={"age": [61]})
    assert table_values(read_file(data))["age"] == [30, None, 45]


def test_parquet_keeps_its_types():
    table = pd.DataFrame(
        {
            "day": [datetime.datetime(1970, 1, 2, 12), None],
            "took": pd.to_timedelta(["45min", "2h"]),
            "flag": [True, False],
            "tags": [[1, 2], [3]],
            "small": pd.Series([0.1, None], dtype="float32"),
        }
    )
    expected = {
        "day": [1.5, None],
        "took": [45, 120],
        "flag": ["TRUE", "FALSE"],
        "tags": ["[1, 2]", "[3]"],
        "small": [0.1, None],
    }
    assert table_values(read_file(table.to_parquet())) == expected


def test_arff_declares_its_categories():
    text = "@RELATION r\n@ATTRIBUTE 'a b' {1,2}\n@ATTRIBUTE c real\n@DATA\n1,?\n% x\n{0 2, 1 4}\n"
    assert table_values(read_file(text)) == {"a b": ["1", "2"], "c": [None, 4]}


def test_an_archive_of_several_tables_names_them():
    with pytest.raises(UserError, match=r"“a\.csv” and “b\.csv”"):
        read_file(zip_bytes(**{"a.csv": CLEAN_CSV, "b.csv": CLEAN_CSV}))


def test_damaged_text_in_parquet_is_reported():
    data = pd.DataFrame({"city": ["Oslo", "Lyon"]}).to_parquet(compression=None)
    with pytest.raises(UserError, match="damaged"):
        read_file(data.replace(b"Oslo", b"Os\xffo"))
