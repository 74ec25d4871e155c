"""A user draws points, and drags points and lines, by mouse, finger and keyboard."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.servers import screen_position
from tests.browser.actions import (
    MAIN,
    PHONE,
    block_requests,
    choose_option,
    click,
    download,
    go_to,
    open_from_menu,
    open_tab,
    settle,
    stroke,
    upload,
    wait_for_paint,
    wait_for_run,
    widget,
)
from tests.tables import customers, experiment_on_sample

# These are points in the scatter of the exam scores.
LONE_POINT = (56.4, 89.2)
ON_BOUNDARY = (57.3, 90)
BOUNDARY_MIDDLE = (68.6, 57.5)
# This says whether the chart's overlay has drawn anything at a position on the screen.
IS_DRAWN_AT = """([chart, x, y]) => {
  const canvas = chart.querySelector("canvas"), box = canvas.getBoundingClientRect();
  return canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data[3] > 150;
}"""


def shown_theta(page):
    """Return the weights that the box for θ shows."""
    return np.array(widget(page, "theta").get_by_role("textbox").input_value().split(","), float)


def prediction_at(page, sample, point, **settings):
    """Return the prediction at a point of the model whose weights the page shows."""
    return (
        experiment_on_sample(sample, **settings)
        .training.model_with(shown_theta(page)[:, None])
        .predict(np.array([point]))[0, 0]
    )


def download_points(page, folder):
    """Download the scatter's points, and return them as a dataframe."""
    return pd.read_csv(download(page, "Points", folder))


def test_drawing_on_an_empty_plane(visit, tmp_path):
    page = visit()
    choose_option(wait_for_run(page), "Data", "Draw your own")
    expect(widget(page, "status")).to_contain_text("Nothing to learn yet")
    stroke(page, (-0.8, 0.6), (0.2, 0.6))
    expect(widget(page, "status")).to_contain_text("needs points of “1”")
    click(page, "Add 1")
    before = widget(page, "scatter").bounding_box()
    stroke(page, (-0.5, -0.5), (0.7, -0.5), let_go=False)
    expect(widget(page, "step")).to_contain_text("Training accuracy 100.0%")
    page.mouse.up()
    settle(page)
    drawn = download_points(page, tmp_path)
    assert widget(page, "scatter").bounding_box() == before  # or a stroke would jump
    assert drawn.groupby("y").x2.mean().to_list() == pytest.approx([0.6, -0.5], abs=0.02)
    assert drawn.y.value_counts().min() >= 4

    click(page, "Erase")
    stroke(page, (-0.9, -0.5), (0.9, -0.5))
    expect(widget(page, "status")).to_contain_text("needs points of “1”")
    click(page, "Undo")
    page.reload()
    pd.testing.assert_frame_equal(download_points(wait_for_run(page), tmp_path), drawn)


def test_the_fit_follows_a_dragged_point_and_one_click_removes_the_edits(visit, tmp_path):
    page = wait_for_run(visit())
    before = widget(page, "step").inner_text()
    click(page, "Move")
    stroke(page, LONE_POINT, (98, 30), let_go=False)
    moved = experiment_on_sample("exams").data.dataset
    expect(widget(page, "step")).not_to_have_text(before)
    page.mouse.up()
    settle(page)
    rows = download_points(page, tmp_path)[["exam_1", "exam_2"]].to_numpy()
    (changed,) = rows[(rows != moved.values).any(axis=1)]
    assert changed == pytest.approx([98, 30], abs=0.5)
    go_to(page, "Explain")
    expect(page.get_by_text("The data is edited: 1 point moved.")).to_be_visible()
    click(page, "Remove edits")
    go_to(page, "Train")
    expect(widget(page, "step")).to_have_text(before)


@pytest.mark.parametrize(("tool", "start"), [("Move", LONE_POINT), ("Line", ON_BOUNDARY)])
def test_what_is_dragged_follows_the_pointer_with_no_server(visit, tool, start):
    page = wait_for_run(visit())
    click(page, tool)
    block_requests(page)
    stroke(page, start, (35, 90), let_go=False)
    wait_for_paint(page)
    chart = widget(page, "scatter").element_handle()
    assert page.evaluate(IS_DRAWN_AT, [chart, *screen_position(page, "scatter", 35, 90)])


def test_dragging_the_boundary_and_going_on_from_there(visit):
    page = wait_for_run(visit())
    stroke(page, ON_BOUNDARY, (85, 90))
    expect(widget(page, "status")).to_contain_text(re.compile("above the optimum.*∇J"))
    assert prediction_at(page, "exams", (85, 90)) == pytest.approx(0.5, abs=0.04)
    assert prediction_at(page, "exams", BOUNDARY_MIDDLE) == pytest.approx(0.5, abs=0.04)
    expected = experiment_on_sample(
        "exams", start=list(shown_theta(page)), iterations=1
    ).training.run.theta.ravel()
    click(page, "One step")
    assert shown_theta(page) == pytest.approx(expected, abs=1e-4)
    click(page, "Descend from here")
    expect(widget(page, "status")).to_contain_text(re.compile(r"Converged in \d+ steps from your"))


