"""What a person gets to see by hovering or scrolling is in the view. What never shows is not."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

HOVER_STYLES = {
    "opacity": ".tools{opacity:0} tr:hover .tools{opacity:1}",
    "visibility": ".tools{visibility:hidden} tr:hover .tools{visibility:visible}",
    "display": ".tools{display:none} tr:hover .tools{display:inline}",
    "negated": "tr:not(:hover) .tools{visibility:hidden}",
    "nested": ".tools{display:none; &:is(:where(tr):hover *){@media (hover:hover){display:inline}}}",
}
NAMES = ("Ada", "Bob", "Cyd", "Dee")
TABLE = "<h1>People</h1><table><tr><th>Name<th>Town" + "".join(
    f"<tr><td>{name}<td>York <span class=tools><button onclick=\"report('{name}')\">Delete</button> Tip</span>"
    for name in NAMES
)


@pytest.mark.parametrize("style", HOVER_STYLES)
def test_a_hover_button_is_written_once_and_is_no_data(agent, show, style):
    view = show(f"<style>{HOVER_STYLES[style]}</style>{TABLE}")
    assert view.count("Delete") == 1 and 'button "Delete" on hover, 1 of 4' in view
    assert "| Bob | York\n" in view and "Tip" not in view
    assert {row["Town"] for row in json.loads(agent.extract_table(format="json"))["rows"]} == {"York"}
    assert "Delete" not in agent.get_text()
    assert "4 elements match" in agent.error("click", selector="Delete")


def test_buttons_that_are_named_after_their_rows_are_written_once_too(agent, site, show):
    items = "".join(f"<li>{name} <button onclick=\"report('{name}')\">Remove {name}</button>" for name in NAMES)
    view = show(f"<style>button{{opacity:0}} li:hover button{{opacity:1}}</style><ul>{items}</ul>")
    assert view.count("Remove") == 1 and '"Remove Ada" on hover, 1 of 4' in view
    agent.click("Remove Dee")
    assert site.reported() == ["Dee"]


def test_selectors_find_it_in_any_row_and_prefer_the_one_that_shows(agent, site, show):
    show(f"<style>{HOVER_STYLES['opacity']}</style>{TABLE}")
    assert 'in "Cyd' in agent.click("Cyd >> Delete")
    agent.do("hover", "Bob")
    agent.click("Delete")
    assert site.reported(2) == ["Cyd", "Bob"]


def test_menus_permalinks_and_buttons_that_never_show_are_not_offered(show):
    view = show("""<style>.x{display:none} :is(li,h2,p):hover > .x{display:block}</style>
    <ul><li>Shop<ul class=x><li><a href=/a>Unseen</a></ul></ul><h2>Intro<a class=x href=#intro title=Unseen>¶</a></h2>
    <p>Row<button class=x>Unseen words, and so many of them that they are a sentence</button></p>
    <ul><li>Row<button hidden>Unseen</button><button style="visibility:hidden">Unseen</button></ul>
    <p style="position:absolute;left:-9999px">Row<button class=x>Unseen</button></p>
    <div style="height:0;overflow:hidden"><p>Row<button class=x>Unseen</button></p></div>""")
    assert "Row" in view and "Unseen" not in view


SECTIONS = """<style>section{opacity:0;transition:opacity .6s .2s;margin-top:1500px} section.in{opacity:1}</style>
<h1>Plans</h1><section id=a>Team plan</section><section id=b><button onclick="report('trial')">Start trial</button>
</section><section>Unseen for good</section><div style="height:900px"></div>"""
REVEALS = {
    "observer": "for (const s of [a, b]) new IntersectionObserver(([e]) => e.isIntersecting && s.classList.add('in'))"
    ".observe(s)",
    "fades_out_again": "onscroll = () => [a, b].forEach((s) => "
    "s.classList.toggle('in', s.getBoundingClientRect().top < innerHeight))",
}


@pytest.mark.parametrize("script", REVEALS)
def test_sections_that_fade_in_are_read_and_the_page_stays_where_it_was(agent, site, show, script):
    view = show(f"{SECTIONS}<script>{REVEALS[script]}</script>")
    assert "Team plan" in view and "Start trial" in view and "Unseen" not in view
    assert "true" in agent.evaluate(code="scrollY === 0")
    assert "Team plan" in agent.get_text()
    agent.click("Start trial")
    assert site.reported() == ["trial"]


def test_a_section_that_is_made_visible_in_a_pane(show):
    view = show("""<div style="height:400px;overflow:auto"><p id=a style="visibility:hidden;margin-top:2000px">Team plan
    <p style="visibility:hidden">Unseen for good</div><script>
    new IntersectionObserver(([e]) => e.isIntersecting && (a.style.visibility = 'visible')).observe(a)</script>""")
    assert "Team plan" in view and "scrolled 0%" in view and "Unseen" not in view


def test_transparent_controls_are_offered_only_over_a_canvas(agent, site, show):
    view = show("""<style>.clear{position:absolute;opacity:0;left:20px}</style><canvas width=400 height=200></canvas>
    <input class=clear style="top:20px" aria-label=Flock><p class=clear style="top:40px">Unseen</p>
    <button class=clear style="top:90px" onclick="report(document.querySelector('input').value)">Count</button>
    <button class=clear style="top:130px;pointer-events:none">Unseen</button>
    <button class=clear style="top:400px">Unseen</button>""")
    assert "Unseen" not in view
    agent.fill({"Flock": "12"}, "Count")
    assert site.reported() == ["12"]
