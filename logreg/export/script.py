"""The cleaned rows, and a script that repeats the run from them without logreg.

Users' text enters the script only through `repr`.
"""

import inspect
import io
import zipfile
from pprint import pformat
from typing import Any

import numpy as np
import pyarrow as pa

from logreg.core.solvers import SGD_DECAY_UPDATES
from logreg.data.dataset import Dataset, Rows
from logreg.errors import UserError
from logreg.experiment import Experiment
from logreg.export import script_parts as parts
from logreg.export.spreadsheet import csv_line, csv_lines, safe
from logreg.reading.arrays import Texts, texts
from logreg.reading.header import unique_names

BLOCK_CELLS = 1_000_000
HEAD = '''"""Repeats a logreg run from rows.csv, and prints its coefficients in the file's units.

    python repeat_run.py
"""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Array = np.ndarray
'''
MAIN = """
table = pd.read_csv(
    Path(__file__).with_name("rows.csv"), header=0, names=NAMES, dtype=dict.fromkeys(TEXTS, str),
    keep_default_na=False, na_values=[""],
)
table = table[table[SPLIT] == "train"]
Y = ({target}).astype(float)

columns = {{}}
for name, (column, level) in COLUMNS.items():
    values = table[column]
    values = values.fillna(values.median()) if level is None else values == level
    columns[name] = values.to_numpy(float)
X, polynomials = design(columns, TERMS, SCALING)

J = Cost(X, Y, {task}, L2, L1, INTERCEPT)
theta = {solver}(J, np.zeros((X.shape[1], Y.shape[1])), {arguments})

coefficients = {{}}
for name, factors in COEFFICIENTS.items():
    shares = np.array([polynomial.get(tuple(factors), 0.0) for polynomial in polynomials])
    coefficients[name] = shares @ theta
{result}
print(json.dumps({{"cost": J(theta), "coefficients": result}}, indent=2))
"""
ONE_OUTPUT = "result = {name: value[0] for name, value in coefficients.items()}"
TARGETS = {
    "linear": ("table[[TARGET]].to_numpy()", ONE_OUTPUT),
    "logistic": ("table[[TARGET]].to_numpy() == CLASSES[1]", ONE_OUTPUT),
    "multinomial": (
        "table[[TARGET]].to_numpy() == CLASSES",
        "result = {\n"
        "    label: {name: value[at] - value[0] for name, value in coefficients.items()}\n"
        "    for at, label in enumerate(CLASSES[1:], start=1)\n"
        "}",
    ),
}


def write_archive(experiment: Experiment) -> bytes:
    """A zip file of repeat_run.py and rows.csv."""
    dataset, stream = experiment.dataset, io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("repeat_run.py", write_script(experiment))
        with archive.open("rows.csv", "w", force_zip64=dataset.values.size > 50_000_000) as file:
            file.write(csv_line(_names(dataset)).encode("utf-8-sig"))
            # In the order in which they were used, as that decides the mini-batches.
            step = BLOCK_CELLS // len(dataset.features)
            for part, rows in zip(("train", "test"), experiment.rows, strict=True):
                for start in range(0, len(rows), step):
                    lines = _lines(dataset, rows[start : start + step], part)
                    file.write("".join(lines.to_pylist()).encode())
    return stream.getvalue()


def _names(dataset: Dataset) -> list[str]:
    return unique_names([*(f.name for f in dataset.features), dataset.target.name, "line", "split"])


def _lines(dataset: Dataset, rows: Rows, part: str) -> Texts:
    def spelled(values: np.ndarray, levels: tuple[str, ...] = ()) -> Texts:
        if levels:
            return texts(levels).take(values.astype(np.intp))
        return pa.array(values, from_pandas=True).cast("string").fill_null("")

    columns = [spelled(dataset.values[rows, at], f.levels) for at, f in enumerate(dataset.features)]
    columns += [spelled(dataset.y[rows], dataset.target.classes), spelled(dataset.lines[rows])]
    return csv_lines([*columns, pa.repeat(part, len(rows))])


def _as_in_rows(*labels: str) -> list[str]:
    return list(safe(texts(labels)).to_pylist())


def write_script(experiment: Experiment) -> str:
    settings, dataset = experiment.settings, experiment.dataset
    target, names = dataset.target, _names(dataset)
    if not hasattr(parts, settings.solver):
        raise UserError(f"A script cannot repeat the solver “{settings.solver}”. Choose another.")
    constants = {
        "NAMES": names,
        "TEXTS": [f.name for f in dataset.features if f.levels]
        + [target.name] * bool(target.classes),
        "SPLIT": names[-1],
        "TARGET": target.name,
        **({"CLASSES": _as_in_rows(*target.classes)} if target.classes else {}),
        **_terms(experiment),
        **{name.upper(): getattr(settings, name) for name in ("scaling", "intercept", "l2", "l1")},
    }
    functions: list[Any] = [parts.scale, parts.design, getattr(parts, target.task), parts.Cost]
    functions += [parts.line_search] * (experiment.run.rate is None)
    functions.append(getattr(parts, settings.solver))
    encode_target, result = TARGETS[target.task]
    arguments = [f"{name}={value!r}" for name, value in _solver_arguments(experiment).items()]
    main = MAIN.format(
        target=encode_target, result=result, task=target.task, solver=settings.solver,
        arguments=", ".join(arguments),
    )  # fmt: skip
    lines = [
        f"{name} = {pformat(value, width=90, compact=True, sort_dicts=False)}"
        for name, value in constants.items()
    ]
    head = HEAD + "\n" + "\n".join(lines) + "\n"
    return "\n\n".join([head, *map(inspect.getsource, functions)]) + "\n" + main


def _solver_arguments(experiment: Experiment) -> dict[str, Any]:
    settings, run = experiment.settings, experiment.run
    arguments: dict[str, Any] = {"steps": run.iterations}
    if run.rate is not None:
        arguments["rate"] = float(run.rate)
    if settings.solver == "sgd":
        decay = 1 / SGD_DECAY_UPDATES if settings.learning_rate is None else 0
        arguments |= {"batch_size": settings.batch_size, "seed": settings.seed, "decay": decay}
    if settings.solver == "lbfgs":
        arguments["curvature"] = experiment.problems[0].loss.max_curvature
    return arguments


def _terms(experiment: Experiment) -> dict[str, Any]:
    encoding = experiment.encoded.encoding
    named = dict(zip(encoding.file_terms, encoding.names, strict=True))
    names = {
        base: named.get((base,), f"{encoding.spell((base,))} #{base}")
        for term in encoding.terms
        for base in term
    }
    columns = {}
    for base, name in names.items():
        at, level = encoding.bases[base]
        feature = encoding.features[at]
        label = None if level is None else _as_in_rows(feature.levels[level])[0]
        columns[name] = feature.name, label
    return {
        "COLUMNS": columns,
        "TERMS": [[names[base] for base in term] for term in encoding.terms],
        "COEFFICIENTS": {name: [names[base] for base in term] for term, name in named.items()},
    }
