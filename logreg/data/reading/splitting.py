"""Separated text into a grid. Arrow splits the regular stretches, and `csv` all the others."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from logreg.data.reading.grid import (
    Grid,
    Progress,
    check_size,
    gather,
    grid_of,
    within_limits,
)
from logreg.data.reading.text import Dialect
from logreg.errors import UserError
from logreg.limits import Limits

FIRST_BLOCK = 16_000  # small, as the titles that Arrow cannot split come first
BLOCK = 1_000_000
BLOCK_PER_COLUMN = 8_000
LONG_LINE = 1_000_000

csv.field_size_limit(2**31 - 1)


def split(text: bytes, dialect: Dialect, limits: Limits, progress: Progress) -> Grid:
    splitter = _Splitter(text, dialect, limits)
    if splitter.may_be_too_large():
        # A rehearsal that keeps nothing, so that a refusal costs no memory.
        for _ in within_limits(splitter.blocks(lambda _: progress(0.0)), limits):
            pass
    return gather(splitter.blocks(progress), limits)


class _Splitter:
    def __init__(self, text: bytes, dialect: Dialect, limits: Limits) -> None:
        self.text, self.dialect, self.limits = text, dialect, limits
        self.separator = dialect.separator.encode()
        self.aligned = dialect.separator == " "
        # In `1, "a, b"` the quotes still hold a cell together.
        opening = re.escape(self.separator) + b' +%s[^"\n]' % dialect.quote.encode()
        quotes = dialect.quote.encode() in text
        self.padded = self.aligned or (quotes and bool(re.search(opening, text[:BLOCK])))

    def may_be_too_large(self) -> bool:
        head = self.text[:BLOCK]
        lines = head.count(b"\n") + 1
        scale = len(self.text) / max(len(head), 1)
        cells = head.count(self.separator) + lines
        return lines * scale > self.limits.rows or cells * scale > self.limits.cells

    def blocks(self, progress: Progress) -> Iterator[Grid]:
        start, line, width, size = 0, 1, 0, FIRST_BLOCK
        while start < len(self.text):
            stop = self.text.find(b"\n", start + size) + 1 or len(self.text)
            if block := self._regular(start, stop, line, width):
                line += len(block)
            else:
                block, stop, line = self._irregular(start, stop, line)
            yield block
            start, width = stop, int(np.bincount(block.widths, block.widths > 0).argmax())
            size = max(BLOCK, BLOCK_PER_COLUMN * width)
            progress(start / len(self.text))

    def _regular(self, start: int, stop: int, line: int, width: int) -> Grid | None:
        """These lines, if each is one row of `width` cells."""
        if width < 2 or self.padded or len(self.separator) > 1 or stop - start > 100 * BLOCK:
            return None
        names = [str(index) for index in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.text)[start:stop]),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=stop - start + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.separator,
                    quote_char=self.dialect.quote,
                    escape_char=self.dialect.escape or False,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        breaks = np.frombuffer(self.text, np.uint8, stop - start - 1, start) == ord("\n")
        starts = np.append(0, np.flatnonzero(breaks) + 1)
        # Arrow lets the last quote stay open, and takes a blank line for a row of empty cells.
        if len(table) != len(starts) or columns[-1][-1].as_py().endswith("\n"):
            return None
        blank = np.frombuffer(self.text, np.uint8)[start + starts] == ord("\n")
        return Grid(columns, line + np.arange(len(table)), np.where(blank, 0, width))

    def _irregular(self, start: int, stop: int, line: int) -> tuple[Grid, int, int]:
        """The rows that start before `stop`, then the offset and the line that follow them."""
        stream = io.BytesIO(self.text)
        stream.seek(start)
        taken: list[str] = []
        rows: list[tuple[str, ...]] = []  # tuples, which the garbage collector soon leaves alone
        lines: list[int] = []
        width = 0
        for row in self._parse(self._lines(stream, taken), strict=False):
            if len(taken) > 1 and self._swallows_rows(taken):
                raise UserError(
                    f"A quotation mark on line {line} opens a cell that is never properly closed. "
                    "Remove or close it, or check the separator (--separator)."
                )
            rows.append(tuple(row))
            lines.append(line)
            line += len(taken)
            taken.clear()
            if len(row) > width:
                width = len(row)
                check_size(0, width, self.limits)
            # One wide row among many short ones must not fill the memory with padding.
            if stream.tell() >= stop or len(rows) * width > 4 * BLOCK:
                break
        return grid_of(rows, lines), stream.tell(), line

    def _lines(self, stream: io.BytesIO, taken: list[str]) -> Iterator[str]:
        for raw in stream:
            if len(raw) > LONG_LINE and not self.aligned:
                unquoted = re.sub(rb'"[^"]*"', b"", raw)
                check_size(0, unquoted.count(self.separator), self.limits)
            line = raw.decode()
            if self.aligned:
                line = line.replace("\t", " ").strip(" \n") + "\n"
            taken.append(line)
            yield line

    def _parse(self, lines: Iterator[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.dialect.separator,
            quotechar=self.dialect.quote,
            escapechar=self.dialect.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def _swallows_rows(self, lines: list[str]) -> bool:
        """Whether a stray quotation mark, and not a line break in a cell, joins these lines."""
        try:
            row = next(self._parse(iter(lines), strict=True))
        except csv.Error:
            return True
        # Two lone marks, typed for "as above", enclose everything between them.
        separator = self.dialect.separator
        return not self.aligned and any(
            "\n" in cell and cell[0] in (separator, "\n") and cell[-1] == separator for cell in row
        )
