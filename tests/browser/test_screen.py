"""What is on the screen is true, and a click acts on it."""

import json
import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.actions import (
    MAIN,
    PHONE,
    block_requests,
    choose_option,
    click,
    download,
    enter_number,
    go_to,
    number_input,
    open_tab,
    settle,
    trace_x,
    type_slider_value,
    upload,
    wait_for_run,
    wait_for_trace_change,
    widget,
    zoom_in,
)
from tests.tables import customers

TABLE = customers().drop(columns=["tier", "spend"])
# This gives an element's opacity on the screen, which includes that of its ancestors.
OPACITY = """element => {
  let opacity = 1;
  for (; element; element = element.parentElement) opacity *= getComputedStyle(element).opacity;
  return opacity;
}"""


def test_a_pin_is_of_the_rate_that_was_typed_without_enter(visit):
    page = wait_for_run(visit("?tab=compare"))
    for count, rate in enumerate(["0.02", "50", "0.3"], start=1):
        widget(page, "learning_rate").get_by_role("textbox").fill(rate)
        page.get_by_role("button", name="Pin this run").click()
        expect(page.get_by_role("button", name=f"Restore {count}")).to_be_visible()
    expect(page.get_by_role("row", name="Learning rate")).to_have_text("Learning rate0.02500.3")
    expect(page.get_by_role("row", name="Ended")).to_contain_text("oscillating")
    click(page, "Restore 2")
    expect(widget(page, "learning_rate").get_by_role("textbox")).to_have_value("50")


def test_a_download_is_of_the_penalty_that_was_typed_without_enter(visit, tmp_path):
    page = visit("export")
    for l2 in range(1, 9):
        number_input(page, "λ (L2)").fill(str(l2))
        assert json.loads(download(page, "Model", tmp_path).read_text())["settings"]["l2"] == l2


def test_a_threshold_takes_over_from_a_rule_even_at_its_old_value(visit):
    page = visit("evaluate")
    expect(widget(page, "matrix")).to_contain_text("Predicted")
    matrix = widget(page, "matrix").inner_text()
    choose_option(page, "Threshold rule", "Best F1")
    expect(page).to_have_url(re.compile("threshold_rule=f1"))
    page.get_by_role("slider", name="Threshold").fill("50")
    expect(page).not_to_have_url(re.compile("threshold_rule"))
    expect(widget(page, "matrix")).to_have_text(matrix, use_inner_text=True)


def test_each_axis_of_a_slice_shows_what_its_box_says(visit):
    page = wait_for_run(visit("?sample=penguins&slice=1&across=species"))
    for axis, name, shown in [
        ("Up", "body_mass_g", ("species", "body_mass_g")),
        ("Up", "species", ("body_mass_g", "species")),
    ]:
        choose_option(page, axis, name)
        for label, title, feature in zip(("Across", "Up"), ("x", "y"), shown, strict=True):
            expect(page.get_by_text(label, exact=True)).to_be_visible()
            expect(page.get_by_role("combobox", name=label, exact=True)).to_have_value(feature)
            expect(widget(page, "scatter").locator(f".{title}title")).to_have_text(feature)


def test_old_results_are_marked_while_new_ones_are_worked_out(visit):
    page = wait_for_run(visit())
    expect(widget(page, "status")).to_contain_text("Converged")
    block_requests(page)
    type_slider_value(page, "l2", "50")
    expect(widget(page, "status")).to_contain_text("Working on the new settings")
    assert widget(page, "scatter").evaluate(OPACITY) < 0.5


def test_a_growing_curve_is_never_faded(visit):
    page = wait_for_run(visit("?learning_rate=0.000001&iterations=10"))
    type_slider_value(page, "iterations", "1000000")
    expect(widget(page, "status")).to_contain_text("Training: step")
    for _ in range(10):
        page.wait_for_timeout(200)  # This samples two seconds of training.
        assert widget(page, "cost").evaluate(OPACITY) == 1


def test_a_replay_says_its_step_and_keeps_it_through_a_change_of_tab(visit):
    page = wait_for_run(visit())
    page.get_by_role("slider", name="Timeline").fill("3")
    expect(widget(page, "status")).to_contain_text("Replay: step 3 of")
    open_tab(page, "Landscape")
    expect(widget(page, "status")).to_contain_text("Replay: step 3 of")
    expect(widget(page, "step")).to_contain_text("Step 3:")
    type_slider_value(page, "l2", "2")
    expect(widget(page, "status")).to_contain_text("Converged")


