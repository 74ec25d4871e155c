import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.data.splits import make_folds
from tests.tables import customers, experiment_on_table, frequency_table, visits


def every_division(experiment):
    return [experiment.data.split, *make_folds(experiment.data.dataset, 4, seed=1)]


@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_group_stays_on_one_side_and_in_one_fold(target):
    table = visits().sample(frac=1, random_state=0)
    divisions = every_division(experiment_on_table(table, target=target))
    for fitted, held in divisions:
        theirs, others = (set(table.id.iloc[half.cases.rows]) for half in (fitted, held))
        assert not theirs & others
        assert len(others) == pytest.approx(17.5, abs=3)
    assert sorted(np.concatenate([held.cases.rows for _, held in divisions[1:]])) == [*range(240)]


def test_groups_that_hold_a_rare_class_are_shared_out():
    table = visits().assign(y=lambda t: 1 * (t.id < 4))
    for seed in range(5):
        for fitted, held in every_division(experiment_on_table(table, target="y", seed=seed)):
            assert (fitted.y.sum(), held.y.sum()) == (12, 4)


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
    for fitted, held in every_division(experiment):
        assert days[fitted.cases.rows].max() + 1 == days[held.cases.rows].min()
    assert [half.cases.case_count for half in experiment.data.split] == [210, 90]
    assert "day" not in experiment.data.roles.features
    with pytest.raises(UserError, match="3 different times in order are too few"):
        make_folds(
            experiment_on_table(customers().assign(day=days % 3), time="day").data.dataset, 4, 0
        )


def test_billions_of_cases_are_divided_without_being_listed():
    table = frequency_table().assign(Freq=lambda t: t.Freq * 10**9)
    experiment = experiment_on_table(table)
    for (fitted, held), share in zip(every_division(experiment), [0.33] + [0.25] * 4, strict=True):
        assert list(fitted.cases.counts + held.cases.counts) == list(table.Freq)
        assert held.cases.case_count / table.Freq.sum() == pytest.approx(share, rel=1e-4)
    assert experiment.training.run.status == "converged"
    assert experiment.final_model.fit.model.coefficients == pytest.approx(
        experiment_on_table(frequency_table()).final_model.fit.model.coefficients
    )
