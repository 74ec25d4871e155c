"""Write a saved model as one JSON file, and read it back.

`file_format` declares the structure and the types. This module converts between that structure and
a `SavedModel`, and checks that the parts of a file agree with each other.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from logreg.common.errors import UserError, error_context
from logreg.common.limits import MB
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.core import Array
from logreg.data.feature import MAX_ABS_VALUE, Feature
from logreg.data.target import Target
from logreg.encoding.bases import KNOT_QUANTILES, MIN_KNOT_GAP, Basis, make_basis
from logreg.encoding.encoding import Encoding
from logreg.encoding.terms import Factor, Term
from logreg.fitting.families import FAMILIES
from logreg.formulas.derived_columns import Formulas
from logreg.model.file_format import (
    FORMAT_NAME,
    ColumnFormatRecord,
    EncodingRecord,
    FactorRecord,
    FeatureRecord,
    ModelDocument,
    NumberOrNull,
    TargetRecord,
    TermRecord,
    convert_json,
    missing_key_error,
    wrong_type_error,
)
from logreg.model.fitted import Model
from logreg.model.inputs import ModelInput, formula_input_names
from logreg.model.migrations import upgrade_column_format, upgrade_json
from logreg.model.saved import MODEL_FILE_VERSION, SavedModel
from logreg.reading.schema import ColumnFormat, ColumnKind

T = TypeVar("T")

MAX_MODEL_FILE_BYTES = 20 * MB
SIGNATURE_BYTES = 100  # the name of the format is within this many bytes of the start
MAX_FACTORS_PER_TERM = 10
MAX_EXPANDED_TERMS = 1_000_000  # when the products are multiplied out, to undo their scaling
COEFFICIENT_TOLERANCE = 1e-9  # relative, for rounding errors


def write_model(saved: SavedModel) -> str:
    """Return the text of the model file."""
    model = saved.model
    document = ModelDocument(
        format=FORMAT_NAME,
        version=MODEL_FILE_VERSION,
        target=TargetRecord(
            model.target.name,
            model.target.family.name,
            model.target.classes,
            model.target.proportion_scale,
        ),
        method=saved.method,
        notes=tuple(str(note) for note in saved.notes),
        rows=saved.row_count,
        cases=saved.case_count,
        roles=saved.row_roles,
        threshold=saved.threshold,
        coefficients=model.label_by_term(model.coefficients),
        cutpoints=model.label_by_cutpoint(model.cutpoints) or UNSET,
        exposure=_write_feature(saved.exposure) if saved.exposure else UNSET,
        schema={
            name: ColumnFormatRecord(**asdict(column_format))
            for name, column_format in saved.column_formats.items()
        },
        formulas=saved.formulas.texts,
        where=saved.formulas.where,
        sources=[_write_feature(model_input) for model_input in saved.formula_inputs.values()],
        encoding=_write_encoding(model.encoding, saved.term_means),
        weights=model.theta.tolist(),
        settings=saved.settings,
    )
    plain = msgspec.to_builtins(document, enc_hook=lambda numpy_scalar: numpy_scalar.item())
    return json.dumps(plain, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _write_encoding(encoding: Encoding, term_means: Array) -> EncodingRecord:
    """Return the record of an encoding. `term_means` has the mean of each scaled term."""
    features = []
    for index in range(len(encoding.features)):
        spline = encoding.splines.get(index)
        knots = spline.knots if spline else UNSET
        features.append(_write_feature(ModelInput.from_encoding(encoding, index), knots))
    positions = {factor: position for position, factor in enumerate(encoding.factors)}
    terms = [
        TermRecord(
            columns=tuple(positions[factor] for factor in term.factors),
            centre=term.centre,
            spread=term.spread,
            mean=mean,
        )
        for term, mean in zip(encoding.terms, term_means, strict=True)
    ]
    factors = [FactorRecord(factor.centre, factor.spread) for factor in encoding.factors]
    return EncodingRecord(fill=encoding.fill, features=features, columns=factors, terms=terms)


def _write_feature(
    model_input: ModelInput, knots: tuple[float, ...] | UnsetType = UNSET
) -> FeatureRecord:
    """Return the record of a feature or of an input of a formula. Only a spline has `knots`."""
    feature = model_input.feature
    return FeatureRecord(
        name=feature.name,
        kind=feature.kind,
        levels=feature.levels,
        knots=knots,
        low=model_input.low,
        high=model_input.high,
        typical=model_input.typical,
    )


def is_model_file(source: Source) -> bool:
    """Return whether a file begins as a model file does."""
    with source.open() as stream:
        return f'"format": "{FORMAT_NAME}"'.encode() in stream.read(SIGNATURE_BYTES)


def load_model(source: Source) -> SavedModel:
    """Open a model file and read it."""
    with source.open() as stream:
        return read_model(stream.read(MAX_MODEL_FILE_BYTES + 1))


@np.errstate(all="ignore")  # damaged numbers may overflow, which the checks then find
def read_model(data: bytes) -> SavedModel:
    """Read the bytes of a model file of any version. Raise a `UserError` if it is damaged."""
    document = _parse_document(data)
    model = _read_fitted_model(document)
    column_formats = {
        name: upgrade_column_format(column_format, document.version)
        for name, column_format in _read_schema(document.schema, model.encoding.features).items()
    }
    formulas = _read_formulas(document, column_formats)
    return SavedModel(
        model=model,
        formula_inputs=_read_formula_inputs(document, model, formulas, column_formats),
        exposure=_read_input(document.exposure, column_formats) if document.exposure else None,
        term_means=_to_finite_array([term.mean for term in document.encoding.terms]),
        threshold=document.threshold,
        method=document.method,
        row_count=document.rows,
        case_count=document.cases,
        row_roles=document.roles,
        column_formats=column_formats,
        settings=document.settings,
        notes=tuple(Note.verbatim(text) for text in document.notes),
        formulas=formulas,
        version=document.version,
    )


def _parse_document(data: bytes) -> ModelDocument:
    """Parse the JSON, check its format and version, and upgrade it to the current structure."""
    if len(data) > MAX_MODEL_FILE_BYTES:
        raise UserError(
            "This is no model file: it is past the limit of {limit} MB.",
            limit=MAX_MODEL_FILE_BYTES // MB,
        )
    try:
        parsed = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(
            "This is not a model file, or it is damaged: it is not valid JSON."
        ) from error
    if not isinstance(parsed, dict) or parsed.get("format") != FORMAT_NAME:
        raise UserError("This is not a logreg model file.")
    version = parsed.get("version")
    if isinstance(version, int) and version > MODEL_FILE_VERSION:
        raise UserError(
            "This model file is of version {version}, from a newer logreg; this one reads up to "
            "version {supported}. Upgrade logreg to open it.",
            version=version,
            supported=MODEL_FILE_VERSION,
        )
    if version not in range(1, MODEL_FILE_VERSION + 1):
        raise UserError("The model file is damaged: its version is unknown.")
    return convert_json(upgrade_json(parsed), ModelDocument)


def _read_fitted_model(document: ModelDocument) -> Model:
    """Return the file's target, encoding and weights, after checking them and the threshold."""
    family = FAMILIES.get(document.target.task)
    if family is None or len(document.target.classes) not in family.class_count_range:
        raise UserError("The model file is damaged: its task and classes disagree.")
    exposure = document.exposure.name if document.exposure else None
    if exposure != document.roles.get("exposure") or (exposure and not family.predicts_counts):
        raise UserError("The model file is damaged: its task and exposure disagree.")
    record = document.target
    target = Target(record.name, family, record.classes, record.proportion_scale, exposure)
    encoding = _read_encoding(document.encoding)
    if len({len(row) for row in document.weights}) > 1:
        raise wrong_type_error()
    theta = _to_finite_array(document.weights)
    if theta.shape != (len(encoding.terms) + 1 + target.ancillary_count, target.outputs):
        raise UserError("The model file is damaged: weights are missing.")
    if not 0 <= document.threshold <= 1:
        raise UserError("The model file is damaged: its threshold is no probability.")
    model = Model(target, encoding, theta)
    _check_coefficients(model, document.coefficients, document.cutpoints or {})
    return model


