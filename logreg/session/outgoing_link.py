"""The link that the Share dialog gives, and what must be said of it."""

from dataclasses import dataclass, replace
from html import escape
from urllib.parse import urlencode

from logreg.common.errors import UserError
from logreg.session.project import DATA, TEST, Project
from logreg.session.query_link import IFRAME_PARAMETER, SHARED_PARAMETER, write_query
from logreg.session.session import Session
from logreg.session.shared_link import (
    DIGEST_PREFIX_LENGTH,
    SharedLink,
    check_address,
    write_fragment,
)

NOTHING, INSIDE, ELSEWHERE = "nothing", "inside", "elsewhere"  # of the visitor's own data
WORKBOOKS = b"PK\3\4", b"\xd0\xcf\x11\xe0"  # how they start
CARRIES = {NOTHING: "No data", INSIDE: "The data", ELSEWHERE: "The data's address"}


@dataclass(frozen=True)
class OutgoingLink:
    page: str
    query: str
    fragment: str = ""

    def url(self, home: str) -> str:
        page = "" if self.fragment or self.page == "train" else self.page
        return f"{home}/{page}?{self.query}{self._hash}"

    def iframe_html(self, home: str) -> str:
        source = escape(f"{home}/?{self.query}&{IFRAME_PARAMETER}=1&embed=true{self._hash}")
        size = 'width="100%" height="760" style="border: 0"'
        return f'<iframe src="{source}" title="Gradient descent" {size}></iframe>'

    @property
    def _hash(self) -> str:
        return self.fragment and f"#{self.fragment}"


def find_open_sample(visitor: Session) -> str | None:
    """The one that is open, even if it came in a project or a link."""
    source, samples = visitor.project.files[DATA], visitor.samples.items()
    alike = (name for name, each in samples if each.path is None or each.path.name == source.name)
    return next((n for n in alike if visitor.samples[n].load().digest == source.digest), None)


def link_content_options(visitor: Session) -> list[str]:
    """What the link may carry. The first is the default, which never gives an upload away."""
    if find_open_sample(visitor) is None:
        return list(CARRIES)
    if TEST in visitor.project.files:
        return [NOTHING, INSIDE]
    return (
        [INSIDE, NOTHING]
        if _view(visitor.project).has_edits or visitor.project.pinned_models
        else [NOTHING]
    )


def make_link(visitor: Session, carries: str, address: str = "") -> OutgoingLink:
    own, sample = visitor.project, find_open_sample(visitor)
    project, data = _view(own), own.files[DATA]
    if carries == NOTHING:
        project = replace(project.without_edits(), pinned_models=[])
        if not project.lesson.steps:
            query = write_query(sample, project.settings, visitor.samples)
            return OutgoingLink(project.page, urlencode(query, doseq=True))
        if not sample:
            awaited = data.name, data.digest[:DIGEST_PREFIX_LENGTH]
            project.lesson = replace(project.lesson, awaited_file=awaited)
    elif carries == INSIDE:
        roles = (TEST,) if sample else (DATA, TEST)
        project.files = {role: own.files[role] for role in roles if role in own.files}
    else:
        check_address(address)
    address = address if carries == ELSEWHERE else ""
    digest = data.digest if sample or address else ""
    if (fragment := write_fragment(SharedLink(project, sample or "", address, digest))) is None:
        way = "Put the file on the web, and choose “The data's address”."
        if carries != INSIDE or sample:
            way = "Save the project, and send that file."
        raise UserError(f"This is too much for a link to hold. {way}")
    return OutgoingLink(project.page, f"{SHARED_PARAMETER}=1", fragment)


def describe_link_content(visitor: Session, carries: str) -> str:
    """What whoever has the link will have."""
    project, is_sample = visitor.project, find_open_sample(visitor) is not None
    edits, has_test = _view(project).has_edits, TEST in project.files
    if carries == INSIDE:
        parts = ["your whole file, even the rows and columns left out"] * (not is_sample)
        parts += ["your test file"] * has_test + ["the points that you drew or changed"] * edits
        said = (
            f"Whoever has this link has the data: {' and '.join(parts) or 'the sample'}. It is "
            "inside the link, which cannot be taken back, and no server stores it."
        )
        if project.files[DATA].read().startswith(WORKBOOKS):
            said += (
                " A workbook goes with all of its sheets, hidden ones too. To share one alone, "
                "save it as CSV and upload that."
            )
    elif carries == ELSEWHERE:
        said = (
            f"Whoever has this link has the data at that address{', and your edits' * edits}. "
            "Their browser fetches it once they agree, so its host must let other sites read it."
        )
        said += " For the test file to come too, put the saved project there." * has_test
    elif is_sample:
        said = "The link opens this sample with your settings."
        said += " It leaves out the points that you drew or changed." * edits
        said += " It leaves out your test file." * has_test
    elif project.lesson.steps:
        said = "The link holds no rows, but names your file, and may name its columns and levels."
    else:
        said = (
            "The link holds only the settings that say nothing about your data, so not the "
            "target or the features. It asks for the file."
        )
    if project.pinned_models:
        said += f" It {'leaves out' if carries == NOTHING else 'has'} your pinned models."
    if steps := project.lesson.steps:
        said += " It opens at your lesson's first step."
        if not any(step.matches(project.settings) for step in steps):
            said += " The settings and edits on screen are in no step, so they are not in the link."
    return said


def _view(own: Project) -> Project:
    """What a link opens on, without the files. With a lesson, that is its first step."""
    project = Project(
        settings=own.settings,
        page=own.page,
        lesson=replace(own.lesson, awaited_file=None),
        pinned_models=own.pinned_models,
    )
    if own.lesson.steps:
        project.go_to_lesson_step(1)
    elif own.page == "export":
        project.page = "train"
    return project
