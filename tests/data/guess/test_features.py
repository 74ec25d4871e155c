"""The default features leave out columns that restate the target or lack too many values."""

import numpy as np

from tests.tables import (
    customers,
    doses,
    experiment_on_table,
    roles_of,
    take_action,
)


def test_columns_that_restate_the_events_are_not_features():
    table = doses().assign(
        rest=lambda rows: rows.n - rows.hit, pct=lambda rows: (100 * rows.hit / rows.n).round(1)
    )
    assert roles_of(table, target="hit").features == ["dose"]


def test_a_label_for_each_row_of_trials_is_a_feature_if_there_is_no_other():
    wards = doses().assign(dose=[f"ward {c}" for c in "abcdefgh"])
    assert roles_of(wards).features == ["dose"]
    assert roles_of(wards, excluded=["dose"]).features == []


def test_incomplete_columns_are_left_out_to_keep_three_quarters_of_the_rows():
    table = customers(100).drop(columns=["tier", "spend"]).assign(a=1.5, b=2.5, c=3.5)
    table.loc[:19, ["income", "a"]] = np.nan
    table.loc[40:69, "b"] = None
    table.loc[70:90, "c"] = None
    experiment = experiment_on_table(table, target="churn")
    assert experiment.data.roles.features == ["age", "income", "city", "a"]
    assert experiment.data.dataset.cases.case_count == 80
    assert take_action(experiment, "three quarters").data.dataset.cases.case_count == 29
    assert take_action(experiment, "20 of 100").data.dataset.cases.case_count == 100
