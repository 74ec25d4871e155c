"""Separated text, split by Arrow a block at a time."""

import io
import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from logreg.common.errors import UserError
from logreg.common.formatting import Remark, quote_excerpt
from logreg.common.limits import MB, Limits
from logreg.reading.formats.grid import FileContents, Grid, ProgressCallback, check_size
from logreg.reading.labels import normalize_label
from logreg.reading.schema import FileLayout
from logreg.settings import ReadSettings

SEPARATORS = "\t;,| "  # the earlier wins a tie
HEAD = 100_000
BLOCK = 1_000_000
BLOCK_PER_COLUMN = 4_000
LONGEST_ROW = 20 * MB
ROWS_COMPARED = 50

_MARKUP = re.compile(r"\s*(<(\?xml|!doctype|html|table)|\{\\rtf|(\[\s*)?\{\s*\")", re.IGNORECASE)


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    quote: str = '"'
    width: int = 1  # of most rows
    padding: str = ""  # a pattern for what stands around the cells and is no part of them


def read_text(
    stream: IO[bytes],
    given: ReadSettings,
    known: Collection[str],
    limits: Limits,
    progress: ProgressCallback,
) -> FileContents:
    """`known` are names that the header is expected to have."""
    size, encoding = stream.seek(0, io.SEEK_END), given.encoding or find_encoding(stream)
    stream.seek(0)
    try:
        source = io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError):
        raise UserError(
            f"There is no encoding {quote_excerpt(encoding)}. Set the encoding to one such "
            "as utf-8 or cp1252.",
            "encoding",
        ) from None

    def lines(characters: int) -> str:
        try:
            text = source.read(characters) + source.readline(LONGEST_ROW)
        except UnicodeError:
            raise UserError(
                f"The file is not all {quote_excerpt(encoding)} text. Set the encoding.", "encoding"
            ) from None
        progress(stream.tell() / (size or 1))
        return text.replace("\0", "").removesuffix("\x1a")

    head = lines(HEAD).removeprefix("\ufeff")
    if _MARKUP.match(head):
        raise UserError(
            "This file is a web page, XML, JSON or a document, not a table. Save the table as "
            "CSV or .xlsx."
        )
    # Under one known name, neither New York nor 1,5 is two cells.
    is_one_column = normalize_label(head.partition("\n")[0].strip('"')) in map(
        normalize_label, known
    )
    dialect = _dialect(head, given.separator or "\t" * is_one_column)

    def blocks(text: str, line: int = 1) -> Iterator[Grid]:
        with ThreadPoolExecutor(1) as pool:  # Arrow splits one block while the next is decoded
            while text:
                splitting = pool.submit(_split, text, dialect, line, limits)
                more, breaks = lines(max(BLOCK, BLOCK_PER_COLUMN * dialect.width)), text.count("\n")
                block, unfinished = splitting.result()
                yield block
                line += breaks - unfinished.count("\n")
                if unfinished and (not more or len(unfinished) > LONGEST_ROW):
                    raise _stray_quote(line)
                text = unfinished + more

    notes: list[str] = []
    if not given.encoding and not encoding.startswith(("utf", "ascii")):
        notes.append(
            Remark(
                f"The encoding seems to be {encoding}. If letters or signs look wrong, set the "
                "encoding.",
                "encoding",
            )
        )
    return FileContents(FileLayout("text", encoding, dialect.separator), blocks(head), notes)


def find_encoding(stream: IO[bytes]) -> str:
    """Of the first block that is more than ASCII, as any encoding reads the blocks before it."""
    stream.seek(0)
    first = block = stream.read(BLOCK) + stream.readline(BLOCK)
    while block and block.isascii():
        block = stream.read(BLOCK) + stream.readline(BLOCK)
    sample = block or first
    # Digits and repeats outweigh a table's few accents. UTF-16 and other files cannot be cut up.
    if block and b"\0" not in block and not block.startswith(b"%PDF"):
        words = dict.fromkeys(re.split(rb'[\r\n,;\t\d."]+', block))
        sample = b"\n".join(word for word in words if not word.isascii())
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, max_bytes=2 * BLOCK, compat_names=False)
    if found["encoding"] is None:
        raise UserError(
            "This file is not a table that logreg can read. Save it as CSV or .xlsx. If it is "
            "text after all, set the encoding.",
            "encoding",
        )
    return found["encoding"]


