"""These tests run the exported R and statsmodels scripts, which must repeat the final fit."""

import io
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest

from logreg.analysis import inference
from logreg.common.errors import UserError
from logreg.export.refit_scripts import RefitScripts
from logreg.formulas.tokens import quote_name, quote_text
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
from tests.tables import doses, experiment_on_table, nonlinear_table, villages, visits

DEFAULTS = {"target": "churn", "features": [AGE, PAY, TOWN]}
WEIGHTED = visits().assign(w=lambda table: table.index % 5 + 1)
# Each case is a table and its settings.
CASES = {
    "logistic": (
        awkward_table(has_missing_values=True),
        DEFAULTS | {"fill": True, "references": [(TOWN, LEVELS["Oslo"])]},
    ),
    "products": (
        awkward_table(),
        DEFAULTS | {"target": "spend", "degree": 2, "interactions": [(AGE, TOWN)]},
    ),
    "classes": (awkward_table(), DEFAULTS | {"target": "tier"}),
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
VARIANTS = {
    "plain": {},
    "counts": {"count": "w"},
    "weights": {"weight": "w"},
    "groups": {"group": "site"},
    "groups and counts": {"group": "site", "count": "w"},
    "groups and weights": {"group": "site", "weight": "w"},
    "spline": {"splines": [AGE]},
    "products": {"degree": 2, "interactions": [(AGE, TOWN)]},
    "one term": {"features": [AGE]},
    "repeated term": {
        "derive": [
            ("first", f'when({quote_name(TOWN)} == {quote_text(LEVELS["Rome"])}, "b", "a")')
        ],
        "features": ["first", TOWN, AGE],
        "group": "site",
    },
}
for variant, changes in VARIANTS.items():
    CASES[f"poisson, {variant}"] = awkward_counts(), POISSON_SETTINGS | changes
    CASES[f"ordinal, {variant}"] = awkward_ratings(), ORDINAL_SETTINGS | changes
CASES |= {
    "poisson, no exposure": (awkward_counts(), POISSON_SETTINGS | {"exposure": None}),
    "poisson, exposure as feature": (
        awkward_counts(),
        POISSON_SETTINGS | {"features": [AGE, YEARS]},
    ),
    "poisson, underdispersed": (
        awkward_counts().assign(crashes=lambda table: (table[YEARS] * table[AGE] / 50).round()),
        POISSON_SETTINGS,
    ),
}
WEIGHTED_ORDINAL_CASES = ["ordinal, weights", "ordinal, groups and weights"]
# These follow the intercept or the cutpoints, and a script has all of those in another basis.
SPLINE_COLUMNS = 3


def export_to_folder(table, settings, folder):
    """Fit a model, unpack its rows.csv into the folder, and return the experiment and scripts."""
    experiment = experiment_on_table(table, **settings)
    scripts = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    assert not scripts.unavailable_note
    zipfile.ZipFile(io.BytesIO(scripts.write_archive({}))).extractall(folder)
    return experiment, scripts


def run_statsmodels(scripts):
    """Run the Python script in the current folder, and return its variables."""
    namespace = {}
    exec(scripts.write_statsmodels(), namespace)
    return namespace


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


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("name", sorted(CASES.keys() - {"firth", *WEIGHTED_ORDINAL_CASES}))
def test_the_statsmodels_script_repeats_the_fit(name, tmp_path, monkeypatch):
    experiment, scripts = export_to_folder(*CASES[name], tmp_path)
    monkeypatch.chdir(tmp_path)
    variables = run_statsmodels(scripts)
    fit = variables["fit"]
    estimates, errors = variables.get("estimate", fit.params), variables.get("errors", fit.bse)
    assert_same_fit(experiment, np.ravel(estimates), np.ravel(errors), fit.llf)


@pytest.mark.parametrize("name", WEIGHTED_ORDINAL_CASES)
def test_statsmodels_is_said_to_lack_weights_for_an_ordinal_model(name, tmp_path):
    _, scripts = export_to_folder(*CASES[name], tmp_path)
    with pytest.raises(UserError, match="does not have weights for an ordinal model"):
        scripts.write_statsmodels()


@pytest.mark.parametrize(
    ("name", "family"),
    [("plain", "quasipoisson"), ("underdispersed", "poisson"), ("groups", "poisson")],
)
def test_the_r_script_is_quasipoisson_only_if_the_fit_is(name, family, tmp_path):
    _, scripts = export_to_folder(*CASES[f"poisson, {name}"], tmp_path)
    assert f"family = {family}," in scripts.write_r()


def test_the_statsmodels_script_drops_a_level_that_repeats_another_feature(tmp_path, monkeypatch):
    table = nonlinear_table()
    table["north"] = (table.city == "Rome").map({True: "no", False: "yes"})
    table["id"] = table.index // 5
    settings = {"target": "y", "features": ["north", "city", "age"], "group": "id"}
    experiment, scripts = export_to_folder(table, settings, tmp_path)
    monkeypatch.chdir(tmp_path)
    variables = run_statsmodels(scripts)
    estimates = np.ravel(variables["fit"].params)
    assert_same_fit(experiment, estimates, np.ravel(variables["errors"]), log_likelihood=None)


@needs_program("Rscript")
@pytest.mark.parametrize("name", CASES)
def test_the_r_script_repeats_the_fit(name, tmp_path):
    experiment, scripts = export_to_folder(*CASES[name], tmp_path)
    save_results = """if (!exists("errors")) errors <- sqrt(diag(vcov(fit)))
    if (!exists("estimate")) estimate <- na.omit(c(t(coef(fit))))
    write.csv(cbind(estimate, errors, logLik(fit)), "results.csv", row.names = FALSE)"""
    (tmp_path / "fit.R").write_text(scripts.write_r() + save_results)
    subprocess.run(["Rscript", "fit.R"], cwd=tmp_path, check=True, capture_output=True)
    estimates, errors, log_likelihoods = pd.read_csv(tmp_path / "results.csv").to_numpy().T
    assert_same_fit(experiment, estimates, errors, log_likelihoods[0])


@pytest.mark.parametrize("settings", [{"l2": 1.0}, {"intercept": False}])
def test_a_fit_that_no_script_can_repeat_gets_a_note(settings):
    experiment = experiment_on_table(nonlinear_table(), target="y", **settings)
    scripts = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    assert "call" in str(scripts.unavailable_note)
