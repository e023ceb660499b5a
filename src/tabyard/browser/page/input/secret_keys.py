"""Refuses a key that would take a secret apart. A part of one is not masked, and could be read or tested."""

from contextlib import suppress

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_names_for_approval import focused_target
from tabyard.browser.page.input import keyboard
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab
from tabyard.core import hints
from tabyard.errors import Blocked

_MOVING_KEYS = ("Arrow", "Page", "Home", "End", "Tab", "Escape", "Shift", "Control", "Alt", "Meta")
_REFUSALS = {
    "edits": f"the field holds a secret, which keys may not take apart. Replace all of it with {hints.TYPE_TEXT}.",
    "chooses": f"an option has a secret, so letters may not choose one. Use the arrow keys or {hints.TYPE_TEXT}.",
    "copies": f"the selection may have a part of a secret, so it was not copied. Use {hints.GET_TEXT}.",
}


async def refuse_if_secret_at_risk(tab: Tab, events: list[keyboard.Event]) -> None:
    """`events` are those of one chord. The refusal depends on the kind of key, and never on which letter it is."""
    if not tab.shared.redactor.has_secrets or not (kind := _kind_of(events)):
        return
    with suppress(DocumentGone):
        focused = await focused_target(tab)
        document = focused.document if focused else await main_document(tab)
        if danger := await document.call("dangerOfKey", kind):
            raise Blocked(_REFUSALS[danger])


def _kind_of(events: list[keyboard.Event]) -> str:
    """The kind of a key as secret_keys.js takes it, or "" if it only moves the caret or the focus."""
    pressed = events[len(events) // 2 - 1][1]
    if keyboard.clipboard_command(events) in ("copy", "cut"):
        return "copy"
    if pressed["key"].startswith(_MOVING_KEYS) or events == keyboard.select_all():
        return ""
    if pressed["key"] == "Enter":
        return "enter"
    return "character" if pressed.get("text") else "other"
