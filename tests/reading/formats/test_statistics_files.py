"""These tests check the encodings and the numbers of SPSS, Stata, SAS and ARFF files."""

import io
from functools import partial

import pandas as pd
import pyreadstat
import pytest

from tests.reading.helpers import (
    arff_bytes,
    printed_notes,
    raises_user_error,
    read_file,
    spss_or_stata_bytes,
    table_values,
)

PLACEHOLDER = "QQQQQQ"
CITIES = pd.DataFrame({"city": [PLACEHOLDER, "Oslo"], "y": [0, 1]})


def stata_bytes(table, version=114):
    table.to_stata(stream := io.BytesIO(), version=version, write_index=False)
    return stream.getvalue()


WRITERS = {
    "old Stata": stata_bytes,
    "Stata": partial(stata_bytes, version=118),
    "SPSS": partial(spss_or_stata_bytes, pyreadstat.write_sav),
    "SAS 5": partial(spss_or_stata_bytes, pyreadstat.write_xport, file_format_version=5),
    "SAS 8": partial(spss_or_stata_bytes, pyreadstat.write_xport, file_format_version=8),
    "ARFF": lambda table: arff_bytes([list(table), *table.to_numpy().tolist()]),
}


def file_with_city(file_format, city, encoding):
    """Return a file whose first city, which must take six bytes, is stored in this encoding."""
    return WRITERS[file_format](CITIES).replace(PLACEHOLDER.encode(), city.encode(encoding))


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize(
    ("city", "encoding"),
    [("Москва", "cp1251"), ("哈尔滨", "gbk"), ("서울시", "euc_kr"), ("Zürich", "mac_roman")],
)
def test_the_encoding_setting_applies(file_format, city, encoding):
    table = read_file(file_with_city(file_format, city, encoding), encoding=encoding)
    assert table_values(table)["city"] == [city, "Oslo"]
    assert table.schema.layout.encoding == encoding


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "klingon", "base64"])
def test_a_wrong_or_unknown_encoding_names_the_control(file_format, encoding):
    with raises_user_error("--encoding"):
        read_file(file_with_city(file_format, "Москва", "cp1251"), encoding=encoding)


@pytest.mark.parametrize("file_format", ["Stata", "SPSS", "SAS 5"])
def test_text_that_is_not_in_the_expected_encoding_names_the_control(file_format):
    with raises_user_error("--encoding"):
        read_file(file_with_city(file_format, "Москва", "cp1251"))


def test_an_undeclared_encoding_is_noted_only_if_it_matters():
    table = read_file(file_with_city("old Stata", "Zürich", "cp1252"))
    assert table_values(table)["city"][0] == "Zürich"
    assert "read as cp1252" in printed_notes(table)
    assert not read_file(stata_bytes(CITIES)).notes
    assert not read_file(file_with_city("Stata", "Köln.", "utf-8")).notes


def test_a_stata_float_is_its_shortest_decimal():
    table = pd.DataFrame({"bmi": pd.Series([24.9, 0.1, None], dtype="float32"), "y": [0, 1, 0]})
    assert table_values(read_file(stata_bytes(table)))["bmi"] == [24.9, 0.1, None]


def test_an_arff_integer_keeps_its_decimals():
    text = "@relation r\n@attribute integer INTEGER \r\n@attribute y real\n@data\n1.5,0\n2,1\n"
    assert table_values(read_file(text))["integer"] == [1.5, 2]
