"""Starting anywhere, the maths of a step, and a student's own descent, against plain NumPy."""

import json
import re

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

from logreg.analysis.dragging import move_boundary, move_curve
from logreg.cli import main
from logreg.common.errors import UserError
from logreg.common.number_input import parse_number_list
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.samples import SAMPLE_FOLDER
from logreg.views.train import comparisons, descent_check
from logreg.views.train.maths import TEXTBOOK_SETTINGS, MathsView
from tests.tables import (
    customers,
    decode_chart_array,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
)

TABLE = customers(80).assign(a=lambda t: t.age / 40, b=lambda t: t.income / t.income.mean())
X = np.column_stack([np.ones(80), TABLE.a, TABLE.b])
Y = 1.0 * (TABLE.churn == "yes").to_numpy()


def textbook(**settings):
    usual = {"target": "churn", "features": ("a", "b"), "learning_rate": 0.05, "iterations": 60}
    return experiment_on_table(TABLE, **TEXTBOOK_SETTINGS | usual | settings)


def own_descent(slip="", l2=0.0, theta=(0, 0, 0), steps=60):
    """As a student writes it. Gives θ, and the cost before each step."""
    theta, costs, m = np.array(theta, float), [], len(Y)
    free = np.array([slip == "penalised intercept", 1, 1])

    def gradient():
        g = (X.T @ (1 / (1 + np.exp(-X @ theta)) - Y) + l2 * free * theta) / m
        return g * {"no 1/m": m, "flipped sign": -1, "no intercept": free}.get(slip, 1)

    for _ in range(steps):
        z, half = X @ theta, 1 if slip == "missing ½" else 0.5
        costs.append(np.mean(np.logaddexp(0, z) - Y * z) + half * l2 / m * free @ theta**2)
        if slip == "one by one":
            for j in range(3):
                theta[j] -= 0.05 * gradient()[j]
        else:
            theta -= 0.05 * gradient()
    return theta, np.array(costs)


def test_the_command_starts_where_it_is_told(tmp_path, capsys):
    TABLE[["a", "b", "churn"]].to_csv(tmp_path / "t.csv", index=False)
    options = (
        "--target churn --scaling none --test-size 0 --learning-rate 0.05 --json --start=-1,2,0.5"
    )

    def run(steps):
        assert main(["fit", str(tmp_path / "t.csv"), *options.split(), "--iterations", steps]) == 0
        return json.loads(capsys.readouterr().out)["run"]

    start, (after_one, (cost,)) = np.array([-1, 2, 0.5]), own_descent(theta=[-1, 2, 0.5], steps=1)
    assert (run("0")["theta"], run("0")["cost"]) == (list(start), pytest.approx(cost))
    assert run("0")["gradient"] == pytest.approx((start - after_one) / 0.05)
    assert run("7")["theta"] == pytest.approx(own_descent(theta=start, steps=7)[0])


@pytest.mark.parametrize(
    ("start", "said"), [("1,2", "θ needs 3"), ("1,x,2", "“x” is not"), ("1,nan,2", "must list")]
)
def test_a_bad_start_is_refused(start, said, capsys):
    assert main(["fit", str(SAMPLE_FOLDER / "exams.csv"), f"--start={start}"]) == 2
    assert said in capsys.readouterr().err


def test_a_start_lapses_with_its_terms_and_is_set_aside_if_it_does_not_fit():
    held = experiment_on_sample("exams", start=[1, 2, 3], by_hand=True)
    assert held.settings.with_changes(degree=2).start is None
    assert held.settings.with_changes(learning_rate=2, l2=1).by_hand
    assert held.with_settings(degree=2).without_invalid_settings().training.run.iterations > 0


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
    ("text", "said"),
    [
        ("__import__('os')", "is not a number"),
        ("50,5, 70,5", "decimals"),
        ("50,5 , 70,5", "decimals"),
        ("340,413; -6,578", "thousands"),
        ("100,250.5\n200,120.3", "thousands"),
    ],
)
def test_code_and_commas_that_could_mean_two_things_are_refused(text, said):
    with pytest.raises(UserError, match=said):
        parse_number_list(text)


