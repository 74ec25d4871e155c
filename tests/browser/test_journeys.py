"""These tests follow a user across several pages, from an upload to what they take away."""

import re
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from benchmarks import servers
from tests.browser.actions import (
    MAIN,
    POPOVER,
    download,
    drag_slider,
    go_to,
    open_from_menu,
    open_tab,
    trace_x,
    upload,
    wait_for_run,
    wait_for_trace_change,
    widget,
)
from tests.tables import AWKWARD_NAMES, awkward_names_table, customers

TABLE = customers().drop(columns=["tier", "spend"])


def test_from_a_file_to_predictions_and_a_report(visit, tmp_path):
    page = wait_for_run(visit())
    upload(page, TABLE)
    go_to(page, "Evaluate")
    expect(page.get_by_role("spinbutton", name="Test share")).to_have_value("0.33")
    page.wait_for_selector('[data-name="roc"] .point')
    matrix = widget(page, "matrix").inner_text()
    marker = trace_x(page, "roc", "marker")
    drag_slider(page, "threshold", 0.2)
    wait_for_trace_change(page, "roc", "marker", marker)
    assert widget(page, "matrix").inner_text() != matrix
    page.mouse.up()
    expect(page).to_have_url(re.compile("threshold="))
    threshold = float(widget(page, "threshold").get_by_role("textbox").input_value())

    go_to(page, "Export")
    model = download(page, "Model", tmp_path)
    report = visit(
        download(page, "Report, with rows", tmp_path).as_uri(), server=None, offline=True
    )
    expect(report.locator(".chart.js-plotly-plot")).to_have_count(9)

    other = visit("predict?upload=1&tab=rows")
    other.get_by_role("button", name="Load a model file").click()
    upload(other, model.read_bytes(), "model.json", within=POPOVER)
    other.keyboard.press("Escape")
    upload(other, TABLE, within=MAIN)
    scored = pd.read_csv(download(other, "Download predictions", tmp_path))
    assert scored[TABLE.columns].equals(TABLE)
    assert (scored.prediction == "yes").equals(scored.probability > threshold)


def test_a_deep_link_works_on_a_freshly_started_server(visit):
    with servers.serve(servers.HOSTED) as fresh:
        page = visit("explain?sample=rings&degree=3&tab=checks", server=fresh)
        expect(page.get_by_role("rowheader", name="x1^3")).to_be_visible()
        expect(page.get_by_role("link", name="Train")).to_be_visible()
        page.close()


def test_users_text_stays_text_on_every_page(visit):
    page = visit("?upload=1")
    upload(page, awkward_names_table())
    wait_for_run(page)
    expect(widget(page, "scatter")).to_contain_text("<img src=x onerror=alert(1)>")
    for title, tab in [
        ("Train", "Effect of λ"),
        ("Data", "Charts"),
        ("Explain", "Effects"),
        ("Predict", "One case"),
    ]:
        go_to(page, title)
        open_from_menu(page, "More", tab) if title == "Train" else open_tab(page, tab)
        main = page.locator(MAIN)
        for name in AWKWARD_NAMES:
            expect(main.locator(".lr-chart").filter(has_text=name).first).to_be_attached()
        assert main.locator("img, a[href*='example'], .katex").count() == 0
    for name in AWKWARD_NAMES:
        expect(main.locator("label").get_by_text(name, exact=True)).to_be_visible()


def test_a_new_version_of_a_file_stays_in_place_of_the_old(visit):
    page = wait_for_run(visit())
    for table in (TABLE, TABLE[:150]):
        upload(page, table)
        wait_for_run(page)
    page.get_by_text("More settings").click()
    page.get_by_role("spinbutton", name="Seed").fill("3")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("seed=3"))
    expect(wait_for_run(page).get_by_text("The run, on")).to_contain_text("100 training rows")


def test_visitors_see_only_their_own_data(visit):
    first = wait_for_run(visit())
    second = wait_for_run(visit())
    upload(first, TABLE, "same.csv")
    upload(second, TABLE.rename(columns={"age": "years"}), "same.csv")
    expect(widget(second, "coefficients")).to_contain_text("years")
    expect(widget(first, "coefficients")).to_contain_text("age")
    expect(first.get_by_text("Files go to this server")).to_be_visible()


def test_the_wheel_runs_from_any_folder(visit, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", tmp_path / "site", servers.ROOT], check=True)
    with servers.serve(
        [str(tmp_path / "site/bin/logreg")], tmp_path, PYTHONPATH=str(tmp_path / "site")
    ) as wheel_server:
        page = wait_for_run(visit(server=wheel_server))
        expect(page.get_by_text("2GB per file")).to_be_visible()
        page.close()
