"""Turn new values into the features of a model that was fitted to other rows.

A file of rows to predict and a typed case both go through `compute_features`. A second file of test
rows is read before there is a model, so it uses only the rules for unseen levels that are defined
here, and is then encoded like any other test set. `level_codes` matches the levels in every case.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.data.feature import Feature, accepts_unseen_levels, level_codes
from logreg.model.fitted import Model
from logreg.model.migrations import fills_with_commonest_level
from logreg.model.saved import SavedModel
from logreg.reading.arrays import Mask, look_up_codes
from logreg.reading.categories import OTHER_LEVEL, as_category, find_missing_level
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column


@dataclass(frozen=True, eq=False)
class ConvertedFeature:
    """One feature's values for new rows, and what had to be done to obtain them."""

    index: int  # among the encoding's features
    feature: Feature
    column: Column  # before the conversion; a category has the new rows' own levels
    values: Array  # NaN where the model has no value to use
    is_missing: Mask
    is_unseen: Mask  # a level that training did not have
    fill_value: float | None  # what a missing value became, or None if it was not filled


@dataclass(frozen=True, eq=False)
class NewRowFeatures:
    """The features of some new rows."""

    values: Array  # (rows, features), ready for the model's encoding
    used_features: list[ConvertedFeature]
    columns: Mapping[str, Column]  # the inputs, and the columns derived from them
    exposures: Array | None  # if the model is of a rate; any may be missing or negative


def compute_features(
    saved: SavedModel, inputs: dict[str, Column], trained_formats: Mapping[str, ColumnFormat]
) -> NewRowFeatures:
    """Compute the derived columns, match levels to those of training, and fill missing values.

    `inputs` has a column for each of `saved.inputs`. `trained_formats` lists the levels that
    training saw. A feature that no term uses is given its typical value.
    """
    encoding = saved.model.encoding
    columns = saved.formulas.compute_columns(inputs)
    row_count = len(next(iter(inputs.values())).values)
    values = np.tile(encoding.typical, (row_count, 1))
    used_features = []
    for index, feature in encoding.used_features.items():
        seen_levels = trained_formats[feature.name].levels
        converted = _convert_feature(saved, index, columns[feature.name], seen_levels)
        values[:, index] = converted.values
        used_features.append(converted)
    exposure = saved.model.target.exposure
    exposures = None if exposure is None else columns[exposure].values
    return NewRowFeatures(values, used_features, columns, exposures)


@np.errstate(all="ignore")
def score_new_rows(model: Model, features: NewRowFeatures) -> Array:
    """Return the scores z of these rows. A row's rounding errors depend on that row alone."""
    X = model.encoding.design_matrix(features.values)
    linear_predictor = X.multiply_row_by_row(model.term_theta)
    z = model.target.family.to_scores(linear_predictor, model.ancillary_theta)
    return z if features.exposures is None else z + np.log(features.exposures)[:, None]


def has_unseen_level(column: Column, seen_levels: Collection[str]) -> Mask:
    """Return which rows of a column have a level that is not among `seen_levels`."""
    if not column.levels:
        return np.zeros(len(column.values), bool)
    seen = set(seen_levels)
    is_level_unseen = (level not in seen for level in column.levels)
    return np.asarray(look_up_codes(is_level_unseen, column.values) == 1)


def code_for_unseen_level(feature: Feature) -> float:
    """Return the code of the level "(other)", which takes unseen levels, or else NaN."""
    return float(level_codes([OTHER_LEVEL], feature, None)[0])


def is_unusable_by_formulas(codes: Array, column_format: ColumnFormat) -> Mask:
    """Return which rows of a formula's input have a level that the formula was not written for.

    Parsing gives such a level a code beyond those of the format's own levels.
    """
    if accepts_unseen_levels(column_format):
        return np.zeros(len(codes), bool)
    return np.asarray(codes >= len(column_format.levels))


def _convert_feature(
    saved: SavedModel, index: int, column: Column, seen_levels: Collection[str]
) -> ConvertedFeature:
    """Convert a column to the values of the model's feature at `index`."""
    feature = saved.model.encoding.features[index]
    fill_value = _choose_fill_value(saved, index)
    if feature.levels:
        column = as_category(column)
        is_unseen = has_unseen_level(column, seen_levels)
        missing_code = find_missing_level(feature.levels) if fill_value is None else fill_value
        values = look_up_codes(level_codes(column.levels, feature, missing_code), column.values)
        values[is_unseen] = code_for_unseen_level(feature)
    else:
        is_unseen = np.zeros(len(column.values), bool)
        values = column.values.copy()
    is_missing = np.isnan(column.values)
    if fill_value is not None:
        values[is_missing] = fill_value
    return ConvertedFeature(index, feature, column, values, is_missing, is_unseen, fill_value)


def _choose_fill_value(saved: SavedModel, index: int) -> float | None:
    """Return what a missing value of this feature becomes, or None if it is not filled."""
    encoding = saved.model.encoding
    levels = encoding.features[index].levels
    needs_commonest_level = bool(levels) and find_missing_level(levels) is None
    if needs_commonest_level and not fills_with_commonest_level(saved):
        return None
    return encoding.fill_value(index)
