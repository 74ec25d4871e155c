"""This module decodes a delimited text file, such as a CSV file, and reads it block by block."""

import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from logreg.common.errors import UserError
from logreg.common.limits import MB, Limits
from logreg.reading.formats.csv_split import CsvDialect, split_block, unclosed_quote_error
from logreg.reading.formats.encodings import decode_stream, wrong_encoding_error
from logreg.reading.formats.grid import Grid, ProgressCallback

HEAD_CHARACTERS = 100_000  # the size of the first block, from which the dialect is guessed
BLOCK_CHARACTERS = 1_000_000
BLOCK_CHARACTERS_PER_COLUMN = 4_000  # a very wide file gets larger blocks
MAX_ROW_CHARACTERS = 20 * MB

_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"
# The start of an XML, HTML or RTF document.
_MARKUP = re.compile(r"\s*(<(\?xml|!doctype|html|table)|\{\\rtf)", re.IGNORECASE)


class TextReader:
    """This reads a text file from its start. Call `read_head` first, and then `read_blocks`."""

    def __init__(self, stream: IO[bytes], encoding: str, progress: ProgressCallback) -> None:
        self._stream = stream
        self._encoding = encoding
        self._progress = progress
        self._size = stream.seek(0, io.SEEK_END)
        self._decoded = decode_stream(stream, encoding)

    def read_head(self) -> str:
        """Return the file's first lines, or raise `UserError` if they are markup, not a table."""
        head = self._read_lines(HEAD_CHARACTERS).removeprefix(_BYTE_ORDER_MARK)
        if _MARKUP.match(head):
            raise UserError(
                "This file is a web page, XML or a document, not a table. Save the table as "
                "CSV or .xlsx."
            )
        return head

    def read_blocks(self, head: str, dialect: CsvDialect, limits: Limits) -> Iterator[Grid]:
        """Yield the cells of `head`, which came from `read_head`, and then those after it."""
        block_characters = max(BLOCK_CHARACTERS, BLOCK_CHARACTERS_PER_COLUMN * dialect.width)
        text = head
        line = 1
        with ThreadPoolExecutor(1) as pool:  # Arrow splits one block while the next is decoded
            while text:
                splitting = pool.submit(split_block, text, dialect, line, limits)
                next_text = self._read_lines(block_characters)
                line_count = text.count("\n")
                block, unfinished_row = splitting.result()
                yield block
                line += line_count - unfinished_row.count("\n")
                if unfinished_row and (not next_text or len(unfinished_row) > MAX_ROW_CHARACTERS):
                    raise unclosed_quote_error(line)
                text = unfinished_row + next_text

    def _read_lines(self, characters: int) -> str:
        """Read this many characters and the rest of their last line. Return "" at the end."""
        try:
            text = self._decoded.read(characters) + self._decoded.readline(MAX_ROW_CHARACTERS)
        except UnicodeError:
            raise wrong_encoding_error(self._encoding) from None
        self._progress(self._stream.tell() / (self._size or 1))
        return text.replace("\0", "").removesuffix(_DOS_END_OF_FILE)
