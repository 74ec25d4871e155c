"""This module bundles the R and statsmodels scripts with the rows that they read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from logreg.common.notes import Listing, Note
from logreg.data.dataset import Dataset
from logreg.export.archive import iter_row_blocks, make_zip, to_text_cells
from logreg.export.refit_scripts.plan import ColumnKey, RefitPlan
from logreg.export.refit_scripts.r_script import write_r_script
from logreg.export.refit_scripts.statsmodels_script import write_statsmodels_script
from logreg.export.safe_csv import csv_line, csv_lines
from logreg.model.fitted import FinalFit, FitMethod

MAX_LISTED_NAMES = 20


class RefitScripts:
    """This writes the scripts that repeat a final fit. Check `unavailable_note` first."""

    def __init__(self, fit: FinalFit, dataset: Dataset) -> None:
        self._fit = fit
        self._dataset = dataset
        self._plan = RefitPlan(fit, dataset)

    @property
    def unavailable_note(self) -> Note | None:
        """Return the reason why no script can repeat this fit, or None if one can."""
        encoding = self._fit.model.encoding
        if self._fit.method is FitMethod.PENALISED:
            return Note(
                "A penalised fit has no such call, as its weights depend on how the terms are "
                "scaled. The script, under Files, repeats a penalised run."
            )
        are_plain_numbers = all(
            encoding.bases[index].is_identity for index in encoding.used_features
        )
        if not self._fit.problem.has_intercept and (encoding.is_centred or not are_plain_numbers):
            return Note(
                "With no intercept, a call gives the same fit only if scaling is off, and there "
                "is no category or spline."
            )
        return None

    @property
    def description(self) -> Note:
        """Return a note on what rows.csv holds, and on how the scripts' output can differ."""
        notes = [
            Note(
                "It reads the rows that the final fit used, with their new columns worked out, "
                "gaps filled and rare levels pooled. The download has them, and dates are days "
                "since 1970."
            )
        ]
        renamings = [
            Note("“{old}” is {new}", old=old, new=new) for old, new in self._renamed_columns()
        ]
        if renamings:
            notes.append(
                Note("In it, {renamings}.", renamings=Listing(renamings, MAX_LISTED_NAMES))
            )
        positive = self._dataset.target.positive
        if positive not in (None, "1"):
            notes.append(Note("The target is 1 for “{positive}”.", positive=positive))
        if self._fit.model.encoding.splines and self._dataset.target.family.has_ordered_classes:
            notes.append(
                Note(
                    "It has the same spline in another basis, so that the fit is the same, but not "
                    "the cutpoints, or the coefficients of the spline and what it interacts with."
                )
            )
        elif self._fit.model.encoding.splines:
            notes.append(
                Note(
                    "It has the same spline in another basis, so that the fit is the same, but not "
                    "the coefficients of the intercept, the spline and what it interacts with."
                )
            )
        if self._plan.has_collinear_terms:
            notes.append(
                Note("Of terms that repeat each other, it may drop another: the fit is the same.")
            )
        return Note.join(*notes)

    def write_r(self) -> str:
        """Return the R script."""
        return write_r_script(self._plan)

    def write_statsmodels(self) -> str:
        """Return the Python script, or raise `UserError` if statsmodels lacks this kind of fit."""
        return write_statsmodels_script(self._plan)

    def write_archive(self, scripts: Mapping[str, str]) -> bytes:
        """Return a zip file with rows.csv and the `scripts`, which maps file names to code."""
        return make_zip(scripts, self._write_rows(), self._dataset)

    def _renamed_columns(self) -> Iterator[tuple[str, str]]:
        """Yield the old and the new name of each column that has another name in rows.csv."""
        old_names: dict[ColumnKey, str] = {"target": self._dataset.target.name}
        if self._dataset.target.exposure:
            old_names["exposure"] = self._dataset.target.exposure
        for index, feature in enumerate(self._dataset.features):
            old_names[index] = feature.name
        for key, new_name in self._plan.column_names.items():
            if key in old_names and old_names[key] != new_name:
                yield old_names[key], new_name

    def _write_rows(self) -> Iterator[bytes]:
        """Yield rows.csv in pieces: the features, with missing values filled, and the target."""
        encoding, names = self._fit.model.encoding, self._plan.column_names
        dataset = self._dataset
        clusters = dataset.cases.clusters
        if clusters and "group" in names:  # statsmodels needs groups that are numbered from 0
            dataset = dataset.with_cases(replace(dataset.cases, groups=clusters.cluster_of_row))
        yield csv_line(list(names.values())).encode()
        for _, block in iter_row_blocks(dataset):
            values = encoding.feature_values(block)
            filled = np.where(np.isnan(values), encoding.typical, values)
            columns = dict[ColumnKey, Any](enumerate(filled.T))
            columns["target"] = block.cases.y
            columns["exposure"] = block.cases.exposures
            columns["count"] = block.cases.counts
            columns["weight"] = block.cases.sampling_weights
            columns["group"] = block.cases.groups
            cells = [to_text_cells(columns[key], self._plan.levels.get(key, ())) for key in names]
            yield "".join(csv_lines(cells).to_pylist()).encode()
