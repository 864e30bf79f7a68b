"""The manual hangs together."""

import re

import pytest

from tests.support.examples import DOCS

README = DOCS.parent / "README.md"
PAGES = sorted([*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    index = README.read_text().partition("## Documentation")[2]
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in index] == []
