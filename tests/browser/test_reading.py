"""A user sees how their file was read, and can correct it."""

import re
import sys

import pandas as pd
import pyreadstat
from playwright.sync_api import expect

from benchmarks import servers
from tests.browser.actions import (
    MAIN,
    choose_option,
    download,
    go_to,
    open_tab,
    settle,
    upload,
)
from tests.reading.helpers import FormattedCell, spss_or_stata_bytes, workbook_bytes, xlsx_bytes
from tests.tables import customers

TABLE = customers().drop(columns=["tier", "spend"])


def test_percentages_score_alike_from_text_and_from_a_workbook(visit, tmp_path):
    page = visit("predict?upload=1&tab=rows")
    upload(page, pd.DataFrame({"rate": TABLE.age.astype(str) + "%", "churn": TABLE.churn}))
    upload(page, b"rate\n70%\n0.5\n", within=MAIN)
    typed = pd.read_csv(download(page, "Download predictions", tmp_path))
    upload(page, xlsx_bytes([["rate"], [FormattedCell(0.7, "0%", "")]]), "rows.xlsx", within=MAIN)
    shown = pd.read_csv(download(page, "Download predictions", tmp_path))
    assert shown.iloc[0, :3].tolist() == typed.iloc[0, :3].tolist()
    assert (shown.rate[0], shown.prediction[0]) == ("70%", "yes")
    assert "could mean two things" in typed.note[1]


def test_an_spss_file_has_its_labels_and_its_missing_values(visit):
    coded = TABLE.assign(churn=1 * (TABLE.churn == "yes"), age=TABLE.age.mask(TABLE.index < 4, 0))
    data = spss_or_stata_bytes(
        pyreadstat.write_sav,
        coded,
        missing_ranges={"age": [0]},
        variable_value_labels={"churn": {0: "stayed", 1: "went"}},
    )
    page = visit("data?upload=1")
    upload(page, data, "survey.sav")
    expect(page.get_by_text("296 of 300 rows used")).to_contain_text("SPSS")
    go_to(page, "Predict")
    expect(page.get_by_text("“went” as the positive class")).to_be_visible()


def test_a_sheet_can_be_chosen_after_an_error(visit):
    rows = [list(TABLE), *TABLE.values.tolist()]
    data = workbook_bytes(
        ("Draft", [rows[0], *([*row[:3], "=1"] for row in rows[1:])]), ("Few", rows[:41])
    )
    page = visit("data?upload=1")
    upload(page, data, "book.xlsx")
    open_tab(page, "Table as read")
    choose_option(page, "Sheet", "Draft")
    expect(page.get_by_text("Or choose another sheet")).to_be_visible()
    choose_option(page, "Sheet", "Few")
    expect(page.get_by_text("40 of 40 rows used")).to_be_visible()

    go_to(page, "Predict")
    open_tab(page, "A file of rows")
    upload(page, data, "book.xlsx", within=MAIN)
    page.get_by_text("How this file is read").click()
    settle(page)  # a list that opens while the panel unfolds is closed again
    choose_option(page, "Sheet", "Draft")
    expect(page.get_by_text("Or choose another sheet")).to_contain_text("never calculated")
    choose_option(page, "Sheet", "Few")
    expect(page.get_by_text("40 rows, each with its own cells")).to_be_visible()


def test_a_columns_reading_changes_in_one_click_and_comes_back(visit):
    page = visit("data?upload=1")
    upload(page, TABLE.assign(income=TABLE.income.mask(TABLE.index < 5, 0)))
    page.get_by_role("button", name="income: mark 0 as missing").click()
    expect(page.get_by_text("295 of 300 rows used")).to_be_visible()
    choose_option(page, "Column", "income")
    page.get_by_role("button", name="Undo my changes").click()
    expect(page.get_by_text("300 of 300 rows used")).to_be_visible()


def test_a_large_upload_touches_no_temporary_file(visit, tmp_path):
    # With no folder for them, a temporary file would fail the upload.
    start = (
        f"import tempfile; tempfile.tempdir = {str(tmp_path / 'absent')!r}; import logreg.__main__"
    )
    with servers.serve([sys.executable, "-c", start]) as fresh:
        page = visit("data?upload=1", server=fresh)
        upload(page, pd.concat([TABLE] * 300))
        expect(page.get_by_text(re.compile("90,000 rows used"))).to_be_visible()
        page.close()
