"""Saves a session's work in its browser tab, and restores it after a reload or a server restart.

The server stores nothing on disk. After each change it sends the work to the page's JavaScript,
which puts it in the tab's session storage and offers it to any new session. The JavaScript reads
the keys declared here, and browsers have them stored, so those must not change.
"""

import base64
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, field

from logreg.common.errors import UserError
from logreg.common.limits import MB, Limits
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.session.open_projects import (
    AWAITING_UPLOAD,
    MAX_REMEMBERED_UPLOADS,
    OpenProjects,
    ProjectKey,
    ProjectKind,
)
from logreg.session.project import DATA, Project
from logreg.session.project_document import (
    SettingValues,
    parse_document,
    project_from_document,
    project_to_document,
    settings_from_values,
    to_json_data,
    validate,
)
from logreg.session.query_link import QueryLink
from logreg.session.samples import UNKNOWN_SAMPLE, Sample
from logreg.session.session import NO_ROOM, Session
from logreg.settings import PREFERENCES

# Browsers store about 5 million characters for a tab. Base64 needs 4 characters for every 3 bytes.
MAX_COMPRESSED_BYTES = 5 * MB * 3 // 4
BLOCK_BYTES = MB
# Besides samples and remembered uploads: the open upload, a lesson, and `AWAITING_UPLOAD`.
MAX_OTHER_PROJECTS = 3

UNREADABLE_WORK = Note("The work that this browser had kept could not be read.")


class StoredProject(Struct):
    """One project as the browser stores it.

    Attributes:
        document: Its `ProjectDocument`. This is checked later, so that damage to one project does
            not lose the others.
        digest_by_role: The digests of its uploaded files, under which their contents are stored.
        name_by_digest: What to call each of those files if the browser has no room for it.
    """

    key: ProjectKey
    document: Any = field(name="project")
    digest_by_role: dict[str, str] = field(name="digests")
    name_by_digest: dict[str, str] = field(name="names")


class StoredWork(Struct, kw_only=True):
    """A session as the browser stores it. Each of `projects` is a `StoredProject`."""

    visit_id: str = field(name="visit")
    # This is stored so that the next server does not apply the same event again.
    last_event_id: int = field(default=0, name="last_act")
    is_opening_link: bool = field(default=False, name="awaits_link")
    projects: list[Any] = field(name="shelf")
    open_index: int = field(name="open")
    last_non_lesson_key: ProjectKey = field(name="last_key")
    preferences: SettingValues = field(name="habits")
    tab_by_page: dict[str, str | None] = field(name="tabs")


class BrowserOffer(Struct):
    """What the browser sends to a new session.

    Attributes:
        files: The compressed contents of the stored files, by digest.
        is_return: True after a reload, Back or a lost connection. False if the user typed or
            clicked the URL.
    """

    work: StoredWork
    files: dict[str, str]
    is_return: bool = False


@dataclass(frozen=True)
class _RestoredWork:
    """The checked contents of a `BrowserOffer`.

    Attributes:
        lost_file_names: The open project's files that the browser could not store.
        has_room: False if the files were left out because the server is full.
    """

    offer: BrowserOffer
    projects: OpenProjects
    open_key: ProjectKey
    preferences: SettingValues
    lost_file_names: list[str]
    has_room: bool


def save_for_browser(session: Session) -> dict[str, Any]:
    """Return the message that asks the browser to store the session's work.

    It includes those of the open project's files that have not been sent yet, and marks them sent.
    """
    browser = session.browser
    new_files = {
        source.digest: _compress_file(source)
        for source in session.projects.uploaded_files(session.project_key).values()
        if source.digest not in browser.sent_file_digests
    }
    browser.sent_file_digests |= new_files.keys()
    work = StoredWork(
        visit_id=browser.visit_id,
        last_event_id=browser.last_event_id,
        is_opening_link=browser.incoming is not None,
        projects=[_store_project(session.projects, key) for key in session.projects],
        open_index=list(session.projects).index(session.project_key),
        last_non_lesson_key=session.last_non_lesson_key,
        preferences=session.preferences,
        tab_by_page=session.tab_by_page,
    )
    return {"work": to_json_data(work), "files": new_files, "resumed": browser.resumed_visit_id}


def restore_from_browser(session: Session, message: Any, has_query: bool) -> None:
    """Restore an earlier visit's work from the browser's `message`, or say that it is unreadable.

    If the user typed or clicked this visit's URL, then that URL decides what is shown. `has_query`
    says whether the URL has a query.
    """
    visit_id = _find_visit_id(message)
    if visit_id is not None:
        if session.browser.has_work_of(visit_id):  # the browser repeats it until it hears back
            return
        # Even if the work is damaged, this stops the browser from offering it again.
        session.browser.resumed_visit_id = visit_id
    try:
        restored = _read_offer(validate(message, BrowserOffer), session)
    except UserError:
        session.messages.append(UNREADABLE_WORK)
        return

    # So far the session shows what the URL asked for, which the restored work is about to replace.
    url_link = QueryLink(session.sample_name, session.settings, tuple(session.messages))
    url_query = session.url_query
    url_key = session.project_key
    url_page = session.project.page
    _install_work(session, restored)
    if session.browser.is_in_iframe:  # its URL never changes, and was applied on the first visit
        if not restored.offer.work.is_opening_link:
            session.browser.incoming = None
    elif session.browser.incoming:  # the shared link is about to open its own project
        return
    elif not restored.offer.is_return and (not has_query or session.url_query != url_query):
        session.project.page = url_page
        if has_query:
            session.open_query_link(url_link)
        else:
            session.open_by_key(url_key)

    if session.project_key == restored.open_key:
        session.messages += [
            Note("“{name}” was too large for the browser to keep.", name=name)
            for name in restored.lost_file_names
        ]
    if not restored.has_room:
        session.messages.append(NO_ROOM)


