"""A table to paste into a document or a spreadsheet: black on white, whatever the theme."""

from html import escape

import pandas as pd

from logreg.export.safe_csv import escape_formulas
from logreg.reading.arrays import string_array

TABLE = "border-collapse:collapse;color:#000;background:#fff"
CELL = "padding:2px 8px;border-bottom:1px solid #999;text-align:"


def format_for_clipboard(table: pd.DataFrame) -> tuple[str, str]:
    """As HTML, and as text with tabs."""
    columns = [
        escape_formulas(
            string_array([" ".join(str(cell).split()) for cell in (name, *cells)])
        ).to_pylist()
        for name, cells in table.items()
    ]
    rows = list(zip(*columns, strict=True))

    def line(cells: tuple[str, ...], tag: str) -> str:
        return "".join(
            f'<{tag} style="{CELL}{"right" if at else "left"}">{escape(cell)}</{tag}>'
            for at, cell in enumerate(cells)
        )

    body = "".join(f"<tr>{line(row, 'td' if at else 'th')}</tr>" for at, row in enumerate(rows))
    return f'<table style="{TABLE}">{body}</table>', "\n".join(map("\t".join, rows))