@pytest.mark.parametrize("first", [0, 1])
def test_a_right_descent_matches_from_either_first_step_and_to_few_digits(first):
    theta, costs = own_descent(l2=2)
    experiment = textbook(l2=2)
    sparse = "\n".join(f"{at} {costs[at]:.4f}" for at in range(first, 60, 10))
    for kind, text in (("costs", repr(costs[first:])), ("costs", sparse), ("theta", str(theta))):
        assert descent_check.check_descent(experiment, kind, text)[0].startswith("They match")


@pytest.mark.parametrize(
    "slip",
    ["no 1/m", "flipped sign", "one by one", "no intercept", "penalised intercept", "missing ½"],
)
def test_a_known_slip_is_named(slip):
    (theta, costs), right = own_descent(slip, l2=2), own_descent(l2=2)[1]
    said = descent_check.check_descent(textbook(l2=2), "costs", str(costs[:20].tolist()))[0]
    assert slip in said
    first = np.argmax(np.abs(costs / right - 1) > 2e-6)
    assert f"step {first}," in said
    after_each_step = descent_check.check_descent(
        textbook(l2=2), "costs", str(costs[1:20].tolist())
    )[0]
    assert f"step {max(first, 1)}, where" in after_each_step
    assert f"ours is {right[max(first, 1)]:#.7g}" in after_each_step
    if slip not in ("missing ½", "no 1/m"):  # one leaves θ right, and the other is chaotic
        assert slip in descent_check.check_descent(textbook(l2=2), "theta", str(theta))[0]


def test_a_line_whose_cost_lacks_its_half():
    y, theta, costs = TABLE.spend.to_numpy(), np.zeros(3), []
    for _ in range(10):
        costs.append(np.mean((X @ theta - y) ** 2))
        theta -= 0.05 * X.T @ (X @ theta - y) / 80
    assert (
        "missing ½ in your cost,"
        in descent_check.check_descent(textbook(target="spend"), "costs", str(costs))[0]
    )


def test_an_unknown_slip_and_a_miscounted_loop():
    costs = own_descent()[1] + 0.01 * (np.arange(60) >= 9)
    said = descent_check.check_descent(textbook(), "costs", str(costs))[0]
    assert re.match("They part at step 9, .* No common slip", said)
    assert (
        "after 59 steps"
        in descent_check.check_descent(textbook(), "theta", str(own_descent(steps=59)[0]))[0]
    )


def test_the_maths_has_this_steps_numbers_and_the_code_that_ran():
    maths, (theta, _), (after, costs) = (
        MathsView(textbook()),
        *(own_descent(steps=n) for n in (3, 4)),
    )
    shown = maths.readouts(3)
    for value in (costs[3], *theta, *after, *(theta - after) / 0.05):
        assert f"{value:#.6g}" in shown["maths"]
    assert f"h = {1 / (1 + np.exp(-X[0] @ theta)):#.6g}" in shown["worked"]
    assert "state.theta - rate * state.gradient" in maths.source_code


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_step_is_that_of_the_run(solver, target):
    experiment = experiment_on_customers(target, solver=solver, iterations=40, degree=2)
    run, maths = experiment.training.run, MathsView(experiment)
    table = maths.iteration_table_builder()()
    assert list(table.step) == list(range(run.iterations + 1))
    assert table.J.to_numpy() == pytest.approx(run.costs)
    assert table.filter(like="theta").iloc[-1].to_numpy() == pytest.approx(run.theta.T.ravel())
    coefficient = experiment.training.model_with(run.theta).coefficients[1, 0]
    assert f"{coefficient:#.6g}" in maths.readouts(run.iterations)["units"]


