"""Clicks with modifier keys, and several keys in one `press`."""

import pytest

ROW = """<button onclick="report([event.ctrlKey, event.shiftKey, event.altKey, down.join('+')].join(' '))">Row</button>
<script>let down = []; onkeydown = (e) => down.push(e.key); onkeyup = (e) => down.pop()</script>"""
FORM = """<form onsubmit="report(`${$('a').value}|${$('b').value}`); return false">
<input id=a aria-label=First value=old><input id=b aria-label=Second><button>Send</button></form>"""


def test_modifiers_are_held_for_one_click(agent, site, show):
    show(ROW)
    assert agent.click("Row", modifiers="ctrl+Shift").startswith("Control+Shift-clicked")
    agent.click("Row")
    assert site.reported(2) == ["true true false Control+Shift", "false false false "]


def test_a_key_that_is_no_modifier_clicks_nothing(agent, site, show):
    show(ROW)
    assert "not a modifier" in agent.error("click", selector="Row", modifiers="Shift+a")
    assert site.reports == []


@pytest.mark.parametrize("modifier", ["ControlOrMeta", "Shift"])
def test_a_link_opens_in_a_new_tab(agent, site, show, modifier):
    show(f"<title>List</title><a href='{site.page('<title>Detail</title>Item 7')}'>Open</a>")
    reply = agent.click("Open", modifiers=modifier)
    assert '"List"' in reply and "Item 7" in reply


def test_a_script_takes_modifiers_and_keys(agent, site, show):
    show(ROW + FORM)
    agent.run(code='click("Row", modifiers="Alt"); interact("press", "Second", "o k Enter")')
    assert site.reported(2) == ["false false true Alt", "old|ok"]


def test_keys_are_pressed_in_order_and_follow_the_focus(agent, site, show):
    show(FORM)
    agent.do("press", "First", "ControlOrMeta+a ControlOrMeta+x 1 Space + Tab ControlOrMeta+v Shift + a Enter")
    assert site.reported() == ["1 +|oldA"]


def test_a_wrong_name_stops_the_call_before_its_first_key(agent, site, show):
    show(FORM)
    assert "'Entre' is not a key" in agent.error("interact", action="press", selector="First", value="Enter Entre")
    assert site.reports == []


def test_keys_do_not_go_on_into_the_next_page(agent, site, show):
    next_page = site.page("<script>onkeydown = (e) => report(e.key)</script>Next")
    show(f"<a href='{next_page}'>Go</a>")
    assert "only 1 of 3 keys" in agent.do("press", "Go", "Enter Delete Delete")
    assert site.reports == []


def test_a_password_that_is_pressed_key_by_key_stays_out_of_the_audit_log(agent, show):
    show("<input aria-label=User><input aria-label=PIN name=pin>")
    agent.do("press", "User", "Tab 7 3 9 1")
    assert "7391" not in agent.snapshot()
    assert "7 3 9 1" not in (agent.data / "audit" / "audit.jsonl").read_text()
