"""`logreg fit FILE` from start to end, beside a script with pandas and two scikit-learn fits."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.fit import format_verdict, print_heading, print_row

TARGET = 3
SCRIPT = """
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


def with_rare_levels(rows: int, levels: int) -> pd.DataFrame:
    """Five numbers and a category. One level in twenty has six rows and no event."""
    X, y = datasets.categories(rows, 5, [levels - levels // 20])
    table = X.round(3).assign(c0="level " + X.c0.astype(str), y=y.astype(int))
    rare = np.arange(levels // 20).repeat(6)
    table.loc[: len(rare) - 1, "c0"] = [f"rare {each}" for each in rare]
    table.loc[: len(rare) - 1, "y"] = 0
    return table


def wide() -> pd.DataFrame:
    X, y = datasets.binary(500, 200)
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(y=y.astype(int))


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    sizes = [(2_000, 20), (2_000, 100), (2_000, 300), (10_000, 60), (20_000, 300)]
    sizes += [(100_000, 20), (100_000, 300)]
    tables = {f"{m:,} rows, {levels} levels": with_rare_levels(m, levels) for m, levels in sizes}
    print_heading("The whole command", "File", "logreg fit", "Script", "Ratio", "Target", "Result")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "table.csv")
        for name, table in (tables | {"500 × 200": wide()}).items():
            table.to_csv(path, index=False)
            same = ["--no-pooling", "c0"] * ("c0" in table)  # as the script keeps every level
            # In turns, so that a slow spell of the machine falls on both.
            turns = [
                (seconds("-m", "logreg", "fit", path, *same), seconds("-c", SCRIPT, path))
                for _ in range(3)
            ]
            ours, theirs = np.min(turns, axis=0)
            cells = f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.1f}×", f"≤ {TARGET}×"
            print_row(name, *cells, format_verdict(ours <= TARGET * theirs))


if __name__ == "__main__":
    main()