def _dialect(head: str, separator: str) -> CsvDialect:
    """The separator that gives most rows one width, judged below any titles."""
    if len(separator) > 1 or separator in ('"', "\r", "\n", "\0"):
        raise UserError(
            f"The separator must be one character, such as a comma, not “{separator}”.", "separator"
        )
    in_apostrophes = '"' not in head and re.search(r"(?m)(^|[,;\t] ?)'[^'\n]*'([,;\t]|$)", head)
    tried = {}
    found = [s for s in SEPARATORS if re.search(f"[{s}][^{s}\n]", head)]
    for each in separator or found or ",":
        dialect = CsvDialect(each, "'" if in_apostrophes else '"')
        if each == " ":
            dialect = replace(dialect, padding=r"(?m)^ +| +$|(?<= ) +")
        elif each == "," and ";" not in found and 2 * head.count(";\n") > head.count("\n"):
            dialect = replace(dialect, padding="(?m);+$")  # left by Excel in a semicolon locale
        elif f'{each} "' in head:
            dialect = replace(dialect, padding=f'(?<={re.escape(each)}) +(?="[^"])')
        widths = _parse(_prepared(head, dialect), dialect)[1]
        counts = np.bincount(widths[-ROWS_COMPARED:], minlength=2)
        width = int(counts.argmax())
        # Spaces are the last resort, and commas between digits are as often decimal.
        may_be_decimal = each == "," and len(re.findall(r"\d,\d", head)) > 0.7 * head.count(",")
        doubt = ROWS_COMPARED if each == " " else 1.5 if may_be_decimal else 1
        merit = (width > 1) * counts[width] / doubt, int((widths == width).sum())
        tried[replace(dialect, width=max(width, 1))] = merit
    best = max(tried, key=tried.__getitem__)
    return best if best.width > 1 or separator else replace(best, separator=",", padding="")


def _prepared(text: str, dialect: CsvDialect) -> bytes:
    text = text.replace("\t", " ") if dialect.separator == " " else text
    text = re.sub(dialect.padding, "", text) if dialect.padding else text
    return text.replace(dialect.separator, _ascii(dialect.separator)).encode(errors="replace")


def _ascii(separator: str) -> str:
    """Arrow splits at single bytes."""
    return separator if separator.isascii() else "\x1f"


def _parse(data: bytes, dialect: CsvDialect) -> tuple[Any, Any, list[Any]]:
    """The rows of the dialect's width, every row's width, and the other rows."""
    others: list[Any] = []

    def set_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    names = [str(at) for at in range(dialect.width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data + b"\n" * (not data.endswith(b"\n"))),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 2),
        pyarrow.csv.ParseOptions(
            delimiter=_ascii(dialect.separator),
            quote_char=dialect.quote,
            newlines_in_values=True,
            ignore_empty_lines=dialect.width > 1,  # in a single column they are empty cells
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, "string"), check_utf8=False),
    )
    widths = np.full(len(table) + len(others), dialect.width, np.int32)
    widths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
    return table, widths, others


def _split(text: str, dialect: CsvDialect, line: int, limits: Limits) -> tuple[Grid, str]:
    """The whole rows of these lines, and what is left if they end within quotation marks."""
    check_size(0, dialect.width, limits)
    # A last row of our own comes back as it is only if every quotation mark before it is closed.
    separator, last = _ascii(dialect.separator), "\0" + dialect.quote
    ending = "\n" * (not text.endswith("\n")) + last + separator * (dialect.width - 1) + "\n"
    data = _prepared(text, dialect) + ending.encode()
    table, widths, others = _parse(data, dialect)
    block = Grid(
        [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for column in table.columns
        ],
        np.arange(len(table)),
        widths,
    )
    if others:
        width = max(int(widths.max()), 2)
        check_size(0, width, limits)
        check_size(len(others), width, limits)
        padded = "\n".join(row.text + separator * (width - row.actual_columns) for row in others)
        rest = _parse(padded.encode(), replace(dialect, width=width))[0].columns
        order = np.argsort(np.argsort(widths != dialect.width, kind="stable"))
        pairs = zip(block.padded_columns(width), rest, strict=True)
        block = replace(
            block, columns=[pa.concat_arrays([a, *b.chunks]).take(order) for a, b in pairs]
        )

    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    starts = np.flatnonzero((np.diff(ends, prepend=-1) > 1) | (dialect.width == 1))
    if len(starts) > len(widths):  # some cells hold line breaks
        pattern = "\n+" if dialect.width > 1 else "\n"
        breaks = sum(pc.count_substring_regex(c, pattern).to_numpy() for c in block.columns)
        starts = starts[np.cumsum(breaks + 1) - breaks - 1]
        for column in block.columns:
            _check_quotes(column[:-1], data, np.append(0, ends + 1)[starts], dialect, line + starts)
    is_closed = block.columns[0][-1].as_py() == last
    unfinished = "" if is_closed else text.split("\n", starts[-1])[-1]
    return Grid(block.columns, line + starts, widths).take(slice(-1)), unfinished


def _check_quotes(cells: Any, data: bytes, offsets: Any, dialect: CsvDialect, lines: Any) -> None:
    """A cell of several lines must be properly quoted, or else it has swallowed rows."""
    quote, separator = dialect.quote, dialect.separator
    for row in pc.indices_nonzero(pc.match_substring(cells, "\n")).to_pylist():
        cell = cells[row].as_py()
        written = f"{quote}{cell.replace(quote, 2 * quote)}{quote}".encode()
        # Two lone marks, typed for "as above", enclose everything between them.
        is_ditto = cell[0] in (separator, "\n") and cell[-1] == separator != " "
        if is_ditto or written not in data[offsets[row] : offsets[row + 1]]:
            raise _stray_quote(lines[row])


def _stray_quote(line: int) -> UserError:
    return UserError(
        f"A quotation mark on line {line} opens a cell that is never properly closed. Remove or "
        "close it, or check the separator.",
        "separator",
    )
