"""The model families. Each is one of the core's losses, with all else that depends on the target.

Other code asks a family for the fact that it needs, and never tests which family it is. Start with
`family.Family`, which lists those facts. docs/architecture.md has a recipe for a new family.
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
