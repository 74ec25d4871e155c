"""The final fit as one JSON file. docs/model-file.md describes the format."""

import json
import math
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from logreg.common.errors import UserError, error_context
from logreg.common.limits import MB
from logreg.common.source import Source
from logreg.core import Array
from logreg.data.feature import MAX_ABS_VALUE, Feature
from logreg.data.target import Target
from logreg.encoding.bases import KNOT_QUANTILES, MIN_KNOT_GAP, Basis, make_basis
from logreg.encoding.encoding import Encoding
from logreg.encoding.terms import Factor, Term
from logreg.fitting.families import FAMILIES
from logreg.formulas.derived_columns import Formulas
from logreg.model.fitted import Model
from logreg.model.inputs import ModelInput
from logreg.model.saved import MODEL_FILE_VERSION, SavedModel
from logreg.reading.schema import ColumnFormat, ColumnKind

FORMAT = "logreg-model"
MAX_MODEL_FILE_BYTES = 20 * MB
MOST_FACTORS = 10


def write_model(saved: SavedModel) -> str:
    model, encoding = saved.model, saved.model.encoding
    position = {factor: at for at, factor in enumerate(encoding.factors)}
    document = {
        "format": FORMAT,
        "version": MODEL_FILE_VERSION,
        "target": {
            "name": model.target.name,
            "task": model.target.family.name,
            "classes": model.target.classes,
        },
        "method": saved.method,
        "notes": saved.notes,
        "rows": saved.row_count,
        "cases": saved.case_count,
        "roles": saved.row_roles,
        "threshold": saved.threshold,
        "coefficients": model.label_by_term(model.coefficients),
        "schema": {name: asdict(reading) for name, reading in saved.column_formats.items()},
        "formulas": saved.formulas.texts,
        "where": saved.formulas.where,
        "sources": [
            _described(make_basis(each.feature), each) for each in saved.formula_inputs.values()
        ],
        "encoding": {
            "fill": encoding.fill,
            "features": [
                _described(basis, ModelInput.from_encoding(encoding, at))
                for at, basis in enumerate(encoding.bases)
            ],
            "columns": [
                {"centre": each.centre, "spread": each.spread} for each in encoding.factors
            ],
            "terms": [
                {"columns": [position[each] for each in term.factors]}
                | {"centre": term.centre, "spread": term.spread, "mean": mean}
                for term, mean in zip(encoding.terms, saved.term_means, strict=True)
            ],
        },
        "weights": model.theta.tolist(),
        "settings": saved.settings,
    }
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _described(basis: Basis, extent: ModelInput) -> dict[str, Any]:
    return basis.to_json() | {"low": extent.low, "high": extent.high, "typical": extent.typical}


def is_model_file(source: Source) -> bool:
    with source.open() as stream:
        return f'"format": "{FORMAT}"'.encode() in stream.read(100)


def load_model(source: Source) -> SavedModel:
    with source.open() as stream:
        return read_model(stream.read(MAX_MODEL_FILE_BYTES + 1))


