"""This module guesses a text file's encoding, and its separator and quotation mark."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import IO

import chardet
import numpy as np

from logreg.common.errors import UserError
from logreg.reading.formats.csv_split import CsvDialect, measure_row_widths
from logreg.reading.labels import normalize_label

ENCODING_BLOCK_BYTES = 1_000_000
SEPARATORS = "\t;,| "  # the earlier one wins a tie
ROWS_COMPARED = 50  # the last rows of the head, which are below any titles
# If over this share of commas are between digits they may be decimal marks, and count for less.
DECIMAL_COMMA_SHARE = 0.7
DECIMAL_COMMA_PENALTY = 1.5

# Line ends, separators, digits, full stops and quotation marks.
_BETWEEN_WORDS = re.compile(rb'[\r\n,;\t\d."]+')
# A whole cell in single quotation marks.
_SINGLE_QUOTED_CELL = re.compile(r"(?m)(^|[,;\t] ?)'[^'\n]*'([,;\t]|$)")
# Spaces at either end of a line, and all but the first of a run of spaces.
_EXTRA_SPACES = r"(?m)^ +| +$|(?<= ) +"
_TRAILING_SEMICOLONS = "(?m);+$"


def guess_encoding(stream: IO[bytes]) -> str:
    """Return the name of a file's encoding, or raise `UserError` if it does not seem to be text.

    The guess uses the first block that is not pure ASCII, since any encoding reads those before it.
    """

    def read_block() -> bytes:
        """Read the next block, up to the end of a line so that no character is cut in two."""
        return stream.read(ENCODING_BLOCK_BYTES) + stream.readline(ENCODING_BLOCK_BYTES)

    stream.seek(0)
    first_block = block = read_block()
    while block and block.isascii():
        block = read_block()
    sample = block or first_block
    # Digits and repeats would outweigh a table's few accents, so only the distinct words that are
    # not ASCII are used. UTF-16 and binary files cannot be cut into words in this way.
    if block and b"\0" not in block and not block.startswith(b"%PDF"):
        words = dict.fromkeys(_BETWEEN_WORDS.split(block))
        sample = b"\n".join(word for word in words if not word.isascii())
    detected = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=2 * ENCODING_BLOCK_BYTES,
        compat_names=False,
    )
    if detected["encoding"] is None:
        raise UserError(
            "This file is not a table that logreg can read. Save it as CSV or .xlsx. If it is "
            "text after all, set the encoding.",
            controls=["encoding"],
        )
    return detected["encoding"]


def guess_dialect(head: str, separator: str | None, known_names: Collection[str]) -> CsvDialect:
    """Return the dialect in which most rows of `head`, the start of a file, have the same width.

    `separator` is the user's choice, if any. `known_names` are names that the header should have.
    """
    first_line = head.partition("\n")[0].strip('"')
    if not separator and normalize_label(first_line) in map(normalize_label, known_names):
        separator = "\t"  # the file has one column, so neither "New York" nor "1,5" is two cells
    if separator and (len(separator) > 1 or separator in ('"', "\r", "\n", "\0")):
        raise UserError(
            "The separator must be one character, such as a comma, not “{separator}”.",
            separator=separator,
            controls=["separator"],
        )

    quote = "'" if '"' not in head and _SINGLE_QUOTED_CELL.search(head) else '"'
    # A character that only ends lines separates nothing.
    present = [sign for sign in SEPARATORS if re.search(f"[{sign}][^{sign}\n]", head)]
    candidates = [separator] if separator else present or [","]
    scores = {}
    for candidate in candidates:
        padding = _guess_padding(head, candidate, has_inner_semicolons=";" in present)
        dialect, score = _score_dialect(head, CsvDialect(candidate, quote, padding=padding))
        scores[dialect] = score
    best = max(scores, key=scores.__getitem__)
    if best.width == 1 and not separator:
        return replace(best, separator=",", padding="")
    return best


def _guess_padding(head: str, separator: str, has_inner_semicolons: bool) -> str:
    """Return a pattern for the text that surrounds cells with this separator, or "" for none."""
    if separator == " ":
        return _EXTRA_SPACES
    # Where semicolons are its separator, Excel adds some to each line of a comma-separated file.
    if separator == "," and not has_inner_semicolons and 2 * head.count(";\n") > head.count("\n"):
        return _TRAILING_SEMICOLONS
    if f'{separator} "' in head:
        # Spaces between a separator and an opening quotation mark would make the mark plain text.
        return f'(?<={re.escape(separator)}) +(?="[^"])'
    return ""


def _score_dialect(head: str, dialect: CsvDialect) -> tuple[CsvDialect, tuple[float, int]]:
    """Return the dialect with its width filled in, and a score that is higher for a better fit.

    The score counts the last rows that have that width. The count over all rows breaks ties.
    """
    widths = measure_row_widths(head, dialect)
    rows_by_width = np.bincount(widths[-ROWS_COMPARED:], minlength=2)
    width = int(rows_by_width.argmax())
    score = float(rows_by_width[width]) if width > 1 else 0.0
    if dialect.separator == " ":
        score /= ROWS_COMPARED  # spaces are the last resort
    elif dialect.separator == ",":
        commas_between_digits = len(re.findall(r"\d,\d", head))
        if commas_between_digits > DECIMAL_COMMA_SHARE * head.count(","):
            score /= DECIMAL_COMMA_PENALTY
    return replace(dialect, width=max(width, 1)), (score, int((widths == width).sum()))
