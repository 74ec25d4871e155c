"""What each feature goes with: the change in score for a step in it, and its curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product

import numpy as np
from scipy import sparse

from logreg.analysis.effect_units import EffectUnits
from logreg.analysis.inference import ROUGH, Estimates, estimate_contrasts
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.encoding.encoding import Encoding
from logreg.model.fitted import FinalFit
from logreg.reading.arrays import Mask
from logreg.settings import Pairs

MAX_STRATA = 12
CONTRASTS_AT_ONCE = 200

Stratum = tuple[tuple[int, float], ...]  # features, and the values that they are held at
Strata = dict[int, list[Stratum]]  # for each feature that has any


@dataclass(frozen=True)
class FeatureChange:
    """A move `between` two levels or values of a feature, or else a step up from where it is."""

    feature: int
    between: tuple[float, float] | None
    increment: float
    depends_on: tuple[int, ...]  # the features that it shares a product with, perhaps itself
    stratum: Stratum = ()

    def before_and_after(self, encoding: Encoding, values: Array) -> tuple[Array, Array]:
        """These rows before it, and after."""
        before, after, own = values.copy("F"), values.copy("F"), values[:, self.feature]
        if not encoding.dependent_features.dependents_of(
            [self.feature]
        ):  # a gap is as its filling, and can step up
            own = np.nan_to_num(own, nan=encoding.typical[self.feature])
        before[:, self.feature], after[:, self.feature] = self.between or (
            own,
            own + self.increment,
        )
        follow = partial(encoding.dependent_features.recompute, moved=[self.feature])
        return follow(before), follow(after)


def find_strata(fit: FinalFit, dataset: Dataset, interactions: Pairs) -> Strata:
    """The combinations of the levels that each feature interacts with, as far as they are few.

    A number with two values has levels too.
    """
    encoding, found = fit.model.encoding, Strata()
    names = [feature.name for feature in encoding.features]
    products = {term.feature_indices for term in encoding.terms}
    pairs = [(names.index(first), names.index(second)) for first, second in interactions]
    for own, other in dict.fromkeys([*pairs, *(pair[::-1] for pair in pairs)]):
        levels, column = len(encoding.features[other].levels), dataset.column(other)
        values = np.arange(levels) if levels else distinct_values_if_few(column, 2)
        so_far = found.get(own, [()])
        is_few = values is not None and len(so_far) * len(values) <= MAX_STRATA
        is_free = own not in encoding.formula_inputs(
            other
        ) and other not in encoding.formula_inputs(own)
        if values is not None and is_few and is_free and {own, other} in products:
            found[own] = [(*each, (other, float(value))) for each in so_far for value in values]
    return found


def list_changes(encoding: Encoding, moves: EffectUnits, strata: Strata) -> list[FeatureChange]:
    """For each feature that the model kept, in each of its strata."""
    alone = [term.factors[0] for term in encoding.terms if not term.is_product]
    found = []
    for at, own in groupby(alone, lambda factor: factor.feature_index):
        partners = tuple(sorted(encoding.interacting_features[at]))
        ends = encoding.lows[at], encoding.highs[at]
        pairs: list[tuple[float, float] | None] = [None]
        if encoding.features[at].levels:
            pairs = [(0, factor.column_index + 1) for factor in own]
        elif at in moves.compared_values:
            pairs = [
                (moves.compared_values[at][0], value) for value in moves.compared_values[at][1:]
            ]
        elif at in partners and ends[1] - ends[0] == moves.increments[at]:
            pairs = [ends]  # a step from its median may be no case
        for pair, stratum in product(pairs, strata.get(at, [()])):
            found.append(FeatureChange(at, pair, moves.increments[at], partners, stratum))
    return found


def reference_row(encoding: Encoding, stratum: Stratum) -> Array:
    """Where an effect that varies is measured: outside its stratum, at medians and references."""
    values = np.where([bool(each.levels) for each in encoding.features], 0, encoding.typical)
    return move_to_stratum(encoding, values, stratum)


def move_to_stratum(encoding: Encoding, row: Array, stratum: Stratum) -> Array:
    row = row.copy()
    for at, value in stratum:
        row[at] = value
    return encoding.dependent_features.make_consistent(row, dict(stratum))


def rows_in_stratum(encoding: Encoding, values: Array, stratum: Stratum) -> Mask:
    """The rows of a stratum, with gaps filled as the fit fills them."""
    rows = np.ones(len(values), dtype=bool)
    for at, value in stratum:
        rows &= np.nan_to_num(values[:, at], nan=encoding.typical[at]) == value
    return rows


def contrast_matrix(encoding: Encoding, wanted: list[FeatureChange]) -> sparse.csr_array:
    """Rows c for which c @ θ is each change's effect on the score, from `starting_values`."""
    blocks = [sparse.csr_array((0, len(encoding.terms) + 1))]
    for start in range(0, len(wanted), CONTRASTS_AT_ONCE):
        pairs = [
            change.before_and_after(encoding, reference_row(encoding, change.stratum)[None])
            for change in wanted[start : start + CONTRASTS_AT_ONCE]
        ]
        before, after = (
            encoding.design_matrix(rows).to_dense() for rows in np.concatenate(pairs, axis=1)
        )
        blocks.append(sparse.csr_array(after - before))
    return sparse.csr_array(sparse.vstack(blocks))


