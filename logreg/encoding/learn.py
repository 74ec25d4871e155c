"""Learn an `Encoding` from some cases: each feature's basis, the terms, and their scaling."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.notes import Count, Listing, Note
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import MAX_ABS_VALUE, Feature
from logreg.data.stats import weighted_quantiles
from logreg.encoding.adjustments import Adjustment, DroppedSplines, DroppedTerms
from logreg.encoding.bases import KNOT_QUANTILES, MIN_KNOT_GAP, Basis, make_basis
from logreg.encoding.collinearity import find_collinear_columns
from logreg.encoding.encoding import Encoding, MemoryOrder, features_stored_as_codes
from logreg.encoding.levels import learn_levels, recode_levels
from logreg.encoding.scaling import learn_feature_statistics, learn_scale
from logreg.encoding.terms import Factor, Term
from logreg.fitting.design_matrix import DesignMatrix
from logreg.reading.categories import OTHER_LEVEL
from logreg.settings import TermSettings


class LearnedEncoding(NamedTuple):
    """An encoding, the design matrix of the cases that it was learned from, and its adjustments."""

    encoding: Encoding
    X: DesignMatrix
    adjustments: list[Adjustment]


def learn_encoding(
    dataset: Dataset,
    settings: TermSettings,
    *,
    is_penalised: bool,
    limits: Limits,
    order: MemoryOrder,
) -> LearnedEncoding:
    """Learn the encoding of these cases, and build their design matrix.

    Constant and collinear terms are dropped unless the fit `is_penalised`, since a penalty gives a
    unique optimum even with them.
    """
    features, adjustments = learn_levels(dataset, settings)
    weights = dataset.cases.weights
    _check_interactions_and_splines(features, settings)
    bases = learn_bases(dataset, features, settings)
    _check_size(bases, settings, limits, row_count=len(weights), outputs=dataset.target.outputs)

    # The commonest levels are not known yet, so missing values without a level stay NaN for now.
    fill_values = np.full(len(features), np.nan) if settings.fill else None
    values = recode_levels(dataset, features, fill_values)
    encoding = _learn_factors_and_terms(dataset, bases, values, settings)
    # Now that they are known, fill those missing values.
    for index, feature in enumerate(features):
        if feature != dataset.features[index]:
            column = values[:, index]
            column[np.isnan(column)] = encoding.typical[index]

    X = encoding.design_matrix(values, settings.intercept, order)
    terms = _scale_products(encoding, X, weights, settings.scaling)
    collinear = [] if is_penalised else [column - 1 for column in find_collinear_columns(X)]
    _check_something_varies(encoding, are_all_collinear=len(collinear) == len(terms))
    adjustments += _find_dropped(encoding, collinear, settings)

    retained = np.delete(np.arange(len(terms)), collinear)
    if collinear:
        X = X.select_columns(np.append(0, retained + 1))  # column 0 is the intercept
    encoding = replace(encoding, terms=tuple(terms[index] for index in retained))
    return LearnedEncoding(encoding, X, adjustments)


def learn_bases(
    dataset: Dataset, features: Sequence[Feature], settings: TermSettings
) -> tuple[Basis, ...]:
    """Return a basis for each of `features`, which are the dataset's, perhaps with fewer levels."""
    bases = []
    for index, feature in enumerate(features):
        knots = choose_knots(dataset, index) if feature.name in settings.splines else ()
        bases.append(make_basis(feature, knots))
    return tuple(bases)


def choose_knots(dataset: Dataset, feature_index: int) -> tuple[float, ...]:
    """Return the distinct knots for a spline of this feature, at fixed quantiles of its values."""
    values = dataset.column(feature_index)
    knots = weighted_quantiles(values, dataset.cases.entry_counts, KNOT_QUANTILES)
    return tuple(knots[np.diff(knots, prepend=-np.inf) > MIN_KNOT_GAP].tolist())


