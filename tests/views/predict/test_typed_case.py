"""Tests the prediction for one typed case of a Poisson or an ordinal model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from logreg.common.errors import UserError
from logreg.model.file import write_model
from logreg.views.predict.typed_case import feature_contributions, predict_case
from tests.tables import RATING_LEVELS, accidents, experiment_on_table, final_coefficients, ratings
from tests.ui.helpers import error_banners, open_app, page_text, upload

POISSON = {"target": "crashes", "task": "poisson", "exposure": "years", "features": ["speed"]}
ORDINAL = {"target": "rating", "order": RATING_LEVELS, "features": ["price", "wait"]}


def poisson_model(**settings):
    return experiment_on_table(accidents(), **POISSON | settings).prediction.saved_model


@pytest.mark.parametrize("features", [["speed"], ["speed", "years"]])
@pytest.mark.parametrize("years", [0, 2.5])
def test_a_count_is_the_rate_times_the_exposure(features, years):
    table, case = accidents(), {"speed": 70, "years": years}
    formula = f"crashes ~ {' + '.join(features)}"
    fit = smf.glm(formula, table, family=sm.families.Poisson(), exposure=table.years).fit()
    (rate,) = fit.predict(pd.DataFrame([case]))
    tiles = predict_case(poisson_model(features=features), case).tiles
    shown = {tile.name: float(tile.value) for tile in tiles}
    expected = {"Expected crashes": rate * years, "Rate of crashes": rate}
    assert shown == pytest.approx(expected, rel=1e-4)


def test_a_case_needs_a_valid_exposure():
    with pytest.raises(UserError, match="cannot be negative"):
        predict_case(poisson_model(), {"speed": 70, "years": -1})
    saved = poisson_model(derive=[("root", "sqrt(years)")], exposure="root", fill=True)
    with pytest.raises(UserError, match="exposure “root” is missing or not defined"):
        predict_case(saved, {"speed": 70, "years": -1})


def test_ordered_levels_are_shown_in_their_order():
    saved = experiment_on_table(ratings(), **ORDINAL).prediction.saved_model
    predicted, *probabilities = predict_case(saved, {"price": 60, "wait": 1}).tiles
    assert predicted.value == RATING_LEVELS[-1]
    assert [tile.name.split()[-1] for tile in probabilities] == list(RATING_LEVELS)


def test_a_contribution_is_the_change_in_the_log_odds_of_a_higher_level():
    experiment = experiment_on_table(ratings(), **ORDINAL)
    case, slopes = np.array([50.0, 5.0]), final_coefficients(experiment)
    expected = (case - ratings()[["price", "wait"]].mean()) * [slopes["price"], slopes["wait"]]
    contributions = feature_contributions(experiment.prediction.saved_model, case)
    assert contributions[:, 0] == pytest.approx(expected.to_numpy())


def test_the_page_asks_for_the_exposure_of_a_loaded_model():
    model = write_model(poisson_model()).encode()
    app = upload(open_app("predict", upload="1"), model, "model.json", "A model")
    assert "Rate of crashes" in page_text(app)
    (field,) = (field for field in app.number_input if "years" in field.label)
    assert "Exposure" in field.label
    (banner,) = error_banners(field.set_value(-1.0).run())
    assert "cannot be negative" in banner


@pytest.mark.parametrize(
    ("table", "settings"), [(accidents(), POISSON), (ratings(), ORDINAL)], ids=["counts", "levels"]
)
def test_a_converged_run_on_all_rows_predicts_as_the_final_model_does(table, settings):
    prediction = experiment_on_table(table, **settings, test_size=0, solver="newton").prediction
    case = {name: table[name][0] for name in prediction.saved_run.inputs}
    run, final = (
        predict_case(saved, case) for saved in (prediction.saved_run, prediction.saved_model)
    )
    assert run.tiles == final.tiles
