"""This module decodes text, and reports an unknown or wrong encoding alike for every format."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt


@contextmanager
def open_as_text(stream: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """Provide a file as text from its start, and raise `UserError` if it cannot be decoded."""
    text = decode_stream(stream, encoding)
    try:
        yield text
    except UnicodeError:
        raise wrong_encoding_error(encoding) from None
    finally:
        text.detach()  # otherwise the wrapper closes the caller's stream


def decode_stream(stream: IO[bytes], encoding: str) -> io.TextIOWrapper:
    """Return a file as text from its start, or raise `UserError` if the encoding is unknown."""
    stream.seek(0)
    try:
        return io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError):
        raise unknown_encoding_error(encoding) from None


def unknown_encoding_error(encoding: str) -> UserError:
    """Return the error for a name that is not that of a text encoding."""
    return UserError(
        "There is no encoding {encoding}. Set the encoding to one such as utf-8 or cp1252.",
        encoding=quote_excerpt(encoding),
        controls=["encoding"],
    )


def wrong_encoding_error(encoding: str) -> UserError:
    """Return the error for a file that has bytes which are not valid in this encoding."""
    return UserError(
        "The file is not all {encoding} text. Set the encoding.",
        encoding=quote_excerpt(encoding),
        controls=["encoding"],
    )