def test_a_zoom_outlasts_a_new_run_but_not_a_double_click_or_a_lesson(visit):
    page = wait_for_run(visit())
    chart = widget(page, "cost")
    zoom_in(page, "cost", 300, 450)
    page.wait_for_function("chart => chart.layout.xaxis.range[0] > 1", arg=chart.element_handle())
    zoom = chart.evaluate("chart => chart.layout.xaxis.range")
    boundary = trace_x(page, "scatter", "ours")
    type_slider_value(page, "l2", "0.1")
    wait_for_trace_change(page, "scatter", "ours", boundary)
    settle(page)
    assert chart.evaluate("chart => chart.layout.xaxis.range") == zoom
    assert chart.locator(".ytick").count() > 2
    page.mouse.dblclick(*(chart.bounding_box()[side] + 150 for side in "xy"))
    page.wait_for_function("chart => chart.layout.xaxis.range[0] <= 0", arg=chart.element_handle())
    zoom_in(page, "cost", 300, 450)
    click(page, "Lessons")
    page.get_by_role("menuitem", name="Too large a rate").click()
    expect(widget(page, "status")).to_contain_text("Oscillating")
    page.wait_for_function("chart => chart.layout.xaxis.range[0] <= 0", arg=chart.element_handle())


def test_choosing_the_penalty_is_offered_before_cross_validation_has_ended(visit):
    page = visit("evaluate?upload=1&tab=folds&folds=20")
    upload(page, pd.concat([TABLE[TABLE.churn == "no"], TABLE[TABLE.churn == "yes"][:15]]))
    expect(page.get_by_role("alert")).to_contain_text("too few for 20 folds")  # it never ends well
    expect(page.get_by_role("button", name="Choose λ")).to_be_visible()


def test_a_change_while_plotly_is_on_its_way_leaves_no_chart_blank(visit, server):
    page = visit("about:blank", server=None)
    held = []
    page.route("**/plotly.min.js", lambda route: held.append(route))
    page.goto(server.url, wait_until="commit")
    number_input(page, "Degree").fill("2")
    page.keyboard.press("Enter")
    settle(page, drawn=False)
    held[0].continue_()
    expect(widget(wait_for_run(page), "coefficients")).to_contain_text("exam_1^2")


def test_advice_is_a_button(visit):
    page = wait_for_run(visit("?sample=food_spending&scaling=none&learning_rate=4e-12&solver=sgd"))
    for action in ("Scale the terms", "Use Newton"):
        widget(page, "status").get_by_role("button", name=action).click()
    expect(widget(page, "status")).to_contain_text("Converged")


def test_a_row_with_a_gap_gets_its_prediction_in_one_click(visit, tmp_path):
    page = visit("predict?upload=1&tab=rows")
    upload(page, TABLE)
    upload(page, b"age,income,city\n,3000,Oslo\n40,3000,Oslo\n", "new.csv", within=MAIN)
    expect(page.locator(MAIN)).to_contain_text("No prediction: “age” is missing")
    click(page, "Fill missing values")
    assert pd.read_csv(download(page, "Download predictions", tmp_path)).probability.notna().all()
    choose_option(page, "Data", "Palmer penguins")
    expect(page.locator(MAIN)).not_to_contain_text("new.csv")


def test_a_cleared_box_of_the_case_goes_back_to_its_typical_value(visit):
    page = visit("predict")
    expect(number_input(page, "exam_1")).not_to_be_empty()
    typical = number_input(page, "exam_1").input_value()
    enter_number(page, "exam_1", "77")
    enter_number(page, "exam_1", "")
    expect(number_input(page, "exam_1")).to_have_value(typical)


def test_on_a_phone_a_cut_table_says_so(visit):
    hint_height = "table => getComputedStyle(table, '::before').height"
    for options, is_cut in ((PHONE, True), ({}, False)):
        page = visit("explain", **options)
        table = page.locator(".lr-wide").first
        expect(table).to_contain_text("Odds ratio")
        settle(page)
        assert (table.evaluate(hint_height) != "0px") == is_cut


def test_the_paper_table_is_copied_plain_and_light_in_the_dark(visit):
    page = visit(color_scheme="dark", permissions=["clipboard-read"])
    go_to(page, "Explain")
    open_tab(page, "Tables for a paper")
    number_input(page, "λ (L2)").fill("50")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.locator(MAIN)).to_contain_text("are penalised")
    settle(page)  # the new table is copied a moment after it is shown
    html, text = page.evaluate(
        """async () => {
          const [item] = await navigator.clipboard.read();
          const read = async (kind) => (await item.getType(`text/${kind}`)).text();
          return [await read("html"), await read("plain")];
        }"""
    )
    assert re.search(r"color: ?(#000|rgb\(0, 0, 0\))", html)
    shown = page.locator(".lr-wide").first.locator("tr").all_inner_texts()
    assert text.splitlines() == shown


def test_a_copy_that_the_browser_refuses_asks_for_a_click_until_it_gets_one(visit):
    page = visit("explain", permissions=["clipboard-read"])
    open_tab(page, "Tables for a paper")
    button = page.locator(".lr-copy-button button").first
    # As when the new table comes too long after the click for a browser to allow the copy.
    refuse = "() => { document.execCommand = () => false; }"
    page.evaluate(f"document.addEventListener('copy', {refuse}, {{ once: true }})")
    number_input(page, "λ (L2)").fill("50")
    button.click()
    expect(button).to_have_text("Click again")
    page.wait_for_timeout(2500)  # The label "Copied" would have been reset after 2 s.
    assert button.inner_text() == "Click again"
    page.evaluate("delete document.execCommand")
    button.click()
    shown = page.locator(".lr-wide").first.locator("tr").all_inner_texts()
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == shown
