"""Several final fits on the rows that all of them can use, and tests between nested ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import linalg

from logreg import pipeline
from logreg.analysis import effects, inference
from logreg.analysis.findings import Finding, find
from logreg.analysis.inference import Likelihood, Test
from logreg.analysis.metrics import Metric
from logreg.analysis.validation import cross_validate
from logreg.core import Array
from logreg.data.cases import Cases
from logreg.data.dataset import Dataset, select
from logreg.data.derived import Formulas, read_formulas, relatives, shaped
from logreg.data.edits import apply_edits, check_enough
from logreg.data.roles import Roles
from logreg.data.shapes import generate
from logreg.data.target import Target
from logreg.errors import UserError, naming, unless_refused
from logreg.fitting import progress
from logreg.fitting.information import inverse
from logreg.limits import Limits
from logreg.model.fitted import FinalFit, Model
from logreg.reading.table import Table
from logreg.settings import (
    FinalSettings,
    Pairs,
    ReadSettings,
    ShapeSettings,
    ThresholdSettings,
    Triples,
)
from logreg.source import Source

BLOCK_CELLS = 1_000_000
TOLERANCE = 1e-5  # the share of a term's length that may be new, if it is to count as spanned


class _Present(NamedTuple):
    source: Source
    file: Table
    table: Table
    roles: Roles
    settings: FinalSettings


@dataclass(frozen=True)
class Rules:
    """What all the models are compared by."""

    synthetic_shape: ShapeSettings | None  # what the rows are made up from, if they are
    edits: Triples
    increments: Pairs
    compared_values: Pairs
    folds: int
    seed: int


@dataclass(frozen=True, eq=False)
class Rival:
    model: Model
    method: str
    effects: list[Finding]
    statistics: Likelihood
    cross_validated_loss: float  # log loss or RMSE; NaN if the rows are too few for the folds
    rows_available: int  # that it would have alone


@dataclass(frozen=True, eq=False)
class Rivalry:
    models: dict[str, Rival]
    tests: dict[tuple[str, str], tuple[str, Test]]  # by the smaller and the larger, with its kind
    cases: Cases
    target: Target  # with the classes that those cases have


def compare(
    source: Source,
    file: Table,
    table: Table,
    roles: Roles,
    settings: FinalSettings,
    models: dict[str, FinalSettings],
    rules: Rules,
    limits: Limits,
) -> Rivalry:
    """The first five are the present ones: `table` is `file` with its new columns and filter."""
    source = generate(rules.synthetic_shape) if rules.synthetic_shape else source
    present = _Present(source, file, table, roles, settings)
    tables, sizes, fits, rivals = dict[str, tuple[Table, Formulas]](), {}, {}, {}
    shared = np.ones(table.row_count, bool)
    _check_edits(rules.edits, models)

    def rows_for(name: str, kept: Array | None) -> Dataset:
        (table, formulas), settings = tables[name], present.settings
        roles = replace(present.roles, features=list(models[name].features or ()), notes=[])
        own = replace(models[name], task=settings.task, positive=settings.positive)
        return select(replace(table, filter_values=kept), roles, own, formulas)

    def edited(rows: Dataset) -> Dataset:
        rows = (
            pipeline.as_drawn(rows, rules.synthetic_shape.shape) if rules.synthetic_shape else rows
        )
        return apply_edits(rows, rules.edits) if rules.edits else rows

    for name, settings in models.items():
        with naming(f"{name} cannot be compared."):
            tables[name] = _table_for(present, settings, limits)
            rows = rows_for(name, table.filter_values)
        shared &= np.isin(table.lines, rows.row_lines)
        sizes[name] = edited(rows).cases.row_count
    if not shared.any():
        raise UserError("These models have no complete row in common. Fill missing values.", "fill")
    for name, settings in progress.each(list(models.items())):
        with naming(f"{name} cannot be fitted to the rows that the models share."):
            rows = check_enough(edited(rows_for(name, 1.0 * shared)))
            fits[name] = pipeline.final_fit(rows, settings, limits)
        rivals[name] = _rival(fits[name], rows, settings, rules, limits, sizes[name])
    tests = {(a, b): _test(fits[a], fits[b]) for a, b in permutations(fits, 2)}
    return Rivalry(rivals, {pair: t for pair, t in tests.items() if t}, rows.cases, rows.target)


def _check_edits(edits: Triples, models: dict[str, FinalSettings]) -> None:
    """An edit changes a feature, so a model with only its logarithm would see other data."""
    features = {each for model in models.values() for each in model.features or ()}
    known = dict(pair for model in models.values() for pair in model.derive)
    for column in sorted(features & {column for _, column, _ in edits}):
        for name, model in models.items():
            own, formulas = model.features or (), tuple((known | dict(model.derive)).items())
            if column not in own and (tied := relatives(column, own, formulas)):
                raise UserError(
                    f"Points were placed by hand in “{column}”. {name} has “{tied[0]}” in its "
                    "place, which cannot follow them, so the models would not have the same data. "
                    "Remove the edits to compare them.",
                )


def _table_for(present: _Present, own: FinalSettings, limits: Limits) -> tuple[Table, Formulas]:
    """With its own reading and new columns, but the present target and roles of rows."""
    table, reading = present.file, own.subset(ReadSettings)
    if _unordered(reading) != _unordered(present.settings.subset(ReadSettings)):
        table = pipeline.read(present.source, reading, limits)
    if own.sheet != present.settings.sheet or not np.array_equal(table.lines, present.file.lines):
        raise UserError("It was pinned when the file was read as other rows.")
    formulas = read_formulas(table, own)
    names = [present.roles.target, *present.roles.row_roles.values()]
    table = shaped(table, formulas, own, limits)
    columns = {each.name: each for each in (*table.columns, *map(present.table.column, names))}
    return replace(table, columns=tuple(columns.values())), formulas


def _unordered(reading: ReadSettings) -> list[object]:
    return [set(each) if isinstance(each, tuple) else each for each in vars(reading).values()]


def _rival(
    fit: FinalFit,
    rows: Dataset,
    settings: FinalSettings,
    rules: Rules,
    limits: Limits,
    own_rows: int,
) -> Rival:
    covariance = inference.covariance(fit)
    moves = effects.choose_moves(rows, fit.model.encoding, rules.increments, rules.compared_values)
    strata = effects.find_strata(fit, rows, settings.interactions)
    findings = find(fit, covariance, inference.coefficients(fit, covariance), moves, strata)
    loss = np.nan
    with unless_refused():
        folds = cross_validate(rows, settings, ThresholdSettings(), rules.folds, rules.seed, limits)
        loss = float(
            folds.model_metrics[Metric.LOG_LOSS if rows.target.classes else Metric.RMSE].mean()
        )
    return Rival(fit.model, fit.method_label, findings, inference.likelihood(fit), loss, own_rows)


def _test(small: FinalFit, large: FinalFit) -> tuple[str, Test] | None:
    """A plain likelihood ratio needs both at their plain optimum."""
    methods = small.method, large.method
    has_test = "penalised" not in methods and methods != ("firth", "mle")
    if not has_test or (held := _restrictions(small, large)) is None:
        return None
    deviance = inference.likelihood(small).deviance
    test = inference.restriction_test(large, inference.covariance(large), held, lambda: deviance)
    kind = "Wald" if large.problem.clusters else large.problem.loss.nested_test_label
    return kind + ", penalised" * large.has_profile_intervals, test


def _restrictions(small: FinalFit, large: FinalFit) -> Array | None:
    """Rows h with h @ θ = 0 just where the large model is the small one. None if it never is.

    Names would not do: a line lies within a spline, and merged levels within the levels.
    """
    A, B = small.problem.X, large.problem.X
    a, b = (slice(not each.problem.has_intercept, None) for each in (small, large))
    if A.term_count - a.start >= B.term_count - b.start:
        return None
    step = BLOCK_CELLS // B.term_count + 100

    def summed(part: Callable[[Array, Array], Array]) -> Array:
        starts = progress.each(range(0, len(B), step))
        blocks = ((A[at : at + step].to_dense(), B[at : at + step].to_dense()) for at in starts)
        return np.asarray(sum(part(own[:, a], other[:, b]) for own, other in blocks))

    gram, cross = np.split(
        summed(lambda x, z: z.T @ np.hstack([z, x])), [B.term_count + 1 - b.start], 1
    )
    recipes = inverse(gram) @ cross
    misses, lengths = summed(lambda x, z: np.square([x - z @ recipes, x]).sum(axis=1))
    if (misses > TOLERANCE**2 * lengths).any():
        return None
    held = linalg.qr(recipes)[0][:, recipes.shape[1] :].T
    return np.pad(held, ((0, 0), (b.start, 0)))
