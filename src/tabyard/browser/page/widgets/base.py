"""What every kind of widget shares: the signature of `set_value`, and the record by which a value is read back."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.input import mouse
from tabyard.browser.page.loading.settling import settle, settle_scripts
from tabyard.browser.page.selectors import Target, retry_until_actionable
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import MASK
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen, InvalidArgument, StaleRef

Value = str | bool | list[str]
# A widget's `set_value`. It takes the field, what the injected script's `inspectField` says of it, and the value.
SetValue = Callable[[Target, Json, Value], Awaitable[list["FilledField"]]]

_LEAVING_TIMERS_MS = 50
_CLOSING_TIMERS_MS = 250


@dataclass
class Mismatch:
    """A difference between what was entered in a field and what it holds afterwards."""

    note: str
    # False when the page only formatted the value.
    matters: bool = True


class Expectation(Protocol):
    """What a field should hold. It is checked once the whole form is filled, since a page may undo a value late."""

    async def check(self, filled: "FilledField") -> Mismatch | None: ...


@dataclass
class FilledField:
    """A field that was set, with what it should now hold. That is None if it cannot be read back."""

    field: Target
    expected: Expectation | None
    typed: bool = False
    holds_date: bool = False
    # If set, no message may repeat its value.
    sensitive: bool = False

    async def leave(self) -> None:
        """Takes the focus from a field that was typed into, which is what makes a page validate and save it."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            await self.field.document.call("blurFocused")
            if self.holds_date:
                await settle_scripts(self.field.tab, 1, _LEAVING_TIMERS_MS)
                # It would cover the fields below.
                if await self.field.call("dismissCalendar"):
                    await settle_scripts(self.field.tab, 1, _CLOSING_TIMERS_MS)

    async def let_picker_read_date(self) -> None:
        """Leaves a date picker's field and returns to it. Until then it may show text that the picker misreads."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            if self.holds_date and await self.field.document.call("isCalendarShown"):
                await self.field.document.call("blurFocused")
                await settle_scripts(self.field.tab, 1, _LEAVING_TIMERS_MS)
                await self.field.call("focusOn")

    async def read_back(self) -> Mismatch | None:
        """Compares the field with what it should hold. None if they match, or if the page has moved on without it."""
        try:
            return await self.expected.check(self) if self.expected else None
        except (DialogOpen, StaleRef):
            # A choice may close its own menu.
            return None

    def quoted(self, text: str) -> str:
        return quote(MASK if self.sensitive and text else text, 120)


async def click_and_settle(target: Target) -> None:
    settle_briefly = partial(settle, target.tab, target.tab.loading.commits, timers_ms=250)
    await retry_until_actionable(target.tab, lambda attempt: mouse.click(target, attempt, settle=settle_briefly))


def as_list(field: Target, value: Value) -> list[str]:
    return value if isinstance(value, list) else [as_text(field, value)]


def as_text(field: Target, value: Value) -> str:
    if isinstance(value, list | bool):
        raise InvalidArgument(f"{field.label} takes text, not {'a list' if isinstance(value, list) else 'a boolean'}.")
    return str(value).replace("\r\n", "\n")
