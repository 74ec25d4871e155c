"""A user's file: uploaded bytes, or a path that is read only as far as it is needed."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from logreg.errors import UserError

LONGEST_LINE = 100_000


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    data: bytes | Path

    def open(self) -> IO[bytes]:
        if isinstance(self.data, bytes):
            return io.BytesIO(self.data)
        try:
            # A pipe can be read only once, and the reader goes back to the start.
            return (
                self.data.open("rb") if self.data.is_file() else io.BytesIO(self.data.read_bytes())
            )
        except OSError as error:
            raise UserError(f"Cannot read “{self.data}”: {error.strerror}.") from error

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def is_version_of(self, other: "Source") -> bool:
        """By its name and its first line, which in a text file is most often the header."""
        with self.open() as ours, other.open() as theirs:
            return self.name == other.name and ours.readline(LONGEST_LINE) == theirs.readline(
                LONGEST_LINE
            )

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(bytes(self.data)).hexdigest()
