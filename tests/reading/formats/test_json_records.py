"""These tests check JSON records and JSON Lines."""

import gzip
import json
from dataclasses import replace

import pytest

from logreg.common.limits import HOSTED
from logreg.model.file import write_model
from tests.reading.helpers import (
    EXPECTED,
    NAMES,
    ROWS,
    raises_user_error,
    read_file,
    table_values,
    zip_bytes,
)
from tests.tables import experiment_on_bytes, prediction_rows

RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
FILES = {
    "lines": LINES.encode(),
    "BOM and CRLF": (LINES + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "pretty array": json.dumps(RECORDS, indent=2).encode(),
    "pretty objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "UTF-16": json.dumps(RECORDS).encode("utf-16"),
    "gz": gzip.compress(LINES.encode()),
    "zip": zip_bytes(**{"rows.jsonl": LINES}),
}
MODEL = experiment_on_bytes(LINES.encode(), target="churn").prediction.saved_model


@pytest.mark.parametrize("style", FILES)
def test_every_style_gives_the_same_table(style):
    assert table_values(read_file(FILES[style])) == EXPECTED


def test_absent_keys_and_every_type_of_value():
    records = [
        {"a": 1.5, "home": {"city": "Oslo", "at": {"x": 1}}, "ok": True, "mixed": 1},
        {"home": None, "ok": False, "mixed": "many", "tags": ["p", 2]},
        {"a": None, "home": {}, "mixed": "few"},
        {"a": float("nan"), "mixed": 1.0},
        {"a": "2.5"},
    ]
    assert table_values(read_file(json.dumps(records))) == {
        "a": [1.5, None, None, None, 2.5],
        "home.city": ["Oslo", None, None, None, None],
        "home.at.x": [1, None, None, None, None],
        "ok": ["TRUE", "FALSE", None, None, None],
        "mixed": ["1", "many", "few", "1", None],
        "tags": [None, '["p", 2]', None, None, None],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": [1, 2], "y": [0, 1]}', "does not hold records"),
        ('{"data": [{"a": 1}, {"a": 2}]}', "does not hold records"),
        ("[[1, 2], [3, 4]]", "does not hold records"),
        ("[1, 2]\n[3, 4]\n", "does not hold records"),
        ("[1, 2, 3]", "does not hold records"),
        ("[]", "empty"),
        ('{"a": 1}\n{"a": }\n', "line 2, at character 7"),
        ('[{"a": 1}, {"a": 2}', "not valid JSON"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2"),
        (write_model(MODEL), "model file"),
    ],
    ids=lambda value: value[:25],
)
def test_json_that_is_not_a_table(text, message):
    with raises_user_error(message):
        read_file(text)


def test_brackets_in_a_header_are_not_json():
    assert read_file("[1],[kg]\n1.5,2\n3.5,4\n", header_row=1).names == ["[1]", "[kg]"]


def test_the_encoding_setting_applies():
    data = '[{"city": "Москва"}, {"city": "Oslo"}]'.encode("cp1251")
    assert table_values(read_file(data, encoding="cp1251")) == {"city": ["Москва", "Oslo"]}
    with raises_user_error("--encoding"):
        read_file(data, encoding="utf-8")


def test_a_limit_stops_reading_before_the_end():
    with raises_user_error("limit of 10 rows"):
        read_file(LINES + "broken", limits=replace(HOSTED, rows=10))


def test_one_object_is_a_row_to_predict():
    rows = prediction_rows(json.dumps(RECORDS[0], indent=1), MODEL)
    assert rows == prediction_rows(LINES, MODEL)[:2]
