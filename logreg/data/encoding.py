"""The learned recipe from feature values to the design matrix, and back to the file's units.

A *base column* is a number feature or one level's indicator, scaled. A term is a product of base
columns, written as their positions: (0,) is x1, (0, 0, 1) is x1²·x2. Products are scaled in turn.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Literal

import numpy as np
from scipy import sparse

from logreg.core import Array
from logreg.data.dataset import LARGEST_VALUE, OTHER_LEVEL, Dataset, Feature
from logreg.data.levels import learn_levels, recoded
from logreg.data.redundancy import redundant_columns
from logreg.data.sampling import mean_and_spread, median
from logreg.errors import UserError
from logreg.fitting.design import Category, Design
from logreg.fitting.progress import tick
from logreg.limits import Limits
from logreg.settings import TermSettings
from logreg.wording import Remark, counted, quoted

Term = tuple[int, ...]
Base = tuple[int, int | None]  # a feature's position, and for an indicator its level's
Order = Literal["C", "F"]  # in memory: our products are quicker on F, and scikit-learn needs C
BLOCK_CELLS = 100_000
MOST_DENSE_LEVELS = 10  # a product with so few indicators is as quick as looking codes up
ROWS_FOR_TYPICAL = 100_000


@dataclass(frozen=True, eq=False)
class Encoding:
    features: tuple[Feature, ...]
    # Per feature, over the rows it was learned from. Typical is the median or the commonest level.
    lows: Array
    highs: Array
    typical: Array
    fill: bool  # whether a missing number becomes the typical one
    centres: Array  # per base column
    spreads: Array
    terms: tuple[Term, ...]
    term_centres: Array  # per term
    term_spreads: Array

    @cached_property
    def bases(self) -> list[Base]:
        return base_columns(self.features)

    def values_of(self, dataset: Dataset) -> Array:
        """Its values, in the levels that this encoding has kept."""
        return recoded(dataset, self.features, self.typical if self.fill else None)

    def base_values(self, values: Array, base: int) -> Array:
        """One base column of `values`, (rows, features), before scaling."""
        at, level = self.bases[base]
        column = values[:, at]
        if self.fill:
            column = np.where(np.isnan(column), self.typical[at], column)
        return column if level is None else np.asarray(column == level, dtype=np.float64)

    def design(self, values: Array, intercept: bool = True, order: Order = "F") -> Design:
        """The design matrix of `values`, (rows, features)."""
        coded = coded_features(self.features, intercept or not self.centres.any())
        levels = [
            (coded.index(at), level) if level and at in coded and len(term) == 1 else None
            for term in self.terms
            for at, level in [self.bases[term[0]]]
        ]
        dense = [at for at, level in enumerate(levels) if level is None]
        numbers = np.empty((len(values), len(dense)), order=order)
        step = BLOCK_CELLS // (len(dense) + 1) + 1_000
        for start in range(0, len(values), step):
            tick()
            numbers[start : start + step] = self._numbers(values[start : start + step], dense).T
        categories = [
            Category(np.nan_to_num(values[:, at]).astype(np.intp), len(self.features[at].levels))
            for at in coded
        ]
        X = Design.of(numbers, intercept, categories, levels)
        indicators = np.flatnonzero(~X.is_number)[1:]
        bases = [self.terms[at - 1][0] for at in indicators]
        X.scales[indicators] = 1 / self.spreads[bases]
        X.offsets[indicators] = -self.centres[bases] * X.scales[indicators]
        return X

    def design_along(self, features: tuple[int, ...], positions: Array) -> Design:
        """Of made-up rows: typical, but for these positions along these features."""
        values = np.tile(self.typical, (len(positions), 1))
        for at, along in zip(features, positions.T, strict=True):
            levels = len(self.features[at].levels)
            values[:, at] = np.clip(np.rint(along), 0, levels - 1) if levels else along
        return self.design(values)

    @np.errstate(over="ignore", invalid="ignore")
    def _numbers(self, values: Array, terms: list[int]) -> Array:
        """These terms, a row for each."""
        scaled = {
            base: (self.base_values(values, base) - self.centres[base]) / self.spreads[base]
            for base in {base for at in terms for base in self.terms[at]}
        }
        products = np.empty((len(terms), len(values)))
        for row, at in enumerate(terms):
            first, *others = (scaled[base] for base in self.terms[at])
            products[row] = math.prod(others, start=first)
        products -= self.term_centres[terms, None]
        products /= self.term_spreads[terms, None]
        return products

    @cached_property
    def file_terms(self) -> tuple[Term, ...]:
        """The terms of the equation in the file's units, starting with the intercept, ()."""
        return tuple(self._expansion[0])

    @cached_property
    def to_file_units(self) -> sparse.csr_array:
        """T, for which T @ θ are the coefficients of `file_terms`, and T Σ Tᵀ their covariance."""
        terms, entries = self._expansion
        rows, columns = zip(*entries, strict=True)
        shape = (len(terms), len(self.terms) + 1)
        return sparse.csr_array((list(entries.values()), (rows, columns)), shape=shape)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of `file_terms`. A user's column keeps its name; ours give way: (intercept)."""
        taken = {feature.name for feature in self.features if feature.kind != "category"}
        names = []
        for term in self.file_terms:
            name = self.spell(term)
            if len(term) != 1 or self.bases[term[0]][1] is not None:
                while name in taken:
                    name = f"({name})"
            taken.add(name)
            names.append(name)
        return tuple(names)

    def spell(self, term: Term) -> str:
        """intercept, age, city=Oslo, x1^2*x2."""
        factors = []
        for base, power in Counter(term).items():
            at, level = self.bases[base]
            feature = self.features[at]
            name = feature.name if level is None else f"{feature.name}={feature.levels[level]}"
            factors.append(name if power == 1 else f"{name}^{power}")
        return "*".join(factors) or "intercept"

    def features_of(self, term: Term) -> set[int]:
        return {self.bases[base][0] for base in term}

    @cached_property
    def _expansion(self) -> tuple[dict[Term, int], dict[tuple[int, int], float]]:
        """Multiplies out every product of (x − centre) / spread, by the binomial theorem."""
        positions = {term: at for at, term in enumerate([(), *self.terms])}
        entries: dict[tuple[int, int], float] = defaultdict(float, {(0, 0): 1.0})
        for at, term in enumerate(self.terms):
            powers = Counter(term)
            for kept in product(*(range(power + 1) for power in powers.values())):
                weight, part = 1 / self.term_spreads[at], list[int]()
                for (base, power), left in zip(powers.items(), kept, strict=True):
                    centre, spread = self.centres[base], self.spreads[base]
                    weight *= math.comb(power, left) * (-centre / spread) ** (power - left)
                    weight /= spread**left
                    part += [base] * left
                if weight:
                    entries[positions.setdefault(tuple(part), len(positions)), at + 1] += weight
            entries[0, at + 1] -= self.term_centres[at] / self.term_spreads[at]
        return positions, entries