@dataclass(frozen=True)
class Effect:
    """`value`, `low` and `high` are changes in score: log odds ratios, or in the target's units."""

    outcome: int  # the class whose odds change, against the first
    change: FeatureChange | None  # None for a product
    product_name: str  # its name
    increment: float
    features: tuple[int, ...]
    value: float
    low: float
    high: float
    p_value: float
    is_approximate: bool


def estimate_effects(
    fit: FinalFit, covariance: Array, coefficients: Estimates, moves: EffectUnits, strata: Strata
) -> list[Effect]:
    """An effect is the contrast between two predictions."""
    encoding = fit.model.encoding
    changes = list_changes(encoding, moves, strata)
    contrasts, to_file_units = contrast_matrix(encoding, changes), encoding.unscaling_matrix
    # One that is a multiple of a coefficient shares its interval, which may have been long work.
    is_lone = np.diff(contrasts.indptr) == 1
    is_lone[is_lone] = np.diff(to_file_units.indptr)[contrasts[is_lone].indices] == 1
    others, place = (
        estimate_contrasts(fit, covariance, contrasts[~is_lone]),
        np.cumsum(~is_lone) - 1,
    )

    def sources() -> Iterator[tuple[FeatureChange | None, tuple[int, ...], Estimates, int, float]]:
        per_theta = to_file_units.diagonal()
        for at, (change, start) in enumerate(zip(changes, contrasts.indptr, strict=False)):
            if is_lone[at]:
                row = contrasts.indices[start]
                multiple = contrasts.data[start] / per_theta[row]
                yield change, (change.feature,), coefficients, row, multiple
            else:
                yield change, (change.feature,), others, place[at], 1.0
        # Beside higher powers, a product's own coefficient means nothing.
        for row, term in enumerate(encoding.terms if encoding.degree == 2 else (), start=1):
            if term.is_product and not np.isnan(
                step := encoding.term_increment(term, moves.increments)
            ):
                yield None, tuple(term.feature_indices), coefficients, row, step

    findings = []
    for column, found in product(range(coefficients.value.shape[1]), sources()):
        change, features, source, row, multiple = found
        value, _, _, p, *ends = source.entry(row, column)
        low, high = sorted(float(multiple * end) for end in ends)
        name, step = ("", change.increment) if change else (encoding.term_names[row], multiple)
        findings.append(
            Effect(
                column + 1, change, name, step, features, float(multiple * value), low, high, p,
                source.interval_methods[row] == ROUGH,
            )
        )  # fmt: skip
    return findings
