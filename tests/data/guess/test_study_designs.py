"""Binomial data, follow-up times and matched sets are recognised, and their look-alikes are not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from logreg.common.errors import UserError
from tests.tables import (
    customers,
    dataset_of,
    doses,
    experiment_on_table,
    experiment_with_test_file,
    final_coefficients,
    notes_text,
    roles_of,
    take_action,
)

DOSE, TRIALS, EVENTS = (doses()[name] for name in ("dose", "n", "hit"))
BINOMIAL_COLUMNS = {
    "dead and alive": {"dead": EVENTS, "alive": TRIALS - EVENTS},
    "non-events first": {"failures": TRIALS - EVENTS, "successes": EVENTS},
    "a negated name": {"hatched": EVENTS, "not hatched": TRIALS - EVENTS},
    "applications": {"applications": TRIALS, "awards": EVENTS},
    "both and their total": {"admit": EVENTS, "reject": TRIALS - EVENTS, "applications": TRIALS},
    "Chinese": {"死亡数": EVENTS, "存活数": TRIALS - EVENTS},
    "a rounded proportion": {"n": TRIALS, "p": (EVENTS / TRIALS).round(3)},
    "a percentage": {"total": TRIALS, "v": (100 * EVENTS / TRIALS).round(1).astype(str) + "%"},
    "a total of any name": {"beetles": TRIALS, "v": EVENTS / TRIALS},
}


@pytest.mark.parametrize("columns", BINOMIAL_COLUMNS.values(), ids=BINOMIAL_COLUMNS)
def test_binomial_data_gives_the_binomial_model(columns):
    outcomes = np.column_stack([EVENTS, TRIALS - EVENTS])
    intercept, slope = sm.GLM(outcomes, sm.add_constant(DOSE), sm.families.Binomial()).fit().params
    experiment = experiment_on_table(pd.DataFrame({"dose": DOSE} | columns))
    assert final_coefficients(experiment) == pytest.approx({"intercept": intercept, "dose": slope})


@pytest.mark.parametrize("columns", BINOMIAL_COLUMNS.values(), ids=BINOMIAL_COLUMNS)
def test_a_test_file_of_binomial_data_has_all_its_cases(columns):
    table = pd.DataFrame({"dose": DOSE} | columns)
    cases = experiment_with_test_file(table, table).data.split.test.cases
    assert (cases.counts.sum(), cases.counts @ cases.y) == (TRIALS.sum(), EVENTS.sum())


def test_cases_beside_controls_are_not_the_counts_of_a_frequency_table():
    table = pd.DataFrame(product("abc", "wxyz"), columns=["town", "diet"])
    roles = roles_of(table.assign(ncases=np.arange(12) % 7, ncontrols=50 - np.arange(12) ** 2 % 13))
    assert (roles.target, roles.row_roles) == ("ncases", {"non_events": "ncontrols"})


def test_a_pair_of_counts_is_a_likelier_target_than_the_last_column():
    table = pd.DataFrame({"Cas": EVENTS, "Témoins": TRIALS, "dose": DOSE, "v": TRIALS % 2})
    assert roles_of(table).target == "Cas"


def test_one_click_undoes_the_non_events():
    table = pd.DataFrame({"dose": DOSE} | BINOMIAL_COLUMNS["dead and alive"])
    undone = take_action(experiment_on_table(table), "the non-events")
    assert undone.data.dataset.target.family.name == "linear"


@pytest.mark.parametrize(
    "columns",
    [
        {"n": TRIALS, "v": np.random.default_rng(0).random(8).round(4)},
        {"white_percent": EVENTS, "nonwhite_percent": 100 - EVENTS},
        {"NO": TRIALS, "deaths": EVENTS},
        {"discount": TRIALS, "count": EVENTS},
        {"total": 10_007 * TRIALS, "crime_rate": EVENTS + 0.3},
    ],
)
def test_other_counts_and_shares_are_not_binomial(columns):
    assert roles_of(pd.DataFrame({"dose": DOSE} | columns)).row_roles == {}


def survival_table(time, event):
    """Return the customers with a column of times and a binary outcome, under these names."""
    table = customers()
    return pd.DataFrame({time: table.index % 50 + 1, event: 1 * (table.churn == "yes")}).join(
        table[["age", "income"]]
    )


@pytest.mark.parametrize(
    ("time", "event"),
    [
        ("time", "status"),
        ("futime", "fustat"),
        ("time2", "status"),
        ("T", "E"),
        ("随访时间", "是否复发"),
    ],
)
def test_a_follow_up_time_is_left_out_until_one_click_puts_it_back(time, event):
    experiment = experiment_on_table(survival_table(time, event))
    roles = experiment.data.roles
    assert (roles.target, roles.features) == (event, ["age", "income"])
    with_time = take_action(experiment, f"“{time}” is left out")
    assert time in with_time.data.roles.features
    left_out = take_action(with_time, "follow-up time")
    assert time not in left_out.data.roles.features
    labels = [str(action.label) for note in left_out.data.dataset.notes for action in note.actions]
    assert "Put it back" not in labels
    assert time in take_action(left_out, "You have left out").data.roles.features


def test_times_that_are_censored_at_the_end_show_the_event_under_any_name():
    table = survival_table("week", "arrest")
    assert "week" in roles_of(table, target="arrest").features
    roles = roles_of(table.assign(week=table.week.where(table.arrest == 1, 52)))
    assert (roles.target, roles.features) == ("arrest", ["age", "income"])


@pytest.mark.parametrize(("time", "event"), [("tenure", "churn"), ("duration", "default")])
def test_a_time_that_is_known_beforehand_stays(time, event):
    assert time in roles_of(survival_table(time, event)).features


def matched_table(set_name, outcome_name, size=2):
    """Return sixty sets of this size, each with one case."""
    rows = np.arange(60 * size)
    exposure = np.random.default_rng(0).normal(size=len(rows)).round(2)
    is_case = 1 * (rows % size == 0)
    return pd.DataFrame({set_name: rows // size + 1, "x": exposure, outcome_name: is_case})


@pytest.mark.parametrize(
    ("set_name", "outcome_name", "size"), [("pair", "v", 2), ("stratum", "v", 4), ("id", "case", 3)]
)
def test_matched_sets_stop_the_fit_unless_the_rows_are_independent(set_name, outcome_name, size):
    table = matched_table(set_name, outcome_name, size)
    with pytest.raises(UserError, match=f"“{set_name}”.*conditional logistic regression"):
        dataset_of(table)
    dataset = dataset_of(table, independent=True)
    assert [feature.name for feature in dataset.features] == ["x"]
    assert "biases the odds ratios" in notes_text(dataset.notes)


def test_strata_with_many_cases_are_not_matched_sets():
    table = matched_table("stratum", "case").eval("stratum = stratum % 6")
    assert roles_of(table).matched_sets == []


def test_two_visits_of_each_subject_are_not_matched_sets():
    assert roles_of(matched_table("id", "after")).matched_sets == []
