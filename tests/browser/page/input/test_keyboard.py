"""Keys and shortcuts, as the page receives them."""

import sys

import pytest

from tabyard.browser.page.input import keyboard
from tests.support.probes import value_of

pytestmark = pytest.mark.usefixtures("same_tab")

LOGGER = """<input id=f aria-label=Field><script>const log = [];
    onkeydown = (e) => log.push([e.key, e.code, e.keyCode, e.location, e.shiftKey, e.ctrlKey].join(' '))</script>"""


@pytest.mark.parametrize(
    ("key", "seen", "typed"),
    [
        ("a", ["a KeyA 65 0 false false"], "a"),
        ("?", ["? Slash 191 0 true false"], "?"),
        ("+", ["+ Equal 187 0 true false"], "+"),
        ("space", ["  Space 32 0 false false"], " "),
        ("esc", ["Escape Escape 27 0 false false"], ""),
        ("Shift++", ["Shift ShiftLeft 16 1 true false", "+ Equal 187 0 true false"], "+"),
        ("ctrl+É", ["Control ControlLeft 17 1 false true", "é  0 0 false true"], ""),
        ("ctrl+K", ["Control ControlLeft 17 1 false true", "k KeyK 75 0 false true"], ""),
        ("Shift", ["Shift ShiftLeft 16 1 true false"], ""),
    ],
)
def test_a_key_arrives_as_from_a_keyboard(agent, show, key, seen, typed):
    show(LOGGER)
    agent.do("press", "Field", key)
    assert value_of(agent, "[log, $('f').value]") == [seen, typed]


def test_modifiers_are_released(agent, show):
    show("""<input id=f aria-label=Field value=old><script>const held = new Set();
        onkeydown = (e) => held.add(e.code); onkeyup = (e) => held.delete(e.code)</script>""")
    agent.do("press", "Field", "ControlOrMeta+a")
    agent.do("press", value="x")
    assert value_of(agent, "[held, $('f').value]") == [[], "x"]


def test_tab_moves_the_focus_and_says_where(agent, show):
    show("<input aria-label=First><input aria-label=Second>")
    assert '"Second"' in agent.do("press", "First", "Tab")
    assert '"First"' in agent.do("press", value="Shift+Tab")


def test_a_key_goes_to_the_focus_in_a_cross_site_frame(agent, site, show):
    frame = site.page("""<input aria-label=Code onkeydown="event.key == 'Enter' && report(value)">""", other_site=True)
    show(f'<iframe src="{frame}"></iframe>')
    agent.type("Code", "é😀中 1")
    agent.do("press", value="Enter")
    assert site.reported() == ["é😀中 1"]


def test_escape_closes_a_modal(agent, site, show):
    show("""<dialog id=d onclose="report('closed')">Offer</dialog><script>$('d').showModal()</script>""")
    assert "No effect" not in agent.do("press", value="Escape")
    assert site.reported() == ["closed"]


@pytest.mark.parametrize("key", ["hello", "a+b", "Control+", "Control+Nope"])
def test_a_bad_key_sends_nothing(agent, show, key):
    show(LOGGER)
    assert agent.error("interact", action="press", value=key).startswith("invalid_argument")
    assert value_of(agent, "log") == []


def test_on_macos_a_shortcut_carries_its_editing_command(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "darwin")
        events = keyboard.chord("Meta+a")
    assert [params["commands"] for _, params in events if "commands" in params] == [["selectAll"]]


def test_each_kind_of_field_takes_its_value(agent, show):
    show("""<label>Day <input id=a type=date></label><label for=b>Amount</label><input id=b type=number value=7>
        <div id=c contenteditable aria-label=Notes>old <b>text</b></div>""")
    agent.fill({"Day": "2024-02-29", "Amount": "-1.5", "Notes": "new"})
    assert value_of(agent, "[$('a').value, $('b').value, $('c').innerText]") == ["2024-02-29", "-1.5", "new"]


@pytest.mark.parametrize(
    ("spec", "command"),
    [("Control+a", "selectAll"), ("ctrl+Z", "undo"), ("Control+y", "redo"), ("Shift+Control+z", "redo")],
)
def test_on_macos_the_editing_shortcuts_of_other_systems_work(monkeypatch, spec, command):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        events = keyboard.chord(keyboard.for_macos(spec))
    assert [params["commands"] for _, params in events if "commands" in params] == [[command]]
    assert "Control" not in [params["key"] for _, params in events]


def test_on_macos_other_keys_stay_as_they_are():
    keys = ["Control+k", "Control+Alt+a", "Control+Shift+a", "Control+ArrowLeft", "a"]
    assert list(map(keyboard.for_macos, keys)) == keys
