"""A saved model is a fitted model with all else that it needs to predict from a file's cells."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES
from logreg.data.dataset import Dataset
from logreg.data.roles import Roles
from logreg.formulas.derived_columns import Formulas
from logreg.model.fitted import FinalFit, Model
from logreg.model.inputs import ModelInput, formula_column_formats, formula_input_names
from logreg.reading.schema import ColumnFormat

MODEL_FILE_VERSION = 4


@dataclass(frozen=True, eq=False)
class SavedModel:
    """The contents of a model file: all that prediction needs, and how the model was made."""

    model: Model
    term_means: Array  # the average scaled row, from which contributions are measured
    threshold: float
    method: str  # the value of a `FitMethod`
    row_count: int
    case_count: int
    row_roles: dict[str, str]  # the name of the column that was the count, the trials and so on
    column_formats: dict[str, ColumnFormat]
    settings: dict[str, Any]
    notes: tuple[Note, ...] = ()  # on the method and the training data
    formulas: Formulas = field(default_factory=Formulas)
    # The file's columns from which derived features are computed.
    formula_inputs: dict[str, ModelInput] = field(default_factory=dict)
    exposure: ModelInput | None = None  # if the model is of a rate
    version: int = MODEL_FILE_VERSION

    @cached_property
    def direct_inputs(self) -> dict[str, ModelInput]:
        """The features in use and any exposure, by name. Some may be derived columns."""
        encoding = self.model.encoding
        needed = {
            feature.name: ModelInput.from_encoding(encoding, index)
            for index, feature in encoding.used_features.items()
        }
        if self.exposure:
            needed.setdefault(self.exposure.feature.name, self.exposure)
        return needed

    @cached_property
    def inputs(self) -> dict[str, ModelInput]:
        """The columns that a file must have to be predicted, by name."""
        known_inputs = self.direct_inputs | self.formula_inputs
        return {
            name: known_inputs[name]
            for direct_name in self.direct_inputs
            for name in self.formulas.source_columns([direct_name])
        }


def build_saved_model(
    fit: FinalFit,
    threshold: float,
    dataset: Dataset,
    roles: Roles,
    column_formats: dict[str, ColumnFormat],
    formulas: Formulas,
    formula_inputs: dict[str, ModelInput],
    settings: dict[str, Any],
) -> SavedModel:
    """Package a fit to `dataset` with only those formats, formulas and inputs that it needs.

    `settings` is only a record for the reader of the file.
    """
    direct_formats = _select_column_formats(fit.model, roles.row_roles, column_formats)
    formulas = formulas.restricted_to(direct_formats)
    saved_formats = formula_column_formats(formulas, column_formats, direct_formats)
    saved_formats |= direct_formats

    saved_inputs = {}
    for name in formula_input_names(fit.model, formulas):
        model_input = formula_inputs[name]
        levels = saved_formats[name].levels
        saved_inputs[name] = model_input.with_levels(levels) if levels else model_input

    problem = fit.problem
    exposure = None
    if dataset.target.exposure and problem.exposures is not None:
        exposure = ModelInput.from_numbers(dataset.target.exposure, problem.exposures)
    column_means = problem.X.T @ problem.weights[:, None] / problem.m
    return SavedModel(
        model=fit.model,
        term_means=column_means[1:, 0],  # without the intercept
        threshold=threshold,
        method=fit.method,
        row_count=dataset.cases.row_count,
        case_count=dataset.cases.case_count,
        row_roles=roles.row_roles,
        column_formats=saved_formats,
        settings=settings,
        notes=(*fit.method_notes, *_describe_training_data(dataset)),
        formulas=formulas,
        formula_inputs=saved_inputs,
        exposure=exposure,
    )


def _select_column_formats(
    model: Model, row_roles: dict[str, str], column_formats: dict[str, ColumnFormat]
) -> dict[str, ColumnFormat]:
    """Return the formats of the features, the target, and any amounts, such as a weight.

    The group's format is left out, because its levels would list the subjects of the training rows.
    """
    selected = {}
    for feature in model.encoding.features:
        column_format = column_formats[feature.name]
        # Filling and pooling add levels, which new rows may name.
        levels = tuple(dict.fromkeys((*column_format.levels, *feature.levels)))
        selected[feature.name] = replace(column_format, levels=levels)
    amount_columns = [name for role, name in row_roles.items() if role in AMOUNT_ROLES]
    return selected | {name: column_formats[name] for name in (model.target.name, *amount_columns)}


def _describe_training_data(dataset: Dataset) -> list[Note]:
    """Return notes that say whether the training rows were edited or filtered."""
    notes = []
    if dataset.edit_note:
        notes.append(Note("The model was fitted to edited data."))
    if dataset.filter_note:
        notes.append(Note("In training: {note}", note=dataset.filter_note))
    return notes
