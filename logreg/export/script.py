"""The cleaned rows, and a script that repeats the run from them without logreg.

The script holds no text of the user's: names and levels are data, in recipe.json.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from logreg.core import losses
from logreg.data.dataset import Dataset
from logreg.data.feature import level_codes
from logreg.encoding.terms import Factor
from logreg.experiment import Experiment
from logreg.export.archive import iter_row_blocks, make_zip, to_text_cells
from logreg.export.safe_csv import csv_line, csv_lines, escape_formulas
from logreg.export.source_excerpts import extract_needed_source
from logreg.fitting.solver_registry import SOLVERS
from logreg.reading.arrays import StringArray, string_array
from logreg.reading.names import make_unique_names

HEAD = '''"""Repeats a logreg run from rows.csv, and prints its coefficients in the file's units."""

from __future__ import annotations

import json
'''
# By what shows that the script needs it.
IMPORTS = {
    "@dataclass": "from dataclasses import dataclass",
    "partial(": "from functools import cached_property, partial",
    "islice(": "from itertools import islice",
    "combinations_with": "from itertools import combinations_with_replacement",
    "Path(": "from pathlib import Path",
    "(NamedTuple)": "from typing import NamedTuple",
    "np.": "\nimport numpy as np\nimport pandas as pd",
    "tick()": "\ndef tick():\n    pass",
}
MAIN = """\
recipe = json.loads(Path(__file__).with_name("recipe.json").read_text())
table = pd.read_csv(Path(__file__).with_name("rows.csv"), **recipe["reading"])
table = table[table.iloc[:, -1] == "train"]

def column(name, levels=None, filling=0, bend=(), centre=0, spread=1):
    values = table[name].fillna(filling) if levels is None else table[name].isin(levels)
    if bend:
        values = sum(weight * np.maximum(values - knot, 0) ** 3 for knot, weight in bend)
    return (values.to_numpy(float) - centre) / spread

def term(columns, centre, spread):
    return (np.prod([column(**each) for each in columns], axis=0) - centre) / spread

X = np.column_stack([np.full(len(table), {intercept}), *(term(**each) for each in recipe["terms"])])
y = np.column_stack([column(**each) for each in recipe["targets"]])
problem = Problem(X, y, {weights}, {loss}(), {penalty})
step = partial({step})
for state in islice(descend(problem, step, {start}), {steps} + 1):
    theta = state.theta

parts = recipe["coefficients"].items()
weights = {{name: np.dot(shares, theta[terms]) for name, (terms, shares) in parts}}
{result}
print(json.dumps({{"cost": state.cost, "coefficients": result}}, indent=2))
"""
ZEROS = "np.zeros((X.shape[1], y.shape[1]))"
WEIGHTS = "column(table.columns[-3])"
ONE_OUTPUT = "result = {name: value[0] for name, value in weights.items()}"
SEVERAL_OUTPUTS = """\
result = {
    target["levels"][0]: {name: value[at] - value[0] for name, value in weights.items()}
    for at, target in enumerate(recipe["targets"][1:], start=1)
}"""


def write_script_archive(experiment: Experiment) -> bytes:
    """A zip file of repeat_run.py, recipe.json and rows.csv."""
    scripts = {
        "repeat_run.py": write_script(experiment),
        "recipe.json": json.dumps(_recipe(experiment), indent=1),
    }
    return make_zip(scripts, _rows(experiment), experiment.data.dataset)


def _rows(experiment: Experiment) -> Iterator[bytes]:
    """In the order in which they were used, as that decides the mini-batches."""
    yield csv_line(_names(experiment.data.dataset)).encode("utf-8-sig")
    for half, block in iter_row_blocks(*experiment.data.split):
        yield "".join(_lines(block, ("train", "test")[half]).to_pylist()).encode()


def _names(dataset: Dataset) -> list[str]:
    ours = ["weight"] * dataset.cases.is_weighted + ["line", "split"]
    return make_unique_names([*(f.name for f in dataset.features), dataset.target.name, *ours])


def _lines(dataset: Dataset, part: str) -> StringArray:
    columns = [to_text_cells(dataset.column(at), f.levels) for at, f in enumerate(dataset.features)]
    columns.append(to_text_cells(dataset.y, dataset.target.classes))
    columns += [to_text_cells(dataset.cases.weights)] if dataset.cases.is_weighted else []
    return csv_lines([*columns, to_text_cells(dataset.lines), pa.repeat(part, len(dataset.y))])


def _as_in_rows(*labels: str) -> list[str]:
    return list(escape_formulas(string_array(labels)).to_pylist())


def write_script(experiment: Experiment) -> str:
    settings, problem = experiment.settings, experiment.training.problems[0]
    solver = SOLVERS[settings.solver]
    options = solver.step_arguments(
        problem, settings.learning_rate, settings.batch_size, settings.seed
    )
    step = [
        solver.step_function(problem).__name__,
        *(f"{n}={value!r}" for n, value in options.items()),
    ]
    loss = next(each for each in type(problem.loss).__mro__ if each.__module__ == losses.__name__)
    main = MAIN.format(
        weights=WEIGHTS if experiment.data.dataset.cases.is_weighted else "np.ones(len(y))",
        intercept=float(problem.has_intercept), loss=loss.__name__, penalty=problem.penalty,
        step=", ".join(step), steps=experiment.training.run.iterations,
        start=ZEROS if settings.start is None else f"np.array({experiment.training.run.path[0].tolist()})",
        result=SEVERAL_OUTPUTS if problem.output_count > 1 else ONE_OUTPUT,
    )  # fmt: skip
    body = f"{extract_needed_source(main)}\n\n{main}"
    imports = "\n".join(line for sign, line in IMPORTS.items() if sign in body)
    return f"{HEAD}{imports}\n\n{body}"


def _recipe(experiment: Experiment) -> dict[str, Any]:
    """How rows become terms and targets, and weights become coefficients."""
    dataset, encoding = experiment.data.dataset, experiment.training.encoded.encoding
    target, shares = dataset.target, encoding.unscaling_matrix
    members = defaultdict(list)  # of each level: several, where they are pooled
    for at, (given, kept) in enumerate(zip(dataset.features, encoding.features, strict=True)):
        moved = level_codes(given.levels, kept, encoding.typical[at] if encoding.fill else None)
        for label, place in zip(_as_in_rows(*given.levels), moved, strict=True):
            members[at, place].append(label)

    def column(factor: Factor) -> dict[str, Any]:
        at, place, centre, spread = factor
        found = {"name": encoding.features[at].name, "centre": centre, "spread": spread}
        if encoding.features[at].levels:
            return found | {"levels": members[at, place + 1]}
        bend = {"bend": encoding.splines[at].cubic_pieces(place)} if place else {}
        return found | {"filling": encoding.typical[at]} | bend

    texts = [each.name for each in dataset.features if each.levels]
    classes = _as_in_rows(*target.classes)[-target.outputs :]
    return {
        "reading": {
            "header": 0,
            "names": _names(dataset),
            "dtype": dict.fromkeys(texts + [target.name] * bool(classes), "str"),
            "keep_default_na": False,
            "na_values": [""],
        },
        "targets": [{"name": target.name, "levels": [label]} for label in classes]
        or [{"name": target.name}],
        "terms": [
            {
                "columns": list(map(column, term.factors)),
                "centre": term.centre,
                "spread": term.spread,
            }
            for term in encoding.terms
        ],
        "coefficients": {
            name: (shares.indices[start:end].tolist(), shares.data[start:end].tolist())
            for name, start, end in zip(
                encoding.term_names, shares.indptr, shares.indptr[1:], strict=False
            )
        },
    }
