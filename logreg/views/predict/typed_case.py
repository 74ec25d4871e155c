"""One made-up case: its prediction, and each feature's push toward it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from logreg.charts.effects import contributions_figure
from logreg.charts.figure import Figure
from logreg.common.errors import UserError
from logreg.common.formatting import format_number, format_percent
from logreg.core import Array
from logreg.data.feature import format_rounded_value, level_codes
from logreg.model.inputs import ModelInput
from logreg.model.saved import SavedModel
from logreg.reading.arrays import look_up_codes
from logreg.reading.categories import as_category
from logreg.reading.table import Column

MOST_PUSHES = 20


@dataclass(frozen=True)
class CasePrediction:
    tiles: list[tuple[str, str, str]]
    figure: Figure
    bar_count: int
    warnings: list[str]


def predict_case(saved: SavedModel, typed: Mapping[str, float]) -> CasePrediction:
    """`typed` has a value, or NaN, for each of the model's inputs."""
    model, encoding, target = saved.model, saved.model.encoding, saved.model.target
    case, filled = _features_of_case(saved, typed)
    with np.errstate(over="ignore", invalid="ignore"):
        predictions = model.predict(case[None])
    if not np.isfinite(predictions).all():
        raise UserError("These values are too large to work with.")
    answer = target.family.predict_labels(predictions, saved.threshold)[0]
    if not target.classes:
        tiles, title = (
            [(f"Predicted {target.name}", format_number(answer, 5), "")],
            f"Push on {target.name}",
        )
    elif target.family.is_binary:
        tiles = [
            (f"Probability of {target.event_label}", format_percent(predictions[0, 0]), ""),
            (
                f"Predicted {target.name}",
                target.classes[int(answer)],
                f"at a threshold of {saved.threshold:.3g}",
            ),
        ]
        title = f"Push on the log-odds of {target.event_label}"
    else:
        tiles = [(f"Predicted {target.name}", target.classes[int(answer)], "")]
        tiles += [
            (f"Probability of {c}", format_percent(p), "")
            for c, p in zip(target.classes, predictions[0], strict=True)
        ]
        title = f"Push on the score of {target.classes[int(answer)]}"

    features = encoding.used_features
    push = feature_contributions(saved, case)[:, int(answer) if target.outputs > 1 else 0]
    order = sorted(features, key=lambda at: -abs(push[at]))[:MOST_PUSHES]
    labels = [
        f"{features[at].name} = {features[at].levels[int(case[at])]}"
        if features[at].levels
        else features[at].name
        for at in order
    ]
    numbers = [
        (ModelInput.from_encoding(encoding, at), case[at])
        for at, f in features.items()
        if not f.levels
    ]
    far = [own.range_note for own, value in numbers if own.is_far_outside(value)]
    return CasePrediction(
        tiles, contributions_figure(labels, push[order], title), len(order), filled + far
    )


def _features_of_case(saved: SavedModel, typed: Mapping[str, float]) -> tuple[Array, list[str]]:
    """With a note on each that is filled."""
    encoding, case, notes = saved.model.encoding, saved.model.encoding.typical.copy(), []
    columns = saved.formulas.compute_columns(
        {
            name: Column(
                name, each.feature.kind, np.array([typed[name]], float), each.feature.levels
            )
            for name, each in saved.inputs.items()
        }
    )
    for at, feature in encoding.used_features.items():
        column = as_category(columns[feature.name]) if feature.levels else columns[feature.name]
        value, filling = column.values[0], encoding.fill_value(at)
        if np.isnan(value) and filling is not None:
            value = filling
            notes.append(
                f"With these values, “{feature.name}” is missing or not defined, and is filled "
                f"with {format_rounded_value(feature, filling)}."
            )
        elif feature.levels:
            (value,) = look_up_codes(level_codes(column.levels, feature, filling), column.values)
        if np.isnan(value):
            raise UserError(
                f"With these values, “{feature.name}” is missing, not defined, or a level that "
                "training did not have."
            )
        case[at] = value
    return case, notes


def feature_contributions(saved: SavedModel, case: Array) -> Array:
    """Per feature and output, its share of the case's score above the average row's.

    A product's part is shared equally among its features.
    """
    encoding, theta = saved.model.encoding, saved.model.theta
    if theta.shape[1] > 1:
        theta = theta - theta.mean(axis=1, keepdims=True)
    parts = (encoding.design_matrix(case[None]).to_dense()[:, 1:] - saved.term_means).T * theta[1:]
    result = np.zeros((len(case), theta.shape[1]))
    for term, part in zip(encoding.terms, parts, strict=True):
        features = list(term.feature_indices)
        result[features] += part / len(features)
    return result
