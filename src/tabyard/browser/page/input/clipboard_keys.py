"""The copy, cut and paste shortcuts. The page gets the keys, and Tabyard acts on the session's own clipboard."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.input import clipboard, keyboard
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab
from tabyard.core import hints
from tabyard.errors import Blocked, DialogOpen

Send = Callable[[list[keyboard.Event]], Awaitable[object]]


def refuse_if_unsafe(tab: Tab, command: keyboard.ClipboardCommand) -> None:
    """Raises if an agent's shortcut would touch the user's clipboard, or could carry a secret to another site."""
    vault = tab.shared.vault
    if tab.is_user_browser:
        raise Blocked(
            "the clipboard is the person's, so nothing is copied or pasted. "
            f"Use {hints.GET_TEXT} and {hints.TYPE_TEXT}."
        )
    if command in ("copy", "cut") or tab.shared.secret_redactor.redact(content := clipboard.read(vault)) != content:
        vault.refuse_if_given("the clipboard could carry it to another site")


async def refuse_script_with_access(tab: Tab) -> None:
    """Raises if the user lets this site read their clipboard, since an agent's script would have that permission."""
    if tab.is_user_browser and await (await main_document(tab)).call("mayReadSystemClipboard"):
        raise Blocked(
            "the person lets this site read their clipboard, so no script is run on it. "
            "Use the other tools, or ask them to reset that permission."
        )


async def press(tab: Tab, events: list[keyboard.Event], command: keyboard.ClipboardCommand, send: Send) -> None:
    """Sends a shortcut's key events and performs its command. `send` returns once the page has handled the events."""
    if not tab.has(Capability.EDITING):
        await send(events)
        return
    downs, ups = events[: len(events) // 2], events[len(events) // 2 :]
    await _ask_each_frame(tab, "expectClipboardKey")
    await send(downs)
    for document in await _ask_each_frame(tab, "tookClipboardKey", downs[-1][1]["windowsVirtualKeyCode"]):
        with suppress(DocumentGone, DialogOpen):
            await _perform(tab, document, command)
    if not tab.stopped:
        await send(ups)


async def _perform(tab: Tab, document: Document, command: keyboard.ClipboardCommand) -> None:
    vault = tab.shared.vault
    if command == "paste":
        await document.call("pasteContent", clipboard.read(vault))
    elif command == "paste_text":
        await document.call("pasteContent", {"text/plain": clipboard.read(vault).get("text/plain", "")})
    elif content := await document.result(document.call_nowait("copySelection", command == "cut"), is_masked=False):
        clipboard.write(vault, content)


async def _ask_each_frame(tab: Tab, function: str, *arguments: object) -> list[Document]:
    """Calls a function in every frame, since a hidden one may have the focus. Returns those that answer true."""

    async def ask(document: Document) -> Any:
        with suppress(DocumentGone, DialogOpen):
            return await document.call(function, *arguments)
        return None

    if tab.stopped:
        return []
    # A frame whose process is stuck must not hold up the key.
    others = list({document.cdp for document in tab.frames.documents.values()} - {tab.cdp})
    are_alive = await asyncio.gather(*map(tab.frames.is_responsive, others))
    stuck = {cdp for cdp, is_alive in zip(others, are_alive, strict=True) if not is_alive}
    documents = [document for document in tab.frames.documents.values() if document.cdp not in stuck]
    answers = await asyncio.gather(*map(ask, documents))
    return [document for document, answer in zip(documents, answers, strict=True) if answer]
