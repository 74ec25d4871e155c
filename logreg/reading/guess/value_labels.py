"""This module decides whether a column of an SPSS or Stata file is read by its value labels.

Such a file stores codes, and may give each a label, such as 1 = "Lyon" and 2 = "Oslo".
"""

from collections.abc import Mapping, Sequence
from typing import Any

from logreg.reading.formats.cell_text import format_cell
from logreg.reading.labels import LabelMatcher, normalize_label
from logreg.reading.overrides import apply_overrides
from logreg.reading.schema import ColumnFormat
from logreg.settings import ReadSettings


class ValueLabelChooser:
    """This chooses between codes and labels. `known_levels` has a model's levels, by column."""

    def __init__(self, settings: ReadSettings, known_levels: Mapping[str, Sequence[str]]) -> None:
        self._settings = settings
        self._known_levels = {
            normalize_label(name): levels for name, levels in known_levels.items()
        }

    def label_values(
        self, name: str, codes: list[Any], value_labels: Mapping[Any, str]
    ) -> list[str] | None:
        """Return the text for each of a column's distinct codes, or None if no label is used."""
        levels = self._known_levels.get(normalize_label(name))
        if levels is not None:
            # A model knows each value either by its label or by its code.
            matcher = LabelMatcher(levels)
            value_labels = {
                code: label for code, label in value_labels.items() if matcher.find(label)
            }
        else:
            # Labels on only a few values, such as the ends of a scale, leave the column numeric.
            is_mostly_labelled = 2 * sum(code in value_labels for code in codes) > len(codes)
            if name in self._settings.numeric or not is_mostly_labelled:
                return None
        if not value_labels:
            return None

        # A code that the user marked as missing stays a code, so that the marker still matches it.
        markers = apply_overrides(ColumnFormat("category"), name, self._settings).missing
        code_texts = {code: format_cell(code) for code in codes}
        return [
            text if text in markers else value_labels.get(code, text)
            for code, text in code_texts.items()
        ]
