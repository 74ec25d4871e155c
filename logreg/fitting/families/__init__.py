"""The model families. Each is one of the core's losses, with all else that depends on the target.

Other code asks a family for the fact that it needs, or looks it up in a table that has no default.
Start with `family.Family`, which lists the facts. docs/architecture.md has a recipe for a new one.
"""

from logreg.fitting.families.classification import LOGISTIC, MAX_CLASSES, MULTINOMIAL
from logreg.fitting.families.family import Dispersion, Family, Metric
from logreg.fitting.families.linear import LINEAR
from logreg.fitting.families.ordinal import ORDINAL
from logreg.fitting.families.poisson import POISSON

FAMILIES: dict[str, Family] = {
    family.name: family for family in (LOGISTIC, MULTINOMIAL, ORDINAL, LINEAR, POISSON)
}

__all__ = [
    "FAMILIES",
    "LINEAR",
    "LOGISTIC",
    "MAX_CLASSES",
    "MULTINOMIAL",
    "ORDINAL",
    "POISSON",
    "Dispersion",
    "Family",
    "Metric",
]