@dataclass(frozen=True, eq=False)
class Encoded:
    """Training and test rows, encoded by what the training rows alone say."""

    encoding: Encoding
    train_X: Design
    test_X: Design
    notes: tuple[str, ...]  # each without its subject, which is the run or the final fit


def base_columns(features: tuple[Feature, ...]) -> list[Base]:
    bases: list[Base] = []
    for at, feature in enumerate(features):
        if feature.kind == "category":
            bases += [(at, level) for level in range(1, len(feature.levels))]
        else:
            bases.append((at, None))
    return bases


def coded_features(features: tuple[Feature, ...], may_be_sparse: bool) -> list[int]:
    """Those kept as codes. Centred indicators are sparse only beside an intercept."""
    return [
        at
        for at, each in enumerate(features)
        if may_be_sparse and len(each.levels) > MOST_DENSE_LEVELS
    ]


def learn_encoding(
    dataset: Dataset, settings: TermSettings, penalised: bool, limits: Limits, order: Order
) -> tuple[Encoding, Design, list[str]]:
    """The encoding of these cases, their design matrix, and what a fit to it does: "drops …"."""
    (features, notes), weights = learn_levels(dataset, settings), dataset.cases.weights
    terms = _terms(features, len(weights), settings, dataset.target.outputs, limits)
    values = recoded(dataset, features, np.full(len(features), np.nan) if settings.fill else None)
    summaries = [
        _summary(feature, column, weights, settings)
        for feature, column in zip(features, values.T, strict=True)
    ]
    lows, highs, typical = np.array([summary[0] for summary in summaries]).T
    centres, spreads = np.reshape([pair for summary in summaries for pair in summary[1]], (-1, 2)).T
    encoding = Encoding(
        features, lows, highs, typical, settings.fill, centres, spreads,
        tuple(terms), np.zeros(len(terms)), np.ones(len(terms)),
    )  # fmt: skip
    for feature, given, column, usual in zip(
        features, dataset.features, values.T, typical, strict=True
    ):
        if feature != given:  # gaps with no level of their own
            column[np.isnan(column)] = usual
    X = encoding.design(values, settings.intercept, order)
    for at, column in zip(np.flatnonzero(X.is_number[1:]), X.numbers.T, strict=True):
        if len(term := terms[at]) > 1:
            if not np.abs(column).max() <= LARGEST_VALUE:
                name = encoding.spell(term)
                raise UserError(f"“{name}” is too large to fit. Scale it, or lower the degree.")
            centre, spread = _scale(column, weights, settings.scaling)
            encoding.term_centres[at], encoding.term_spreads[at] = centre, spread
            column[:] = (column - centre) / spread

    constant = [feature.name for at, feature in enumerate(features) if lows[at] == highs[at]]
    dropped = [] if penalised else [at - 1 for at in redundant_columns(X)]
    if len(constant) == len(features) or len(dropped) == len(terms):
        problem = f"nothing varies in {quoted(constant)} over the rows fitted"
        if any(each.levels == (OTHER_LEVEL,) for each in features):
            problem += Remark(", as every level is rare and so pooled", "unpooled")
        raise UserError("There is no usable feature: " + problem + ". Choose other features.")
    useless = [feature.name for feature in features if len(feature.levels) == 1]
    useless += [encoding.spell(terms[at]) for at in dropped]
    if useless:
        notes.append(
            "drops what is constant in its rows, or a combination of earlier terms: "
            f"{quoted(useless, 20)}."
        )
    if dropped:
        kept = np.delete(np.arange(len(terms)), dropped)
        X = X.with_terms(np.append(0, kept + 1))
        encoding = replace(
            encoding,
            terms=tuple(terms[at] for at in kept),
            term_centres=encoding.term_centres[kept],
            term_spreads=encoding.term_spreads[kept],
        )
    return encoding, X, notes


