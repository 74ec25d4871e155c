"""This module describes a fit in the terms that R and statsmodels share: columns and a formula."""

import keyword
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from logreg.common.cache import cached_property
from logreg.data.dataset import Dataset
from logreg.encoding.bases import SplineBasis
from logreg.export.safe_csv import escape_formulas
from logreg.model.fitted import FinalFit
from logreg.reading.arrays import string_array

# A column of rows.csv is known by its feature's index, or else by its role.
ColumnKey: TypeAlias = int | Literal["target", "exposure", "count", "weight", "group"]

MAX_NAME_LENGTH = 60
_R_KEYWORDS = ("function", "repeat", "next")
_R_CONSTANTS = ("TRUE", "FALSE", "NULL", "NA", "NaN", "Inf")
_R_MISSING_VALUES = ("NA_integer_", "NA_real_", "NA_character_", "NA_complex_")
_FORMULA_NAMES = ("C", "I", "cr", "Intercept")
RESERVED_NAMES = {*keyword.kwlist, *_R_KEYWORDS, *_R_CONSTANTS, *_R_MISSING_VALUES, *_FORMULA_NAMES}


@dataclass(frozen=True)
class RefitPlan:
    """This says which columns the exported rows.csv has, and how a script must use them."""

    fit: FinalFit
    dataset: Dataset

    @cached_property
    def column_names(self) -> dict[ColumnKey, str]:
        """Return the names of the columns of rows.csv, which need no quoting in either language."""
        cases = self.dataset.cases
        features = self.fit.model.encoding.used_features
        wanted: dict[ColumnKey, str] = {index: feature.name for index, feature in features.items()}
        wanted["target"] = self.dataset.target.name
        if cases.exposures is not None:
            wanted["exposure"] = "exposure"
        if cases.counts is not None:
            wanted["count"] = "count"
        if cases.sampling_weights is not None:
            wanted["weight"] = "weight"
        if cases.groups is not None:
            wanted["group"] = "group"

        names = {}
        taken = set(RESERVED_NAMES)
        for key, wanted_name in wanted.items():
            name = _to_identifier(wanted_name)
            while name in taken:
                name += "_"
            names[key] = name
            taken.add(name)
        return names

    @cached_property
    def levels(self) -> dict[ColumnKey, tuple[str, ...]]:
        """Return the levels of each column that rows.csv holds as text, the reference first."""
        features = self.fit.model.encoding.used_features
        levels: dict[ColumnKey, tuple[str, ...]] = {
            index: feature.levels for index, feature in features.items() if feature.levels
        }
        target = self.dataset.target
        if target.family.has_classes and not target.family.is_binary:
            levels["target"] = target.classes
        return levels

    @cached_property
    def escaped_levels(self) -> dict[ColumnKey, list[str]]:
        """Return `levels` as a script finds them in rows.csv, where formulas have been escaped."""
        return {
            key: escape_formulas(string_array(levels)).to_pylist()
            for key, levels in self.levels.items()
        }

    @cached_property
    def has_collinear_terms(self) -> bool:
        """Return whether the formula expands to terms that the fit dropped as redundant."""
        encoding = self.fit.model.encoding
        products = {
            tuple(factor.feature_index for factor in term.factors) for term in encoding.terms
        }
        products |= {(index,) for index in encoding.used_features}
        basis_sizes = [len(basis.column_names) for basis in encoding.bases]
        term_count = sum(math.prod(basis_sizes[index] for index in product) for product in products)
        return term_count > len(encoding.terms)

    @property
    def repeats_rows(self) -> bool:
        """Return whether a script must copy each row as many times as its count says.

        Only a binomial fit without clusters accepts counts as weights.
        """
        accepts_counts = self.dataset.target.family.is_binary and not self.fit.problem.clusters
        return "count" in self.column_names and not accepts_counts

    @property
    def weights_name(self) -> str | None:
        """Return the name of the column that a script passes as weights, if there is one."""
        if "weight" in self.column_names:
            return self.column_names["weight"]
        return None if self.repeats_rows else self.column_names.get("count")

    def write_formula(
        self, write_spline: Callable[[str, SplineBasis], str], power_template: str
    ) -> str:
        """Return the model's formula, such as "y ~ age + city + age:city".

        `write_spline` takes a column's name and its spline. `power_template` is formatted with a
        column's name and an exponent.
        """
        encoding = self.fit.model.encoding

        def write_factor(feature_index: int, exponent: int) -> str:
            """Return a feature as it appears in a term: as a spline, a power or its name."""
            name = self.column_names[feature_index]
            if feature_index in encoding.splines:
                return write_spline(name, encoding.splines[feature_index])
            return power_template.format(name, exponent) if exponent > 1 else name

        terms = []
        for term in encoding.terms:
            exponents = Counter(factor.feature_index for factor in term.factors)
            terms.append(":".join(write_factor(index, power) for index, power in exponents.items()))
        # All the levels of a category, or the columns of a spline, are one term of the formula.
        terms = list(dict.fromkeys(terms))
        if not self.fit.problem.has_intercept:
            terms.insert(0, "0")
        return f"{self.column_names['target']} ~ {' + '.join(terms)}"


def _to_identifier(name: str) -> str:
    """Reduce a name to ASCII letters, digits and underscores, starting with a letter."""
    decomposed = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    ascii_only = decomposed.encode("ascii", "ignore").decode()
    identifier = "_".join(re.findall("[A-Za-z0-9]+", ascii_only))[:MAX_NAME_LENGTH]
    return identifier if identifier[:1].isalpha() else f"x{identifier}"
