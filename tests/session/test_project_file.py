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
from logreg.session.project_file import (
    DOCUMENT_NAME,
    is_project_file,
    project_to_document,
    read_project,
    write_project,
)
from logreg.views.explain.model_comparison import pin_model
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


def packed(document, method=zipfile.ZIP_DEFLATED, **files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.writestr(DOCUMENT_NAME, json.dumps(document))
        for role, data in ({r: s.read() for r, s in PROJECT.files.items()} | files).items():
            archive.writestr(role, data)
    return Source("mine.logreg", stream.getvalue())


def test_it_comes_back_whole_under_any_name():
    source = Source("renamed.zip", write_project(PROJECT))
    assert is_project_file(source)
    assert not is_project_file(EXPERIMENT.source)
    found = read_project(source, HOSTED)
    assert project_to_document(found) == project_to_document(PROJECT)
    assert [each.read() for each in found.files.values()] == [
        each.read() for each in PROJECT.files.values()
    ]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_each_version_still_opens_whole(version):
    document = json.loads((FIXTURES / f"project_version_{version}.json").read_bytes())
    found = json.loads(json.dumps(project_to_document(read_project(packed(document), HOSTED))))
    assert found["settings"].items() >= document["settings"].items()
    assert found["pins"][0]["costs"] == document["pins"][0]["costs"]
    assert (found["case"], found["page"]) == ({"age": 70, "city": "Oslo"}, "explain")
    assert found["lesson"] == document.get("lesson", project_to_document(Project())["lesson"])
    for model, stated in zip(found["models"], document.get("models", []), strict=True):
        assert model.items() >= stated.items()


def test_the_command_fits_it_as_saved_and_options_change_it(capsys, tmp_path):
    (path := tmp_path / "mine.logreg").write_bytes(write_project(PROJECT))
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
    ("change", "said"),
    [
        ({"version": 5}, "newer logreg"),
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
    ],
)
def test_a_wrong_value_gets_a_message(change, said):
    with pytest.raises(UserError, match=said):
        read_project(packed(project_to_document(PROJECT) | change), HOSTED)


def test_any_damage_to_its_bytes_gets_a_message_or_does_no_harm():
    whole, random = write_project(PROJECT), np.random.default_rng(0)
    refused = 0
    for _ in range(300):
        data = bytearray(whole)
        # Half of the time in the directory, at the end.
        data[-random.integers(1, random.choice([200, len(whole)]))] = random.integers(256)
        try:
            found = read_project(Source("a.logreg", bytes(data)), HOSTED)
        except UserError:
            refused += 1
        else:
            assert project_to_document(found) == project_to_document(PROJECT)
    assert refused > 150
    with pytest.raises(UserError, match="cut short"):
        read_project(Source("a.logreg", whole[:-30]), HOSTED)


def test_it_keeps_to_the_limits_however_well_it_packs():
    with pytest.raises(UserError, match="limit of 10 MB"):
        read_project(
            packed(project_to_document(PROJECT), data=bytes(HOSTED.file_bytes + 1)), HOSTED
        )
    with pytest.raises(UserError, match="cannot be unpacked"):
        read_project(packed(project_to_document(PROJECT), zipfile.ZIP_BZIP2), HOSTED)


def test_an_option_that_repeats_the_project_changes_nothing(capsys, tmp_path):
    (path := tmp_path / "mine.logreg").write_bytes(write_project(PROJECT))
    assert main(["fit", str(path), "--json", "--target", "churn"]) == 0
    assert json.loads(capsys.readouterr().out)["positive"] == "no"


def test_the_dashboard_is_not_started_for_a_damaged_one(tmp_path):
    (path := tmp_path / "mine.logreg").write_bytes(b"PK")
    ended = subprocess.run([sys.executable, "-m", "logreg", path], capture_output=True, timeout=60)
    assert (ended.returncode, b"damaged" in ended.stderr) == (2, True)
