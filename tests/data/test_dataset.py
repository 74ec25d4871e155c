import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.data.reconcile import find_setting_corrections
from logreg.settings import Settings
from logreg.views.data.column_formats import changes_for_action
from tests.tables import (
    customers,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
)

AMOUNTS = [3.5, 1.25, 9.0, 4.75, 2.5, 7.25]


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
    dataset = experiment_on_table(pd.DataFrame(columns)).data.dataset
    assert dataset.target.name == expected
    assert "guessed" in dataset.notes[0]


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
def test_the_positive_class(labels, positive):
    dataset = experiment_on_table(pd.DataFrame({"x": AMOUNTS, "y": labels * 3})).data.dataset
    assert dataset.target.positive == positive
    assert list(dataset.y) == [1, 0] * 3


def test_the_task_follows_the_target():
    tasks = [
        experiment_on_customers(target).data.family.name for target in ("churn", "tier", "spend")
    ]
    assert tasks == ["logistic", "multinomial", "linear"]
    grades = experiment_on_table(pd.DataFrame({"x": AMOUNTS * 2, "y": [1, 2, 3] * 4}))
    assert grades.data.family.name == "linear"
    assert "multinomial" in " ".join(grades.data.dataset.notes)
    assert grades.with_settings(positive="2.0").data.dataset.target.classes == ("not 2", "2")


def test_incomplete_rows_are_dropped_and_counted_or_filled():
    table = customers(50)
    table.loc[[3, 4], "income"], table.loc[[4, 9], "city"], table.loc[20, "churn"] = (
        np.nan,
        None,
        None,
    )
    dropped = experiment_on_table(table, target="churn", features=("income", "city"), test_size=0)
    assert set(range(2, 52)) - set(dropped.data.dataset.lines) == {5, 6, 11, 22}
    assert "4 of 50 rows" in " ".join(dropped.data.dataset.notes)

    filled = dropped.with_settings(fill=True, scaling="none")
    assert filled.data.dataset.features[1].levels == ("Lyon", "Oslo", "Rome", "missing")
    assert filled.training.encoded.train_X.numbers[3, 0] == table.income.drop(20).median()


def test_a_level_seen_only_in_dropped_rows_is_no_reference():
    table = customers(50)
    table.loc[0, ["city", "income"]] = "Bern", np.nan
    dataset = experiment_on_table(table, target="churn", features=("income", "city")).data.dataset
    assert dataset.features[1].levels == ("Lyon", "Oslo", "Rome")


def test_numbers_as_categories_sort_by_value_around_the_chosen_reference():
    table = pd.DataFrame({"dose": [10, 2, 1] * 2, "y": AMOUNTS})
    dataset = experiment_on_table(
        table, categorical=["dose"], references=[("dose", "2.0")]
    ).data.dataset
    assert dataset.features[0].levels == ("2", "1", "10")
    assert list(dataset.values[:3, 0]) == [2, 0, 1]


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_only_a_feature_that_gives_the_target_away_is_noted(target):
    table = customers()
    table["leak"] = table[target].rank() + 0.5 if target != "spend" else table.spend * 1.2
    notes = experiment_on_table(
        table, target=target, features=("age", "city", "leak")
    ).data.dataset.notes
    assert [note[:12] for note in notes if "away" in note] == ["“leak” gives"]


@pytest.mark.parametrize("leavers", [0.03, 0.3])
@pytest.mark.parametrize("form", [lambda marked: 1 * marked, lambda m: np.where(m, "a", "b")])
def test_a_feature_that_marks_most_leavers_may_be_a_leak(leavers, form):
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    left = x + random.logistic(size=3000) > np.log(1 / leavers - 1)
    marked = random.random(3000) < np.where(left, 0.9, 0.01)
    experiment = experiment_on_table(pd.DataFrame({"x": x, "called": form(marked), "y": 1 * left}))
    (leak,) = (each for each in experiment.data.dataset.decisions if "leak" in str(each))
    assert str(leak).startswith("“called”")
    without = experiment.with_settings(**changes_for_action(experiment.settings, leak.actions[0]))
    assert (without.data.roles.features, without.settings.features) == (["x"], None)
    undo = next(each for each in without.data.dataset.decisions if "You have" in str(each)).actions[
        0
    ]
    assert (
        without.with_settings(**changes_for_action(without.settings, undo)).settings
        == experiment.settings
    )


@pytest.mark.parametrize("sample", ["exams", "penguins", "breast_cancer", "food_spending"])
def test_honest_features_are_no_leaks(sample):
    assert "leak" not in " ".join(experiment_on_sample(sample).data.dataset.notes)


def test_the_target_cannot_be_a_feature():
    with pytest.raises(UserError, match="is the target"):
        _ = experiment_on_customers(features=("age", "churn")).data.dataset


def test_choices_that_do_not_fit_the_table_are_dropped():
    settings = Settings(
        target="churn", positive="maybe", features=["age", "gone", "churn", "city"],
        references=[("city", "Bern"), ("tier", "b")],
        interactions=[("age", "city"), ("age", "income")],
    )  # fmt: skip
    assert find_setting_corrections(experiment_on_customers().data.table, settings) == {
        "positive": None,
        "features": ("age", "city"),
        "references": (("tier", "b"),),
        "interactions": (("age", "city"),),
    }


def test_a_reference_whose_rows_are_all_left_out_gives_way_with_a_note():
    table = customers()
    table.loc[table.city == "Rome", "age"] = np.nan
    chosen = {"target": "churn", "features": ["age", "city"]}
    dataset = experiment_on_table(table, **chosen, references=[("city", "Rome")]).data.dataset
    assert dataset.features[1].levels == ("Lyon", "Oslo")
    assert "No usable row has “Rome”, so the reference level of “city” is “Lyon”." in dataset.notes
    with pytest.raises(UserError, match="no value “Bern”"):
        _ = experiment_on_table(table, **chosen, references=[("city", "Bern")]).data.dataset