@pytest.mark.parametrize(
    "experiment",
    [
        experiment_on_sample("exams", scaling="none", solver="newton"),
        experiment_on_sample("rings", degree=4, l2=1),
        experiment_on_customers("tier", features=("age", "income", "city"), degree=2),
    ],
)
def test_a_dragged_boundary_carries_its_probabilities_along(experiment):
    model, values = (
        experiment.training.model_with(experiment.training.run.theta),
        experiment.data.dataset.values,
    )
    motion = np.array([[0.9, 0.002, 0.3], [-0.2, 1.1, 0.1]])
    after = experiment.training.model_with(move_boundary(model, (0, 1), motion, intercept=True))
    moved = values.copy()
    moved[:, :2] = np.column_stack([values[:, :2], np.ones(len(values))]) @ motion.T
    assert after.predict(moved) == pytest.approx(model.predict(values), abs=1e-6)


def test_a_dragged_curve_tilts():
    experiment = experiment_on_customers("spend", features=("age",), degree=3)
    model, ages = (
        experiment.training.model_with(experiment.training.run.theta),
        experiment.data.dataset.values,
    )
    after = experiment.training.model_with(
        move_curve(model, 0, x=20, rise=10, slope=2, intercept=True)
    )
    assert after.predict(ages) == pytest.approx(model.predict(ages) + 2 * ages - 30)


def test_errors_against_the_degree_are_scikit_learns():
    experiment = experiment_on_sample("draw", shape="curve", degree=3, against="degree")
    held, train, now = comparisons.learning_curve_chart(experiment)[0]["data"]
    fitted, judged = experiment.data.split
    for degree in (1, 3, 6):
        terms = PolynomialFeatures(degree).fit(fitted.values).transform
        line = LinearRegression().fit(terms(fitted.values), fitted.y)
        for trace, rows in ((train, fitted), (held, judged)):
            error = np.sqrt(np.mean((line.predict(terms(rows.values)) - rows.y) ** 2))
            assert decode_chart_array(trace["y"])[degree - 1] == pytest.approx(error, rel=1e-5)
    assert list(decode_chart_array(now["x"])) == [2, 2]


@pytest.mark.parametrize("against", ["train_rows", "degree", "l2"])
def test_a_click_on_an_error_leads_to_a_run_with_that_error(against):
    experiment = experiment_on_sample("exams", against=against, solver="newton", l2=0.5)
    figure = comparisons.learning_curve_chart(experiment)[0]
    there = experiment.with_settings(**figure["layout"]["meta"]["picks"][4])
    errors = [decode_chart_array(each["y"])[4] for each in figure["data"][:2]]
    assert errors == pytest.approx(
        [1 - there.evaluation.run_score.test, 1 - there.evaluation.run_score.train]
    )


def test_the_coefficients_of_several_classes_match_in_the_files_units():
    experiment = experiment_on_customers("tier", learning_rate=0.1, iterations=10)
    text = str(
        experiment.training.model_with(experiment.training.run.theta).coefficients.T.tolist()
    )
    assert descent_check.check_descent(experiment, "theta", text)[0].startswith("They match")


def test_too_few_digits_are_no_proof_and_the_intercept_may_come_last():
    theta = own_descent()[0]
    assert "more digits" in descent_check.check_descent(textbook(), "theta", str(theta.round(1)))[0]
    assert descent_check.check_descent(textbook(), "theta", str(np.roll(theta, -1)))[0].startswith(
        "They match"
    )


def test_only_the_level_that_is_held_rises():
    experiment = experiment_on_customers("spend", features=("city",))
    model, levels = (
        experiment.training.model_with(experiment.training.run.theta),
        np.arange(3.0)[:, None],
    )
    after = experiment.training.model_with(
        move_curve(model, 0, x=0.2, rise=10, slope=0, intercept=True)
    )
    assert (after.predict(levels) - model.predict(levels)).ravel() == pytest.approx(
        [10, 0, 0], abs=1e-9
    )
