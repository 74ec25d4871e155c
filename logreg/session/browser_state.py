"""A session's temporary state: its exchange with the browser, and half-filled forms.

None of this belongs to a project, so none of it is saved in a project file or a link.
"""

import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from logreg.common.notes import Note
from logreg.session.lessons.custom import CustomStep
from logreg.session.open_projects import ProjectKey
from logreg.session.shared_link import SharedLink


@dataclass(eq=False)
class IncomingLink:
    """A shared link whose project is not open yet. See incoming_link.py.

    Attributes:
        lesson_step: The step of its lesson that the URL asks for, or 0.
        digest: The SHA-256 of its fragment, once the browser has sent that.
        shared_link: What the fragment holds.
        fetched_file: The file that the browser has fetched from the link's address.
        error: Why the link cannot be opened.
    """

    lesson_step: int = 0
    digest: str = ""
    shared_link: SharedLink | None = None
    fetched_file: bytes | None = None
    error: Note | None = None


class ShareTab(StrEnum):
    """The tabs of the Share dialog."""

    LINK = "link"
    QR_CODE = "qr"
    IFRAME = "frame"
    LESSON = "lesson"


class LinkContent(StrEnum):
    """What a link carries of the user's data, in addition to the settings."""

    NO_DATA = "nothing"
    DATA = "inside"
    ADDRESS = "elsewhere"  # the URL from which the recipient's browser can fetch the data


class RemovedStep(NamedTuple):
    """A step that was removed from a lesson, with the index at which to put it back."""

    position: int
    step: CustomStep


@dataclass(eq=False)
class ShareDialogState:
    """The choices in the Share dialog for the open project. `tab` is None while it is closed."""

    tab: ShareTab | None = None
    content: LinkContent | None = None
    address: str = ""
    removed_step: RemovedStep | None = None


@dataclass(eq=False)
class FormulaDraft:
    """A formula that is being written on the Data page.

    Attributes:
        name: The name of the column that it will make.
        formula: Its text so far.
        replaces: Whether the new column replaces its source columns among the features.
        edited_column: The existing column whose formula this is, or "" for the filter. It is None
            for a new formula.
    """

    name: str = ""
    formula: str = ""
    replaces: bool = False
    edited_column: str | None = None


class ThetaError(NamedTuple):
    """Why a typed θ was rejected, and the id of the event that sent it."""

    event_id: int = 0
    message: str = ""


class Fingerprints(NamedTuple):
    """Two hashes of a project, which together tell whether only its run has changed."""

    without_run: str = ""  # leaves out the settings that affect only the run
    with_run: str = ""


@dataclass(eq=False)
class BrowserState:
    """What a session knows about its browser tab. A visit lasts until the tab reloads."""

    # Saving the work in the tab and restoring it: see persistence.py.
    visit_id: str = field(default_factory=secrets.token_hex)
    resumed_visit_id: str = ""  # the earlier visit whose work was restored
    sent_file_digests: set[str] = field(default_factory=set)

    # Requests from the live sliders and charts: see ui/live/ and events.py.
    last_request: dict[str, Any] = field(default_factory=dict)
    is_waiting_for_answer: bool = False  # a request is unanswered, so the next rerun is urgent
    last_event_id: int = 0
    last_effective_event_id: int = 0  # the last event that changed the settings
    theta_error: ThetaError = field(default_factory=ThetaError)
    wants_replay: bool = False
    shown_fingerprints: Fingerprints = field(default_factory=Fingerprints)  # of Train's last scene

    # How the page was opened.
    is_in_iframe: bool = False  # it shows only Train, inside another site's page
    incoming: IncomingLink | None = None

    # Forms and dialogs.
    pasted_texts: dict[str, str] = field(default_factory=dict)  # in "Check my descent", by kind
    pasted_kind: str = "costs"
    draft: FormulaDraft = field(default_factory=FormulaDraft)
    share_dialog: ShareDialogState = field(default_factory=ShareDialogState)
    # The projects whose lesson the user has written or chosen to edit. The editor shows answers.
    editable_lesson_keys: set[ProjectKey] = field(default_factory=set)
    public_server_url: str = ""  # a hosted logreg for links to point to, when this one is local

    def has_work_of(self, visit_id: Any) -> bool:
        """Return whether `visit_id` is this visit, or the earlier one whose work was restored."""
        return visit_id in (self.visit_id, self.resumed_visit_id)

    def clear_forms(self) -> None:
        """Discard what was typed for the open project, because another one is being opened."""
        self.pasted_texts.clear()
        self.draft = FormulaDraft()
        self.share_dialog = ShareDialogState()