def count_terms(features: tuple[Feature, ...], settings: TermSettings) -> int:
    """Without the intercept, and without building them."""
    widths = {each.name: len(each.levels) - 1 if each.levels else 1 for each in features}
    numbers = {each.name for each in features if not each.levels}
    pairs = {frozenset(pair) for pair in settings.interactions}
    pairs = {pair for pair in pairs if settings.degree == 1 or not pair <= numbers}
    powers = math.comb(len(numbers) + settings.degree, len(numbers)) - 1 - len(numbers)
    return (
        sum(widths.values()) + powers + sum(math.prod(widths.get(n, 0) for n in p) for p in pairs)
    )


def _terms(
    features: tuple[Feature, ...], rows: int, settings: TermSettings, outputs: int, limits: Limits
) -> list[Term]:
    """Base columns, then powers and products of the numbers, then interactions."""
    bases = base_columns(features)
    numbers = [at for at, (_, level) in enumerate(bases) if level is None]
    owned: dict[str, list[int]] = {feature.name: [] for feature in features}
    for at, (feature, _) in enumerate(bases):
        owned[features[feature].name].append(at)
    for pair in settings.interactions:
        if pair[0] == pair[1] or not owned.keys() >= set(pair):
            raise UserError(f"An interaction needs two different features, not {quoted(pair)}.")

    size = count_terms(features, settings)
    coded = coded_features(features, settings.intercept or settings.scaling == "none")
    stored = size - sum(len(features[at].levels) - 2 for at in coded)
    widest = max(features, key=lambda each: len(each.levels))
    _check_size(size, stored, rows, outputs, widest, limits)

    terms: list[Term] = [(at,) for at in range(len(bases))]
    for degree in range(2, settings.degree + 1):
        terms += combinations_with_replacement(numbers, degree)
    for first, second in settings.interactions:
        terms += [tuple(sorted(pair)) for pair in product(owned[first], owned[second])]
    return list(dict.fromkeys(terms))


def _check_size(
    terms: int, stored: int, rows: int, outputs: int, widest: Feature, limits: Limits
) -> None:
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
    feature: Feature, column: Array, weights: Array, settings: TermSettings
) -> tuple[tuple[float, float, float], list[tuple[float, float]]]:
    """A feature's lowest, highest and typical value, and its base columns' centres and spreads."""
    scaling, missing = settings.scaling, np.isnan(column)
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
    typical = median(known[::step], theirs[::step])
    column = np.where(missing, typical, column) if missing.any() else column
    return (known.min(), known.max(), typical), [_scale(column, weights, scaling)]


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
    return mean_and_spread(column, weights)
