"""Counts, trials, groups, weights and times are guessed, only offered, or left alone."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.views.explain.explanation import ExplanationView
from tests.tables import (
    customers,
    dataset_of,
    doses,
    experiment_on_table,
    frequency_table,
    roles_of,
    take_action,
    visits,
)

NUMBERS = np.random.default_rng(0).normal(size=(6, 60)).round(2)
FLAG = np.arange(60) % 2
OTHER_FLAG = np.arange(60) // 30
KINDS = np.array(list("abc") * 20)


@pytest.mark.parametrize("name", ["Freq", "count", "n", "Number of people"])
def test_the_counts_of_a_frequency_table_are_found(name):
    roles = roles_of(frequency_table().rename(columns={"Freq": name}))
    assert (roles.target, roles.row_roles, roles.features) == (
        "ill",
        {"count": name},
        ["arm", "town"],
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda table: pd.concat([table, table[:1].assign(Freq=2)]),
        lambda table: table.assign(x=NUMBERS[0, : len(table)].round(5) + 0.001),
        lambda table: table.assign(Freq=table.Freq + 0.5),
        lambda table: table.rename(columns={"Freq": "weight"}),
    ],
)
def test_columns_that_only_resemble_counts_are_not_used(change):
    assert roles_of(change(frequency_table()), target="ill").row_roles == {}


def test_a_column_chosen_as_a_feature_or_the_target_is_not_the_count():
    assert roles_of(frequency_table(), features=["Freq"]).row_roles == {}
    assert roles_of(frequency_table(), target="Freq").row_roles == {}


@pytest.mark.parametrize("name", ["Freq", "n", "Number"])
def test_counts_are_found_beside_a_coded_outcome_and_percentages(name):
    table = pd.DataFrame(product("ab", "xyz", [1, 2, 3]), columns=["arm", "town", "grade"])
    table[name] = 3 + np.arange(18) ** 2 % 23 + 23 * np.arange(18)
    roles = roles_of(table.assign(Percent=(100 * table[name] / table[name].sum()).round(1)))
    assert (roles.target, roles.row_roles) == ("grade", {"count": name})
    assert roles.features == ["arm", "town"]


def test_evenly_spaced_counts_are_counts():
    table = pd.DataFrame({"exposed": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "count": [10, 20, 30, 40]})
    assert roles_of(table).row_roles == {"count": "count"}
    assert roles_of(table, target="ill", excluded=["count"]).row_roles == {}


@pytest.mark.parametrize("serial", [range(1, 13), range(101, 113), range(12, 0, -1)])
def test_serial_numbers_are_not_counts(serial):
    assert (
        roles_of(frequency_table().drop(columns="Freq").assign(n=serial), target="ill").row_roles
        == {}
    )


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_group_or_a_time_keeps_the_count(role):
    table = frequency_table().assign(town=lambda rows: rows.town.map({"x": 1, "y": 2, "z": 3}))
    roles = roles_of(table, **{role: "town"})
    assert (roles.target, roles.row_roles) == ("ill", {role: "town", "count": "Freq"})


def test_counts_by_date_are_found():
    days = {"x": "2024-03-01", "y": "2024-03-02", "z": "2024-03-03"}
    roles = roles_of(frequency_table().assign(town=lambda rows: rows.town.map(days)))
    assert (roles.target, roles.row_roles, roles.features) == ("ill", {"count": "Freq"}, ["arm"])


def test_part_of_a_table_keeps_its_count_beside_percentages_of_the_whole():
    table = frequency_table().assign(
        Percent=lambda rows: (100 * rows.Freq / rows.Freq.sum()).round(1)
    )
    roles = roles_of(table[table.town != "z"])
    assert (roles.row_roles, roles.features) == ({"count": "Freq"}, ["arm", "town"])


@pytest.mark.parametrize("target", [None, "prop"])
def test_a_cell_size_is_not_the_count_when_the_target_is_a_proportion(target):
    table = pd.DataFrame(product([1, 2, 4], "FM"), columns=["dose", "sex"])
    table = table.assign(n=[50, 40, 45, 60, 42, 58], prop=[0.12, 0.2, 0.4, 0.4, 0.5, 0.862])
    roles = roles_of(table, target=target)
    assert (roles.target, roles.row_roles) == ("prop", {"trials": "n"})


@pytest.mark.parametrize("order", [["dose", "n", "hit"], ["dose", "hit", "n"]])
def test_events_out_of_a_total_are_found(order):
    roles = roles_of(doses()[order])
    assert (roles.target, roles.row_roles, roles.features) == ("hit", {"trials": "n"}, ["dose"])


def test_other_totals_are_not_trials():
    assert roles_of(doses().assign(n=lambda rows: rows.hit.max() - 1), target="hit").row_roles == {}
    assert roles_of(doses(), task="linear").row_roles == {}
    bills = pd.DataFrame({"each": [3, 5, 4, 9, 2, 7], "items": [2, 3, 7, 4, 5, 6]})
    assert roles_of(bills.assign(total=bills.each * bills["items"])).target == "total"


def test_a_sum_of_columns_is_not_the_trials():
    random = np.random.default_rng(0)
    parts = pd.DataFrame(random.integers(0, 99, (30, 3)), columns=["art", "math", "music"])
    assert roles_of(parts.assign(Total=parts.sum(axis=1)), target="math").row_roles == {}


def test_a_column_of_rates_confirms_a_less_certain_total():
    table = doses().rename(columns={"n": "Visitors"})
    roles = roles_of(table.assign(rate=(100 * table.hit / table.Visitors).round(1)))
    assert (roles.target, roles.row_roles, roles.features) == (
        "hit",
        {"trials": "Visitors"},
        ["dose"],
    )


def test_a_flag_is_not_the_events_of_a_named_total():
    assert roles_of(doses().assign(treated=[0, 1] * 4), trials="n").target == "hit"


def test_naming_the_trials_keeps_a_target_that_they_bound():
    table = doses().assign(device=["phone", "desk"] * 4).rename(columns={"n": "impressions"})
    adverts = experiment_on_table(table[["impressions", "device", "dose", "hit"]])
    assert (
        adverts.data.roles.target
        == take_action(adverts, "may count").data.dataset.target.name
        == "hit"
    )
    with pytest.raises(UserError, match="39 out of 38"):
        _ = dataset_of(doses().assign(dose=[1, 2, 3, 5] * 2, n=38), trials="n")


def test_a_table_can_have_both_a_count_and_a_total():
    table = pd.DataFrame(product("ab", range(5)), columns=["arm", "hit"])
    table = table.assign(trials=4, Freq=[9, 30, 41, 17, 3, 2, 15, 38, 33, 12])
    experiment = experiment_on_table(table, target="hit")
    assert experiment.data.roles.row_roles == {"count": "Freq", "trials": "trials"}
    assert experiment.data.dataset.cases.case_count == 4 * 200
    assert not ExplanationView(experiment).standard_error_warnings


def test_a_count_with_one_repeat_and_a_total_with_one_mistake_get_notes():
    repeated = experiment_on_table(
        pd.concat([frequency_table(), frequency_table()[:1].assign(Freq=2)]), target="ill"
    )
    assert (
        take_action(repeated, "may stand for").data.dataset.cases.case_count
        == frequency_table().Freq.sum() + 2
    )
    mistaken = experiment_on_table(doses().assign(hit=lambda rows: rows.hit.replace(9, 90)))
    assert str(mistaken.data.roles.notes[1].summary).endswith("it is the larger on line 4.")


@pytest.mark.parametrize(
    ("name", "is_group"),
    [
        ("id", True),
        ("PatientID", True),
        ("customer_no", True),
        ("Subject", True),
        ("ticket", False),
        ("zip", False),
        ("postcode", False),
        ("store_id", False),
    ],
)
def test_only_a_subjects_identifier_is_a_group(name, is_group):
    roles = roles_of(visits().rename(columns={"id": name}), target="y")
    assert roles.row_roles == ({"group": name} if is_group else {})


def test_an_identifier_that_seldom_repeats_is_only_offered():
    experiment = experiment_on_table(visits().assign(id=np.arange(240) // 1.5), target="y")
    assert experiment.data.roles.row_roles == {}
    assert take_action(experiment, "several rows").data.roles.row_roles == {"group": "id"}


def test_a_scale_that_is_named_like_an_identifier_is_not_a_group():
    assert roles_of(customers(600).assign(PID=np.arange(600) % 7)).row_roles == {}


def test_less_certain_totals_and_groups_are_offered():
    adverts = experiment_on_table(doses().rename(columns={"n": "impressions"}))
    clinics = experiment_on_table(visits().rename(columns={"id": "clinic"}))
    assert adverts.data.roles.row_roles == clinics.data.roles.row_roles == {}
    assert take_action(adverts, "may count").data.roles.row_roles == {"trials": "impressions"}
    assert take_action(clinics, "several rows").data.roles.row_roles == {"group": "clinic"}


def test_time_is_only_offered():
    experiment = experiment_on_table(
        customers(60).assign(day=pd.date_range("2024-01-01", periods=60))
    )
    assert experiment.data.roles.row_roles == {}
    assert take_action(experiment, "latest").data.roles.row_roles == {"time": "day"}


def test_a_sampling_weight_is_offered_and_is_not_the_target():
    table = pd.DataFrame({"a": NUMBERS[0], "voted": FLAG, "survey_weight": NUMBERS[1] ** 2})
    experiment = experiment_on_table(table)
    assert (experiment.data.roles.target, experiment.data.roles.row_roles) == ("voted", {})
    assert take_action(experiment, "sampling weight").data.roles.row_roles == {
        "weight": "survey_weight"
    }


@pytest.mark.parametrize(
    ("table", "phrase"), [(frequency_table(), "Freq"), (doses(), "out of"), (visits(), "“id”")]
)
def test_one_click_undoes_each_guess(table, phrase):
    guessed = experiment_on_table(table)
    cases = take_action(guessed, phrase).data.dataset.cases
    assert guessed.data.roles.row_roles
    assert (cases.case_count, cases.clusters) == (len(table), None)


def test_leaving_a_column_out_changes_no_other_guess():
    counted = roles_of(frequency_table(), excluded=["town"])
    assert (counted.row_roles, counted.features) == ({"count": "Freq"}, ["arm"])
    flags = pd.DataFrame({"upgraded": FLAG, "a": NUMBERS[0], "b": OTHER_FLAG, "plan": KINDS})
    assert roles_of(flags).target == roles_of(flags, excluded=["plan"]).target == "upgraded"
    assert roles_of(flags, excluded=["upgraded"]).target != "upgraded"
    assert roles_of(visits(), excluded=["id"]).row_roles == {"group": "id"}
