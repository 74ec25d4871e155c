"""The `fit` and `predict` commands, their options, and their errors."""

import csv
import errno
import io
import json
import os
import shlex
import subprocess
import sys

import pytest

from logreg.cli import main
from logreg.reading import from_source
from tests.tables import customers


@pytest.fixture
def data_file(tmp_path):
    path = tmp_path / "customers.csv"
    customers().drop(columns=["tier", "spend"]).to_csv(path, index=False)
    return path


def fit_as_json(capsys, *arguments):
    """Run `logreg fit --json`, check that it succeeds silently, and return its parsed output."""
    assert main(["fit", *map(str, arguments), "--json"]) == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    return json.loads(printed.out, parse_constant=pytest.fail)


def test_options_reach_the_settings(capsys, data_file):
    options = (
        "--feature age --feature city --reference city Rome --interaction age city --positive no "
        "--test-size 0 --solver newton"
    )
    result = fit_as_json(capsys, data_file, *options.split())
    terms = ["intercept", "age", "city=Lyon", "city=Oslo", "age*city=Lyon", "age*city=Oslo"]
    assert list(result["final"]["coefficients"]) == terms
    assert result["run"]["coefficients"] == pytest.approx(result["final"]["coefficients"], rel=1e-4)
    assert result["positive"] == "no"
    assert result["test_rows"] == 0
    assert result["run"]["test_accuracy"] is None


def test_a_run_that_diverges_is_a_result(capsys, data_file):
    result = fit_as_json(capsys, data_file, "--target", "income", "--learning-rate", "1e12")
    assert result["run"]["status"] == "diverged"


def test_the_summary_names_the_positive_class_and_the_guess(capsys, data_file):
    assert main(["fit", str(data_file)]) == 0
    text = capsys.readouterr().out
    for expected in (
        "“yes” as the positive class",
        "guessed",
        "city=Oslo",
        "Converged",
        "Both reach the same fit.",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", [], "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), [], "not a table"),
        (b"x,y\n1,a\n5,a\n3,a\n", ["--target", "y"], "only one value"),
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


def test_saving_never_overwrites_the_data(data_file):
    before = data_file.read_bytes()
    assert main(["fit", str(data_file), "--save", str(data_file)]) == 2
    assert data_file.read_bytes() == before


def test_a_saved_model_predicts_as_the_final_fit(capsys, data_file, tmp_path):
    final = fit_as_json(capsys, data_file, "--save", tmp_path / "model.json")["final"]
    assert main(["predict", str(tmp_path / "model.json"), str(data_file)]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    correct = sum(row["prediction"] == row["churn"] for row in rows)
    assert correct / len(rows) == pytest.approx(final["accuracy"])


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("logreg.core", {"pandas", "sklearn", "scipy", "streamlit"}),
        ("logreg.cli", {"pandas", "sklearn", "scipy", "streamlit"}),
        ("logreg.views.predict.prediction_metrics", {"sklearn", "streamlit"}),
        ("logreg.views.summary", {"streamlit"}),
        ("logreg.export.predictions", {"plotly", "sklearn", "streamlit"}),
    ],
)
def test_an_import_does_not_load_slow_packages_that_it_does_not_need(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not absent & set(loaded.stdout.split())


@pytest.fixture
def model_file(capsys, data_file, tmp_path):
    fit_as_json(capsys, data_file, "--save", tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_failed_save_keeps_the_model_that_was_there(capsys, data_file, model_file, monkeypatch):
    def fail_as_if_disk_is_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = model_file.read_bytes()
    monkeypatch.setattr(os, "fsync", fail_as_if_disk_is_full)
    assert main(["fit", str(data_file), "--degree", "2", "--save", str(model_file)]) == 2
    assert "No space left" in capsys.readouterr().err
    assert (model_file.read_bytes(), set(model_file.parent.iterdir())) == (
        before,
        {data_file, model_file},
    )


def test_the_place_to_save_is_checked_before_the_file_is_read(capsys, tmp_path):
    assert main(["fit", "absent.csv", "--save", str(tmp_path / "no" / "model.json")]) == 2
    assert "Cannot write" in capsys.readouterr().err


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_an_interruption_gives_one_line(capsys, data_file, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(from_source, "read_table", fail)
    assert main(["fit", str(data_file)]) == status
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a POSIX shell")
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_full_or_closed_output_gives_one_line(data_file, model_file, redirection):
    command = shlex.join(
        [sys.executable, "-m", "logreg", "predict", str(model_file), str(data_file)]
    )
    process = subprocess.run(f"{command} {redirection}", shell=True, capture_output=True, text=True)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "Cannot write the output" in process.stderr


def test_predictions_in_a_file_are_marked_as_utf8_for_excel(model_file, tmp_path):
    rows, output = tmp_path / "rows.csv", tmp_path / "scored.csv"
    rows.write_text("who,age,income,city\nZoë,40,3500,Oslo\n", encoding="utf-8")
    assert main(["predict", str(model_file), str(rows), "--output", str(output)]) == 0
    assert output.read_bytes().startswith(b"\xef\xbb\xbfwho,")
    assert "Zoë" in output.read_text(encoding="utf-8")
    assert main(["predict", str(model_file), str(rows), "--output", str(rows)]) == 2


def test_choices_about_one_column_reach_the_reader(capsys, data_file):
    result = fit_as_json(
        capsys, data_file, "--missing-in", "age", "40", "--read-as", "city", "Rome", "Oslo"
    )
    assert result["rows_used"] == (customers().age != 40).sum() < 300
    assert list(result["final"]["coefficients"])[-2:] == ["income", "city=Oslo"]
    assert main(["fit", str(data_file), "--missing-in", "agee", "40"]) == 2