def _store_project(projects: OpenProjects, key: ProjectKey) -> StoredProject:
    """Return the project at `key` in the form in which the browser stores it."""
    digests = {role: source.digest for role, source in projects.uploaded_files(key).items()}
    return StoredProject(
        key=key,
        document=project_to_document(projects[key]),
        digest_by_role=digests,
        name_by_digest={
            digest: projects.upload_name(key, role) for role, digest in digests.items()
        },
    )


def _find_visit_id(message: Any) -> str | None:
    """Return the visit whose work is in an unchecked message, or None if it names none."""
    match message:
        case {"work": {"visit": visit_id}}:
            return str(visit_id)
    return None


def _read_offer(offer: BrowserOffer, session: Session) -> _RestoredWork:
    """Rebuild the offered projects without changing `session`. Raise a `UserError` if damaged."""
    contents = {
        source.digest: source.read()
        for project in session.projects.values()
        for source in project.files.values()
    }
    offered_contents = _decompress_files(offer.files, session.limits)
    available_digests = contents.keys() | offered_contents.keys()
    has_room = session.has_room([Source("", data) for data in offered_contents.values()])
    if has_room:
        contents |= offered_contents

    max_projects = MAX_REMEMBERED_UPLOADS + len(session.samples) + MAX_OTHER_PROJECTS
    entries = offer.work.projects[:max_projects]
    if not 0 <= offer.work.open_index < len(entries):
        raise UserError(UNREADABLE_WORK)
    open_entry = validate(entries[offer.work.open_index], StoredProject)
    projects = OpenProjects()
    for entry in entries:
        with suppress(UserError):  # one damaged project does not lose the others
            stored = validate(entry, StoredProject)
            projects[stored.key] = _restore_project(stored, contents, session.samples)

    preferences = settings_from_values(offer.work.preferences)
    return _RestoredWork(
        offer=offer,
        projects=projects,
        open_key=open_entry.key,
        preferences=preferences.values_of(
            name for name in PREFERENCES if name in offer.work.preferences
        ),
        lost_file_names=[
            name
            for digest, name in open_entry.name_by_digest.items()
            if digest not in available_digests
        ],
        has_room=has_room,
    )


def _restore_project(
    stored: StoredProject, contents: dict[str, bytes], samples: dict[str, Sample]
) -> Project:
    """Rebuild a project with those of its files that are in `contents`, by digest.

    Raise a `UserError` if it is damaged, or if it is for a sample that the server no longer has.
    """
    contents_by_role = {
        role: contents[digest]
        for role, digest in stored.digest_by_role.items()
        if digest in contents
    }
    project = project_from_document(parse_document(stored.document), contents_by_role)
    if stored.key.kind is not ProjectKind.UPLOAD:
        if stored.key.name not in samples:
            raise UserError(UNKNOWN_SAMPLE)
        project.files[DATA] = samples[stored.key.name].load()
    return project


def _install_work(session: Session, restored: _RestoredWork) -> None:
    """Put the restored work in the session, beside the project that this visit's URL opened."""
    work = restored.offer.work
    session.preferences = restored.preferences
    session.tab_by_page = {page: tab or None for page, tab in work.tab_by_page.items()}
    session.browser.last_event_id = work.last_event_id
    session.browser.sent_file_digests = set(restored.offer.files)

    projects = restored.projects
    open_key = restored.open_key if restored.open_key in projects else session.project_key
    # An empty project that waits for an upload is needed only if there is nothing else to open.
    if session.project_key != AWAITING_UPLOAD or open_key == AWAITING_UPLOAD:
        projects.setdefault(session.project_key, session.project)
    session.restore_projects(projects, open_key, work.last_non_lesson_key)


def _compress_file(source: Source) -> str | None:
    """Return a file compressed and in base64, or None if it is too large for the browser.

    It works in blocks, so that it can give up on a huge file early.
    """
    compressor = zlib.compressobj()
    compressed = b""
    with source.open() as stream:
        while block := stream.read(BLOCK_BYTES):
            compressed += compressor.compress(block)
            if len(compressed) > MAX_COMPRESSED_BYTES:
                return None
    return base64.b64encode(compressed + compressor.flush()).decode()


def _decompress_files(compressed_by_digest: dict[str, str], limits: Limits) -> dict[str, bytes]:
    """Return the contents of stored files by digest, without any that are cut short or too large.

    Raise a `UserError` if one cannot be decoded.
    """
    contents = {}
    bytes_left = limits.unpacked_bytes
    for digest, text in compressed_by_digest.items():
        # A file that is somewhat over the limit is restored, so that it gets its usual message.
        max_bytes = min(bytes_left, 2 * limits.file_bytes)
        decompressor = zlib.decompressobj()
        try:
            data = decompressor.decompress(base64.b64decode(text), max_bytes + 1)
        except (ValueError, zlib.error) as error:
            raise UserError(UNREADABLE_WORK) from error
        if decompressor.eof and len(data) <= max_bytes:
            contents[digest] = data
        bytes_left -= len(data)
        if bytes_left <= 0:
            break
    return contents
