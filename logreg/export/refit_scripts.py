"""The final fit as a call in R and in statsmodels, with the rows that it was fitted to.

Columns get names that need no quoting. Levels are quoted text, with escapes for all but ASCII.
"""

import keyword
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.common.cache import cached_property
from logreg.common.errors import UserError
from logreg.common.formatting import listed
from logreg.data.dataset import Dataset
from logreg.encoding.bases import SplineBasis
from logreg.export.archive import iter_row_blocks, make_zip, to_text_cells
from logreg.export.safe_csv import csv_line, csv_lines, escape_formulas
from logreg.model.fitted import FinalFit
from logreg.reading.arrays import string_array
from logreg.reading.labels import number_label

# From its own start, and at full stride, it can run away where a level is rare.
FIRTH_IN_R = (
    'method = brglm2::brglmFit, type = "AS_mean",\n'
    "  start = rep(0, ncol(model.matrix(model, rows))), slowit = 0.1, maxit = 2000"
)
# R drops these by itself. statsmodels would keep them, and then may have no standard errors.
REPEATS_IN_PYTHON = """X = smf.ols(formula, rows).data.orig_exog
R = np.linalg.qr(X / X.abs().max().replace(0, 1), "r")
ranks = [np.linalg.matrix_rank(R[:, : at + 1], 1e-9) for at in range(X.shape[1])]
repeats = list(X.columns[np.diff([0, *ranks]) == 0])  # combinations of earlier terms"""
# R's reserved words, and the functions that the calls use.
TAKEN = {
    *keyword.kwlist, "function", "repeat", "next", "TRUE", "FALSE", "NULL", "NA", "NaN", "Inf",
    "NA_integer_", "NA_real_", "NA_character_", "NA_complex_", "C", "I", "cr", "Intercept",
}  # fmt: skip


