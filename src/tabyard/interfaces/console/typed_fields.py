"""Masks a card number, code or key that a person types in the console, as if the agent had typed it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.document import Document, PageScriptError
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input.sensitive_fields import kind_of_entry, mask_value
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.walker_output import parse_control
from tabyard.core.json_types import Json
from tabyard.errors import TabyardError

_PAGE_TIMEOUT_S = 0.5


@dataclass
class _TypedField:
    field: Target
    facts: Json
    # As the last key left it. A page that submits by itself is gone before its field can be read.
    value: str = ""


class TypedFields:
    """The fields that a person has typed into since their values were last masked."""

    def __init__(self) -> None:
        self._typed: list[_TypedField] = []

    async def track(self, tab: Tab, text: str, document: Document) -> None:
        """Records the value that the focused field will have with this text. Call it before the text is sent."""
        last = self._typed[-1] if self._typed and self._typed[-1].field.document is document else None
        try:
            upcoming = await document.call("comingValue", text, last.field.control.key.element if last else None)
        except PageScriptError:
            return
        if not upcoming:
            return
        if facts := upcoming.get("facts"):
            last = _TypedField(Target(tab, document, parse_control(facts["control"], document.serial)), facts)
            self._typed.append(last)
        if last:
            last.value = upcoming["value"]

    async def mask(self) -> None:
        """Masks the sensitive values. If a page has gone or is stuck, the last known values are used."""
        typed, self._typed = self._typed, []
        await asyncio.gather(*map(_mask, typed))
        # A page joins the boxes of a split code before it sends them.
        if boxes := [each for each in typed if each.facts["characterBoxes"] and kind_of_entry(each.facts, each.value)]:
            boxes[0].field.tab.shared.redactor.remember_sensitive("".join(each.value for each in boxes))


async def _mask(typed: _TypedField) -> None:
    with suppress(CdpError, TabyardError, TimeoutError):
        state = await asyncio.wait_for(typed.field.call("fieldStateIfThere"), _PAGE_TIMEOUT_S)
        if state and state["value"] and not typed.facts["secret"]:
            typed.value = state["value"]
    if kind := kind_of_entry(typed.facts, typed.value):
        with suppress(CdpError, TabyardError, TimeoutError):
            await asyncio.wait_for(mask_value(typed.field, typed.facts, typed.value, kind), _PAGE_TIMEOUT_S)
