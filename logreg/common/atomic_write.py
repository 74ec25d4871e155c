"""Files that are written whole or not at all."""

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
    """A file beside `path` that takes its place once the block has ended well."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as file:
                yield file
            return
        place = path.resolve()
        draft = place.with_name(f".logreg-{secrets.token_hex(4)}.tmp")
        try:
            with draft.open("xb") as file:
                if place.exists():
                    place.open("ab").close()  # renaming would get round its being read-only
                    shutil.copymode(place, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write “{path}”: {error.strerror}.") from error
