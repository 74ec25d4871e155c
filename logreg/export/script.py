"""A script that repeats the run from the user's file, without logreg.

Users' text enters it only through `repr`. Its reader is far simpler than ours, so it is run here
first, and whatever it would read differently is written into the script as a correction.
"""

import csv
import inspect
from collections.abc import Callable
from pprint import pformat
from typing import Any

import numpy as np
import pandas as pd

from logreg.core.solvers import SGD_DECAY_UPDATES
from logreg.data.dataset import MISSING_LEVEL
from logreg.data.labels import label_key
from logreg.data.table import Column
from logreg.data.target import as_category
from logreg.errors import UserError
from logreg.experiment import Experiment
from logreg.export import script_parts as parts

ROWS_COMPARED = 200
TOO_IRREGULAR = (
    "This file's rows are too irregular for a short script to read. Save it again from a "
    "spreadsheet, and upload that."
)
HEAD = '''"""Repeats a logreg run and prints its coefficients, in the file's units.

    python repeat_run.py [FILE]
"""

import csv
import io
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

Array = np.ndarray
'''
MAIN = """
data = Path(sys.argv[1] if len(sys.argv) > 1 else FILE).read_bytes()
cells = {read}.loc[FIRST_LINE:LAST_LINE].drop(SKIPPED_LINES)
table = pd.DataFrame(index=cells.index)
for name, position in POSITIONS.items():
    typed, corrections = cells[position], CORRECTIONS.get(name, {{}})
    read = typed.where(typed != "") if name in CATEGORIES else to_numbers(typed, DECIMAL)
    table[name] = np.where(typed.isin(corrections), typed.map(corrections), read)
table = table.dropna(subset=[TARGET] if FILL else None)

{target}
rows = np.arange(len(table))
if TEST_SIZE:
    rows, _ = train_test_split(rows, test_size=TEST_SIZE, random_state=SEED, stratify={stratify})
table, Y = table.iloc[rows], Y[rows].astype(float)

columns = {{}}
for name, (column, level) in COLUMNS.items():
    if level is None:
        values = table[column].astype(float)
        columns[name] = values.fillna(values.median()).to_numpy()
    else:
        columns[name] = (table[column].fillna({missing!r}) == level).to_numpy(float)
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
    "linear": ("Y = table[[TARGET]].to_numpy()", "None", ONE_OUTPUT),
    "logistic": ("Y = table[[TARGET]].to_numpy() == POSITIVE", "Y[:, 0]", ONE_OUTPUT),
    "multinomial": (
        "Y = table[[TARGET]].to_numpy() == CLASSES",
        "Y.argmax(axis=1)",
        "result = {\n"
        "    label: {name: value[at] - value[0] for name, value in coefficients.items()}\n"
        "    for at, label in enumerate(CLASSES[1:], start=1)\n"
        "}",
    ),
}


def write_script(experiment: Experiment) -> str:
    settings, target, used = experiment.settings, experiment.dataset.target, experiment.table.format
    if not hasattr(parts, settings.solver):
        raise UserError(f"A script cannot repeat the solver “{settings.solver}”. Choose another.")
    reader: Callable[..., pd.DataFrame] = parts.read_sheet if used.sheet else parts.read_text
    how = (used.sheet,) if used.sheet else (used.encoding, used.separator)
    try:
        cells = reader(experiment.source.data, *how)
    except (csv.Error, ValueError) as error:
        raise UserError(TOO_IRREGULAR) from error
    constants = {
        "FILE": experiment.source.name,
        **_reading(experiment, cells),
        "TARGET": target.name,
        **({"POSITIVE": target.positive} if target.task == "logistic" else {}),
        **({"CLASSES": list(target.classes)} if target.task == "multinomial" else {}),
        **_terms(experiment),
        **{
            name.upper(): getattr(settings, name)
            for name in ("fill", "scaling", "intercept", "test_size", "seed", "l2", "l1")
        },
    }
    functions: list[Any] = [
        reader,
        parts.to_numbers,
        parts.scale,
        parts.design,
        getattr(parts, target.task),
        parts.Cost,
    ]
    functions += [parts.line_search] * (experiment.run.rate is None) + [
        getattr(parts, settings.solver)
    ]
    encode_target, stratify, result = TARGETS[target.task]
    arguments = [f"{name}={value!r}" for name, value in _solver_arguments(experiment).items()]
    main = MAIN.format(
        read=f"{reader.__name__}(data, {', '.join(map(repr, how))})",
        target=encode_target, stratify=stratify, result=result, missing=MISSING_LEVEL,
        task=target.task, solver=settings.solver, arguments=", ".join(arguments),
    )  # fmt: skip
    lines = [
        f"{name} = {pformat(value, width=90, compact=True, sort_dicts=False)}"
        for name, value in constants.items()
    ]
    return (
        "\n\n".join([HEAD + "\n" + "\n".join(lines) + "\n", *map(inspect.getsource, functions)])
        + "\n"
        + main
    )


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
        is_filled = level is not None and label_key(feature.levels[level]) == MISSING_LEVEL
        columns[name] = (
            feature.name,
            MISSING_LEVEL if is_filled else None if level is None else feature.levels[level],
        )
    return {
        "COLUMNS": columns,
        "TERMS": [[names[base] for base in term] for term in encoding.terms],
        "COEFFICIENTS": {name: [names[base] for base in term] for term, name in named.items()},
    }


def _reading(experiment: Experiment, cells: pd.DataFrame) -> dict[str, Any]:
    table, dataset = experiment.table, experiment.dataset
    if not np.isin(table.lines, cells.index).all():
        raise UserError(TOO_IRREGULAR)
    first, last, decimal = int(table.lines[0]), int(table.lines[-1]), table.format.decimal or "."
    skipped = np.setdiff1d(cells.loc[first:last].index, table.lines).tolist()
    cells = cells.loc[table.lines]
    categories = [feature.name for feature in dataset.features if feature.levels]
    categories += [dataset.target.name] * bool(dataset.target.classes)

    positions, corrections = {}, {}
    for name in [*(feature.name for feature in dataset.features), dataset.target.name]:
        column = as_category(table.column(name)) if name in categories else table.column(name)
        wanted = _wanted(column, is_feature=name != dataset.target.name)
        # Columns keep their order, but empty ones to the left may have been dropped.
        start = table.names.index(name)
        candidates = range(start, start + len(cells.columns) - len(table.columns) + 1)
        fits = {
            at: _corrections(cells[at][:ROWS_COMPARED], wanted[:ROWS_COMPARED], decimal)
            for at in candidates
        }
        possible = {at: len(found) for at, found in fits.items() if found is not None}
        for position in sorted(possible, key=possible.__getitem__):
            if (found := _corrections(cells[position], wanted, decimal)) is not None:
                positions[name], corrections[name] = position, found
                break
        else:
            raise UserError(TOO_IRREGULAR)
    return {
        "FIRST_LINE": first,
        "LAST_LINE": last,
        "SKIPPED_LINES": skipped,
        "DECIMAL": decimal,
        "POSITIONS": positions,
        "CATEGORIES": categories,
        "CORRECTIONS": {name: found for name, found in corrections.items() if found},
    }


def _wanted(column: Column, is_feature: bool) -> np.ndarray:
    """Each row's number, or its level with "" for missing."""
    if not column.levels:
        return column.values
    levels = [
        MISSING_LEVEL if is_feature and label_key(each) == MISSING_LEVEL else each
        for each in column.levels
    ]
    codes = np.nan_to_num(column.values, nan=len(levels)).astype(np.intp)
    return np.array([*levels, ""], dtype=object)[codes]


def _corrections(
    typed: "pd.Series[str]", wanted: np.ndarray, decimal: str
) -> dict[str, Any] | None:
    """Cell -> value, where the script alone would be wrong. None if a cell means two things."""
    if wanted.dtype == object:
        agrees = typed.to_numpy() == wanted
    else:
        agrees = np.isclose(
            parts.to_numbers(typed, decimal), wanted, rtol=1e-14, atol=0, equal_nan=True
        )
    values = [None if each == "" or each != each else each for each in wanted[~agrees].tolist()]
    pairs = set(zip(typed[~agrees], values, strict=True))
    found = dict(sorted(pairs, key=lambda pair: pair[0]))
    return None if len(found) < len(pairs) or typed[agrees].isin(found).any() else found
