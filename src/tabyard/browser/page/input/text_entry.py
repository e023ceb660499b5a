"""Types into text fields, masked inputs, codes that are split over several boxes, and rich text editors."""

import re
from decimal import Decimal

from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.selectors import Target
from tabyard.errors import Covered

# Longer text is inserted at once, as a paste would be.
_MAX_KEYSTROKES = 120
_MAX_BACKSPACES = 100
_KEY_TIMERS_MS = 50


def is_kept(typed: str, held: str) -> bool:
    """Whether a field holds what was typed, give or take formatting such as a mask's signs and prefixes."""
    if typed.split() == held.split():
        return True
    if (meant := _amounts(typed)) and (kept := _amounts(held)):
        lost_zeros = re.match(r"0\d", typed) and not held.startswith("0")
        return bool(meant & kept) and not lost_zeros
    want, have = (re.sub(r"[\W_]", "", text).casefold() for text in (typed, held))
    # A phone number may lose its brackets. An address may not lose its plus.
    signs = iter(held)
    keeps_signs = want.isdecimal() or all(sign in signs for sign in re.findall(r"[^\w\s-]", typed))
    return keeps_signs and (want == have or (bool(want) and held.startswith("+") and have.endswith(want)))


def _amounts(text: str) -> set[Decimal]:
    """What a number could mean, with a point or a comma as its decimal mark."""
    bare = re.sub(r"[\s$€£¥%]", "", text)
    amounts = set()
    for group, mark in (",.", ".,"):
        if re.fullmatch(rf"-?(\d*|\d{{1,3}}([{group}]\d{{3}})+)([{mark}]\d+)?", bare) and re.search(r"\d", bare):
            amounts.add(Decimal(bare.replace(group, "").replace(mark, ".")))
    return amounts


async def replace_text(field: Target, text: str, is_editor: bool) -> None:
    await _select_content(field, is_editor)
    await _type_over_selection(field, text, is_editor)
    if field.tab.stopped or field.tab.loading.navigating:
        return
    await settle_scripts(field.tab, 1, _KEY_TIMERS_MS)
    if field.tab.stopped or not (state := await field.call("fieldStateIfThere")):
        return
    can_retype = state["focused"] and not is_editor and len(text) <= _MAX_KEYSTROKES and not state["full"]
    if can_retype and (state["value"] or not text) and not is_kept(text, state["value"]):
        await _retype_slowly(field, text)


async def type_split_code(boxes: list[tuple[Target, int]], text: str) -> None:
    """Types a code into boxes of the given lengths. Each is focused in turn, whether or not the page would do that."""
    # Old digits go first, or a page that submits a full code would submit a mixture.
    for box, _ in reversed(boxes):
        if (await box.call("fieldState"))["value"]:
            await _select_content(box, False)
            await box.tab.send_input(keyboard.chord("Backspace"))
    for box, length in boxes:
        if not text or box.tab.stopped:
            return
        await _select_content(box, False)
        await box.tab.send_input(keyboard.keystrokes(text[:length]))
        await settle_scripts(box.tab, 1, _KEY_TIMERS_MS)
        text = text[length:]


async def _select_content(field: Target, is_editor: bool) -> None:
    field.tab.begin_action(field.document.chain)
    await field.call("startTyping")
    # Masks place the caret from a timer once they have the focus.
    await settle_scripts(field.tab, 1, _KEY_TIMERS_MS)
    if not await field.call("startTyping"):
        raise Covered(f"{field.label} does not keep the focus; a dialog may hold it. Close that first.")
    if is_editor:
        await field.tab.send_input(keyboard.select_all())
        await settle_scripts(field.tab, 1, _KEY_TIMERS_MS)


async def _type_over_selection(field: Target, text: str, is_editor: bool) -> None:
    if not text:
        events = keyboard.chord("Backspace") if (await field.call("fieldState"))["value"] else []
    elif is_editor:
        # Key by key, editors would close brackets and turn "1." into lists.
        events = [] if await field.call("pasteIfDrawn", text) else keyboard.insertion(text)
    elif len(text) > _MAX_KEYSTROKES:
        events = keyboard.insertion(text[:-1]) + keyboard.keystrokes(text[-1])
    else:
        events = keyboard.keystrokes(text)
    await field.tab.send_input(events)


async def _retype_slowly(field: Target, text: str) -> None:
    """Clears and types again key by key, for masks that delete one character at a time or move the caret."""
    await field.call("startTyping")
    held = None
    for _ in range(_MAX_BACKSPACES):
        await field.tab.send_input(keyboard.chord("Backspace"))
        await settle_scripts(field.tab, 1, _KEY_TIMERS_MS)
        before, held = held, (await field.call("fieldState"))["value"]
        if not held or held == before:
            break
    for char in text:
        await field.tab.send_input(keyboard.keystrokes(char))
        await settle_scripts(field.tab, 1, _KEY_TIMERS_MS)
