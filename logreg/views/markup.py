"""Build the HTML for text, tables and buttons. `markup.css` holds the styles of its classes.

Streamlit's own text elements read text as Markdown, which would alter names from the user's file.
Every function here escapes its text, except for a parameter whose name says that it is HTML.
"""

import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from logreg.common.formatting import MIN_SCIENTIFIC, format_number, format_p_value
from logreg.common.notes import Note

Text = Note | str
Tone = Literal["info", "good", "warning", "error"]

MAX_UNWRAPPED_CELL_LENGTH = 50  # characters
# Markdown leaves alone words of letters and digits with one space or underscore between them.
PLAIN_WORDS = re.compile(r"[^\W_]+([ _][^\W_]+)*")
# These keys of `DataFrame.attrs` tell `dataframe_table` which columns are special.
_P_VALUE_COLUMN = "p_value_column"
_ENDS_WITH_HELP = "ends_with_help"


class Tile(NamedTuple):
    """One number in large type, with its name above it and a few words below."""

    name: str
    value: str
    caption: str


@cache
def stylesheet() -> str:
    return Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


def paragraph(text: Text, style: str = "") -> str:
    """Return a paragraph. `style` holds any further CSS classes."""
    return f'<p class="lr-text {style}">{_escape(text)}</p>'


def caption(text: Text) -> str:
    return paragraph(text, "lr-caption")


def formula(text: Text) -> str:
    return paragraph(text, "lr-formula")


def heading(text: Text) -> str:
    return f'<h2 class="lr-heading">{_escape(text)}</h2>'


def banner(text: Text, tone: Tone = "info", extra_html: str = "") -> str:
    """Return a message in a coloured box. `extra_html`, such as buttons, follows the text."""
    role = "alert" if tone == "error" else "status"
    content = _escape(text) + extra_html
    return f'<div class="lr-text lr-banner lr-{tone}" role="{role}">{content}</div>'


def disclosure(label: Text, text: Text) -> str:
    """Return text that stays hidden until its label is clicked."""
    return f" <details><summary>{_escape(label)}</summary>{_escape(text)}</details>"


def quotation(html: str, byline: Text) -> str:
    """Return content that someone else wrote, framed and headed by a line that says so."""
    return f'<figure class="lr-quote"><figcaption>{_escape(byline)}</figcaption>{html}</figure>'


def live_button(label: Text, kind: str = "set", **details: object) -> str:
    """Return a button for a readout, which sends an event to `session/events.py` when clicked.

    `kind` is the kind of event, and `details` are the event's other fields.
    """
    event = escape(json.dumps({"kind": kind} | details))
    return f' <button type="button" data-event="{event}">{_escape(label)}</button>'


def bullet_list(items: Iterable[Text]) -> str:
    bullets = "".join(f"<li class=lr-text>{_escape(item)}</li>" for item in items)
    return f'<ul class="lr-notes">{bullets}</ul>'


def tiles(items: Iterable[Tile]) -> str:
    """Return a row of large numbers."""
    cells = "".join(
        f"<div><span>{_escape(name)}</span><b>{_escape(value)}</b>{caption(tile_caption)}</div>"
        for name, value, tile_caption in items
    )
    return f'<div class="lr-tiles">{cells}</div>'


def widget_label(text: str) -> str:
    """Return Markdown that shows `text` unchanged, for the label of a Streamlit widget.

    Only a code span leaves everything in it alone. Plain words get none, because screen readers
    would read out its backticks.
    """
    if PLAIN_WORDS.fullmatch(text):
        return text
    longest_backtick_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_backtick_run + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    style: str = "",
    notes: Sequence[Text] = (),
) -> str:
    """Return a table in which the first cell of each row is that row's heading.

    `style` holds any further CSS classes. `notes` has a note for each row, which may be empty. It
    is shown beneath its row, where it takes no room from the cells.
    """
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in header)
    body = ""
    for (name, *cells), note in zip_longest(rows, notes):
        body += f'<tr><th scope="row">{escape(name)}</th>{"".join(map(_data_cell, cells))}</tr>'
        if note:
            note_cell = f'<td colspan="{len(header)}"><div>{_escape(note)}</div></td>'
            body += f'<tr class="lr-note">{note_cell}</tr>'
    content = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    return f'<table class="lr-table {style}">{content}</table>'


def dataframe_table(data: pd.DataFrame) -> str:
    """Return a dataframe as a table whose numbers are rounded for reading."""
    header = [str(column) for column in data.columns]
    holds_p_values = [column == data.attrs.get(_P_VALUE_COLUMN) for column in header]
    rows = [list(map(_format_cell, row, holds_p_values)) for row in data.itertuples(index=False)]
    style = "lr-prose" if data.attrs.get(_ENDS_WITH_HELP) else ""
    return scroll_horizontally(table(header, rows, style))


def mark_p_value_column(data: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return `data`, marked so that `dataframe_table` formats this column as p-values."""
    data.attrs[_P_VALUE_COLUMN] = column
    return data


def mark_help_column(data: pd.DataFrame) -> pd.DataFrame:
    """Return `data`, marked so that `dataframe_table` styles its last column as help text."""
    data.attrs[_ENDS_WITH_HELP] = True
    return data


def scroll_vertically(html: str) -> str:
    return f'<div class="lr-scroll" tabindex="0">{html}</div>'


def scroll_horizontally(html: str) -> str:
    return f'<div class="lr-wide" tabindex="0">{html}</div>'


def _escape(text: Text) -> str:
    return escape(str(text))


def _data_cell(text: str) -> str:
    """Return a `td` element, whose text wraps only if it is long."""
    if len(text) > MAX_UNWRAPPED_CELL_LENGTH:
        return f'<td class="lr-long">{escape(text)}</td>'
    return f"<td>{escape(text)}</td>"


def _format_cell(value: object, is_p_value: bool) -> str:
    """Return a dataframe's cell as text, with numbers rounded and NaN left blank."""
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    if is_p_value:
        return format_p_value(value)
    if value.is_integer() and abs(value) < MIN_SCIENTIFIC:
        return f"{value:.0f}"
    return format_number(value, 4)
