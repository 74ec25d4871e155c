"""Duplicate rows are grouped only where chance cannot explain them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from tests.tables import (
    customers,
    dataset_of,
    experiment_on_table,
    roles_of,
    take_action,
)


@pytest.mark.parametrize("numbered", [None, "index", "id"])
def test_many_duplicates_are_grouped_and_a_few_get_a_note(numbered):
    def with_duplicates(count):
        table = pd.concat([customers(200), customers(200)[:count]], ignore_index=True)
        return experiment_on_table(
            table.reset_index(names=numbered) if numbered else table, target="churn"
        )

    many, few = with_duplicates(60), with_duplicates(30)
    assert many.data.dataset.cases.clusters.count == 200
    assert take_action(many, "60 of 260 rows").data.dataset.cases.clusters is None
    assert few.data.dataset.cases.clusters is None
    assert take_action(few, "30 of 230 rows").data.dataset.cases.clusters.count == 200


def test_rows_that_are_alike_by_chance_are_independent():
    random = np.random.default_rng(0)
    few_values = pd.DataFrame(product("ab", "cde", [0, 1])).sample(
        200, replace=True, random_state=0
    )
    party = random.integers(0, 2, (500, 1))
    votes = pd.DataFrame(party ^ (random.random((500, 16)) < 0.08))
    for table in (few_values.add_prefix("v"), votes.add_prefix("v")):
        assert table.duplicated().mean() > 0.3
        assert dataset_of(table).cases.clusters is None


def test_many_rows_of_zeros_are_not_grouped():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.gamma(2, 9, (600, 4)).round(2)).add_prefix("v")
    table[:200] = 0
    assert roles_of(table.reset_index(names="user_id")).duplicate_groups is None
