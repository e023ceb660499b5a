"""The manual's relative links and anchors resolve, the files that it names exist, and its indexes list every page."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.unit

ROOT = Path(__file__).parents[2]
INDEX = ROOT / "docs/README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/README.md", *MANUAL]
REPOSITORY_PATH = re.compile(r"(?<![\w/.-])(?:src|tests|scripts|benchmarks|deploy)/[\w./-]*[\w/]")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    """The page without its code blocks, in which a view's links and headings look like Markdown's."""
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def relative_links(page):
    """Each link and image, as the file that it leads to and its anchor."""
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", without_code):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


@pytest.mark.parametrize(
    "page", [page for page in MANUAL if page.name != "architecture.md"], ids=lambda page: page.stem
)
def test_named_files_exist(page):
    """The architecture page is left out, because its paths start in the package."""
    named = REPOSITORY_PATH.findall(page.read_text(encoding="utf-8"))
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("index", [INDEX, ROOT / "README.md"], ids=["index", "readme"])
def test_every_page_is_listed(index):
    listed = {target for target, _ in relative_links(index)}
    assert set(MANUAL) - listed - {index} == set()
