"""Measures the speed and memory of fitting against their targets, and prints Markdown tables.

Run it with `python -m benchmarks.fit [WORD ...]`. With words, it runs only the fits whose names
contain one of them. The word "step" adds the tables for descent steps, memory and many rates.
"""

import os
import platform
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

import logreg
from benchmarks import datasets
from benchmarks.comparison import PeerComparison, Timing, best_time
from benchmarks.peers import (
    ClassifierComparison,
    LinearComparison,
    OrdinalComparison,
    PoissonComparison,
)
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.families import LOGISTIC
from logreg.fitting.optimum import solve
from logreg.fitting.training import train, train_many

MILLION = 1_000_000
LEVEL_COUNTS = [5, 12, 50, 300]
MAX_MEMORY_SHARE = 0.5  # the target for the extra memory of a fit, as a share of X's size


class FitCase(NamedTuple):
    """One row of the table of fits."""

    name: str
    make_data: Callable[[], datasets.FeaturesAndTarget]
    target_speed_up: float  # how many times as fast as the fastest peer our fit should be
    comparison: type[PeerComparison] = ClassifierComparison


FIT_CASES = [
    *(
        FitCase(f"{m:,} × {n}, {kind}", partial(datasets.binary, m, n, correlation), 4)
        for m, n in ((100_000, 20), (MILLION, 20), (200_000, 100))
        for kind, correlation in (("independent", 0.0), ("correlated", 0.9))
    ),
    FitCase(
        "1,000,000 × 20, rare categories", partial(datasets.hard_to_sample, rare_levels=True), 2
    ),
    FitCase(
        "1,000,000 × 20, 1% positives", partial(datasets.hard_to_sample, few_positives=True), 2
    ),
    FitCase(
        "1,000,000 × 20, sorted by class", partial(datasets.hard_to_sample, sorted_by_class=True), 2
    ),
    FitCase(
        "1,000,000 × 20, all three",
        partial(
            datasets.hard_to_sample, rare_levels=True, few_positives=True, sorted_by_class=True
        ),
        2,
    ),
    FitCase("200,000 × 20, five classes", partial(datasets.five_classes, 200_000, 20), 2),
    FitCase("1,000,000 × 20, linear", partial(datasets.linear, MILLION, 20), 1, LinearComparison),
    *(
        FitCase(
            f"200,000 × 20, {name}, {kind}",
            partial(make_data, 200_000, 20, correlation),
            2,
            comparison,
        )
        for name, make_data, comparison in (
            ("Poisson", datasets.counts, PoissonComparison),
            ("ordinal", datasets.five_levels, OrdinalComparison),
        )
        for kind, correlation in (("independent", 0.0), ("correlated", 0.9))
    ),
    FitCase(
        "200,000 rows, 367 levels", partial(datasets.with_categories, 200_000, 8, LEVEL_COUNTS), 2
    ),
    FitCase(
        "100,000 rows, 1,267 levels",
        partial(datasets.with_categories, 100_000, 8, [*LEVEL_COUNTS, 900]),
        2,
    ),
    FitCase("Doctor visits, 20,190 × 9", datasets.doctor_visits, 1),
    FitCase(
        "Doctor visits, 20,190 × 9, Poisson", datasets.doctor_visit_counts, 1, PoissonComparison
    ),
    FitCase("100 × 2", partial(datasets.binary, 100, 2), 1),
    FitCase("Breast cancer, 569 × 30", datasets.breast_cancer, 1),
]


def print_row(*cells: str) -> None:
    """Print one row of a Markdown table."""
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    """Print a Markdown heading, followed by the header of a table with these columns."""
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"


def format_verdict(is_target_met: bool) -> str:
    return "met" if is_target_met else "**missed**"


def format_peer_timing(name: str, timing: Timing) -> str:
    """Return a peer's name and time, with "over" if it had not reached the optimum by then."""
    if not timing.is_accurate:
        return f"{name} over {format_milliseconds(timing.seconds)}"
    return f"{name} {format_milliseconds(timing.seconds)}"


def report_fit(case: FitCase) -> None:
    """Time our fit and the peers' fits of one dataset, and print the table's row."""
    comparison = case.comparison(*case.make_data())
    ours = comparison.time_logreg()
    peers = comparison.time_peers()
    fastest, *others = sorted(
        peers, key=lambda name: (not peers[name].is_accurate, peers[name].seconds)
    )
    speed_up = peers[fastest].seconds / ours.seconds
    our_cell = format_milliseconds(ours.seconds)
    if not ours.is_accurate:
        our_cell += ", short of the optimum"
    fastest_cell = format_peer_timing(fastest, peers[fastest])
    if fastest != "Ridge":  # Ridge solves directly, so its tolerance means nothing
        fastest_cell += f", tol {peers[fastest].tol:.0e}"
    print_row(
        case.name,
        our_cell,
        fastest_cell,
        ", ".join(format_peer_timing(name, peers[name]) for name in others),
        f"{speed_up:.1f}×",
        f"{case.target_speed_up}×",
        format_verdict(ours.is_accurate and speed_up >= case.target_speed_up),
    )


