"""These tests run a model's SQL, Python and spreadsheet formulas, which must agree with Predict."""

import csv
import io
import sqlite3
from datetime import date
from random import Random

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from logreg.common.errors import UserError
from logreg.export.scoring_code.writers import (
    cell_references,
    write_python,
    write_spreadsheet_formulas,
    write_sql,
)
from logreg.formulas.tokens import quote_name, quote_text
from tests import random_formulas
from tests.export.helpers import (
    AGE,
    LEVELS,
    ORDINAL_SETTINGS,
    PAY,
    POISSON_SETTINGS,
    TOWN,
    YEARS,
    awkward_counts,
    awkward_ratings,
    awkward_table,
    needs_program,
)
from tests.export.runners import calculate_workbooks, filled_workbook
from tests.reading.helpers import spss_or_stata_bytes
from tests.tables import (
    customers,
    experiment_on_bytes,
    experiment_on_table,
    nonlinear_table,
    prediction_rows,
    towns,
    villages,
)


def rows_with_changes(table, *changes):
    """Return a table's first rows, and a copy of one complete row for each change to its cells."""
    complete = table.dropna().iloc[-1].to_dict()
    rows = [*table.head(25).to_dict("records"), *(complete | change for change in changes)]
    return pd.DataFrame(rows, dtype=object)


def random_useful_formula(random, table):
    """Return a random formula whose value is defined in most rows of the table, and varies."""
    while True:
        text, evaluate = random_formulas.random_numeric_formula(random, 2)
        values = pd.Series(map(evaluate, table.to_dict("records")), dtype=float)
        if values.count() > 110 and values.std() > 0.1:
            return text


def awkward_cases():
    """Yield the name, experiment and rows to score of each model fitted to `awkward_table`."""
    changes = [{TOWN: town} for town in (None, "NA", "Paris", " o'hare {X} ", "*", "missing")]
    changes += [{AGE: age} for age in (None, "NA", 150, -4, 999, -9999)]
    changes += [{PAY: -999}]
    defaults = {"target": "churn", "features": [AGE, PAY, TOWN], "missing_in": [(PAY, "-999")]}
    south = ", ".join(quote_text(LEVELS[city]) for city in ("Lyon", "Rome"))
    formulas = {
        "derive": [
            ("size", f"log(`{PAY}` - 3000)"),
            ("band", "bands(size, 6, 7)"),
            ("place", f'when({quote_name(TOWN)} in ({south}), "south", {quote_name(TOWN)})'),
        ],
        "features": [AGE, "band", "place", "size"],
    }
    products = {"degree": 3, "interactions": [(AGE, TOWN)]}
    cuts = ", ".join(map(str, range(22, 78, 2)))
    many_bands = {"derive": [("band", f"bands({quote_name(AGE)}, {cuts})")], "features": ["band"]}
    for name, has_missing_values, settings in [
        ("plain", False, {}),
        ("filled", True, {"fill": True}),
        ("most common level", False, {"fill": True}),
        ("products", True, products | {"fill": True, "target": "spend"}),
        ("classes", False, {"target": "tier", "l2": 2.0}),
        ("spline", True, {"splines": [AGE], "interactions": [(AGE, TOWN)], "fill": True}),
        ("formulas", True, formulas),
        ("filled formulas", True, formulas | {"fill": True, "interactions": [("band", "place")]}),
        ("many bands", True, many_bands | {"fill": True, "l2": 1.0}),
    ]:
        table = awkward_table(has_missing_values)
        experiment = experiment_on_table(table, **defaults | settings)
        yield name, experiment, rows_with_changes(table, *changes)


def count_cases():
    """Yield the name, experiment and rows to score of Poisson models."""
    table = awkward_counts()
    changes = [{YEARS: years} for years in (None, "NA", "long", 0, -1, 0.001, 250, -999)]
    changes += [{AGE: None}, {AGE: 1e6}, {TOWN: "Paris"}]
    rows = rows_with_changes(table, *changes)
    months = [("months", f"12 * sqrt({quote_name(YEARS)})")]
    for name, settings in {
        "exposure": {},
        "no exposure": {"exposure": None},
        "filled exposure": {"fill": True, "features": [AGE, TOWN, YEARS]},
        "derived exposure": {"derive": months, "exposure": "months", "fill": True},
    }.items():
        yield name, experiment_on_table(table, **POISSON_SETTINGS | settings), rows


def ordinal_cases():
    """Yield the name, experiment and rows to score of ordinal models."""
    table = awkward_ratings()
    rows = rows_with_changes(table, {AGE: None}, {AGE: 1e5}, {AGE: -1e5}, {TOWN: "Paris"})
    for name, settings in {
        "ordinal": {},
        "ordinal spline": {"splines": [PAY], "interactions": [(AGE, TOWN)], "fill": True},
    }.items():
        yield name, experiment_on_table(table, **ORDINAL_SETTINGS | settings), rows


def level_cases():
    """Yield the name, experiment and rows to score of models with pooled or coded levels."""
    table = villages()
    rows = rows_with_changes(table, {"town": "v07"}, {"town": "New"}, {"town": None})
    yield "pooled", experiment_on_table(table, target="y"), rows

    table = nonlinear_table()
    table["gene"] = table.city.map({"Lyon": "AA", "Oslo": "Aa", "Rome": "aa"})
    table["code"] = table.index % 3
    table["other"] = np.roll(table.gene, 1)
    experiment = experiment_on_table(
        table,
        target="y",
        features=["gene", "code", "x", "same"],
        categorical=["code"],
        derive=[("same", "gene == other")],
    )
    yield "codes", experiment, rows_with_changes(table, {"code": 2.0}, {"code": 7})


