"""Several final fits on the rows that all of them can use, and tests between nested ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import linalg

from logreg.analysis import effects, inference
from logreg.analysis.cross_validation import cross_validate
from logreg.analysis.effect_units import choose_effect_units
from logreg.analysis.effects import Effect, estimate_effects
from logreg.analysis.inference import FitStatistics, HypothesisTest
from logreg.analysis.metrics import Metric
from logreg.common import progress
from logreg.common.errors import UserError, error_context, ignoring_user_errors
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.core import Array
from logreg.data.cases import Cases
from logreg.data.dataset import Dataset
from logreg.data.edits import apply_edits, check_target_varies
from logreg.data.roles import Roles
from logreg.data.selection import build_dataset
from logreg.data.synthetic import generate_synthetic_csv
from logreg.data.synthetic_rows import as_synthetic_dataset
from logreg.data.target import Target
from logreg.fitting.linear_algebra import invert_symmetric
from logreg.formulas.derived_columns import (
    Formulas,
    apply_formulas,
    columns_related_to_target,
    parse_table_formulas,
)
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit, Model
from logreg.reading import from_source
from logreg.reading.table import Table
from logreg.settings import (
    FinalSettings,
    Pairs,
    ReadSettings,
    ShapeSettings,
    ThresholdSettings,
    Triples,
)

BLOCK_CELLS = 1_000_000
TOLERANCE = 1e-5  # the share of a term's length that may be new, if it is to count as spanned


class _CurrentModel(NamedTuple):
    source: Source
    file: Table
    table: Table
    roles: Roles
    settings: FinalSettings


@dataclass(frozen=True)
class ComparisonSettings:
    """What all the models are compared by."""

    synthetic_shape: ShapeSettings | None  # what the rows are made up from, if they are
    edits: Triples
    increments: Pairs
    compared_values: Pairs
    folds: int
    seed: int


@dataclass(frozen=True, eq=False)
class ComparedModel:
    model: Model
    method: str
    effects: list[Effect]
    statistics: FitStatistics
    cross_validated_loss: float  # log loss or RMSE; NaN if the rows are too few for the folds
    rows_available: int  # that it would have alone


@dataclass(frozen=True, eq=False)
class ModelComparison:
    models: dict[str, ComparedModel]
    tests: dict[
        tuple[str, str], tuple[str, HypothesisTest]
    ]  # by the smaller and the larger, with its kind
    cases: Cases
    target: Target  # with the classes that those cases have


def compare_models(
    source: Source,
    file: Table,
    table: Table,
    roles: Roles,
    settings: FinalSettings,
    models: dict[str, FinalSettings],
    rules: ComparisonSettings,
    limits: Limits,
) -> ModelComparison:
    """The first five are the present ones: `table` is `file` with its new columns and filter."""
    source = generate_synthetic_csv(rules.synthetic_shape) if rules.synthetic_shape else source
    present = _CurrentModel(source, file, table, roles, settings)
    tables, sizes, fits, rivals = dict[str, tuple[Table, Formulas]](), {}, {}, {}
    shared = np.ones(table.row_count, bool)
    _check_edits(rules.edits, models)

    def rows_for(name: str, kept: Array | None) -> Dataset:
        (table, formulas), settings = tables[name], present.settings
        roles = replace(present.roles, features=list(models[name].features or ()), notes=[])
        own = replace(models[name], task=settings.task, positive=settings.positive)
        return build_dataset(replace(table, filter_values=kept), roles, own, formulas)

    def edited(rows: Dataset) -> Dataset:
        rows = (
            as_synthetic_dataset(rows, rules.synthetic_shape.shape)
            if rules.synthetic_shape
            else rows
        )
        return apply_edits(rows, rules.edits) if rules.edits else rows

    for name, settings in models.items():
        with error_context(f"{name} cannot be compared."):
            tables[name] = _table_for(present, settings, limits)
            rows = rows_for(name, table.filter_values)
        shared &= np.isin(table.lines, rows.row_lines)
        sizes[name] = edited(rows).cases.row_count
    if not shared.any():
        raise UserError("These models have no complete row in common. Fill missing values.", "fill")
    for name, settings in progress.track(list(models.items())):
        with error_context(f"{name} cannot be fitted to the rows that the models share."):
            rows = check_target_varies(edited(rows_for(name, 1.0 * shared)))
            fits[name] = fit_final_model(rows, settings, limits)
        rivals[name] = _rival(fits[name], rows, settings, rules, limits, sizes[name])
    tests = {(a, b): _test(fits[a], fits[b]) for a, b in permutations(fits, 2)}
    return ModelComparison(
        rivals, {pair: t for pair, t in tests.items() if t}, rows.cases, rows.target
    )


def _check_edits(edits: Triples, models: dict[str, FinalSettings]) -> None:
    """An edit changes a feature, so a model with only its logarithm would see other data."""
    features = {each for model in models.values() for each in model.features or ()}
    known = dict(pair for model in models.values() for pair in model.derive)
    for column in sorted(features & {column for _, column, _ in edits}):
        for name, model in models.items():
            own, formulas = model.features or (), tuple((known | dict(model.derive)).items())
            if column not in own and (tied := columns_related_to_target(column, own, formulas)):
                raise UserError(
                    f"Points were placed by hand in “{column}”. {name} has “{tied[0]}” in its "
                    "place, which cannot follow them, so the models would not have the same data. "
                    "Remove the edits to compare them.",
                )


def _table_for(
    present: _CurrentModel, own: FinalSettings, limits: Limits
) -> tuple[Table, Formulas]:
    """With its own reading and new columns, but the present target and roles of rows."""
    table, reading = present.file, own.subset(ReadSettings)
    if _unordered(reading) != _unordered(present.settings.subset(ReadSettings)):
        table = from_source.read_source(present.source, reading, limits)
    if own.sheet != present.settings.sheet or not np.array_equal(table.lines, present.file.lines):
        raise UserError("It was pinned when the file was read as other rows.")
    formulas = parse_table_formulas(table, own)
    names = [present.roles.target, *present.roles.row_roles.values()]
    table = apply_formulas(table, formulas, own, limits)
    columns = {each.name: each for each in (*table.columns, *map(present.table.column, names))}
    return replace(table, columns=tuple(columns.values())), formulas


def _unordered(reading: ReadSettings) -> list[object]:
    return [set(each) if isinstance(each, tuple) else each for each in vars(reading).values()]


def _rival(
    fit: FinalFit,
    rows: Dataset,
    settings: FinalSettings,
    rules: ComparisonSettings,
    limits: Limits,
    own_rows: int,
) -> ComparedModel:
    covariance = inference.covariance_matrix(fit)
    moves = choose_effect_units(rows, fit.model.encoding, rules.increments, rules.compared_values)
    strata = effects.find_strata(fit, rows, settings.interactions)
    findings = estimate_effects(
        fit, covariance, inference.estimate_coefficients(fit, covariance), moves, strata
    )
    loss = np.nan
    with ignoring_user_errors():
        folds = cross_validate(rows, settings, ThresholdSettings(), rules.folds, rules.seed, limits)
        loss = float(
            folds.model_metrics[Metric.LOG_LOSS if rows.target.classes else Metric.RMSE].mean()
        )
    return ComparedModel(
        fit.model, fit.method_label, findings, inference.fit_statistics(fit), loss, own_rows
    )


def _test(small: FinalFit, large: FinalFit) -> tuple[str, HypothesisTest] | None:
    """A plain likelihood ratio needs both at their plain optimum."""
    methods = small.method, large.method
    has_test = "penalised" not in methods and methods != ("firth", "mle")
    if not has_test or (held := _restrictions(small, large)) is None:
        return None
    deviance = inference.fit_statistics(small).deviance
    test = inference.restriction_test(
        large, inference.covariance_matrix(large), held, lambda: deviance
    )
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
        starts = progress.track(range(0, len(B), step))
        blocks = ((A[at : at + step].to_dense(), B[at : at + step].to_dense()) for at in starts)
        return np.asarray(sum(part(own[:, a], other[:, b]) for own, other in blocks))

    gram, cross = np.split(
        summed(lambda x, z: z.T @ np.hstack([z, x])), [B.term_count + 1 - b.start], 1
    )
    recipes = invert_symmetric(gram) @ cross
    misses, lengths = summed(lambda x, z: np.square([x - z @ recipes, x]).sum(axis=1))
    if (misses > TOLERANCE**2 * lengths).any():
        return None
    held = linalg.qr(recipes)[0][:, recipes.shape[1] :].T
    return np.pad(held, ((0, 0), (b.start, 0)))
