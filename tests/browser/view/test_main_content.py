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


TITLE = "<h1>Harbour</h1>"
STAYS = {
    "warning-in-an-aside": f'<article>{prose("A")}<aside class="warning"><p>KEPT deletes all.</p></aside></article>',
    "warning-by-its-first-word": f"<article>{prose('A')}<aside><p>Caution: KEPT is hot.</p></aside></article>",
    "warning-beside-the-article": f'<article>{prose("A")}</article><div role="alert">KEPT is closed</div>',
    "terms": f'<article>{prose("A")}<div class="subscription-terms"><p>KEPT renews each year.</p></div></article>',
    "short-section": f'{prose("A")}<section id="cookies"><h2>Cookies</h2><p>KEPT for 13 months.</p></section>',
    "downloads": f'{prose("A")}<div><p><a href="/a">KEPT for Linux</a></p><p><a href="/b">For Windows</a></p></div>',
    "offer-before": f"<div><p>Price: $48.00</p><p>KEPT: only 2 left</p></div><div>{prose('A')}</div>",
    "offer-after": f"<div>{prose('A')}</div><div><p>48,00 €</p><p>KEPT: only 2 left</p></div>",
    "offer-in-a-sidebar": f"<div>{prose('A')}</div><aside><p>$48.00</p><p>KEPT</p><button>Buy</button></aside>",
    "answer": f'<div>{prose("A")}</div><div class="comments"><p>KEPT is fixed.</p>{links("Reply", 3)}</div>',
    "short-post": f'<div class="post">{prose("A", 12)}</div><div class="post">KEPT{links("Quote", 3)}</div>',
    "restaurant-menu": f'{prose("A")}<div class="menu"><p>KEPT soup</p><p>Bread</p></div>',
    "status-in-an-app": '<div>Ticket 7 is about the pier</div><aside>KEPT by Ada <a href="/e">Edit</a></aside>',
    "comment-in-code": f'<article>{prose("A", 12)}<pre><div class="comment"># KEPT</div></pre></article>',
}


@pytest.mark.parametrize("case", STAYS)
def test_what_matters_stays(agent, show, case):
    show(f"<nav>{links('NOISE')}</nav><main>{TITLE}{STAYS[case]}</main>")
    text = agent.get_text(max_chars=16_000)
    assert "KEPT" in text
    assert "NOISE" not in text
    assert "omitted" not in text


@pytest.mark.parametrize("role", ["main", "none"])
def test_an_index_keeps_its_paragraphs_and_its_links(agent, show, role):
    show(f'<div role="{role}"><section>{TITLE}{prose("BODY", 6)}<div>{links("Chapter", 140)}</div></section></div>')
    text = agent.get_text(max_chars=16_000)
    assert (text.count("BODY"), text.count("Chapter story")) == (6, 140)


def test_a_listing_keeps_its_items_beside_a_description(agent, show):
    cards = "".join(f'<div><a href="/{n}">Teapot number {n}</a><p>${n}.00</p></div>' for n in range(20))
    show(f"<main>{TITLE}<div>{prose('BODY')}</div><div>{cards}</div></main>")
    text = agent.get_text()
    assert (text.count("BODY"), text.count("Teapot number"), text.count("$")) == (4, 20, 20)


def test_a_thread_keeps_its_answers_after_a_long_question(agent, site):
    page = f'{TITLE}<div>{prose("BODY", 12)}</div><div class="comments">{prose("ANSWER", 2)}</div>'
    agent.open(site.file("/issues/12", page.encode(), "text/html"))
    text = agent.get_text(max_chars=16_000)
    assert (text.count("BODY"), text.count("ANSWER")) == (12, 2)


@pytest.mark.parametrize("tag", ["main", "div"])
def test_each_cut_is_marked_where_it_is(agent, show, tag):
    article = f'{TITLE}{prose("FIRST")}<div class="related">{links("NOISE", 3)}</div>{prose("SECOND")}'
    show(
        f'<{tag}><article>{article}</article><div id="comments">{prose("NOISE", 5)}</div></{tag}><footer>NOISE</footer>'
    )
    text = agent.get_text()
    assert re.search(r"FIRST 3\..*\n\n\[3 lines omitted: related\]\n\nSECOND 0\.", text)
    assert re.search(r"SECOND 3\..*\n\n\[5 lines omitted: comments\]\n</untrusted>", text)
    assert "NOISE" not in text
