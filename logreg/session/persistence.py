"""A visitor's work as their browser keeps it for one tab, and as it comes back: see keeper.js."""

import base64
import zlib
from contextlib import suppress
from typing import Any

from logreg.common.errors import UserError
from logreg.common.limits import MB
from logreg.common.source import Source
from logreg.session.open_projects import (
    AWAITING_UPLOAD,
    MAX_UPLOADS,
    UPLOAD,
    OpenProjects,
    ProjectKey,
)
from logreg.session.project import DATA, Project
from logreg.session.project_file import project_from_document, project_to_document
from logreg.session.query_link import QueryLink
from logreg.session.session import HABITS, NO_ROOM, Session
from logreg.settings import Settings

MOST_LETTERS = 5 * MB  # that browsers keep for a tab
BLOCK_BYTES = MB
DAMAGE = (UserError, LookupError, TypeError, ValueError, AttributeError, zlib.error)


def save_for_browser(visitor: Session) -> dict[str, Any]:
    """All of the work, with those of the open project's files that have not yet been sent."""
    browser, own = visitor.browser, visitor.projects.uploaded_files(visitor.project_key).values()
    files = {
        each.digest: _packed(each) for each in own if each.digest not in browser.sent_file_digests
    }
    browser.sent_file_digests |= files.keys()
    work = {
        "visit": browser.visit_id,
        "last_act": browser.last_event_id,  # so that the next server does not do it again
        "awaits_link": browser.incoming is not None,
        "shelf": [_shelved(visitor, key) for key in visitor.projects],
        "open": list(visitor.projects).index(visitor.project_key),
        "last_key": visitor.last_non_lesson_key,
        "habits": visitor.preferences,
        "tabs": visitor.tab_by_page,
    }
    return {"work": work, "files": files, "resumed": browser.resumed_visit_id}


def restore_from_browser(visitor: Session, kept: Any, has_link: bool) -> None:
    """Takes up an earlier visit's work. A link that was followed since decides the view."""
    arrival = QueryLink(visitor.sample_name, visitor.settings, tuple(visitor.messages))
    query, first, page = visitor.url_query, visitor.project_key, visitor.project.page
    try:
        work = kept["work"]
        if visitor.browser.has_work_of(work["visit"]):  # the browser offers it until it hears back
            return
        visitor.browser.resumed_visit_id = str(work["visit"])
        files = {
            s.digest: s.read() for each in visitor.projects.values() for s in each.files.values()
        }
        brought = _unpacked(kept["files"], visitor)
        has_room = visitor.has_room([Source("", each) for each in brought.values()])
        files |= brought if has_room else {}
        entries = work["shelf"][: 2 * MAX_UPLOADS + len(visitor.samples) + 3]
        shelf = OpenProjects(filter(None, (_entry(each, files, visitor) for each in entries)))
        checked = Settings(**work["habits"])
        habits = {name: getattr(checked, name) for name in HABITS if name in work["habits"]}
        tabs = {str(name): str(tab) if tab else None for name, tab in work["tabs"].items()}
        opened, last_key = entries[work["open"]], _key(work["last_key"])
        key = _key(opened["key"])
        visitor.browser.last_event_id = int(work.get("last_act", 0))
        lost = [name for digest, name in opened["names"].items() if digest not in files | brought]
    except DAMAGE:
        visitor.messages.append("The work that this browser had kept could not be read.")
        return
    visitor.preferences, visitor.tab_by_page, visitor.browser.sent_file_digests = (
        habits,
        tabs,
        set(kept["files"]),
    )
    if first not in shelf and (first != AWAITING_UPLOAD or key not in shelf):
        shelf[first] = visitor.project
    visitor.projects, visitor.project_key, visitor.last_non_lesson_key = (
        shelf,
        key if key in shelf else first,
        last_key,
    )
    if visitor.browser.is_in_iframe:  # its address stays the same, and has had its say
        if not work.get("awaits_link"):
            visitor.browser.incoming = None
    elif visitor.browser.incoming:
        return
    elif not kept.get("is_return") and (not has_link or visitor.url_query != query):
        visitor.project.page = page
        if has_link:
            visitor.open_query_link(arrival)
        else:
            visitor.open_by_key(first)
    if visitor.project_key == key:
        visitor.messages += [f"“{name}” was too large for the browser to keep." for name in lost]
    visitor.messages += [NO_ROOM] * (not has_room)


def _shelved(visitor: Session, key: ProjectKey) -> dict[str, Any]:
    digests = {role: each.digest for role, each in visitor.projects.uploaded_files(key).items()}
    names = {digest: visitor.projects.upload_name(key, role) for role, digest in digests.items()}
    return {
        "key": key,
        "project": project_to_document(visitor.projects[key]),
        "digests": digests,
        "names": names,
    }


def _key(parts: Any) -> ProjectKey:
    kind, name = map(str, parts)
    return kind, name


def _entry(
    entry: Any, files: dict[str, bytes], visitor: Session
) -> tuple[ProjectKey, Project] | None:
    """None if it is damaged, or its sample has gone."""
    with suppress(*DAMAGE):
        key = _key(entry["key"])
        own = {role: files[digest] for role, digest in entry["digests"].items() if digest in files}
        project = project_from_document(entry["project"], own)
        if key[0] != UPLOAD:
            project.files[DATA] = visitor.samples[key[1]].load()
        return key, project
    return None


def _packed(source: Source) -> str | None:
    """None if it is too large, which for most such files is clear long before their end."""
    packer, packed = zlib.compressobj(), b""
    with source.open() as stream:
        while block := stream.read(BLOCK_BYTES):
            packed += packer.compress(block)
            if len(packed) > MOST_LETTERS * 3 / 4:
                return None
    return base64.b64encode(packed + packer.flush()).decode()


def _unpacked(packed: dict[str, str], visitor: Session) -> dict[str, bytes]:
    files, room = {}, visitor.limits.unpacked_bytes
    for digest, text in packed.items():
        unpacker, most = zlib.decompressobj(), min(room, 2 * visitor.limits.file_bytes)
        data = unpacker.decompress(base64.b64decode(text), most + 1)
        room -= len(data)
        if unpacker.eof and len(data) <= most:
            files[digest] = data
        if room <= 0:
            break
    return files
