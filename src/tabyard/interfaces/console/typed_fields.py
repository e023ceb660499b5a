"""The fields that a person has typed into. A card number, code or key is masked as if the agent had typed it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError, Json
from tabyard.browser.page.document import Document, PageScriptError
from tabyard.browser.page.input.sensitive_fields import kind_of_entry, protect
from tabyard.browser.page.selectors import Target
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.walker_output import parse_control
from tabyard.errors import TabyardError

_ANSWER_S = 0.5


@dataclass
class _Typed:
    field: Target
    facts: Json
    # As the last key left it. A page that submits by itself is gone before its field can be read.
    value: str = ""


class TypedFields:
    def __init__(self) -> None:
        self._typed: list[_Typed] = []

    async def note(self, tab: Tab, text: str, document: Document) -> None:
        """Call it before the text is sent."""
        last = self._typed[-1] if self._typed and self._typed[-1].field.document is document else None
        try:
            coming = await document.call("comingValue", text, last.field.control.key.element if last else None)
        except PageScriptError:
            return
        if not coming:
            return
        if facts := coming.get("facts"):
            last = _Typed(Target(tab, document, parse_control(facts["control"], document.serial)), facts)
            self._typed.append(last)
        if last:
            last.value = coming["value"]

    async def mask(self) -> None:
        """A page that has gone, or is stuck, has its last known values masked."""
        typed, self._typed = self._typed, []
        await asyncio.gather(*map(_mask, typed))
        # A page joins the boxes of a split code before it sends them.
        if boxes := [each for each in typed if each.facts["characterBoxes"] and kind_of_entry(each.facts, each.value)]:
            boxes[0].field.tab.shared.redactor.remember_sensitive("".join(each.value for each in boxes))


async def _mask(typed: _Typed) -> None:
    with suppress(CdpError, TabyardError, TimeoutError):
        state = await asyncio.wait_for(typed.field.call("fieldStateIfThere"), _ANSWER_S)
        if state and state["value"] and not typed.facts["secret"]:
            typed.value = state["value"]
    if kind := kind_of_entry(typed.facts, typed.value):
        with suppress(CdpError, TabyardError, TimeoutError):
            await asyncio.wait_for(protect(typed.field, typed.facts, typed.value, kind), _ANSWER_S)
