"""Times `logreg fit FILE` from start to end, against a script with pandas and scikit-learn."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.fit import format_verdict, print_heading, print_row

MAX_TIME_RATIO = 3  # the target for our time, divided by the script's
ROWS_AND_LEVELS = [
    (2_000, 20),
    (2_000, 100),
    (2_000, 300),
    (10_000, 60),
    (20_000, 300),
    (100_000, 20),
    (100_000, 300),
]
# Like `logreg fit`, this fits the training rows, scores the test rows, and then fits all rows.
SKLEARN_SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

table = pd.read_csv(sys.argv[1], engine="pyarrow")
X, y = pd.get_dummies(table.drop(columns="y"), drop_first=True), table["y"]
train_X, test_X, train_y, test_y = train_test_split(X, y, test_size=0.33, stratify=y)
print(LogisticRegression(max_iter=1000).fit(train_X, train_y).score(test_X, test_y))
print(LogisticRegression(max_iter=1000).fit(X, y).coef_)
"""


def table_with_rare_levels(row_count: int, level_count: int) -> pd.DataFrame:
    """Return five numeric columns, a category "c0" and a 0/1 target "y".

    One level in twenty has only six rows, all with y = 0, so the classes are separated.
    """
    rare_count = level_count // 20
    X, y = datasets.with_categories(row_count, 5, [level_count - rare_count])
    table = X.round(3).assign(c0="level " + X.c0.astype(str), y=y.astype(int))
    rare_levels = np.arange(rare_count).repeat(6)
    table.loc[: len(rare_levels) - 1, "c0"] = [f"rare {level}" for level in rare_levels]
    table.loc[: len(rare_levels) - 1, "y"] = 0
    return table


def wide_table() -> pd.DataFrame:
    """Return 500 rows of 200 numeric columns, and a 0/1 target "y"."""
    X, y = datasets.binary(500, 200)
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(y=y.astype(int))


def time_python(*arguments: str) -> float:
    """Run a new Python process with these arguments, and return the seconds that it took."""
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    return time.perf_counter() - started


def report_table(name: str, table: pd.DataFrame, path: str) -> None:
    """Write the table to `path`, time both programs on that file, and print a row of results."""
    table.to_csv(path, index=False)
    options = ["--no-pooling", "c0"] if "c0" in table else []  # the script keeps every level too
    # They take turns, so that a busy period of the machine slows both.
    rounds = [
        (
            time_python("-m", "logreg", "fit", path, *options),
            time_python("-c", SKLEARN_SCRIPT, path),
        )
        for _ in range(3)
    ]
    ours, theirs = np.min(rounds, axis=0)
    print_row(
        name,
        f"{ours:.2f} s",
        f"{theirs:.2f} s",
        f"{ours / theirs:.1f}×",
        f"≤ {MAX_TIME_RATIO}×",
        format_verdict(ours <= MAX_TIME_RATIO * theirs),
    )


def main() -> None:
    """Print a Markdown table with a row for each size of file."""
    print_heading("The whole command", "File", "logreg fit", "Script", "Ratio", "Target", "Result")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "table.csv")
        for row_count, level_count in ROWS_AND_LEVELS:
            table = table_with_rare_levels(row_count, level_count)
            report_table(f"{row_count:,} rows, {level_count} levels", table, path)
        report_table("500 × 200", wide_table(), path)


if __name__ == "__main__":
    main()
