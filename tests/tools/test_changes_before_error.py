"""An action that fails says what it had already changed."""

import pytest

from tests.support.tokens import count_tokens

pytestmark = pytest.mark.usefixtures("same_tab")

TAGS = """<div><span id=chips><span>canary</span> <span>stable</span></span>
<input role=combobox aria-label=Tags oninput="if (chips.firstChild) {
  chips.replaceChildren(); fetch('/tags', {method: 'POST'}) }"></div>"""
OPENS = """<div role=combobox aria-label=Owner onclick="%s">Nobody</div><div id=more></div>"""


def test_chips_that_the_typing_deleted_are_named(agent, site, show):
    site.page("", "/tags")
    show(TAGS)
    error = agent.error("fill_form", fields={"Tags": ["beta"]})
    assert error.startswith("not_found")
    assert '<untrusted>\ngone: "canary stable"' in error
    assert 'POST "/tags"' in error and site.hits("/tags")


def test_a_dialog_that_was_opened_is_shown_once(agent, show):
    opens = "more.innerHTML = '<div role=dialog aria-label=People><button>Invite</button></div>'"
    show(OPENS % opens + "<button>Idle</button>")
    error = agent.error("fill_form", fields={"Owner": ["Ada", "Bo"], "Other": "x"})
    assert 'dialog "People"' in error.partition("Changed before it failed:")[2]
    assert "People" not in agent.click("Idle")


def test_many_changes_are_cut_short(agent, show):
    people = "more.innerHTML = Array.from({length: 300}, (_, i) => `<p>Person number ${i}`).join('')"
    show(f'<input aria-label=Owner oninput="{people}"><input type=date aria-label=Day><div id=more></div>')
    error = agent.error("fill_form", fields={"Owner": "Ada", "Day": "soon"})
    assert "More has changed" in error and count_tokens(error) < 300


def test_a_page_that_was_loaded_is_named(agent, site, show):
    url = site.page("<p>Next")
    show(f"<select aria-label=Go onchange=\"location = '{url}'\"><option>Here<option>There</select>")
    assert f'loaded "{url}"' in agent.error("fill_form", fields={"Go": "There", "xy=no": "x"})


def test_an_error_before_any_change_says_no_more(agent, show):
    show("<input type=date aria-label=Day>")
    assert "\n" not in agent.error("fill_form", fields={"Day": "soon"})


def test_one_filled_field_is_counted_and_shown(agent, show):
    show("<input aria-label=Name><input type=date aria-label=Day>")
    error = agent.error("fill_form", fields={"Name": "Ada", "Day": "soon"})
    assert 'The 1 field before "Day" is filled' in error and '"Name" = "Ada"' in error
