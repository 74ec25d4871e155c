"""What has passed between a visit and its browser, and is no part of the visitor's work."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from logreg.session.lessons.custom import CustomStep
from logreg.session.shared_link import SharedLink


@dataclass(eq=False)
class IncomingLink:
    """A link whose project is not yet open: see incoming.py."""

    lesson_step: int = 0  # of its lesson, if the address names one
    digest: str = ""  # of its fragment
    shared_link: SharedLink | None = None
    fetched_file: bytes | None = None
    error: str = ""


@dataclass(eq=False)
class ShareDialogState:
    """The choices in the Share dialog, which are for the open project alone."""

    tab: str | None = None  # None while it is closed
    carries: str = ""
    address: str = ""
    removed_step: tuple[int, CustomStep] | None = None  # the last step to be, and its place


@dataclass(eq=False)
class FormulaDraft:
    """A formula that is being written on Data."""

    name: str = ""
    formula: str = ""
    replaces: bool = False  # as a feature, what it is made from
    edited_column: str | None = None  # the new column that it will change, or "" for the filter


@dataclass(eq=False)
class BrowserState:
    """See live.py, broadcast.py and keeping.py."""

    visit_id: str = field(default_factory=secrets.token_hex)
    last_request: dict[str, Any] = field(default_factory=dict)
    is_waiting_for_answer: bool = (
        False  # for the answer to a request, with a hand on a slider or a point
    )
    last_event_id: int = 0
    last_effective_event_id: int = 0  # the last act that changed anything
    theta_error: tuple[int, str] = (0, "")  # of a typed θ: its act, and why
    wants_replay: bool = False
    pasted_texts: dict[str, str] = field(default_factory=dict)  # in “Check my descent”, by its kind
    pasted_kind: str = "costs"
    shown_fingerprints: tuple[str, str] = ("", "")  # fingerprints of what Train last showed
    resumed_visit_id: str = ""  # the earlier visit whose work has been taken up
    sent_file_digests: set[str] = field(default_factory=set)
    is_in_iframe: bool = False  # it shows Train alone, in another page
    incoming: IncomingLink | None = None
    share_dialog: ShareDialogState = field(default_factory=ShareDialogState)
    draft: FormulaDraft = field(default_factory=FormulaDraft)
    editable_lesson_keys: set[tuple[str, str]] = field(
        default_factory=set
    )  # projects whose lesson it edits
    home: str = ""  # another server, for links to name

    def has_work_of(self, visit: Any) -> bool:
        """Whether the work here is that visit's."""
        return visit in (self.visit_id, self.resumed_visit_id)
