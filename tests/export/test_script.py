"""Tests that the exported script repeats the run, for every solver and every kind of input."""

import inspect
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from logreg.core import losses, solvers
from logreg.core.problem import Problem
from logreg.export.script import write_script
from logreg.fitting.solver_registry import SOLVERS
from tests.export.helpers import (
    AGE,
    ORDINAL_SETTINGS,
    POISSON_SETTINGS,
    TOWN,
    YEARS,
    awkward_counts,
    awkward_ratings,
)
from tests.export.runners import assert_script_repeats_run, extract_archive, run_coefficients
from tests.tables import (
    awkward_names_table,
    customers,
    doses,
    experiment_on_bytes,
    experiment_on_customers,
    experiment_on_table,
    frequency_table,
    towns,
    villages,
)


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (frequency_table(), {}),
        (doses(), {"solver": "sgd", "iterations": 3}),
        (villages(), {}),
        (
            customers().assign(
                city=lambda table: table.city.mask(table.index < 3),
                income=lambda table: table.income.mask(table.index < 9),
            ),
            {"target": "spend", "weight": "age", "fill": True},
        ),
    ],
)
def test_counts_weights_and_pooled_levels_are_repeated(table, settings, tmp_path):
    assert_script_repeats_run(experiment_on_table(table, **settings), tmp_path)


def test_the_script_runs_on_its_own(tmp_path):
    experiment = experiment_on_customers()
    extract_archive(experiment, tmp_path)
    process = subprocess.run(
        [sys.executable, "repeat_run.py"], cwd=tmp_path, capture_output=True, check=True
    )
    expected = run_coefficients(experiment)
    assert json.loads(process.stdout)["coefficients"] == pytest.approx(expected)
    assert "import logreg" not in write_script(experiment)
    rows = pd.read_csv(tmp_path / "rows.csv").set_index("line").sort_index()
    assert rows.split.value_counts().to_dict() == {"train": 201, "test": 99}
    assert rows.income.tolist() == customers().income.tolist()


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("solver", ["gd", "sgd", "momentum", "adam", "newton", "lbfgs"])
def test_every_solver_is_repeated_step_for_step(solver, target, tmp_path):
    assert_script_repeats_run(
        experiment_on_customers(target, solver=solver, iterations=3, l2=2, seed=5), tmp_path
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"degree": 3, "scaling": "minmax", "interactions": [("age", "city")]},
        {"intercept": False, "test_size": 0, "references": [("city", "Rome")]},
        {"intercept": False, "solver": "newton", "scaling": "none"},
        {"splines": ["age"], "interactions": [("age", "city")], "where": "income > 3000"},
        {"l1": 8, "l2": 1},
        {"l1": 8, "solver": "newton"},
        {"solver": "sgd", "learning_rate": 0.1, "batch_size": 7, "iterations": 4},
        {"solver": "lbfgs"},
        {"target": "tier", "positive": "b"},
    ],
)
def test_other_settings_are_repeated(settings, tmp_path):
    assert_script_repeats_run(experiment_on_customers(**settings), tmp_path)


@pytest.mark.parametrize(
    ("table", "defaults"),
    [(awkward_counts(), POISSON_SETTINGS), (awkward_ratings(), ORDINAL_SETTINGS)],
    ids=["poisson", "ordinal"],
)
@pytest.mark.parametrize(
    "settings",
    [
        *({"solver": solver, "iterations": 4, "l2": 2, "weight": "w"} for solver in SOLVERS),
        {},
        {"l1": 8, "count": "w"},
        {"l1": 8, "solver": "newton"},
        {"solver": "sgd", "learning_rate": 0.01, "iterations": 3},
        {"splines": [AGE], "interactions": [(AGE, TOWN)], "solver": "lbfgs", "iterations": 8},
    ],
    ids=str,
)
def test_poisson_and_ordinal_runs_are_repeated(table, defaults, settings, tmp_path):
    assert_script_repeats_run(experiment_on_table(table, **defaults | settings), tmp_path)


@pytest.mark.parametrize(
    "settings",
    [
        {"exposure": None},
        {"features": [AGE, YEARS]},
        {"derive": [("exposure", "w / 2")], "features": [AGE, "exposure"]},
        {"derive": [("half", "w / 2")], "exposure": "half"},
        {"intercept": False},
        {"start": [4, 3, 0, 0], "iterations": 30},  # so steep that the first steps are halved
    ],
    ids=str,
)
def test_every_kind_of_exposure_and_start_is_repeated(settings, tmp_path):
    experiment = experiment_on_table(awkward_counts(), **POISSON_SETTINGS | settings)
    assert_script_repeats_run(experiment, tmp_path)


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("form", ["text", "workbook"])
def test_a_run_on_an_untidy_file_is_repeated(form, fill, tmp_path):
    table = customers(80)[["age", "income", "city", "churn"]].astype(object)
    table.insert(1, "", None)
    table["grade"] = np.arange(80) % 3
    table.loc[3, "age"] = "ask 2"
    table.loc[5, "city"] = " OSLO"
    table.loc[6, "city"] = "NA"
    table.loc[7, "churn"] = None
    table.loc[len(table), ["age", "income"]] = "Total", round(table.income.sum(), 2)
    if form == "text":
        table["income"] = [f"{value:.2f} €".replace(".", ",") for value in table.income]
        data = ("Export\n\n" + table.to_csv(sep=";", index=False)).encode("utf-16")
    else:
        buffer = io.BytesIO()
        table.to_excel(buffer, index=False, startrow=2, startcol=1)
        data = buffer.getvalue()
    assert_script_repeats_run(
        experiment_on_bytes(data, target="churn", categorical=["grade"], fill=fill), tmp_path
    )


def test_names_from_the_file_are_never_run_as_code(tmp_path):
    assert_script_repeats_run(
        experiment_on_table(awkward_names_table(), target="**t**", iterations=20), tmp_path
    )


def test_coded_categories_are_repeated(tmp_path):
    assert_script_repeats_run(experiment_on_table(towns(400, 20), iterations=20), tmp_path)


def test_the_script_is_short_and_quotes_the_core():
    script = write_script(experiment_on_customers())
    for function in (losses.sigmoid, Problem.cost_and_gradient, solvers.gradient_descent):
        assert inspect.getsource(function) in script
    assert "softmax" not in script
    assert len(script.splitlines()) < 140
