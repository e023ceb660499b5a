"""One tab: its DevTools sessions, its frames' documents, and what its events say."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tabyard.browser.cdp.connection import CdpError, CdpSession, Json
from tabyard.browser.engines.browser import BrowserContext, release
from tabyard.browser.engines.capabilities import Capability, MissingCapability
from tabyard.browser.page import bundle
from tabyard.browser.page.console_messages import ConsoleMessages
from tabyard.browser.page.dialogs import Dialogs
from tabyard.browser.page.document import Document
from tabyard.browser.page.emulation import DESKTOP, BrowserIdentity, Viewport, apply_viewport
from tabyard.browser.page.freezer import Freezer
from tabyard.browser.page.health import TabHealth
from tabyard.browser.page.input import clipboard
from tabyard.browser.page.input.secret_vault import SecretVault
from tabyard.browser.page.loading.duplicate_submits import Submit, may_submit
from tabyard.browser.page.loading.lifecycle import NavigationState
from tabyard.browser.page.loading.pending_requests import PendingRequests
from tabyard.browser.page.loading.request_headers import HeaderSource, RequestHeaders
from tabyard.browser.page.loading.request_log import RequestLog
from tabyard.browser.page.screencast import Screencast
from tabyard.browser.page.storage.indexed_db import IndexedDbCopy
from tabyard.browser.page.storage.web_storage import StorageCopy, watch_clear_site_data
from tabyard.browser.page.target_log import TargetLog
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.browser.view.page_summary import PageSummary
from tabyard.browser.view.refs import Refs
from tabyard.core import call_context, deadline, telemetry
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.signal import Signal
from tabyard.errors import Blocked, Crashed, DialogOpen

_PROBE_S = 1.5
# Bodies are never asked for, so the browser need not keep them.
_NO_BODIES = {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 500}


@dataclass
class SharedTabState:
    """What the tabs of one session have in common."""

    context: BrowserContext
    identity: BrowserIdentity
    headers: HeaderSource
    header_patterns: list[str]
    # Events that the agent has not been told of yet.
    notices: list[str]
    # Masks the operator's secrets and the sites' tokens in whatever is read from a page, before it is searched or cut.
    configured: Redactor
    needs_upload_approval: bool
    block: Sequence[str]
    # These three are the caller's, and are set when the session is claimed.
    uploads: Path = field(init=False)
    vault: SecretVault = field(init=False)
    redactor: Redactor = field(init=False)
    refs: Refs = field(default_factory=Refs)
    signal: Signal = field(default_factory=Signal)
    local_storage: StorageCopy = field(default_factory=lambda: StorageCopy(is_local=True))
    indexed_db: IndexedDbCopy = field(default_factory=IndexedDbCopy)
    pending: PendingRequests = field(default_factory=PendingRequests)
    # Set for a call whose session could be saved as a flow.
    witness: TargetLog | None = None


@dataclass
class CrashInfo:
    """Why a tab has no page any more. One that passed a budget would only do so again, and is not reloaded."""

    cause: str
    is_final: bool = False
    # Nothing is known of what had been entered in the page.
    is_blind: bool = False
    # Of the page as the agent last saw it, where the tab was open in another process.
    summary: PageSummary | None = None


@dataclass
class FileChooser:
    cdp: CdpSession
    node: int
    multiple: bool


@dataclass
class ScreenshotTransform:
    """Where the latest screenshot lies on the page, so that its pixels can be turned into a point."""

    commit: int
    scale: float
    # The page coordinates of its corner; None if it showed the viewport.
    origin: tuple[float, float] | None


class Tab:
    def __init__(self, cdp: CdpSession, target_id: str, shared: SharedTabState, opener: "Tab | None") -> None:
        self.cdp = cdp
        self.id = target_id
        self.shared = shared
        self.refs = shared.refs
        self.signal = shared.signal
        self.opener = opener
        self.dialogs: Dialogs = opener.dialogs if opener else Dialogs(self.signal)
        self.requests = RequestLog(
            self.signal, shared.context.route.explain, partial(shared.pending.note_request, self)
        )
        self.loading = NavigationState(target_id, self.requests, self.signal, shared.context.route.review)
        if opener:
            self.loading.host = opener.loading.host
            self.loading.frame_origins[target_id] = opener.loading.frame_origins.get(opener.id, "null")
        self.console = ConsoleMessages(lambda text: shared.configured.clean(text))
        self.viewport: Viewport = opener.viewport if opener else DESKTOP
        self.documents: dict[str, Document] = {}
        self.session_storage = StorageCopy(is_local=False)
        self.vitals = TabHealth()
        self.freezer = Freezer(cdp)
        self.screencast = Screencast(cdp, may_be_hidden=self.is_borrowed)
        self.loss: CrashInfo | None = None
        # As the last call left it, and so as the agent knows it.
        self.had_dialog = False
        # The documents that the latest reading showed, and the page as the agent was last told it.
        self.visible: list[Document] = []
        self.seen: PageSnapshot | None = None
        # After a step whose reply was not shown: what `seen` was put back to, and the page as that step left it.
        self.rewound: tuple[PageSnapshot | None, PageSnapshot | None] = None, None
        # The latest reading of the running call.
        self.latest: PageSnapshot | None = None
        # A PDF that stands in for the page until the next navigation.
        self.opened_file: PageSnapshot | None = None
        self.chooser: FileChooser | None = None
        self.framing: ScreenshotTransform | None = None
        # What the page tried and the engine could not do, until a reply has said so.
        self.lacked: deque[MissingCapability] = deque(maxlen=3)
        # Why Chromium may show something else than the latest reading did.
        self.doubt: str | None = None
        # Addresses from before the session changed engines, to which `back` leads.
        self.earlier_urls: list[str] = []
        self.drag_data: Json | None = None
        self.expected_popups: list[str] = []
        self.expects_download = False
        self.collected_at = 0
        # Controls that came among other words when this call loaded the page on another engine.
        self.displaced: set[ElementKey] = set()
        # Timers from page load that may still attach handlers are over by this time.
        self.starts_up_until = 0.0
        self.acting_since: float | None = None
        self.acting_in: list[Document] = []
        # Searches that were sent along with a reading, by document and arguments, until they are used.
        self.searches: dict[tuple[Document, tuple[object, ...]], asyncio.Future[Json]] = {}
        self._headers = RequestHeaders(shared.headers, self.loading, self.requests, target_id, shared.block)
        self._sessions: list[CdpSession] = []
        self._probes: dict[CdpSession, asyncio.Future[Json]] = {}
        self._crashed_frames: set[CdpSession] = set()
        self._beginnings: list[asyncio.Future[Json]] = []
        self.dialogs.watch(cdp)
        cdp.on("Tabyard.lacked", lambda event: self.lacked.append(MissingCapability(**event)))
        cdp.on("Inspector.targetCrashed", self._crashed)
        cdp.on("Input.dragIntercepted", self._drag_began)
        self._adopt(cdp)
        # Answered once the set-up has taken effect. A navigation that starts sooner goes unheard.
        self.ready = cdp.send("Page.getFrameTree")

    @property
    def closed(self) -> bool:
        return self.cdp.closed

    @property
    def crashed(self) -> bool:
        return self.loss is not None

    @property
    def stopped(self) -> bool:
        """Nothing more will happen in the page by itself."""
        return self.closed or self.crashed or self.dialogs.current is not None

    @property
    def is_borrowed(self) -> bool:
        return self.shared.context.browser.is_borrowed

    def has(self, ability: Capability) -> bool:
        return ability not in self.shared.context.browser.lacks

    def require(self, ability: Capability) -> None:
        self.shared.context.browser.require(ability)

    def configure(self, viewport: Viewport) -> None:
        if viewport != self.viewport:
            self.viewport = viewport
            apply_viewport(self.cdp, viewport, self.is_borrowed)
            self.shared.identity.apply_agent(self.cdp, viewport)

    async def ask(self, reply: asyncio.Future[Json]) -> Json:
        """Wait for a reply that the page's own thread must give."""
        self.refuse_if_crashed()
        try:
            return await self.dialogs.race(reply)
        except CdpError:
            self.refuse_if_crashed()
            raise

    async def send(self, method: str, **params: Any) -> Json:
        return await self.ask(self.cdp.send(method, **params))

    def stop_loading(self) -> None:
        """Until a navigation ends, the browser holds back every command for the page."""
        self.cdp.send("Page.stopLoading")
        self.loading.abandon()

    async def answers(self, cdp: CdpSession, patience: float = _PROBE_S) -> bool:
        """Whether a process of this tab is alive and not stuck in a script. A silent one is waited for only once."""
        if cdp in self._crashed_frames:
            return False
        probe = self._probes.get(cdp)
        if probe is None or probe.done():
            probe = self._probes[cdp] = cdp.send("Runtime.evaluate", expression="0")
            await asyncio.wait([probe], timeout=patience)
        return probe.done() and cdp not in self._crashed_frames

    def refuse_if_crashed(self) -> None:
        if self.loss:
            raise Crashed(f"{self.loss.cause}.")

    def lose(self, loss: CrashInfo, kind: str | None) -> None:
        """The tab stays, to stand for the page until that is restored. `kind` is what the metrics count."""
        if self.loss:
            return
        self.loss = loss
        if kind:
            telemetry.count_crash(kind)
        for cdp in self._sessions:
            self._frame_crashed(cdp)
        # This also ends a process that is stuck.
        self.shared.context.end_page(self.id)
        self.signal.notify()

    async def document(self, frame_id: str) -> Document | None:
        """A frame's current document. Frames that run no scripts get their isolated world only on request."""
        if frame_id not in self.documents:
            for cdp in list(self._sessions):
                if cdp is not self.cdp and not await self.answers(cdp):
                    continue
                with suppress(CdpError):
                    await self.ask(cdp.send("Page.createIsolatedWorld", frameId=frame_id, worldName=bundle.WORLD))
                    break
            if document := self.documents.get(frame_id):
                await document.evaluate(bundle.isolated_script(self.has(Capability.LAYOUT)))
        return self.documents.get(frame_id)

    async def require_approval(self, deed: str, logged: str = "") -> None:
        """A yes holds for the page that the person was asked about."""
        commits = self.loading.commits
        await call_context.current().require_approval(self.shared.redactor.clean(deed), logged)
        if self.loading.commits != commits:
            raise Blocked("another page came while the person was asked, so nothing was done. Take a snapshot.")

    def begin(self, documents: Sequence[Document] = (), already_told: bool = False) -> None:
        """What these documents and the network start from now on is the call's doing."""
        if documents:
            call_context.current().before_input()
        if not self.acting_since:
            self._lend_chooser(True)
            self.screencast.keep_drawing(self, True)
        self.acting_since = self.acting_since or time.monotonic()
        self.requests.begin()
        if self.opener:
            # A popup that hands back sets its opener to work before it is seen to close.
            self.opener.requests.begin()
        for document in documents:
            if document not in self.acting_in:
                self.acting_in.append(document)
                self._beginnings += [] if already_told else [document.tell("beginAction")]

    def end(self) -> None:
        for document in {*self.acting_in, *self.visible}:
            document.tell("finishAction")
        if self.acting_since:
            self._lend_chooser(False)
            self.screencast.keep_drawing(self, False)
        self.acting_since, self.acting_in, self.expected_popups = None, [], []
        self.expects_download, self.latest = False, None
        self.had_dialog = self.had_dialog if self.crashed else self.dialogs.current is not None
        self._beginnings.clear()
        self.searches.clear()
        self.displaced.clear()
        self.requests.end()

    async def send_input(self, events: Sequence[tuple[str, Json]], submit: Submit | None = None) -> None:
        """Input may open a dialog or close the tab before the browser confirms it; neither is a failure.

        `submit` is given for a click. A key that can submit is recognised here.
        """
        self.dialogs.refuse_if_open()
        if may_submit(events):
            await self.shared.pending.refuse_repeat(submit := Submit(self, list(self.acting_in)))
        # Input takes another route to the page than scripts do, and could overtake them.
        while self._beginnings:
            with suppress(CdpError):
                await self.ask(self._beginnings.pop())
        deadline.current().sent_input = True
        self.requests.input_at = time.monotonic()
        if submit:
            self.shared.pending.note_submit(submit)
        replies = [self.cdp.send(method, **params) for method, params in events]
        try:
            for reply in replies:
                await self.ask(reply)
        except (DialogOpen, CdpError):
            if not self.stopped:
                raise

    def _lend_chooser(self, is_ours: bool) -> None:
        """Between calls, a person's own clicks must open the file chooser as ever."""
        for cdp in self._sessions if self.is_borrowed else ():
            cdp.send("Page.setInterceptFileChooserDialog", enabled=is_ours)

    def _adopt(self, cdp: CdpSession) -> None:
        """Set up a paused page or out-of-process frame. Nothing is awaited: a paused target answers late."""
        is_main = cdp is self.cdp
        self._sessions.append(cdp)
        self.requests.watch(cdp)
        self.loading.watch(cdp, is_main)
        self.console.watch(cdp)
        self.session_storage.watch(cdp)
        self.shared.local_storage.watch(cdp)
        self.vitals.watch(cdp)
        cdp.on("Target.attachedToTarget", lambda event: self._attached(cdp, event))
        cdp.on("Runtime.executionContextCreated", lambda event: self._context_created(cdp, event["context"]))
        cdp.on("Runtime.executionContextDestroyed", lambda event: self._drop(cdp, event["executionContextId"]))
        cdp.on("Runtime.executionContextsCleared", lambda _: self._drop(cdp))
        cdp.on("Page.frameNavigated", self._frame_navigated)
        cdp.on("Page.fileChooserOpened", lambda event: self._chooser_opened(cdp, event))
        cdp.on("Page.windowOpen", lambda event: self.expected_popups.append(event["url"]))
        cdp.on_close(lambda: self._session_ended(cdp))
        cdp.send("Page.enable")
        if self.is_borrowed:
            self.loading.catch_up(cdp)
        cdp.send("Runtime.enable")
        if self.has(Capability.LOGINS):
            cdp.send("DOMStorage.enable")
        # No stack is needed with each request, message and exception.
        cdp.send("Runtime.setMaxCallStackSizeToCapture", size=0)
        cdp.send("Network.enable", **_NO_BODIES)
        add_script = "Page.addScriptToEvaluateOnNewDocument"
        cdp.send(
            add_script,
            source=bundle.isolated_script(self.has(Capability.LAYOUT)),
            worldName=bundle.WORLD,
            runImmediately=True,
        )
        cdp.send(add_script, source=bundle.script("hooks"), runImmediately=True)
        if is_main and self.has(Capability.WEB_APIS) and self.has(Capability.LOGINS):
            self.shared.local_storage.watch_partings(cdp)
            self.shared.indexed_db.watch(cdp)
            watch_clear_site_data(cdp, self.shared.local_storage.outdated.add, self.shared.indexed_db.mark_changed)
        if self.has(Capability.EDITING) and not self.is_borrowed:
            clipboard.watch(cdp, lambda: self.shared.vault, self.shared.notices)
        if not self.has(Capability.DEBUGGING):
            cdp.send(add_script, source=bundle.script("unlaid/listeners"))
        if not self.has(Capability.WEB_APIS):
            cdp.send(add_script, source=bundle.script("unlaid/page_gaps"))
        cdp.send("Page.setInterceptFileChooserDialog", enabled=not self.is_borrowed or bool(self.acting_since))
        cdp.send("Emulation.setFocusEmulationEnabled", enabled=True)
        self._headers.watch(cdp, self.shared.header_patterns)
        if is_main:
            apply_viewport(cdp, self.viewport, self.is_borrowed)
        self.shared.identity.apply(cdp)
        self.shared.identity.apply_agent(cdp, self.viewport)
        cdp.send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True)
        cdp.send("Runtime.runIfWaitingForDebugger")

    def _attached(self, parent: CdpSession, event: Json) -> None:
        cdp = parent.child(event["sessionId"])
        if event["targetInfo"]["type"] == "iframe":
            cdp.on("Inspector.targetCrashed", lambda _: self._inner_frame_crashed(cdp))
            cdp.on("Inspector.targetReloadedAfterCrash", lambda _: self._crashed_frames.discard(cdp))
            self._adopt(cdp)
        elif event["targetInfo"]["type"] == "worker":
            # A page may leave its writes to a worker.
            self.requests.watch(cdp)
            cdp.send("Network.enable", **_NO_BODIES)
            cdp.send("Runtime.runIfWaitingForDebugger")
        else:
            release(cdp)

    def _context_created(self, cdp: CdpSession, context: Json) -> None:
        if context["name"] == bundle.WORLD:
            document = Document(cdp, context, self.ask, self.shared.configured, self.require)
            if replaced := self.documents.get(document.frame_id):
                self._drop(replaced.cdp, replaced.context_id)
            self.documents[document.frame_id] = document
            self.signal.notify()

    def _drop(self, cdp: CdpSession, context_id: int | None = None) -> None:
        """Only this session's documents: a frame's former process reports its end late."""
        for frame_id, document in list(self.documents.items()):
            if document.cdp is cdp and context_id in (None, document.context_id):
                document.alive = False
                self.refs.forget(document.serial)
                del self.documents[frame_id]
        self.signal.notify()

    def _frame_navigated(self, event: Json) -> None:
        frame_id = event["frame"]["id"]
        if document := self.documents.get(frame_id):
            document.root_handle = None
        if frame_id == self.id:
            self.chooser = self.opened_file = self.doubt = None
            self.console.has_thrown = False

    def _session_ended(self, cdp: CdpSession) -> None:
        self._sessions.remove(cdp)
        self._probes.pop(cdp, None)
        self._crashed_frames.discard(cdp)
        self._drop(cdp)

    def _chooser_opened(self, cdp: CdpSession, event: Json) -> None:
        if "backendNodeId" in event:
            self.chooser = FileChooser(cdp, event["backendNodeId"], event["mode"] == "selectMultiple")
            self.signal.notify()

    def _drag_began(self, event: Json) -> None:
        self.drag_data = event["data"]
        self.signal.notify()

    def _frame_crashed(self, cdp: CdpSession) -> None:
        self._crashed_frames.add(cdp)
        self._drop(cdp)
        cdp.fail_pending()

    def _inner_frame_crashed(self, cdp: CdpSession) -> None:
        if verdict := self.shared.context.take_verdict():
            self.shared.notices.append(f"A frame in the page was ended: {verdict}.")
        self._frame_crashed(cdp)

    def _crashed(self, _: Json) -> None:
        if verdict := self.shared.context.take_verdict():
            self.lose(CrashInfo(f"the page was ended: {verdict}", is_final=True), None)
        else:
            self.lose(CrashInfo("the page crashed"), "page_crash")