@dataclass(frozen=True)
class RefitScripts:
    fit: FinalFit
    dataset: Dataset

    @cached_property
    def column_names(self) -> dict[int | str, str]:
        """Of the columns of rows.csv: by a feature's position, and by role for the rest."""
        cases, wanted = self.dataset.cases, dict[int | str, str]()
        wanted |= {at: each.name for at, each in self.fit.model.encoding.used_features.items()}
        wanted["target"] = self.dataset.target.name
        roles = {"count": cases.counts, "weight": cases.sampling_weights, "group": cases.groups}
        wanted |= {role: role for role, values in roles.items() if values is not None}
        found, taken = {}, {*TAKEN}
        for key, name in wanted.items():
            letters = (
                unicodedata.normalize("NFKD", name.replace("ß", "ss"))
                .encode("ascii", "ignore")
                .decode()
            )
            name = "_".join(re.findall("[A-Za-z0-9]+", letters))[:60]
            name = name if name[:1].isalpha() else f"x{name}"
            while name in taken:
                name += "_"
            found[key] = name
            taken.add(name)
        return found

    def write_r(self) -> str:
        names, target, fit = self.column_names, self.dataset.target, self.fit
        kinds = ("character" if key in self._levels else "numeric" for key in names)
        lines = [
            'rows <- read.csv("rows.csv", encoding = "UTF-8", na.strings = character(),',
            f"  colClasses = {_r_list(map(_r_text, kinds))})",
        ]
        for key, levels in self._levels.items():
            column = f"rows${names[key]}"
            lines.append(f"{column} <- factor({column}, {_r_list(map(_r_text, levels))})")
        if self._repeats_rows:
            lines.append(f"rows <- rows[rep(seq_len(nrow(rows)), rows${names['count']}), ]")
        lines.append(f"model <- {self._formula(_r_spline, 'I({}^{})')}")
        function, options = "lm", ["model", "data = rows"]
        if target.outputs > 1:
            function = "nnet::multinom"
            options += ["maxit = 10000", "reltol = 1e-14", "MaxNWts = 100000", "Hess = TRUE"]
        elif target.classes:  # the quasi family only spares a warning about weights
            function = "glm"
            options.append(
                f"family = {'quasi' * ('weight' in names and fit.method == 'mle')}binomial"
            )
            options += [FIRTH_IN_R] * (fit.method == "firth")
        if weights := self._weights:
            options.append(f"weights = {weights}")
        lines += [f"fit <- {function}({', '.join(options)})"]
        if fit.problem.clusters is None and target.outputs > 1:
            lines.append(
                "errors <- sqrt(diag(solve(fit$Hessian)))  # summary() may round them away"
            )
            lines.append("print(cbind(estimate = c(t(coef(fit))), errors))")
        elif fit.problem.clusters is None:
            lines.append("print(summary(fit))")
        elif target.outputs > 1 or fit.method == "firth":
            lines += ["print(coef(fit))  # the sandwich package has no errors for this fit"]
        else:
            cluster = f", cluster = rows${names['group']}" if "group" in names else ""
            lines.append(f"errors <- sqrt(diag(sandwich::vcovCL(fit{cluster})))")
            lines.append("print(cbind(estimate = na.omit(coef(fit)), errors))")
        return "\n".join(lines) + "\n"

    def write_statsmodels(self) -> str:
        names, target, clusters = self.column_names, self.dataset.target, self.fit.problem.clusters
        if self.fit.method == "firth" or ("weight" in names and target.outputs > 1):
            lacking = (
                "Firth's method" if self.fit.method == "firth" else "weights for several classes"
            )
            raise UserError(f"statsmodels does not have {lacking}. The call in R does.")
        categories = [key for key in self._levels if key != "target"]
        lines = ["import numpy as np"] * self._has_repeats
        lines += [
            "import pandas as pd",
            *["import statsmodels.api as sm"] * target.family.is_binary,
        ]
        lines += ["import statsmodels.formula.api as smf", ""]
        kinds = {names[key]: "str" for key in self._levels}
        lines.append(f'rows = pd.read_csv("rows.csv", keep_default_na=False, dtype={kinds})')
        for key, levels in self._levels.items():
            column, codes = f"rows[{names[key]!r}]", ".codes" * (key not in categories)
            lines.append(f"{column} = pd.Categorical({column}, {levels!a}){codes}")
        if self._repeats_rows:
            lines.append(f"rows = rows.loc[rows.index.repeat(rows[{names['count']!r}])]")
            lines.append("rows = rows.reset_index(drop=True)")
        lines.append(f"formula = {self._formula(_patsy_spline, 'I({} ** {})')!r}")
        lines += [REPEATS_IN_PYTHON] * self._has_repeats
        options = ["formula", "rows", *["drop_cols=repeats"] * self._has_repeats]
        function, weights, fitting = "ols", self._weights, []
        if target.outputs > 1:
            function, fitting = "mnlogit", ["maxiter=200"]
        elif target.classes:
            function = "glm"
            options.append("family=sm.families.Binomial()")
            options += [f"{'var' if clusters else 'freq'}_weights=rows[{weights!r}]"] * bool(
                weights
            )
        elif weights:
            function = "wls"
            options.append(f"weights=rows[{weights!r}]")
        if clusters:
            groups = f"rows[{names['group']!r}]" if "group" in names else "rows.index.to_numpy()"
            correction = f'"use_correction": {not target.classes}'
            fitting += ['cov_type="cluster"', f'cov_kwds={{"groups": {groups}, {correction}}}']
        lines += [f"model = smf.{function}({', '.join(options)})"]
        lines += [f"fit = model.fit({', '.join(fitting)})", "print(fit.summary())"]
        if clusters and target.classes:
            lines.append(
                f"errors = fit.bse * {clusters.small_sample_correction!r} ** 0.5  # G / (G - 1), as in R"
            )
            lines.append("print(errors)")
        return "\n".join(lines) + "\n"

    @property
    def description(self) -> str:
        text = (
            "It reads the rows that the final fit used, with their new columns worked out, gaps "
            "filled and rare levels pooled. The download has them, and dates are days since 1970."
        )
        own_names = dict[int | str, str](enumerate(each.name for each in self.dataset.features))
        own_names["target"] = self.dataset.target.name
        pairs = ((own_names.get(key, name), name) for key, name in self.column_names.items())
        if renamed := listed((f"“{old}” is {new}" for old, new in pairs if old != new), 20):
            text += f" In it, {renamed}."
        if self.dataset.target.positive not in (None, "1"):
            text += f" The target is 1 for “{self.dataset.target.positive}”."
        if self.fit.model.encoding.splines:
            text += (
                " It has the same spline in another basis, so that the fit is the same, but not "
                "the coefficients of the intercept, the spline and what it interacts with."
            )
        if self._has_repeats:
            text += " Of terms that repeat each other, it may drop another: the fit is the same."
        return text

    def write_archive(self, scripts: dict[str, str]) -> bytes:
        return make_zip(scripts, self._rows(), self.dataset)

    def _rows(self) -> Iterator[bytes]:
        encoding, rows = self.fit.model.encoding, self.dataset
        clusters = rows.cases.clusters
        if clusters and "group" in self.column_names:  # numbered from 0, as statsmodels needs
            rows = rows.with_cases(replace(rows.cases, groups=clusters.cluster_of_row))
        yield csv_line(list(self.column_names.values())).encode()
        for _, block in iter_row_blocks(rows):
            values, cases = encoding.feature_values(block), block.cases
            filled = np.where(np.isnan(values), encoding.typical, values)
            columns = dict[int | str, Any](enumerate(filled.T))
            columns |= {"target": cases.y, "count": cases.counts, "group": cases.groups}
            columns["weight"] = cases.sampling_weights
            cells = [
                to_text_cells(columns[key], self._labels.get(key, ())) for key in self.column_names
            ]
            yield "".join(csv_lines(cells).to_pylist()).encode()

    @cached_property
    def _labels(self) -> dict[int | str, tuple[str, ...]]:
        target, features = self.dataset.target, self.fit.model.encoding.used_features
        found: dict[int | str, tuple[str, ...]] = {
            at: f.levels for at, f in features.items() if f.levels
        }
        return found | ({"target": target.classes} if target.outputs > 1 else {})

    @cached_property
    def _levels(self) -> dict[int | str, list[str]]:
        """As rows.csv has them."""
        return {
            key: escape_formulas(string_array(labels)).to_pylist()
            for key, labels in self._labels.items()
        }

    @cached_property
    def _has_repeats(self) -> bool:
        """Whether the formula has terms that the fit dropped."""
        encoding = self.fit.model.encoding
        parts = {tuple(factor.feature_index for factor in term.factors) for term in encoding.terms}
        parts |= {(at,) for at in encoding.used_features}
        widths = [len(basis.column_names) for basis in encoding.bases]
        return sum(math.prod(widths[at] for at in part) for part in parts) > len(encoding.terms)

    @property
    def _repeats_rows(self) -> bool:
        """Only a plain binomial fit takes weights for counts."""
        is_binomial = self.dataset.target.family.is_binary and not self.fit.problem.clusters
        return "count" in self.column_names and not is_binomial

    @property
    def _weights(self) -> str | None:
        return self.column_names.get(
            "weight" if self._repeats_rows or "weight" in self.column_names else "count"
        )

    def _formula(self, spline: Callable[[str, SplineBasis], str], power: str) -> str:
        encoding = self.fit.model.encoding

        def spelled(at: int, times: int) -> str:
            if at in encoding.splines:
                return spline(self.column_names[at], encoding.splines[at])
            return (
                power.format(self.column_names[at], times) if times > 1 else self.column_names[at]
            )

        terms = (
            Counter(factor.feature_index for factor in term.factors) for term in encoding.terms
        )
        parts = dict.fromkeys(":".join(spelled(*each) for each in term.items()) for term in terms)
        right = ["0"] * (not self.fit.problem.has_intercept) + list(parts)
        return f"{self.column_names['target']} ~ {' + '.join(right)}"

    @property
    def unavailable_note(self) -> str:
        """Why no call would repeat this fit, if none would."""
        encoding = self.fit.model.encoding
        if self.fit.method == "penalised":
            return (
                "A penalised fit has no such call, as its weights depend on how the terms are "
                "scaled. The script, under Files, repeats a penalised run."
            )
        are_plain = all(encoding.bases[at].is_identity for at in encoding.used_features)
        if not self.fit.problem.has_intercept and (encoding.is_centred or not are_plain):
            return (
                "With no intercept, a call gives the same fit only if scaling is off, and there "
                "is no category or spline."
            )
        return ""


def _r_text(text: str) -> str:
    letters = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in text)
    return f'"{"".join(letters)}"'


def _r_list(items: Iterable[str]) -> str:
    return f"c({', '.join(items)})"


def _r_spline(name: str, spline: SplineBasis) -> str:
    first, *inner, last = map(number_label, spline.knots)
    return f"splines::ns({name}, knots = {_r_list(inner)}, Boundary.knots = c({first}, {last}))"


def _patsy_spline(name: str, spline: SplineBasis) -> str:
    first, *inner, last = spline.knots
    return (
        f'cr({name}, knots={inner}, lower_bound={first}, upper_bound={last}, constraints="center")'
    )
