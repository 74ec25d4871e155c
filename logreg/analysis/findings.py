"""Each term's effect on the score, with its interval."""

from dataclasses import dataclass

import numpy as np

from logreg.analysis import effects
from logreg.analysis.effects import Change, Strata
from logreg.analysis.inference import ROUGH, Estimates, estimate
from logreg.core import Array
from logreg.model.fitted import FinalFit


@dataclass(frozen=True)
class Finding:
    """`value`, `low` and `high` are changes in score: log odds ratios, or in the target's units."""

    outcome: int  # the class whose odds change, against the first
    term: int
    change: Change | None  # None for a product
    step: float
    features: tuple[int, ...]
    value: float
    low: float
    high: float
    p: float
    is_rough: bool


def find(
    fit: FinalFit, covariance: Array, coefficients: Estimates, steps: list[float], strata: Strata
) -> list[Finding]:
    """An effect is its coefficient times the step, unless products make it vary."""
    encoding = fit.model.encoding
    changes = effects.changes(encoding, steps, strata)
    varying = [change for own in changes for change in own if change.depends_on]
    local = estimate(fit, covariance, effects.contrasts(encoding, varying))
    rows = {change: row for row, change in enumerate(varying)}
    # Beside higher powers, a product's own coefficient means nothing.
    terms = encoding.terms[: len(changes) if max(map(len, encoding.terms)) > 2 else None]
    findings = []
    for column in range(coefficients.value.shape[1]):
        for at, term in enumerate(terms):
            step = float(np.prod([steps[encoding.bases[base][0]] for base in term]))
            for change in changes[at] if len(term) == 1 else [None]:
                source, row, scale = coefficients, at + 1, step
                if change in rows:
                    source, row, scale = local, rows[change], 1.0
                value, _, _, p, low, high = source.at(row, column)
                findings.append(
                    Finding(
                        column + 1, at, change, step, tuple(encoding.features_of(term)),
                        scale * value, scale * low, scale * high, p, source.kinds[row] == ROUGH,
                    )
                )  # fmt: skip
    return findings
