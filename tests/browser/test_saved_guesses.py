"""A project file and the browser's storage hold the guesses, and the page restores them."""

import json
import zipfile

from playwright.sync_api import expect

from logreg.session.project_file import DOCUMENT_NAME
from tests.browser.actions import MAIN, click, download, upload, wait_for_run
from tests.session.test_project_file import make_project_file
from tests.tables import customers

TABLE = customers().drop(columns=["tier", "spend"])


def test_a_saved_guess_is_kept_until_the_new_one_is_taken(visit, tmp_path):
    page = visit("?upload=1")
    upload(page, TABLE)
    wait_for_run(page)
    assert '"positive":"yes"' in page.evaluate("Object.values(sessionStorage).join()")
    with zipfile.ZipFile(download(page, "Save project", tmp_path)) as archive:
        document, data = json.loads(archive.read(DOCUMENT_NAME)), archive.read("data")

    document["guesses"]["0"] |= {"positive": "no", "features": ["age", "income"]}
    page = visit("?upload=1")
    upload(page, make_project_file(document, data=data).data, "mine.logreg")
    wait_for_run(page)
    expect(page.locator(MAIN)).to_contain_text("the earlier guesses are now settings")
    expect(page.get_by_role("combobox", name="Positive class")).to_have_value("no")
    click(page, "Use the new guesses")
    expect(page.locator(MAIN)).not_to_contain_text("the earlier guesses")
    expect(page.get_by_role("combobox", name="Positive class")).to_have_value("yes")
