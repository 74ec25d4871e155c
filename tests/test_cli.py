import csv
import io
import json
import subprocess
import sys

import pytest

from logreg.cli import main
from tests.tables import customers


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "customers.csv"
    customers().drop(columns=["tier", "spend"]).to_csv(path, index=False)
    return path


def fit(capsys, *arguments):
    assert main(["fit", *map(str, arguments), "--json"]) == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    return json.loads(printed.out, parse_constant=pytest.fail)


def test_options_reach_the_settings(capsys, file):
    result = fit(
        capsys, file, "--feature", "age", "--feature", "city", "--reference", "city", "Rome",
        "--interaction", "age", "city", "--positive", "no", "--test-size", "0",
        "--solver", "newton",
    )  # fmt: skip
    terms = ["intercept", "age", "city=Lyon", "city=Oslo", "age*city=Lyon", "age*city=Oslo"]
    assert list(result["final"]["coefficients"]) == terms
    assert result["run"]["coefficients"] == pytest.approx(result["final"]["coefficients"], rel=1e-4)
    assert (result["positive"], result["test_rows"], result["run"]["test_accuracy"]) == (
        "no",
        0,
        None,
    )


def test_a_run_that_diverges_is_a_result(capsys, file):
    result = fit(capsys, file, "--target", "income", "--learning-rate", "1e12")
    assert result["run"]["status"] == "diverged"


def test_the_summary_names_the_positive_class_and_the_guess(capsys, file):
    assert main(["fit", str(file)]) == 0
    text = capsys.readouterr().out
    for expected in ("“yes” as the positive class", "guessed", "city=Oslo", "Converged", "A tie"):
        assert expected in text


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", [], "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), [], "not a table"),
        (b"x,y\n1,a\n5,a\n3,a\n", ["--target", "y"], "one class"),
        (b"x,y\n7,a\n7,b\n7,a\n7,b\n7,a\n7,b\n", [], "no usable feature"),
        (b"x,y\n1,a\n5,b\n3,a\n", [], "Too few rows"),
        (b"x,y\n1,a\n5,b\n", ["--target", "z"], "no column “z”"),
        (b"x,y\n1,a\n5,b\n", ["--degree", "0"], "Degree"),
        (b"x,y\n1,a\n5,b\n", ["--solver", "magic"], "magic"),
        (b"x,y\n1,a\n5,b\n", ["--test-size", "0", "--solver", "adam", "--l1", "1"], "L1"),
    ],
)
def test_unusable_input_gets_one_message(capsys, tmp_path, content, options, cause):
    (tmp_path / "bad.csv").write_bytes(content)
    assert main(["fit", str(tmp_path / "bad.csv"), *options]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


def test_saving_never_overwrites_the_data(file):
    before = file.read_bytes()
    assert main(["fit", str(file), "--save", str(file)]) == 2
    assert file.read_bytes() == before


def test_a_saved_model_predicts_as_the_final_fit(capsys, file, tmp_path):
    final = fit(capsys, file, "--save", tmp_path / "model.json")["final"]
    assert main(["predict", str(tmp_path / "model.json"), str(file)]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    right = sum(row["prediction"] == row["churn"] for row in rows)
    assert right / len(rows) == pytest.approx(final["accuracy"])


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("logreg.core", {"pandas", "sklearn", "scipy", "streamlit"}),
        ("logreg.views.summary", {"streamlit"}),
    ],
)
def test_what_an_import_loads(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not absent & set(loaded.stdout.split())
