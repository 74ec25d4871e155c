import os
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks import servers

# Some tests stop their server.
CUT_OFF = "ERR_CONNECTION|WebSocket|Client Error: Websocket|when disconnected"

expect.set_options(timeout=40_000)


@pytest.fixture(scope="session")
def browser():
    if servers.CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    with servers.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def server(browser):
    with servers.serve(servers.HOSTED) as started:
        yield started


@pytest.fixture
def visit(browser, server):
    """Opens pages, and fails the test if any logs an error or asks another host for anything."""
    contexts, faults, others = [], [], set()

    def on_console(message):
        # On a deep link Streamlit first looks for its server under the page's own path.
        is_probe = "/_stcore/h" in message.location["url"]
        is_others = any(host in message.text + message.location["url"] for host in others)
        if (
            message.type == "error"
            and not (is_probe or is_others)
            and not re.search(CUT_OFF, message.text)
        ):
            faults.append(message.text)

    def on_request(request):
        url = urlsplit(request.url)
        if (
            url.scheme.startswith("http")
            and url.hostname != "localhost"
            and url.netloc not in others
        ):
            faults.append(request.url)

    def open_page(path="", at=server, other=None, **options):
        """The page may also ask the `other` host, and be refused by it."""
        others.update([other] if other else [])
        usual = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"}
        contexts.append(browser.new_context(**usual | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(40_000)
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", on_request)
        page.goto(f"{at.url}/{path}" if at else path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
