"""Drawing, dragging a point and dragging the line, by mouse, finger and keyboard."""

import re
import time

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.servers import place_of
from logreg.ui.hosting.scheduler import QUIET_SECONDS
from tests.browser.actions import (
    MAIN,
    choose,
    click,
    download,
    go_to,
    open_from_menu,
    open_tab,
    part,
    settle,
    stroke,
    trained,
    upload,
)
from tests.tables import customers, experiment_on_sample

LONE_POINT, ON_BOUNDARY, MIDDLE = (56.4, 89.2), (57.3, 90), (68.6, 57.5)  # among the exam scores
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
IS_INKED = """(chart, [x, y]) => {
  const canvas = chart.querySelector("canvas"), box = canvas.getBoundingClientRect();
  return canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data[3] > 150;
}"""


def theta(page):
    return np.array(part(page, "theta").get_by_role("textbox").input_value().split(","), float)


def probability_at(page, sample, place, **settings):
    return (
        experiment_on_sample(sample, **settings)
        .training.model_with(theta(page)[:, None])
        .predict(np.array([place]))[0, 0]
    )


def points(page, folder):
    return pd.read_csv(download(page, "Points", folder))


def test_drawing_on_an_empty_plane(visit, tmp_path):
    page = visit()
    choose(trained(page), "Data", "Draw your own")
    expect(part(page, "status")).to_contain_text("Nothing to learn yet")
    stroke(page, (-0.8, 0.6), (0.2, 0.6))
    expect(part(page, "status")).to_contain_text("needs points of “1”")
    click(page, "Add 1")
    before = part(page, "scatter").bounding_box()
    stroke(page, (-0.5, -0.5), (0.7, -0.5), let_go=False)
    expect(part(page, "step")).to_contain_text("Training accuracy 100.0%")
    page.mouse.up()
    settle(page)
    drawn = points(page, tmp_path)
    assert part(page, "scatter").bounding_box() == before  # or a stroke would jump
    assert drawn.groupby("y").x2.mean().to_list() == pytest.approx([0.6, -0.5], abs=0.02)
    assert drawn.y.value_counts().min() >= 4

    click(page, "Erase")
    stroke(page, (-0.9, -0.5), (0.9, -0.5))
    expect(part(page, "status")).to_contain_text("needs points of “1”")
    click(page, "Undo")
    page.reload()
    pd.testing.assert_frame_equal(points(trained(page), tmp_path), drawn)


def test_the_fit_follows_a_dragged_point_and_one_click_removes_the_edits(visit, tmp_path):
    page = trained(visit())
    before = part(page, "step").inner_text()
    click(page, "Move")
    stroke(page, LONE_POINT, (98, 30), let_go=False)
    moved = experiment_on_sample("exams").data.dataset
    expect(part(page, "step")).not_to_have_text(before)
    page.mouse.up()
    settle(page)
    rows = points(page, tmp_path)[["exam_1", "exam_2"]].to_numpy()
    (changed,) = rows[(rows != moved.values).any(axis=1)]
    assert changed == pytest.approx([98, 30], abs=0.5)
    go_to(page, "Explain")
    expect(page.get_by_text("The data is edited: 1 point moved.")).to_be_visible()
    click(page, "Remove edits")
    go_to(page, "Train")
    expect(part(page, "step")).to_have_text(before)


@pytest.mark.parametrize(("tool", "start"), [("Move", LONE_POINT), ("Line", ON_BOUNDARY)])
def test_what_is_dragged_follows_the_pointer_with_no_server(visit, tool, start):
    page = trained(visit())
    click(page, tool)
    page.evaluate("() => { WebSocket.prototype.send = () => {}; }")
    stroke(page, start, (35, 90), let_go=False)
    page.wait_for_timeout(100)
    assert part(page, "scatter").evaluate(IS_INKED, place_of(page, "scatter", 35, 90))


