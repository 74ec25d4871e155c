"""Predict one case that the user types in, and show each feature's contribution to it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from logreg.charts.effects import contributions_figure
from logreg.charts.figure import Figure
from logreg.common.errors import UserError
from logreg.common.formatting import format_number, format_percent
from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.feature import Feature, format_rounded_value
from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.model.features import NewRowFeatures, compute_features, score_new_rows
from logreg.model.fitted import Model
from logreg.model.inputs import ModelInput
from logreg.model.saved import SavedModel
from logreg.reading.table import Column
from logreg.views.markup import Tile

MAX_CONTRIBUTIONS_SHOWN = 20
PREDICTED_NUMBER_DIGITS = 5


@dataclass(frozen=True)
class CasePrediction:
    """What the Predict page shows for a typed case."""

    tiles: list[Tile]
    figure: Figure  # a bar for each feature's contribution
    bar_count: int
    warnings: list[Note]


def predict_case(saved: SavedModel, typed_values: Mapping[str, float]) -> CasePrediction:
    """Predict one case. `typed_values` has a value, or NaN, for each of the model's inputs."""
    model = saved.model
    target = model.target
    new_row = _compute_case_features(saved, typed_values)
    _check_exposure(target, new_row)
    fill_notes = _check_features(new_row)
    case = new_row.values[0]
    with np.errstate(over="ignore", invalid="ignore"):
        predictions = target.family.predict(score_new_rows(model, new_row))
    if not np.isfinite(predictions).all():
        raise UserError("These values are too large to work with.")
    predicted_label = target.family.predict_labels(predictions, saved.threshold)[0]

    features = model.encoding.used_features
    output = int(predicted_label) if target.outputs > 1 else 0
    contributions = feature_contributions(saved, case)[:, output]
    shown = sorted(features, key=lambda index: -abs(contributions[index]))[:MAX_CONTRIBUTIONS_SHOWN]
    labels = [_label_feature(features[index], case[index]) for index in shown]
    return CasePrediction(
        tiles=_make_tiles(saved, new_row, predictions[0], predicted_label),
        figure=contributions_figure(
            labels, contributions[shown], _chart_title(target, predicted_label)
        ),
        bar_count=len(shown),
        warnings=[*fill_notes, *_warn_of_far_values(model.encoding, case)],
    )


def feature_contributions(saved: SavedModel, case: Array) -> Array:
    """Return how far each feature moves the case's score from that of the average training row.

    The result is (features, outputs). A product term is shared equally among its features.
    """
    encoding = saved.model.encoding
    theta = saved.model.term_theta
    if theta.shape[1] > 1:
        theta = theta - theta.mean(axis=1, keepdims=True)
    term_values = encoding.design_matrix(case[None]).to_dense()[:, 1:]  # without the intercept
    term_contributions = (term_values - saved.term_means).T * theta[1:]
    contributions = np.zeros((len(case), theta.shape[1]))
    for term, term_contribution in zip(encoding.terms, term_contributions, strict=True):
        feature_indices = list(term.feature_indices)
        contributions[feature_indices] += term_contribution / len(feature_indices)
    return contributions


def _compute_case_features(saved: SavedModel, typed_values: Mapping[str, float]) -> NewRowFeatures:
    """Return the features, and any exposure, of the one row that has these values."""
    inputs = {}
    for name, model_input in saved.inputs.items():
        values = np.array([typed_values[name]], float)
        inputs[name] = Column(name, model_input.feature.kind, values, model_input.feature.levels)
    return compute_features(saved, inputs, saved.column_formats)


def _check_exposure(target: Target, new_row: NewRowFeatures) -> None:
    """Raise a `UserError` if the model needs an exposure, and the case has no valid one."""
    if new_row.exposures is None:
        return
    (exposure,) = new_row.exposures
    if np.isnan(exposure):
        raise UserError(
            "With these values, the exposure “{name}” is missing or not defined.",
            name=target.exposure,
        )
    if exposure < 0:
        raise UserError(
            "The exposure “{name}” is {value}, but an exposure cannot be negative.",
            name=target.exposure,
            value=f"{exposure:g}",
        )


def _check_features(new_row: NewRowFeatures) -> list[Note]:
    """Return a note on each feature that was filled. Raise a `UserError` if one has no value."""
    notes = []
    for converted in new_row.used_features:
        feature = converted.feature
        (value,) = converted.values
        if np.isnan(value):
            raise UserError(
                "With these values, “{name}” is missing, not defined, or a level that training did "
                "not have.",
                name=feature.name,
            )
        if converted.is_missing[0]:
            note = Note(
                "With these values, “{name}” is missing or not defined, and is filled with "
                "{value}.",
                name=feature.name,
                value=format_rounded_value(feature, value),
            )
            notes.append(note)
    return notes


def _make_tiles(
    saved: SavedModel, new_row: NewRowFeatures, prediction: Array, predicted_label: float
) -> list[Tile]:
    """Return the headline figures. `predicted_label` is a number, or the index of a class."""
    target = saved.model.target
    if target.family.predicts_counts:
        return _make_count_tiles(saved.model, new_row, predicted_label)
    title = f"Predicted {target.name}"
    if not target.family.has_classes:
        return [Tile(title, format_number(predicted_label, PREDICTED_NUMBER_DIGITS), "")]
    predicted_class = target.classes[int(predicted_label)]
    if target.family.is_binary:
        return [
            Tile(f"Probability of {target.event_label}", format_percent(prediction[0]), ""),
            Tile(title, predicted_class, f"at a threshold of {saved.threshold:.3g}"),
        ]
    probability_tiles = [
        Tile(f"Probability of {label}", format_percent(probability), "")
        for label, probability in zip(target.classes, prediction, strict=True)
    ]
    return [Tile(title, predicted_class, ""), *probability_tiles]


def _make_count_tiles(model: Model, new_row: NewRowFeatures, expected_count: float) -> list[Tile]:
    """Return the expected count, and with an exposure also the rate."""
    target = model.target
    title = f"Expected {target.name}"
    count = format_number(expected_count, PREDICTED_NUMBER_DIGITS)
    if new_row.exposures is None:
        return [Tile(title, count, "")]
    exposure = f"{new_row.exposures[0]:,.10g}"
    rate = format_number(model.predict(new_row.values)[0, 0], PREDICTED_NUMBER_DIGITS)
    return [
        Tile(title, count, f"for {target.exposure} = {exposure}"),
        Tile(f"Rate of {target.name}", rate, f"per unit of {target.exposure}"),
    ]


def _chart_title(target: Target, predicted_label: float) -> str:
    """Return the title of the chart of contributions, which says what scale they are on."""
    if target.family.has_identity_link:
        return f"Push on {target.name}"
    if target.family.predicts_counts:
        return f"Push on the {target.family.wording.score_scale} of {target.name}"
    if target.family.has_ordered_classes:
        return f"Push on the log-odds of a higher {target.name}"
    if target.family.is_binary:
        return f"Push on the log-odds of {target.event_label}"
    return f"Push on the score of {target.classes[int(predicted_label)]}"


def _label_feature(feature: Feature, value: float) -> str:
    """Return the label of a feature's bar, which for a category includes the case's level."""
    return f"{feature.name} = {feature.levels[int(value)]}" if feature.levels else feature.name


def _warn_of_far_values(encoding: Encoding, case: Array) -> list[Note]:
    """Return a note on each number of the case that is far outside its training range."""
    notes = []
    for index, feature in encoding.used_features.items():
        trained = ModelInput.from_encoding(encoding, index)
        if not feature.levels and trained.is_far_outside(case[index]):
            notes.append(trained.range_note)
    return notes
