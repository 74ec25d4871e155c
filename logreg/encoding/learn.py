"""Learning an encoding from some cases: each feature's basis, the terms, and their scaling."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import Remark, counted, quoted
from logreg.common.limits import Limits
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import MAX_ABS_VALUE, Feature
from logreg.data.stats import weighted_mean_and_std, weighted_median, weighted_quantiles
from logreg.encoding.bases import KNOT_QUANTILES, MIN_KNOT_GAP, Basis, make_basis
from logreg.encoding.collinearity import find_collinear_columns
from logreg.encoding.encoding import Encoding, MemoryOrder, features_stored_as_codes
from logreg.encoding.levels import learn_levels, recode_levels
from logreg.encoding.terms import Factor, Term
from logreg.fitting.design_matrix import DesignMatrix
from logreg.reading.categories import OTHER_LEVEL
from logreg.settings import TermSettings

ROWS_FOR_TYPICAL = 100_000


def learn_encoding(
    dataset: Dataset, settings: TermSettings, penalised: bool, limits: Limits, order: MemoryOrder
) -> tuple[Encoding, DesignMatrix, list[str]]:
    """The encoding of these cases, their design matrix, and what a fit to it does: "drops …"."""
    (features, notes), weights = learn_levels(dataset, settings), dataset.cases.weights
    _check_choices(features, settings)
    bases = learn_bases(dataset, features, settings)
    _check_size(bases, len(weights), settings, dataset.target.outputs, limits)
    values = recode_levels(
        dataset, features, np.full(len(features), np.nan) if settings.fill else None
    )
    extents, factors = [], list[Factor]()
    for at, (basis, column) in enumerate(zip(bases, values.T, strict=True)):
        extent, scales = _summary(basis, column, weights, settings)
        extents.append(extent)
        factors += [Factor(at, place, *scale) for place, scale in enumerate(scales)]
    lows, highs, typical = np.array(extents).T
    terms = _terms(bases, factors, settings)
    encoding = Encoding(
        bases, lows, highs, typical, settings.fill, tuple(factors), tuple(terms), dataset.formulas
    )
    for feature, given, column, usual in zip(
        features, dataset.features, values.T, typical, strict=True
    ):
        if feature != given:  # gaps with no level of their own
            column[np.isnan(column)] = usual
    X = encoding.design_matrix(values, settings.intercept, order)
    for at, column in zip(np.flatnonzero(X.is_number[1:]).tolist(), X.numbers.T, strict=True):
        if (term := terms[at]).is_product:
            if not np.abs(column).max() <= MAX_ABS_VALUE:
                name = encoding.format_term(*term.factors)
                raise UserError(f"“{name}” is too large to fit. Scale it, or lower the degree.")
            terms[at] = term = Term(term.factors, *_scale(column, weights, settings.scaling))
            column[:] = (column - term.centre) / term.spread

    constant = [feature.name for at, feature in enumerate(features) if lows[at] == highs[at]]
    dropped = [] if penalised else [at - 1 for at in find_collinear_columns(X)]
    if len(constant) == len(features) or len(dropped) == len(terms):
        problem = f"nothing varies in {quoted(constant)} over the rows fitted"
        if any(each.levels == (OTHER_LEVEL,) for each in features):
            problem += Remark(", as every level is rare and so pooled", "unpooled")
        raise UserError("There is no usable feature: " + problem + ". Choose other features.")
    if straight := [
        b.feature.name for b in bases if b.is_identity and b.feature.name in settings.splines
    ]:
        notes.append(
            f"has no spline for {quoted(straight)}: so many rows have one value that fewer than "
            "three knots differ."
        )
    useless = [feature.name for feature in features if len(feature.levels) == 1]
    useless += [encoding.format_term(*terms[at].factors) for at in dropped]
    if useless:
        notes.append(
            "drops what is constant in its rows, or a combination of earlier terms: "
            f"{quoted(useless, 20)}."
        )
    kept = np.delete(np.arange(len(terms)), dropped)
    X = X.select_columns(np.append(0, kept + 1)) if dropped else X
    return replace(encoding, terms=tuple(terms[at] for at in kept)), X, notes


def learn_bases(
    dataset: Dataset, features: Sequence[Feature], settings: TermSettings
) -> tuple[Basis, ...]:
    """`features` are the dataset's, perhaps with fewer levels."""
    return tuple(
        make_basis(each, choose_knots(dataset, at) if each.name in settings.splines else ())
        for at, each in enumerate(features)
    )


def choose_knots(dataset: Dataset, feature: int) -> tuple[float, ...]:
    knots = weighted_quantiles(dataset.column(feature), dataset.cases.entry_counts, KNOT_QUANTILES)
    return tuple(knots[np.diff(knots, prepend=-np.inf) > MIN_KNOT_GAP].tolist())


def count_terms(dataset: Dataset, features: Sequence[Feature], settings: TermSettings) -> int:
    """Without the intercept, and without building them."""
    return _count(learn_bases(dataset, features, settings), settings)


