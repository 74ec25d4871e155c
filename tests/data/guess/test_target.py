"""The target, its family of model and its positive class are guessed."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from logreg.reading.labels import sort_levels
from tests.tables import (
    dataset_of,
    experiment_on_customers,
    experiment_on_table,
    notes_text,
    roles_of,
)

AMOUNTS = [3.5, 1.25, 9.0, 4.75, 2.5, 7.25]
NUMBERS = np.random.default_rng(0).normal(size=(6, 60)).round(2)
FLAG = np.arange(60) % 2
OTHER_FLAG = np.arange(60) // 30
KINDS = np.array(list("abc") * 20)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Outcome": AMOUNTS, "smoker": [0, 1] * 3}, "Outcome"),
        ({"label": ["a", "b"] * 3, "x": AMOUNTS, "y": AMOUNTS}, "label"),
        ({"isFraud": [0, 1] * 3, "online": [1, 0] * 3}, "isFraud"),
        ({"won": ["yes", "no"] * 3, "sex": ["f", "m"] * 3, "response_time": AMOUNTS}, "won"),
        ({"arm": ["a", "b"] * 3, "sex": ["f", "m"] * 3, "weight": AMOUNTS}, "weight"),
        ({"height": AMOUNTS, "weight": AMOUNTS}, "weight"),
    ],
)
def test_the_target_is_guessed_and_a_note_says_so(columns, expected):
    dataset = dataset_of(pd.DataFrame(columns))
    assert dataset.target.name == expected
    assert "guessed" in str(dataset.notes[0])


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
)
def test_the_target_is_guessed_from_names_positions_and_values(columns, expected):
    assert roles_of(pd.DataFrame(columns)).target == expected


def test_the_next_likeliest_targets_are_offered():
    guessed = roles_of(pd.DataFrame({"a": NUMBERS[0], "b": NUMBERS[1], "c": NUMBERS[2]}))
    assert [action.changes["target"] for action in guessed.notes[0].actions] == ["a", "b"]


@pytest.mark.parametrize(("other", "target"), [("normal", "group"), ("normal diet", "b")])
def test_a_group_of_patients_and_healthy_people_is_an_outcome(other, target):
    table = pd.DataFrame({"group": np.where(FLAG, "t", other), "a": NUMBERS[0], "b": NUMBERS[1]})
    assert roles_of(table).target == target


def test_counts_by_year_and_region_are_the_target():
    table = pd.DataFrame(product([2020, 2021, 2022], "nsew"), columns=["year", "region"])
    roles = roles_of(table.assign(count=np.arange(12) ** 2))
    assert (roles.target, roles.row_roles) == ("count", {})


@pytest.mark.parametrize("stations", ["ns", "nsew"])
def test_the_count_in_a_daily_panel_is_the_target(stations):
    days = pd.date_range("2024-01-01", periods=15)
    table = pd.DataFrame(product(days, stations), columns=["date", "station"])
    roles = roles_of(table.assign(rain=table.date.dt.day % 2, count=table.index**2 % 97))
    assert (roles.target, roles.row_roles) == ("count", {})


def test_the_family_follows_the_target():
    families = [
        experiment_on_customers(target).data.family.name for target in ("churn", "tier", "spend")
    ]
    assert families == ["logistic", "multinomial", "linear"]
    grades = experiment_on_table(pd.DataFrame({"x": AMOUNTS * 2, "y": [1, 2, 3] * 4}))
    assert grades.data.family.name == "linear"
    assert "multinomial" in notes_text(grades.data.dataset.notes)
    assert grades.with_settings(positive="2.0").data.dataset.target.classes == ("not 2", "2")


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["ja", "nein"], "ja"),
        (["да", "нет"], "да"),
        (["TRUE", "FALSE"], "TRUE"),
        ([10, 9], "10"),
        (["b", "C"], "b"),
    ],
)
def test_the_positive_class_is_a_word_for_yes_or_else_the_last(labels, positive):
    dataset = dataset_of(pd.DataFrame({"x": AMOUNTS, "y": labels * 3}))
    assert dataset.target.positive == positive
    assert list(dataset.y) == [1, 0] * 3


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
def test_the_positive_class_is_the_event_and_not_the_usual_state(positive, negative):
    table = pd.DataFrame({"x": NUMBERS[0], "y": np.where(FLAG, positive, negative)})
    assert dataset_of(table).target.positive == positive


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
