"""Features that predict the target suspiciously well get a warning."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import (
    customers,
    dataset_of,
    experiment_on_sample,
    experiment_on_table,
    notes_text,
    take_action,
)


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_only_a_near_perfect_predictor_is_named(target):
    table = customers()
    table["leak"] = table[target].rank() + 0.5 if target != "spend" else table.spend * 1.2
    notes = dataset_of(table, target=target, features=("age", "city", "leak")).notes
    assert [text[:12] for text in map(str, notes) if "away" in text] == ["“leak” gives"]


@pytest.mark.parametrize("churn_rate", [0.03, 0.3])
@pytest.mark.parametrize(
    "encode", [lambda marked: 1 * marked, lambda marked: np.where(marked, "a", "b")]
)
def test_a_flag_that_marks_most_events_may_be_a_leak(churn_rate, encode):
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    left = x + random.logistic(size=3000) > np.log(1 / churn_rate - 1)
    marked = random.random(3000) < np.where(left, 0.9, 0.01)
    experiment = experiment_on_table(
        pd.DataFrame({"x": x, "called": encode(marked), "y": 1 * left})
    )
    (leak,) = (note for note in experiment.data.dataset.notes if "leak" in str(note))
    assert str(leak).startswith("“called”")
    without = take_action(experiment, "leak")
    assert (without.data.roles.features, without.settings.features) == (["x"], None)
    assert take_action(without, "You have").settings == experiment.settings


@pytest.mark.parametrize("sample", ["exams", "penguins", "breast_cancer", "food_spending"])
def test_the_samples_have_no_leakage(sample):
    assert "leak" not in notes_text(experiment_on_sample(sample).data.dataset.notes)
