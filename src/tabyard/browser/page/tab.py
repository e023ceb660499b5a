"""One tab of a session."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from tabyard.browser.cdp.connection import CdpError, CdpSession
from tabyard.browser.engines.capabilities import Capability, MissingCapability
from tabyard.browser.page.console_messages import ConsoleMessages
from tabyard.browser.page.cpu_and_hangs import TabHealth
from tabyard.browser.page.dialogs import Dialogs
from tabyard.browser.page.document import Document
from tabyard.browser.page.emulation import DESKTOP, Viewport, apply_viewport
from tabyard.browser.page.frames import FrameManager
from tabyard.browser.page.freeze_busy_page import Freezer
from tabyard.browser.page.loading.duplicate_submits import Submit, may_submit
from tabyard.browser.page.loading.navigation_state import NavigationState
from tabyard.browser.page.loading.request_headers import RequestHeaders
from tabyard.browser.page.loading.request_log import RequestLog
from tabyard.browser.page.log.traffic import TrafficLog
from tabyard.browser.page.page_trouble import PageTrouble
from tabyard.browser.page.screencast import Screencast
from tabyard.browser.page.shared_state import SharedTabState
from tabyard.browser.page.side_effects import BrowserEffects
from tabyard.browser.page.storage.web_storage import StorageCopy
from tabyard.browser.page.tab_state import ActionState, AgentView, CrashInfo, EngineGaps, FileChooser
from tabyard.browser.page.target_setup import set_up_target
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import call_context, deadline, hints, telemetry
from tabyard.core.json_types import Json
from tabyard.errors import Blocked, Crashed, DialogOpen


class Tab:
    """A browser tab, like Playwright's `Page`. It owns the trackers of its frames, requests, navigation and dialogs.

    A tab whose page has crashed stays in its session with its `CrashInfo`, so that the page can be restored.
    """

    def __init__(self, cdp: CdpSession, target_id: str, shared: SharedTabState, opener: "Tab | None") -> None:
        self.cdp = cdp
        self.id = target_id
        self.shared = shared
        self.refs = shared.refs
        self.signal = shared.signal
        self.opener = opener
        self.frames = FrameManager(cdp, target_id, shared, self.await_reply)
        self.dialogs: Dialogs = opener.dialogs if opener else Dialogs(self.signal)
        self.requests: RequestLog = RequestLog(
            self.signal,
            shared.context.route.explain_failure,
            partial(shared.pending.note_request, self),
            target_id,
            lambda: self.loading.host or "",
        )
        self.loading: NavigationState = NavigationState(
            target_id, self.requests, self.signal, shared.context.route.recheck_tunnels
        )
        if opener:
            self.loading.host = opener.loading.host
            self.loading.frame_origins[target_id] = opener.loading.frame_origins.get(opener.id, "null")
        self.request_headers = RequestHeaders(self)
        self.console = ConsoleMessages(lambda text: shared.secret_redactor.redact(text))
        self.traffic = TrafficLog(self.requests, target_id)
        self.trouble = PageTrouble(self)
        self.browser_effects = BrowserEffects()
        self.viewport: Viewport = opener.viewport if opener else DESKTOP
        self.session_storage = StorageCopy(is_local=False)
        self.health = TabHealth()
        self.freezer = Freezer(cdp)
        self.screencast = Screencast(cdp, may_be_hidden=self.is_user_browser)
        self.action = ActionState()
        self.agent_view = AgentView()
        self.engine_gaps = EngineGaps()
        # The latest readings of its tables, from which their later parts are given. A higher tier defines them.
        self.table_readings: dict[str, object] = {}
        # When input was last sent to its page.
        self.last_action_at = 0.0
        self.crash: CrashInfo | None = None
        # The text of a PDF, shown in place of the page until the next navigation.
        self.opened_file: PageSnapshot | None = None
        self.file_chooser: FileChooser | None = None
        self.drag_data: Json | None = None
        # Addresses from before the session changed engines, to which `back` leads.
        self.earlier_urls: list[str] = []
        # The number of loads at the last garbage collection.
        self.collected_at = 0
        # Timers from page load that may still attach handlers are over by this time.
        self.starts_up_until = 0.0
        self.dialogs.watch(cdp)
        cdp.on("Tabyard.capabilityMissing", lambda event: self.engine_gaps.missing.append(MissingCapability(**event)))
        cdp.on("Inspector.targetCrashed", self._crashed)
        cdp.on("Input.dragIntercepted", self._drag_began)
        set_up_target(self, cdp)
        # Answered once the set-up has taken effect. A navigation that starts sooner goes unheard.
        self.ready = cdp.send("Page.getFrameTree")

    @property
    def closed(self) -> bool:
        return self.cdp.closed

    @property
    def crashed(self) -> bool:
        return self.crash is not None

    @property
    def stopped(self) -> bool:
        """Whether the page can do nothing more by itself: it is closed, has crashed, or is blocked by a dialog."""
        return self.closed or self.crashed or self.dialogs.current is not None

    @property
    def is_user_browser(self) -> bool:
        return self.shared.context.browser.is_user_browser

    def has(self, capability: Capability) -> bool:
        return capability not in self.shared.context.browser.missing_capabilities

    def require(self, capability: Capability) -> None:
        self.shared.context.browser.require(capability)

    def set_viewport(self, viewport: Viewport) -> None:
        if viewport != self.viewport:
            self.viewport = viewport
            apply_viewport(self.cdp, viewport, self.is_user_browser)
            self.shared.overrides.identity.apply_agent(self.cdp, viewport)

    async def await_reply(self, reply: asyncio.Future[Json]) -> Json:
        """Awaits a reply from the page's main thread. Raises if the page crashes or a dialog blocks it."""
        self.raise_if_crashed()
        try:
            return await self.dialogs.race(reply)
        except CdpError:
            self.raise_if_crashed()
            raise

    async def send(self, method: str, **params: Any) -> Json:
        return await self.await_reply(self.cdp.send(method, **params))

    def stop_loading(self) -> None:
        """Cancels the navigation. Until one ends, the browser holds back every command for the page."""
        self.cdp.send("Page.stopLoading")
        self.loading.abandon()

    def raise_if_crashed(self) -> None:
        if self.crash:
            raise Crashed(f"{self.crash.cause}.")

    def mark_crashed(self, crash: CrashInfo, kind: str | None) -> None:
        """Marks the page as crashed, and ends it. `kind` is what the metrics count."""
        if self.crash:
            return
        self.crash = crash
        if kind:
            telemetry.count_crash(kind)
        for cdp in self.frames.sessions:
            self.frames.mark_crashed(cdp)
        # This also ends a process that is stuck.
        self.shared.context.discard_page(self.id)
        self.signal.notify()

    async def require_approval(self, action: str, logged: str = "") -> None:
        """Asks a person. The approval holds only for the page that they were asked about."""
        commits = self.loading.commits
        await call_context.current().approvals.require(self.shared.redactor.redact(action), logged)
        if self.loading.commits != commits:
            raise Blocked(f"another page came while the person was asked, so nothing was done. {hints.TAKE_SNAPSHOT}.")

    def begin_action(self, documents: Sequence[Document] = (), has_begun_in_page: bool = False) -> None:
        """Starts an action: what these documents and the network begin from now on counts as its effect."""
        action = self.action
        if documents:
            call_context.current().approvals.check_page()
            self.last_action_at = time.monotonic()
        if not action.started_at:
            action.started_at = time.monotonic()
            self._intercept_file_chooser(True)
            self.screencast.keep_drawing(self, True)
        self.requests.begin(document.frame_id for document in documents)
        self.browser_effects.is_acting = True
        if self.opener:
            # A popup that returns a result starts its opener's requests before it is seen to close.
            self.opener.requests.begin()
        for document in documents:
            if document not in action.documents:
                action.documents.append(document)
                if not has_begun_in_page:
                    action.confirmations.append(document.call_nowait("beginAction"))

    def end_action(self) -> None:
        """Ends the action, and forgets the call's state."""
        for document in {*self.action.documents, *self.frames.visible}:
            document.call_nowait("finishAction", self.dialogs.current is not None)
        if self.action.started_at:
            self._intercept_file_chooser(False)
            self.screencast.keep_drawing(self, False)
        self.action = ActionState()
        if not self.crashed:
            self.agent_view.had_dialog = self.dialogs.current is not None
        self.requests.end()
        self.browser_effects.end_action()

    async def send_input(self, events: Sequence[tuple[str, Json]], submit: Submit | None = None) -> None:
        """Sends input events. A dialog or a closed tab may keep them from being confirmed, which is no failure.

        `submit` is given for a click. A key that can submit is recognised here.
        """
        self.dialogs.raise_if_open()
        if may_submit(events):
            await self.shared.pending.refuse_repeat(submit := Submit(self, list(self.action.documents)))
        # Input takes another route to the page than scripts do, and could overtake them.
        while self.action.confirmations:
            with suppress(CdpError):
                await self.await_reply(self.action.confirmations.pop())
        deadline.current().sent_input = True
        self.requests.input_at = time.monotonic()
        if submit:
            self.shared.pending.note_submit(submit)
        replies = [self.cdp.send(method, **params) for method, params in events]
        try:
            for reply in replies:
                await self.await_reply(reply)
        except (DialogOpen, CdpError):
            if not self.stopped:
                raise

    def watch(self, cdp: CdpSession) -> None:
        """Subscribes to the events of the page, or of one of its cross-site frames."""
        self.requests.watch(cdp)
        self.loading.watch(cdp, cdp is self.cdp)
        self.console.watch(cdp)
        self.browser_effects.watch(cdp)
        self.session_storage.watch(cdp)
        self.shared.local_storage.watch(cdp)
        if self.shared.context.browser.accepts_loopback_certificates:
            self.shared.certificates.watch(cdp)
        self.shared.uncaught_errors.watch(cdp)
        self.health.watch(cdp)
        self.frames.watch(cdp)
        cdp.on("Page.frameNavigated", self._frame_navigated)
        cdp.on("Page.fileChooserOpened", lambda event: self._chooser_opened(cdp, event))
        cdp.on("Page.windowOpen", lambda event: self.action.expected_popups.append(event["url"]))

    def _intercept_file_chooser(self, enabled: bool) -> None:
        """In the user's own browser, their clicks between calls must open the file chooser as ever."""
        if self.is_user_browser:
            for cdp in self.frames.sessions:
                cdp.send("Page.setInterceptFileChooserDialog", enabled=enabled)

    def _frame_navigated(self, event: Json) -> None:
        if event["frame"]["id"] == self.id:
            self.file_chooser = None
            self.opened_file = None
            self.engine_gaps.fallback_reason = None
            self.console.begin_document()

    def _chooser_opened(self, cdp: CdpSession, event: Json) -> None:
        if "backendNodeId" in event:
            self.file_chooser = FileChooser(cdp, event["backendNodeId"], event["mode"] == "selectMultiple")
            self.signal.notify()

    def _drag_began(self, event: Json) -> None:
        self.drag_data = event["data"]
        self.signal.notify()

    def _crashed(self, _: Json) -> None:
        if kill_reason := self.shared.context.take_kill_reason():
            self.mark_crashed(CrashInfo(f"the page was ended: {kill_reason}", is_final=True), None)
        else:
            self.mark_crashed(CrashInfo("the page crashed"), "page_crash")