def count_terms(dataset: Dataset, features: Sequence[Feature], settings: TermSettings) -> int:
    """Return the number of terms, not counting the intercept, without building them."""
    return _count_terms_of_bases(learn_bases(dataset, features, settings), settings)


def _count_terms_of_bases(bases: Sequence[Basis], settings: TermSettings) -> int:
    """Return the number of terms that `_make_terms` would give, which may be too many to list."""
    widths = {basis.feature.name: len(basis.column_names) for basis in bases}
    numbers = {basis.feature.name for basis in bases if basis.is_identity}
    # All the monomials up to the degree, less the constant and the linear ones.
    polynomial_count = math.comb(len(numbers) + settings.degree, len(numbers)) - 1 - len(numbers)
    interaction_count = 0
    for pair in {frozenset(pair) for pair in settings.interactions}:
        is_in_polynomial = settings.degree > 1 and pair <= numbers
        if not is_in_polynomial:
            interaction_count += math.prod(widths.get(name, 0) for name in pair)
    return sum(widths.values()) + polynomial_count + interaction_count


def _learn_factors_and_terms(
    dataset: Dataset, bases: tuple[Basis, ...], values: Array, settings: TermSettings
) -> Encoding:
    """Return an encoding with scaled factors and every term, but with its products unscaled."""
    all_statistics = [
        learn_feature_statistics(basis, column, dataset.cases.weights, settings)
        for basis, column in zip(bases, values.T, strict=True)
    ]
    factors = [
        Factor(feature_index, column_index, scale.centre, scale.spread)
        for feature_index, statistics in enumerate(all_statistics)
        for column_index, scale in enumerate(statistics.scales)
    ]
    return Encoding(
        bases=bases,
        lows=np.array([statistics.low for statistics in all_statistics]),
        highs=np.array([statistics.high for statistics in all_statistics]),
        typical=np.array([statistics.typical for statistics in all_statistics]),
        fill=settings.fill,
        factors=tuple(factors),
        terms=_make_terms(bases, factors, settings),
        formulas=dataset.formulas,
    )


def _make_terms(
    bases: Sequence[Basis], factors: list[Factor], settings: TermSettings
) -> tuple[Term, ...]:
    """Return each factor, then the polynomial terms of plain numbers, then the interactions."""

    def factors_of(name: str) -> list[Factor]:
        """Return the factors of the feature with this name."""
        return [factor for factor in factors if bases[factor.feature_index].feature.name == name]

    numbers = [factor for factor in factors if bases[factor.feature_index].is_identity]
    products: list[tuple[Factor, ...]] = [(factor,) for factor in factors]
    for degree in range(2, settings.degree + 1):
        products += combinations_with_replacement(numbers, degree)
    for names in settings.interactions:
        products += [tuple(sorted(pair)) for pair in product(*map(factors_of, names))]
    return tuple(map(Term, dict.fromkeys(products)))


def _scale_products(
    encoding: Encoding, X: DesignMatrix, weights: Array, scaling: str
) -> list[Term]:
    """Scale the columns of `X` that are products, in place, and return all the terms as scaled."""
    terms = list(encoding.terms)
    dense_terms = np.flatnonzero(X.is_number[1:]).tolist()
    for index, column in zip(dense_terms, X.numbers.T, strict=True):
        term = terms[index]
        if not term.is_product:
            continue
        if not np.abs(column).max() <= MAX_ABS_VALUE:  # written so that NaN fails too
            raise UserError(
                "“{term}” is too large to fit. Scale it, or lower the degree.",
                term=encoding.format_term(*term.factors),
            )
        centre, spread = learn_scale(column, weights, scaling)
        terms[index] = Term(term.factors, centre, spread)
        column[:] = (column - centre) / spread
    return terms


