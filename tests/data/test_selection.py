"""Building a dataset selects the usable rows, orders the levels and checks the roles."""

import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from tests.tables import (
    customers,
    dataset_of,
    doses,
    experiment_on_customers,
    experiment_on_table,
    frequency_table,
    notes_text,
    visits,
)

AMOUNTS = [3.5, 1.25, 9.0, 4.75, 2.5, 7.25]


def test_incomplete_rows_are_dropped_and_counted_or_filled():
    table = customers(50)
    table.loc[[3, 4], "income"] = np.nan
    table.loc[[4, 9], "city"] = None
    table.loc[20, "churn"] = None
    dropped = experiment_on_table(table, target="churn", features=("income", "city"), test_size=0)
    assert set(range(2, 52)) - set(dropped.data.dataset.lines) == {5, 6, 11, 22}
    assert "4 of 50 rows" in notes_text(dropped.data.dataset.notes)

    filled = dropped.with_settings(fill=True, scaling="none")
    assert filled.data.dataset.features[1].levels == ("Lyon", "Oslo", "Rome", "missing")
    assert filled.training.encoded.train_X.numbers[3, 0] == table.income.drop(20).median()


def test_a_level_seen_only_in_dropped_rows_is_not_the_reference():
    table = customers(50)
    table.loc[0, ["city", "income"]] = "Bern", np.nan
    dataset = dataset_of(table, target="churn", features=("income", "city"))
    assert dataset.features[1].levels == ("Lyon", "Oslo", "Rome")


def test_numbers_as_categories_sort_by_value_around_the_chosen_reference():
    table = pd.DataFrame({"dose": [10, 2, 1] * 2, "y": AMOUNTS})
    dataset = dataset_of(table, categorical=["dose"], references=[("dose", "2.0")])
    assert dataset.features[0].levels == ("2", "1", "10")
    assert list(dataset.values[:3, 0]) == [2, 0, 1]


def test_a_reference_whose_rows_are_all_left_out_is_replaced_with_a_note():
    table = customers()
    table.loc[table.city == "Rome", "age"] = np.nan
    chosen = {"target": "churn", "features": ["age", "city"]}
    dataset = dataset_of(table, **chosen, references=[("city", "Rome")])
    assert dataset.features[1].levels == ("Lyon", "Oslo")
    expected = "No usable row has “Rome”, so the reference level of “city” is “Lyon”."
    assert expected in map(str, dataset.notes)
    with pytest.raises(UserError, match="no value “Bern”"):
        _ = dataset_of(table, **chosen, references=[("city", "Bern")])


def test_the_target_cannot_be_a_feature():
    with pytest.raises(UserError, match="is the target"):
        _ = experiment_on_customers(features=("age", "churn")).data.dataset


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
def test_a_role_that_a_column_cannot_have_is_refused(table, settings, message):
    with pytest.raises(UserError, match=message):
        _ = dataset_of(table, **settings)


def test_an_empty_column_cannot_have_a_role():
    with pytest.raises(UserError, match="is empty, so it cannot be the weight"):
        _ = dataset_of(visits().assign(w=None), weight="w")
