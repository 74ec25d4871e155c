"""Work outlives a reload, a long sleep and a restart, and travels in a project file."""

import base64
import re
import sys

import numpy as np
from playwright.sync_api import expect

from benchmarks import servers
from tests.browser.actions import (
    MAIN,
    SIDEBAR,
    choose_option,
    click,
    download,
    enter_number,
    go_to,
    number_input,
    open_from_menu,
    open_tab,
    settle,
    type_slider_value,
    upload,
    wait_for_run,
    widget,
)
from tests.tables import customers

TABLE = customers().drop(columns=["tier", "spend"])
# While `window.asleep` is set, every new connection closes at once, as on a sleeping laptop.
SLEEPING_SOCKET = """window.WebSocket = class extends WebSocket {
  constructor(...all) {
    super(...all);
    window.last = this;
    if (window.asleep) this.close();
  }
};"""

# Until `window.isMended` is set, this drops and counts the messages that carry the stored work.
DROP_STORED_WORK = """window.lost = 0;
window.WebSocket = class extends WebSocket {
  send(bytes) {
    const isStoredWork = new TextDecoder().decode(bytes).includes("is_return");
    isStoredWork && !window.isMended ? window.lost++ : super.send(bytes);
  }
};"""


def do_some_work(page):
    """Upload a file, change settings, pin a run and type a case. Return the case's prediction."""
    upload(page, TABLE)
    choose_option(wait_for_run(page), "Positive class", "no")
    type_slider_value(page, "l2", "3")
    open_from_menu(page, "More", "Compare runs")
    page.get_by_role("button", name="Pin this run").click()
    expect(page.get_by_role("button", name="Restore 1")).to_be_visible()
    go_to(page, "Predict")
    enter_number(page, "age", "77")
    return page.locator(".lr-tiles").inner_text()


def assert_work_is_restored(page, prediction):
    """Check that the page has all that `do_some_work` did."""
    expect(page.locator(".lr-tiles")).to_have_text(prediction, use_inner_text=True)
    expect(number_input(page, "age")).to_have_value("77")
    go_to(page, "Train")
    open_from_menu(page, "More", "Compare runs")
    expect(page.get_by_role("button", name="Restore 1")).to_be_visible()
    expect(widget(page, "l2").get_by_role("textbox")).to_have_value("3")


def test_a_reload_brings_it_all_back_in_this_tab_alone_until_it_is_forgotten(visit):
    page = visit("?upload=1")
    prediction = do_some_work(page)
    assert not re.search("age|churn|mine|77", page.url.split("?")[1])
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_text("Upload the file in the sidebar")).to_be_visible()
    other.close()

    page.reload()
    assert_work_is_restored(page, prediction)
    click(page, "Forget my files")
    assert not re.search(
        "mine|churn|age", page.evaluate("JSON.stringify(sessionStorage)").replace("page", "")
    )
    assert page.evaluate("sessionStorage.length") == 1
    page.reload()
    expect(page.get_by_role("heading", name="“admitted”")).to_be_visible()


def test_a_restarted_server_takes_the_work_up_with_what_was_typed_meanwhile(visit):
    with servers.serve(servers.HOSTED) as first:
        page = visit("?upload=1", server=first)
        prediction = do_some_work(page)
        go_to(page, "Train")
    page.wait_for_selector(':not([data-test-connection-state="CONNECTED"])[data-testid="stApp"]')
    type_slider_value(page, "iterations", "7")
    expect(widget(page, "status")).to_contain_text("Waiting for the server")
    with servers.serve(servers.HOSTED, port=first.port):
        expect(widget(page, "status")).to_contain_text("after 7 steps")
        go_to(page, "Predict")
        assert_work_is_restored(page, prediction)
        page.close()


def test_a_change_that_arrives_before_the_stored_work_is_made_to_that_work(visit, server):
    page = visit("about:blank", server=None)
    page.add_init_script(DROP_STORED_WORK)
    page.goto(server.url)
    type_slider_value(wait_for_run(page), "l2", "3")
    settle(page)
    page.reload()
    page.wait_for_function("window.lost")
    type_slider_value(wait_for_run(page), "iterations", "2")
    settle(page, drawn=False)  # The server has seen the request, whether or not it applied it.
    page.evaluate("window.isMended = true")
    expect(widget(page, "l2").get_by_role("textbox")).to_have_value("3")
    settle(page)
    expect(widget(page, "status")).to_contain_text("after 2 steps")


def test_a_visitor_who_was_away_until_the_server_let_go_carries_on(visit):
    with servers.serve(
        servers.HOSTED, STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL="1"
    ) as impatient_server:
        page = visit("about:blank", server=None)
        page.add_init_script(SLEEPING_SOCKET)
        page.goto(f"{impatient_server.url}/?upload=1")
        prediction = do_some_work(page)
        page.evaluate("() => { window.asleep = true; window.last.close(); }")
        page.wait_for_timeout(3000)  # The server frees the session after 1 s, and gives no sign.
        page.evaluate("window.asleep = false")
        page.wait_for_selector('[data-test-connection-state="CONNECTED"]')
        settle(page)
        assert_work_is_restored(page, prediction)
        page.close()


