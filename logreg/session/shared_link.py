"""Packs a project into the fragment of a URL (the part after "#"), and unpacks it.

The fragment is a zlib stream in URL-safe base64. It unpacks to a payload: one line of JSON, and
then the bytes of any files. docs/project-file.md describes the format.
"""

import base64
import json
import re
import zlib
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta, Struct

from logreg.common.errors import UserError
from logreg.common.limits import MB
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.session.guesses import DIGEST_PREFIX_LENGTH
from logreg.session.project import DATA, MAX_PINS, PAGES, TEST, Project
from logreg.session.project_document import (
    VERSION,
    GuessesByStep,
    LessonRecord,
    PageName,
    SettingValues,
    check_is_strict_json,
    project_from_document,
    project_to_document,
    to_json_data,
    validate,
)
from logreg.settings import Settings

MAX_FRAGMENT_LENGTH = 60_000
MAX_PAYLOAD_BYTES = MB
MAX_FILE_NAME_LENGTH = 100
# On its way, each character of a fragment may have become an escape such as %2D.
PERCENT_ESCAPE_LENGTH = 3
# The files that a link can hold, in the order in which they follow the JSON.
LINKED_ROLES = (DATA, TEST)

DAMAGED_LINK = Note(
    "This link is cut short or damaged, as long ones can be in a chat. Ask its sender for the "
    "whole link, or for a project file."
)
OVERSIZED_LINK = Note(
    "This link holds more than the limit of {limit:g} MB.", limit=MAX_PAYLOAD_BYTES / MB
)


@dataclass(frozen=True)
class SharedLink:
    """What a shared link holds.

    If the project lacks its table, then `sample` or the web `address` says where that is, and
    `digest` is the start of its SHA-256. With neither, the user is asked to upload it.
    """

    project: Project
    sample: str = ""
    address: str = ""
    digest: str = ""

    def was_made_for(self, data: Source) -> bool:
        """Return whether `data` has the link's digest. This is true if the link has none."""
        return data.digest.startswith(self.digest)


class LinkHeader(Struct):
    """The key that the JSON in every version of a link has, including future ones."""

    version: Annotated[int, Meta(ge=1)] = VERSION


class LinkDocument(LinkHeader):
    """The JSON in a link: part of a `ProjectDocument`, and where to find the files.

    `sizes` gives the length in bytes of each file that follows the JSON, by role.
    """

    files: dict[str, str] = {}
    page: PageName = PAGES[0]
    settings: SettingValues = {}
    lesson: LessonRecord = msgspec.field(default_factory=LessonRecord.empty)
    models: Annotated[list[SettingValues], Meta(max_length=MAX_PINS)] = []
    guesses: GuessesByStep | None = None
    sizes: dict[str, int] = {}
    sample: str = ""
    address: str = ""
    digest: str = ""


def write_fragment(link: SharedLink) -> str | None:
    """Return the URL fragment that holds `link`, or None if it would be too large."""
    files = link.project.files
    contents = {role: files[role].read() for role in LINKED_ROLES if role in files}
    json_line = _write_json_line(link, {role: len(data) for role, data in contents.items()})
    if len(json_line) + sum(map(len, contents.values())) > MAX_PAYLOAD_BYTES:
        return None
    compressed = _compress(b"".join([json_line, *contents.values()]))
    # It ends in a letter, because chat programs take a final - or _ for punctuation.
    fragment = base64.urlsafe_b64encode(compressed).decode().rstrip("=") + "A"
    return fragment if len(fragment) <= MAX_FRAGMENT_LENGTH else None


def read_fragment(fragment: str) -> SharedLink:
    """Unpack a URL fragment. Raise a `UserError` if it is damaged, too large or too new."""
    json_line, _, file_bytes = _decode_payload(fragment).partition(b"\n")
    try:
        data = json.loads(json_line)
        if validate(data, LinkHeader).version <= VERSION:
            check_is_strict_json(data)
            return _link_from_document(validate(data, LinkDocument), file_bytes)
    except (UserError, ValueError, RecursionError) as error:
        raise UserError(DAMAGED_LINK) from error
    raise UserError("This link is from a newer logreg. Upgrade logreg to open it.")


