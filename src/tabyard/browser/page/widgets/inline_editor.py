"""Grid cells and click-to-edit texts: opens the editor, has its field filled, commits, and reads the text back."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, mouse, text_entry
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.selector_syntax import is_ref, parse
from tabyard.browser.page.selectors import retry_until_actionable
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.widgets.base import FilledField, Mismatch, Value, click_and_settle
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen, InvalidArgument, NotKept, ReadOnly, StaleRef, TabyardError

# Fills the field that has appeared, as any other field is filled.
FillField = Callable[[Target], Awaitable[list[FilledField]]]

_TIMERS_MS = 250
_TRUTH_WORDS = {
    True: re.compile(r"(yes|true|on|checked|check|done|tick|[✓✔☑✅])\W*", re.IGNORECASE),
    False: re.compile(r"(no|false|off|unchecked|close|clear|cross|[✗✘✕×☐❌—–-]|)", re.IGNORECASE),
}


async def set_value(place: Target, selector: str, value: Value, fill_field: FillField) -> list[FilledField]:
    place.tab.require(Capability.LAYOUT)
    start = await place.call("beginEdit")
    # A cell's own name is its old value.
    name = place.label if is_ref(selector) else quote(selector, 80)
    if start.get("isReadOnly"):
        raise ReadOnly(f"{name} is read-only, so it was not changed.")
    if start["isCell"] and [step.kind for step in parse(selector)] in ([""], ["text"]):
        # "Bolt" may as well mean the row, and a value for another of its cells.
        raise InvalidArgument(f"{name} is a cell's text, not a field. Name the cell as ROW >> COLUMN.")
    edit = _Edit(place, name)
    field = await edit.open(place.related(start["trigger"]), start["mayClick"], start["clicksFirst"])
    try:
        filled = await fill_field(field)
        await _refuse_if_not_kept(filled)
        await edit.commit(field, is_typed=any(each.typed for each in filled))
    except TabyardError as error:
        outcome = "The edit was cancelled." if await edit.cancel(field) else "Its editor is still open."
        raise type(error)(f"{error.message}\n{outcome}") from None
    # A secret is never compared with what a page shows.
    expected = ShownText(edit, value, start["shows"]) if any(each.expected for each in filled) else None
    return [FilledField(place, expected, sensitive=any(each.sensitive for each in filled))]


async def _refuse_if_not_kept(filled: list[FilledField]) -> None:
    """A wrong value must not be committed, since a cell is often saved at once."""
    for each in filled:
        if (mismatch := await each.read_back()) and mismatch.matters:
            raise NotKept(mismatch.note)


class _Edit:
    """One cell or text, from the opening of its editor to its closing."""

    def __init__(self, place: Target, name: str) -> None:
        self.name = name
        self._place = place
        self._tab = place.tab
        self._commits = place.tab.loading.commits

    async def call(self, name: str, *args: Any) -> Any:
        return await self._place.call(name, *args)

    async def open(self, trigger: Target, may_click: bool, clicks_first: bool) -> Target:
        """Tries the ways in which editors open, the most harmless first. Returns the field that appears."""
        await retry_until_actionable(self._tab, partial(mouse.click_point, trigger))
        announce = partial(self._announce_double_click, trigger)
        ways: list[Callable[[], Awaitable[None]]] = [announce, partial(self._press_on_place, "F2")]
        if may_click:
            click = partial(click_and_settle, trigger)
            ways = [click, announce] if clicks_first else [announce, click]
            ways += [partial(self._double_click, trigger), partial(self._press_on_place, "Enter")]
        for way in ways:
            # A click may have drawn the cell anew, as selected.
            with suppress(StaleRef):
                await way()
            if self._has_moved_on():
                break
            await read_page(self._tab)
            if field := await self.call("openedField"):
                return self._place.related(field)
            if await self.call("hasOpenedDialog"):
                break
        tried = "a click, a double click or Enter" if may_click else "a double click or F2"
        raise ReadOnly(
            f"{self.name} opened no field in its place on {tried}, so no value was entered. "
            "If a button or a form edits it, use that."
        )

    async def commit(self, field: Target, is_typed: bool) -> None:
        """Tries the ways in which editors save, until this one has closed."""
        # A page that checks the value after a pause may ignore a key that comes sooner.
        await self._settle()
        enter, tab_key = partial(self._press_enter, field), partial(self._press_tab, field)
        # On a select or a checkbox, Enter may open or toggle it.
        ways: list[Callable[[], Awaitable[None]]] = (
            [enter, self._click_save, self._leave, tab_key] if is_typed else [self._click_save, tab_key, enter]
        )
        # An editor that saves at each key has only a button to close it. If that discards, the read-back tells.
        ways.append(partial(self._click_save, or_close=True))
        for way in ways:
            if not await self._is_open(field):
                return
            await way()
        if await self._is_open(field):
            raise NotKept(f"{self.name} did not accept the value. Correct it.")

    async def cancel(self, field: Target) -> bool:
        """Returns whether the editor has closed."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            if await self._is_open(field) and await field.call("focusOn"):
                await self._press("Escape")
        return not await self._is_open(field)

    def _has_moved_on(self) -> bool:
        return self._tab.stopped or self._tab.loading.navigating or not self._place.document.alive

    async def _is_open(self, field: Target) -> bool:
        if self._has_moved_on():
            return False
        try:
            return bool(await field.call("isEditorOpen"))
        except (DialogOpen, StaleRef):
            return False

    async def _settle(self) -> None:
        await settle(self._tab, self._commits, timers_ms=_TIMERS_MS)

    async def _press(self, key: str) -> None:
        self._tab.begin_action(self._place.document.chain)
        await self._tab.send_input(keyboard.chord(key))
        await self._settle()

    async def _announce_double_click(self, trigger: Target) -> None:
        self._tab.begin_action(self._place.document.chain)
        await self.call("announceDoubleClick", trigger.control.key.element)
        await self._settle()

    async def _double_click(self, trigger: Target) -> None:
        await mouse.click(trigger, clicks=2, settle=self._settle)

    async def _press_on_place(self, key: str) -> None:
        if await self.call("focusPlace"):
            await self._press(key)

    async def _press_enter(self, field: Target) -> None:
        if not await field.call("focusOn"):
            return
        await self.call("guardEnter", True)
        try:
            await self._press("Enter")
        finally:
            if not self._has_moved_on():
                await self.call("guardEnter", False)

    async def _press_tab(self, field: Target) -> None:
        if await field.call("focusOn"):
            await self._press("Tab")
            if not await self._is_open(field) and not self._has_moved_on() and await self.call("isEditingNextCell"):
                await self._press("Escape")

    async def _click_save(self, or_close: bool = False) -> None:
        await read_page(self._tab)
        if button := await self.call("saveButtonOf", or_close):
            await click_and_settle(self._place.related(button))

    async def _leave(self) -> None:
        self._tab.begin_action(self._place.document.chain)
        await self._place.document.call("blurFocused")
        await self._settle()


