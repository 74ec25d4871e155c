"""The core's speed and memory against their targets: `python -m benchmarks.fit [WORD ...]`.

With words, only the fits whose names contain one of them are run. “step” adds the other tables.
"""

import os
import platform
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np

import logreg
from benchmarks import datasets
from benchmarks.comparison import PeerComparison, Timing, best_time
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.families import LOGISTIC
from logreg.fitting.optimum import solve
from logreg.fitting.training import train, train_many

MILLION = 1_000_000
LEVELS = [5, 12, 50, 300]

# name, loss, data, and how many times as fast as the fastest peer the fit must be
FITS: list[tuple[str, str, Callable[[], datasets.Data], float]] = [
    *(
        (f"{m:,} × {n}, {kind}", "logistic", partial(datasets.binary, m, n, correlation), 4)
        for m, n in ((100_000, 20), (MILLION, 20), (200_000, 100))
        for kind, correlation in (("independent", 0.0), ("correlated", 0.9))
    ),
    ("1,000,000 × 20, rare categories", "logistic", partial(datasets.awkward, rare=True), 2),
    ("1,000,000 × 20, 1% positives", "logistic", partial(datasets.awkward, few=True), 2),
    ("1,000,000 × 20, sorted by class", "logistic", partial(datasets.awkward, ordered=True), 2),
    (
        "1,000,000 × 20, all three",
        "logistic",
        partial(datasets.awkward, rare=True, few=True, ordered=True),
        2,
    ),
    ("200,000 × 20, five classes", "multinomial", partial(datasets.five_classes, 200_000, 20), 2),
    ("1,000,000 × 20, linear", "linear", partial(datasets.linear, MILLION, 20), 1),
    ("200,000 rows, 367 levels", "logistic", partial(datasets.categories, 200_000, 8, LEVELS), 2),
    (
        "100,000 rows, 1,267 levels",
        "logistic",
        partial(datasets.categories, 100_000, 8, [*LEVELS, 900]),
        2,
    ),
    ("Doctor visits, 20,190 × 9", "logistic", datasets.doctor_visits, 1),
    ("100 × 2", "logistic", partial(datasets.binary, 100, 2), 1),
    ("Breast cancer, 569 × 30", "logistic", datasets.breast_cancer, 1),
]


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"


def format_verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def describe(name: str, result: Timing) -> str:
    if not result.accurate:
        return f"{name} over {format_milliseconds(result.seconds)}"
    return f"{name} {format_milliseconds(result.seconds)}"


def fit_row(name: str, loss: str, data: datasets.Data, target: float) -> None:
    contest = PeerComparison(*data, is_linear=loss == "linear")
    ours, theirs = contest.ours(), contest.theirs()
    fastest, *others = sorted(theirs, key=lambda p: (not theirs[p].accurate, theirs[p].seconds))
    speed_up = theirs[fastest].seconds / ours.seconds
    tolerance = "" if loss == "linear" else f", tol {theirs[fastest].tol:.0e}"  # Ridge is direct
    print_row(
        name,
        format_milliseconds(ours.seconds) + ("" if ours.accurate else ", short of the optimum"),
        describe(fastest, theirs[fastest]) + tolerance,
        ", ".join(describe(peer, theirs[peer]) for peer in others),
        f"{speed_up:.1f}×",
        f"{target}×",
        format_verdict(ours.accurate and speed_up >= target),
    )


def textbook_descent(design: Array, y: Array, rate: float, steps: int) -> list[float]:
    theta, costs = np.zeros(design.shape[1]), []
    for _ in range(steps):
        h = 1 / (1 + np.exp(-(design @ theta)))
        costs.append(-np.mean(y * np.log(h) + (1 - y) * np.log(1 - h)))
        theta = theta - rate * (design.T @ (h - y)) / len(y)
    return costs


def step_row(m: int, n: int, steps: int) -> None:
    """Whole runs, set-up and recording included, at a rate too low to converge early."""
    X, y = datasets.binary(m, n)
    design, rate = np.column_stack([np.ones(m), X]), 0.01
    contenders = (
        lambda: textbook_descent(design, y, rate, steps),
        lambda: train(
            BlockedProblem.from_labels(DesignMatrix.from_columns(X), y, LOGISTIC),
            "gd",
            0.0,
            learning_rate=rate,
            iterations=steps,
        ),
    )
    # In turns, so that a slow spell of the machine falls on both.
    turns = [[best_time(each, least=1) for each in contenders] for _ in range(3)]
    textbook, ours = np.min(turns, axis=0) / steps
    print_row(
        f"{m:,} × {n}",
        format_milliseconds(ours),
        format_milliseconds(textbook),
        f"{textbook / ours:.1f}×",
    )


def memory_row(name: str, data: datasets.Data) -> None:
    X, y = data
    model = logreg.LogisticRegression(l2=1)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    share = peak / X.nbytes
    print_row(name, f"{peak / 1e6:.0f} MB", f"{share:.0%}", "50%", format_verdict(share <= 0.5))


def sweep_row() -> None:
    X, y = datasets.binary(130, 2)
    problem = BlockedProblem.from_labels(DesignMatrix.from_columns(X), y, LOGISTIC)
    rates, lowest = np.geomspace(1e-3, 100, 60), solve(problem).cost
    together = best_time(lambda: train_many(problem, "gd", lowest, rates, iterations=1_000))
    apart = best_time(lambda: [train(problem, "gd", lowest, learning_rate=rate) for rate in rates])
    print_row(
        "60 rates, 130 × 2, 1,000 steps",
        format_milliseconds(together),
        format_milliseconds(apart),
        f"{apart / together:.1f}×",
    )


def main(words: list[str]) -> None:
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "glum"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
    print(f"{packages}. Each time is the best of several runs.")
    judged = "Speed-up", "Target", "Result"
    print_heading(
        "Fit to within 1e-8 of the optimum, l2 = 1",
        *("Data", "logreg", "Fastest peer", "Other peers", *judged),
    )
    for name, loss, make, target in FITS:
        if not words or any(word in name for word in words):
            fit_row(name, loss, make(), target)
    if words and "step" not in words:
        return
    print_heading(
        "One descent step with its cost", "Data", "logreg", "A bare NumPy loop", "Speed-up"
    )
    step_row(MILLION, 20, steps=50)
    step_row(100, 2, steps=1_000)
    print_heading("Memory beyond X while fitting", "Data", "Peak", "Of X", "Target", "Result")
    memory_row("1,000,000 × 20", datasets.binary(MILLION, 20))
    memory_row("The same, awkward", datasets.awkward(rare=True, few=True, ordered=True))
    print_heading("Many rates at once", "Work", "Together", "One by one", "Speed-up")
    sweep_row()


if __name__ == "__main__":
    main(sys.argv[1:])
