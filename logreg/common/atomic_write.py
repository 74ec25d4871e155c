"""Writes a file completely or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from logreg.common.errors import UserError


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file, which replaces `path` only if the block ends without an error."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as file:
                yield file
            return
        destination = path.resolve()
        temporary = destination.with_name(f".logreg-{secrets.token_hex(4)}.tmp")
        try:
            with temporary.open("xb") as file:
                if destination.exists():
                    # Fail on a read-only file, which renaming would otherwise replace.
                    destination.open("ab").close()
                    shutil.copymode(destination, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(destination)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            "Cannot write “{path}”: {reason}.", path=path, reason=error.strerror
        ) from error
