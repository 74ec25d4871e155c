import contextlib
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from logreg.export.script import write_script
from tests.tables import awkward, coefficients, customers, on_bytes, on_customers, on_table


def check(experiment, tmp_path, monkeypatch):
    (tmp_path / "data").write_bytes(experiment.source.data)
    monkeypatch.setattr(sys, "argv", ["repeat_run.py", str(tmp_path / "data")])
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(write_script(experiment), {})
    result = json.loads(printed.getvalue())
    ours, theirs = (
        pd.json_normalize(each).iloc[0].to_dict()
        for each in (coefficients(experiment.model(experiment.run.theta)), result["coefficients"])
    )
    assert theirs == pytest.approx(ours, rel=1e-6, abs=1e-10)
    assert result["cost"] == pytest.approx(experiment.run.cost)


def test_the_script_runs_on_its_own(tmp_path):
    experiment = on_customers()
    (tmp_path / "table.csv").write_bytes(experiment.source.data)
    (tmp_path / "repeat_run.py").write_text(write_script(experiment), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "repeat_run.py"], cwd=tmp_path, capture_output=True, check=True
    )
    expected = coefficients(experiment.model(experiment.run.theta))
    assert json.loads(done.stdout)["coefficients"] == pytest.approx(expected)
    assert "import logreg" not in write_script(experiment)


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("solver", ["gd", "sgd", "momentum", "adam", "newton", "lbfgs"])
def test_every_solver_is_repeated_step_for_step(solver, target, tmp_path, monkeypatch):
    check(on_customers(target, solver=solver, iterations=3, l2=2, seed=5), tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "settings",
    [
        {"degree": 3, "scaling": "minmax", "interactions": [("age", "city")]},
        {"intercept": False, "test_size": 0, "references": [("city", "Rome")]},
        {"intercept": False, "solver": "newton", "scaling": "none"},
        {"l1": 8, "l2": 1},
        {"l1": 8, "solver": "newton"},
        {"solver": "sgd", "learning_rate": 0.1, "batch_size": 7, "iterations": 4},
        {"solver": "lbfgs"},
        {"target": "tier", "positive": "b"},
    ],
)
def test_other_settings(settings, tmp_path, monkeypatch):
    check(on_customers(**settings), tmp_path, monkeypatch)


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("form", ["text", "workbook"])
def test_an_untidy_file(form, fill, tmp_path, monkeypatch):
    table = customers(80)[["age", "income", "city", "churn"]].astype(object)
    table.insert(1, "", None)
    table["grade"] = np.arange(80) % 3
    table.loc[3, "age"], table.loc[5, "city"], table.loc[6, "city"], table.loc[7, "churn"] = (
        "ask 2",
        " OSLO",
        "NA",
        None,
    )
    table.loc[len(table), ["age", "income"]] = "Total", round(table.income.sum(), 2)
    if form == "text":
        table["income"] = [f"{value:.2f} €".replace(".", ",") for value in table.income]
        data = ("Export\n\n" + table.to_csv(sep=";", index=False)).encode("utf-16")
    else:
        table.to_excel(buffer := io.BytesIO(), index=False, startrow=2, startcol=1)
        data = buffer.getvalue()
    check(on_bytes(data, target="churn", categorical=["grade"], fill=fill), tmp_path, monkeypatch)


def test_users_text_stays_text(tmp_path, monkeypatch):
    check(on_table(awkward(), target="**t**", iterations=20), tmp_path, monkeypatch)
