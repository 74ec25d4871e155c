"""A visitor's work as their browser keeps it for one tab, and as it comes back: see keeper.js."""

import base64
import zlib
from typing import Any

from logreg.errors import UserError
from logreg.export.project_file import describe, restore
from logreg.limits import MB
from logreg.links import Link
from logreg.project import DATA, Project
from logreg.settings import Settings
from logreg.source import Source
from logreg.ui.visitor import HABITS, LESSON, MOST_UPLOADS, SAMPLE, UPLOAD, Key, Visitor

MOST_LETTERS = 5 * MB  # that browsers keep for a tab
BLOCK_BYTES = MB


def to_keep(visitor: Visitor) -> dict[str, Any]:
    """All of the work, with those of the open project's files that have not yet been sent."""
    shelf: list[dict[str, Any]] = [
        {"key": key, "project": describe(project), "digests": _digests(key, project)}
        for key, project in visitor.shelf.items()
    ]
    digests = _digests(visitor.key, visitor.project)
    own = {digest: visitor.project.files[role] for role, digest in digests.items()}
    files = {digest: _packed(own[digest]) for digest in own.keys() - visitor.files_sent}
    visitor.files_sent |= files.keys()
    work: dict[str, Any] = {
        "visit": visitor.id,
        "shelf": shelf,
        "habits": visitor.habits,
        "tabs": visitor.tabs,
    }
    work |= {"open": list(visitor.shelf).index(visitor.key), "last_key": visitor.last_key}
    return {"work": work, "files": files, "resumed": visitor.resumed}


def resume(visitor: Visitor, kept: Any) -> None:
    """Takes up an earlier visit's work. If this one came by another link, that decides the view."""
    arrival, query = Link(visitor.sample, visitor.settings, tuple(visitor.messages)), visitor.query
    page = visitor.project.page
    try:
        work = kept["work"]
        visitor.resumed = str(work["visit"])
        files = {s.digest: s.read() for each in visitor.shelf.values() for s in each.files.values()}
        files |= _unpacked(kept["files"], visitor)
        entries = work["shelf"][: MOST_UPLOADS + len(visitor.samples) + 3]
        shelf = dict(filter(None, (_entry(each, files, visitor) for each in entries)))
        habits = Settings(**work["habits"])
        tabs = {str(name): tab and str(tab) for name, tab in work["tabs"].items()}
        opened = entries[work["open"]]
        key, names, digests = tuple(opened["key"]), opened["project"]["files"], opened["digests"]
        lost = [names[role] for role, digest in digests.items() if digest not in files]
        last_key = (str(work["last_key"][0]), str(work["last_key"][1]))
        is_there = key in shelf  # a sample may have gone
    except (UserError, LookupError, TypeError, ValueError, AttributeError, zlib.error):
        visitor.messages.append("The work that this browser had kept could not be read.")
        return
    if is_there:
        visitor.key, visitor.last_key = key, last_key
    visitor.shelf = shelf if is_there else shelf | visitor.shelf
    visitor.tabs, visitor.files_sent = tabs, set(kept["files"])
    visitor.habits = {name: getattr(habits, name) for name in HABITS if name in work["habits"]}
    visitor.project.page, visitor.on_screen = page, None
    if visitor.query != query:
        visitor.follow(arrival)
    else:
        visitor.messages += [f"“{name}” was too large for the browser to keep." for name in lost]


def _digests(key: Key, project: Project) -> dict[str, str]:
    """By role. The server has the samples."""
    files = project.files.items()
    return {role: each.digest for role, each in files if role != DATA or key[0] == UPLOAD}


def _entry(entry: Any, files: dict[str, bytes], visitor: Visitor) -> tuple[Key, Project] | None:
    kind, name = map(str, entry["key"])
    own = {role: files[digest] for role, digest in entry["digests"].items() if digest in files}
    project = restore(entry["project"], own)
    if kind in (SAMPLE, LESSON) and name in visitor.samples:
        project.files[DATA] = visitor.samples[name].load()
    elif kind != UPLOAD:
        return None
    return (kind, name), project


def _packed(source: Source) -> str | None:
    """None if it is too large, which for most such files is clear long before their end."""
    packer, packed = zlib.compressobj(), b""
    with source.open() as stream:
        while block := stream.read(BLOCK_BYTES):
            packed += packer.compress(block)
            if len(packed) > MOST_LETTERS * 3 / 4:
                return None
    return base64.b64encode(packed + packer.flush()).decode()


def _unpacked(packed: dict[str, str], visitor: Visitor) -> dict[str, bytes]:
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
