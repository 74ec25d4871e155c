"""Measures the time and memory of reading a file, against pandas and scikit-learn."""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from logreg.reading.reader import read_table
from logreg.settings import Settings

ROWS = 1_000_000
COLUMNS = 20
UNTIDY_ROWS = 300_000
MB = 1_000_000
MEMORY_POLL_SECONDS = 0.002

READERS: dict[str, Callable[[bytes], object]] = {
    "logreg": lambda data: read_table(io.BytesIO(data), Settings()),
    "pandas": lambda data: pd.read_csv(io.BytesIO(data), engine="pyarrow"),
}
SKLEARN_SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

X = pd.get_dummies(pd.read_csv(sys.argv[1]), drop_first=True)  # this engine takes less memory
y = X.pop("y")
train, test, y_train, y_test = train_test_split(X, y, test_size=0.33, stratify=y)
LogisticRegression().fit(train, y_train).score(test, y_test)
"""


def make_clean_csv(rows: int) -> bytes:
    """Return a CSV file with decimal numbers, whole numbers, a text column and a 0/1 target."""
    rng = np.random.default_rng(0)
    columns: dict[str, object] = {}
    columns |= {f"m{n}": rng.normal(size=rows).round(4) for n in range(COLUMNS - 5)}
    columns |= {f"count{n}": rng.integers(0, 1_000, rows) for n in range(3)}
    columns["city"] = rng.choice(["Lyon", "Oslo", "Rome"], rows)
    columns["y"] = rng.integers(0, 2, rows)
    stream = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), stream, options)
    return stream.getvalue()


def make_untidy_csv(rows: int) -> bytes:
    """Return a German CSV file that needs every kind of cleaning.

    It has a title, identifiers, money, dates, missing values, words among numbers, line breaks in
    cells, short rows and a row of totals.
    """
    rng = np.random.default_rng(0)
    lines = ["Kundenübersicht", "", "id;income;share;day;city;age;remark;y"]
    for row, cents in enumerate(rng.integers(100_000, 99_000_000, rows).tolist()):
        income = f"{cents / 100:,.2f} €".translate(str.maketrans(",.", ".,"))
        day = f"{cents % 28 + 1}.{cents % 12 + 1}.2024"
        city = ("Köln", "KÖLN ", "Zürich", "n/a")[cents % 4]
        age = "ask again" if row % 997 == 99 else 18 + cents % 60
        remark = '"called;\nno answer"' if row % 499 == 99 else ""
        line = f"K{row};{income};{cents % 100},5%;{day};{city};{age};{remark};{cents % 2}"
        lines.append(line[:-2] if row % 1_009 == 99 else line)
    return "\r\n".join([*lines, "Total;;;;;;;"]).encode("cp1252")


def time_readers(*jobs: tuple[str, bytes], repeats: int = 3) -> list[float]:
    """Return the best time in seconds for each job, which is a key of `READERS` and a file's bytes.

    The jobs take turns, so that a busy period of the machine slows them all.
    """
    best = [np.inf] * len(jobs)
    for _ in range(repeats):
        for index, (reader, data) in enumerate(jobs):
            start = time.perf_counter()
            READERS[reader](data)
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def peak_memory(*arguments: object) -> int:
    """Run a new Python process with these arguments, and return its peak memory in bytes."""
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(MEMORY_POLL_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return peak


def memory_per_file_byte(data: bytes) -> list[float]:
    """Return peak memory over file size for `logreg fit`, `SKLEARN_SCRIPT` and `logreg predict`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clean.csv")
        model = Path(folder, "model.json")
        path.write_bytes(data)
        commands = [
            ("-m", "logreg", "fit", path, "--save", model),
            ("-c", SKLEARN_SCRIPT, path),
            ("-m", "logreg", "predict", model, path),
        ]
        return [peak_memory(*command) / len(data) for command in commands]


def report_ratio(name: str, ours: float, other: float, unit: str, max_ratio: float) -> bool:
    """Print a row that compares two measurements. Return whether their ratio meets the target."""
    ratio = ours / other
    is_met = ratio <= max_ratio
    amounts = f"{ours:,.3g} {unit} | {other:,.3g} {unit}"
    print(
        f"| {name} | {amounts} | {ratio:.2f}× | ≤ {max_ratio}× | {'met' if is_met else 'missed'} |"
    )
    return is_met


def main() -> int:
    """Print a Markdown table of results. Return 1 as the exit code if any target is missed."""
    clean = make_clean_csv(ROWS)
    tenth = make_clean_csv(ROWS // 10)
    ours, pandas, ours_tenth = time_readers(("logreg", clean), ("pandas", clean), ("logreg", tenth))
    our_fit, their_fit, our_predict = memory_per_file_byte(clean)
    untidy, untidy_tenth = time_readers(
        ("logreg", make_untidy_csv(UNTIDY_ROWS)), ("logreg", make_untidy_csv(UNTIDY_ROWS // 10))
    )
    size = f"{ROWS:,} × {COLUMNS}, {len(clean) / MB:.0f} MB"
    print("| Measure | logreg | Compared with | Ratio | Target | Result |")
    print("| --- | --- | --- | --- | --- | --- |")
    targets_met = [
        report_ratio(f"Time against pandas, clean {size}", ours, pandas, "s", 1.5),
        report_ratio(
            "Memory of `fit` against pandas with scikit-learn", our_fit, their_fit, "B/B", 1
        ),
        report_ratio("Memory of `predict` against the file's size", our_predict, 1, "B/B", 2),
        report_ratio("Time against a tenth of the rows, same file", ours, ours_tenth, "s", 12),
        report_ratio(
            f"Time against a tenth of the rows, untidy {UNTIDY_ROWS:,} × 8",
            untidy,
            untidy_tenth,
            "s",
            12,
        ),
    ]
    return 0 if all(targets_met) else 1


if __name__ == "__main__":
    sys.exit(main())
