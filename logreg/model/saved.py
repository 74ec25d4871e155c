"""A model with all else that it takes to predict from a file's cells."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES
from logreg.data.derived import Formulas
from logreg.data.target import Target
from logreg.model.fitted import Model
from logreg.model.inputs import Input, source_readings
from logreg.reading.schema import Reading

VERSION = 3  # of the model file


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
        str, Reading
    ]  # by column; in version 1, only the levels and the user's markers
    settings: dict[str, Any]
    notes: tuple[str, ...] = ()  # on the method
    formulas: Formulas = field(default_factory=Formulas)
    formula_inputs: dict[str, Input] = field(
        default_factory=dict
    )  # of the features that are new columns
    version: int = VERSION

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """The file's own columns that a prediction needs."""
        encoding = self.model.encoding
        own = {
            each.name: Input.from_encoding(encoding, at)
            for at, each in encoding.used_features.items()
        }
        known = own | self.formula_inputs
        names = (name for each in own for name in self.formulas.source_columns([each]))
        return {name: known[name] for name in names}


def kept_readings(
    model: Model, roles: dict[str, str], formulas: Formulas, readings: dict[str, Reading]
) -> tuple[Formulas, dict[str, Reading]]:
    """What new rows need. A group's reading would only list the subjects of the training rows."""
    kept = {}
    for feature in model.encoding.features:
        reading = readings[feature.name]  # filling and pooling add levels, which rows can name
        levels = tuple(dict.fromkeys((*reading.levels, *feature.levels)))
        kept[feature.name] = replace(reading, levels=levels)
    kept |= {name: readings[name] for name in _judging_columns(model.target, roles)}
    formulas = formulas.restricted_to(kept)
    return formulas, source_readings(formulas, readings, kept) | kept


def _judging_columns(target: Target, roles: dict[str, str]) -> list[str]:
    return [target.name, *(name for role, name in roles.items() if role in AMOUNT_ROLES)]
