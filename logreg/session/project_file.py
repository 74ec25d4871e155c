"""Writes a project as one zip file, and reads it back. See docs/project-file.md."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from logreg.common.errors import UserError
from logreg.common.limits import MB, Limits
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.session.project import DATA, FILE_ROLES, Project
from logreg.session.project_document import (
    DAMAGED,
    INVALID_PART,
    parse_document,
    project_from_document,
    project_to_document,
    to_json_data,
)

SUFFIX = ".logreg"
DOCUMENT_NAME = "logreg-project.json"
MAX_DOCUMENT_BYTES = 5 * MB
# A zip file starts with this signature, in a header that is followed by its first entry's name.
ZIP_SIGNATURE = b"PK"
ZIP_HEADER_BYTES = 30

CANNOT_UNPACK = Note.join(DAMAGED, Note("It cannot be unpacked, and may be cut short."))


def write_project(project: Project) -> bytes:
    """Return a zip file with the project's document, and an entry for each file named by role."""
    document = to_json_data(project_to_document(project))
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(DOCUMENT_NAME, json.dumps(document, indent=1, ensure_ascii=False))
        for role, source in project.files.items():
            archive.writestr(role, source.read())
    return stream.getvalue()


def read_project(source: Source, limits: Limits) -> Project:
    """Read a project file. Raise a `UserError` if it is damaged, too large or too new."""
    with source.open() as stream, _reporting_damage():
        archive = zipfile.ZipFile(stream)
        document_text = _read_entry(archive, DOCUMENT_NAME, MAX_DOCUMENT_BYTES)
        document = parse_document(json.loads(document_text))
        roles = [role for role in FILE_ROLES if role == DATA or role in document.files]
        total_bytes = sum(archive.getinfo(role).file_size for role in roles)
        _check_size(total_bytes, limits.unpacked_bytes)
        contents = {role: _read_entry(archive, role, limits.file_bytes) for role in roles}
    return project_from_document(document, contents)


def project_file_name(data: Source) -> str:
    """Return the name under which to save the project whose table is `data`."""
    return PurePath(data.name).stem + SUFFIX


def is_project_file(source: Source) -> bool:
    """Return whether a file is a project, going by its own name or that of its first zip entry.

    It reads only the start, so that it also recognises a project file that is cut short.
    """
    with source.open() as stream:
        start = stream.read(ZIP_HEADER_BYTES + len(DOCUMENT_NAME))
    has_document = start.startswith(ZIP_SIGNATURE) and start.endswith(DOCUMENT_NAME.encode())
    return has_document or source.name.lower().endswith(SUFFIX)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """Turn the errors that `zipfile` and `json` raise for a damaged file into a `UserError`."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise UserError(CANNOT_UNPACK) from error
    except (KeyError, ValueError, OverflowError) as error:  # a missing entry, bad JSON or offset
        raise UserError(INVALID_PART) from error


def _read_entry(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    """Return one entry of the archive, without ever unpacking more than `max_bytes`."""
    entry = archive.getinfo(name)
    _check_size(entry.file_size, max_bytes)
    # With another method, or a read with no size, zipfile would unpack everything before it
    # checked the stated size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UserError(CANNOT_UNPACK)
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _check_size(size: int, max_bytes: int) -> None:
    """Raise a `UserError` if `size`, in bytes, is over the limit."""
    if size > max_bytes:
        raise UserError(
            "What this project holds is over the limit of {limit:,g} MB.", limit=max_bytes / MB
        )
