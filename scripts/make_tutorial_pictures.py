"""Follows docs/tutorial.md in Chromium and takes its screenshots.

Run it as `python -m scripts.make_tutorial_pictures`.
"""

from playwright.sync_api import Page

from benchmarks import servers
from benchmarks.live import open_page, settle

IMAGES = servers.ROOT / "docs" / "images"
EXAMS = servers.ROOT / "sample_data" / "exams.csv"
SMALL_LEARNING_RATE = "0.001"


def take_screenshot(page: Page, name: str) -> None:
    """Wait for the page to be drawn, and save it as the tutorial's picture of this name."""
    settle(page)
    page.mouse.move(0, 0)  # so that no tooltip is in the picture
    page.screenshot(path=IMAGES / f"tutorial-{name}.png")


def main() -> None:
    with servers.chromium() as browser, servers.serve(servers.LOCAL) as server:
        page = open_page(browser, server.url)
        page.get_by_test_id("stSidebar").locator("input[type=file]").first.set_input_files(EXAMS)
        take_screenshot(page, "upload")

        learning_rate = page.locator('.lr-widget[data-name="learning_rate"]').get_by_role("textbox")
        learning_rate.fill(SMALL_LEARNING_RATE)
        learning_rate.press("Enter")
        take_screenshot(page, "learning-rate")

        page.get_by_role("link", name="Explain").first.click()
        take_screenshot(page, "explain")

        page.get_by_role("button", name="Share", exact=True).click()
        take_screenshot(page, "share")


if __name__ == "__main__":
    main()
