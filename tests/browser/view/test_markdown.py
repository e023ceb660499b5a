"""Recorded pages as the Markdown of `get_text`."""

import pytest

from tabyard.browser.view.main_content import find_main_content
from tabyard.browser.view.markdown import to_markdown
from tabyard.browser.view.page_model import Box, Control, ElementKey, Line
from tests.recorded_pages import ORIGIN, recorded_page

pytestmark = pytest.mark.unit

BLOCKS = {
    "heading": "# Brewing green tea",
    "subheading": "## Steps",
    "nested list": "1. Warm the pot.\n2. Add the leaves.\n  - Two grams a cup\n3. Pour and wait.",
    "quotation": "> The second cup is the best.",
    "inline code": "Call `steep()` with the seconds:",
    "code block": '```\nif tea == "green":\n    steep(90)\n```',
    "table": "| Tea | Degrees |\n|---|---|\n| Sencha | 70 |\n| Gyokuro | 55 |",
}


def blocks_of(name):
    return to_markdown(recorded_page(name).lines).split("\n\n")


@pytest.mark.parametrize("kind", BLOCKS)
def test_each_kind_of_block(kind):
    assert BLOCKS[kind] in blocks_of("guide")


def test_emphasis_and_links_stay_in_their_sentence_as_plain_words():
    [paragraph] = [block for block in blocks_of("guide") if block.startswith("Green tea turns bitter in boiling")]
    assert paragraph.endswith("you pour. A thermometer takes the guessing out of it.")


def test_the_main_content_leaves_out_the_navigation_and_the_footer():
    text = to_markdown(find_main_content(recorded_page("guide")))
    assert text.startswith(BLOCKS["heading"])
    assert text.endswith(BLOCKS["table"])
    assert "All rights reserved" in blocks_of("guide")


def test_a_form_reads_as_its_values():
    assert {"Full name: Ada Lovelace", "Country: Germany", "[ ] Gift wrap", "[x] Newsletter"} <= {
        *blocks_of("checkout")
    }


def test_a_cell_that_spans_columns_is_written_once():
    assert "| South | Porto | Closed |  |" in to_markdown(recorded_page("report").lines).splitlines()


def test_links_are_written_with_their_addresses_on_request():
    assert f"A [thermometer]({ORIGIN}/" in to_markdown(recorded_page("guide").lines, links=True)


def test_links_in_a_table_keep_their_addresses():
    rows = [line for line in recorded_page("orders").lines if line.row]
    link = next(control for row in rows for control in row.controls() if control.href)
    assert f"| [{link.name}]({link.href}) |" in to_markdown(rows, links=True)


@pytest.mark.parametrize(
    ("name", "href", "expected"),
    [
        ("a[0]", "http://shop.test/a", r"[a\[0\]](http://shop.test/a)"),
        ("Tea", "http://shop.test/Tea_(drink)", "[Tea](<http://shop.test/Tea_(drink)>)"),
        ("Open", "javascript:void(0)", "Open"),
    ],
)
def test_a_link_cannot_break_its_notation(name, href, expected):
    line = Line(Box(None), "", (Control(ElementKey(1, 1), "link", name, href=href),))
    assert to_markdown([line], links=True) == expected
