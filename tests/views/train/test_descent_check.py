"""“Check my descent” reads pasted numbers, and recognises correct code and common mistakes."""

import re

import numpy as np
import pytest

from logreg.common.errors import UserError
from logreg.common.number_input import parse_number_list
from logreg.views.train.descent_check import check_descent
from tests.tables import experiment_on_customers
from tests.views.descent_by_hand import (
    LEARNING_RATE,
    TABLE,
    X,
    student_descent,
    textbook_experiment,
)


def feedback_on(experiment, kind, pasted):
    """Return the text of the feedback on some costs or weights, as Python would print them."""
    return str(check_descent(experiment, kind, str(pasted)).note)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("array([[-2.4e+01],\n [ 2.0e-01]])", [-24, 0.2]),
        ("[np.float64(0.5), np.float64(1.)]", [0.5, 1]),
        ("(−24, 0.2, .2)", [-24, 0.2, 0.2]),
        ("0,69\n0,5", [0.69, 0.5]),
        ("232,833.50, 6,454.9", [232833.5, 6454.9]),
        ("1,2", [1, 2]),
        ("50,60, 70.5", [50, 60, 70.5]),
        ("[[1,2],[3,4]]", [1, 2, 3, 4]),
        ("1, 2, 3", [1, 2, 3]),
    ],
)
def test_numbers_are_read_as_people_paste_them(text, numbers):
    assert parse_number_list(text) == numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "is not a number"),
        ("50,5, 70,5", "decimals"),
        ("50,5 , 70,5", "decimals"),
        ("340,413; -6,578", "thousands"),
        ("100,250.5\n200,120.3", "thousands"),
    ],
)
def test_code_and_ambiguous_commas_are_refused(text, message):
    with pytest.raises(UserError, match=message):
        parse_number_list(text)


@pytest.mark.parametrize("first_iteration", [0, 1])
def test_a_correct_descent_matches_from_either_first_iteration_and_with_few_digits(first_iteration):
    theta, costs = student_descent(l2=2)
    experiment = textbook_experiment(l2=2)
    every_tenth = "\n".join(
        f"{iteration} {costs[iteration]:.4f}" for iteration in range(first_iteration, 60, 10)
    )
    assert feedback_on(experiment, "costs", repr(costs[first_iteration:])).startswith("They match")
    assert feedback_on(experiment, "costs", every_tenth).startswith("They match")
    assert feedback_on(experiment, "theta", theta).startswith("They match")


@pytest.mark.parametrize(
    "mistake",
    ["no 1/m", "flipped sign", "one by one", "no intercept", "penalised intercept", "missing ½"],
)
def test_a_common_mistake_is_named(mistake):
    experiment = textbook_experiment(l2=2)
    theta, costs = student_descent(mistake, l2=2)
    _, correct_costs = student_descent(l2=2)
    first_wrong = np.argmax(np.abs(costs / correct_costs - 1) > 2e-6)

    feedback = feedback_on(experiment, "costs", costs[:20].tolist())
    assert mistake in feedback
    assert f"step {first_wrong}," in feedback

    feedback_without_first_cost = feedback_on(experiment, "costs", costs[1:20].tolist())
    first_wrong = max(first_wrong, 1)
    assert f"step {first_wrong}, where" in feedback_without_first_cost
    assert f"ours is {correct_costs[first_wrong]:#.7g}" in feedback_without_first_cost

    if mistake not in ("missing ½", "no 1/m"):  # one leaves θ correct, and the other is chaotic
        assert mistake in feedback_on(experiment, "theta", theta)


def test_a_missing_half_in_the_squared_error_is_named():
    y = TABLE.spend.to_numpy()
    theta = np.zeros(3)
    costs = []
    for _ in range(10):
        costs.append(np.mean((X @ theta - y) ** 2))
        theta -= LEARNING_RATE * X.T @ (X @ theta - y) / len(y)
    feedback = feedback_on(textbook_experiment(target="spend"), "costs", costs)
    assert "missing ½ in your cost," in feedback


def test_an_unknown_mistake_is_located_but_not_named():
    _, costs = student_descent()
    costs[9:] += 0.01
    feedback = feedback_on(textbook_experiment(), "costs", costs)
    assert re.match("They part at step 9, .* No common slip", feedback)


def test_a_loop_that_is_one_iteration_short_is_recognised():
    theta, _ = student_descent(iterations=59)
    assert "after 59 steps" in feedback_on(textbook_experiment(), "theta", theta)


def test_the_coefficients_of_several_classes_match_in_the_files_units():
    experiment = experiment_on_customers("tier", learning_rate=0.1, iterations=10)
    coefficients = experiment.training.model_with(experiment.training.run.theta).coefficients
    assert feedback_on(experiment, "theta", coefficients.T.tolist()).startswith("They match")


def test_too_few_digits_do_not_count_as_a_match():
    theta, _ = student_descent()
    assert "more digits" in feedback_on(textbook_experiment(), "theta", theta.round(1))


def test_the_intercept_may_come_last():
    theta, _ = student_descent()
    assert feedback_on(textbook_experiment(), "theta", np.roll(theta, -1)).startswith("They match")
