"""What every kind of widget shares: the signature of `set_value`, and the record by which a value is read back."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_target import Point, Target
from tabyard.browser.page.input import frame_points, mouse
from tabyard.browser.page.loading.settling import settle, settle_scripts
from tabyard.browser.page.selectors import retry_until_actionable
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import MASK
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen, InvalidArgument, StaleRef

Value = str | bool | list[str]
# A widget's `set_value`. It takes the field, what the injected script's `inspectField` says of it, and the value.
SetValue = Callable[[Target, Json, Value], Awaitable[list["FilledField"]]]

_OPENING_TIMERS_MS = 250
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")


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
    # Whether a calendar may open when the field gets the focus.
    has_picker: bool = False
    # If set, no message may repeat its value.
    sensitive: bool = False

    async def leave(self) -> None:
        """Takes the focus from a field that was typed into, which is what makes a page validate and save it."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            await self.field.document.call("blurFocused")

    async def let_picker_read_date(self) -> None:
        """Returns to a date field that was left so that its picker would read it. Enter may follow."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            if self.has_picker:
                await self.field.call("focusOn")
                await settle_scripts(self.field.tab, 1, _OPENING_TIMERS_MS)
                if await self.field.call("awaitPopup", True, 0):
                    await self.field.call("pressBesidePopup", False)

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


def parse_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text.strip()) else None


def number_text(number: float | None) -> str:
    return "" if number is None else f"{number:.12g}"


async def in_viewport(field: Target, spot: Json) -> Point:
    """A spot of the field's own frame, in the tab's viewport."""
    async with field.explaining_errors():
        return Point(**await frame_points.in_viewport(field.document, spot))


async def at_spot(field: Target, spot: Json) -> Target:
    """The field as a target for the mouse at one spot of its frame."""
    return Target(field.tab, field.document, field.control, await in_viewport(field, spot))
