"""Which part of a page `get_text` and the first view take for its main content."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")


def prose(mark, paragraphs=4):
    sentence = "The harbour closes when the wind turns, and the ferries wait at the outer pier until it has dropped. "
    return "".join(f"<p>{mark} {number}. {sentence * 2}</p>" for number in range(paragraphs))


def links(mark, number=12):
    return "<ul>" + "".join(f'<li><a href="/{mark}{i}">{mark} story {i}</a>' for i in range(number)) + "</ul>"


@pytest.mark.parametrize(
    "page",
    [
        f"<nav>{links('NOISE')}</nav><article>{prose('BODY')}</article><footer>{prose('NOISE', 1)}</footer>",
        f"<div>{links('NOISE')}</div><div>{prose('BODY')}</div><div>{links('NOISE')}</div>",
        f'<div class="has-sidebar"><div>{prose("BODY")}</div><div class="sidebar">{prose("NOISE", 1)}</div></div>',
        f'<div>{prose("BODY")}</div><div id="comments">{prose("NOISE", 12)}</div>',
        f'<article>{prose("BODY")}<div class="relatedPosts">{prose("NOISE", 1)}</div></article>',
        f"<table><tr><td>{links('NOISE')}<td>{prose('BODY')}</table>",
    ],
    ids=["landmarks", "bare-divs", "wrapper-named-sidebar", "long-comments", "related", "layout-table"],
)
def test_the_article_is_kept_whole_and_alone(agent, show, page):
    show(page)
    text = agent.get_text()
    assert text.count("BODY") == 4
    assert "NOISE" not in text
    assert "NOISE" in agent.get_text(selector="body", max_chars=16_000)


def test_a_section_is_not_dropped_for_the_id_that_its_heading_gave_it(agent, show):
    show(
        f'<main><section id="setup">{prose("SETUP")}</section><section id="sharing">{prose("SHARING")}</section></main>'
    )
    assert agent.get_text().count("SHARING") == 4


def test_spaces_inside_a_link_still_separate_words(agent, show):
    assert re.search(r"the \[rules\]\(e\d+\) first", show('<p>Read the<a href="/rules"> rules </a>first</p>'))
    assert "Read the rules first" in agent.get_text()


def test_the_first_view_reaches_an_article_behind_a_thousand_links(show):
    view = show(f"<div>{links('Menu', 1000)}</div><h1>Wind</h1><div>{prose('BODY', 40)}</div>")
    assert "# Wind" in view
    assert "BODY 3." in view
