"""CSV that a spreadsheet opens without running any of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import StringArray, matches_regex, string_array

if TYPE_CHECKING:
    import pandas as pd

_SIGN = r"[-+@－＋＠]"
_BLANK = r"[\s\x{a0}\x{3000}]"
_NUMBER = r"[-+]? ?[$€£¥₹]? ?(?:∞|\.?\d[\d.,'’ \x{a0}\x{202f}]*(?:[eE][-+]?\d+)?) ?[%$€£¥₹]?"
_STARTS_FORMULA = rf"(?s)^{_BLANK}*(?:[=＝]|{_SIGN}.*[^-\s.])"
# A number, perhaps with its interval: -0.008 (-0.015 to -0.001).
_HARMLESS = rf"^\s*{_NUMBER}(?: \({_NUMBER} to {_NUMBER}\))?\s*$"
# Where semicolons separate cells, a spreadsheet starts a new one here, quoted or not.
_INNER_FORMULA = rf'([;\t\r\n])((?:{_BLANK}|")*(?:[=＝]|{_SIGN}))'


def escape_formulas(cells: StringArray) -> StringArray:
    """An apostrophe makes a formula text. Signed numbers, and a bare dash, are no formulas."""
    is_formula = matches_regex(cells, _STARTS_FORMULA) & ~matches_regex(cells, _HARMLESS)
    cells = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    return pc.replace_substring_regex(cells, _INNER_FORMULA, r"\1'\2")


def csv_lines(columns: Sequence[StringArray]) -> StringArray:
    """A line for each row, with its line end."""
    written = []
    for cells in columns:
        if (
            not matches_regex(cells, r"^-?[\w.]*$").all()
            or matches_regex(cells, r"^-\D|^-.*[^\d.]").any()
        ):
            cells = escape_formulas(cells)
            in_quotes = pc.binary_join_element_wise(
                '"', pc.replace_substring(cells, '"', '""'), '"', ""
            )
            cells = pc.if_else(matches_regex(cells, r'[,"\r\n]'), in_quotes, cells)
        written.append(cells)
    return pc.binary_join_element_wise(pc.binary_join_element_wise(*written, ","), "\r\n", "")


def csv_line(cells: Sequence[str]) -> str:
    return str(csv_lines([string_array([cell]) for cell in cells])[0].as_py())


def dataframe_to_csv(table: "pd.DataFrame") -> str:
    columns = [
        string_array(np.where(column.isna(), "", column.astype(object).map(str)).tolist())
        for _, column in table.items()
    ]
    return csv_line(list(map(str, table.columns))) + "".join(csv_lines(columns).to_pylist())
