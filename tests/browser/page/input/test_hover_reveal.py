"""Targets that show only while the pointer is on their row."""

import pytest

REPORT = """<style>li {padding: 9px; width: 300px}</style>
<script>onclick = (e) => e.target.matches('button') && report(e.target.closest('li').id)</script>"""
HIDDEN = ["opacity: 0", "opacity: 0; pointer-events: none", "visibility: hidden", "display: none"]


def rows(style, is_named_by_row):
    items = "".join(
        f"<li id={name}><span>{name}</span> <button>Delete{f' {name}' if is_named_by_row else ''}</button></li>"
        for name in ("Canoes", "Tents")
    )
    return f"<style>li:not(:hover) button {{{style}}}</style><ul>{items}</ul>{REPORT}"


@pytest.mark.parametrize("style", HIDDEN)
@pytest.mark.parametrize("selector", ["Delete Tents", "Tents >> Delete", "css=#Tents button"])
def test_a_button_that_a_style_shows_on_hover(agent, site, show, style, selector):
    show("<p style='height:1500px'>Gear</p>" + rows(style, selector == "Delete Tents"))
    agent.click(selector)
    assert site.reported() == ["Tents"]


def test_a_button_that_a_script_draws_on_hover(agent, site, show):
    show(f"""<ul><li id=Canoes>Canoes</li><li id=Tents>Tents</li></ul>{REPORT}<script>
        for (const row of document.querySelectorAll('li')) {{
          row.onmouseenter = () => setTimeout(() => row.insertAdjacentHTML('beforeend', '<button>Delete</button>'), 99);
          row.onmouseleave = () => row.querySelector('button')?.remove() }}</script>""")
    agent.click("Tents >> Delete")
    agent.click("Canoes >> Delete")
    assert site.reported(2) == ["Tents", "Canoes"]


def test_a_name_that_every_row_hides_presses_nothing(agent, site, show):
    show("<p>Gear</p>" + rows("display: none", False))
    assert agent.error("click", selector="Delete").startswith(("not_found", "ambiguous"))
    assert site.reports == []


def test_a_button_that_no_hover_shows_is_not_pressed(agent, site, show):
    show(rows("", True) + "<style>button {opacity: 0}</style>")
    assert agent.error("click", selector="Delete Tents").startswith(("not_found", "not_visible"))
    assert site.reports == []