@dataclass
class ShownText:
    """The value that a cell or text should show once its editor has closed, and what it showed before."""

    edit: _Edit
    value: Value
    before: str

    async def check(self, filled: FilledField) -> Mismatch | None:
        name = self.edit.name
        shown: str | None = await self.edit.call("editedText")
        if shown is None:
            return Mismatch(f"{name} is no longer shown, so its value was not checked.", matters=False)
        if isinstance(self.value, bool):
            return self._check_truth(filled, shown, self.value)
        wanted = ", ".join(self.value) if isinstance(self.value, list) else self.value
        if shown.split() in (wanted.split(), filled.field.tab.shared.redactor.redact(wanted).split()):
            return None
        if text_entry.is_kept(wanted, shown) or self._is_decorated(wanted, shown):
            return Mismatch(f"{name} now shows {filled.quoted(shown)}.", matters=False)
        return Mismatch(f"{name} shows {filled.quoted(shown)}, not {filled.quoted(wanted)}.")

    def _is_decorated(self, wanted: str, shown: str) -> bool:
        """Whether it shows the value with a unit, or a stand-in such as "Empty" for no value."""
        if not wanted.strip():
            return shown != self.before and not any(map(str.isdigit, shown))
        number = re.fullmatch(r"[^\d−-]{0,12}?([−-]?\d[\d.,]*)\D{0,12}", shown)
        return bool(number and text_entry.is_kept(wanted, number[1].replace("−", "-")))

    def _check_truth(self, filled: FilledField, shown: str, wanted: bool) -> Mismatch | None:
        if _TRUTH_WORDS[wanted].fullmatch(shown):
            return None
        note = f"{self.edit.name} shows {filled.quoted(shown)}"
        if _TRUTH_WORDS[not wanted].fullmatch(shown):
            return Mismatch(f"{note}, not {str(wanted).lower()}.")
        return Mismatch(f"{note}.", matters=False)