def _find_dropped(
    encoding: Encoding, collinear: list[int], settings: TermSettings
) -> list[Adjustment]:
    """Return the adjustments for splines that could not be built, and for dropped terms."""
    adjustments: list[Adjustment] = []
    without_spline = tuple(
        basis.feature.name
        for basis in encoding.bases
        if basis.is_identity and basis.feature.name in settings.splines
    )
    if without_spline:
        adjustments.append(DroppedSplines(without_spline))
    dropped = [feature.name for feature in encoding.features if len(feature.levels) == 1]
    dropped += [encoding.format_term(*encoding.terms[index].factors) for index in collinear]
    if dropped:
        adjustments.append(DroppedTerms(tuple(dropped)))
    return adjustments


def _check_something_varies(encoding: Encoding, are_all_collinear: bool) -> None:
    """Raise a `UserError` if every feature is constant, or if every term would be dropped."""
    features = encoding.features
    constant = [features[index].name for index in np.flatnonzero(encoding.lows == encoding.highs)]
    if len(constant) < len(features) and not are_all_collinear:
        return
    if any(feature.levels == (OTHER_LEVEL,) for feature in features):
        raise UserError(
            "There is no usable feature: nothing varies in {names} over the rows fitted, as every "
            "level is rare and so pooled. Choose other features.",
            names=Listing.quoted(constant),
            controls=["unpooled"],
        )
    raise UserError(
        "There is no usable feature: nothing varies in {names} over the rows fitted. "
        "Choose other features.",
        names=Listing.quoted(constant),
    )


def _check_interactions_and_splines(features: Sequence[Feature], settings: TermSettings) -> None:
    """Raise a `UserError` if an interaction or a spline names a feature that cannot have it."""
    kinds = {feature.name: feature.kind for feature in features}
    for pair in settings.interactions:
        if pair[0] == pair[1] or not kinds.keys() >= set(pair):
            raise UserError(
                "An interaction needs two different features, not {names}.",
                names=Listing.quoted(pair),
            )
    for name in settings.splines:
        if name not in kinds or kinds[name] == "category":
            raise UserError(
                "A spline needs a feature that is a number, and “{name}” is none.", name=name
            )


def _check_size(
    bases: Sequence[Basis], settings: TermSettings, limits: Limits, *, row_count: int, outputs: int
) -> None:
    """Raise a `UserError` if the model would be past the limit on terms or on stored cells."""
    features = [basis.feature for basis in bases]
    term_count = _count_terms_of_bases(bases, settings)
    coded = features_stored_as_codes(features, settings.intercept or settings.scaling == "none")
    # Such a category has a term for each level but one, and stores them all as a single column.
    stored_count = term_count - sum(len(features[index].levels) - 2 for index in coded)
    column_count = max(stored_count, outputs)

    if outputs > 1 and term_count * (outputs - 1) > limits.terms:
        reason = Note(
            "The model would have {terms:# term|# terms} for each of {classes} classes, and the "
            "limit is {limit:,} in all.",
            terms=Count(term_count),
            classes=outputs,
            limit=limits.terms,
        )
    elif term_count > limits.terms:
        reason = Note(
            "The model would have {terms:# term|# terms}, and the limit is {limit:,} in all.",
            terms=Count(term_count),
            limit=limits.terms,
        )
    elif row_count * column_count > limits.cells:
        reason = Note(
            "{rows:# row|# rows} of {terms:# stored term|# stored terms} are past the limit of "
            "{limit:,} cells.",
            rows=Count(row_count),
            terms=Count(column_count),
            limit=limits.cells,
        )
    else:
        return
    raise UserError(Note.join(reason, _advise_on_size(features, term_count)))


def _advise_on_size(features: Sequence[Feature], term_count: int) -> Note:
    """Return advice on how to get fewer terms. It names a category that makes most of them."""
    widest = max(features, key=lambda feature: len(feature.levels))
    if len(widest.levels) > term_count / 2:
        return Note(
            "“{name}” alone has {levels:,} levels: leave it out.",
            name=widest.name,
            levels=len(widest.levels),
        )
    return Note("Lower the degree or choose fewer features.")
