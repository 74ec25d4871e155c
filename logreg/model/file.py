"""The final fit as one JSON file. docs/model-file.md describes the format."""

import json
import math
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

import numpy as np

from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES
from logreg.data.dataset import Feature
from logreg.data.encoding import Encoding, base_columns
from logreg.data.target import Target
from logreg.errors import UserError
from logreg.limits import MB
from logreg.model.fitted import Model
from logreg.reading.schema import Kind, Reading
from logreg.source import Source
from logreg.tasks import TASKS

FORMAT, VERSION = "logreg-model", 2
LARGEST_FILE = 20 * MB
MOST_FACTORS = 10


@dataclass(frozen=True, eq=False)
class SavedModel:
    """All that prediction needs, and a record of how the model was made."""

    model: Model
    term_means: Array  # the average row, scaled: what a case's pushes are measured from
    threshold: float
    method: str
    rows: int
    cases: int
    roles: dict[str, str]  # the column that was the count, the trials and so on
    readings: dict[str, Reading]  # by column; in version 1, only the levels and the user's markers
    settings: dict[str, Any]
    notes: tuple[str, ...] = ()  # on the method
    version: int = VERSION


def kept_readings(
    model: Model, roles: dict[str, str], readings: dict[str, Reading]
) -> dict[str, Reading]:
    """Those that new rows need. A group's would only list the subjects of the training rows."""
    kept = {}
    for feature in model.encoding.features:
        reading = readings[feature.name]  # filling and pooling add levels, which rows can name
        levels = tuple(dict.fromkeys((*reading.levels, *feature.levels)))
        kept[feature.name] = replace(reading, levels=levels)
    judging = _judging_columns(model.target, roles)
    return kept | {name: readings[name] for name in judging}


def _judging_columns(target: Target, roles: dict[str, str]) -> list[str]:
    return [target.name, *(name for role, name in roles.items() if role in AMOUNT_ROLES)]


def write_model(saved: SavedModel) -> str:
    model, encoding = saved.model, saved.model.encoding
    summaries = zip(encoding.features, encoding.lows, encoding.highs, encoding.typical, strict=True)
    terms = zip(
        encoding.terms, encoding.term_centres, encoding.term_spreads, saved.term_means, strict=True
    )
    document = {
        "format": FORMAT,
        "version": VERSION,
        "target": vars(model.target) | {"task": model.target.task.name},
        "method": saved.method,
        "notes": saved.notes,
        "rows": saved.rows,
        "cases": saved.cases,
        "roles": saved.roles,
        "threshold": saved.threshold,
        "coefficients": model.named(model.coefficients),
        "schema": {name: asdict(reading) for name, reading in saved.readings.items()},
        "encoding": {
            "fill": encoding.fill,
            "features": [
                asdict(feature) | {"low": low, "high": high, "typical": typical}
                for feature, low, high, typical in summaries
            ],
            "columns": [
                {"centre": centre, "spread": spread}
                for centre, spread in zip(encoding.centres, encoding.spreads, strict=True)
            ],
            "terms": [
                {"columns": term, "centre": centre, "spread": spread, "mean": mean}
                for term, centre, spread, mean in terms
            ],
        },
        "weights": model.theta.tolist(),
        "settings": saved.settings,
    }
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def is_model(source: Source) -> bool:
    with source.open() as stream:
        return f'"format": "{FORMAT}"'.encode() in stream.read(100)


def load_model(source: Source) -> SavedModel:
    with source.open() as stream:
        return read_model(stream.read(LARGEST_FILE + 1))


