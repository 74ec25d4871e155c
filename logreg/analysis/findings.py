"""Each effect on the score, with its interval."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from logreg.analysis import effects
from logreg.analysis.effects import Change, Moves, Strata
from logreg.analysis.inference import ROUGH, Estimates, estimate
from logreg.core import Array
from logreg.model.fitted import FinalFit


@dataclass(frozen=True)
class Finding:
    """`value`, `low` and `high` are changes in score: log odds ratios, or in the target's units."""

    outcome: int  # the class whose odds change, against the first
    change: Change | None  # None for a product
    product_name: str  # its name
    increment: float
    features: tuple[int, ...]
    value: float
    low: float
    high: float
    p_value: float
    is_approximate: bool


def find(
    fit: FinalFit, covariance: Array, coefficients: Estimates, moves: Moves, strata: Strata
) -> list[Finding]:
    """An effect is the contrast between two predictions."""
    encoding = fit.model.encoding
    changes = effects.changes(encoding, moves, strata)
    contrasts, to_file_units = effects.contrasts(encoding, changes), encoding.unscaling_matrix
    # One that is a multiple of a coefficient shares its interval, which may have been long work.
    is_lone = np.diff(contrasts.indptr) == 1
    is_lone[is_lone] = np.diff(to_file_units.indptr)[contrasts[is_lone].indices] == 1
    others, place = estimate(fit, covariance, contrasts[~is_lone]), np.cumsum(~is_lone) - 1

    def sources() -> Iterator[tuple[Change | None, tuple[int, ...], Estimates, int, float]]:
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
            Finding(
                column + 1, change, name, step, features, float(multiple * value), low, high, p,
                source.interval_methods[row] == ROUGH,
            )
        )  # fmt: skip
    return findings