def test_dragging_a_fitted_line_typing_theta_and_clicking_the_landscape(visit):
    page = wait_for_run(visit("?sample=food_spending&start=600,0&by_hand=1"))
    stroke(page, (4600, 600), (4600, 1500))
    assert prediction_at(page, "food_spending", (4600,)) == pytest.approx(1500, abs=15)
    widget(page, "theta").get_by_role("textbox").fill("500; 100")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("start=500%2C100"))
    open_tab(page, "Landscape")
    page.mouse.click(*screen_position(page, "landscape", 200, 300))
    expect(page).not_to_have_url(re.compile("start=500%2C100"))
    settle(page)
    assert shown_theta(page) == pytest.approx([200, 300], abs=8)


def test_an_s_curve_passes_through_the_pointer_and_escape_cancels(visit):
    page = wait_for_run(visit("?lesson=sigmoid"))
    stroke(page, (90, 0.5), (85, 0.9))
    one_feature = {"features": ["exam_1"], "test_size": 0}
    assert prediction_at(page, "exams", (85,), **one_feature) == pytest.approx(0.9, abs=0.02)
    before = shown_theta(page)
    stroke(page, (85, 0.9), (85, 0.6), let_go=False)
    page.keyboard.press("Escape")
    page.mouse.up()
    settle(page)
    assert list(shown_theta(page)) == list(before)


def test_with_no_intercept_the_boundary_turns_to_the_pointer(visit):
    page = wait_for_run(visit("?intercept=0&start=0,1,0&by_hand=1"))
    stroke(page, (63.3, 70), (70, 75), let_go=False)
    page.keyboard.press("Shift")  # which must not take the drag from the mouse
    page.mouse.move(*screen_position(page, "scatter", 80, 75))
    page.mouse.up()
    settle(page)
    assert prediction_at(page, "exams", (80, 75)) == pytest.approx(0.5, abs=0.02)
    page.keyboard.press("Control+z")
    expect(page).to_have_url(re.compile("start=0%2C1%2C0"))


def test_leaving_the_page_straight_after_a_stroke_loses_nothing(visit):
    page = wait_for_run(visit("?start=-3,3,1"))
    click(page, "Add no")
    link = page.get_by_role("link", name="Evaluate").first.bounding_box()
    x, y = screen_position(page, "scatter", 30, 90)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 160, y, steps=8)
    page.mouse.up()
    page.mouse.click(link["x"] + 20, link["y"] + 10)
    expect(page.get_by_text("The data is edited: 9 points added.")).to_be_visible()
    expect(page).to_have_url(re.compile(r"evaluate\?sample=exams&start=-3%2C3%2C1$"))


def test_a_wrong_theta_is_refused_at_its_box(visit):
    text_box = widget(wait_for_run(visit()), "theta").get_by_role("textbox")
    text_box.clear()
    text_box.press_sequentially("1, 2\n")
    settle(text_box.page)
    assert "θ needs 3" in text_box.evaluate("box => box.validationMessage")
    expect(text_box).to_have_value("1, 2")


