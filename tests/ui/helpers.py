"""Runs the dashboard in Streamlit's `AppTest`, and reads what a page shows."""

import html
import json
import re

from streamlit.testing.v1 import AppTest

from logreg.common.paths import DASHBOARD_DIR
from logreg.ui.hosting import session_store

SCRIPT = "from logreg.ui.page import navigate; navigate()"
TABS = {
    "train": ["cost", "landscape", "maths", "check", "rates", "race", "compare", "bias", "path"],
    "data": ["columns", "formulas", "table", "charts"],
    "evaluate": ["scores", "mistakes", "folds"],
    "explain": ["effects", "paper", "curves", "checks", "models"],
    "predict": ["case", "rows"],
    "export": ["files", "formula", "call"],
}


def open_app(page="train", **query):
    """Return the app after a user has opened this page with this query."""
    app = AppTest.from_string(SCRIPT, default_timeout=120)
    app.query_params.update({"iterations": "50"} | query)
    return assert_no_exception(switch_page(app, page).run())


def switch_page(app, page):
    """Go to another page. The caller must then run the app."""
    return app.switch_page(DASHBOARD_DIR / "pages" / f"{page}.py")


def assert_no_exception(app):
    """Assert that the last run raised no exception, and return the app."""
    assert not app.exception
    return app


def page_text(app):
    """Return the text of all HTML elements on the page, without their tags."""
    bodies = (element.proto.body for element in app.get("html"))
    markup = " ".join(body for body in bodies if "<style>" not in body)
    return html.unescape(re.sub("<[^>]+>", " ", markup))


def error_banners(app):
    """Return the HTML of each error banner."""
    return [
        element.proto.body for element in app.get("html") if 'role="alert"' in element.proto.body
    ]


def sent_scene(app):
    """Return the scene that the page sent to the browser."""
    parts = [json.loads(element.proto.json) for element in app.get("bidi_component")]
    messages = (json.loads(part["json"]) for part in parts if "json" in part)
    return next(message for message in messages if "serial" in message)


def upload(app, data, name="mine.csv", label="Upload"):
    """Upload a file through the uploader whose label starts with `label`."""
    (uploader,) = (widget for widget in app.file_uploader if widget.label.startswith(label))
    return assert_no_exception(uploader.set_value((name, data, "text/csv")).run())


def click(app, label):
    """Click the first button whose label starts with `label`."""
    return assert_no_exception(
        next(widget for widget in app.button if widget.label.startswith(label)).click().run()
    )


def session_of(app):
    """Return the app's session."""
    return session_store.sessions[app.session_state.token]


def settings_of(app):
    """Return the settings of the app's open project."""
    return session_of(app).settings
