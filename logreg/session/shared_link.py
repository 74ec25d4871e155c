"""A project as the fragment of a link. docs/project-file.md describes the format."""

import base64
import json
import re
import zlib
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from logreg.common.errors import UserError
from logreg.common.limits import MB
from logreg.common.source import Source
from logreg.session.project import DATA, TEST, Project
from logreg.session.project_file import VERSION, project_from_document, project_to_document
from logreg.settings import Settings

MAX_FRAGMENT_LENGTH, MAX_PAYLOAD_BYTES = 60_000, MB  # packed, and unpacked
DIGEST_PREFIX_LENGTH = 12
ASK_AGAIN = "Ask its sender for the whole link, or for a project file."
DAMAGE = (UserError, LookupError, TypeError, ValueError, AttributeError, RecursionError)


@dataclass(frozen=True)
class SharedLink:
    """A project that lacks its data names a sample or an address, or else asks for the file."""

    project: Project
    sample: str = ""
    address: str = ""
    digest: str = ""  # the start of that of the data that it names

    def was_made_for(self, data: Source) -> bool:
        return data.digest.startswith(self.digest)


def write_fragment(parcel: SharedLink) -> str | None:
    """None if it is too large."""
    project, blank = parcel.project, project_to_document(Project())
    files = {role: project.files[role].read() for role in (DATA, TEST) if role in project.files}
    whole = project_to_document(project) | {
        "settings": project.settings.differences_from(Settings()),
        "sizes": {role: len(data) for role, data in files.items()},
        "sample": parcel.sample,
        "address": parcel.address,
        "digest": parcel.digest[:DIGEST_PREFIX_LENGTH],
    }
    document = {n: v for n, v in whole.items() if n == "version" or (v and v != blank.get(n))}
    head = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
    if len(head) + sum(map(len, files.values())) > MAX_PAYLOAD_BYTES:
        return None
    data = b"".join([head, *files.values()])
    # Among long decimals, short repeats are chance, and cost more than they save.
    packers = (zlib.compressobj(strategy=way) for way in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED))
    packed = min((each.compress(data) + each.flush() for each in packers), key=len)
    # It ends in a letter, since chats take a last - or _ for punctuation.
    text = base64.urlsafe_b64encode(packed).decode().rstrip("=") + "A"
    return text if len(text) <= MAX_FRAGMENT_LENGTH else None


def read_fragment(text: str) -> SharedLink:
    head, _, rest = _unpacked(text).partition(b"\n")
    try:
        document = project_to_document(Project()) | json.loads(head)
        if not document["version"] > VERSION:
            return _parcel(document, rest)
    except DAMAGE as error:
        raise _damaged() from error
    raise UserError("This link is from a newer logreg. Upgrade logreg to open it.")


def check_address(address: str) -> None:
    """A name before the host could pass for it, and a password would be given away."""
    if not re.fullmatch(r"https?://[^\s/\\@?#]+([/?#]\S*)?", address, re.IGNORECASE):
        raise UserError(
            "The address must start with https:// or http://, and hold no space, name or password."
        )


def file_name_from_address(address: str) -> str:
    return unquote(urlsplit(address).path.rpartition("/")[2])[-100:] or "data.csv"


def _unpacked(text: str) -> bytes:
    if len(text) > 3 * MAX_FRAGMENT_LENGTH:
        raise _too_large()
    letters = re.sub(r"[^A-Za-z0-9_-]", "", unquote(text))  # mail may have broken it into lines
    unpacker = zlib.decompressobj()
    try:
        packed = base64.urlsafe_b64decode(letters + "A" * (-len(letters) % 4))
        data = unpacker.decompress(packed, MAX_PAYLOAD_BYTES + 1)
    except zlib.error as error:
        raise _damaged() from error
    if len(data) > MAX_PAYLOAD_BYTES:
        raise _too_large()
    if not unpacker.eof:
        raise _damaged()
    return data


def _parcel(document: dict[str, Any], rest: bytes) -> SharedLink:
    files, sizes = {}, document.get("sizes", {})
    for role in (role for role in (DATA, TEST) if role in sizes):
        files[role], rest = rest[: sizes[role]], rest[sizes[role] :]
    names = [str(document.get(name, "")) for name in ("sample", "address", "digest")]
    view = {
        name: document[name]
        for name in ("version", "files", "page", "settings", "lesson", "models")
    }
    parcel = SharedLink(project_from_document(project_to_document(Project()) | view, files), *names)
    if parcel.address:
        check_address(parcel.address)
        file_name_from_address(parcel.address)
    return parcel


def _damaged() -> UserError:
    return UserError(
        f"This link is cut short or damaged, as long ones can be in a chat. {ASK_AGAIN}"
    )


def _too_large() -> UserError:
    return UserError(f"This link holds more than the limit of {MAX_PAYLOAD_BYTES / MB:g} MB.")
