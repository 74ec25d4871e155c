"""This module formats a table for pasting into a document or a spreadsheet."""

from collections.abc import Sequence
from html import escape

import pandas as pd

from logreg.export.safe_csv import escape_formulas
from logreg.reading.arrays import string_array

# The table is black on white, whatever the dashboard's theme.
TABLE_STYLE = "border-collapse:collapse;color:#000;background:#fff"
CELL_STYLE = "padding:2px 8px;border-bottom:1px solid #999"


def format_for_clipboard(table: pd.DataFrame) -> tuple[str, str]:
    """Return the table as HTML and as tab-separated text, with any formulas escaped."""
    columns = []
    for name, values in table.items():
        single_line_cells = [" ".join(str(cell).split()) for cell in (name, *values)]
        columns.append(escape_formulas(string_array(single_line_cells)).to_pylist())
    rows = list(zip(*columns, strict=True))
    html_rows = (_html_row(row, "th" if index == 0 else "td") for index, row in enumerate(rows))
    html = f'<table style="{TABLE_STYLE}">{"".join(html_rows)}</table>'
    return html, "\n".join("\t".join(row) for row in rows)


def _html_row(cells: Sequence[str], tag: str) -> str:
    """Return a row of `tag` elements. The first cell is aligned left, and the others right."""
    elements = []
    for index, cell in enumerate(cells):
        alignment = "left" if index == 0 else "right"
        elements.append(
            f'<{tag} style="{CELL_STYLE};text-align:{alignment}">{escape(cell)}</{tag}>'
        )
    return f"<tr>{''.join(elements)}</tr>"
