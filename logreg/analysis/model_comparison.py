"""Compare several models, each fitted to the rows that all of them can use."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from logreg.analysis import inference
from logreg.analysis.cross_validation import cross_validate
from logreg.analysis.effect_units import choose_effect_units
from logreg.analysis.effects import Effect, estimate_effects, find_strata
from logreg.analysis.inference import FitStatistics
from logreg.analysis.nested_models import NestedTest, compare_nested_fits
from logreg.common import progress
from logreg.common.errors import UserError, error_context, ignoring_user_errors
from logreg.common.limits import Limits
from logreg.common.notes import Note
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
from logreg.formulas.derived_columns import (
    Formulas,
    apply_formulas,
    columns_related_to_target,
    parse_table_formulas,
)
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit, MethodUsed, Model
from logreg.reading.from_source import read_source
from logreg.reading.table import Table
from logreg.settings import (
    SHARED_MODEL_SETTINGS,
    FinalSettings,
    Pairs,
    ReadSettings,
    ShapeSettings,
    ThresholdSettings,
    Triples,
)


class CurrentModel(NamedTuple):
    """The data and settings on screen, whose target and row roles all the compared models use.

    Only the exposure is each model's own, because it is a term of the equation.
    """

    source: Source
    file_table: Table
    table: Table  # `file_table` with the derived columns and the filter
    roles: Roles
    settings: FinalSettings


@dataclass(frozen=True)
class ComparisonSettings:
    """The settings that are the same for all the compared models."""

    synthetic_shape: ShapeSettings | None  # what the rows are generated from, if they are
    edits: Triples
    increments: Pairs
    compared_values: Pairs
    folds: int
    seed: int


@dataclass(frozen=True, eq=False)
class ComparedModel:
    """One model's results on the shared rows."""

    model: Model
    method_used: MethodUsed
    effects: list[Effect]
    statistics: FitStatistics
    dispersion: float  # NaN unless the family allows for overdispersion
    cross_validated_loss: float  # NaN if the rows are too few for the folds
    rows_available: int  # that it could use if it were fitted alone


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """The results of all the compared models, by name, and the tests between the nested ones."""

    models: dict[str, ComparedModel]
    nested_tests: dict[tuple[str, str], NestedTest]  # by the names of the smaller and the larger
    cases: Cases  # those that the models share
    target: Target  # with the classes that those cases have


class _ModelData(NamedTuple):
    """A compared model's settings, and the table and formulas that follow from them."""

    settings: FinalSettings
    table: Table
    formulas: Formulas


def compare_models(
    source: Source,
    file_table: Table,
    table: Table,
    roles: Roles,
    settings: FinalSettings,
    models: dict[str, FinalSettings],
    comparison: ComparisonSettings,
    limits: Limits,
) -> ModelComparison:
    """Fit each of the named `models` to the rows that all can use, and test the nested pairs.

    The first five arguments are the fields of a `CurrentModel`. They are separate so that the cache
    can recognise each as an earlier result.
    """
    if comparison.synthetic_shape:
        source = generate_synthetic_csv(comparison.synthetic_shape)
    current = CurrentModel(source, file_table, table, roles, settings)
    _check_edits(comparison.edits, models)

    data_by_model = {}
    rows_available = {}
    is_shared = np.ones(table.row_count, bool)
    for name, model_settings in models.items():
        with error_context(Note("{model} cannot be compared.", model=name)):
            data_by_model[name] = _read_model_data(current, model_settings, limits)
            dataset = _select_rows(current, data_by_model[name], table.filter_values)
        is_shared &= np.isin(table.lines, dataset.row_lines)
        rows_available[name] = _with_edits(dataset, comparison).cases.row_count
    if not is_shared.any():
        raise UserError(
            "These models have no complete row in common. Fill missing values.", controls=["fill"]
        )

    fits = {}
    results = {}
    for name, data in progress.track(list(data_by_model.items())):
        context = Note("{model} cannot be fitted to the rows that the models share.", model=name)
        with error_context(context):
            dataset = _select_rows(current, data, is_shared.astype(float))
            dataset = check_target_varies(_with_edits(dataset, comparison))
            fits[name] = fit_final_model(dataset, data.settings, limits)
        results[name] = _summarise_fit(
            fits[name], dataset, data.settings, comparison, limits, rows_available[name]
        )
    nested_tests = {
        (small, large): test
        for small, large in permutations(fits, 2)
        if (test := compare_nested_fits(fits[small], fits[large]))
    }
    return ModelComparison(results, nested_tests, dataset.cases, dataset.target)


