"""Makes the link that the Share dialog offers, and describes what that link reveals."""

from dataclasses import dataclass, replace
from html import escape
from urllib.parse import urlencode

from logreg.common.errors import UserError
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.session.browser_state import LinkContent
from logreg.session.guesses import DIGEST_PREFIX_LENGTH
from logreg.session.lessons.custom import AwaitedFile
from logreg.session.project import DATA, TEST, Project
from logreg.session.query_link import IFRAME_PARAMETER, SHARED_PARAMETER, write_query
from logreg.session.session import Session
from logreg.session.shared_link import SharedLink, check_address, write_fragment

# The first bytes of a zip archive (such as .xlsx or .ods) and of .xls. All can hold further tables.
WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class OutgoingLink:
    """The parts of a URL that follow the address of the server."""

    page: str
    query: str
    fragment: str = ""

    def url(self, server_url: str) -> str:
        """Return the whole URL, for the logreg server at `server_url`."""
        # Train is the home page, and a fragment holds its own page.
        path = "" if self.fragment or self.page == "train" else self.page
        return f"{server_url}/{path}?{self.query}{self._fragment_suffix}"

    def iframe_html(self, server_url: str) -> str:
        """Return an <iframe> element that shows this link's Train page inside another page."""
        url = f"{server_url}/?{self.query}&{IFRAME_PARAMETER}=1&embed=true{self._fragment_suffix}"
        size = 'width="100%" height="760" style="border: 0"'
        return f'<iframe src="{escape(url)}" title="Gradient descent" {size}></iframe>'

    @property
    def _fragment_suffix(self) -> str:
        """The fragment with its "#", or "" if there is none."""
        return f"#{self.fragment}" if self.fragment else ""


def find_open_sample(session: Session) -> str | None:
    """Return the sample that equals the open table, even if that came in a project or a link."""
    table = session.project.files[DATA]
    for name, sample in session.samples.items():
        may_match = sample.path is None or sample.path.name == table.name
        if may_match and sample.load().digest == table.digest:
            return name
    return None


def link_content_options(session: Session) -> list[LinkContent]:
    """Return what a link could carry. The first is the default, and never reveals an upload."""
    if find_open_sample(session) is None:
        return list(LinkContent)
    if TEST in session.project.files:
        return [LinkContent.NO_DATA, LinkContent.DATA]
    if _project_to_share(session.project).has_edits or session.project.pinned_models:
        return [LinkContent.DATA, LinkContent.NO_DATA]
    return [LinkContent.NO_DATA]


def make_link(session: Session, content: LinkContent, address: str = "") -> OutgoingLink:
    """Return a link to the open project, or raise a `UserError` if that would be too long.

    `address` is where the data is on the web. It is used only with `LinkContent.ADDRESS`.
    """
    files = session.project.files
    sample = find_open_sample(session)
    project = _project_to_share(session.project)
    if content is LinkContent.NO_DATA:
        project = replace(project.without_edits(), pinned_models=[])
        if not project.lesson.steps:  # a plain query is enough
            query = write_query(sample, project.settings, session.samples)
            return OutgoingLink(project.page, urlencode(query, doseq=True))
        if not sample:
            awaited_file = AwaitedFile(files[DATA].name, files[DATA].digest[:DIGEST_PREFIX_LENGTH])
            project.lesson = replace(project.lesson, awaited_file=awaited_file)
            project = _with_guesses_as_checksums(project, files[DATA])
    elif content is LinkContent.DATA:
        roles = (TEST,) if sample else (DATA, TEST)
        project.files = {role: files[role] for role in roles if role in files}

    if content is LinkContent.ADDRESS:
        check_address(address)
    else:
        address = ""
    digest = files[DATA].digest if sample or address else ""
    fragment = write_fragment(SharedLink(project, sample or "", address, digest))
    if fragment is None:  # the guesses may be what makes it too long
        project = _with_guesses_as_checksums(project, files[DATA])
        fragment = write_fragment(SharedLink(project, sample or "", address, digest))
    if fragment is not None:
        return OutgoingLink(project.page, f"{SHARED_PARAMETER}=1", fragment)
    if DATA in project.files:
        raise UserError(
            "This is too much for a link to hold. Put the file on the web, and choose “The data's "
            "address”."
        )
    raise UserError("This is too much for a link to hold. Save the project, and send that file.")