def test_dragging_the_boundary_and_going_on_from_there(visit):
    page = trained(visit())
    stroke(page, ON_BOUNDARY, (85, 90))
    expect(part(page, "status")).to_contain_text(re.compile("above the optimum.*∇J"))
    assert probability_at(page, "exams", (85, 90)) == pytest.approx(0.5, abs=0.04)
    assert probability_at(page, "exams", MIDDLE) == pytest.approx(0.5, abs=0.04)
    expected = experiment_on_sample(
        "exams", start=list(theta(page)), iterations=1
    ).training.run.theta.ravel()
    click(page, "One step")
    assert theta(page) == pytest.approx(expected, abs=1e-4)
    click(page, "Descend from here")
    expect(part(page, "status")).to_contain_text(re.compile(r"Converged in \d+ steps from your"))


def test_dragging_a_fitted_line_typing_theta_and_clicking_the_landscape(visit):
    page = trained(visit("?sample=food_spending&start=600,0&by_hand=1"))
    stroke(page, (4600, 600), (4600, 1500))
    assert probability_at(page, "food_spending", (4600,)) == pytest.approx(1500, abs=15)
    part(page, "theta").get_by_role("textbox").fill("500; 100")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("start=500%2C100"))
    open_tab(page, "Landscape")
    page.mouse.click(*place_of(page, "landscape", 200, 300))
    expect(page).not_to_have_url(re.compile("start=500%2C100"))
    settle(page)
    assert theta(page) == pytest.approx([200, 300], abs=8)


def test_an_s_curve_passes_through_the_pointer_and_escape_cancels(visit):
    page = trained(visit("?lesson=sigmoid"))
    stroke(page, (90, 0.5), (85, 0.9))
    one = {"features": ["exam_1"], "test_size": 0}
    assert probability_at(page, "exams", (85,), **one) == pytest.approx(0.9, abs=0.02)
    before = theta(page)
    stroke(page, (85, 0.9), (85, 0.6), let_go=False)
    page.keyboard.press("Escape")
    page.mouse.up()
    settle(page)
    assert list(theta(page)) == list(before)


def test_with_no_intercept_the_boundary_turns_to_the_pointer(visit):
    page = trained(visit("?intercept=0&start=0,1,0&by_hand=1"))
    stroke(page, (63.3, 70), (70, 75), let_go=False)
    page.keyboard.press("Shift")  # which must not take the drag from the mouse
    page.mouse.move(*place_of(page, "scatter", 80, 75))
    page.mouse.up()
    settle(page)
    assert probability_at(page, "exams", (80, 75)) == pytest.approx(0.5, abs=0.02)
    page.keyboard.press("Control+z")
    expect(page).to_have_url(re.compile("start=0%2C1%2C0"))


def test_leaving_the_page_straight_after_a_stroke_loses_nothing(visit):
    page = trained(visit("?start=-3,3,1"))
    click(page, "Add no")
    link = page.get_by_role("link", name="Evaluate").first.bounding_box()
    x, y = place_of(page, "scatter", 30, 90)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 160, y, steps=8)
    page.mouse.up()
    page.mouse.click(link["x"] + 20, link["y"] + 10)
    expect(page.get_by_text("The data is edited: 9 points added.")).to_be_visible()
    expect(page).to_have_url(re.compile(r"evaluate\?sample=exams&start=-3%2C3%2C1$"))


def test_a_wrong_theta_is_refused_at_its_box(visit):
    box = part(trained(visit()), "theta").get_by_role("textbox")
    box.clear()
    box.press_sequentially("1, 2\n")
    settle(box.page)
    assert "θ needs 3" in box.evaluate("box => box.validationMessage")
    expect(box).to_have_value("1, 2")


