"""A user's file: uploaded bytes, or a path that is read only as far as it is needed."""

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

_public: weakref.WeakValueDictionary[tuple[str, str], "Source"] = weakref.WeakValueDictionary()
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    data: bytes | Path
    is_public: bool = False  # a sample, or what came in a link: its results may be shared

    @staticmethod
    def from_path(path: Path) -> "Source":
        """A pipe can be read only once, so it is read at once."""
        source = Source(path.name, path)
        return source if path.is_file() else Source(path.name, source.read())

    def as_public(self) -> "Source":
        """The one copy for all who open it, since results are found by their file's identity."""
        with _lock:
            return _public.setdefault((self.name, self.digest), Source(self.name, self.data, True))

    def open(self) -> IO[bytes]:
        if isinstance(self.data, bytes):
            return io.BytesIO(self.data)
        try:
            return self.data.open("rb")
        except OSError as error:
            raise UserError(f"Cannot read “{self.data}”: {error.strerror}.") from error

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def is_version_of(self, other: "Source") -> bool:
        """By its name, and for text its first line, which is most often the header."""
        with self.open() as ours, other.open() as theirs:
            starts = [each.read(MAX_FIRST_LINE_BYTES) for each in (ours, theirs)]
        texts = (each.removeprefix(BOM_UTF8) * (b"\0" not in each) for each in starts)
        lines = {tuple(each.splitlines()[:1]) for each in texts}
        return self.name == other.name and len(lines) == 1

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(bytes(self.data)).hexdigest()


def total_size(files: Iterable[Source]) -> int:
    return sum(len(each.read()) for each in files)
