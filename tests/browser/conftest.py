"""These fixtures start the dashboard and Chromium, and open pages for the browser tests."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks import servers

TIMEOUT_MS = 40_000
SETTLE_SCRIPT = Path(__file__).with_name("settle.js")
DEFAULT_CONTEXT = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"}
# Some tests stop their server, so the browser may log these errors.
DISCONNECTION_ERRORS = "ERR_CONNECTION|WebSocket|Client Error: Websocket|when disconnected"

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="session")
def browser():
    """Start Chromium. Without it the tests are skipped, except in CI, where they fail."""
    if servers.CHROMIUM is None:
        stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
        stop_test("Chromium is not installed.")
    with servers.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def server(browser):
    """Start a dashboard with the limits of a shared server."""
    with servers.serve(servers.HOSTED) as started:
        yield started


@pytest.fixture
def visit(browser, server):
    """Give a function that opens a page as a new user.

    The test fails if any such page logs an error, or asks another host for anything.
    """
    contexts = []
    faults = []
    allowed_hosts = set()

    def on_console(message):
        source_url = message.location["url"]
        # On a deep link, Streamlit first looks for its server under the page's own path.
        is_server_probe = "/_stcore/h" in source_url
        is_about_allowed_host = any(host in message.text + source_url for host in allowed_hosts)
        is_disconnection = re.search(DISCONNECTION_ERRORS, message.text)
        is_expected = is_server_probe or is_about_allowed_host or is_disconnection
        if message.type == "error" and not is_expected:
            faults.append(message.text)

    def on_request(request):
        url = urlsplit(request.url)
        is_allowed = url.hostname == "localhost" or url.netloc in allowed_hosts
        if url.scheme.startswith("http") and not is_allowed:
            faults.append(request.url)

    def open_page(path="", server=server, allowed_host=None, **context_options):
        """Open `path` on `server`. With `server=None`, `path` is a whole URL.

        The page may also send requests to `allowed_host`, and be refused by it.
        """
        if allowed_host:
            allowed_hosts.add(allowed_host)
        context = browser.new_context(**DEFAULT_CONTEXT | context_options)
        context.add_init_script(path=SETTLE_SCRIPT)
        contexts.append(context)
        page = context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", on_request)
        page.goto(f"{server.url}/{path}" if server else path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
