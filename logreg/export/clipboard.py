"""A table to paste into a document or a spreadsheet: black on white, whatever the theme."""

from html import escape

import pandas as pd

from logreg.export.spreadsheet import safe
from logreg.reading.arrays import texts

TABLE = "border-collapse:collapse;color:#000;background:#fff"
CELL = "padding:2px 8px;border-bottom:1px solid #999;text-align:"


def for_clipboard(table: pd.DataFrame) -> tuple[str, str]:
    """As HTML, and as text with tabs."""
    rows = [
        safe(texts([" ".join(str(cell).split()) for cell in row])).to_pylist()
        for row in [list(table.columns), *table.to_numpy().tolist()]
    ]

    def line(cells: list[str], tag: str) -> str:
        return "".join(
            f'<{tag} style="{CELL}{"right" if at else "left"}">{escape(cell)}</{tag}>'
            for at, cell in enumerate(cells)
        )

    body = "".join(f"<tr>{line(row, 'td' if at else 'th')}</tr>" for at, row in enumerate(rows))
    return f'<table style="{TABLE}">{body}</table>', "\n".join(map("\t".join, rows))
