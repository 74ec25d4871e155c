"""Runs exported scripts and workbooks, and compares what they give with the experiment."""

import contextlib
import io
import json
import runpy
import subprocess
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from logreg.analysis import inference
from logreg.export.refit_scripts import RefitScripts
from logreg.export.scoring_code.writers import write_spreadsheet_formulas, write_workbook
from logreg.export.script import write_script_archive
from tests.tables import coefficients

# These follow the intercept or the cutpoints, and a script has all of those in another basis.
SPLINE_COLUMNS = 3
SAVE_R_RESULTS = """if (!exists("errors")) errors <- sqrt(diag(vcov(fit)))
if (!exists("estimate")) estimate <- na.omit(c(t(coef(fit))))
write.csv(cbind(estimate, errors, logLik(fit)), "results.csv", row.names = FALSE)"""


def extract_archive(experiment, folder):
    zipfile.ZipFile(io.BytesIO(write_script_archive(experiment))).extractall(folder)


def run_coefficients(experiment):
    """Return the coefficients, in the file's units, at which the experiment's run ended."""
    return coefficients(experiment.training.model_with(experiment.training.run.theta))


def flatten(nested):
    """Return a dictionary of dictionaries as one dictionary, with keys such as "b.age"."""
    return pd.json_normalize(nested).iloc[0].to_dict()


def assert_script_repeats_run(experiment, folder):
    """Export the script to `folder`, run it, and compare its results with those of the run."""
    extract_archive(experiment, folder)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(folder / "repeat_run.py"))
    result = json.loads(printed.getvalue())
    expected = flatten(run_coefficients(experiment))
    assert flatten(result["coefficients"]) == pytest.approx(expected, rel=1e-6, abs=1e-10)
    assert result["cost"] == pytest.approx(experiment.training.run.cost)
    model = experiment.training.model_with(experiment.training.run.theta)
    assert result.get("cutpoints", {}) == pytest.approx(model.label_by_cutpoint(model.cutpoints))


def assert_same_fit(experiment, estimates, errors, log_likelihood):
    """Check a script's results against the final fit. Its terms may be in any order."""
    fit = experiment.final_model.fit
    is_quasi = fit.problem.loss.predicts_counts and inference.has_estimated_dispersion(fit)
    if not (fit.problem.clusters or is_quasi or experiment.data.roles.row_roles.get("trials")):
        assert log_likelihood == pytest.approx(inference.fit_statistics(fit).log_likelihood)
    covariance = inference.covariance_matrix(fit)
    expected = np.column_stack(
        [fit.model.coefficients.ravel(), inference.standard_errors(fit, covariance).ravel()]
    )
    constant_count = 1
    if fit.problem.loss.has_ordered_classes:
        cutpoints = inference.estimate_cutpoints(fit, covariance)
        expected = np.vstack([np.hstack([cutpoints.value, cutpoints.standard_error]), expected[1:]])
        constant_count = len(cutpoints.value)
    if not fit.problem.has_intercept:
        expected = expected[1:]
    assert len(estimates) == len(expected)
    if fit.model.encoding.splines:
        expected = expected[constant_count + SPLINE_COLUMNS :]
    tolerance = 2e-3 if fit.problem.output_count > 1 else 1e-4
    for estimate, error in expected:
        nearest = np.abs(np.array(estimates) - estimate).argmin()
        actual = [estimates[nearest], errors[nearest]]
        assert actual == pytest.approx([estimate, error], rel=tolerance)


def extract_refit_rows(experiment, folder):
    """Unpack the final fit's rows.csv into the folder, and return its scripts."""
    scripts = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    assert not scripts.unavailable_note
    zipfile.ZipFile(io.BytesIO(scripts.write_archive({}))).extractall(folder)
    return scripts


def assert_statsmodels_repeats_fit(experiment, folder):
    scripts, variables = extract_refit_rows(experiment, folder), {}
    with contextlib.chdir(folder):
        exec(scripts.write_statsmodels(), variables)
    fit = variables["fit"]
    estimates, errors = variables.get("estimate", fit.params), variables.get("errors", fit.bse)
    assert_same_fit(experiment, np.ravel(estimates), np.ravel(errors), fit.llf)


def assert_r_repeats_fit(experiment, folder):
    (folder / "fit.R").write_text(extract_refit_rows(experiment, folder).write_r() + SAVE_R_RESULTS)
    subprocess.run(["Rscript", "fit.R"], cwd=folder, check=True, capture_output=True)
    estimates, errors, log_likelihoods = pd.read_csv(folder / "results.csv").to_numpy().T
    assert_same_fit(experiment, estimates, errors, log_likelihoods[0])


def filled_workbook(saved_model, rows):
    """Return the exported workbook, with the rows pasted in and the formulas filled down."""
    header = list(rows)
    formulas = write_spreadsheet_formulas(saved_model, header).by_column
    book = openpyxl.load_workbook(io.BytesIO(write_workbook(saved_model, header, formulas)))
    sheet = book.active
    assert [cell.value for cell in sheet[1][: len(header)]] == header
    assert {cell.data_type for cell in sheet[1]} == {"s"}
    for line, row in enumerate(rows.where(rows.notna(), None).values.tolist(), start=3):
        for column, value in enumerate(row, start=1):
            cell = sheet.cell(line, column, value)
            if isinstance(value, str):
                cell.data_type = "s"
        for cell in sheet[2][len(header) :]:
            translator = openpyxl.formula.translate.Translator(cell.value, cell.coordinate)
            sheet.cell(line, cell.column, translator.translate_formula(row_delta=line - 2))
    return book


def calculate_workbooks(books, folder):
    """Have LibreOffice calculate these workbooks, by name, and return the folder of the results."""
    for name, book in books.items():
        book.save(folder / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([*command, *folder.glob("*.xlsx")], check=True, capture_output=True, timeout=300)
    return folder / "out"
