"""Declare the structure of a model file with msgspec. docs/model-file.md explains each key.

This is the current version, to which `migrations` first upgrades an older file. Fields are written
in the order in which they are declared. A field of type `Any` is checked in `file.py`, whose error
can name the column that it belongs to.
"""

import re
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from logreg.common.errors import UserError
from logreg.reading.schema import DEFAULT_LATEST_YEAR

FORMAT_NAME = "logreg-model"

T = TypeVar("T")
# Some programs write null for NaN. It is let through here, to be reported as a missing number.
NumberOrNull = float | None

_MISSING_FIELD_ERROR = re.compile(r"Object missing required field `(\w+)`")


class TargetRecord(Struct):
    name: str
    task: str  # the name of the family
    classes: tuple[str, ...]
    proportion_scale: Annotated[float, Meta(ge=1, le=100)] | None = None


class ColumnFormatRecord(Struct):
    """How the cells of one column are read. The fields are those of `ColumnFormat`."""

    kind: Any
    decimal: Any
    thousands: Any
    accounting: Any
    unit: str
    order: Any
    missing: tuple[str, ...]
    not_missing: tuple[str, ...]
    spellings: tuple[tuple[str, str], ...]
    levels: tuple[str, ...]
    codes: tuple[tuple[str, str], ...] = ()
    blank: str | None = None
    multipliers: bool = False
    latest_year: Annotated[int, Meta(ge=1900, le=2199)] = DEFAULT_LATEST_YEAR
    label: str = ""


class FeatureRecord(Struct, kw_only=True):
    """A feature, an exposure or an input of a formula, with its range in training."""

    name: str
    kind: Any
    levels: tuple[str, ...]
    knots: tuple[float, ...] | UnsetType = UNSET  # only a spline has them
    low: float
    high: float
    typical: float


class FactorRecord(Struct):
    """The scaling of one column of a feature: a number, an indicator or a term of a spline."""

    centre: float
    spread: float


class TermRecord(Struct):
    """A product of factors, with its own scaling and its mean once scaled."""

    columns: tuple[int, ...]  # positions in `EncodingRecord.columns`
    centre: float
    spread: float
    mean: float


class EncodingRecord(Struct):
    fill: bool
    features: list[FeatureRecord]
    columns: list[FactorRecord]
    terms: list[TermRecord]


class ModelDocument(Struct, kw_only=True):
    """This is the top-level object of the file."""

    format: str
    version: int
    target: TargetRecord
    method: str
    notes: tuple[str, ...]
    rows: int
    cases: int
    roles: dict[str, str]
    threshold: float
    coefficients: dict[str, Any]  # by term, or by class and then term, depending on the target
    cutpoints: dict[str, float] | UnsetType = UNSET  # only for ordered classes
    exposure: FeatureRecord | UnsetType = UNSET  # only for a rate
    schema: dict[str, ColumnFormatRecord]
    formulas: tuple[tuple[str, str], ...]
    where: str | None
    sources: list[FeatureRecord]
    encoding: EncodingRecord
    weights: list[list[NumberOrNull]]
    settings: dict[str, Any]


def convert_json(parsed_json: object, record_type: type[T]) -> T:
    """Return parsed JSON as a `record_type`, or raise a `UserError` if its structure is wrong."""
    try:
        # Not strict, because another program that rewrites the file may turn 1 into 1.0.
        return msgspec.convert(parsed_json, record_type, strict=False)
    except ValueError as error:  # from msgspec, or from text that is not valid Unicode
        if match := _MISSING_FIELD_ERROR.match(str(error)):
            raise missing_key_error(match[1]) from error
        raise wrong_type_error() from error


def missing_key_error(key: str) -> UserError:
    return UserError("The model file is damaged: it has no “{key}”.", key=key)


def wrong_type_error() -> UserError:
    return UserError("The model file is damaged: a value in it is of the wrong kind.")
