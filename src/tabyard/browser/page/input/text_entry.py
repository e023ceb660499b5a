"""Types into text fields, masked inputs, codes that are split over several boxes, and rich text editors."""

import re
from contextlib import suppress
from decimal import Decimal

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading.settling import settle_input
from tabyard.browser.page.widgets import date_formats
from tabyard.core.json_types import Json
from tabyard.errors import Covered, DialogOpen, NotKept

# Longer text is inserted at once, as a paste would be.
_MAX_KEYSTROKES = 120
# The browser lays the page out again for each line that it inserts.
_MAX_INSERTED_LINES = 100
_MAX_BACKSPACES = 100


def is_kept(typed: str, held: str) -> bool:
    """Whether a field holds what was typed, give or take formatting such as a mask's signs and prefixes."""
    if typed.split() == held.split():
        return True
    if (is_same := date_formats.is_same_moment(typed, held)) is not None:
        return is_same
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
    state = await _settled_state(field)
    if not state or is_editor:
        return
    if state["replaced"]:
        if not is_kept(text, state["value"]):
            await _type_into_redrawn(field, text)
        # Enter may follow.
        if await _settled_state(field):
            await field.call("resumeTyping")
        return
    can_retype = state["focused"] and len(text) <= _MAX_KEYSTROKES and not state["full"]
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
        await settle_input(box.tab)
        text = text[length:]


async def _select_content(field: Target, is_editor: bool) -> None:
    field.tab.begin_action(field.document.chain)
    await field.call("startTyping")
    # Masks place the caret from a timer once they have the focus.
    await settle_input(field.tab)
    if not await field.call("startTyping"):
        raise Covered(f"{field.label} does not keep the focus; a dialog may hold it. Close that first.")
    if is_editor:
        await field.tab.send_input(keyboard.select_all())
        await settle_input(field.tab)


async def _type_over_selection(field: Target, text: str, is_editor: bool) -> None:
    if not text:
        events = keyboard.chord("Backspace") if (await field.call("fieldState"))["value"] else []
    elif text.count("\n") > _MAX_INSERTED_LINES and not is_editor:
        # The key makes the page hear of it.
        await field.call("setLongText", text[:-1])
        events = keyboard.keystrokes(text[-1])
    elif text.count("\n") > _MAX_INSERTED_LINES:
        await field.call("pasteLongText", text)
        events = []
    elif is_editor:
        # Key by key, editors would close brackets and turn "1." into lists.
        events = [] if await field.call("pasteIfDrawn", text) else keyboard.insertion(text)
    elif len(text) > _MAX_KEYSTROKES:
        events = keyboard.insertion(text[:-1]) + keyboard.keystrokes(text[-1])
    else:
        await field.tab.send_input(keyboard.keystrokes(text[0]))
        events = keyboard.keystrokes(text[1:]) if text[1:] and await _takes_more_keys(field) else []
    if not field.tab.stopped:
        await field.tab.send_input(events)


async def _takes_more_keys(field: Target) -> bool:
    """False if a key made the page draw the field anew. Further keys would be lost, or be taken for shortcuts."""
    with suppress(DocumentGone, DialogOpen):
        if field.tab.stopped or not await field.document.call("hasLostTypedField"):
            return True
        if await _settled_state(field):
            return False
        # A page may hand over to another field, as a search box does to the one in its overlay.
        if not await field.document.call("isTextFieldFocused"):
            raise NotKept(f"{field.label} went away at the first key, so the rest was not typed. Look for it again.")
    return True


async def _type_into_redrawn(field: Target, text: str) -> None:
    """Types into a field that the page replaces at each input: all at once, or else each key into the newest field."""
    await _select_content(field, False)
    await field.tab.send_input(keyboard.insertion(text) if text else keyboard.chord("Backspace"))
    state = await _settled_state(field)
    if not state or is_kept(text, state["value"]) or len(text) > _MAX_KEYSTROKES:
        return
    await _select_content(field, False)
    for char in text:
        await field.tab.send_input(keyboard.keystrokes(char))
        if not await _settled_state(field) or not await field.call("resumeTyping"):
            return


async def _settled_state(field: Target) -> Json | None:
    """The field's state once the page has answered the keys. None if the page has moved on."""
    if field.tab.stopped or field.tab.loading.navigating:
        return None
    await settle_input(field.tab)
    state: Json | None = None if field.tab.stopped else await field.call("fieldStateIfThere")
    return state


async def _retype_slowly(field: Target, text: str) -> None:
    """Clears and types again key by key, for masks that delete one character at a time or move the caret."""
    await field.call("startTyping")
    held = None
    for _ in range(_MAX_BACKSPACES):
        await field.tab.send_input(keyboard.chord("Backspace"))
        await settle_input(field.tab)
        before, held = held, (await field.call("fieldState"))["value"]
        if not held or held == before:
            break
    for char in text:
        await field.tab.send_input(keyboard.keystrokes(char))
        await settle_input(field.tab)