def _check_edits(edits: Triples, models: dict[str, FinalSettings]) -> None:
    """Raise a `UserError` if a model has a column derived from an edited feature, in its place.

    An edit changes only the feature, so a model with its logarithm would be fitted to other data.
    """
    all_features = {name for settings in models.values() for name in settings.features or ()}
    all_formulas = dict(pair for settings in models.values() for pair in settings.derive)
    edited_columns = {column for _line, column, _value in edits}
    for column in sorted(all_features & edited_columns):
        for name, settings in models.items():
            features = settings.features or ()
            if column in features:
                continue
            formulas = tuple((all_formulas | dict(settings.derive)).items())
            if related := columns_related_to_target(column, features, formulas):
                raise UserError(
                    "Points were placed by hand in “{column}”. {model} has “{related}” in its "
                    "place, which cannot follow them, so the models would not have the same data. "
                    "Remove the edits to compare them.",
                    column=column,
                    model=name,
                    related=related[0],
                )


def _read_model_data(current: CurrentModel, settings: FinalSettings, limits: Limits) -> _ModelData:
    """Read the file with a model's own formats and formulas, but the current target and roles."""
    table = current.file_table
    read_settings = settings.subset(ReadSettings)
    if not _read_alike(read_settings, current.settings.subset(ReadSettings)):
        table = read_source(current.source, read_settings, limits)
    has_same_lines = np.array_equal(table.lines, current.file_table.lines)
    if settings.sheet != current.settings.sheet or not has_same_lines:
        raise UserError("It was pinned when the file was read as other rows.")
    formulas = parse_table_formulas(table, settings)
    table = apply_formulas(table, formulas, settings, limits)
    columns = {column.name: column for column in table.columns}
    for name in (current.roles.target, *_shared_row_roles(current).values()):
        columns[name] = current.table.column(name)
    return _ModelData(settings, replace(table, columns=tuple(columns.values())), formulas)


def _shared_row_roles(current: CurrentModel) -> dict[str, str]:
    """Return the columns of the row roles that all the models take from the current one."""
    row_roles = current.roles.row_roles
    return {role: name for role, name in row_roles.items() if role in SHARED_MODEL_SETTINGS}


def _read_alike(first: ReadSettings, second: ReadSettings) -> bool:
    """Return whether the settings are equal, apart from the order of the items in their lists."""

    def unordered(settings: ReadSettings) -> list[object]:
        values = vars(settings).values()
        return [set(value) if isinstance(value, tuple) else value for value in values]

    return unordered(first) == unordered(second)


def _select_rows(current: CurrentModel, data: _ModelData, filter_values: Array | None) -> Dataset:
    """Return a model's dataset, from the rows where `filter_values` is not 0, or from all rows."""
    row_roles = _shared_row_roles(current)
    if data.settings.exposure:
        row_roles["exposure"] = data.settings.exposure
    features = list(data.settings.features or ())
    roles = replace(current.roles, row_roles=row_roles, features=features, notes=[])
    shared = {name: getattr(current.settings, name) for name in SHARED_MODEL_SETTINGS}
    settings = replace(data.settings, **shared)
    table = replace(data.table, filter_values=filter_values)
    return build_dataset(table, roles, settings, data.formulas)


def _with_edits(dataset: Dataset, comparison: ComparisonSettings) -> Dataset:
    """Return the dataset as the user sees it, with the points that they added, moved or removed."""
    if comparison.synthetic_shape:
        dataset = as_synthetic_dataset(dataset, comparison.synthetic_shape.shape)
    return apply_edits(dataset, comparison.edits) if comparison.edits else dataset


def _summarise_fit(
    fit: FinalFit,
    dataset: Dataset,
    settings: FinalSettings,
    comparison: ComparisonSettings,
    limits: Limits,
    rows_available: int,
) -> ComparedModel:
    """Compute the effects, the fit statistics and the cross-validated loss of one model."""
    covariance = inference.covariance_matrix(fit)
    units = choose_effect_units(
        dataset, fit.model.encoding, comparison.increments, comparison.compared_values
    )
    strata = find_strata(fit, dataset, settings.interactions)
    coefficients = inference.estimate_coefficients(fit, covariance)
    effects = estimate_effects(fit, covariance, coefficients, units, strata)
    loss = np.nan
    with ignoring_user_errors():
        validation = cross_validate(
            dataset, settings, ThresholdSettings(), comparison.folds, comparison.seed, limits
        )
        loss = float(validation.model_metrics[dataset.target.family.comparison_metric].mean())
    return ComparedModel(
        model=fit.model,
        method_used=fit.method_used,
        effects=effects,
        statistics=inference.fit_statistics(fit),
        dispersion=inference.reported_dispersion(fit),
        cross_validated_loss=loss,
        rows_available=rows_available,
    )