def test_a_finger_draws_and_the_page_stays_still(visit):
    page = wait_for_run(visit(**PHONE))
    page.get_by_role("button", name="Add yes").tap()
    touch = page.context.new_cdp_session(page)
    x, y = screen_position(page, "scatter", 30, 30)
    for kind, up in (("touchStart", 0), ("touchMove", 30), ("touchMove", 60), ("touchEnd", None)):
        fingers = [] if up is None else [{"x": x, "y": y - up}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        wait_for_paint(page)  # Moves within one frame would be merged.
    expect(page.get_by_text("The data is edited: 3 points added.")).to_be_visible()
    assert page.locator(MAIN).evaluate("main => main.scrollTop") == 0


def test_the_keyboard_adds_moves_erases_and_turns_the_line(visit):
    page = wait_for_run(visit())

    def use(tool, *keys):
        click(page, tool)
        widget(page, "scatter").focus()
        for key in keys:
            page.keyboard.press(key)
        settle(page)

    use("Add no", "ArrowUp", "Enter")
    use("Move", "n", "Enter", "ArrowRight", "ArrowRight", "Enter")
    use("Erase", "n", "n", "n", "n", "n", "n", "n", "Enter")
    expect(page.get_by_text("1 point added, 1 point moved and 1 point erased")).to_be_visible()
    use("Line", "n", "Enter", "ArrowLeft", "ArrowLeft", "Enter")
    expect(widget(page, "step")).to_contain_text("By hand")


def test_a_students_costs_are_checked_and_every_step_downloads(visit, tmp_path):
    page = wait_for_run(visit("?tab=maths&iterations=5&learning_rate=0.0001"))
    click(page, "Textbook set-up")
    expect(widget(page, "maths")).to_contain_text("Step 5, with m = 180")
    steps = pd.read_csv(download(page, "Every step", tmp_path))
    open_from_menu(page, "More", "Check my descent")
    page.get_by_role("textbox", name="The cost at each step").fill(str(list(180 * steps.J)))
    click(page, "Check")
    expect(page.get_by_text("no 1/m")).to_be_visible()


def test_a_click_on_the_errors_goes_there(visit):
    page = wait_for_run(visit("?sample=rings&tab=bias&against=degree"))
    page.mouse.click(*screen_position(page, "bias", 3, 0.2))
    expect(page).to_have_url(re.compile("degree=4"))


def test_a_lesson_goes_step_by_step_and_from_page_to_page(visit):
    page = wait_for_run(visit())
    open_from_menu(page, "Lessons", "Thresholds with rare positives")
    assert "Always answering 0" not in page.locator(MAIN).inner_text()
    page.get_by_text("Answer", exact=True).click()
    assert "Always answering 0" in page.locator(MAIN).inner_text()
    click(page, "Next")
    expect(page.get_by_role("slider", name="Threshold")).to_be_visible()
    click(page, "Back")
    expect(widget(page, "step")).to_contain_text("94.8%")


def test_the_run_plays_by_itself_on_a_first_visit_only(visit):
    page = visit(reduced_motion="no-preference")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.reload()
    wait_for_run(page)
    # After a replay, the timeline would name the last step instead.
    timeline = page.get_by_role("slider", name="Timeline")
    assert timeline.get_attribute("aria-valuetext") == "The end"
    assert page.get_by_role("button", name="Pause").count() == 0


@pytest.mark.parametrize(
    ("width", "height", "path"),
    [(1280, 720, "?lesson=large-rate&learning_rate=50"), (820, 1100, ""), (390, 844, "")],
)
def test_a_control_and_its_effect_are_on_screen_together(visit, width, height, path):
    page = wait_for_run(visit(path, viewport={"width": width, "height": height}))
    for name in ("learning_rate", "scatter", "cost", "replay", "step"):
        expect(widget(page, name)).to_be_in_viewport(ratio=0.99)
    for name in ("learning_rate", "iterations", "l2", "l1"):
        assert widget(page, name).get_by_role("textbox").bounding_box()["width"] >= 45
    table, beside = (widget(page, name).bounding_box() for name in ("scores", "coefficients"))
    assert table["x"] + table["width"] <= beside["x"] or table["y"] + table["height"] <= beside["y"]


def test_long_names_are_not_clipped_and_the_toolbar_covers_no_data(visit):
    page = visit("?upload=1", **PHONE)
    names = {"age": "The age of the customer & their partner at the very first order " * 2}
    table = customers()[["income", "age", "churn"]].assign(age=lambda rows: 1000 * rows.age + 0.5)
    page.get_by_test_id("stExpandSidebarButton").click()
    upload(page, table.rename(columns=names))
    chart = widget(wait_for_run(page), "scatter")
    get_bounds = "element => element.getBoundingClientRect().toJSON()"
    whole = chart.evaluate(get_bounds)
    title, ticks, data, bar = (
        chart.locator(selector).evaluate(get_bounds)
        for selector in (".ytitle", ".yaxislayer-above", ".nsewdrag", ".modebar")
    )
    assert whole["top"] <= title["top"] < title["bottom"] <= whole["bottom"]
    assert whole["left"] <= title["left"] < title["right"] <= ticks["left"]
    assert data["right"] <= bar["left"] + 1


def test_dragging_the_rate_curve_and_adding_a_rate(visit, tmp_path):
    page = wait_for_run(visit("?sample=breakdowns"))
    stroke(page, (6, prediction_at(page, "breakdowns", [6])), (6, 0.9))
    assert prediction_at(page, "breakdowns", [6]) == pytest.approx(0.9, rel=0.05)
    click(page, "Add")
    stroke(page, (2, 1.5))
    points = download_points(page, tmp_path)
    added = points.iloc[-1]
    assert added.breakdowns / added.exposure == pytest.approx(1.5, abs=0.05)


def test_turning_the_boundaries_of_ordered_classes(visit):
    page = wait_for_run(visit("?sample=ratings"))
    experiment = experiment_on_sample("ratings")
    before = shown_theta(page)

    def probabilities(theta, points):
        return experiment.training.model_with(theta[:, None]).predict(np.array(points))

    waits = np.linspace(5, 50, 2000)
    levels = probabilities(before, [(520, wait) for wait in waits]).argmax(axis=1)
    on_boundary = waits[np.argmax(levels == 1)]  # between “good” and “fair”
    stroke(page, (520, on_boundary), (520, on_boundary - 10))
    after = shown_theta(page)
    _, fair, good, _ = probabilities(after, [(520, on_boundary - 10)])[0]
    assert fair == pytest.approx(good, abs=0.03)
    assert after[1] / after[2] != pytest.approx(before[1] / before[2], rel=0.2)
    assert after[3:] == pytest.approx(before[3:])
