"""A link with a fragment, which only the browser sees, from arrival until its project is open.

static/incoming.js hands the fragment over, and fetches any address that it names.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from logreg.common.errors import UserError
from logreg.common.source import Source
from logreg.session.browser_state import IncomingLink
from logreg.session.open_projects import AWAITING_UPLOAD, LINK_PREFIX, UPLOAD, ProjectKey
from logreg.session.project import DATA, Project
from logreg.session.project_file import is_project_file, read_project
from logreg.session.session import Session
from logreg.session.shared_link import SharedLink, file_name_from_address, read_fragment

CHANGED = "The data has changed since this link was made, so results may differ."


def receive_fragment(visitor: Session, fragment: str) -> None:
    if visitor.browser.incoming is None:
        return
    digest = hashlib.sha256(fragment.encode(errors="replace")).hexdigest()
    incoming = visitor.browser.incoming = IncomingLink(visitor.browser.incoming.lesson_step, digest)
    with _errors_in(incoming):
        parcel = incoming.shared_link = read_fragment(fragment)
        if parcel.sample:
            if parcel.sample not in visitor.samples:
                raise UserError("The link names a sample that this server does not have.")
            _open(visitor, incoming, parcel, Project({DATA: visitor.samples[parcel.sample].load()}))
        elif DATA in parcel.project.files:
            _open(visitor, incoming, parcel, parcel.project)
        elif not parcel.address:
            key = (
                (UPLOAD, LINK_PREFIX + digest)
                if parcel.project.lesson.awaited_file
                else AWAITING_UPLOAD
            )
            _take_up(visitor, key, parcel.project, incoming.lesson_step)


def receive_fetched_file(visitor: Session) -> None:
    incoming = visitor.browser.incoming
    if incoming is None or incoming.shared_link is None or incoming.fetched_file is None:
        return None
    source, incoming.fetched_file = (
        Source(file_name_from_address(incoming.shared_link.address), incoming.fetched_file),
        None,
    )
    with _errors_in(incoming):
        if not is_project_file(source):
            return _open(visitor, incoming, incoming.shared_link, Project({DATA: source}))
        parcel, saved = incoming.shared_link, read_project(source, visitor.limits)
        if not parcel.was_made_for(saved.files[DATA]):  # the link's settings are for other data
            parcel = SharedLink(saved)
        elif not parcel.project.lesson.steps:
            parcel = replace(parcel, project=replace(parcel.project, lesson=saved.lesson))
        return _open(visitor, incoming, parcel, saved)


def _open(visitor: Session, incoming: IncomingLink, parcel: SharedLink, found: Project) -> None:
    """The link's view of the files that were `found`, with any further work that came with them."""
    linked, is_same = parcel.project, parcel.was_made_for(found.files[DATA])
    if not is_same:  # its lines may now be other rows
        linked = linked.without_edits()
    files = {role: each.as_public() for role, each in (found.files | linked.files).items()}
    _take_up(
        visitor,
        (UPLOAD, LINK_PREFIX + incoming.digest[:10] + files[DATA].digest),
        replace(
            found, files=files, settings=linked.settings, page=linked.page, lesson=linked.lesson
        ),
        incoming.lesson_step,
    )
    if not is_same:
        visitor.messages.append(CHANGED + " Its edits are left out." * parcel.project.has_edits)


def _take_up(visitor: Session, key: ProjectKey, linked: Project, step: int) -> None:
    """If it was opened before, the work on it stays, and the link decides the view."""
    visitor.check_room(linked.files.values())
    earlier, view = None if key == AWAITING_UPLOAD else visitor.projects.get(key), replace(linked)
    visitor.open_project(key, project := earlier or linked)
    if earlier and DATA not in earlier.files:  # it has been waiting for its data
        view.settings = earlier.settings
    elif earlier:
        earlier.lesson = earlier.lesson.at_step(view.lesson.step_number)
        visitor.replace_settings(view.settings)
    project.files = linked.files | project.files
    project.settings, project.page = view.settings, view.page
    visitor.needs_page_switch, visitor.browser.incoming = True, None
    if step:
        visitor.go_to_lesson_step(step)


@contextmanager
def _errors_in(incoming: IncomingLink) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        incoming.error = str(error)