def test_a_finger_draws_and_the_page_stays_still(visit):
    page = trained(visit(**PHONE))
    page.get_by_role("button", name="Add yes").tap()
    touch = page.context.new_cdp_session(page)
    x, y = place_of(page, "scatter", 30, 30)
    for kind, up in (("touchStart", 0), ("touchMove", 30), ("touchMove", 60), ("touchEnd", None)):
        fingers = [] if up is None else [{"x": x, "y": y - up}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.wait_for_timeout(100)
    expect(page.get_by_text("The data is edited: 3 points added.")).to_be_visible()
    assert page.locator(MAIN).evaluate("main => main.scrollTop") == 0


def test_the_keyboard_adds_moves_erases_and_turns_the_line(visit):
    page = trained(visit())

    def use(tool, *keys):
        click(page, tool)
        part(page, "scatter").focus()
        for key in keys:
            page.keyboard.press(key)
        settle(page)

    use("Add no", "ArrowUp", "Enter")
    use("Move", "n", "Enter", "ArrowRight", "ArrowRight", "Enter")
    use("Erase", "n", "n", "n", "n", "n", "n", "n", "Enter")
    expect(page.get_by_text("1 point added, 1 point moved and 1 point erased")).to_be_visible()
    use("Line", "n", "Enter", "ArrowLeft", "ArrowLeft", "Enter")
    expect(part(page, "step")).to_contain_text("By hand")


def test_a_students_costs_are_checked_and_every_step_downloads(visit, tmp_path):
    page = trained(visit("?tab=maths&iterations=5&learning_rate=0.0001"))
    click(page, "Textbook set-up")
    expect(part(page, "maths")).to_contain_text("Step 5, with m = 180")
    steps = pd.read_csv(download(page, "Every step", tmp_path))
    open_from_menu(page, "More", "Check my descent")
    page.get_by_role("textbox", name="The cost at each step").fill(str(list(180 * steps.J)))
    click(page, "Check")
    expect(page.get_by_text("no 1/m")).to_be_visible()


def test_a_click_on_the_errors_goes_there(visit):
    page = trained(visit("?sample=rings&tab=bias&against=degree"))
    page.mouse.click(*place_of(page, "bias", 3, 0.2))
    expect(page).to_have_url(re.compile("degree=4"))


def test_a_lesson_goes_step_by_step_and_from_page_to_page(visit):
    page = trained(visit())
    open_from_menu(page, "Lessons", "Thresholds with rare positives")
    assert "Always answering 0" not in page.locator(MAIN).inner_text()
    page.get_by_text("Answer", exact=True).click()
    assert "Always answering 0" in page.locator(MAIN).inner_text()
    click(page, "Next")
    expect(page.get_by_role("slider", name="Threshold")).to_be_visible()
    click(page, "Back")
    expect(part(page, "step")).to_contain_text("94.8%")


def test_the_run_plays_by_itself_on_a_first_visit_only(visit):
    time.sleep(2 * QUIET_SECONDS)  # no frames are sent just after another visitor's turn
    page = visit(reduced_motion="no-preference")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.reload()
    trained(page).wait_for_timeout(500)
    assert page.get_by_role("button", name="Pause").count() == 0


@pytest.mark.parametrize(
    ("width", "height", "path"),
    [(1280, 720, "?lesson=large-rate&learning_rate=50"), (820, 1100, ""), (390, 844, "")],
)
def test_a_control_and_its_effect_are_on_screen_together(visit, width, height, path):
    page = trained(visit(path, viewport={"width": width, "height": height}))
    for name in ("learning_rate", "scatter", "cost", "replay", "step"):
        expect(part(page, name)).to_be_in_viewport(ratio=0.99)
    for name in ("learning_rate", "iterations", "l2", "l1"):
        assert part(page, name).get_by_role("textbox").bounding_box()["width"] >= 45
    table, beside = (part(page, name).bounding_box() for name in ("contest", "coefficients"))
    assert table["x"] + table["width"] <= beside["x"] or table["y"] + table["height"] <= beside["y"]


def test_long_names_are_not_clipped_and_the_toolbar_covers_no_data(visit):
    page = visit("?upload=1", **PHONE)
    names = {"age": "The age of the customer & their partner at the very first order " * 2}
    table = customers()[["income", "age", "churn"]].assign(age=lambda t: 1000 * t.age + 0.5)
    page.get_by_test_id("stExpandSidebarButton").click()
    upload(page, table.rename(columns=names))
    chart = part(trained(page), "scatter")
    whole, title, ticks, data, bar = (
        each.evaluate("part => part.getBoundingClientRect().toJSON()")
        for each in (
            chart,
            *map(chart.locator, (".ytitle", ".yaxislayer-above", ".nsewdrag", ".modebar")),
        )
    )
    assert whole["top"] <= title["top"] < title["bottom"] <= whole["bottom"]
    assert whole["left"] <= title["left"] < title["right"] <= ticks["left"]
    assert data["right"] <= bar["left"] + 1
