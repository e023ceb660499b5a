"""Presses keys one after another. Each passes the guards for secrets and the clipboard where it lands."""

import sys

from tabyard.browser.page.element_names_for_approval import focused_target, name_of
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import clipboard_keys, keyboard, mouse
from tabyard.browser.page.input.secret_keys import refuse_if_secret_at_risk
from tabyard.browser.page.input.sensitive_fields import mask_key_press
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.selectors import with_target
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey
from tabyard.core import call_context, hints
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import InvalidArgument, StaleRef, TabyardError

_MAX_KEYS = 200
_BETWEEN_KEYS_TIMERS_MS = 50


async def press(tab: Tab, selector: str, value: str) -> str:
    """Presses the keys in `value`, from the selector's element on if there is one. Returns the reply's sentences."""
    keys = keyboard.split_keys(value)
    if len(keys) > _MAX_KEYS:
        raise InvalidArgument(f"press takes at most {_MAX_KEYS} keys. {hints.TYPE_TEXT} types words.")
    # A wrong name stops the call before its first key.
    for key in keys:
        if command := keyboard.clipboard_command(keyboard.chord(key)):
            clipboard_keys.refuse_if_unsafe(tab, command)
    where = await with_target(tab, selector, "field", _focus) if selector else ""
    commits = tab.loading.commits
    is_gated = len(keys) > 1 and call_context.current().approvals.check_target is not None
    approved = _key_of(await focused_target(tab)) if is_gated else None
    for done, key in enumerate(keys):
        if done:
            await settle(tab, commits, _BETWEEN_KEYS_TIMERS_MS)
            if tab.stopped or tab.loading.navigating or tab.loading.commits != commits:
                cause = "a dialog opened" if tab.dialogs.current else "the page was left"
                return f"Pressed only {done} of {len(keys)} keys{where}: then {cause}."
        try:
            if is_gated and keyboard.chord(key) not in (keyboard.chord("Tab"), keyboard.chord("Shift+Tab")):
                approved = await _approve_if_moved(tab, key, approved)
            await _press_one(tab, key)
        except TabyardError as error:
            if done:
                error.message += f"\nIt came after {count(done, 'key')}; no more were pressed."
            raise
    return f"Pressed {' '.join(keys)}{where}."


async def _focus(target: Target, attempt: int) -> str:
    await mouse.click_point(target, attempt, typing=True)
    if not await target.call("focusOn"):
        raise InvalidArgument(f"{target.label} cannot take the focus. Leave the selector out, or click it first.")
    return f" on {target.label}"


async def _press_one(tab: Tab, key: str) -> None:
    # A browser that does not share this machine's network is a hosted one, on Linux.
    is_on_macos = sys.platform == "darwin" and tab.shared.context.browser.shares_network
    events = keyboard.chord(keyboard.for_macos(key) if is_on_macos else key)
    if command := keyboard.clipboard_command(events):
        # An earlier key may have changed what the clipboard holds.
        clipboard_keys.refuse_if_unsafe(tab, command)
    await refuse_if_secret_at_risk(tab, events)
    await mask_key_press(tab, key)
    tab.begin_action(tab.frames.visible)
    if command:
        await clipboard_keys.press(tab, events, command, tab.send_input)
    else:
        await tab.send_input(events)


async def _approve_if_moved(tab: Tab, key: str, approved: ElementKey | None) -> ElementKey | None:
    """Asks again if the keys have moved the focus from the element that a person approved. Returns the one now."""
    focused = await focused_target(tab)
    if _key_of(focused) == approved:
        return approved
    name = await name_of(focused) if focused else None
    # A character may be one of a password.
    action = f"go on at {quote(tab.loading.url, 200)}: press {quote(key) if len(key) > 1 else 'a character'} on"
    await tab.require_approval(
        f"{action} {name.full if name else 'the page'}", f"{action} {name.logged if name else 'the page'}"
    )
    now = await focused_target(tab)
    if _key_of(now) != _key_of(focused) or (now and name and not (await name_of(now)).is_same_as(name)):
        raise StaleRef(f"what has the focus changed while the person was asked. {hints.TAKE_SNAPSHOT}.")
    return _key_of(now)


def _key_of(target: Target | None) -> ElementKey | None:
    return target.control.key if target else None