def read_model(data: bytes) -> SavedModel:
    if len(data) > MAX_MODEL_FILE_BYTES:
        raise UserError(
            f"This is no model file: it is past the limit of {MAX_MODEL_FILE_BYTES // MB} MB."
        )
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(
            "This is not a model file, or it is damaged: it is not valid JSON."
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UserError("This is not a logreg model file.")
    version = document.get("version")
    if isinstance(version, int) and version > MODEL_FILE_VERSION:
        raise UserError(
            f"This model file is of version {version}, from a newer logreg; this one reads up to "
            f"version {MODEL_FILE_VERSION}. Upgrade logreg to open it."
        )
    try:
        _require(version in range(1, MODEL_FILE_VERSION + 1), "its version is unknown")
        return _saved_model(document)
    except KeyError as error:
        raise UserError(f"The model file is damaged: it has no “{error.args[0]}”.") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError("The model file is damaged: a value in it is of the wrong kind.") from error


@np.errstate(all="ignore")  # damaged numbers may overflow, which the checks then find
def _saved_model(document: dict[str, Any]) -> SavedModel:
    name, task = _texts([document["target"]["name"], document["target"]["task"]])
    classes = _texts(document["target"]["classes"])
    _require(
        task in FAMILIES and len(classes) in FAMILIES[task].class_count_range,
        "its task and classes disagree",
    )
    target = Target(name, FAMILIES[task], classes)
    encoding = _encoding(document["encoding"])
    theta = _numbers(document["weights"])
    _require(theta.shape == (len(encoding.terms) + 1, target.outputs), "weights are missing")
    threshold = float(document["threshold"])
    _require(0 <= threshold <= 1, "its threshold is no probability")
    model = Model(target, encoding, theta)
    # The coefficients repeat the weights and the scaling, so a slip in any of them shows here.
    stated = document["coefficients"]
    columns = [stated[label] for label in target.classes[1:]] if target.outputs > 1 else [stated]
    expected = _numbers([[column[term] for term in encoding.term_names] for column in columns]).T
    rounding = 1e-9 * (abs(encoding.unscaling_matrix) @ np.abs(model.relative_theta))
    _require(
        bool((abs(model.coefficients - expected) <= rounding).all() and rounding.max() < np.inf),
        "its weights and coefficients disagree",
    )
    (method,) = _texts([document["method"]])
    readings = {feature.name: _reading(document, feature) for feature in encoding.features}
    roles = dict(document.get("roles", {}))
    _texts(list(roles.values()))
    schema = dict(document.get("schema", {}))
    readings = {name: _stated(part, name) for name, part in schema.items()} | readings
    formulas, sources = _formulas(document, encoding, readings)
    rows = int(document["rows"])
    means = _numbers([float(term["mean"]) for term in document["encoding"]["terms"]])
    return SavedModel(
        model, means, threshold, method, rows, int(document.get("cases", rows)), roles, readings,
        dict(document["settings"]), _texts(document.get("notes", [])), formulas, sources,
        document["version"],
    )  # fmt: skip


def _formulas(
    document: dict[str, Any], encoding: Encoding, readings: dict[str, ColumnFormat]
) -> tuple[Formulas, dict[str, ModelInput]]:
    texts = tuple((name, text) for name, text in map(_texts, document.get("formulas", [])))
    (where,) = _texts([document.get("where") or ""])
    own = {name: readings[name] for name in readings.keys() - dict(texts).keys()}
    with error_context("The model file is damaged."):
        formulas = Formulas.parse(texts, where or None, own)
    for name, tree in formulas.trees.items():
        _require(readings[name].kind in (tree.kind, "category"), f"“{name}” is of another kind")
    stated = {entry["name"]: entry for entry in document.get("sources", [])}
    sources = {}
    for name in formulas.source_columns(
        each.name for each in encoding.features if each.name in formulas.trees
    ):
        extent = _numbers([float(stated[name][key]) for key in ("low", "high", "typical")])
        sources[name] = ModelInput(_basis(stated[name]).feature, *extent.tolist())
        _reading(document, sources[name].feature)
    return formulas, sources


def _reading(document: dict[str, Any], feature: Feature) -> ColumnFormat:
    if document["version"] == 1:
        missing, not_missing = (_texts(document["encoding"][k]) for k in ("missing", "not_missing"))
        return ColumnFormat(
            feature.kind, missing=missing, not_missing=not_missing, levels=feature.levels
        )
    reading = _stated(document["schema"][feature.name], feature.name)
    _require(
        reading.kind == feature.kind and set(feature.levels) <= set(reading.levels),
        f"the schema of “{feature.name}” makes no sense",
    )
    return reading


def _stated(part: dict[str, Any], name: str) -> ColumnFormat:
    reading = ColumnFormat(
        part["kind"], part["decimal"], part["thousands"], part["accounting"],
        _texts([part["unit"]])[0], part["order"], _texts(part["missing"]),
        _texts(part["not_missing"]),
        tuple((cell, meant) for cell, meant in map(_texts, part["spellings"])),
        _texts(part["levels"]),
    )  # fmt: skip
    _require(
        reading.kind in get_args(ColumnKind)
        and reading.decimal in (None, ".", ",")
        and reading.order in (None, "day", "month")
        and type(reading.thousands) is type(reading.accounting) is bool,
        f"the schema of “{name}” makes no sense",
    )
    return reading


def _encoding(part: dict[str, Any]) -> Encoding:
    def column(key: str, name: str) -> Array:
        return _numbers([float(entry[name]) for entry in part[key]])

    def scalings(key: str) -> list[tuple[float, float]]:
        _require(bool((column(key, "spread") > 0).all()), "a spread is not positive")
        return list(zip(column(key, "centre"), column(key, "spread"), strict=True))

    bases = tuple(map(_basis, part["features"]))
    _require(len({each.feature.name for each in bases}) == len(bases), "a feature is named twice")
    places = [
        (at, place) for at, basis in enumerate(bases) for place in range(len(basis.column_names))
    ]
    _require(len(part["columns"]) == len(places), "its columns do not match its features")
    factors = [Factor(*own, *more) for own, more in zip(places, scalings("columns"), strict=True)]
    products = [tuple(entry["columns"]) for entry in part["terms"]]
    _require(
        bool(products)
        and all(0 < len(each) <= MOST_FACTORS for each in products)
        and all(isinstance(at, int) and 0 <= at < len(factors) for each in products for at in each)
        and sum(math.prod(each.count(at) + 1 for at in set(each)) for each in products) < 1e6,
        "a term names columns that it does not have",
    )
    terms = tuple(
        Term(tuple(factors[at] for at in each), *scaling)
        for each, scaling in zip(products, scalings("terms"), strict=True)
    )
    lows, highs, typical = (column("features", name) for name in ("low", "high", "typical"))
    return Encoding(bases, lows, highs, typical, bool(part["fill"]), tuple(factors), terms)


def _basis(entry: dict[str, Any]) -> Basis:
    feature = Feature(_texts([entry["name"]])[0], entry["kind"], _texts(entry["levels"]))
    knots = _numbers([float(each) for each in entry.get("knots", [])])
    is_category = feature.kind == "category" and 0 <= entry["typical"] < len(feature.levels)
    is_number = feature.kind in ("number", "date") and not feature.levels
    are_knots = len(knots) <= len(KNOT_QUANTILES) and (np.diff(knots) > MIN_KNOT_GAP).all()
    _require(
        bool((is_category or is_number) and are_knots and (abs(knots) <= MAX_ABS_VALUE).all()),
        f"the feature “{feature.name}” makes no sense",
    )
    return make_basis(feature, tuple(knots.tolist()))


def _numbers(values: Any) -> Array:
    array = np.array(values, dtype=np.float64)
    _require(bool(np.isfinite(array).all()), "a number is missing")
    return array


def _texts(values: Any) -> tuple[str, ...]:
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        raise TypeError
    return tuple(values)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise UserError(f"The model file is damaged: {otherwise}.")