def _check_coefficients(
    model: Model, stated: dict[str, Any], stated_cutpoints: dict[str, float]
) -> None:
    """Raise a `UserError` unless the file's stated coefficients are those of the model.

    The coefficients follow from the weights and the scaling, so damage to any of them shows here.
    """
    encoding = model.encoding
    if model.target.outputs > 1:
        stated = convert_json(stated, dict[str, dict[str, NumberOrNull]])
        columns = [_look_up(stated, label) for label in model.target.classes[1:]]
    else:
        columns = [convert_json(stated, dict[str, NumberOrNull])]
    reported = model.reported_terms
    names = encoding.term_names[reported]
    expected = _to_finite_array([[_look_up(column, name) for name in names] for column in columns])
    try:
        errors = abs(model.coefficients[reported] - expected.T)
    except ValueError as error:  # a term is listed twice, so the scaling cannot be undone
        raise wrong_type_error() from error
    magnitudes = abs(encoding.unscaling_matrix) @ np.abs(model.relative_theta)
    tolerances = COEFFICIENT_TOLERANCE * magnitudes
    cutpoints = [_look_up(stated_cutpoints, name) for name in model.target.cutpoint_names]
    do_cutpoints_agree = np.allclose(
        model.cutpoints, _to_finite_array(cutpoints), COEFFICIENT_TOLERANCE, tolerances[0, 0]
    )
    do_terms_agree = (errors <= tolerances[reported]).all() and tolerances.max() < np.inf
    if not (do_terms_agree and do_cutpoints_agree):
        raise UserError("The model file is damaged: its weights and coefficients disagree.")


