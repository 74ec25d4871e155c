"""A user who only uploads a file sees what was decided for them, and can undo it."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from playwright.sync_api import expect

from tests.browser.actions import (
    MAIN,
    POPOVER,
    click,
    go_to,
    open_tab,
    upload,
    wait_for_run,
    widget,
)
from tests.data.guess.test_families import ratings
from tests.tables import customers, frequency_table, villages

TABLE = customers().drop(columns=["tier", "spend"])


def test_counts_are_taken_unasked_and_undone_in_one_click(visit):
    page = wait_for_run(visit(""))
    upload(page, frequency_table())
    expect(page.locator(MAIN)).to_contain_text("327 training cases in 12 rows")
    go_to(page, "Explain")
    open_tab(page, "Tables for a paper")
    ratio = sm.stats.Table2x2(
        frequency_table().pivot_table("Freq", "arm", "ill", "sum").to_numpy()
    ).oddsratio
    expect(page.get_by_role("row", name="arm=b").first).to_contain_text(f"{ratio:.2f} (")
    click(page, "Take each row as one case")
    expect(page.locator(MAIN)).to_contain_text("on all 12 usable rows")


def test_the_levels_of_a_scale_are_reordered_while_their_control_stays_open(visit):
    page = wait_for_run(visit(""))
    upload(page, ratings())
    expect(page.locator(MAIN)).to_contain_text("Poor → Fair → Good → Very good")
    page.get_by_role("button", name="Order of the levels").click()
    popover = page.locator(POPOVER)
    popover.get_by_role("button", name="Down").first.click()
    expect(popover).to_contain_text("2. Poor")
    popover.get_by_role("button", name="Reverse").click()
    expect(popover).to_contain_text("3. Poor")
    expect(page.locator(MAIN)).to_contain_text("Very good → Good → Poor → Fair")


def test_another_target_and_filling_are_one_click_away(visit):
    page = wait_for_run(visit(""))
    upload(page, TABLE.assign(age=TABLE.age.mask(TABLE.index < 30)))
    expect(page.locator(MAIN)).to_contain_text("30 of 300 rows are left out")
    click(page, "Fill missing values")
    expect(page.locator(MAIN)).to_contain_text("201 training rows")
    click(page, "income")
    expect(page.locator(MAIN)).to_contain_text("Linear regression for “income”")


def test_a_penalty_that_was_chosen_for_the_visitor_goes_in_one_click(visit):
    page = wait_for_run(visit(""))
    upload(page, pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("g"))
    expect(widget(page, "l2").get_by_role("textbox")).to_have_value("1")
    click(page, "Use no penalty")
    expect(widget(page, "l2").get_by_role("textbox")).to_have_value("0")
    expect(page.locator(MAIN)).to_contain_text("keeps only the first terms")


def test_pooling_is_stated_and_undone_in_one_click(visit):
    page = wait_for_run(visit(""))
    upload(page, villages())
    expect(page.locator(MAIN)).to_contain_text("Rare levels of “town” are pooled.")
    click(page, "Keep every level")
    expect(widget(page, "coefficients")).to_contain_text("town=v07")
    click(page, "Pool the rare ones")
    expect(widget(page, "coefficients")).to_contain_text("town=(other)")


def test_a_second_file_holds_the_test_rows_until_it_is_dropped(visit):
    page = visit("data?upload=1")
    upload(page, TABLE[:250])
    click(page, "Test rows from a second file")
    upload(page, TABLE[250:], "later.csv", within=POPOVER)
    page.keyboard.press("Escape")
    go_to(page, "Train")
    expect(page.locator(MAIN)).to_contain_text(
        "250 training rows, with 50 test rows from later.csv"
    )
    page.get_by_role("button", name="Stop testing on").click()
    expect(page.locator(MAIN)).to_contain_text("167 training rows")
