import re

import pytest

from logreg.fitting.solver_registry import SOLVERS
from logreg.views.train.advice import describe_outcome
from tests.tables import experiment_on_customers, experiment_on_table, towns


def ended(experiment):
    return describe_outcome(
        experiment.training.run, experiment.training.problems[0], experiment.settings, experiment.training.optimum.cost,
        experiment.training.separation_clause,
    )  # fmt: skip


def followed(experiment):
    """The experiment that the advice leads to, and the sentences on the way."""
    said = []
    for _ in range(7):
        sentence, advice = ended(experiment)
        said.append(sentence)
        if advice is None:
            return experiment, said
        experiment = experiment.with_settings(
            **vars(experiment.settings.with_changes(**advice.changes))
        )
    pytest.fail(f"The advice does not end: {said}")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "Converged in"),
        ({"learning_rate": 0.001}, "Try a larger rate"),
        ({"learning_rate": 100}, "Oscillating"),
        ({"scaling": "none"}, "Try standard scaling"),
        ({"scaling": "none", "solver": "sgd", "learning_rate": 1}, "Try standard scaling"),
    ],
)
def test_how_a_run_ended(settings, expected):
    assert expected in ended(experiment_on_customers(**settings))[0]


def test_the_rate_called_safe_is_safe_and_not_timid():
    experiment = experiment_on_customers("spend", learning_rate=50)
    pattern = r"Diverged at step \d+\. Rates below (\S+) are safe for this data\."
    safe = float(re.match(pattern, ended(experiment)[0])[1])
    assert experiment.with_settings(learning_rate=0.99 * safe).training.run.status == "converged"
    assert experiment.with_settings(learning_rate=1.2 * safe).training.run.status == "diverged"


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("target", "start"),
    [
        ("spend", {"scaling": "none", "learning_rate": 4e-7}),
        ("spend", {"learning_rate": 500, "iterations": 3}),
        ("churn", {"scaling": "none", "learning_rate": 50, "l2": 1}),
        ("churn", {"scaling": "none", "intercept": False}),
        ("tier", {"learning_rate": 1e-5, "degree": 2, "iterations": 1}),
    ],
)
def test_following_the_advice_ends_at_the_optimum_of_the_same_model(solver, target, start):
    first = experiment_on_customers(
        target, **{"solver": solver, "iterations": 100, "batch_size": 100} | start
    )
    last, said = followed(first)
    assert said[-1].startswith("Converged")
    assert last.training.run.cost == pytest.approx(first.training.optimum.cost, rel=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_where_the_rows_separate_the_advice_ends_with_a_penalty(solver):
    last, said = followed(experiment_on_table(towns(300, 6, 1), solver=solver, batch_size=100))
    assert (last.training.l2, last.training.run.status) == (1, "converged")
    assert any("No optimum exists" in each for each in said)
