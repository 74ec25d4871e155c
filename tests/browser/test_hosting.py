"""These tests run replicas behind nginx, and check what a server sends and asks for."""

import os
import sys
import urllib.request
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from benchmarks import servers
from logreg.ui.hosting import assets
from tests.browser.actions import (
    click,
    download,
    drag_slider,
    go_to,
    settle,
    start_upload,
    upload,
    wait_for_run,
    widget,
)
from tests.tables import customers

TABLE = customers().drop(columns=["tier", "spend"])
# This server is told to show tracebacks, and its pages fail. If it looks its own address up, it
# creates a file in place of asking the outside service.
FAULTY_SERVER = """
from streamlit import net_util
from streamlit.web import cli
from logreg.ui import sidebar
net_util._make_blocking_http_get = lambda *_, **__: open("{asked}", "w").close()
sidebar.model_controls = lambda *_: {{}}["a secret"]
cli.main(["run", "app.py", "--client.showErrorDetails=full"])
"""
# This server has no slot for a large file.
FULL_SERVER = """
from streamlit.web import cli
from logreg.ui.hosting import scheduler
scheduler.MAX_LARGE_FILE_SESSIONS = 0
cli.main(["run", "app.py"])
"""


def test_a_visitor_carries_on_when_their_replica_stops_and_when_it_is_back(visit, tmp_path):
    if servers.NGINX is None:
        stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
        stop_test("nginx is not installed.")

    def start(stack, port=0):
        """Start a replica, which stops when `stack` is closed."""
        base = {"STREAMLIT_SERVER_BASE_URL_PATH": "stats/logreg"}
        return stack.enter_context(servers.serve(servers.HOSTED, port=port, **base))

    def replica_of(page):
        """Return the port of the replica that serves a page."""
        cookies = page.context.cookies()
        (address,) = (cookie["value"] for cookie in cookies if cookie["name"] == "logreg_replica")
        return int(address.rpartition(":")[2])

    with ExitStack() as first, ExitStack() as second:
        replicas = {start(stack): stack for stack in (first, second)}
        with servers.proxy(*replicas) as front:
            page = wait_for_run(visit("stats/logreg/", server=front))
            other = wait_for_run(visit("stats/logreg", server=front))
            assert {replica_of(page), replica_of(other)} == {replica.port for replica in replicas}
            upload(page, TABLE)
            expect(widget(page, "coefficients")).to_contain_text("income")
            drag_slider(wait_for_run(page), "learning_rate", 0.05)
            page.mouse.up()
            expect(widget(page, "status")).to_contain_text("Unfinished")
            assert download(page, "Save project", tmp_path).read_bytes().startswith(b"PK")

            (stopped,) = (replica for replica in replicas if replica.port == replica_of(page))
            replicas[stopped].close()
            widget(page, "l2").get_by_role("textbox").fill("40")
            page.keyboard.press("Enter")
            page.wait_for_url("**l2=40*")
            assert "learning_rate" in page.url
            expect(widget(page, "coefficients")).to_contain_text("income")

            start(replicas[stopped], stopped.port)
            upload(page, TABLE.rename(columns={"age": "years"}), "other.csv")
            expect(widget(page, "coefficients")).to_contain_text("years")
            go_to(page, "Export")
            assert "years" in download(page, "Model", tmp_path).read_text()
            page.get_by_role("button", name="Share", exact=True).first.click()
            link = page.get_by_role("dialog").locator("code")
            expect(link).to_contain_text(f"{front.url}/stats/logreg/?upload=1")
            page.close()
            other.close()


def test_a_large_file_shows_its_place_in_the_queue_and_can_leave_it(visit):
    with servers.serve([sys.executable, "-c", FULL_SERVER]) as own_server:
        page = wait_for_run(visit(server=own_server))
        start_upload(page, customers(30_000).to_csv().encode(), "large.csv")
        expect(page.get_by_text("You are number 1 in the queue")).to_be_visible()
        click(page, "Cancel")
        expect(page.get_by_role("button", name="Go on")).to_be_visible()
        upload(page, TABLE)
        expect(widget(page, "coefficients")).to_contain_text("income")
        page.close()


def test_a_second_visit_fetches_no_script_again(visit, server):
    page = wait_for_run(visit())
    page.goto(f"{server.url}/?sample=rings")
    fetched = wait_for_run(page).evaluate("""performance.getEntriesByType("resource")
        .filter(entry => entry.name.includes("/scripts/")).map(entry => entry.transferSize)""")
    assert fetched == [0] * len(assets.SCRIPTS)


def test_no_traceback_is_shown_and_no_other_host_is_asked(visit, tmp_path):
    with servers.serve(
        [sys.executable, "-c", FAULTY_SERVER.format(asked=tmp_path / "asked")]
    ) as own_server:
        page = visit(server=own_server)
        expect(page.get_by_test_id("stException")).to_be_visible()
        settle(page)
        assert not any(word in page.inner_text("body") for word in ("secret", "KeyError", ".py"))
        page.close()
        foreign = {"Origin": "https://other.example"}
        request = urllib.request.Request(f"{own_server.url}/_stcore/health", headers=foreign)
        assert urllib.request.urlopen(request).status == 200
    assert not (tmp_path / "asked").exists()
