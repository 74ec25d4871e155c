"""These tests run the exported R and statsmodels scripts, which must repeat the final fit."""

import pytest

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
from tests.export.runners import assert_r_repeats_fit, assert_statsmodels_repeats_fit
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


def refit_scripts(name):
    table, settings = CASES[name]
    experiment = experiment_on_table(table, **settings)
    return RefitScripts(experiment.final_model.fit, experiment.data.dataset)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("name", sorted(CASES.keys() - {"firth", *WEIGHTED_ORDINAL_CASES}))
def test_the_statsmodels_script_repeats_the_fit(name, tmp_path):
    table, settings = CASES[name]
    assert_statsmodels_repeats_fit(experiment_on_table(table, **settings), tmp_path)


@pytest.mark.parametrize("name", WEIGHTED_ORDINAL_CASES)
def test_statsmodels_is_said_to_lack_weights_for_an_ordinal_model(name):
    scripts = refit_scripts(name)
    with pytest.raises(UserError, match="does not have weights for an ordinal model"):
        scripts.write_statsmodels()


@pytest.mark.parametrize(
    ("name", "family"),
    [("plain", "quasipoisson"), ("underdispersed", "poisson"), ("groups", "poisson")],
)
def test_the_r_script_is_quasipoisson_only_if_the_fit_is(name, family):
    scripts = refit_scripts(f"poisson, {name}")
    assert f"family = {family}," in scripts.write_r()


def test_the_statsmodels_script_drops_a_level_that_repeats_another_feature(tmp_path):
    table = nonlinear_table()
    table["north"] = (table.city == "Rome").map({True: "no", False: "yes"})
    table["id"] = table.index // 5
    settings = {"target": "y", "features": ["north", "city", "age"], "group": "id"}
    assert_statsmodels_repeats_fit(experiment_on_table(table, **settings), tmp_path)


@needs_program("Rscript")
@pytest.mark.parametrize("name", CASES)
def test_the_r_script_repeats_the_fit(name, tmp_path):
    table, settings = CASES[name]
    assert_r_repeats_fit(experiment_on_table(table, **settings), tmp_path)


@pytest.mark.parametrize("settings", [{"l2": 1.0}, {"intercept": False}])
def test_a_fit_that_no_script_can_repeat_gets_a_note(settings):
    experiment = experiment_on_table(nonlinear_table(), target="y", **settings)
    scripts = RefitScripts(experiment.final_model.fit, experiment.data.dataset)
    assert "call" in str(scripts.unavailable_note)
