"""A person's mouse and keyboard input, forwarded from the console to a tab. Nothing here is logged."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tabyard.browser.cdp.connection import CdpError, CdpSession
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.input import clipboard_keys, keyboard
from tabyard.browser.page.tab import Tab
from tabyard.core.javascript import load_function
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument, TabyardError
from tabyard.interfaces.console.typed_fields import TypedFields

_Fraction = Annotated[float, Field(ge=0, le=1)]
_Distance = Annotated[float, Field(ge=-10_000, le=10_000)]
# Longer text is pasted, as a page would expect of it.
_MAX_TYPED_CHARS = 100
_PAGE_TIMEOUT_S = 1


class _MouseInput(BaseModel):
    type: Literal["mousePressed", "mouseReleased", "mouseMoved", "mouseWheel"]
    x: _Fraction
    y: _Fraction
    button: Literal["none", "left", "middle", "right"] = "none"
    buttons: int = Field(0, ge=0, le=31)
    modifiers: int = Field(0, ge=0, le=15)
    clicks: int = Field(0, ge=0, le=100)
    across: _Distance = 0
    down: _Distance = 0


class _KeyInput(BaseModel):
    type: Literal["chord", "text"]
    value: str = Field(max_length=100_000)


class _HistoryInput(BaseModel):
    type: Literal["back", "forward", "reload"]


class _DialogAnswer(BaseModel):
    type: Literal["dialog"]
    accept: bool
    value: str = Field("", max_length=10_000)


Input = _MouseInput | _KeyInput | _HistoryInput | _DialogAnswer


class InputForwarder:
    """Sends one viewer's input to a tab, and has the passwords that they type masked."""

    def __init__(self) -> None:
        # The tab that got the last key, and the browser's reply to it.
        self._last_key: tuple[Tab, asyncio.Future[Json]] | None = None
        # True at first: the person may have typed before they reloaded the console.
        self._may_have_typed = True
        # The password being typed. A page that submits by itself is gone before its field can be read.
        self._password = ""
        self._fields = TypedFields()

    async def apply(self, tab: Tab, event: Input) -> None:
        """Forwards one event. A page that has gone, or is stuck, just does not react."""
        tab.frames.load_scripts()
        if isinstance(event, _MouseInput):
            await self._send_mouse(tab, event)
        elif isinstance(event, _KeyInput):
            await self._send_keys(tab, event)
        elif isinstance(event, _DialogAnswer):
            if dialog := tab.dialogs.current:
                dialog.cdp.send("Page.handleJavaScriptDialog", accept=event.accept, promptText=event.value)
        else:
            await self.mask_passwords(tab)
            with suppress(CdpError, TabyardError, TimeoutError):
                await asyncio.wait_for(_navigate_history(tab, event.type), _PAGE_TIMEOUT_S)

    async def mask_passwords(self, tab: Tab) -> None:
        """Tells the redactor what was typed, so that a page which echoes a password does not give it to the agent."""
        if not self._may_have_typed:
            return
        typed_in, last_key = self._last_key or (tab, None)
        found = await _ask_each(typed_in, lambda document: document.call("passwordValues"), after=last_key)
        for value in filter(None, [self._password, *chain.from_iterable(found)]):
            tab.shared.redactor.remember_password(value, from_agent=False)
        await self._fields.mask()
        self._last_key = None
        self._may_have_typed = not found
        self._password = ""

    async def _send_mouse(self, tab: Tab, event: _MouseInput) -> None:
        width, height = tab.screencast.size
        send = partial(tab.cdp.send, "Input.dispatchMouseEvent", x=event.x * width, y=event.y * height)
        if event.type == "mousePressed":
            # The person has moved on from a file chooser, as if they had closed it.
            tab.file_chooser = None
            await self.mask_passwords(tab)
            # A touch comes with no mouse move before it.
            await _prepare(tab, "press", after=send(type="mouseMoved", modifiers=event.modifiers))
        wheel = {"deltaX": event.across, "deltaY": event.down} if event.type == "mouseWheel" else {}
        send(**event.model_dump(include={"type", "button", "buttons", "modifiers"}), **wheel, clickCount=event.clicks)

    async def _send_keys(self, tab: Tab, event: _KeyInput) -> None:
        is_text = event.type == "text"
        has_changed_tab = self._last_key is not None and self._last_key[0] is not tab
        if has_changed_tab or (not is_text and event.value.endswith(("Enter", "Tab"))):
            await self.mask_passwords(tab)
        last_key = self._last_key[1] if self._last_key else None
        next_password = await _prepare(tab, "text" if is_text else "key", event.value, after=last_key)
        if is_text:
            await _ask_each(tab, partial(self._fields.track, tab, event.value), after=last_key)
        if next_password == event.value and self._password:
            # Another password begins.
            tab.shared.redactor.remember_password(self._password, from_agent=False)
        self._password = next_password or self._password
        events = _key_events(event)
        if command := keyboard.clipboard_command(events):
            with suppress(CdpError, TabyardError, TimeoutError):
                async with asyncio.timeout(_PAGE_TIMEOUT_S * 3):
                    await clipboard_keys.press(tab, events, command, partial(_send_and_wait, tab))
            return
        for method, params in events:
            self._last_key = (tab, tab.cdp.send(method, **params))
            self._may_have_typed = True


