"""Inserts text at the caret or over the selection, with the care for secrets that typing has."""

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_names_for_approval import focused_target
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, mouse
from tabyard.browser.page.input.secret_keys import refuse_if_secret_at_risk
from tabyard.browser.page.input.sensitive_fields import classify_entry, mask_value
from tabyard.browser.page.input.unset_secrets import unescaped
from tabyard.browser.page.loading.settling import settle_input
from tabyard.browser.page.selectors import with_target
from tabyard.browser.page.snapshotter import frame_document
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.walker_output import parse_control
from tabyard.core import call_context, deadline, hints
from tabyard.core.call_context import loggable_value
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import MASK
from tabyard.core.untrusted_text import count
from tabyard.errors import Covered, DialogOpen, InvalidArgument, NotFound, NotKept

# Of a longer text, only the end is typed by keys.
_MAX_KEYSTROKES = 120


async def insert_text(tab: Tab, selector: str, text: str, by_keys: bool = False) -> str:
    """Without a selector, the text goes to the field that has the focus. Returns the reply's sentences.

    With `by_keys`, a text field gets key events. An editor does not, since it would close brackets and start lists.
    """
    if selector:
        field, facts = await with_target(tab, selector, "field", _text_field)
    elif focused := await focused_target(tab):
        field, facts = await _text_field(focused, 0)
    else:
        raise NotFound("no field has the focus. Give a selector, or select some text in a field first.")
    kind, names_secret = classify_entry(tab, facts, text)
    if not kind:
        # Where a call leaves its selector out, the logs know the text by None or by the argument's name.
        names = [selector] if selector else ["", None, "value"]
        call_context.current().log.open_values.update(loggable_value(name, text) for name in names)
    if target_log := tab.shared.target_log:
        target_log.pressed = kind
    tab.begin_action(field.document.chain)
    if not await field.call("focusAtCaret"):
        raise Covered(f"{field.label} does not keep the focus; a dialog may hold it. Close that first.")
    await settle_input(tab)
    await refuse_if_secret_at_risk(tab, keyboard.keystrokes("a"))
    if names_secret:
        await _insert_secret(field, facts, text)
        return f"Inserted the text into {field.label}."
    if kind:
        await mask_value(field, facts, text, kind)
    text = unescaped(text).replace("\r\n", "\n")
    return await _insert_and_check(field, text, bool(kind), by_keys and facts["kind"] == "text")


async def _text_field(target: Target, attempt: int) -> tuple[Target, Json]:
    if target.control.role == "frame" and (
        inner := await frame_document(target.tab, target.document, target.control.key.element)
    ):
        target = Target(target.tab, inner, parse_control(await inner.call("documentBody"), inner.serial))
    facts = await target.call("inspectField")
    field = target.related(facts["control"])
    if facts["kind"] not in ("text", "editor"):
        raise InvalidArgument(f"{field.label} takes no text. Name a text field or an editor.")
    if facts["disabled"]:
        raise field.disabled_error()
    await mouse.click_point(field, attempt, typing=True)
    return field, facts


async def _insert_secret(field: Target, facts: Json, text: str) -> None:
    """A script inserts it, because keystrokes would go wherever the focus has moved."""
    if (await field.call("insertionState"))["drawn"]:
        raise InvalidArgument(f"{field.label} draws its own text, where a secret cannot be checked. Use another field.")
    filled = await field.tab.shared.vault.fill_in(text, facts["origin"])
    deadline.current().sent_input = True
    if not await field.call("insertSecretAtCaret", filled):
        raise NotKept(f"{field.label} did not keep the secret as it was typed. Check that it is the right field.")


async def _type_keys(field: Target, text: str) -> None:
    """The keys follow the focus, as through the boxes of a code. Outside a text field they could be shortcuts."""
    tab = field.tab
    first = len(text) - 1 if len(text) > _MAX_KEYSTROKES else 0
    if first:
        await tab.send_input(keyboard.insertion(text[:first]))
    for done, char in enumerate(text[first:], first):
        if done:
            await settle_input(tab)
            if not await _is_in_text_field(field):
                raise NotKept(
                    f"{field.label} lost the focus after {count(done, 'character')}, so the rest was not typed. "
                    f"{hints.TAKE_SNAPSHOT} to see what it holds."
                )
            await refuse_if_secret_at_risk(tab, keyboard.keystrokes("a"))
        await tab.send_input(keyboard.keystrokes(char))


async def _is_in_text_field(field: Target) -> bool:
    if field.tab.stopped or field.tab.loading.navigating:
        return False
    try:
        return bool(await field.document.call("isTextFieldFocused"))
    except (DocumentGone, DialogOpen):
        return False


async def _insert_and_check(field: Target, text: str, is_hidden: bool, by_keys: bool) -> str:
    tab = field.tab
    said = f"Inserted the text into {field.label}."
    before = await field.call("insertionState")
    is_same = await field.call("isSelectedAlready", text)
    deadline.current().sent_input = True
    if by_keys and not before["drawn"]:
        await _type_keys(field, text)
    elif not before["drawn"] or not await field.call("pasteAtCaret", text):
        await tab.send_input(keyboard.insertion(text))
    await settle_input(tab)
    after = None if tab.stopped or tab.loading.navigating else await field.call("insertionState")
    if not after:
        return f"{said} The field is gone, so its text was not checked."
    # To compare a masked value would tell whether a guess is right.
    if is_hidden or is_same or MASK in before["value"] + after["value"]:
        return said
    if after["value"] == before["value"] and text.strip() and not after["drawn"]:
        raise NotKept(f"{field.label} did not take the text. It may be full, or take only some characters.")
    # A code editor shows only the lines around its caret.
    wanted = text.strip().rpartition("\n")[2] if after["drawn"] else text
    if "".join(wanted.split()) not in "".join(after["value"].split()):
        return f"{said} It does not show the text as it was given. {hints.TAKE_SNAPSHOT} to see what it holds."
    return said
