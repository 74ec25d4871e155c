"""Reading speed and memory, against pandas and scikit-learn in the same run."""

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

ROWS, COLUMNS = 1_000_000, 20
UNTIDY_ROWS = 300_000
MB = 1_000_000

READERS: dict[str, Callable[[bytes], object]] = {
    "logreg": lambda data: read_table(io.BytesIO(data), Settings()),
    "pandas": lambda data: pd.read_csv(io.BytesIO(data), engine="pyarrow"),
}
THEIR_FIT = """
import sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

X = pd.get_dummies(pd.read_csv(sys.argv[1]), drop_first=True)  # this engine takes less memory
y = X.pop("y")
train, test, y_train, y_test = train_test_split(X, y, test_size=0.33, stratify=y)
LogisticRegression().fit(train, y_train).score(test, y_test)
"""


def clean_file(rows: int) -> bytes:
    """Measurements, counts, a text column and a 0/1 target."""
    random = np.random.default_rng(0)
    columns: dict[str, object] = {}
    columns |= {f"m{n}": random.normal(size=rows).round(4) for n in range(COLUMNS - 5)}
    columns |= {f"count{n}": random.integers(0, 1_000, rows) for n in range(3)}
    columns["city"] = random.choice(["Lyon", "Oslo", "Rome"], rows)
    columns["y"] = random.integers(0, 2, rows)
    stream = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), stream, options)
    return stream.getvalue()


def untidy_file(rows: int) -> bytes:
    """A title, identifiers, money, dates, gaps, stray words, line breaks and short rows."""
    random = np.random.default_rng(0)
    lines = ["Kundenübersicht", "", "id;income;share;day;city;age;remark;y"]
    for row, cents in enumerate(random.integers(100_000, 99_000_000, rows).tolist()):
        income = f"{cents / 100:,.2f} €".translate(str.maketrans(",.", ".,"))
        day = f"{cents % 28 + 1}.{cents % 12 + 1}.2024"
        city = ("Köln", "KÖLN ", "Zürich", "n/a")[cents % 4]
        age = "ask again" if row % 997 == 99 else 18 + cents % 60
        remark = '"called;\nno answer"' if row % 499 == 99 else ""
        line = f"K{row};{income};{cents % 100},5%;{day};{city};{age};{remark};{cents % 2}"
        lines.append(line[:-2] if row % 1_009 == 99 else line)
    return "\r\n".join([*lines, "Total;;;;;;;"]).encode("cp1252")


def best_seconds(*jobs: tuple[str, bytes], repeats: int = 3) -> list[float]:
    """The jobs take turns, so that a busy machine slows them all alike."""
    best = [np.inf] * len(jobs)
    for _ in range(repeats):
        for at, (reader, data) in enumerate(jobs):
            start = time.perf_counter()
            READERS[reader](data)
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def peak_bytes(*arguments: object) -> int:
    """The most memory that a fresh Python holds, its libraries included."""
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return peak


def bytes_per_byte(data: bytes) -> list[float]:
    """Of `logreg fit`, pandas with scikit-learn, and `logreg predict`."""
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "clean.csv"), Path(folder, "model.json")
        path.write_bytes(data)
        commands = [
            ("-m", "logreg", "fit", path, "--save", model),
            ("-c", THEIR_FIT, path),
            ("-m", "logreg", "predict", model, path),
        ]
        return [peak_bytes(*command) / len(data) for command in commands]


def report(what: str, ours: float, other: float, unit: str, target: float) -> bool:
    met = ours / other <= target
    amounts = f"{ours:,.3g} {unit} | {other:,.3g} {unit}"
    print(
        f"| {what} | {amounts} | {ours / other:.2f}× | ≤ {target}× | {'met' if met else 'missed'} |"
    )
    return met


def main() -> int:
    clean, tenth = clean_file(ROWS), clean_file(ROWS // 10)
    ours, pandas, ours_tenth = best_seconds(("logreg", clean), ("pandas", clean), ("logreg", tenth))
    our_fit, their_fit, our_predict = bytes_per_byte(clean)
    untidy, untidy_tenth = best_seconds(
        ("logreg", untidy_file(UNTIDY_ROWS)), ("logreg", untidy_file(UNTIDY_ROWS // 10))
    )
    size = f"{ROWS:,} × {COLUMNS}, {len(clean) / MB:.0f} MB"
    print("| Measure | logreg | Compared with | Ratio | Target | Result |")
    print("| --- | --- | --- | --- | --- | --- |")
    met = [
        report(f"Time against pandas, clean {size}", ours, pandas, "s", 1.5),
        report("Memory of `fit` against pandas with scikit-learn", our_fit, their_fit, "B/B", 1),
        report("Memory of `predict` against the file's size", our_predict, 1, "B/B", 2),
        report("Time against a tenth of the rows, same file", ours, ours_tenth, "s", 12),
        report(
            f"Time against a tenth of the rows, untidy {UNTIDY_ROWS:,} × 8",
            untidy,
            untidy_tenth,
            "s",
            12,
        ),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
