"""A user gets predictions, formulas and tables for a paper from their own file."""

import sqlite3

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    MAIN,
    choose_option,
    click,
    download,
    go_to,
    open_tab,
    settle,
    upload,
    wait_for_run,
)
from tests.tables import nonlinear_table


def test_from_two_uploads_to_a_competitions_file(visit, tmp_path):
    table = nonlinear_table(700).assign(age=lambda rows: rows.age.mask(rows.index % 6 == 0))
    table = table.rename(columns={"y": "Survived"}).rename_axis("PassengerId").reset_index()
    page = wait_for_run(visit())
    upload(page, table[:500], "train.csv")
    expect(page.locator(MAIN)).to_contain_text("Survived")
    go_to(page, "Predict")
    open_tab(page, "A file of rows")
    expect(page.locator(MAIN)).to_contain_text("Rows to predict")
    upload(page, table[500:].drop(columns="Survived"), "test.csv", MAIN)
    click(page, "Fill missing values")
    click(page, "Only PassengerId and Survived")
    expect(page.get_by_role("button", name="All columns")).to_be_visible()
    header, *lines = download(page, "Download predictions", tmp_path).read_bytes().split()
    assert header == b"PassengerId,Survived"
    assert [line[:-1] for line in lines] == [b"%d," % n for n in range(500, 700)]
    assert {line[-1:] for line in lines} == {b"0", b"1"}


def test_a_formula_typed_without_enter_outlives_a_reload_and_reaches_the_sql(visit, tmp_path):
    page = wait_for_run(visit())
    table = nonlinear_table()
    upload(page, table)
    expect(page.locator(MAIN)).not_to_contain_text("exam_1")
    go_to(page, "Explain")
    open_tab(page, "Compare models")
    click(page, "Pin this model")
    expect(page.get_by_role("button", name="Restore 1")).to_be_visible()
    go_to(page, "Data")
    open_tab(page, "New columns and filter")
    choose_option(page, "Start from a column", "age")
    click(page, "Cut-off")
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_value("high_age")
    page.get_by_role("textbox", name="Formula").fill("abs(age - 45) >= 20")
    page.get_by_text("it takes the place").click()
    click(page, "Add as a feature")
    expect(page.locator(MAIN)).to_contain_text("In use")
    settle(page)
    page.reload()
    expect(page.locator(MAIN)).to_contain_text("high_age = abs(age - 45) >= 20")
    go_to(page, "Explain")
    open_tab(page, "Compare models")
    expect(page.locator(MAIN)).to_contain_text("Current against Model 1")

    go_to(page, "Export")
    open_tab(page, "SQL, spreadsheet and Python")
    settle(page)
    database = sqlite3.connect(":memory:")
    table.to_sql("rows", database)
    sql = download(page, "Download", tmp_path).read_text()
    predicted = pd.read_sql(f"SELECT {sql} FROM rows", database).probability
    database.close()
    is_far = abs(table.age - 45) >= 20  # at the optimum, predictions add up to the events
    assert predicted[is_far].sum() == pytest.approx(table.y[is_far].sum())


def test_values_typed_beside_a_curve_outlast_their_twin_in_a_closed_popover(visit):
    page = visit("explain?tab=curves&splines=exam_1")
    click(page, "Effect steps")
    values = page.get_by_role("textbox", name="Compare these values")
    expect(values).to_have_count(2)
    page.keyboard.press("Escape")
    expect(values).to_have_count(1)
    values.fill("50, 700")
    page.keyboard.press("Enter")
    expect(page.locator(MAIN)).to_contain_text("far outside the training range")
    open_tab(page, "Tables for a paper")
    expect(page.locator(MAIN)).to_contain_text("Crude and adjusted")
    expect(page.locator(MAIN)).to_contain_text("exam_1=700 against 50")
    click(page, "Effect steps")
    expect(values).to_have_value("50, 700")
    values.fill("50, 60")
    page.keyboard.press("Enter")
    expect(page.locator(MAIN)).to_contain_text("exam_1=60 against 50")
