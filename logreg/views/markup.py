"""Text as HTML that shows it exactly. Streamlit's own text elements would read it as Markdown."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import pandas as pd

from logreg.common.formatting import format_number, format_p_value

Tone = Literal["info", "good", "warning", "error"]
MAX_UNWRAPPED_CELL_LENGTH = 50  # characters, past which a cell wraps


@cache
def stylesheet() -> str:
    return Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


def paragraph(text: str, style: str = "") -> str:
    return f'<p class="lr-text {style}">{escape(text)}</p>'


def caption(text: str) -> str:
    return paragraph(text, "lr-caption")


def formula(text: str) -> str:
    return paragraph(text, "lr-formula")


def heading(text: str) -> str:
    return f'<h2 class="lr-heading">{escape(text)}</h2>'


def banner(text: str, tone: Tone = "info", button: str = "") -> str:
    role = "alert" if tone == "error" else "status"
    return f'<div class="lr-text lr-banner lr-{tone}" role="{role}">{escape(text)}{button}</div>'


def disclosure(label: str, text: str) -> str:
    return f" <details><summary>{escape(label)}</summary>{escape(text)}</details>"


def quotation(html: str, byline: str) -> str:
    return f'<figure class="lr-quote"><figcaption>{escape(byline)}</figcaption>{html}</figure>'


def live_button(label: str, kind: str = "set", **details: object) -> str:
    """In a readout, it asks for one of ui/acts.py."""
    asked = escape(json.dumps({"kind": kind} | details))
    return f' <button type="button" data-act="{asked}">{escape(label)}</button>'


def bullet_list(items: Iterable[str]) -> str:
    return (
        f'<ul class="lr-notes">{"".join(f"<li class=lr-text>{escape(i)}</li>" for i in items)}</ul>'
    )


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], style: str = "", notes: Sequence[str] = ()
) -> str:
    """A row's note stands beneath it, where it takes no room from the cells."""
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in header)
    body = ""
    for (name, *cells), note in zip_longest(rows, notes):
        body += f'<tr><th scope="row">{escape(name)}</th>{"".join(map(_cell, cells))}</tr>'
        if note:
            cell = f'<td colspan="{len(header)}"><div>{escape(note)}</div></td>'
            body += f'<tr class="lr-note">{cell}</tr>'
    parts = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    return f'<table class="lr-table {style}">{parts}</table>'


def _cell(text: str) -> str:
    style = ' class="lr-long"' * (len(text) > MAX_UNWRAPPED_CELL_LENGTH)
    return f"<td{style}>{escape(text)}</td>"


def scroll_vertically(html: str) -> str:
    return f'<div class="lr-scroll" tabindex="0">{html}</div>'


def scroll_horizontally(html: str) -> str:
    return f'<div class="lr-wide" tabindex="0">{html}</div>'


def widget_label(text: str) -> str:
    """For a widget's label, which is Markdown: only a code span leaves everything in it alone."""
    if re.fullmatch(r"[^\W_]+([ _][^\W_]+)*", text):  # screen readers would read out the fence
        return text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def tiles(items: Iterable[tuple[str, str, str]]) -> str:
    """Large figures, each a name, a value and a few words on it."""
    cells = "".join(
        f"<div><span>{escape(name)}</span><b>{escape(value)}</b>{caption(note)}</div>"
        for name, value, note in items
    )
    return f'<div class="lr-tiles">{cells}</div>'


def dataframe_table(data: pd.DataFrame) -> str:
    """A table whose numbers are rounded for reading."""

    def spell(column: str, value: object) -> str:
        if not isinstance(value, float):
            return f"{value:,}" if isinstance(value, int) else str(value)
        if math.isnan(value):
            return ""
        if column == "p":
            return format_p_value(value)
        return (
            f"{value:.0f}" if value.is_integer() and abs(value) < 1e12 else format_number(value, 4)
        )

    header = list(map(str, data.columns))
    rows = [list(map(spell, header, row)) for row in data.itertuples(index=False)]
    has_prose = header[-1] == "How to read it"
    return scroll_horizontally(table(header, rows, "lr-prose" * has_prose))
