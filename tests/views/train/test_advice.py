"""The note on how a run ended, and where its advice leads."""

import re

import pytest

from logreg.fitting.records import RunStatus
from logreg.fitting.solver_registry import SOLVERS
from logreg.views.train.advice import describe_outcome
from tests.tables import experiment_on_customers, experiment_on_table, towns


def outcome_of(experiment):
    training = experiment.training
    return describe_outcome(
        training.run,
        training.problems.train,
        experiment.settings,
        training.optimum.cost,
        training.separation,
    )


def follow_advice(experiment):
    """Take the advice until there is none. Return the last experiment, and each outcome's text."""
    messages = []
    for _ in range(7):
        outcome = outcome_of(experiment)
        messages.append(str(outcome))
        if not outcome.actions:
            return experiment, messages
        (action,) = outcome.actions
        settings = experiment.settings.with_changes(**action.changes)
        experiment = experiment.with_settings(**vars(settings))
    pytest.fail(f"The advice does not end: {messages}")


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
def test_the_outcome_says_how_the_run_ended(settings, expected):
    assert expected in str(outcome_of(experiment_on_customers(**settings)))


def test_the_rate_called_safe_is_safe_and_close_to_the_limit():
    experiment = experiment_on_customers("spend", learning_rate=50)
    pattern = r"Diverged at step \d+\. Rates below (\S+) are safe for this data\."
    safe = float(re.match(pattern, str(outcome_of(experiment)))[1])
    assert (
        experiment.with_settings(learning_rate=0.99 * safe).training.run.status
        is RunStatus.CONVERGED
    )
    assert (
        experiment.with_settings(learning_rate=1.2 * safe).training.run.status is RunStatus.DIVERGED
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("spend", {"scaling": "none", "learning_rate": 4e-7}),
        ("spend", {"learning_rate": 500, "iterations": 3}),
        ("churn", {"scaling": "none", "learning_rate": 50, "l2": 1}),
        ("churn", {"scaling": "none", "intercept": False}),
        ("tier", {"learning_rate": 1e-5, "degree": 2, "iterations": 1}),
    ],
)
def test_following_the_advice_ends_at_the_optimum_of_the_same_model(solver, target, settings):
    first = experiment_on_customers(
        target, **{"solver": solver, "iterations": 100, "batch_size": 100} | settings
    )
    last, messages = follow_advice(first)
    assert messages[-1].startswith("Converged")
    assert last.training.run.cost == pytest.approx(first.training.optimum.cost, rel=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_where_the_rows_separate_the_advice_ends_with_a_penalty(solver):
    last, messages = follow_advice(
        experiment_on_table(towns(300, 6, 1), solver=solver, batch_size=100)
    )
    assert last.training.l2 == 1
    assert last.training.run.status is RunStatus.CONVERGED
    assert any("No optimum exists" in message for message in messages)
