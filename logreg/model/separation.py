"""Name the classes that are separated, and the features that separate them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Any

from logreg.common.notes import Count, Listing, Note
from logreg.data.dataset import Dataset
from logreg.encoding.encoding import EncodedSplit, Encoding
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.separation import Optimum, find_separated_classes


class SeparationScope(Enum):
    """Which of the classes are separated."""

    ALL_CLASSES = auto()  # every class is separated from all the others
    NAMED_CLASSES = auto()  # only some classes are separated from all the others
    SOME_CLASSES = auto()  # some classes are separated from each other, but none from all the rest
    ZERO_COUNTS = auto()  # some counts of 0 are separated from all the other rows


@dataclass(frozen=True)
class SeparatedClasses:
    """This says which classes are separated, and by which features."""

    scope: SeparationScope
    classes: tuple[str, ...]  # those that are separated from all the others
    features: tuple[str, ...]  # those that separate them

    def as_note(self, templates: Mapping[SeparationScope, str], **other_values: Any) -> Note:
        """Return a note from the template for this separation's scope.

        A template may use the fields `classes`, `class_count` and `features`, and `other_values`.
        """
        return Note(
            templates[self.scope],
            classes=Listing.quoted(self.classes),
            class_count=Count(len(self.classes)),
            features=Listing.quoted(self.features),
            **other_values,
        )


def describe_separation(
    dataset: Dataset, encoded: EncodedSplit, problem: BlockedProblem, optimum: Optimum
) -> SeparatedClasses | None:
    """Name the separated classes and the features that separate them, or return None if none do."""
    if not optimum.separating_terms:
        return None
    all_classes = dataset.target.classes
    classes = tuple(
        all_classes[index] for index in find_separated_classes(problem, optimum.separating_terms)
    )
    if dataset.target.family.predicts_counts:
        scope = SeparationScope.ZERO_COUNTS
    elif len(classes) == len(all_classes):
        scope = SeparationScope.ALL_CLASSES
    elif classes:
        scope = SeparationScope.NAMED_CLASSES
    else:
        scope = SeparationScope.SOME_CLASSES
    return SeparatedClasses(scope, classes, _name_separating_features(encoded.encoding, optimum))


def _name_separating_features(encoding: Encoding, optimum: Optimum) -> tuple[str, ...]:
    """Return the features' names, each with its level where one level alone is the cause."""
    terms = [encoding.terms[index] for index in optimum.separating_terms]
    factors = sorted({factor for term in terms for factor in term.factors})
    names = []
    for feature_index, (first, *others) in groupby(factors, lambda factor: factor.feature_index):
        feature = encoding.features[feature_index]
        is_one_level = not others and len(feature.levels) > 2
        names.append(encoding.format_term(first) if is_one_level else feature.name)
    return tuple(names)