async def _send_and_wait(tab: Tab, events: list[keyboard.Event]) -> None:
    for method, params in events:
        await tab.send(method, **params)


async def _prepare(tab: Tab, what: str, text: str = "", *, after: asyncio.Future[Json] | None) -> str:
    """Has a select draw its list in the page. Returns the password that the text will make, if it goes into one."""
    function = load_function("tabyard.interfaces.console", "before_input.js")
    expression = f"({function}\n)({json.dumps(what)}, {json.dumps(text)})"
    answers = await _ask_each(tab, lambda document: document.evaluate(expression), after)
    return next(filter(None, (answer["value"] for answer in answers)), "")


async def _ask_each(
    tab: Tab, ask: Callable[[Document], Awaitable[Any]], after: asyncio.Future[Json] | None
) -> list[Any]:
    """Asks each of the tab's documents, and returns the answers that came in time.

    It first waits for `after`, an input event that a script could otherwise overtake.
    """
    answers = []

    async def ask_process(cdp: CdpSession) -> None:
        # So that a stuck frame does not hold up every key.
        if not await tab.frames.is_responsive(cdp, _PAGE_TIMEOUT_S / 2):
            return
        documents = [document for document in tab.frames.documents.values() if document.cdp is cdp]
        if after:
            await asyncio.wait([after])
        await asyncio.gather(*map(ask_document, documents))

    async def ask_document(document: Document) -> None:
        with suppress(CdpError, TabyardError, DocumentGone):
            answers.append(await ask(document))

    with suppress(TimeoutError):
        async with asyncio.timeout(_PAGE_TIMEOUT_S):
            if not tab.stopped:
                await asyncio.gather(*map(ask_process, {each.cdp for each in tab.frames.documents.values()}))
    return answers


def _key_events(event: _KeyInput) -> list[keyboard.Event]:
    if event.type == "text":
        return (keyboard.keystrokes if len(event.value) <= _MAX_TYPED_CHARS else keyboard.insertion)(event.value)
    try:
        return keyboard.chord(event.value)
    except InvalidArgument:
        # Such as Caps Lock, or a key for the volume.
        return []


async def _navigate_history(tab: Tab, where: str) -> None:
    if where == "reload":
        tab.cdp.send("Page.reload")
        return
    history = await tab.send("Page.getNavigationHistory")
    if 0 <= (index := history["currentIndex"] + (1 if where == "forward" else -1)) < len(history["entries"]):
        tab.cdp.send("Page.navigateToHistoryEntry", entryId=history["entries"][index]["id"])