def _read_encoding(record: EncodingRecord) -> Encoding:
    """Return the encoding that a record describes, or raise a `UserError` if it is inconsistent."""
    bases = tuple(_read_basis(feature) for feature in record.features)
    if len({basis.feature.name for basis in bases}) != len(bases):
        raise UserError("The model file is damaged: a feature is named twice.")
    factors = _read_factors(record.columns, bases)
    return Encoding(
        bases=bases,
        terms=_read_terms(record.terms, factors),
        factors=factors,
        lows=_to_finite_array([feature.low for feature in record.features]),
        highs=_to_finite_array([feature.high for feature in record.features]),
        typical=_to_finite_array([feature.typical for feature in record.features]),
        fill=record.fill,
    )


def _read_basis(record: FeatureRecord) -> Basis:
    """Return a feature's basis, after checking its kind, its levels and any knots."""
    knots = _to_finite_array(record.knots or ())
    is_category = record.kind == "category" and 0 <= record.typical < len(record.levels)
    is_numeric = record.kind in ("number", "date") and not record.levels
    has_valid_knots = (
        len(knots) <= len(KNOT_QUANTILES)
        and (np.diff(knots) > MIN_KNOT_GAP).all()
        and (abs(knots) <= MAX_ABS_VALUE).all()
    )
    if not ((is_category or is_numeric) and has_valid_knots):
        raise UserError(
            "The model file is damaged: the feature “{name}” makes no sense.", name=record.name
        )
    return make_basis(Feature(record.name, record.kind, record.levels), tuple(knots.tolist()))


def _read_factors(records: list[FactorRecord], bases: Sequence[Basis]) -> tuple[Factor, ...]:
    """Pair the file's scalings with the columns of the bases, which are in the same order."""
    basis_columns = [
        (feature_index, column_index)
        for feature_index, basis in enumerate(bases)
        for column_index in range(len(basis.column_names))
    ]
    if len(records) != len(basis_columns):
        raise UserError("The model file is damaged: its columns do not match its features.")
    _check_scalings(records)
    return tuple(
        Factor(feature_index, column_index, record.centre, record.spread)
        for (feature_index, column_index), record in zip(basis_columns, records, strict=True)
    )


def _read_terms(records: list[TermRecord], factors: Sequence[Factor]) -> tuple[Term, ...]:
    """Return the terms, after checking that they are products of a few existing factors."""
    products = [record.columns for record in records]
    are_valid = (
        len(products) > 0
        and all(0 < len(product) <= MAX_FACTORS_PER_TERM for product in products)
        and all(0 <= position < len(factors) for product in products for position in product)
        and sum(map(_count_expanded_terms, products)) < MAX_EXPANDED_TERMS
    )
    if not are_valid:
        raise UserError("The model file is damaged: a term names columns that it does not have.")
    _check_scalings(records)
    return tuple(
        Term(tuple(factors[position] for position in record.columns), record.centre, record.spread)
        for record in records
    )


