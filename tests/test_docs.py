"""The links in the docs, and the source files that they name, exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "sample_data" / "README.md"]
SOURCE_FOLDERS = ("logreg", "pages", "tests", "benchmarks", "scripts")

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """Return the anchor that GitHub makes for each heading."""
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@for_each_page
def test_every_relative_link_has_a_target(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@for_each_page
def test_every_source_file_that_is_named_with_its_folder_exists(page):
    files = [path.as_posix() for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.*")]
    named = re.findall(r"`([\w/]+/[\w-]+\.(?:py|js))`", page.read_text("utf-8"))
    missing = [name for name in named if not any(file.endswith(f"/{name}") for file in files)]
    assert not missing
