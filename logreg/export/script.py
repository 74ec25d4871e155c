"""Write the download that repeats a training run without logreg. It is a zip of three files:

    repeat_run.py   the core's own source, and a short program that calls it
    recipe.json     how to turn the rows into X and y, and theta into the file's units
    rows.csv        the cleaned rows, each marked as a training row or a test row

The script contains no text from the user's file. Names and levels are data, in recipe.json, so
they can never run as code.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from logreg import core
from logreg.core.poisson import PoissonProblem
from logreg.data.dataset import Dataset
from logreg.data.feature import level_codes
from logreg.encoding.encoding import Encoding
from logreg.encoding.terms import Factor
from logreg.experiment import Experiment
from logreg.export.archive import iter_row_blocks, make_zip, to_text_cells
from logreg.export.safe_csv import csv_line, csv_lines, escape_formulas
from logreg.export.source_excerpts import extract_needed_source
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.families import Family
from logreg.fitting.solver_registry import SOLVERS
from logreg.reading.arrays import StringArray, string_array
from logreg.reading.names import make_unique_names
from logreg.settings import RunSettings

SCRIPT_HEADER = '''\
"""Repeats a logreg run from rows.csv, and prints its coefficients in the file's units."""

from __future__ import annotations

import json
'''
# The script gets each of these lines only if its code contains the marker on the left.
IMPORTS_BY_MARKER = {
    "@dataclass": "from dataclasses import dataclass",
    " replace(": "from dataclasses import replace",
    "partial(": "from functools import cached_property, partial",
    "islice(": "from itertools import islice",
    "combinations_with": "from itertools import combinations_with_replacement",
    "Path(": "from pathlib import Path",
    "(NamedTuple)": "from typing import NamedTuple",
    "np.": "\nimport numpy as np\nimport pandas as pd",
    "tick()": "\ndef tick():\n    pass",
}
# The part that follows the core's source. `write_script` fills in the fields.
MAIN_TEMPLATE = """\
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
problem = {problem}
step = partial({step})
with np.errstate(all="ignore"):  # a step that is tried and then shortened may overflow
    for state in islice(descend(problem, step, {start}), {steps} + 1):
        theta = state.theta

parts = recipe["coefficients"].items()
weights = {{name: np.dot(shares, theta[terms]) for name, (terms, shares) in parts}}
{result}
print(json.dumps({{"cost": state.cost, **result}}, indent=2))
"""
WEIGHT_COLUMN_CODE = "column(table.columns[-3])"  # the last columns are weight, line and split
UNIT_WEIGHTS_CODE = "np.ones(len(y))"
EXPOSURE_OFFSET_CODE = 'np.log(column(recipe["exposure"]))[:, None]'
ZERO_OFFSET_CODE = "np.zeros_like(y)"
ONE_OUTPUT_CODE = 'result = {"coefficients": {name: value[0] for name, value in weights.items()}}'
SEVERAL_OUTPUTS_CODE = """\
result = {"coefficients": {
    target["levels"][0]: {name: value[at] - value[0] for name, value in weights.items()}
    for at, target in enumerate(recipe["targets"][1:], start=1)
}}"""
CUTPOINTS_CODE = """\
(_, intercept), *slopes = [(name, value[0]) for name, value in weights.items()]
boundaries = cutpoints(theta[X.shape[1] :])[:, 0] - intercept  # they take the intercept's place
result = {"coefficients": dict(slopes), "cutpoints": dict(zip(recipe["cutpoints"], boundaries))}"""

SPLIT_NAMES = ("train", "test")  # the values in the last column of rows.csv


def write_script_archive(experiment: Experiment) -> bytes:
    """Return the zip file that holds repeat_run.py, recipe.json and rows.csv."""
    dataset = experiment.data.dataset
    scripts = {
        "repeat_run.py": write_script(experiment),
        "recipe.json": json.dumps(
            _make_recipe(dataset, experiment.training.encoded.encoding), indent=1
        ),
    }
    return make_zip(scripts, _iter_csv_chunks(experiment), dataset)


def write_script(experiment: Experiment) -> str:
    """Return the source of repeat_run.py, which repeats the run iteration by iteration."""
    problem = experiment.training.problems.train
    run = experiment.training.run
    start = run.path[0]
    main = MAIN_TEMPLATE.format(
        intercept=float(problem.has_intercept),
        problem=_format_problem(problem, experiment.data.dataset.cases.is_weighted),
        step=_format_step_arguments(problem, experiment.settings),
        start=f"np.array({start.tolist()})" if start.any() else f"np.zeros({start.shape})",
        steps=run.iterations,
        result=_choose_result_code(problem),
    )
    body = f"{extract_needed_source(main)}\n\n{main}"
    imports = "\n".join(line for marker, line in IMPORTS_BY_MARKER.items() if marker in body)
    return f"{SCRIPT_HEADER}{imports}\n\n{body}"


def _format_problem(problem: BlockedProblem, is_weighted: bool) -> str:
    """Return the code that builds the family's kind of core problem from X and y."""
    core_problem = problem.take(slice(1))
    weights = WEIGHT_COLUMN_CODE if is_weighted else UNIT_WEIGHTS_CODE
    arguments = ["X", "y", weights, f"{_core_loss_name(problem.loss)}()", repr(problem.penalty)]
    if isinstance(core_problem, PoissonProblem):
        arguments.append(ZERO_OFFSET_CODE if problem.exposures is None else EXPOSURE_OFFSET_CODE)
    return f"{type(core_problem).__name__}({', '.join(arguments)})"


def _core_loss_name(family: Family) -> str:
    """Return the name of the class in the core from which the family inherits its loss."""
    bases = type(family).__mro__
    return next(base.__name__ for base in bases if base.__module__.startswith(core.__name__))


def _choose_result_code(problem: BlockedProblem) -> str:
    """Return the code that arranges the weights as `logreg fit` reports them."""
    if problem.loss.has_ordered_classes:
        return CUTPOINTS_CODE
    return SEVERAL_OUTPUTS_CODE if problem.output_count > 1 else ONE_OUTPUT_CODE


def _format_step_arguments(problem: BlockedProblem, settings: RunSettings) -> str:
    """Return the solver's step function and its arguments as code: "momentum, rate=0.5"."""
    solver = SOLVERS[settings.solver]
    step = solver.make_step(problem, settings.learning_rate, settings.batch_size, settings.seed)
    keywords = [
        f"{name}={value.__name__ if callable(value) else repr(value)}"
        for name, value in step.keywords.items()
    ]
    return ", ".join([step.func.__name__, *keywords])


def _iter_csv_chunks(experiment: Experiment) -> Iterator[bytes]:
    """Yield rows.csv in pieces. The rows keep the run's order, which decides the mini-batches."""
    yield csv_line(_csv_column_names(experiment.data.dataset)).encode("utf-8-sig")
    for split_index, block in iter_row_blocks(*experiment.data.split):
        yield "".join(_format_csv_lines(block, SPLIT_NAMES[split_index]).to_pylist()).encode()


def _csv_column_names(dataset: Dataset) -> list[str]:
    """Return the header of rows.csv: the features, the target, and then the columns that we add."""
    names = [feature.name for feature in dataset.features]
    names.append(dataset.target.name)
    if dataset.cases.exposures is not None:
        names.append("exposure")
    if dataset.cases.is_weighted:
        names.append("weight")
    return make_unique_names([*names, "line", "split"])


def _format_csv_lines(dataset: Dataset, split_name: str) -> StringArray:
    """Return a line of rows.csv for each row of the dataset, ending with `split_name`."""
    columns = [
        to_text_cells(dataset.column(index), feature.levels)
        for index, feature in enumerate(dataset.features)
    ]
    columns.append(to_text_cells(dataset.y, dataset.target.classes))
    if dataset.cases.exposures is not None:
        columns.append(to_text_cells(dataset.cases.exposures))
    if dataset.cases.is_weighted:
        columns.append(to_text_cells(dataset.cases.weights))
    columns.append(to_text_cells(dataset.lines))
    columns.append(pa.repeat(split_name, len(dataset.y)))
    return csv_lines(columns)


def _labels_as_written(labels: Sequence[str]) -> list[str]:
    """Return the labels as rows.csv holds them, escaped so that a spreadsheet will not run them."""
    return list(escape_formulas(string_array(labels)).to_pylist())


def _make_recipe(dataset: Dataset, encoding: Encoding) -> dict[str, Any]:
    """Return the content of recipe.json. Its entries are arguments for the script's functions."""
    labels_by_level = _group_labels_by_level(dataset, encoding)
    terms = [
        {
            "columns": [
                _factor_arguments(factor, encoding, labels_by_level) for factor in term.factors
            ],
            "centre": term.centre,
            "spread": term.spread,
        }
        for term in encoding.terms
    ]
    recipe: dict[str, Any] = {
        "reading": _read_csv_arguments(dataset),
        "targets": _target_arguments(dataset),
        "terms": terms,
        "coefficients": _unscaling_rows(encoding),
    }
    if dataset.cases.exposures is not None:  # its column follows the features and the target
        recipe["exposure"] = _csv_column_names(dataset)[len(dataset.features) + 1]
    if dataset.target.family.has_ordered_classes:
        recipe["cutpoints"] = dataset.target.cutpoint_names
    return recipe


def _read_csv_arguments(dataset: Dataset) -> dict[str, Any]:
    """Return the arguments with which `pandas.read_csv` reads rows.csv without altering a label."""
    text_columns = [feature.name for feature in dataset.features if feature.levels]
    if dataset.target.family.has_classes:
        text_columns.append(dataset.target.name)
    return {
        "header": 0,
        "names": _csv_column_names(dataset),
        "dtype": dict.fromkeys(text_columns, "str"),
        "keep_default_na": False,
        "na_values": [""],
    }


def _target_arguments(dataset: Dataset) -> list[dict[str, Any]]:
    """Return the arguments of the script's `column` function for each column of y."""
    target = dataset.target
    if not target.family.has_classes:
        return [{"name": target.name}]
    # With two classes y has only one column, which belongs to the second class.
    labels = _labels_as_written(target.classes[1:] if target.family.is_binary else target.classes)
    return [{"name": target.name, "levels": [label]} for label in labels]


def _group_labels_by_level(
    dataset: Dataset, encoding: Encoding
) -> dict[tuple[int, float], list[str]]:
    """Map each (feature index, level code) of the encoding to its labels in rows.csv.

    A level has several labels if rare levels were pooled into it, or missing values filled with it.
    """
    labels_by_level = defaultdict(list)
    for index, (original, encoded) in enumerate(
        zip(dataset.features, encoding.features, strict=True)
    ):
        fill_value = encoding.typical[index] if encoding.fill else None
        codes = level_codes(original.levels, encoded, fill_value)
        for label, code in zip(_labels_as_written(original.levels), codes, strict=True):
            labels_by_level[index, code].append(label)
    return labels_by_level


def _factor_arguments(
    factor: Factor, encoding: Encoding, labels_by_level: dict[tuple[int, float], list[str]]
) -> dict[str, Any]:
    """Return the arguments with which the script's `column` function computes a term's factor."""
    index = factor.feature_index
    feature = encoding.features[index]
    arguments: dict[str, Any] = {
        "name": feature.name,
        "centre": factor.centre,
        "spread": factor.spread,
    }
    if feature.levels:
        level_code = factor.column_index + 1  # the reference level, with code 0, has no column
        arguments["levels"] = labels_by_level.get((index, level_code), [])
        return arguments
    arguments["filling"] = encoding.typical[index]
    if factor.column_index > 0:  # a spline's first column is the feature itself
        arguments["bend"] = encoding.splines[index].cubic_pieces(factor.column_index)
    return arguments


def _unscaling_rows(encoding: Encoding) -> dict[str, tuple[list[int], list[float]]]:
    """Map each coefficient's name to the rows of theta and the multipliers that add up to it."""
    matrix = encoding.unscaling_matrix
    return {
        name: (matrix.indices[start:end].tolist(), matrix.data[start:end].tolist())
        for name, start, end in zip(
            encoding.term_names, matrix.indptr, matrix.indptr[1:], strict=False
        )
    }
