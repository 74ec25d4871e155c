"""The Train page follows its sliders at once, and replays a run in the browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    MAIN,
    block_requests,
    drag_slider,
    settle,
    start_upload,
    trace_x,
    type_slider_value,
    upload,
    wait_for_paint,
    wait_for_run,
    wait_for_trace_change,
    widget,
    zoom_in,
)
from tests.tables import customers, experiment_on_sample


def visit_and_disconnect(visit, path):
    """Return a page that has its frames, and can no longer reach the server."""
    page = wait_for_run(visit(path))
    block_requests(page)
    return page


def test_upload_then_a_new_rate_changes_the_charts_and_the_accuracy(visit):
    page = visit("?upload=1&iterations=20&degree=3")
    upload(page, customers()[["age", "income", "churn"]])
    expect(page.get_by_role("heading", name="“churn”")).to_be_visible()
    wait_for_run(page)
    boundary = trace_x(page, "scatter", "ours")
    cost = widget(page, "cost").inner_text()
    accuracy = widget(page, "scores").locator("td").first
    before = accuracy.inner_text()
    type_slider_value(page, "learning_rate", "123")
    wait_for_trace_change(page, "scatter", "ours", boundary)
    expect(widget(page, "cost")).not_to_have_text(cost, use_inner_text=True)
    expect(accuracy).not_to_have_text(before)
    expect(page).to_have_url(re.compile("learning_rate=123"))


def test_the_main_job_fits_on_one_screen(visit):
    page = wait_for_run(visit())
    for name in ("learning_rate", "scatter", "cost", "scores"):
        expect(widget(page, name)).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize(
    ("name", "fraction"), [("learning_rate", 0.2), ("iterations", 0.05), ("l2", 0.7)]
)
def test_charts_change_before_the_mouse_is_released_and_keep_their_zoom(visit, name, fraction):
    page = wait_for_run(visit())
    chart = widget(page, "scatter")
    zoom_in(page, "scatter", 150, 350)
    page.wait_for_function("chart => chart.layout.xaxis.range[1] < 90", arg=chart.element_handle())
    zoom = chart.evaluate("chart => chart.layout.xaxis.range")
    boundary = trace_x(page, "scatter", "ours")
    point = chart.locator(".point").first.element_handle()
    drag_slider(page, name, fraction)
    wait_for_trace_change(page, "scatter", "ours", boundary)
    page.mouse.up()
    expect(page).to_have_url(re.compile(f"{name}="))
    settle(page)
    assert chart.evaluate("chart => chart.layout.xaxis.range") == zoom
    assert point.evaluate("point => point.isConnected"), "the chart was drawn again from nothing"


def test_a_drag_of_the_rate_needs_no_server(visit):
    page = visit_and_disconnect(visit, "")
    drag_slider(page, "learning_rate", 0.1)
    expect(widget(page, "status")).to_contain_text("Try a larger rate")


@pytest.mark.parametrize(
    ("label", "name", "key"),
    [("Learning rate", "learning_rate", "ArrowLeft"), ("λ (L2)", "l2", "ArrowRight")],
)
def test_the_last_value_wins_after_a_burst(visit, label, name, key):
    page = wait_for_run(visit())
    page.get_by_role("slider", name=label).focus()
    for _ in range(25):
        page.keyboard.press(key)
    wait_for_paint(page)
    last = widget(page, name).get_by_role("textbox").input_value()
    expect(page).to_have_url(re.compile(f"{name}={last}$"))
    settle(page)
    expect(widget(page, name).get_by_role("textbox")).to_have_value(last)
    assert 0.005 < float(last) < 0.05 if name == "learning_rate" else last == "2.5"
    expect(widget(page, "step")).to_contain_text(
        f"J = {experiment_on_sample('exams', **{name: float(last)}).training.run.cost:.4f}"
    )


def test_replay_runs_in_the_browser(visit):
    page = visit_and_disconnect(visit, "?tab=landscape")
    path = trace_x(page, "landscape", "path")
    page.get_by_role("slider", name="Timeline").fill("0")
    expect(widget(page, "step")).to_contain_text("Step 0:")
    wait_for_trace_change(page, "landscape", "path", path)
    page.get_by_role("button", name="Step forward").click()
    expect(widget(page, "step")).to_contain_text("Step 1:")
    page.get_by_role("button", name="Play").click()
    expect(widget(page, "step")).to_contain_text(
        f"Step {experiment_on_sample('exams').training.run.iterations}:"
    )
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_long_fit_shows_its_progress_and_a_newer_setting_cancels_it(visit):
    page = visit("?upload=1&iterations=1000000&learning_rate=0.000001")
    start_upload(page, customers(30_000)[["age", "income", "churn"]], "big.csv")
    expect(widget(page, "status")).to_contain_text(re.compile("Preview on 5,0.*step"))
    widget(page, "learning_rate").get_by_role("button").click()
    expect(widget(page, "status")).to_have_text(re.compile("^Converged"))


def test_a_lesson_is_one_click(visit):
    page = wait_for_run(visit())
    page.get_by_role("button", name="Lessons").click()
    page.get_by_role("menuitem", name="Too large a rate").click()
    expect(widget(page, "status")).to_contain_text("Oscillating")


def test_a_phone_in_the_dark(visit):
    size = {"width": 390, "height": 844}
    page = wait_for_run(visit(viewport=size, color_scheme="dark", has_touch=True, is_mobile=True))
    assert page.locator(MAIN).evaluate("main => main.scrollWidth") <= size["width"]
    get_color = "chart => chart.data.find(trace => trace.uid === 'ours').line.color"
    boundary_color = widget(page, "scatter").evaluate(get_color)
    assert min(map(int, re.findall(r"\d+", boundary_color))) > 200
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
    type_slider_value(page, "iterations", "10")
    expect(widget(page, "status")).to_contain_text("after 10 steps")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