def _count(bases: Sequence[Basis], settings: TermSettings) -> int:
    widths = {each.feature.name: len(each.column_names) for each in bases}
    plain = {each.feature.name for each in bases if each.is_identity}
    pairs = {frozenset(pair) for pair in settings.interactions}
    pairs = {pair for pair in pairs if settings.degree == 1 or not pair <= plain}
    powers = math.comb(len(plain) + settings.degree, len(plain)) - 1 - len(plain)
    return (
        sum(widths.values()) + powers + sum(math.prod(widths.get(n, 0) for n in p) for p in pairs)
    )


def _terms(bases: Sequence[Basis], factors: list[Factor], settings: TermSettings) -> list[Term]:
    """Each factor, then powers and products of the plain numbers, then interactions."""

    def owned(name: str) -> list[Factor]:
        return [each for each in factors if bases[each.feature_index].feature.name == name]

    plain = [each for each in factors if bases[each.feature_index].is_identity]
    products: list[tuple[Factor, ...]] = [(each,) for each in factors]
    for degree in range(2, settings.degree + 1):
        products += combinations_with_replacement(plain, degree)
    for names in settings.interactions:
        products += [tuple(sorted(pair)) for pair in product(*map(owned, names))]
    return list(map(Term, dict.fromkeys(products)))


def _check_choices(features: Sequence[Feature], settings: TermSettings) -> None:
    kinds = {each.name: each.kind for each in features}
    for pair in settings.interactions:
        if pair[0] == pair[1] or not kinds.keys() >= set(pair):
            raise UserError(f"An interaction needs two different features, not {quoted(pair)}.")
    for name in settings.splines:
        if kinds.get(name, "category") == "category":
            raise UserError(f"A spline needs a feature that is a number, and “{name}” is none.")


def _check_size(
    bases: Sequence[Basis], rows: int, settings: TermSettings, outputs: int, limits: Limits
) -> None:
    features, terms = [each.feature for each in bases], _count(bases, settings)
    coded = features_stored_as_codes(features, settings.intercept or settings.scaling == "none")
    stored = terms - sum(len(features[at].levels) - 2 for at in coded)
    widest = max(features, key=lambda each: len(each.levels))
    advice = "Lower the degree or choose fewer features."
    if len(widest.levels) > terms / 2:
        advice = f"“{widest.name}” alone has {len(widest.levels):,} levels: leave it out."
    if terms * max(outputs - 1, 1) > limits.terms:
        each = f" for each of {outputs} classes" if outputs > 1 else ""
        raise UserError(
            f"The model would have {counted(terms, 'term')}{each}, and the limit is "
            f"{limits.terms:,} in all. {advice}"
        )
    if rows * max(stored, outputs) > limits.cells:
        raise UserError(
            f"{counted(rows, 'row')} of {counted(max(stored, outputs), 'stored term')} are past "
            f"the limit of {limits.cells:,} cells. {advice}"
        )


def _summary(
    basis: Basis, column: Array, weights: Array, settings: TermSettings
) -> tuple[tuple[float, float, float], list[tuple[float, float]]]:
    """A feature's lowest, highest and typical value, and its columns' centres and spreads."""
    feature, scaling, missing = basis.feature, settings.scaling, np.isnan(column)
    if missing.all():
        raise UserError(f"“{feature.name}” has no value in the rows fitted. Leave it out.")
    known, theirs = (column[~missing], weights[~missing]) if missing.any() else (column, weights)
    if feature.kind == "category":
        sizes = np.bincount(known.astype(np.intp), theirs, len(feature.levels))
        sizes[sizes.argmax()] += weights[missing].sum()
        scales = [_indicator_scale(share, scaling) for share in sizes[1:] / sizes.sum()]
        return (known.min(), known.max(), float(sizes.argmax())), scales
    # Unless it fills, it only places pictures, and sorting millions would outlast the fit.
    step = 1 if settings.fill else len(known) // ROWS_FOR_TYPICAL + 1
    typical = weighted_median(known[::step], theirs[::step])
    column = np.where(missing, typical, column) if missing.any() else column
    scales = [
        _scale(basis.column(column, at), weights, scaling) for at in range(len(basis.column_names))
    ]
    return (known.min(), known.max(), typical), scales


def _indicator_scale(share: float, scaling: str) -> tuple[float, float]:
    if scaling == "standard" and 0 < share < 1:
        return share, math.sqrt(share * (1 - share))
    return _scale(np.array([share == 1, share > 0], dtype=np.float64), np.ones(2), scaling)


def _scale(column: Array, weights: Array, scaling: str) -> tuple[float, float]:
    if scaling == "none":
        return 0.0, 1.0
    low, high = float(column.min()), float(column.max())
    if high - low <= 1e-14 * max(abs(low), abs(high)):  # scaling would only blow up rounding
        return low, max(abs(low), 1.0)
    if scaling == "minmax":
        return (low + high) / 2, (high - low) / 2
    return weighted_mean_and_std(column, weights)