def _count_expanded_terms(product: tuple[int, ...]) -> int:
    """Return how many terms a product of centred factors has when it is multiplied out."""
    return math.prod(product.count(position) + 1 for position in set(product))


def _check_scalings(records: Sequence[FactorRecord | TermRecord]) -> None:
    """Raise a `UserError` unless every spread is positive and every centre is finite."""
    if not (_to_finite_array([record.spread for record in records]) > 0).all():
        raise UserError("The model file is damaged: a spread is not positive.")
    _to_finite_array([record.centre for record in records])  # raises if one is not finite


def _read_schema(
    schema: dict[str, ColumnFormatRecord], features: Sequence[Feature]
) -> dict[str, ColumnFormat]:
    """Return the format of each column, after checking that every feature has one that suits it."""
    column_formats = {name: _read_column_format(name, record) for name, record in schema.items()}
    for feature in features:
        _check_format_suits_feature(column_formats, feature)
    return column_formats


def _read_column_format(name: str, record: ColumnFormatRecord) -> ColumnFormat:
    """Return the format of the column `name`, or raise a `UserError` if a field is invalid."""
    is_valid = (
        record.kind in get_args(ColumnKind)
        and record.decimal in (None, ".", ",")
        and record.order in (None, "day", "month")
        and isinstance(record.thousands, bool)
        and isinstance(record.accounting, bool)
    )
    if not is_valid:
        raise _bad_schema_error(name)
    return ColumnFormat(**msgspec.structs.asdict(record))


def _check_format_suits_feature(column_formats: dict[str, ColumnFormat], feature: Feature) -> None:
    """Raise a `UserError` unless the feature has a format of its kind with all of its levels."""
    column_format = _look_up(column_formats, feature.name)
    if column_format.kind != feature.kind or not set(feature.levels) <= set(column_format.levels):
        raise _bad_schema_error(feature.name)


def _bad_schema_error(name: str) -> UserError:
    return UserError("The model file is damaged: the schema of “{name}” makes no sense.", name=name)


def _read_formulas(document: ModelDocument, column_formats: dict[str, ColumnFormat]) -> Formulas:
    """Parse the formulas and the filter, and check the kind of each against the schema."""
    derived_names = {name for name, _ in document.formulas}
    file_formats = {
        name: column_formats[name] for name in column_formats if name not in derived_names
    }
    with error_context(Note("The model file is damaged.")):
        formulas = Formulas.parse(document.formulas, document.where or None, file_formats)
    for name, tree in formulas.trees.items():
        if _look_up(column_formats, name).kind not in (tree.kind, "category"):
            raise UserError("The model file is damaged: “{name}” is of another kind.", name=name)
    return formulas


def _read_formula_inputs(
    document: ModelDocument,
    model: Model,
    formulas: Formulas,
    column_formats: dict[str, ColumnFormat],
) -> dict[str, ModelInput]:
    """Return the description of each column from which a derived feature is computed."""
    records = {record.name: record for record in document.sources}
    return {
        name: _read_input(_look_up(records, name), column_formats)
        for name in formula_input_names(model, formulas)
    }


def _read_input(record: FeatureRecord, column_formats: dict[str, ColumnFormat]) -> ModelInput:
    """Return an exposure or an input of a formula, after checking it against its format."""
    low, high, typical = _to_finite_array([record.low, record.high, record.typical]).tolist()
    feature = _read_basis(record).feature
    _check_format_suits_feature(column_formats, feature)
    return ModelInput(feature, low, high, typical)


def _look_up(entries: Mapping[str, T], key: str) -> T:
    """Return `entries[key]`, or raise a `UserError` that says that the file lacks it."""
    if key not in entries:
        raise missing_key_error(key)
    return entries[key]


def _to_finite_array(numbers: Sequence[Any]) -> Array:
    """Return the numbers as an array, or raise a `UserError` if any is null, NaN or infinite."""
    array = np.array(numbers, dtype=np.float64)
    if not np.isfinite(array).all():
        raise UserError("The model file is damaged: a number is missing.")
    return array
