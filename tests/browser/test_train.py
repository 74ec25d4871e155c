import re
import time

import pytest
from playwright.sync_api import expect

from logreg.ui.hosting.scheduler import QUIET_SECONDS
from tests.browser.actions import (
    drag,
    part,
    settle,
    trace,
    trained,
    type_value,
    upload,
    wait_for_change,
    zoom_in,
)
from tests.tables import customers, experiment_on_sample


def cut_off(visit, path):
    """A page that has its frames, and can no longer reach the server."""
    time.sleep(2 * QUIET_SECONDS)  # none are sent just after another visitor's turn
    page = trained(visit(path))
    page.evaluate("() => { WebSocket.prototype.send = () => {}; }")
    return page


def test_upload_then_a_new_rate_changes_the_charts_and_the_accuracy(visit):
    page = visit("?upload=1&iterations=20&degree=3")
    upload(page, customers()[["age", "income", "churn"]])
    expect(page.get_by_role("heading", name="“churn”")).to_be_visible()
    trained(page)
    boundary, cost = trace(page, "scatter", "ours"), part(page, "cost").inner_text()
    accuracy = part(page, "contest").locator("td").first
    before = accuracy.inner_text()
    type_value(page, "learning_rate", "123")
    wait_for_change(page, "scatter", "ours", boundary)
    expect(part(page, "cost")).not_to_have_text(cost, use_inner_text=True)
    expect(accuracy).not_to_have_text(before)
    expect(page).to_have_url(re.compile("learning_rate=123"))


def test_the_main_job_fits_on_one_screen(visit):
    page = trained(visit())
    for name in ("learning_rate", "scatter", "cost", "contest"):
        expect(part(page, name)).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize(
    ("name", "share"), [("learning_rate", 0.2), ("iterations", 0.05), ("l2", 0.7)]
)
def test_charts_change_before_the_mouse_is_released_and_keep_their_zoom(visit, name, share):
    page = trained(visit())
    chart = part(page, "scatter")
    zoom_in(page, "scatter", 150, 350)
    page.wait_for_function("c => c.layout.xaxis.range[1] < 90", arg=chart.element_handle())
    zoom, boundary = chart.evaluate("c => c.layout.xaxis.range"), trace(page, "scatter", "ours")
    point = chart.locator(".point").first.element_handle()
    drag(page, name, share)
    wait_for_change(page, "scatter", "ours", boundary)
    page.mouse.up()
    expect(page).to_have_url(re.compile(f"{name}="))
    settle(page)
    assert chart.evaluate("c => c.layout.xaxis.range") == zoom
    assert point.evaluate("p => p.isConnected"), "the chart was drawn again from nothing"


def test_a_drag_of_the_rate_needs_no_server(visit):
    page = cut_off(visit, "")
    drag(page, "learning_rate", 0.1)
    expect(part(page, "status")).to_contain_text("Try a larger rate")


@pytest.mark.parametrize(
    ("label", "name", "key"),
    [("Learning rate", "learning_rate", "ArrowLeft"), ("λ (L2)", "l2", "ArrowRight")],
)
def test_the_last_value_wins_after_a_burst(visit, label, name, key):
    page = trained(visit())
    page.get_by_role("slider", name=label).focus()
    for _ in range(25):
        page.keyboard.press(key)
    page.wait_for_timeout(100)
    last = part(page, name).get_by_role("textbox").input_value()
    expect(page).to_have_url(re.compile(f"{name}={last}$"))
    settle(page)
    expect(part(page, name).get_by_role("textbox")).to_have_value(last)
    assert 0.005 < float(last) < 0.05 if name == "learning_rate" else last == "2.5"
    expect(part(page, "step")).to_contain_text(
        f"J = {experiment_on_sample('exams', **{name: float(last)}).training.run.cost:.4f}"
    )


def test_replay_runs_in_the_browser(visit):
    page = cut_off(visit, "?tab=landscape")
    path = trace(page, "landscape", "path")
    page.get_by_role("slider", name="Timeline").fill("0")
    expect(part(page, "step")).to_contain_text("Step 0:")
    wait_for_change(page, "landscape", "path", path)
    page.get_by_role("button", name="Step forward").click()
    expect(part(page, "step")).to_contain_text("Step 1:")
    page.get_by_role("button", name="Play").click()
    expect(part(page, "step")).to_contain_text(
        f"Step {experiment_on_sample('exams').training.run.iterations}:"
    )
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_long_fit_shows_its_progress_and_a_newer_setting_cancels_it(visit):
    page = visit("?upload=1&iterations=1000000&learning_rate=0.000001")
    upload_only = customers(30_000)[["age", "income", "churn"]].to_csv(index=False).encode()
    page.locator("input[type=file]").set_input_files(
        {"name": "big.csv", "mimeType": "text/csv", "buffer": upload_only}
    )
    expect(part(page, "status")).to_contain_text(re.compile("Preview on 5,0.*step"))
    part(page, "learning_rate").get_by_role("button").click()
    expect(part(page, "status")).to_have_text(re.compile("^Converged"))


def test_a_lesson_is_one_click(visit):
    page = trained(visit())
    page.get_by_role("button", name="Lessons").click()
    page.get_by_role("menuitem", name="Too large a rate").click()
    expect(part(page, "status")).to_contain_text("Oscillating")


def test_a_phone_in_the_dark(visit):
    size = {"width": 390, "height": 844}
    page = trained(visit(viewport=size, color_scheme="dark", has_touch=True, is_mobile=True))
    assert page.locator('[data-testid="stMain"]').evaluate("m => m.scrollWidth") <= size["width"]
    ink = part(page, "scatter").evaluate("c => c.data.find(t => t.uid === 'ours').line.color")
    assert min(map(int, re.findall(r"\d+", ink))) > 200
    page.get_by_role("slider", name="Learning rate").tap(position={"x": 30, "y": 15})
    expect(page).to_have_url(re.compile("learning_rate="))


def test_long_work_can_be_cancelled_and_taken_up_again(visit):
    page = visit("?sample=exams&learning_rate=0.000001&iterations=1000000")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    settle(page)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    page.get_by_role("button", name="Go on").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    type_value(page, "iterations", "10")
    expect(part(page, "status")).to_contain_text("after 10 steps")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
