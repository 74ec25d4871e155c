"""A model with all else that it takes to predict from a file's cells."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES
from logreg.data.dataset import Dataset
from logreg.data.roles import Roles
from logreg.data.target import Target
from logreg.formulas.derived_columns import Formulas
from logreg.model.fitted import FinalFit, Model
from logreg.model.inputs import ModelInput, formula_column_formats
from logreg.reading.schema import ColumnFormat

MODEL_FILE_VERSION = 3  # of the model file


@dataclass(frozen=True, eq=False)
class SavedModel:
    """All that prediction needs, and a record of how the model was made."""

    model: Model
    term_means: Array  # the average row, scaled: what a case's pushes are measured from
    threshold: float
    method: str
    row_count: int
    case_count: int
    row_roles: dict[str, str]  # the column that was the count, the trials and so on
    column_formats: dict[
        str, ColumnFormat
    ]  # by column; in version 1, only the levels and the user's markers
    settings: dict[str, Any]
    notes: tuple[str, ...] = ()  # on the method
    formulas: Formulas = field(default_factory=Formulas)
    formula_inputs: dict[str, ModelInput] = field(
        default_factory=dict
    )  # of the features that are new columns
    version: int = MODEL_FILE_VERSION

    @cached_property
    def inputs(self) -> dict[str, ModelInput]:
        """The file's own columns that a prediction needs."""
        encoding = self.model.encoding
        own = {
            each.name: ModelInput.from_encoding(encoding, at)
            for at, each in encoding.used_features.items()
        }
        known = own | self.formula_inputs
        names = (name for each in own for name in self.formulas.source_columns([each]))
        return {name: known[name] for name in names}


def kept_readings(
    model: Model, roles: dict[str, str], formulas: Formulas, readings: dict[str, ColumnFormat]
) -> tuple[Formulas, dict[str, ColumnFormat]]:
    """What new rows need. A group's reading would only list the subjects of the training rows."""
    kept = {}
    for feature in model.encoding.features:
        reading = readings[feature.name]  # filling and pooling add levels, which rows can name
        levels = tuple(dict.fromkeys((*reading.levels, *feature.levels)))
        kept[feature.name] = replace(reading, levels=levels)
    kept |= {name: readings[name] for name in _judging_columns(model.target, roles)}
    formulas = formulas.restricted_to(kept)
    return formulas, formula_column_formats(formulas, readings, kept) | kept


def _judging_columns(target: Target, roles: dict[str, str]) -> list[str]:
    return [target.name, *(name for role, name in roles.items() if role in AMOUNT_ROLES)]


def build_saved_model(
    final: FinalFit,
    threshold: float,
    dataset: Dataset,
    roles: Roles,
    readings: dict[str, ColumnFormat],
    formulas: Formulas,
    sources: dict[str, ModelInput],
    settings: dict[str, Any],
) -> SavedModel:
    problem, cases = final.problem, dataset.cases
    means = problem.X.T @ problem.weights[:, None] / problem.m
    formulas, readings = kept_readings(final.model, roles.row_roles, formulas, readings)
    new = (each.name for each in final.model.encoding.features if each.name in formulas.trees)
    sources = {
        name: sources[name].with_levels(levels)
        if (levels := readings[name].levels)
        else sources[name]
        for name in formulas.source_columns(new)
    }
    notes = final.method_notes + ("The model was fitted to edited data.",) * bool(dataset.edit_note)
    notes += (f"In training: {dataset.filter_note}",) * bool(dataset.filter_note)
    return SavedModel(
        final.model, means[1:, 0], threshold, final.method, cases.row_count, cases.case_count,
        roles.row_roles, readings, settings, notes, formulas, sources,
    )  # fmt: skip
