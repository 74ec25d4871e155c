"""Replicas behind nginx, and what a server sends and asks for."""

import os
import sys
import urllib.request
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from benchmarks import servers
from logreg.ui.hosting import assets
from tests.browser.actions import click, download, drag, go_to, part, settle, trained, upload
from tests.tables import customers

TABLE = customers().drop(columns=["tier", "spend"])
# A host that shows tracebacks, a page that fails, and a stand-in for the outside lookup.
FAULTY = """
from streamlit import net_util
from streamlit.web import cli
from logreg.ui import sidebar
net_util._make_blocking_http_get = lambda *_, **__: open("{asked}", "w").close()
sidebar.model_controls = lambda *_: {{}}["a secret"]
cli.main(["run", "app.py", "--client.showErrorDetails=full"])
"""
FULL = """
from streamlit.web import cli
from logreg.ui import scheduler
scheduler.MOST_LARGE = 0
cli.main(["run", "app.py"])
"""


def test_a_visitor_carries_on_when_their_replica_stops_and_when_it_is_back(visit, tmp_path):
    if servers.NGINX is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed.")

    def start(stack, port=0):
        base = {"STREAMLIT_SERVER_BASE_URL_PATH": "stats/logreg"}
        return stack.enter_context(servers.serve(servers.HOSTED, port=port, **base))

    def replica_of(page):
        (cookie,) = (each for each in page.context.cookies() if each["name"] == "logreg_replica")
        return int(cookie["value"].rpartition(":")[2])

    with ExitStack() as first, ExitStack() as second:
        replicas = {start(stack): stack for stack in (first, second)}
        with servers.proxy(*replicas) as front:
            page = trained(visit("stats/logreg/", at=front))
            other = trained(visit("stats/logreg", at=front))
            assert {replica_of(page), replica_of(other)} == {each.port for each in replicas}
            upload(page, TABLE)
            expect(part(page, "coefficients")).to_contain_text("income")
            drag(trained(page), "learning_rate", 0.05)
            page.mouse.up()
            expect(part(page, "status")).to_contain_text("Unfinished")
            assert download(page, "Save project", tmp_path).read_bytes().startswith(b"PK")

            (stopped,) = (each for each in replicas if each.port == replica_of(page))
            replicas[stopped].close()
            part(page, "l2").get_by_role("textbox").fill("40")
            page.keyboard.press("Enter")
            page.wait_for_url("**l2=40*")
            assert "learning_rate" in page.url
            expect(part(page, "coefficients")).to_contain_text("income")

            start(replicas[stopped], stopped.port)
            upload(page, TABLE.rename(columns={"age": "years"}), "other.csv")
            expect(part(page, "coefficients")).to_contain_text("years")
            go_to(page, "Export")
            assert "years" in download(page, "Model", tmp_path).read_text()
            page.get_by_role("button", name="Share", exact=True).first.click()
            link = page.get_by_role("dialog").locator("code")
            expect(link).to_contain_text(f"{front.url}/stats/logreg/?upload=1")
            for each in (page, other):
                each.close()


def test_a_large_file_shows_its_place_in_the_queue_and_can_leave_it(visit):
    with servers.serve([sys.executable, "-c", FULL]) as own:
        page = trained(visit(at=own))
        data = customers(30_000).to_csv().encode()
        file = {"name": "large.csv", "mimeType": "text/csv", "buffer": data}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_text("You are number 1 in the queue")).to_be_visible()
        click(page, "Cancel")
        expect(page.get_by_role("button", name="Go on")).to_be_visible()
        upload(page, TABLE)
        expect(part(page, "coefficients")).to_contain_text("income")
        page.close()


def test_a_second_visit_fetches_no_script_again(visit, server):
    page = trained(visit())
    page.goto(f"{server.url}/?sample=rings")
    fetched = trained(page).evaluate("""performance.getEntriesByType("resource")
        .filter(each => each.name.includes("/scripts/")).map(each => each.transferSize)""")
    assert fetched == [0] * len(assets.SCRIPTS)


def test_no_traceback_is_shown_and_no_other_host_is_asked(visit, tmp_path):
    with servers.serve([sys.executable, "-c", FAULTY.format(asked=tmp_path / "asked")]) as own:
        page = visit(at=own)
        expect(page.get_by_test_id("stException")).to_be_visible()
        settle(page)
        assert not any(word in page.inner_text("body") for word in ("secret", "KeyError", ".py"))
        page.close()
        foreign = {"Origin": "https://other.example"}
        request = urllib.request.Request(f"{own.url}/_stcore/health", headers=foreign)
        assert urllib.request.urlopen(request).status == 200
    assert not (tmp_path / "asked").exists()
