"""CSV that a spreadsheet opens without running any of it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import pandas as pd

_STARTS_FORMULA = re.compile(r"\s*(=|[-+@].*[^-\s.])", re.DOTALL)
_SIGNED_NUMBER = re.compile(
    r"\s*[-+] ?[$€£¥₹]? ?\.?\d[\d.,'’  \u00a0\u202f]*([eE][-+]?\d+)? ?[%$€£¥₹]?\s*"
)


def safe(cell: str) -> str:
    """An apostrophe makes a formula text. Signed numbers, and a bare dash, are no formulas."""
    return (
        f"'{cell}" if _STARTS_FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
    )


def to_csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(safe, header))
    writer.writerows(map(safe, row) for row in rows)
    return text.getvalue()


def frame_to_csv(table: pd.DataFrame) -> str:
    rows = (
        ["" if pd.isna(cell) else str(cell) for cell in row]
        for row in table.itertuples(index=False)
    )
    return to_csv(list(map(str, table.columns)), rows)
