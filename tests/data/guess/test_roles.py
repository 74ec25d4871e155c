"""What is guessed unasked, and what is left alone."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.reading.labels import sort_levels
from logreg.views.data.column_formats import changes_for_action
from logreg.views.explain.explanation import ExplanationView
from tests.tables import customers, doses, experiment_on_table, frequency_table, visits

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(6, 60)).round(2)
FLAG, OTHER_FLAG = np.arange(60) % 2, np.arange(60) // 30
KINDS = np.array(list("abc") * 20)


def roles(table, **settings):
    return experiment_on_table(table, **settings).data.roles


def undone(experiment, topic):
    decision = next(each for each in experiment.data.dataset.decisions if topic in str(each))
    return experiment.with_settings(**changes_for_action(experiment.settings, decision.actions[0]))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": NUMBERS[0], "owner": FLAG, "b": NUMBERS[1], "bill": NUMBERS[2]}, "bill"),
        ({"kind": FLAG, "a": KINDS, "b": OTHER_FLAG, "c": KINDS}, "kind"),
        ({"gender": FLAG, "a": NUMBERS[0], "b": NUMBERS[1]}, "b"),
        ({"a": FLAG, "b": NUMBERS[0], "c": OTHER_FLAG}, "c"),
        ({"a": NUMBERS[0], "lung_disease": FLAG, "b": NUMBERS[1], "fell": OTHER_FLAG}, "fell"),
        ({"a": NUMBERS[0], "Died": FLAG, "class": KINDS, "b": OTHER_FLAG}, "Died"),
        ({"price": NUMBERS[0], "a": NUMBERS[1], "pool": FLAG}, "price"),
        ({"price": NUMBERS[1], "x": NUMBERS[2], "y": NUMBERS[3], "z": NUMBERS[4]}, "price"),
        ({"a": NUMBERS[0], "b": NUMBERS[1], "version": 1}, "b"),
        ({"a": NUMBERS[0], "b": NUMBERS[1], "Subject": np.arange(60) // 4}, "b"),
    ],
)  # fmt: skip
def test_the_target(columns, expected):
    assert roles(pd.DataFrame(columns)).target == expected


def test_the_next_likeliest_targets_are_offered():
    guessed = roles(pd.DataFrame({"a": NUMBERS[0], "b": NUMBERS[1], "c": NUMBERS[2]}))
    assert [offer.changes["target"] for offer in guessed.notes[0].actions] == ["a", "b"]


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("case", "control"),
        ("abnormal", "normal"),
        ("Cancer", "Healthy control"),
        ("Default", "No default"),
        ("fraud", "non-fraud"),
        ("Fraud", "NotFraud"),
        ("employed", "unemployed"),
        ("not healthy", "healthy"),
        ("benign", "normal"),
        ("Retained", "not retained"),
        ("Admitted", "Rejected"),
        ("10+", "5-9"),
    ],
)
def test_the_positive_class(positive, negative):
    table = pd.DataFrame({"x": NUMBERS[0], "y": np.where(FLAG, positive, negative)})
    assert experiment_on_table(table).data.dataset.target.positive == positive


@pytest.mark.parametrize(
    "levels",
    [
        ("0-39g", "40-79", "80-119", "120+", "unknown"),
        ("<25", "25-34", "100", ">100"),
        ("$500-$999", "$1,000-$4,999", "$20,000+"),
        ("(5,100]", "(100,200]", "(1000,2000]"),
    ],
)
def test_levels_that_start_with_numbers_sort_by_value(levels):
    assert sort_levels(reversed(levels)) == levels


@pytest.mark.parametrize("name", ["Freq", "count", "n", "Number of people"])
def test_the_counts_of_a_table_of_categories(name):
    found = roles(frequency_table().rename(columns={"Freq": name}))
    assert (found.target, found.row_roles, found.features) == (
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
def test_other_columns_are_no_counts(change):
    assert roles(change(frequency_table()), target="ill").row_roles == {}


def test_a_count_that_is_asked_for_as_a_feature_or_the_target_is_one():
    assert roles(frequency_table(), features=["Freq"]).row_roles == {}
    assert roles(frequency_table(), target="Freq").row_roles == {}


@pytest.mark.parametrize("order", [["dose", "n", "hit"], ["dose", "hit", "n"]])
def test_events_out_of_a_total(order):
    found = roles(doses()[order])
    assert (found.target, found.row_roles, found.features) == ("hit", {"trials": "n"}, ["dose"])


def test_columns_that_restate_the_events_are_no_features():
    table = doses().assign(rest=lambda t: t.n - t.hit, pct=lambda t: (100 * t.hit / t.n).round(1))
    assert roles(table, target="hit").features == ["dose"]


def test_a_total_that_is_not_one_of_trials():
    assert roles(doses().assign(n=lambda t: t.hit.max() - 1), target="hit").row_roles == {}
    assert roles(doses(), task="linear").row_roles == {}
    bills = pd.DataFrame({"each": [3, 5, 4, 9, 2, 7], "items": [2, 3, 7, 4, 5, 6]})
    assert roles(bills.assign(total=bills.each * bills["items"])).target == "total"


@pytest.mark.parametrize(
    ("name", "is_group"),
    [("id", True), ("PatientID", True), ("customer_no", True), ("Subject", True),
     ("ticket", False), ("zip", False), ("postcode", False), ("store_id", False)],
)  # fmt: skip
def test_only_a_subjects_identifier_is_a_group(name, is_group):
    found = roles(visits().rename(columns={"id": name}), target="y")
    assert found.row_roles == ({"group": name} if is_group else {})


def test_an_identifier_that_seldom_repeats_is_only_offered():
    experiment = experiment_on_table(visits().assign(id=np.arange(240) // 1.5), target="y")
    assert experiment.data.roles.row_roles == {}
    assert undone(experiment, "several rows").data.roles.row_roles == {"group": "id"}


@pytest.mark.parametrize("numbered", [None, "index", "id"])
def test_many_copies_are_groups_and_a_few_get_a_note(numbered):
    def with_copies(copies):
        table = pd.concat([customers(200), customers(200)[:copies]], ignore_index=True)
        return experiment_on_table(
            table.reset_index(names=numbered) if numbered else table, target="churn"
        )

    many, few = with_copies(60), with_copies(30)
    assert many.data.dataset.cases.clusters.count == 200
    assert undone(many, "60 of 260 rows").data.dataset.cases.clusters is None
    assert few.data.dataset.cases.clusters is None
    assert undone(few, "30 of 230 rows").data.dataset.cases.clusters.count == 200


def test_rows_that_are_alike_by_chance_are_independent():
    few_values = pd.DataFrame(product("ab", "cde", [0, 1])).sample(
        200, replace=True, random_state=0
    )
    party = RANDOM.integers(0, 2, (500, 1))
    votes = pd.DataFrame(party ^ (RANDOM.random((500, 16)) < 0.08))
    for table in (few_values.add_prefix("v"), votes.add_prefix("v")):
        assert table.duplicated().mean() > 0.3
        assert experiment_on_table(table).data.dataset.cases.clusters is None


@pytest.mark.parametrize(
    ("table", "topic"), [(frequency_table(), "Freq"), (doses(), "out of"), (visits(), "“id”")]
)
def test_one_click_undoes_each_guess(table, topic):
    guessed = experiment_on_table(table)
    cases = undone(guessed, topic).data.dataset.cases
    assert guessed.data.roles.row_roles
    assert (cases.case_count, cases.clusters) == (len(table), None)


def test_time_is_only_offered():
    experiment = experiment_on_table(
        customers(60).assign(day=pd.date_range("2024-01-01", periods=60))
    )
    assert experiment.data.roles.row_roles == {}
    assert undone(experiment, "latest").data.roles.row_roles == {"time": "day"}


def test_three_quarters_of_the_rows_are_kept():
    table = customers(100).drop(columns=["tier", "spend"]).assign(a=1.5, b=2.5, c=3.5)
    table.loc[:19, ["income", "a"]], table.loc[40:69, "b"], table.loc[70:90, "c"] = (
        np.nan,
        None,
        None,
    )
    experiment = experiment_on_table(table, target="churn")
    assert experiment.data.roles.features == ["age", "income", "city", "a"]
    assert experiment.data.dataset.cases.case_count == 80
    assert undone(experiment, "three quarters").data.dataset.cases.case_count == 29
    assert undone(experiment, "20 of 100").data.dataset.cases.case_count == 100


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (frequency_table().assign(Freq=1.5), {"count": "Freq"}, "1.5 on line 2.*whole numbers"),
        (frequency_table().assign(Freq=-1), {"weight": "Freq"}, "-1 on line 2"),
        (frequency_table().assign(Freq=0), {"count": "Freq"}, "No row stands"),
        (frequency_table().assign(Freq=1e15), {"count": "Freq"}, "limit"),
        (frequency_table(), {"count": "town"}, "does not hold numbers"),
        (frequency_table(), {"time": "town"}, "neither dates nor numbers"),
        (frequency_table(), {"count": "Freq", "group": "Freq"}, "cannot also"),
        (frequency_table(), {"group": "ill", "target": "ill"}, "is the target"),
        (frequency_table().assign(town="x"), {"group": "town"}, "one group"),
        (doses().assign(n=5), {"trials": "n"}, "out of 5"),
        (doses().assign(hit=0), {"trials": "n", "target": "hit"}, "none of “n”"),
        (doses(), {"trials": "n", "task": "linear"}, "task is logistic"),
    ],
)
def test_a_role_that_a_column_cannot_have(table, settings, message):
    with pytest.raises(UserError, match=message):
        _ = experiment_on_table(table, **settings).data.dataset


@pytest.mark.parametrize("name", ["Freq", "n", "Number"])
def test_counts_beside_a_coded_outcome_and_their_percentages(name):
    table = pd.DataFrame(product("ab", "xyz", [1, 2, 3]), columns=["arm", "town", "grade"])
    table[name] = 3 + np.arange(18) ** 2 % 23 + 23 * np.arange(18)
    found = roles(table.assign(Percent=(100 * table[name] / table[name].sum()).round(1)))
    assert (found.target, found.row_roles) == ("grade", {"count": name})
    assert found.features == ["arm", "town"]


def test_counts_by_year_and_region_are_the_target():
    table = pd.DataFrame(product([2020, 2021, 2022], "nsew"), columns=["year", "region"])
    found = roles(table.assign(count=np.arange(12) ** 2))
    assert (found.target, found.row_roles) == ("count", {})


def test_a_sum_of_parts_is_no_total_of_trials():
    parts = pd.DataFrame(RANDOM.integers(0, 99, (30, 3)), columns=["art", "math", "music"])
    assert roles(parts.assign(Total=parts.sum(axis=1)), target="math").row_roles == {}


def test_a_label_for_each_total_is_a_feature():
    wards = doses().assign(dose=[f"ward {c}" for c in "abcdefgh"])
    assert roles(wards).features == ["dose"]
    assert roles(wards, excluded=["dose"]).features == []


def test_a_scale_that_is_named_like_an_identifier_is_no_group():
    assert roles(customers(600).assign(PID=np.arange(600) % 7)).row_roles == {}


def test_less_certain_totals_and_groups_are_offered():
    shown = experiment_on_table(doses().rename(columns={"n": "impressions"}))
    clinics = experiment_on_table(visits().rename(columns={"id": "clinic"}))
    assert shown.data.roles.row_roles == clinics.data.roles.row_roles == {}
    assert undone(shown, "may count").data.roles.row_roles == {"trials": "impressions"}
    assert undone(clinics, "several rows").data.roles.row_roles == {"group": "clinic"}


def test_idle_customers_are_not_copies():
    table = pd.DataFrame(RANDOM.gamma(2, 9, (600, 4)).round(2)).add_prefix("v")
    table[:200] = 0
    assert roles(table.reset_index(names="user_id")).duplicate_groups is None


def test_evenly_spaced_counts_are_counts():
    table = pd.DataFrame({"exposed": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "count": [10, 20, 30, 40]})
    assert roles(table).row_roles == {"count": "count"}
    assert roles(table, target="ill", excluded=["count"]).row_roles == {}


def test_leaving_a_column_out_changes_no_other_guess():
    counted = roles(frequency_table(), excluded=["town"])
    assert (counted.row_roles, counted.features) == ({"count": "Freq"}, ["arm"])
    flags = pd.DataFrame({"upgraded": FLAG, "a": NUMBERS[0], "b": OTHER_FLAG, "plan": KINDS})
    assert roles(flags).target == roles(flags, excluded=["plan"]).target == "upgraded"
    assert roles(flags, excluded=["upgraded"]).target != "upgraded"
    assert roles(visits(), excluded=["id"]).row_roles == {"group": "id"}


def test_naming_the_trials_keeps_a_target_that_they_bound():
    table = doses().assign(device=["phone", "desk"] * 4).rename(columns={"n": "impressions"})
    shown = experiment_on_table(table[["impressions", "device", "dose", "hit"]])
    assert shown.data.roles.target == undone(shown, "may count").data.dataset.target.name == "hit"
    with pytest.raises(UserError, match="39 out of 38"):
        _ = experiment_on_table(
            doses().assign(dose=[1, 2, 3, 5] * 2, n=38), trials="n"
        ).data.dataset


@pytest.mark.parametrize("serial", [range(1, 13), range(101, 113), range(12, 0, -1)])
def test_serial_numbers_are_no_counts(serial):
    assert (
        roles(frequency_table().drop(columns="Freq").assign(n=serial), target="ill").row_roles == {}
    )


def test_a_table_can_have_both_a_count_and_a_total():
    table = pd.DataFrame(product("ab", range(5)), columns=["arm", "hit"])
    table = table.assign(trials=4, Freq=[9, 30, 41, 17, 3, 2, 15, 38, 33, 12])
    experiment = experiment_on_table(table, target="hit")
    assert experiment.data.roles.row_roles == {"count": "Freq", "trials": "trials"}
    assert experiment.data.dataset.cases.case_count == 4 * 200
    assert not ExplanationView(experiment).standard_error_warnings


def test_an_empty_column_cannot_have_a_role():
    with pytest.raises(UserError, match="is empty, so it cannot be the weight"):
        _ = experiment_on_table(visits().assign(w=None), weight="w").data.dataset


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_group_or_a_time_keeps_the_count(role):
    table = frequency_table().assign(town=lambda t: t.town.map({"x": 1, "y": 2, "z": 3}))
    found = roles(table, **{role: "town"})
    assert (found.target, found.row_roles) == ("ill", {role: "town", "count": "Freq"})


def test_counts_by_date():
    days = {"x": "2024-03-01", "y": "2024-03-02", "z": "2024-03-03"}
    found = roles(frequency_table().assign(town=lambda t: t.town.map(days)))
    assert (found.target, found.row_roles, found.features) == ("ill", {"count": "Freq"}, ["arm"])


def test_a_count_with_one_repeat_and_a_total_with_one_slip_are_mentioned():
    repeat = experiment_on_table(
        pd.concat([frequency_table(), frequency_table()[:1].assign(Freq=2)]), target="ill"
    )
    assert (
        undone(repeat, "may stand for").data.dataset.cases.case_count
        == frequency_table().Freq.sum() + 2
    )
    slip = experiment_on_table(doses().assign(hit=lambda t: t.hit.replace(9, 90)))
    assert str(slip.data.roles.notes[1].summary).endswith("it is the larger on line 4.")


@pytest.mark.parametrize("target", [None, "prop"])
def test_the_size_of_a_cell_is_no_count_of_its_proportion(target):
    table = pd.DataFrame(product([1, 2, 4], "FM"), columns=["dose", "sex"])
    table = table.assign(n=[50, 40, 45, 60, 42, 58], prop=[0.12, 0.2, 0.4, 0.4, 0.5, 0.862])
    found = roles(table, target=target)
    assert (found.target, found.row_roles) == ("prop", {})


def test_a_rate_bears_out_a_less_certain_total():
    table = doses().rename(columns={"n": "Visitors"})
    found = roles(table.assign(rate=(100 * table.hit / table.Visitors).round(1)))
    assert (found.target, found.row_roles, found.features) == (
        "hit",
        {"trials": "Visitors"},
        ["dose"],
    )


def test_a_flag_is_not_the_events_of_a_named_total():
    assert roles(doses().assign(treated=[0, 1] * 4), trials="n").target == "hit"


@pytest.mark.parametrize("stations", ["ns", "nsew"])
def test_a_daily_panel_s_count_is_its_target(stations):
    days = pd.date_range("2024-01-01", periods=15)
    table = pd.DataFrame(product(days, stations), columns=["date", "station"])
    found = roles(table.assign(rain=table.date.dt.day % 2, count=table.index**2 % 97))
    assert (found.target, found.row_roles) == ("count", {})


def test_part_of_a_table_keeps_its_count_beside_percentages_of_the_whole():
    table = frequency_table().assign(Percent=lambda t: (100 * t.Freq / t.Freq.sum()).round(1))
    found = roles(table[table.town != "z"])
    assert (found.row_roles, found.features) == ({"count": "Freq"}, ["arm", "town"])


def test_a_sampling_weight_is_offered_and_is_no_target():
    table = pd.DataFrame({"a": NUMBERS[0], "voted": FLAG, "survey_weight": NUMBERS[1] ** 2})
    experiment = experiment_on_table(table)
    assert (experiment.data.roles.target, experiment.data.roles.row_roles) == ("voted", {})
    assert undone(experiment, "sampling weight").data.roles.row_roles == {"weight": "survey_weight"}


@pytest.mark.parametrize(("other", "target"), [("normal", "group"), ("normal diet", "b")])
def test_a_group_of_patients_and_healthy_people_is_an_outcome(other, target):
    table = pd.DataFrame({"group": np.where(FLAG, "t", other), "a": NUMBERS[0], "b": NUMBERS[1]})
    assert roles(table).target == target
