"""JavaScript dialogs: alert, confirm, prompt and beforeunload."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpSession, TargetGone
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen


@dataclass
class Dialog:
    cdp: CdpSession
    kind: str
    message: str
    default: str
    # The page as it was last read before the dialog opened. It cannot be read again until the dialog is answered.
    page_before: PageSnapshot | None = None

    def describe(self) -> str:
        if self.kind == "beforeunload":
            return f"A dialog asks whether to leave the page, which has unsaved changes. {_next_step()}"
        default = f" (default {quote(self.default, 100)})" if self.default else ""
        article = "An" if self.kind == "alert" else "A"
        return (
            f"{article} {self.kind} dialog is open; the page says {quote(self.message, 500)}{default}. {_next_step()}"
        )


class Dialogs:
    """The open dialogs of a tab and its popups. A dialog blocks its page, and can block the others in its process."""

    def __init__(self, signal: Signal) -> None:
        self._open: list[Dialog] = []
        self._signal = signal
        self._interrupts: set[asyncio.Future[None]] = set()

    @property
    def current(self) -> Dialog | None:
        return self._open[0] if self._open else None

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Page.javascriptDialogOpening", lambda event: self._opened(cdp, event))
        cdp.on("Page.javascriptDialogClosed", lambda _: self._closed(cdp))
        cdp.on_close(lambda: self._closed(cdp))

    def raise_if_open(self) -> None:
        if dialog := self.current:
            raise DialogOpen(dialog.describe())

    async def answer(self, dialog: Dialog, accept: bool, text: str = "") -> None:
        deadline.current().sent_input = True
        # The page may close itself on the answer.
        with suppress(TargetGone):
            await dialog.cdp.send("Page.handleJavaScriptDialog", accept=accept, promptText=text)
        self._open = [other for other in self._open if other is not dialog]

    async def race(self, reply: asyncio.Future[Json]) -> Json:
        """Awaits a reply, but raises `DialogOpen` if a dialog opens first: a blocked page would never send it."""
        while not reply.done():
            self.raise_if_open()
            interrupt = asyncio.get_running_loop().create_future()
            self._interrupts.add(interrupt)
            try:
                await asyncio.wait([reply, interrupt], return_when=asyncio.FIRST_COMPLETED)
            finally:
                self._interrupts.discard(interrupt)
        return reply.result()

    def _opened(self, cdp: CdpSession, event: Json) -> None:
        self._open.append(Dialog(cdp, event["type"], event["message"], event.get("defaultPrompt", "")))
        interrupts, self._interrupts = self._interrupts, set()
        for interrupt in interrupts:
            interrupt.set_result(None)
        self._signal.notify()

    def _closed(self, cdp: CdpSession) -> None:
        self._open = [dialog for dialog in self._open if dialog.cdp is not cdp]
        self._signal.notify()


def _next_step() -> str:
    return f"Answer it with {hints.ANSWER_DIALOG}."