def survey_cases():
    """Yield the name, experiment and rows to score of a model with tick boxes and value labels."""
    table = nonlinear_table()
    table["city"] = table.city.map({"Lyon": 1, "Oslo": 2, "Rome": 3}).mask(table.index < 9, 9)
    table["member"] = np.where(table.index % 3 == 0, "x", "")
    table["car"] = np.where(table.index % 4 == 0, 1, np.nan)
    labels = {"city": {1: "Lyon", 2: "Oslo", 3: "Rome", 9: "Refused"}}
    data = spss_or_stata_bytes(pyreadstat.write_sav, table, variable_value_labels=labels)
    changes = [{"city": city} for city in ("Oslo", "Refused", 7)] + [{"member": "NA"}]
    rows = rows_with_changes(table.assign(member=table.member.replace("", None)), *changes)
    yield "survey", experiment_on_bytes(data, target="y"), rows


def formula_cases():
    """Yield the name, experiment and rows to score of models with date and random formulas."""
    table = random_formulas.random_table(200)
    derive = [("m", "month(start)"), ("w", "weekday(end)")]
    settings = {"features": ["m", "w", "end"], "fill": True}
    yield "dates", experiment_on_table(table, target="y", derive=derive, **settings), table.head(60)
    for seed in range(24):
        random = Random(seed)
        derive = [(name, random_useful_formula(random, table)) for name in ("f0", "f1")]
        settings = {"features": ["f0", "f1", "b c"], "fill": seed % 2 == 0, "numeric": ["a"]}
        experiment = experiment_on_table(table, target="y", derive=derive, **settings)
        yield f"random {seed}", experiment, table.head(60)


CASES = {
    name: (experiment, rows)
    for name, experiment, rows in (
        *awkward_cases(),
        *count_cases(),
        *ordinal_cases(),
        *level_cases(),
        *survey_cases(),
        *formula_cases(),
    )
}


def count_outputs(target):
    return len(target.classes) if len(target.classes) > 2 else 1


def assert_matches_predict(name, results):
    """Check a case's results against those of Predict. None stands for no prediction."""
    experiment, rows = CASES[name]
    output_count = count_outputs(experiment.data.dataset.target)
    lines = prediction_rows(rows.to_csv(index=False), experiment.prediction.saved_model)[1:]
    # The outputs are just before the last column, which has the notes.
    expected = np.array(
        [[cell or "nan" for cell in line[-1 - output_count : -1]] for line in lines], float
    )
    assert np.isfinite(expected).sum() > 5
    actual = np.array(results, float).reshape(expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("is_all_text", [False, True], ids=["typed", "all text"])
def test_sql_matches_predict(name, is_all_text):
    experiment, rows = CASES[name]
    database = sqlite3.connect(":memory:")
    column_type = " TEXT" if is_all_text else ""
    columns = ('"' + column.replace('"', '""') + '"' + column_type for column in rows)
    database.execute(f"CREATE TABLE t ({', '.join(columns)})")
    cells = rows.map(lambda cell: cell.isoformat() if isinstance(cell, date) else cell)
    cells = cells.astype(object).where(cells.notna(), "" if is_all_text else None)
    placeholders = ", ".join("?" * rows.shape[1])
    database.executemany(f"INSERT INTO t VALUES ({placeholders})", cells.values.tolist())
    query = f"SELECT {write_sql(experiment.prediction.saved_model)} FROM t"
    assert_matches_predict(name, database.execute(query).fetchall())
    database.close()


def load_python_function(experiment):
    """Run the exported Python code, and return its `predict` function."""
    namespace = {}
    exec(write_python(experiment.prediction.saved_model), namespace)
    return namespace["predict"]


@pytest.mark.parametrize("name", CASES)
def test_python_matches_predict(name):
    experiment, rows = CASES[name]
    predict = load_python_function(experiment)
    target = experiment.data.dataset.target
    for records in (rows.to_dict("records"), csv.DictReader(io.StringIO(rows.to_csv(index=False)))):
        results = list(map(predict, records))
        if count_outputs(target) > 1:
            results = [
                [(result or {}).get(label) for label in target.classes] for result in results
            ]
        assert_matches_predict(name, results)


@pytest.fixture(scope="module")
def calculated_workbooks(tmp_path_factory):
    """Return a folder with the `filled_workbook` of each case, as LibreOffice calculates it."""
    books = {
        name: filled_workbook(experiment.prediction.saved_model, rows)
        for name, (experiment, rows) in CASES.items()
    }
    return calculate_workbooks(books, tmp_path_factory.mktemp("books"))


@needs_program("soffice")
@pytest.mark.parametrize("name", CASES)
def test_spreadsheet_formulas_match_predict(name, calculated_workbooks):
    _, rows = CASES[name]
    sheet = openpyxl.load_workbook(calculated_workbooks / f"{name}.xlsx", data_only=True).active
    _example, *results = sheet.iter_rows(min_row=2, min_col=rows.shape[1] + 1, values_only=True)
    assert_matches_predict(
        name, [[None if cell == "" else cell for cell in row] for row in results]
    )


def test_a_cell_that_only_predict_can_read_is_not_filled_as_missing():
    experiment, _ = CASES["filled"]
    predict = load_python_function(experiment)
    row = {AGE: None, PAY: 3000, TOWN: LEVELS["Lyon"]}
    assert predict(row) is not None
    assert predict(row | {AGE: "40,5"}) is None


def test_cell_references_count_the_empty_columns_too():
    experiment = experiment_on_bytes(
        b"a,,b,y\n" + b"".join(b"%d,,%d,%d\n" % (n % 7, n % 5, n % 2) for n in range(40))
    )
    references = cell_references(experiment.prediction.saved_model, experiment.data.table.header)
    assert references == {"a": "$A2", "b": "$C2"}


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
    assert load_python_function(experiment)({"age": 40}) > 0
