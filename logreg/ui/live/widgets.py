"""These functions place our widgets on the page. Each kind has a file of its name in static/."""

from collections.abc import Sequence
from typing import Any

from logreg.charts.figure import Figure
from logreg.session.browser_state import IncomingLink
from logreg.settings import KEEP_ZOOM_SETTINGS, SPECS
from logreg.settings.spec import describe_allowed_numbers
from logreg.ui.hosting import assets
from logreg.ui.hosting.session_store import current_session
from logreg.ui.live.channel import last_request_number, project_key
from logreg.ui.live.component import mount


def chart(name: str, label: str, height: int | str, figure: Figure | None = None) -> None:
    """Place a chart that shows `figure`, or if there is none, the scene's figure called `name`.

    `label` is for screen readers. `height` is a number of pixels or a CSS length.
    """
    data = {
        "label": label,
        "height": height,
        "figure": figure,
        "project_key": project_key(),
        # The browser resets the user's zoom whenever this changes.
        "zoom_key": current_session().project.fingerprint(*KEEP_ZOOM_SETTINGS),
    }
    options = {"height": height} if isinstance(height, int) else {}
    _mount_widget("chart", name, data, **options)


def readout(name: str, min_height: int = 0) -> None:
    """Place an area that shows the scene's HTML called `name`. `min_height` is in pixels."""
    _mount_widget("readout", name, {"min_height": min_height, "project_key": project_key()})


def slider(
    name: str, values: Sequence[float], value: float, is_automatic: bool | None = None
) -> None:
    """Place a slider for the setting `name`, which sends its value while it is dragged.

    Args:
        name: The setting's name.
        values: The positions of the slider, in rising order. Other values can be typed.
        value: The value to show.
        is_automatic: Whether `value` was chosen from the data. With None, the slider has no
            "auto" button.
    """
    spec = SPECS[name]
    data = {
        "label": spec.label,
        "help": spec.help,
        "values": list(values),
        "value": value,
        "is_automatic": is_automatic,
        "min": spec.low,
        "max": spec.high,
        "is_integer": spec.type is int,
        "range_message": str(describe_allowed_numbers(spec)),
        "received_request": last_request_number(),
    }
    _mount_widget("slider", name, data)


def replay_controls() -> None:
    """Place the buttons and the timeline that replay the run."""
    _mount_widget("replay-controls", "replay", {})


def toolbar() -> None:
    """Place the buttons that choose what a press on the scatter does."""
    _mount_widget("toolbar", "tools", {"project_key": project_key()})


def theta_input() -> None:
    """Place the text box that shows the weights θ, and in which the user can type their own."""
    _mount_widget("theta-input", "theta", {"project_key": project_key()})


def storage_warning() -> None:
    """Place a warning that appears if the browser has no room to store an uploaded file."""
    _mount_widget("storage-warning", "storage", {})


def new_tab_link(uploader: str = "") -> None:
    """Place a link that appears in an iframe, and opens the same page in its own tab.

    If the link stands beside an `uploader`, which is given by name, it appears only when the
    iframe makes uploads fail.
    """
    data = {"lesson_step": current_session().project.lesson.step_number}
    _mount_widget("new-tab-link", uploader, data, width="stretch" if uploader else "content")


def link_loader(link: IncomingLink) -> None:
    """Place the widget that sends us a shared link's fragment, and fetches any file it names."""
    session = current_session()
    data = {
        "visit": session.browser.visit_id,
        "error": str(link.error or ""),
        "address": link.shared_link.address if link.shared_link else "",
        "upload_url": assets.FETCHED_FILE_URL,
        "max_bytes": session.limits.file_bytes,
    }
    _mount_widget("link-loader", "fragment", data)


def copy_button(name: str, html: str, text: str, in_dialog: bool = False) -> None:
    """Place a button that copies `text`, and `html` unless it is empty, to the clipboard."""
    data = {
        "html": html,
        "text": text,
        "in_dialog": in_dialog,
        "received_request": None if in_dialog else last_request_number(),
    }
    _mount_widget("copy-button", name, data, width="content")


def _mount_widget(kind: str, name: str, data: dict[str, Any], **options: Any) -> None:
    """Mount one of the `WIDGET_CLASSES` of static/main.js. `options` go to Streamlit."""
    mount({"kind": kind, "name": name, **data}, key=f"{kind}-{name}", **options)