def test_another_link_in_the_same_tab_decides_the_view_and_loses_no_upload(visit, server):
    page = visit("?upload=1")
    do_some_work(page)
    page.goto(f"{server.url}/?sample=penguins&degree=2")
    expect(wait_for_run(page).get_by_role("heading", name="“sex”")).to_be_visible()
    expect(number_input(page, "Degree")).to_have_value("2")
    choose_option(page, "Data", "mine.csv")
    expect(page.get_by_role("heading", name="“no” as the positive")).to_be_visible()


def test_an_old_entry_of_the_history_does_not_overwrite_later_work(visit):
    page = visit("?upload=1&l2=1")
    upload(page, TABLE)
    go_to(wait_for_run(page), "Explain")
    enter_number(page, "Degree", "2")
    page.goto("about:blank")
    with page.expect_navigation():
        page.evaluate("setTimeout(() => history.go(-2), 100)")  # once this call has returned
    expect(widget(wait_for_run(page), "coefficients")).to_contain_text("age^2")


def table_with_noise(megabytes):
    """Return the table with a column of this size that does not compress."""
    noise = base64.b64encode(np.random.default_rng(0).bytes(int(megabytes * 1e6))).decode()
    return TABLE.assign(remark=re.findall(f".{{{len(noise) // 300}}}", noise)[:300])


def test_a_large_file_makes_room_for_itself_and_says_which_went(visit):
    page = visit("?upload=1")
    for name, table in {
        "small": TABLE,
        "first": table_with_noise(2.4),
        "second": table_with_noise(2.5),
    }.items():
        upload(page, table, f"{name}.csv")
    expect(page.get_by_text("no room to keep “first.csv”.")).to_be_visible()
    page.reload()
    expect(page.get_by_role("combobox", name="Data")).to_have_value("second.csv")
    choose_option(wait_for_run(page), "Data", "small.csv")


def test_a_file_too_large_to_keep_says_so_and_its_choices_still_come_back(visit):
    table = table_with_noise(4.5)
    page = visit("?upload=1")
    upload(page, table)
    expect(page.get_by_text("no room to keep “mine.csv”")).to_be_visible()
    choose_option(wait_for_run(page), "Positive class", "no")
    page.reload()
    expect(page.get_by_text("Upload the same file again")).to_be_visible()
    upload(page, table)
    expect(page.get_by_role("heading", name="“no” as the positive")).to_be_visible()


def test_a_project_file_restores_the_view_by_upload_and_from_the_command(visit, tmp_path):
    page = visit("?upload=1")
    prediction = do_some_work(page)
    saved = download(page, "Save project", tmp_path)
    assert saved.name == "mine.logreg"

    other = wait_for_run(visit())
    upload(other, saved.read_bytes(), saved.name)
    assert_work_is_restored(other, prediction)
    with servers.serve([sys.executable, "-m", "logreg", str(saved)]) as local_server:
        local = visit(server=local_server)
        assert_work_is_restored(local, prediction)
        local.close()


def test_back_returns_to_the_page_and_its_tab_and_the_case_outlives_a_new_fit(visit):
    page = wait_for_run(visit())
    go_to(page, "Explain")
    open_tab(page, "Tables for a paper")
    go_to(page, "Predict")
    enter_number(page, "exam_1", "77")
    enter_number(page, "Degree", "2")
    page.go_back()
    expect(page.locator(MAIN)).to_contain_text("Crude is each feature alone")
    expect(page).to_have_url(re.compile(r"/explain\?sample=exams&degree=2&tab=paper$"))
    page.go_back()
    wait_for_run(page).go_forward()
    expect(page.locator(MAIN)).to_contain_text("Crude is each feature alone")
    page.go_forward()
    expect(number_input(page, "exam_1")).to_have_value("77")


def test_the_column_editor_stays_where_it_was_after_an_edit(visit):
    page = visit("data?upload=1")
    noise = np.random.default_rng(0).normal(size=(30, 300))
    upload(page, TABLE.assign(**{f"v{index}": values for index, values in enumerate(noise)}))
    scroller = page.locator(".dvn-scroller").first
    scroller.evaluate("grid => grid.scrollTo(0, 350)")
    for row, feature_count in ((3, 32), (5, 31)):
        settle(page)
        place = scroller.bounding_box()
        page.mouse.dblclick(place["x"] + 150, place["y"] + 35 * row + 50, delay=50)
        page.get_by_text("left out", exact=True).last.click()
        features = page.locator(f"{SIDEBAR} .st-key-features")
        expect(features.get_by_role("button", name=re.compile("^Remove"))).to_have_count(
            feature_count
        )
        settle(page)
        assert scroller.evaluate("grid => grid.scrollTop") == 350