def describe_link_content(session: Session, content: LinkContent) -> Note:
    """Return a note that tells the user what anyone who has the link will be able to see."""
    project = session.project
    is_sample = find_open_sample(session) is not None
    if content is LinkContent.DATA:
        notes = _describe_link_with_data(project, is_sample)
    elif content is LinkContent.ADDRESS:
        notes = _describe_link_with_address(project)
    else:
        notes = _describe_link_without_data(project, is_sample)

    if project.pinned_models and content is LinkContent.NO_DATA:
        notes.append(Note("It leaves out your pinned models."))
    elif project.pinned_models:
        notes.append(Note("It has your pinned models."))
    if project.lesson.steps:
        notes.append(Note("It opens at your lesson's first step."))
        if not any(step.matches(project.settings) for step in project.lesson.steps):
            notes.append(
                Note(
                    "The settings and edits on screen are in no step, so they are not in the link."
                )
            )
    return Note.join(*notes)


def _describe_link_with_data(project: Project, is_sample: bool) -> list[Note]:
    """Return the sentences that say what a link reveals when it holds the data itself."""
    contents = []
    if not is_sample:
        contents.append("your whole file, even the rows and columns left out")
    if TEST in project.files:
        contents.append("your test file")
    if _project_to_share(project).has_edits:
        contents.append("the points that you drew or changed")
    notes = [
        Note(
            "Whoever has this link has the data: {contents}. It is inside the link, which cannot "
            "be taken back, and no server stores it.",
            contents=" and ".join(contents) or "the sample",
        )
    ]
    if project.files[DATA].read().startswith(WORKBOOK_SIGNATURES):
        notes.append(
            Note(
                "A workbook goes with all of its sheets, hidden ones too. To share one alone, "
                "save it as CSV and upload that."
            )
        )
    return notes


def _describe_link_with_address(project: Project) -> list[Note]:
    """Return the sentences that say what a link reveals when it holds the data's address."""
    if _project_to_share(project).has_edits:
        notes = [Note("Whoever has this link has the data at that address, and your edits.")]
    else:
        notes = [Note("Whoever has this link has the data at that address.")]
    notes.append(
        Note("Their browser fetches it once they agree, so its host must let other sites read it.")
    )
    if TEST in project.files:
        notes.append(Note("For the test file to come too, put the saved project there."))
    return notes


def _describe_link_without_data(project: Project, is_sample: bool) -> list[Note]:
    """Return the sentences that say what a link reveals when it holds none of the user's data."""
    if is_sample:
        notes = [Note("The link opens this sample with your settings.")]
        if _project_to_share(project).has_edits:
            notes.append(Note("It leaves out the points that you drew or changed."))
        if TEST in project.files:
            notes.append(Note("It leaves out your test file."))
        return notes
    if project.lesson.steps:
        return [
            Note(
                "The link holds no rows, but names your file, and may name its columns and levels."
            )
        ]
    return [
        Note(
            "The link holds only the settings that say nothing about your data, so not the target "
            "or the features. It asks for the file."
        )
    ]


def _with_guesses_as_checksums(project: Project, table: Source) -> Project:
    """Return a copy whose guesses are short and reveal nothing, but cannot be restored."""
    checksums = {
        key: None if guesses is None else guesses.as_checksum(table)
        for key, guesses in project.guesses.items()
    }
    return replace(project, guesses=checksums)


def _project_to_share(project: Project) -> Project:
    """Return the part of a project that a link opens, without any files.

    A project with a lesson opens at the first step. One on the Export page opens on Train.
    """
    shared = Project(
        settings=project.settings,
        page=project.page,
        lesson=replace(project.lesson, awaited_file=None),
        pinned_models=project.pinned_models,
        guesses=project.guesses,
    )
    if project.lesson.steps:
        return shared.at_lesson_step(1)
    if project.page == "export":
        shared.page = "train"
    return shared
