"""The Explain page for an ordinal model, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from logreg.analysis import proportional_odds
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.explain.proportional_odds import ProportionalOddsView
from tests.tables import RATING_LEVELS, experiment_on_table, notes_text, ratings
from tests.ui.helpers import click, open_app, page_text, session_of, upload

RATINGS = ratings()
X = RATINGS[["price", "wait"]].assign(
    cafe=1.0 * (RATINGS.venue == "cafe"), diner=1.0 * (RATINGS.venue == "diner")
)


def experiment_on(table=RATINGS, **settings):
    return experiment_on_table(table, target="rating", order=RATING_LEVELS, **settings)


def ordered_logit():
    codes = RATINGS.rating.map(RATING_LEVELS.index)
    return OrderedModel(codes, X, distr="logit").fit(method="newton", disp=0)


def polarised_ratings(rows=600):
    """Return ratings in which a cafe gets only the extremes, so its odds are not proportional."""
    table = ratings(rows)
    is_moved = (table.venue == "cafe") & (table.index % 5 > 0)
    extremes = table.rating.replace({"fair": "poor", "good": "excellent"})
    return table.assign(rating=table.rating.mask(is_moved, extremes))


def test_each_term_has_one_odds_ratio_and_there_is_no_intercept():
    reference = ordered_logit()
    ratio, low, high = np.exp([reference.params.cafe, *reference.conf_int().loc["cafe"]])
    explanation = ExplanationView(experiment_on())
    table = explanation.coefficient_table().set_index("Term")
    assert list(table.index) == [
        "price",
        "wait",
        "venue=bar (reference)",
        "venue=cafe",
        "venue=diner",
    ]
    shown = table.loc["venue=cafe", ["Odds ratio", "95% low", "95% high"]]
    assert list(shown) == pytest.approx([ratio, low, high], rel=1e-3)
    wait = next(statement for statement in explanation.statements if statement.features == (1,))
    change = 1 - np.exp(reference.params.wait)
    assert f"{change:.0%} lower odds of a higher level of rating" in str(wait.sentence)


def test_the_cutpoints_have_the_signs_of_polr():
    reference = ordered_logit()
    table = ExplanationView(experiment_on()).cutpoint_table().data
    assert list(table.Cutpoint) == ["poor|fair", "fair|good", "good|excellent"]
    expected = reference.model.transform_threshold_params(reference.params)[1:-1]
    assert list(table.Estimate) == pytest.approx(expected, abs=1e-4)
    first_interval = reference.conf_int().iloc[X.shape[1]]  # later ones are of the gaps
    assert list(table.loc[0, ["95% low", "95% high"]]) == pytest.approx(first_interval, abs=1e-3)


@pytest.mark.parametrize(("degree", "offset"), [(1, 0), (6, 1e5)])
def test_the_equations_give_the_cumulative_probabilities(degree, offset):
    table = RATINGS[["price", "wait"]] + [offset, 0]
    experiment = experiment_on(table.assign(rating=RATINGS.rating), degree=degree, l2=0.1)
    lines = ExplanationView(experiment).equation.replace("×", "*").replace("^", "**").splitlines()
    variables = dict(table.items())
    for definition in reversed(lines[3:]):
        name, formula = definition.split(" = ")
        variables[name] = eval(formula, variables)
    expected = experiment.final_model.fit.model.predict(table.to_numpy()).cumsum(axis=1)
    for index, line in enumerate(lines[:3]):
        left, right = line.split(" = ")
        assert left == f"log-odds(rating ≤ {RATING_LEVELS[index]})"
        assert list(expit(eval(right, variables))) == pytest.approx(expected[:, index], abs=1e-3)


def test_marginal_effects_table_one_and_curves_have_every_level_in_order():
    explanation = ExplanationView(experiment_on())
    tables = PaperView(explanation).tables()
    cafe = tables["differences"].data.query("Feature == 'venue=cafe'")
    expected = ordered_logit().predict(X.assign(cafe=1.0, diner=0.0)).mean()
    assert tuple(cafe.Class) == RATING_LEVELS
    assert list(cafe.To) == [f"{share:.1%}" for share in expected]
    assert list(tables["table-1"].data)[2:] == [f"rating = {level}" for level in RATING_LEVELS]
    assert "Events" not in tables["paper"].data
    traces = NonlinearityView(explanation).curve_chart(0).figure["data"]
    assert tuple(trace["name"] for trace in traces if "curve" in trace["uid"]) == RATING_LEVELS


def test_events_per_term_are_those_of_the_most_even_cutpoint():
    counts = [40, 30, 27, 3]
    table = RATINGS[:100].assign(rating=np.repeat(RATING_LEVELS, counts))
    fit_table = ChecksView(experiment_on(table, features=("price", "wait"))).fit_table()
    assert float(fit_table.set_index("Measure").Value["Events per term"]) == counts[0] / 2


def test_proportional_odds_that_hold_are_tested_without_a_warning():
    experiment = experiment_on()
    table = ChecksView(experiment).tables()["proportional-odds"].data.set_index("Tested")
    assert table["Degrees of freedom"].to_dict() == {
        "Whole model": 8,
        "price": 2,
        "wait": 2,
        "venue": 4,
    }
    assert ExplanationView(experiment).warnings == []


def test_a_failed_test_names_the_feature_and_one_click_fits_the_multinomial_model():
    app = upload(open_app("explain"), polarised_ratings().to_csv(index=False).encode())
    session_of(app).update_settings(target="rating")
    assert "the odds ratios of “venue” differ" in page_text(app.run())
    text = page_text(click(app, "Fit the multinomial model"))
    assert "Multinomial regression" in text
    assert "proportional odds" not in text


@pytest.mark.parametrize(
    ("table", "settings", "reason"),
    [
        (RATINGS, {"l2": 1.0}, "the fit is penalised"),
        (RATINGS.query("venue != 'cafe' or rating != 'poor'"), {}, "too few cases"),
    ],
)
def test_the_reason_is_given_when_there_is_no_test(table, settings, reason):
    checked = ChecksView(experiment_on(table, **settings)).tables()["proportional-odds"]
    assert checked.data.empty
    assert reason in checked.caption


def test_a_large_file_is_tested_on_a_sample_unless_that_loses_a_rare_level(monkeypatch):
    monkeypatch.setattr(proportional_odds, "MAX_ROWS", 1000)
    table = polarised_ratings(20_000)
    view = ProportionalOddsView(experiment_on(table))
    assert "random sample of 1,000 rows" in view.table().caption
    assert "“venue”" in notes_text([view.warning])

    kiosk = pd.DataFrame({"price": 30, "wait": 10, "venue": "kiosk", "rating": RATING_LEVELS})
    with_rare_level = experiment_on(pd.concat([table, kiosk]), unpooled=("venue",))
    assert ProportionalOddsView(with_rare_level).result.sample_size == 0
