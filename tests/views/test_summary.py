"""What `logreg fit` prints for Poisson and ordinal models."""

import json

import pytest
from scipy import stats

from logreg.views.summary import summary_as_json, summary_as_text
from tests.tables import RATING_LEVELS, accidents, experiment_on_table, ratings
from tests.views.explain.test_counts import quasi_poisson
from tests.views.explain.test_ordered_classes import ordered_logit, polarised_ratings


def ordinal_experiment(table, **settings):
    return experiment_on_table(table, target="rating", order=RATING_LEVELS, **settings)


def test_the_text_and_the_json_give_the_dispersion():
    reference = quasi_poisson()
    experiment = experiment_on_table(accidents(), target="crashes", exposure="years")
    assert f"The dispersion is {reference.scale:.2f}" in summary_as_text(experiment)
    final = summary_as_json(experiment)["final"]
    assert final["dispersion"] == pytest.approx(reference.scale)
    assert final["std_errors"]["speed"] == pytest.approx(reference.bse.speed)


def test_the_text_and_the_json_give_the_cutpoints_and_name_the_baseline():
    reference = ordered_logit()
    experiment = ordinal_experiment(ratings())
    text = summary_as_text(experiment)
    row = next(line.split() for line in text.splitlines() if "poor|fair" in line)
    expected = [reference.params["0/1"], reference.bse["0/1"]]
    assert list(map(float, row[1:3])) == pytest.approx(expected, abs=1e-3)
    assert "scikit-learn (multinomial)" in text
    assert "proportional odds" not in text.lower()
    errors = summary_as_json(experiment)["final"]["cutpoint_std_errors"]
    assert errors["poor|fair"] == pytest.approx(expected[1], abs=1e-3)


def test_a_failed_test_of_proportional_odds_is_a_note_and_is_in_the_json():
    experiment = ordinal_experiment(polarised_ratings())
    summary = json.loads(json.dumps(summary_as_json(experiment), allow_nan=False))
    (note,) = (note for note in summary["notes"] if "proportional odds assumption fails" in note)
    assert note.endswith("(--task)")
    assert f"- {note}" in summary_as_text(experiment)
    test = summary["final"]["proportional_odds_test"]
    assert test["p_value"] == pytest.approx(stats.chi2.sf(test["statistic"], test["df"]), abs=0)
    failing = [name for name, result in test["by_feature"].items() if result["p_value"] < 0.05]
    assert failing == ["venue"]


def test_a_penalised_ordinal_fit_has_no_test_and_says_why():
    summary = summary_as_json(ordinal_experiment(ratings(), l2=1.0))
    assert summary["final"]["proportional_odds_test"] is None
    assert summary["final"]["cutpoint_std_errors"] is None
    assert any(
        "cannot be tested, because the fit is penalised" in note for note in summary["notes"]
    )