def textbook_descent(design: Array, y: Array, learning_rate: float, iterations: int) -> list[float]:
    """Run logistic gradient descent as a plain NumPy loop, and return each iteration's cost."""
    theta = np.zeros(design.shape[1])
    costs = []
    for _ in range(iterations):
        h = 1 / (1 + np.exp(-(design @ theta)))
        costs.append(-np.mean(y * np.log(h) + (1 - y) * np.log(1 - h)))
        theta = theta - learning_rate * (design.T @ (h - y)) / len(y)
    return costs


def report_descent_step(m: int, n: int, iterations: int) -> None:
    """Print the time for one iteration of our descent and of the plain loop, on m × n data.

    It divides the time of a whole run, with its set-up and recording, by the number of iterations.
    """
    X, y = datasets.binary(m, n)
    design = np.column_stack([np.ones(m), X])
    learning_rate = 0.01  # too low to converge early

    def run_textbook() -> None:
        textbook_descent(design, y, learning_rate, iterations)

    def run_logreg() -> None:
        problem = BlockedProblem.from_labels(DesignMatrix.from_columns(X), y, LOGISTIC)
        train(problem, "gd", min_cost=0.0, learning_rate=learning_rate, iterations=iterations)

    # They take turns, so that a busy period of the machine slows both.
    rounds = [[best_time(run, min_runs=1) for run in (run_textbook, run_logreg)] for _ in range(3)]
    textbook, ours = np.min(rounds, axis=0) / iterations
    print_row(
        f"{m:,} × {n}",
        format_milliseconds(ours),
        format_milliseconds(textbook),
        f"{textbook / ours:.1f}×",
    )


def report_memory(name: str, data: datasets.FeaturesAndTarget) -> None:
    """Print the most memory that a fit allocates, beyond the data itself."""
    X, y = data
    model = logreg.LogisticRegression(l2=1)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    share = peak / X.nbytes
    print_row(
        name,
        f"{peak / 1e6:.0f} MB",
        f"{share:.0%}",
        f"{MAX_MEMORY_SHARE:.0%}",
        format_verdict(share <= MAX_MEMORY_SHARE),
    )


def report_many_rates() -> None:
    """Print the time to train at 60 learning rates with `train_many`, and one rate at a time."""
    X, y = datasets.binary(130, 2)
    problem = BlockedProblem.from_labels(DesignMatrix.from_columns(X), y, LOGISTIC)
    rates = np.geomspace(1e-3, 100, 60)
    min_cost = solve(problem).cost
    together = best_time(lambda: train_many(problem, "gd", min_cost, rates, iterations=1_000))
    separately = best_time(
        lambda: [train(problem, "gd", min_cost, learning_rate=rate) for rate in rates]
    )
    print_row(
        "60 rates, 130 × 2, 1,000 steps",
        format_milliseconds(together),
        format_milliseconds(separately),
        f"{separately / together:.1f}×",
    )


def main(words: list[str]) -> None:
    """Print the tables that the command-line words select, or all of them if there are none."""
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "glum"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
    print(f"{packages}. Each time is the best of several runs.")
    columns = ["Data", "logreg", "Fastest peer", "Other peers", "Speed-up", "Target", "Result"]
    print_heading("Fit to within 1e-8 of the optimum", *columns)
    for case in FIT_CASES:
        if not words or any(word in case.name for word in words):
            report_fit(case)
    if words and "step" not in words:
        return

    print_heading(
        "One descent step with its cost", "Data", "logreg", "A bare NumPy loop", "Speed-up"
    )
    report_descent_step(MILLION, 20, iterations=50)
    report_descent_step(100, 2, iterations=1_000)

    print_heading("Memory beyond X while fitting", "Data", "Peak", "Of X", "Target", "Result")
    report_memory("1,000,000 × 20", datasets.binary(MILLION, 20))
    report_memory(
        "The same, awkward",
        datasets.hard_to_sample(rare_levels=True, few_positives=True, sorted_by_class=True),
    )

    print_heading("Many rates at once", "Work", "Together", "One by one", "Speed-up")
    report_many_rates()


if __name__ == "__main__":
    main(sys.argv[1:])
