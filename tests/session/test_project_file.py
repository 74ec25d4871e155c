"""Project files open whole, in every version, and a damaged one gets a clear message."""

import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from logreg.cli import main
from logreg.common.errors import UserError
from logreg.common.limits import HOSTED
from logreg.common.source import Source
from logreg.session.lessons.custom import CustomLesson, CustomStep
from logreg.session.project import DATA, TEST, Project
from logreg.session.project_document import project_to_document, to_json_data
from logreg.session.project_file import (
    DOCUMENT_NAME,
    is_project_file,
    read_project,
    write_project,
)
from logreg.views.explain.pinned_models import pin_model
from logreg.views.train.comparisons import pin_run
from tests.tables import coefficients, customers, experiment_on_customers

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPERIMENT = experiment_on_customers(
    l2=2, positive="no", references=[("city", "Rome")], iterations=10
)
PROJECT = Project(
    {DATA: EXPERIMENT.source, TEST: Source("later.csv", customers(40, 1).to_csv().encode())},
    replace(EXPERIMENT.settings, tab="paper"),
    [pin_run(EXPERIMENT, EXPERIMENT.settings)],
    {"age": 70.0, "city": "Oslo"},
    page="explain",
    lesson=CustomLesson(
        "Week 3", (CustomStep(EXPERIMENT.settings, "data", "Why?", "Because."),), 1
    ),
    pinned_models=[
        pin_model(EXPERIMENT.with_settings(derive=[("size", "log(income)")], splines=["age"]))
    ],
)


def document_of(project):
    """Return a project's document as plain dictionaries and lists."""
    return to_json_data(project_to_document(project))


def make_project_file(document, method=zipfile.ZIP_DEFLATED, **files):
    """Return a project file with this document, and with PROJECT's files or else `files`."""
    contents = {role: source.read() for role, source in PROJECT.files.items()} | files
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.writestr(DOCUMENT_NAME, json.dumps(document))
        for role, data in contents.items():
            archive.writestr(role, data)
    return Source("mine.logreg", stream.getvalue())


def test_a_project_file_opens_whole_under_any_name():
    source = Source("renamed.zip", write_project(PROJECT))
    assert is_project_file(source)
    assert not is_project_file(EXPERIMENT.source)
    opened = read_project(source, HOSTED)
    assert document_of(opened) == document_of(PROJECT)
    assert [file.read() for file in opened.files.values()] == [
        file.read() for file in PROJECT.files.values()
    ]


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_each_version_still_opens_whole(version):
    document = json.loads((FIXTURES / f"project_version_{version}.json").read_bytes())
    opened = json.loads(json.dumps(document_of(read_project(make_project_file(document), HOSTED))))
    assert opened["settings"].items() >= document["settings"].items()
    assert opened["pins"][0]["costs"] == document["pins"][0]["costs"]
    assert (opened["case"], opened["page"]) == ({"age": 70, "city": "Oslo"}, "explain")
    assert opened["lesson"] == document.get("lesson", document_of(Project())["lesson"])
    for model, stored in zip(opened["models"], document.get("models", []), strict=True):
        assert model.items() >= stored.items()


def test_the_command_fits_it_as_saved_and_options_change_it(capsys, tmp_path):
    path = tmp_path / "mine.logreg"
    path.write_bytes(write_project(PROJECT))
    assert main(["fit", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["final"]["coefficients"] == pytest.approx(
        coefficients(EXPERIMENT.final_model.fit.model)
    )
    assert (result["test_rows"], result["run"]["iterations"]) == (40, 10)
    assert main(["fit", str(path), "--json", "--target", "income"]) == 0
    assert list(json.loads(capsys.readouterr().out)["final"]["coefficients"])[1] == "age"
    assert main(["fit", str(path), "--target", "nothing"]) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 6}, "newer logreg"),
        ({"settings": {"edits": [["x", "y", "z"]]}}, "damaged. An edit"),
        ({"version": "1"}, "damaged"),
        ({"settings": {"degree": 99}}, "damaged. Degree must be"),
        ({"settings": {"__class__": 1}}, "does not know"),
        ({"page": "../app"}, "damaged"),
        ({"case": {"age": [1]}}, "damaged"),
        ({"case": {"age": float("nan")}}, "damaged"),
        ({"files": {"data": "\ud800"}}, "damaged"),
        ({"files": {"data": "a.csv", "rows": "absent.csv"}}, "damaged"),
        ({"pins": [{}]}, "damaged"),
        ({"guesses": {"0": {"digest": "", "features": "age"}}}, "damaged"),
        ({"page": "train\n"}, "damaged"),
    ],
)
def test_a_wrong_value_gets_a_message(change, message):
    with pytest.raises(UserError, match=message):
        read_project(make_project_file(document_of(PROJECT) | change), HOSTED)


def test_any_damage_to_its_bytes_gets_a_message_or_does_no_harm():
    whole = write_project(PROJECT)
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(300):
        data = bytearray(whole)
        # Half of the time, damage the zip file's directory, which is at its end.
        data[-random.integers(1, random.choice([200, len(whole)]))] = random.integers(256)
        try:
            opened = read_project(Source("a.logreg", bytes(data)), HOSTED)
        except UserError:
            refused += 1
        else:
            assert document_of(opened) == document_of(PROJECT)
    assert refused > 150
    with pytest.raises(UserError, match="cut short"):
        read_project(Source("a.logreg", whole[:-30]), HOSTED)


def test_the_size_limits_apply_however_well_a_file_compresses():
    with pytest.raises(UserError, match="limit of 10 MB"):
        read_project(
            make_project_file(document_of(PROJECT), data=bytes(HOSTED.file_bytes + 1)), HOSTED
        )
    with pytest.raises(UserError, match="cannot be unpacked"):
        read_project(make_project_file(document_of(PROJECT), zipfile.ZIP_BZIP2), HOSTED)


def test_an_option_that_repeats_the_project_changes_nothing(capsys, tmp_path):
    path = tmp_path / "mine.logreg"
    path.write_bytes(write_project(PROJECT))
    assert main(["fit", str(path), "--json", "--target", "churn"]) == 0
    assert json.loads(capsys.readouterr().out)["positive"] == "no"


def test_the_dashboard_is_not_started_for_a_damaged_project(tmp_path):
    path = tmp_path / "mine.logreg"
    path.write_bytes(b"PK")
    process = subprocess.run(
        [sys.executable, "-m", "logreg", path], capture_output=True, timeout=60
    )
    assert (process.returncode, b"damaged" in process.stderr) == (2, True)
