"""A tab's frames: the DevTools session of each process, and the current document of each frame."""

import asyncio
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError, CdpSession
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page import bundle
from tabyard.browser.page.document import AwaitReply, Document
from tabyard.browser.page.document_masks import DocumentMasks
from tabyard.browser.page.shared_state import SharedTabState
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice

_PROBE_S = 1.5


class FrameManager:
    """Tracks a tab's documents as they come and go. A cross-site frame has its own process and DevTools session."""

    def __init__(self, main: CdpSession, main_frame: str, shared: SharedTabState, await_reply: AwaitReply) -> None:
        self.sessions: list[CdpSession] = []
        # By frame id.
        self.documents: dict[str, Document] = {}
        # The documents that the latest snapshot showed.
        self.visible: list[Document] = []
        self._main = main
        self._main_frame = main_frame
        self._shared = shared
        self._await_reply = await_reply
        self._probes: dict[CdpSession, asyncio.Future[Json]] = {}
        self._crashed: set[CdpSession] = set()

    @property
    def _has_layout(self) -> bool:
        return Capability.LAYOUT not in self._shared.context.browser.missing_capabilities

    def first_script(self, cdp: CdpSession) -> str:
        """What the isolated world of each new document of this DevTools session runs.

        Most inner frames are never read, so they get the whole script only with their first call. An engine without
        layout needs it at once, to learn a frame's style sheets as they load.
        """
        if cdp is not self._main and self._has_layout:
            return bundle.early_script()
        return bundle.isolated_script(self._has_layout, top_frame_only=self._has_layout)

    def load_scripts(self) -> None:
        """Prepares every frame for input, which a person may send to one that was never read."""
        for document in self.documents.values():
            document.load_script()

    def watch(self, cdp: CdpSession) -> None:
        self.sessions.append(cdp)
        cdp.on("Runtime.executionContextCreated", lambda event: self._context_created(cdp, event["context"]))
        cdp.on("Runtime.executionContextDestroyed", lambda event: self._drop(cdp, event["executionContextId"]))
        cdp.on("Runtime.executionContextsCleared", lambda _: self._drop(cdp))
        cdp.on("Page.frameNavigated", self._frame_navigated)
        cdp.on_close(lambda: self._session_ended(cdp))
        if cdp is not self._main:
            cdp.on("Inspector.targetCrashed", lambda _: self._inner_frame_crashed(cdp))
            cdp.on("Inspector.targetReloadedAfterCrash", lambda _: self._crashed.discard(cdp))

    async def document(self, frame_id: str) -> Document | None:
        """A frame's current document. Frames that run no scripts get their isolated world only on request."""
        if frame_id not in self.documents:
            for cdp in list(self.sessions):
                if cdp is not self._main and not await self.is_responsive(cdp):
                    continue
                with suppress(CdpError):
                    await self._await_reply(
                        cdp.send("Page.createIsolatedWorld", frameId=frame_id, worldName=bundle.WORLD)
                    )
                    break
            if document := self.documents.get(frame_id):
                document.missing_script = bundle.isolated_script(self._has_layout)
                document.load_script()
        return self.documents.get(frame_id)

    async def is_responsive(self, cdp: CdpSession, timeout: float = _PROBE_S) -> bool:
        """Whether a process of this tab is alive and not stuck in a script. A silent one is waited for only once."""
        if cdp in self._crashed:
            return False
        probe = self._probes.get(cdp)
        if probe is None or probe.done():
            probe = self._probes[cdp] = cdp.send("Runtime.evaluate", expression="0")
            await asyncio.wait([probe], timeout=timeout)
        return probe.done() and cdp not in self._crashed

    def mark_crashed(self, cdp: CdpSession) -> None:
        self._crashed.add(cdp)
        self._drop(cdp)
        cdp.fail_pending()

    def _inner_frame_crashed(self, cdp: CdpSession) -> None:
        if reason := self._shared.context.take_kill_reason():
            self._shared.notices.append(Notice(f"A frame in the page was ended: {reason}.", "crash"))
        self.mark_crashed(cdp)

    def _context_created(self, cdp: CdpSession, context: Json) -> None:
        if context["name"] == bundle.WORLD:
            shared = self._shared
            masks, require = DocumentMasks(lambda: shared.redactor), shared.context.browser.require
            document = Document(cdp, context, self._await_reply, shared.secret_redactor, masks, require)
            if self._has_layout and document.frame_id != self._main_frame:
                document.missing_script = bundle.isolated_script(has_layout=True)
            if replaced := self.documents.get(document.frame_id):
                self._drop(replaced.cdp, replaced.context_id)
            self.documents[document.frame_id] = document
            shared.signal.notify()

    def _drop(self, cdp: CdpSession, context_id: int | None = None) -> None:
        """Forgets this session's documents and no other's, since a frame's former process reports its end late."""
        for frame_id, document in list(self.documents.items()):
            if document.cdp is cdp and context_id in (None, document.context_id):
                document.alive = False
                self._shared.refs.forget(document.serial)
                del self.documents[frame_id]
        self._shared.signal.notify()

    def _frame_navigated(self, event: Json) -> None:
        if document := self.documents.get(event["frame"]["id"]):
            document.root_handle = None

    def _session_ended(self, cdp: CdpSession) -> None:
        self.sessions.remove(cdp)
        self._probes.pop(cdp, None)
        self._crashed.discard(cdp)
        self._drop(cdp)
