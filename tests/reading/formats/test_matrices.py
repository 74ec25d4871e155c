"""These tests check the formats that hold a matrix and its labels: LIBSVM and MATLAB."""

import gzip
import io
import struct
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array
from sklearn.datasets import dump_svmlight_file

from logreg.common.limits import HOSTED, LOCAL
from logreg.reading.by_schema import read_by_schema
from tests.reading.helpers import printed_notes, raises_user_error, read_file, table_values
from tests.tables import experiment_on_bytes, prediction_rows

X = np.array([[1.5, 0], [0, 1.234], [2.5, 3], [0, 0]])
Y = np.array([1, -1, 1, -1])
EXPECTED = {"x1": [1.5, 0, 2.5, 0], "x2": [0, 1.234, 3, 0], "y": [1, -1, 1, -1]}
LIBSVM = "+1 1:1.5\n-1 2:1.234\n+1 1:2.5 2:3e0\n-1\n"


def matlab_bytes(**variables):
    savemat(stream := io.BytesIO(), variables, do_compression=True)
    return stream.getvalue()


FILES = {
    "libsvm": LIBSVM.encode(),
    "BOM, tabs and CRLF": LIBSVM.replace(" ", "\t").replace("\n", " \r\n").encode("utf-8-sig"),
    "comments": ("# a title\n\n" + LIBSVM.replace("\n", " # 99999:1\n")).encode(),
    "qid": LIBSVM.replace("1 ", "1 qid:7 ").encode(),
    "gz": gzip.compress(LIBSVM.encode()),
    "y as a row": matlab_bytes(X=X, y=Y),
    "y as a column": matlab_bytes(X=X, y=Y[:, None]),
    "letter case": matlab_bytes(x=X, Y=Y),
    "sparse": matlab_bytes(X=csc_array(X), y=csc_array(Y[:, None].astype(float))),
    "single": matlab_bytes(X=X.astype("float32"), y=Y),
    "transposed": matlab_bytes(X=X.T, y=Y),
    "other variables": matlab_bytes(Xval=X[:2], yval=Y[:2], X=X, y=Y, about="text"),
    "gz of MATLAB": gzip.compress(matlab_bytes(X=X, y=Y)),
}


@pytest.mark.parametrize("style", FILES)
def test_every_style_gives_the_same_table(style):
    table = read_file(FILES[style])
    assert list(table_values(table).items()) == list(EXPECTED.items())


@pytest.mark.parametrize("zero_based", [False, True])
def test_new_rows_need_neither_the_lowest_nor_the_highest_index(zero_based):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(60, 3)).round(2)
    features[0, [0, 2]] = 0
    stream = io.BytesIO()
    dump_svmlight_file(features, generator.integers(2, size=60), stream, zero_based=zero_based)
    data = stream.getvalue()
    first_line = data.partition(b"\n")[0]
    model = experiment_on_bytes(data).prediction.saved_model
    assert prediction_rows(first_line, model) == prediction_rows(data, model)[:2]

    table = read_file(data)
    formats = table.schema.column_formats
    test_set = read_by_schema(io.BytesIO(first_line), formats, table.names, LOCAL, lambda _: None)
    assert table_values(test_set) == {
        name: cells[:1] for name, cells in table_values(table).items()
    }


@pytest.mark.parametrize(
    "text", ["1 9:30\n0 10:45\n1 8:05\n", "7 9:30 17:00\n8 9:15 16:30\n", "1 1:05\n0 1:45\n"]
)
def test_times_are_not_libsvm(text):
    assert read_file(text).schema.layout.file_format == "text"


def test_values_that_could_be_minutes_are_libsvm():
    assert table_values(read_file("1 1:45 2:30\n0 1:23 2:41\n"))["x1"] == [45, 23]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (LIBSVM + "1 2:1 1:1\n", "LIBSVM file cannot be read"),
        (LIBSVM + "oops\n", "LIBSVM file cannot be read"),
        ("1,2 1:1\n2 2:1\n", "one number as its label"),
        (LIBSVM + "1 99999999999999:1\n", "limit of 5,000 columns"),
        (matlab_bytes(Theta1=X), "holds “Theta1”"),
        (matlab_bytes(X=X), "vector y"),
        (matlab_bytes(X=X, y=Y[:3]), "X is 4 × 2 and y is 1 × 3"),
        (matlab_bytes(X=X * 1j, y=Y), "real numbers"),
        (matlab_bytes(X=X, y=np.array(list("abab"), object)), "real numbers"),
        (matlab_bytes(X=csc_array((4, 10**6)), y=Y), "limit of 5,000 columns"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400), "version 7.3"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_says_why(data, message):
    with raises_user_error(message):
        read_file(data)


@pytest.mark.parametrize("style", ["libsvm", "transposed"])
def test_the_limit_on_cells_is_exact(style):
    assert read_file(FILES[style], limits=replace(HOSTED, cells=12)).row_count == 4
    with raises_user_error("11 cells"):
        read_file(FILES[style], limits=replace(HOSTED, cells=11))


def test_a_damaged_element_type_does_not_crash_scipy():
    savemat(stream := io.BytesIO(), {"X": X, "y": Y})
    tag_of_values = struct.pack("=II", 9, X.nbytes)
    with raises_user_error("damaged"):
        read_file(stream.getvalue().replace(tag_of_values, struct.pack("=II", 200, X.nbytes)))


def test_unused_variables_are_named():
    assert "not “Xval”, “yval” and “about”" in printed_notes(read_file(FILES["other variables"]))


@pytest.mark.parametrize("name", ["X", "Xtest"])
def test_matlab_rows_to_predict_need_no_labels(name):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(60, 2))
    data = matlab_bytes(X=features, y=generator.integers(2, size=60))
    model = experiment_on_bytes(data).prediction.saved_model
    assert len(prediction_rows(matlab_bytes(**{name: features[:5]}), model)[1:]) == 5
