"""A person's mouse and keyboard, passed to a tab. Nothing here is logged."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tabyard.browser.cdp.connection import CdpError, CdpSession, Json
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.input import clipboard_keys, keyboard
from tabyard.browser.page.tab import Tab
from tabyard.errors import InvalidArgument, TabyardError
from tabyard.interfaces.console.typed_fields import TypedFields

_Fraction = Annotated[float, Field(ge=0, le=1)]
_Distance = Annotated[float, Field(ge=-10_000, le=10_000)]
# Longer text is pasted, as a page would expect of it.
_LONGEST_TYPED = 100
_ANSWER_S = 1


class _Mouse(BaseModel):
    type: Literal["mousePressed", "mouseReleased", "mouseMoved", "mouseWheel"]
    x: _Fraction
    y: _Fraction
    button: Literal["none", "left", "middle", "right"] = "none"
    buttons: int = Field(0, ge=0, le=31)
    modifiers: int = Field(0, ge=0, le=15)
    clicks: int = Field(0, ge=0, le=100)
    across: _Distance = 0
    down: _Distance = 0


class _Keys(BaseModel):
    type: Literal["chord", "text"]
    value: str = Field(max_length=100_000)


class _Browse(BaseModel):
    type: Literal["back", "forward", "reload"]


class _DialogAnswer(BaseModel):
    type: Literal["dialog"]
    accept: bool
    value: str = Field("", max_length=10_000)


Input = _Mouse | _Keys | _Browse | _DialogAnswer


class InputForwarder:
    def __init__(self) -> None:
        # The last key's reply, and its tab.
        self._typing: tuple[Tab, asyncio.Future[Json]] | None = None
        # At first too: the person may have typed before they reloaded the console.
        self._may_have_typed = True
        # As the last key left it. A page that submits by itself is gone before its field can be read.
        self._password = ""
        self._fields = TypedFields()

    async def apply(self, tab: Tab, given: Input) -> None:
        """A page that has gone, or is stuck, just does not react."""
        if isinstance(given, _Mouse):
            await self._point(tab, given)
        elif isinstance(given, _Keys):
            await self._type(tab, given)
        elif isinstance(given, _DialogAnswer):
            if dialog := tab.dialogs.current:
                dialog.cdp.send("Page.handleJavaScriptDialog", accept=given.accept, promptText=given.value)
        else:
            await self.mask_passwords(tab)
            with suppress(CdpError, TabyardError, TimeoutError):
                await asyncio.wait_for(_browse(tab, given.type), _ANSWER_S)

    async def mask_passwords(self, tab: Tab) -> None:
        """So that a page which shows one, or puts it in an address, does not give it to the agent."""
        if not self._may_have_typed:
            return
        typed_in, last_key = self._typing or (tab, None)
        found = await _ask_each(typed_in, lambda document: document.call("passwordValues"), after=last_key)
        for value in filter(None, [self._password, *chain.from_iterable(found)]):
            tab.shared.redactor.remember_password(value)
        await self._fields.mask()
        self._typing, self._may_have_typed, self._password = None, not found, ""

    async def _point(self, tab: Tab, given: _Mouse) -> None:
        width, height = tab.screencast.size
        send = partial(tab.cdp.send, "Input.dispatchMouseEvent", x=given.x * width, y=given.y * height)
        if given.type == "mousePressed":
            # The person has moved on from a file chooser, as if they had closed it.
            tab.chooser = None
            await self.mask_passwords(tab)
            # A finger has not moved there first.
            await _prepare(tab, "press", after=send(type="mouseMoved", modifiers=given.modifiers))
        wheel = {"deltaX": given.across, "deltaY": given.down} if given.type == "mouseWheel" else {}
        send(**given.model_dump(include={"type", "button", "buttons", "modifiers"}), **wheel, clickCount=given.clicks)

    async def _type(self, tab: Tab, given: _Keys) -> None:
        is_text = given.type == "text"
        is_elsewhere = self._typing is not None and self._typing[0] is not tab
        if is_elsewhere or (not is_text and given.value.endswith(("Enter", "Tab"))):
            await self.mask_passwords(tab)
        last_key = self._typing[1] if self._typing else None
        coming = await _prepare(tab, "text" if is_text else "key", given.value, after=last_key)
        if is_text:
            await _ask_each(tab, partial(self._fields.note, tab, given.value), after=last_key)
        if coming == given.value and self._password:
            # Another password begins.
            tab.shared.redactor.remember_password(self._password)
        self._password = coming or self._password
        events = _events(given)
        if command := keyboard.clipboard_command(events):
            with suppress(CdpError, TabyardError, TimeoutError):
                async with asyncio.timeout(_ANSWER_S * 3):
                    await clipboard_keys.press(tab, events, command, partial(_send_and_wait, tab))
            return
        for method, params in events:
            self._typing, self._may_have_typed = (tab, tab.cdp.send(method, **params)), True


async def _send_and_wait(tab: Tab, events: list[keyboard.Event]) -> None:
    for method, params in events:
        await tab.send(method, **params)


@cache
def _script() -> str:
    return (files(__package__) / "static" / "at_hand.js").read_text("utf-8").strip().rstrip(";")


async def _prepare(tab: Tab, what: str, text: str = "", *, after: asyncio.Future[Json] | None) -> str:
    """Has a select draw its list in the page. Returns the password that the text will make, if it goes into one."""
    expression = f"({_script()}\n)({json.dumps(what)}, {json.dumps(text)})"
    answers = await _ask_each(tab, lambda document: document.evaluate(expression), after)
    return next(filter(None, (answer["value"] for answer in answers)), "")


async def _ask_each(
    tab: Tab, ask: Callable[[Document], Awaitable[Any]], after: asyncio.Future[Json] | None
) -> list[Any]:
    """The answers of the documents that give one. `after` is input, which a script could overtake."""
    answers = []

    async def hear(cdp: CdpSession) -> None:
        # So that a stuck frame does not hold up every key.
        if not await tab.frames.is_responsive(cdp, _ANSWER_S / 2):
            return
        documents = [document for document in tab.frames.documents.values() if document.cdp is cdp]
        if after:
            await asyncio.wait([after])
        await asyncio.gather(*map(hear_one, documents))

    async def hear_one(document: Document) -> None:
        with suppress(CdpError, TabyardError, DocumentGone):
            answers.append(await ask(document))

    with suppress(TimeoutError):
        async with asyncio.timeout(_ANSWER_S):
            await asyncio.gather(
                *map(hear, () if tab.stopped else {each.cdp for each in tab.frames.documents.values()})
            )
    return answers


def _events(given: _Keys) -> list[keyboard.Event]:
    if given.type == "text":
        return (keyboard.keystrokes if len(given.value) <= _LONGEST_TYPED else keyboard.insertion)(given.value)
    try:
        return keyboard.chord(given.value)
    except InvalidArgument:
        # Such as Caps Lock, or a key for the volume.
        return []


async def _browse(tab: Tab, where: str) -> None:
    if where == "reload":
        tab.cdp.send("Page.reload")
        return
    history = await tab.send("Page.getNavigationHistory")
    if 0 <= (index := history["currentIndex"] + (1 if where == "forward" else -1)) < len(history["entries"]):
        tab.cdp.send("Page.navigateToHistoryEntry", entryId=history["entries"][index]["id"])
