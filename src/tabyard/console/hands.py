"""A person's mouse and keyboard, passed to a tab. Nothing here is logged."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from tabyard.cdp.connection import CdpError, Json
from tabyard.errors import DialogOpen, InvalidArgument, TabyardError
from tabyard.page import keyboard
from tabyard.page.document import DocumentGone
from tabyard.page.tab import Tab
from tabyard.secrets import is_distinctive

_Fraction = Annotated[float, Field(ge=0, le=1)]
_Distance = Annotated[float, Field(ge=-10_000, le=10_000)]
# Longer text is pasted, as a page would expect of it.
_LONGEST_TYPED = 100
_ANSWER_S = 1


class Mouse(BaseModel):
    type: Literal["mousePressed", "mouseReleased", "mouseMoved", "mouseWheel"]
    x: _Fraction
    y: _Fraction
    button: Literal["none", "left", "middle", "right"] = "none"
    buttons: int = Field(0, ge=0, le=31)
    modifiers: int = Field(0, ge=0, le=15)
    clicks: int = Field(0, ge=0, le=100)
    across: _Distance = 0
    down: _Distance = 0


class Keys(BaseModel):
    type: Literal["chord", "text"]
    value: str = Field(max_length=100_000)


class Browse(BaseModel):
    type: Literal["back", "forward", "reload"]


class DialogAnswer(BaseModel):
    type: Literal["dialog"]
    accept: bool
    value: str = Field("", max_length=10_000)


Input = Mouse | Keys | Browse | DialogAnswer


class Hands:
    def __init__(self) -> None:
        # The last key's, while a password may have changed.
        self._typing: asyncio.Future[Json] | None = None

    async def apply(self, tab: Tab, given: Input) -> None:
        """A page that has gone, or is stuck, just does not react."""
        if isinstance(given, Mouse):
            if given.type == "mousePressed":
                await self.mask_passwords(tab)
            wheel = {"deltaX": given.across, "deltaY": given.down} if given.type == "mouseWheel" else {}
            named = given.model_dump(include={"type", "button", "buttons", "modifiers"})
            width, height = tab.screencast.size
            place = {"x": given.x * width, "y": given.y * height}
            tab.cdp.send("Input.dispatchMouseEvent", **named, **place, **wheel, clickCount=given.clicks)
        elif isinstance(given, Keys):
            if given.type == "chord" and given.value.endswith(("Enter", "Tab")):
                await self.mask_passwords(tab)
            for method, params in _events(given):
                self._typing = tab.cdp.send(method, **params)
        elif isinstance(given, DialogAnswer):
            if dialog := tab.dialogs.current:
                dialog.cdp.send("Page.handleJavaScriptDialog", accept=given.accept, promptText=given.value)
        else:
            with suppress(CdpError, TabyardError, TimeoutError):
                await asyncio.wait_for(_browse(tab, given.type), _ANSWER_S)

    async def mask_passwords(self, tab: Tab) -> None:
        """So that a page which shows one, or puts it in an address, does not give it to the agent."""
        typing, self._typing = self._typing, None
        if not typing:
            return
        with suppress(CdpError, TabyardError, TimeoutError):
            async with asyncio.timeout(_ANSWER_S):
                await tab.ask(typing)
                for document in list(tab.documents.values()):
                    with suppress(DocumentGone, DialogOpen):
                        for value in filter(is_distinctive, await document.call("passwordValues")):
                            tab.shared.redactor.remember(value)


def _events(given: Keys) -> list[keyboard.Event]:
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
