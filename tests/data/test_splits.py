"""Splits and folds respect groups, times and counts."""

import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.data.splits import make_folds
from logreg.fitting.records import RunStatus
from tests.tables import (
    CUSTOMER_FEATURES,
    customers,
    dataset_of,
    experiment_on_table,
    frequency_table,
    visits,
)


def split_and_folds(experiment):
    """Return the experiment's train-test split, followed by four cross-validation folds."""
    return [experiment.data.split, *make_folds(experiment.data.dataset, 4, seed=1)]


@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_group_stays_on_one_side_and_in_one_fold(target):
    table = visits().sample(frac=1, random_state=0)
    splits = split_and_folds(experiment_on_table(table, target=target))
    for train, test in splits:
        train_ids = set(table.id.iloc[train.cases.rows])
        test_ids = set(table.id.iloc[test.cases.rows])
        assert not train_ids & test_ids
        assert len(test_ids) == pytest.approx(17.5, abs=3)
    assert sorted(np.concatenate([test.cases.rows for _, test in splits[1:]])) == [*range(240)]


def test_groups_that_hold_a_rare_class_are_stratified():
    table = visits().assign(y=lambda rows: 1 * (rows.id < 4))
    for seed in range(5):
        for train, test in split_and_folds(experiment_on_table(table, target="y", seed=seed)):
            assert (train.y.sum(), test.y.sum()) == (12, 4)


def test_noise_with_repeated_customers_cannot_be_learned():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(150, 90)).round(2)).add_prefix("q")
    table = table.assign(customer_id=range(150), y=random.integers(0, 2, 150))
    experiment = experiment_on_table(pd.concat([table] * 5), l2=1)
    assert experiment.evaluation.run_score.test < 0.7
    assert experiment.with_settings(independent=True).evaluation.run_score.test > 0.85


def test_later_rows_test_earlier_ones_and_equal_times_stay_together():
    days = np.random.default_rng(0).permutation(300) // 7
    experiment = experiment_on_table(
        customers().assign(day=days), target="churn", time="day", test_size=0.3
    )
    for train, test in split_and_folds(experiment):
        assert days[train.cases.rows].max() + 1 == days[test.cases.rows].min()
    assert [part.cases.case_count for part in experiment.data.split] == [210, 90]
    assert "day" not in experiment.data.roles.features
    with pytest.raises(UserError, match="3 different times in order are too few"):
        make_folds(dataset_of(customers().assign(day=days % 3), time="day"), 4, 0)


def test_billions_of_cases_are_divided_without_being_listed():
    table = frequency_table().assign(Freq=lambda rows: rows.Freq * 10**9)
    experiment = experiment_on_table(table)
    for (train, test), share in zip(split_and_folds(experiment), [0.33] + [0.25] * 4, strict=True):
        assert list(train.cases.counts + test.cases.counts) == list(table.Freq)
        assert test.cases.case_count / table.Freq.sum() == pytest.approx(share, rel=1e-4)
    assert experiment.training.run.status is RunStatus.CONVERGED
    assert experiment.final_model.fit.model.coefficients == pytest.approx(
        experiment_on_table(frequency_table()).final_model.fit.model.coefficients
    )


@pytest.mark.parametrize("roles", [{}, {"count": "n"}])
def test_fewer_training_rows_leave_the_test_rows_alone(roles):
    original = experiment_on_table(
        customers().assign(n=7), target="churn", features=CUSTOMER_FEATURES, **roles
    )
    few, more = (original.with_settings(train_rows=size).data.split for size in (20, 50))
    assert (few.train.cases.case_count, more.train.cases.case_count) == (20, 50)
    assert np.array_equal(few.test.lines, original.data.split.test.lines)
    # Only without counts does a larger sample contain a smaller one.
    superset = original.data.split if roles else more
    assert set(few.train.lines) <= set(superset.train.lines)
