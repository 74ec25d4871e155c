"""Represents a user's file, whether it was uploaded or is on disk."""

import hashlib
import io
import threading
import weakref
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from logreg.common.errors import UserError

MAX_FIRST_LINE_BYTES = 100_000

_public_sources: weakref.WeakValueDictionary[tuple[str, str], "Source"] = (
    weakref.WeakValueDictionary()
)
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Source:
    """A file's name, with its bytes or with a path that is read only as far as needed.

    A public source is a sample or a file that came in a link. Results computed from it may be
    shared between sessions.
    """

    name: str
    data: bytes | Path
    is_public: bool = False

    @staticmethod
    def from_path(path: Path) -> "Source":
        """Refer to the file at `path`. A pipe can be read only once, so it is read right away."""
        source = Source(path.name, path)
        return source if path.is_file() else Source(path.name, source.read())

    def as_public(self) -> "Source":
        """Return the public source with this name and content.

        Everyone who opens it gets the same object, because the cache finds results by identity.
        """
        with _lock:
            return _public_sources.setdefault(
                (self.name, self.digest), Source(self.name, self.data, True)
            )

    def open(self) -> IO[bytes]:
        if isinstance(self.data, bytes):
            return io.BytesIO(self.data)
        try:
            return self.data.open("rb")
        except OSError as error:
            raise UserError(
                "Cannot read “{path}”: {reason}.", path=self.data, reason=error.strerror
            ) from error

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def is_version_of(self, other: "Source") -> bool:
        """Return whether this looks like an edited copy of `other`.

        It must have the same name and, if it is text, the same first line (usually the header).
        """
        return self.name == other.name and self._first_line() == other._first_line()

    def _first_line(self) -> bytes | None:
        """Return the first line, or None if the file is empty or is not text."""
        with self.open() as stream:
            start = stream.read(MAX_FIRST_LINE_BYTES)
        if b"\0" in start:
            return None
        return next(iter(start.removeprefix(BOM_UTF8).splitlines()), None)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of an uploaded file's bytes, in hexadecimal."""
        return hashlib.sha256(bytes(self.data)).hexdigest()


def total_size(files: Iterable[Source]) -> int:
    """Return the number of bytes in all these files."""
    return sum(len(file.read()) for file in files)
