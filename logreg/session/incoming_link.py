"""Opens the project in a shared link, with the help of the browser.

A URL's fragment is never sent to the server, so the page's JavaScript hands it over. If the link
gives the address of its data, the browser then fetches that file and hands it over too.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from logreg.common.errors import UserError
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.session.browser_state import IncomingLink
from logreg.session.open_projects import AWAITING_UPLOAD, LINK_PREFIX, ProjectKey, ProjectKind
from logreg.session.project import DATA, Project
from logreg.session.project_file import is_project_file, read_project
from logreg.session.samples import UNKNOWN_SAMPLE
from logreg.session.session import Session
from logreg.session.shared_link import SharedLink, file_name_from_address, read_fragment

# How much of the fragment's digest goes before the table's digest in a project's key.
KEY_DIGEST_LENGTH = 10
DATA_CHANGED = Note("The data has changed since this link was made, so results may differ.")


def receive_fragment(session: Session, fragment: str) -> None:
    """Open the link in `fragment`, unless the browser must fetch its data first.

    Any error is stored in `session.browser.incoming`.
    """
    if session.browser.incoming is None:
        return
    digest = hashlib.sha256(fragment.encode(errors="replace")).hexdigest()
    incoming = IncomingLink(session.browser.incoming.lesson_step, digest)
    session.browser.incoming = incoming
    with _storing_errors(incoming):
        link = incoming.shared_link = read_fragment(fragment)
        if link.sample:
            if link.sample not in session.samples:
                raise UserError(UNKNOWN_SAMPLE)
            sample_project = Project(files={DATA: session.samples[link.sample].load()})
            _open_with_data(session, incoming, link, sample_project)
        elif DATA in link.project.files:
            _open_with_data(session, incoming, link, link.project)
        elif not link.address:  # the user must upload the table
            key = AWAITING_UPLOAD
            if link.project.lesson.awaited_file:
                key = ProjectKey(ProjectKind.UPLOAD, LINK_PREFIX + digest)
            _open_linked_project(session, key, link.project, incoming.lesson_step)


def receive_fetched_file(session: Session) -> None:
    """Open the waiting link with the table or project file that the browser fetched for it."""
    incoming = session.browser.incoming
    if incoming is None or incoming.shared_link is None or incoming.fetched_file is None:
        return
    link = incoming.shared_link
    source = Source(file_name_from_address(link.address), incoming.fetched_file)
    incoming.fetched_file = None
    with _storing_errors(incoming):
        if not is_project_file(source):
            _open_with_data(session, incoming, link, Project(files={DATA: source}))
            return
        saved = read_project(source, session.limits)
        if not link.was_made_for(saved.files[DATA]):  # the link's settings are for other data
            link = SharedLink(saved)
        elif not link.project.lesson.steps:
            link = replace(link, project=replace(link.project, lesson=saved.lesson))
        _open_with_data(session, incoming, link, saved)


def _open_with_data(
    session: Session, incoming: IncomingLink, link: SharedLink, data_project: Project
) -> None:
    """Open `data_project`, which has the table, with all else that the link holds."""
    is_same_data = link.was_made_for(data_project.files[DATA])
    # In other data, the line numbers of the edits may be other rows.
    linked = link.project if is_same_data else link.project.without_edits()
    all_files = data_project.files | linked.files
    project = replace(
        data_project,
        files={role: source.as_public() for role, source in all_files.items()},
        settings=linked.settings,
        page=linked.page,
        lesson=linked.lesson,
        pinned_models=linked.pinned_models or data_project.pinned_models,
        guesses={**data_project.guesses, **linked.guesses},
    )
    name = LINK_PREFIX + incoming.digest[:KEY_DIGEST_LENGTH] + project.files[DATA].digest
    key = ProjectKey(ProjectKind.UPLOAD, name)
    _open_linked_project(session, key, project, incoming.lesson_step)
    if not is_same_data and link.project.has_edits:
        session.messages.append(Note.join(DATA_CHANGED, Note("Its edits are left out.")))
    elif not is_same_data:
        session.messages.append(DATA_CHANGED)


def _open_linked_project(
    session: Session, key: ProjectKey, linked: Project, lesson_step: int
) -> None:
    """Open a link's project, at `lesson_step` of its lesson unless that is 0.

    If the link was opened before, the work done on it stays. Its settings go back to the link's, as
    a change that can be undone, unless that work was only waiting for its data.
    """
    session.check_room(linked.files.values())
    earlier = None if key == AWAITING_UPLOAD else session.projects.get(key)
    if earlier is None:
        session.open_project(key, linked, linked.view)
    else:
        session.open_project(key, earlier)
        if DATA in earlier.files:
            earlier.lesson = earlier.lesson.at_step(linked.lesson.step_number)
            earlier.guesses = {**earlier.guesses, **linked.guesses}
            session.replace_settings(linked.settings)
        earlier.files = linked.files | earlier.files
        earlier.page = linked.page
        session.needs_page_switch = True
    session.browser.incoming = None
    if lesson_step:
        session.go_to_lesson_step(lesson_step)


@contextmanager
def _storing_errors(incoming: IncomingLink) -> Iterator[None]:
    """Catch any `UserError` in the block, and store its message as the link's error."""
    try:
        yield
    except UserError as error:
        incoming.error = error.message
