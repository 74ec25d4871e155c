"""Each form of the model is run, and must give what Predict gives."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import zipfile
from datetime import date
from random import Random

import numpy as np
import openpyxl
import pandas as pd
import pytest

from logreg.analysis import inference
from logreg.common.errors import UserError
from logreg.export.refit_scripts import RefitScripts
from logreg.export.scoring_code.writers import (
    cell_references,
    write_python,
    write_spreadsheet_formulas,
    write_sql,
    write_workbook,
)
from logreg.formulas.tokens import quote_name, quote_text
from logreg.views.explain.explanation import ExplanationView
from tests import random_formulas
from tests.tables import (
    customers,
    doses,
    experiment_on_bytes,
    experiment_on_table,
    nonlinear_table,
    prediction_rows,
    towns,
    villages,
    visits,
)

AGE, TOWN, PAY = "a\"g'e {0}", "=to`wn]; --", "päy\\"
LEVELS = {"Lyon": "O'Hare {x}", "Oslo": '=SUM("Ö")*?', "Rome": "a\\  b,c"}


def needs(program):
    is_absent = not shutil.which(program) and not os.environ.get("CI")
    return pytest.mark.skipif(is_absent, reason=f"{program} is not installed")


def awkward(gaps=False):
    table = customers().assign(city=lambda t: t.city.map(LEVELS)).astype(object)
    for at, name in enumerate(["age", "city", "income"] * gaps):
        table.loc[table.index % 9 == at, name] = -999 if name == "income" else None
    return table.rename(columns={"age": AGE, "city": TOWN, "income": PAY})


def with_odd_rows(table, *cells):
    """Its first rows, and copies of one with a cell changed."""
    whole = table.dropna().iloc[-1].to_dict()
    return pd.DataFrame(
        [*table.head(25).to_dict("records"), *(whole | each for each in cells)], dtype=object
    )


def telling(random, table):
    """A random formula that is often defined, and varies."""
    while True:
        text, value = random_formulas.number(random, 2)
        values = pd.Series(map(value, table.to_dict("records")), dtype=float)
        if values.count() > 110 and values.std() > 0.1:
            return text


def cases():
    odd = [{TOWN: each} for each in (None, "NA", "Paris", " o'hare {X} ", "*", "missing")]
    odd += [{AGE: each} for each in (None, "NA", 150, -4, 999, -9999)] + [{PAY: -999}]
    usual = {"target": "churn", "features": [AGE, PAY, TOWN], "missing_in": [(PAY, "-999")]}
    south = ", ".join(quote_text(LEVELS[each]) for each in ("Lyon", "Rome"))
    shaped = {
        "derive": [
            ("size", f"log(`{PAY}` - 3000)"), ("band", "bands(size, 6, 7)"),
            ("place", f'when({quote_name(TOWN)} in ({south}), "south", {quote_name(TOWN)})'),
        ],
        "features": [AGE, "band", "place", "size"],
    }  # fmt: skip
    products = {"degree": 3, "interactions": [(AGE, TOWN)]}
    for name, gaps, changes in [
        ("plain", False, {}),
        ("filled", True, {"fill": True}),
        ("commonest", False, {"fill": True}),
        ("products", True, products | {"fill": True, "target": "spend"}),
        ("classes", False, {"target": "tier", "l2": 2.0}),
        ("spline", True, {"splines": [AGE], "interactions": [(AGE, TOWN)], "fill": True}),
        ("formulas", True, shaped),
        ("filled formulas", True, shaped | {"fill": True, "interactions": [("band", "place")]}),
    ]:
        table = awkward(gaps)
        yield name, experiment_on_table(table, **usual | changes), with_odd_rows(table, *odd)
    cuts = ", ".join(map(str, range(22, 78, 2)))
    changes = {
        "derive": [("band", f"bands({quote_name(AGE)}, {cuts})")],
        "features": ["band"],
        "l2": 1.0,
    }
    yield (
        "many bands",
        experiment_on_table(table, **usual | changes, fill=True),
        with_odd_rows(table, *odd),
    )
    table = villages()
    rows = with_odd_rows(table, {"town": "v07"}, {"town": "New"}, {"town": None})
    yield "pooled", experiment_on_table(table, target="y"), rows
    table = nonlinear_table().assign(
        gene=lambda t: t.city.map({"Lyon": "AA", "Oslo": "Aa", "Rome": "aa"}),
        code=lambda t: t.index % 3,
    )
    table["other"] = np.roll(table.gene, 1)
    settings = {"features": ["gene", "code", "x", "same"], "categorical": ["code"]}
    settings["derive"] = [("same", "gene == other")]
    yield (
        "codes",
        experiment_on_table(table, target="y", **settings),
        with_odd_rows(table, {"code": 2.0}, {"code": 7}),
    )
    table = random_formulas.rows(200)
    derive = [("m", "month(start)"), ("w", "weekday(end)")]
    yield (
        "dates",
        experiment_on_table(
            table, target="y", derive=derive, features=["m", "w", "end"], fill=True
        ),
        table.head(60),
    )
    for seed in range(24):
        random = Random(seed)
        derive = [(f"f{at}", telling(random, table)) for at in range(2)]
        settings = {"features": ["f0", "f1", "b c"], "fill": seed % 2 == 0, "numeric": ["a"]}
        yield (
            f"random {seed}",
            experiment_on_table(table, target="y", derive=derive, **settings),
            table.head(60),
        )


CASES = {name: (experiment, rows) for name, experiment, rows in cases()}


def check(name, found):
    experiment, rows = CASES[name]
    outputs = experiment.data.dataset.target.outputs
    lines = prediction_rows(rows.to_csv(index=False), experiment.prediction.saved_model)[1:]
    wanted = np.array(
        [[cell or "nan" for cell in line[-1 - outputs : -1]] for line in lines], float
    )
    assert np.isfinite(wanted).sum() > 5
    np.testing.assert_allclose(np.array(found, float).reshape(wanted.shape), wanted, 1e-8, 1e-10)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("is_imported", [False, True], ids=["typed", "all text"])
def test_sql(name, is_imported):
    (experiment, rows), database = CASES[name], sqlite3.connect(":memory:")
    columns = ('"' + each.replace('"', '""') + '"' + " TEXT" * is_imported for each in rows)
    database.execute(f"CREATE TABLE t ({', '.join(columns)})")
    cells = rows.map(lambda c: c.isoformat() if isinstance(c, date) else c).astype(object)
    cells = cells.where(cells.notna(), "" if is_imported else None)
    database.executemany(
        f"INSERT INTO t VALUES ({', '.join('?' * rows.shape[1])})", cells.values.tolist()
    )
    check(
        name,
        database.execute(
            f"SELECT {write_sql(experiment.prediction.saved_model)} FROM t"
        ).fetchall(),
    )
    database.close()


def python_function(experiment):
    exec(write_python(experiment.prediction.saved_model), scope := {})
    return scope["predict"]


@pytest.mark.parametrize("name", CASES)
def test_python(name):
    experiment, rows = CASES[name]
    predict, target = python_function(experiment), experiment.data.dataset.target
    for records in (rows.to_dict("records"), csv.DictReader(io.StringIO(rows.to_csv(index=False)))):
        found = list(map(predict, records))
        check(
            name,
            [[(p or {}).get(c) for c in target.classes] for p in found]
            if target.outputs > 1
            else found,
        )


@pytest.fixture(scope="module")
def calculated(tmp_path_factory):
    """Each workbook with its rows pasted in and its formulas filled down, by LibreOffice."""
    folder = tmp_path_factory.mktemp("books")
    for name, (experiment, rows) in CASES.items():
        given = experiment.prediction.saved_model, list(rows)
        book = openpyxl.load_workbook(
            io.BytesIO(write_workbook(*given, write_spreadsheet_formulas(*given)[0]))
        )
        sheet, width = book.active, rows.shape[1]
        assert [cell.value for cell in sheet[1][:width]] == list(rows)
        assert {cell.data_type for cell in sheet[1]} == {"s"}
        for line, row in enumerate(rows.where(rows.notna(), None).values.tolist(), start=3):
            for at, value in enumerate(row, start=1):
                cell = sheet.cell(line, at, value)
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
            for cell in sheet[2][width:]:
                filled = openpyxl.formula.translate.Translator(cell.value, cell.coordinate)
                sheet.cell(line, cell.column, filled.translate_formula(row_delta=line - 2))
        book.save(folder / f"{name}.xlsx")
    profile, books = f"-env:UserInstallation={(folder / 'profile').as_uri()}", folder.glob("*.xlsx")
    call = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([*call, *books], check=True, capture_output=True, timeout=300)
    return folder / "out"


@needs("soffice")
@pytest.mark.parametrize("name", CASES)
def test_spreadsheet(name, calculated):
    sheet = openpyxl.load_workbook(calculated / f"{name}.xlsx", data_only=True).active
    _, *found = sheet.iter_rows(min_row=2, min_col=CASES[name][1].shape[1] + 1, values_only=True)
    check(name, [[None if cell == "" else cell for cell in row] for row in found])


def test_a_cell_that_only_predict_can_read_is_not_filled_as_a_gap():
    predict = python_function(CASES["filled"][0])
    row = {AGE: None, PAY: 3000, TOWN: LEVELS["Lyon"]}
    assert predict(row) is not None
    assert predict(row | {AGE: "40,5"}) is None


def test_a_spreadsheets_formula_counts_the_empty_columns_too():
    experiment = experiment_on_bytes(
        b"a,,b,y\n" + b"".join(b"%d,,%d,%d\n" % (n % 7, n % 5, n % 2) for n in range(40))
    )
    assert cell_references(experiment.prediction.saved_model, experiment.data.table.header) == {
        "a": "$A2",
        "b": "$C2",
    }


def test_a_formula_too_long_for_a_cell_is_refused():
    table = towns(9000, 400)
    saved = experiment_on_table(table, target="y", unpooled=["town"], l2=1.0).prediction.saved_model
    with pytest.raises(UserError, match="8,192 characters"):
        write_spreadsheet_formulas(saved, list(table))


def test_formulas_that_double_at_each_step_are_refused_and_not_written_out():
    derive = [("c0", "age + 1"), *((f"c{n + 1}", f"(c{n} + c{n}) / 2") for n in range(45))]
    experiment = experiment_on_table(customers(), target="churn", derive=derive, features=["c45"])
    with pytest.raises(UserError, match="too large to write"):
        write_sql(experiment.prediction.saved_model)
    assert python_function(experiment)({"age": 40}) > 0


USUAL = {"target": "churn", "features": [AGE, PAY, TOWN]}
WEIGHTED = visits().assign(w=lambda t: t.index % 5 + 1)
REVIEWED = {
    "logistic": (awkward(True), USUAL | {"fill": True, "references": [(TOWN, LEVELS["Oslo"])]}),
    "products": (
        awkward(),
        USUAL | {"target": "spend", "degree": 2, "interactions": [(AGE, TOWN)]},
    ),
    "classes": (awkward(), USUAL | {"target": "tier"}),
    "spline": (
        nonlinear_table(),
        {"target": "y", "splines": ["age"], "where": "x < 2", "derive": [("if", "exp(x)")]},
    ),
    "pooled": (villages(), {"target": "y"}),
    "firth": (nonlinear_table(40), {"target": "y", "firth": True}),
    "trials": (doses(), {"target": "hit", "trials": "n"}),
    "counts": (
        WEIGHTED,
        {"target": "amount", "features": ["x"], "count": "w", "independent": True},
    ),
    "groups": (visits(), {"target": "y", "group": "id", "edits": [("-1", "y", "1")]}),
    "weights": (WEIGHTED, {"target": "y", "features": ["x"], "weight": "w", "independent": True}),
    "both": (WEIGHTED, {"target": "amount", "features": ["x"], "weight": "w", "group": "id"}),
    "through zero": (
        visits(),
        {"target": "y", "features": ["x"], "intercept": False, "scaling": "none"},
    ),
}


def unpacked(name, folder):
    table, settings = REVIEWED[name]
    experiment = experiment_on_table(table, **settings)
    calls = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    assert not calls.unavailable_note
    zipfile.ZipFile(io.BytesIO(calls.write_archive({}))).extractall(folder)
    return experiment, calls


def check_call(experiment, values, errors, log_likelihood):
    fit = experiment.final_model.fit
    if not fit.problem.clusters and not experiment.data.roles.row_roles.get("trials"):
        assert log_likelihood == pytest.approx(inference.fit_statistics(fit).log_likelihood)
    ours = np.c_[
        fit.model.coefficients.ravel(), ExplanationView(experiment).standard_errors.ravel()
    ]
    ours = ours[not fit.problem.has_intercept :]
    assert len(values) == len(ours)
    for value, error in ours[4:] if fit.model.encoding.splines else ours:  # in any order
        at = np.abs(np.array(values) - value).argmin()
        assert [values[at], errors[at]] == pytest.approx(
            [value, error], rel=2e-3 if fit.problem.output_count > 1 else 1e-4
        )


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("name", sorted(REVIEWED.keys() - {"firth"}))
def test_the_call_in_statsmodels_repeats_the_fit(name, tmp_path, monkeypatch):
    experiment, calls = unpacked(name, tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(calls.write_statsmodels(), scope := {})
    fit = scope["fit"]
    check_call(experiment, np.ravel(fit.params), np.ravel(scope.get("errors", fit.bse)), fit.llf)


def test_the_call_in_statsmodels_drops_a_level_that_repeats_another_feature(tmp_path, monkeypatch):
    table = nonlinear_table().assign(
        north=lambda t: (t.city == "Rome").map({True: "no", False: "yes"})
    )
    table["id"] = table.index // 5
    experiment = experiment_on_table(
        table, target="y", features=["north", "city", "age"], group="id"
    )
    calls = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    zipfile.ZipFile(io.BytesIO(calls.write_archive({}))).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(calls.write_statsmodels(), scope := {})
    check_call(experiment, np.ravel(scope["fit"].params), np.ravel(scope["errors"]), None)


@needs("Rscript")
@pytest.mark.parametrize("name", REVIEWED)
def test_the_call_in_r_repeats_the_fit(name, tmp_path):
    experiment, calls = unpacked(name, tmp_path)
    report = """if (!exists("errors")) errors <- sqrt(diag(vcov(fit)))
    write.csv(cbind(c(t(coef(fit))), errors, logLik(fit)), "found.csv", row.names = FALSE)"""
    (tmp_path / "fit.R").write_text(calls.write_r() + report)
    subprocess.run(["Rscript", "fit.R"], cwd=tmp_path, check=True, capture_output=True)
    values, errors, likelihoods = pd.read_csv(tmp_path / "found.csv").to_numpy().T
    check_call(experiment, values, errors, likelihoods[0])


@pytest.mark.parametrize("settings", [{"l2": 1.0}, {"intercept": False}])
def test_a_fit_that_no_call_repeats_gets_none(settings):
    experiment = experiment_on_table(nonlinear_table(), target="y", **settings)
    assert (
        "call" in RefitScripts(experiment.final_model.fit, experiment.data.dataset).unavailable_note
    )