def check_address(address: str) -> None:
    """Raise a `UserError` unless `address` is an HTTP(S) URL with no user name or password.

    A user name could be mistaken for the host, and a password would be revealed by the link.
    """
    if not re.fullmatch(r"https?://[^\s/\\@?#]+([/?#]\S*)?", address, re.IGNORECASE):
        raise UserError(
            "The address must start with https:// or http://, and hold no space, name or password."
        )


def file_name_from_address(address: str) -> str:
    """Return a name for the file at a URL: the last part of its path, or else "data.csv"."""
    last_part = urlsplit(address).path.rpartition("/")[2]
    return unquote(last_part)[-MAX_FILE_NAME_LENGTH:] or "data.csv"


def _write_json_line(link: SharedLink, sizes: dict[str, int]) -> bytes:
    """Return the payload's first line. For brevity, it omits keys and settings at their default."""
    project_document = project_to_document(link.project)
    document = LinkDocument(
        files=project_document.files,
        page=project_document.page,
        settings=link.project.settings.differences_from(Settings()),
        lesson=project_document.lesson,
        models=project_document.models,
        guesses=project_document.guesses,
        sizes=sizes,
        sample=link.sample,
        address=link.address,
        digest=link.digest[:DIGEST_PREFIX_LENGTH],
    )
    defaults = to_json_data(LinkDocument())
    data = {
        key: value
        for key, value in to_json_data(document).items()
        if key == "version" or value != defaults[key]
    }
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def _compress(payload: bytes) -> bytes:
    """Compress with two zlib strategies, and return the shorter result.

    The filtered strategy suits long decimals, whose short repeats cost more than they save.
    """
    results = []
    for strategy in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED):
        compressor = zlib.compressobj(strategy=strategy)
        results.append(compressor.compress(payload) + compressor.flush())
    return min(results, key=len)


def _decode_payload(fragment: str) -> bytes:
    """Decode and decompress a fragment, without ever unpacking more than the size limit."""
    if len(fragment) > PERCENT_ESCAPE_LENGTH * MAX_FRAGMENT_LENGTH:
        raise UserError(OVERSIZED_LINK)
    # An email program may have broken it into lines.
    text = re.sub(r"[^A-Za-z0-9_-]", "", unquote(fragment))
    padding = "A" * (-len(text) % 4)  # base64 is decoded in groups of four characters
    decompressor = zlib.decompressobj()
    try:
        compressed = base64.urlsafe_b64decode(text + padding)
        payload = decompressor.decompress(compressed, MAX_PAYLOAD_BYTES + 1)
    except zlib.error as error:
        raise UserError(DAMAGED_LINK) from error
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise UserError(OVERSIZED_LINK)
    if not decompressor.eof:
        raise UserError(DAMAGED_LINK)
    return payload


def _link_from_document(document: LinkDocument, file_bytes: bytes) -> SharedLink:
    """Build a link from its JSON and from `file_bytes`, which holds its files one after another."""
    contents = {}
    for role in LINKED_ROLES:
        if role in document.sizes:
            size = document.sizes[role]
            contents[role] = file_bytes[:size]
            file_bytes = file_bytes[size:]
    if document.address:
        check_address(document.address)
        file_name_from_address(document.address)  # only to check that it can be parsed
    project_document = msgspec.structs.replace(
        project_to_document(Project()),
        files=document.files,
        page=document.page,
        settings=document.settings,
        lesson=document.lesson,
        models=document.models,
        guesses=document.guesses,
    )
    project = project_from_document(project_document, contents)
    return SharedLink(project, document.sample, document.address, document.digest)