def read_model(data: bytes) -> SavedModel:
    if len(data) > LARGEST_FILE:
        raise UserError(f"This is no model file: it is past the limit of {LARGEST_FILE // MB} MB.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(
            "This is not a model file, or it is damaged: it is not valid JSON."
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UserError("This is not a logreg model file.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise UserError(
            f"This model file is of version {version}, from a newer logreg; this one reads up to "
            f"version {VERSION}. Upgrade logreg to open it."
        )
    try:
        _require(version in (1, VERSION), "its version is unknown")
        return _saved_model(document)
    except KeyError as error:
        raise UserError(f"The model file is damaged: it has no “{error.args[0]}”.") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError("The model file is damaged: a value in it is of the wrong kind.") from error


@np.errstate(all="ignore")  # damaged numbers may overflow, which the checks then find
def _saved_model(document: dict[str, Any]) -> SavedModel:
    name, task = _texts([document["target"]["name"], document["target"]["task"]])
    classes = _texts(document["target"]["classes"])
    _require(task in TASKS and len(classes) in TASKS[task].classes, "its task and classes disagree")
    target = Target(name, TASKS[task], classes)
    encoding = _encoding(document["encoding"])
    theta = _numbers(document["weights"])
    _require(theta.shape == (len(encoding.terms) + 1, target.outputs), "weights are missing")
    threshold = float(document["threshold"])
    _require(0 <= threshold <= 1, "its threshold is no probability")
    model = Model(target, encoding, theta)
    # The coefficients repeat the weights and the scaling, so a slip in any of them shows here.
    stated = document["coefficients"]
    columns = [stated[label] for label in target.classes[1:]] if target.outputs > 1 else [stated]
    expected = _numbers([[column[term] for term in encoding.names] for column in columns]).T
    rounding = 1e-9 * (abs(encoding.to_file_units) @ np.abs(model.differences))
    _require(
        bool((abs(model.coefficients - expected) <= rounding).all() and rounding.max() < np.inf),
        "its weights and coefficients disagree",
    )
    (method,) = _texts([document["method"]])
    readings = {feature.name: _reading(document, feature) for feature in encoding.features}
    roles = dict(document.get("roles", {}))
    _texts(list(roles.values()))
    schema = dict(document.get("schema", {}))
    readings |= {n: _stated(schema[n], n) for n in _judging_columns(target, roles) if n in schema}
    rows = int(document["rows"])
    means = _numbers([float(term["mean"]) for term in document["encoding"]["terms"]])
    return SavedModel(
        model, means, threshold, method, rows, int(document.get("cases", rows)), roles, readings,
        dict(document["settings"]), _texts(document.get("notes", [])), document["version"],
    )  # fmt: skip


def _reading(document: dict[str, Any], feature: Feature) -> Reading:
    if document["version"] == 1:
        missing, not_missing = (_texts(document["encoding"][k]) for k in ("missing", "not_missing"))
        return Reading(
            feature.kind, missing=missing, not_missing=not_missing, levels=feature.levels
        )
    reading = _stated(document["schema"][feature.name], feature.name)
    _require(
        reading.kind == feature.kind and set(feature.levels) <= set(reading.levels),
        f"the schema of “{feature.name}” makes no sense",
    )
    return reading


def _stated(part: dict[str, Any], name: str) -> Reading:
    reading = Reading(
        part["kind"], part["decimal"], part["thousands"], part["accounting"],
        _texts([part["unit"]])[0], part["order"], _texts(part["missing"]),
        _texts(part["not_missing"]),
        tuple((cell, meant) for cell, meant in map(_texts, part["spellings"])),
        _texts(part["levels"]),
    )  # fmt: skip
    _require(
        reading.kind in get_args(Kind)
        and reading.decimal in (None, ".", ",")
        and reading.order in (None, "day", "month")
        and type(reading.thousands) is type(reading.accounting) is bool,
        f"the schema of “{name}” makes no sense",
    )
    return reading


def _encoding(part: dict[str, Any]) -> Encoding:
    def column(key: str, name: str) -> Array:
        return _numbers([float(entry[name]) for entry in part[key]])

    features = tuple(
        Feature(_texts([entry["name"]])[0], entry["kind"], _texts(entry["levels"]))
        for entry in part["features"]
    )
    terms = tuple(tuple(entry["columns"]) for entry in part["terms"])
    encoding = Encoding(
        features,
        column("features", "low"), column("features", "high"), column("features", "typical"),
        bool(part["fill"]), column("columns", "centre"), column("columns", "spread"),
        terms, column("terms", "centre"), column("terms", "spread"),
    )  # fmt: skip
    for feature, typical in zip(features, encoding.typical, strict=True):
        is_category = feature.kind == "category" and 0 <= typical < len(feature.levels)
        is_number = feature.kind in ("number", "date") and not feature.levels
        _require(is_category or is_number, f"the feature “{feature.name}” makes no sense")
    bases = len(base_columns(features))
    _require(len({each.name for each in features}) == len(features), "a feature is named twice")
    _require(len(encoding.centres) == bases, "its columns do not match its features")
    _require(
        bool((np.r_[encoding.spreads, encoding.term_spreads] > 0).all()), "a spread is not positive"
    )
    _require(
        bool(terms)
        and all(0 < len(term) <= MOST_FACTORS for term in terms)
        and all(isinstance(base, int) and 0 <= base < bases for term in terms for base in term)
        and sum(math.prod(term.count(base) + 1 for base in set(term)) for term in terms) < 1e6,
        "a term names columns that it does not have",
    )
    return encoding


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
