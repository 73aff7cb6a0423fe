"""Every link, anchor and picture of the project's pages resolves."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import deepmimic
from support.helpers import ROOT

PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "data/**/*.md", "examples/*.md")
    for page in ROOT.glob(pattern)
)
PARSER = MarkdownIt().enable("table")


def anchors_of(page):
    """As GitHub names headings: a second one of the same name gets `-1`."""
    tokens, counts = PARSER.parse(page.read_text()), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children).lower()
            name = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
            yield f"{name}-{counts[name]}" if counts[name] else name
            counts[name] += 1


def links_of(page):
    """Each local link or picture: as it is written, its file and its anchor."""
    for address in re.findall(
        r'<(?:a|img) [^>]*?(?:href|src)="(.*?)"', PARSER.render(page.read_text())
    ):
        if not (split := urlsplit(address)).scheme:
            file = page.parent / unquote(split.path) if split.path else page
            yield address, file.resolve(), unquote(split.fragment)


def broken_links(page):
    return [
        address
        for address, file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_picture_or_anchor_is_found():
    Path("other.md").write_text("# The `x`, twice\n# The `x`, twice\n```\n# Code\n```\n")
    Path("page.md").write_text(
        "# Top\n[a](#top) [a](other.md#the-x-twice-1) [a](https://example.org/x) `[a](code.md)`\n\n"
        "| a |\n|---|\n| ![a](gone.gif) [a](gone.md) [a](#bottom) [a](other.md#code) |\n\n"
        '<p><img height="9" src="gone.jpg"></p>'
    )
    assert broken_links(Path("page.md")) == [
        "gone.gif",
        "gone.md",
        "#bottom",
        "other.md#code",
        "gone.jpg",
    ]


def test_the_index_has_every_page_and_every_picture_is_shown():
    index = ROOT / "docs/README.md"
    assert {*ROOT.glob("docs/**/*.md")} - {file for _, file, _ in links_of(index)} <= {index}
    shown = {file for page in PAGES for _, file, _ in links_of(page)}
    assert {*ROOT.glob("docs/pictures/*")} - shown == set()


def test_the_citation_and_the_changelog_are_of_this_version():
    assert f"\nversion: {deepmimic.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {deepmimic.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
