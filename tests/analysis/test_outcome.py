import re

import pytest

from logreg.analysis.outcome import outcome
from tests.tables import on_customers


def sentence(experiment):
    return outcome(
        experiment.run, experiment.problems[0], experiment.settings, experiment.optimum.cost, False
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "Converged in"),
        ({"learning_rate": 0.001}, "Try a larger rate"),
        ({"learning_rate": 100}, "Oscillating"),
        ({"scaling": "none"}, "Try standard scaling"),
    ],
)
def test_how_a_run_ended(settings, expected):
    assert expected in sentence(on_customers(**settings))


def test_the_rate_called_safe_is_safe_and_not_timid():
    experiment = on_customers("spend", learning_rate=50)
    safe = float(
        re.fullmatch(
            r"Diverged at step \d+\. Rates below (\S+) are safe for this data\.",
            sentence(experiment),
        )[1]
    )
    assert experiment.changed(learning_rate=0.99 * safe).run.status == "converged"
    assert experiment.changed(learning_rate=1.2 * safe).run.status == "diverged"
