"""This module writes CSV that is safe from formula injection: a spreadsheet runs none of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import StringArray, matches_regex, string_array

if TYPE_CHECKING:
    import pandas as pd

# Apart from =, these can start a formula, in their ASCII or their full-width form.
_SIGN = r"[-+@－＋＠]"
_SPACE = r"[\s\x{a0}\x{3000}]"
# A number or ∞, with any sign, thousands marks, exponent, currency or percent sign.
_NUMBER = r"[-+]? ?[$€£¥₹]? ?(?:∞|\.?\d[\d.,'’ \x{a0}\x{202f}]*(?:[eE][-+]?\d+)?) ?[%$€£¥₹]?"
# An equals sign, or another sign that is followed by more than dashes, spaces and full stops.
_STARTS_FORMULA = rf"(?s)^{_SPACE}*(?:[=＝]|{_SIGN}.*[^-\s.])"
# A number, perhaps with its interval: -0.008 (-0.015 to -0.001).
_HARMLESS = rf"^\s*{_NUMBER}(?: \({_NUMBER} to {_NUMBER}\))?\s*$"
# A spreadsheet that splits at semicolons starts a new cell after the first group, quoted or not.
# The second group is the start of a formula in that cell.
_INNER_FORMULA = rf'([;\t\r\n])((?:{_SPACE}|")*(?:[=＝]|{_SIGN}))'
# Letters, digits and full stops, perhaps after a minus.
_SIMPLE_CELL = r"^-?[\w.]*$"
_MINUS_BEFORE_TEXT = r"^-\D|^-.*[^\d.]"
_NEEDS_QUOTES = r'[,"\r\n]'


def escape_formulas(cells: StringArray) -> StringArray:
    """Put an apostrophe before anything that a spreadsheet would run, which makes it text.

    Signed numbers and a bare dash are not formulas, and stay as they are.
    """
    is_formula = matches_regex(cells, _STARTS_FORMULA) & ~matches_regex(cells, _HARMLESS)
    cells = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    return pc.replace_substring_regex(cells, _INNER_FORMULA, r"\1'\2")


def csv_lines(columns: Sequence[StringArray]) -> StringArray:
    """Return one line of CSV for each row of the columns, escaped, quoted and ending in CRLF."""
    lines = pc.binary_join_element_wise(*map(_escape_and_quote, columns), ",")
    return pc.binary_join_element_wise(lines, "\r\n", "")


def csv_line(cells: Sequence[str]) -> str:
    """Return a single row, such as a header, as a line of CSV."""
    return str(csv_lines([string_array([cell]) for cell in cells])[0].as_py())


def dataframe_to_csv(table: "pd.DataFrame") -> str:
    """Return a dataframe as CSV, with its header, without its index, and with NaN left empty."""
    columns = [
        string_array(np.where(column.isna(), "", column.astype(object).map(str)).tolist())
        for _, column in table.items()
    ]
    return csv_line(list(map(str, table.columns))) + "".join(csv_lines(columns).to_pylist())


def _escape_and_quote(cells: StringArray) -> StringArray:
    """Return a column's cells as they are to be written in a CSV file."""
    are_simple = matches_regex(cells, _SIMPLE_CELL).all()
    if are_simple and not matches_regex(cells, _MINUS_BEFORE_TEXT).any():
        return cells  # a fast path for columns of numbers and plain words
    cells = escape_formulas(cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(matches_regex(cells, _NEEDS_QUOTES), quoted, cells)
