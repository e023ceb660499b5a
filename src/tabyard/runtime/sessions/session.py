"""A session: one isolated cookie jar with its tabs."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tabyard.browser.cdp.connection import CdpError, CdpSession, TargetGone
from tabyard.browser.engines.browser import BrowserContext, resume_and_detach
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.download_transfer import DownloadTransfer
from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.browser.page.emulation import BrowserIdentity
from tabyard.browser.page.input.secret_origins import SecretVault
from tabyard.browser.page.loading.navigation import forget_history_at_next_page
from tabyard.browser.page.log.recording import record_details
from tabyard.browser.page.overrides.session_overrides import SessionOverrides
from tabyard.browser.page.shared_state import SharedTabState
from tabyard.browser.page.storage.web_storage import Storage
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.core import call_context, deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote
from tabyard.errors import NoPage
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.callers.auth_headers import AuthHeaders, url_patterns
from tabyard.runtime.sessions.downloads import Download
from tabyard.runtime.sessions.pool.startup_throttle import StartupThrottle
from tabyard.runtime.sessions.snapshot_cursors import Cursors

_SPARE_TIMEOUT_S = 5
# The limit counts the downloads that no reply has reported as finished yet.
_MAX_DOWNLOADS = 20


class Session:
    """A browser context with its tabs, downloads and unreported notices.

    The pool creates it ahead of time, with no network access until `claim` gives it a name and a caller. After a crash
    or a change of engine, a new `Session` takes its place in the `SessionSlot`.
    """

    name = ""
    gate: ConnectionGate
    downloads_dir: Path

    def __init__(
        self, settings: Settings, context: BrowserContext, secret_redactor: Redactor, throttle: StartupThrottle
    ) -> None:
        user_agent = context.browser.version["userAgent"]
        self.settings = settings
        self.context = context
        context.owner = self
        self.notices: list[Notice] = []
        self._auth_headers = AuthHeaders(self.notices)
        self.shared = SharedTabState(
            context,
            SessionOverrides(
                context, BrowserIdentity(user_agent, settings.user_agent, settings.locale, settings.timezone)
            ),
            self._auth_headers,
            url_patterns(bool(settings.signing_key), (site.origins for site in settings.site_oauth.values())),
            self.notices,
            secret_redactor,
            needs_upload_approval="uploads" in settings.approve,
            # An engine that draws nothing asks for none of these.
            block=() if Capability.LAYOUT in context.browser.missing_capabilities else settings.block,
        )
        self.tabs: list[Tab] = []
        self.downloads: list[Download] = []
        # The last that a reply has named, which a script may rename.
        self.latest_download: Path | None = None
        self.cursors = Cursors()
        # The sessionStorage of a login that was loaded, for whichever tab opens each origin first.
        self.login_storage: Storage = {}
        self.refused_popups = 0
        # The request for the cookies that this call sent once its page had settled, unless they may have changed since.
        self.settled_cookies: asyncio.Future[Json] | None = None
        self._throttle = throttle
        self._origins: set[str] = set()
        self._current: Tab | None = None
        self._spare_tab: Tab | None = None
        self._spare_probe_due = 0.0
        self._closed_ids: list[str] = []
        self._closed_loads = 0
        self._bare_pages: dict[str, CdpSession] | None = None

    def claim(self, name: str, account: Account, trackers: Trackers) -> None:
        """Gives the session its name, and its caller's secrets, folders and network rules."""
        route, shared = self.context.route, self.shared
        self.name = name
        self.downloads_dir = self.settings.downloads_of(account.caller)
        resources = self._auth_headers.resources = account.resources
        shared.uploads = resources.uploads
        shared.redactor = resources.redactor
        shared.secret_redactor = resources.secret_redactor
        self.use_vault(SecretVault(self.settings, resources))
        # A worker pod learns which requests need headers only with its caller, after its spare tab was set up.
        if not shared.header_patterns and (
            patterns := url_patterns(resources.signs_requests, resources.token_origins.values())
        ):
            shared.header_patterns = patterns
            spare, self._spare_tab = self._spare_tab, None
            if spare:
                self.context.close_page(spare.id)
        self.gate = route.gate = ConnectionGate(account.policy, trackers, route.dialer, self)
        self.gate.blocks_trackers = self.settings.privacy
        route.meter = account.add_bytes
        route.local_files = account.local_files

    def record_log(self) -> None:
        """From now on, the tabs keep all that `page_log` shows."""
        if self.shared.records_log:
            return
        self.shared.records_log = True
        for tab in filter(None, [*self.tabs, self._spare_tab]):
            for cdp in tab.frames.sessions:
                record_details(tab, cdp)

    def top_hosts(self) -> set[str]:
        return {host for tab in self.tabs if not tab.crashed for host in tab.loading.top_hosts}

    async def catch_up(self) -> None:
        with suppress(CdpError):
            await self.context.browser.catch_up()

    async def open_spare_tab(self) -> Tab:
        """Starts the process of the first tab ahead of time."""
        self._spare_tab = await self.new_tab()
        self.tabs, self._current = [], None
        return self._spare_tab

    async def adopt_open_pages(self) -> None:
        """Makes tabs of the pages that the user's browser already has open."""
        await self.context.adopt_open_pages()
        if self._current:
            async with deadline.waiting_for("the shared tab to answer", "Ask the user to close any dialog in it."):
                await self._current.await_reply(self._current.ready)

    def is_spare_broken(self) -> bool:
        """Whether a spare session's tab has died or is stuck. It sends the probes too, so call it regularly."""
        if not (tab := self._spare_tab):
            return False
        if time.monotonic() >= self._spare_probe_due:
            self._spare_probe_due = time.monotonic() + _SPARE_TIMEOUT_S
            tab.health.poll(free_share=1)
        return tab.stopped or tab.health.seconds_silent(tab.cdp) > _SPARE_TIMEOUT_S

    def take_over(self, old: "Session") -> None:
        """Takes over the state of the session that it replaces. The old tabs stay, as crashed ones, until reloaded."""
        self.shared.refs.last = old.shared.refs.last
        self.tabs = old.tabs
        self._current = old._current
        self._origins = old._origins
        self.downloads, old.downloads = old.downloads, []
        self.cursors.take_over(old.cursors)
        self.notices += old.notices
        self.use_vault(old.shared.vault)
        self.gate.blocks_trackers = old.gate.blocks_trackers
        self.shared.local_storage.origins = old.shared.local_storage.origins
        self.shared.local_storage.has_gaps = old.shared.local_storage.has_gaps
        self.shared.indexed_db.take_over(old.shared.indexed_db)
        self.shared.pending.take_over(old.shared.pending)
        self.shared.uncaught_errors.take_over(old.shared.uncaught_errors)
        self.shared.overrides.restore(old.shared.overrides.export())
        self.login_storage = old.login_storage

    def use_vault(self, vault: SecretVault) -> None:
        self.shared.vault = vault
        self._auth_headers.use_vault(vault)

    @property
    def page_loads(self) -> int:
        return self._closed_loads + sum(tab.loading.commits for tab in self.tabs)

    @property
    def current(self) -> Tab:
        if not self._current:
            raise NoPage(f"session {quote(self.name)} has no tab left. Use {hints.OPEN_PAGE}.")
        return self._current

    @current.setter
    def current(self, tab: Tab) -> None:
        self._current = tab

    @property
    def origins(self) -> set[str]:
        """Every origin that has had a document, and so may have storage."""
        return self._origins.union(*(tab.loading.origins for tab in self.tabs))

    def remember_origins(self, origins: set[str]) -> None:
        self._origins |= origins

    async def new_tab(self) -> Tab:
        if spare := self._spare_tab:
            is_healthy = await spare.frames.is_responsive(spare.cdp, _SPARE_TIMEOUT_S / 2) and not spare.stopped
            self._spare_tab = None
            if is_healthy:
                self.tabs.append(spare)
                self._current = spare
                self.seed_login_storage(spare)
                return spare
            self.context.close_page(spare.id)
        async with self._throttle.permit(), deadline.waiting_for("a new tab to start", "Try again shortly."):
            return await self._start_tab()

    async def _start_tab(self) -> Tab:
        target_id = await self.context.open_page()

        def find() -> Tab | None:
            # A lost tab from another process can have the same id.
            return next((tab for tab in self.tabs if tab.id == target_id and tab.shared is self.shared), None)

        await self.shared.signal.until(find, deadline.current().allow(10))
        tab = find()
        if tab is None:
            raise TargetGone("the new tab closed")
        try:
            await tab.await_reply(tab.ready)
        except BaseException:
            self.close_tab(tab)
            raise
        self._current = tab
        self.seed_login_storage(tab)
        return tab

    @asynccontextmanager
    async def replace_tab(self, old: Tab) -> AsyncIterator[Tab]:
        """Gives a new tab in place of `old`. If no page loads in it, the old tab keeps its place and its address."""
        tab = await self.new_tab()
        kept = {
            origin: items for origin, items in old.session_storage.origins.items() if origin not in self.login_storage
        }
        tab.session_storage.seed(tab.cdp, kept)
        tab.earlier_urls = old.earlier_urls
        if old in self.tabs:
            self.tabs.remove(tab)
            self.tabs[self.tabs.index(old)] = tab
        self._origins |= old.loading.origins
        try:
            yield tab
        finally:
            if tab in self.tabs and not tab.loading.commits and not tab.opened_file and (old.crashed or not old.closed):
                self.tabs[self.tabs.index(tab)] = old
                self._current = old
                self.context.close_page(tab.id)
            else:
                self._closed_loads += old.loading.commits
                old.shared.context.close_page(old.id)

    @asynccontextmanager
    async def bare_page(self, keep_as_spare: bool) -> AsyncIterator[CdpSession]:
        """A temporary page that the agent never sees. Keeping it as the spare tab saves starting a process later."""
        async with self._throttle.permit():
            pages: dict[str, CdpSession] = {}
            self._bare_pages = pages
            try:
                target_id = await self.context.open_page()
            finally:
                self._bare_pages = None
            if not (cdp := pages.get(target_id)):
                raise TargetGone("the new page closed")
            tab: Tab | None = None
            cdp.on("Inspector.targetCrashed", lambda _: None if tab else cdp.end())
            try:
                yield cdp
                if keep_as_spare and not self._spare_tab:
                    tab = self._spare_tab = self._create_tab(cdp, target_id, None)
                    forget_history_at_next_page(tab)
            finally:
                if not tab:
                    self.context.close_page(target_id)

    def seed_local_storage(self, storage: Storage) -> None:
        """Restores localStorage on an engine with only one tab. The items arrive with each origin's next document."""
        for origin, items in list(storage.items()):
            self.shared.local_storage.put(origin, items)
        for tab in filter(None, [self._spare_tab, *self.tabs]):
            if not tab.crashed:
                self.shared.local_storage.seed(tab.cdp, storage)

    def seed_login_storage(self, tab: Tab) -> None:
        """Gives the tab a loaded login's sessionStorage. Each origin's items go to the first tab that opens it."""

        def navigated(event: Json) -> None:
            if "parentId" not in event["frame"]:
                self.login_storage.pop(event["frame"]["securityOrigin"], None)

        if self.login_storage and not tab.crashed:
            tab.session_storage.seed(tab.cdp, self.login_storage, overwrites=True)
            tab.cdp.on("Page.frameNavigated", navigated)

    def close_tab(self, tab: Tab) -> None:
        self._remove(tab)
        tab.shared.context.close_page(tab.id)

    def close(self) -> None:
        self._note_for_audit()
        self.tabs, self._current = [], None
        for download in self.downloads:
            download.saving.cancel()
        self.context.close()

    async def titles(self) -> list[str]:
        async def title(tab: Tab) -> str:
            with suppress(CdpError):
                return str((await tab.cdp.send("Target.getTargetInfo"))["targetInfo"]["title"])
            return (tab.agent_view.snapshot.title if tab.agent_view.snapshot else "") or tab.loading.url

        return [await self.shared.masked(each) for each in await asyncio.gather(*map(title, self.tabs))]

    def end_call(self) -> None:
        self._note_for_audit()
        self.settled_cookies = None
        for tab in self.tabs:
            tab.end_action()

    def _note_for_audit(self) -> None:
        # A session that expires or is parked ends outside any call.
        if self.context.route.gate and (context := call_context.current_if_any()):
            if self._current:
                context.log.url = self._current.loading.url
            context.log.blocked += self.gate.unlogged_refusals
            self.gate.unlogged_refusals.clear()

    def page_opened(self, cdp: CdpSession, target_id: str, opener_id: str | None) -> None:
        """Called by the browser context for each new page, whether Tabyard or another page opened it."""
        if self._bare_pages is not None and not opener_id:
            self._bare_pages[target_id] = cdp
            cdp.send("Runtime.runIfWaitingForDebugger")
        elif opener_id and len(self.tabs) >= self.settings.max_tabs:
            self.refused_popups += 1
            del self.notices[:-10]
            self.notices.append(Notice(f"A popup was refused: {len(self.tabs)} tabs are open.", "popup_refused"))
            resume_and_detach(cdp)
            self.context.close_page(target_id)
        else:
            opener = next((tab for tab in self.tabs if opener_id in tab.loading.frame_ids), None)
            tab = self._create_tab(cdp, target_id, opener)
            if any(other.action.started_at for other in self.tabs):
                tab.begin_action()
            self.tabs.append(tab)
            self._current = self._current or tab
        self.shared.signal.notify()

    def owns_frame(self, frame_id: str) -> bool:
        return frame_id in self._closed_ids or any(frame_id in tab.loading.frame_ids for tab in self.tabs)

    def download_began(self, transfer: DownloadTransfer) -> None:
        if len(self.downloads) >= _MAX_DOWNLOADS:
            self.context.browser.cancel_download(transfer)
            notice = Notice(f"Downloads past the first {_MAX_DOWNLOADS} were refused.", "download")
            if notice not in self.notices:
                self.notices.append(notice)
            return
        download = Download(transfer, self.downloads_dir, "downloads" in self.settings.approve, self.shared.redactor)
        download.saving.add_done_callback(lambda _: self.shared.signal.notify())
        self.downloads.append(download)
        for tab in list(self.tabs):
            if tab.id == transfer.frame_id:
                tab.loading.abandon()
                # A tab that a link opened only to fetch a file has nothing to show.
                if tab.opener and not tab.loading.commits:
                    self.close_tab(tab)
        self.shared.signal.notify()

    def _create_tab(self, cdp: CdpSession, target_id: str, opener: Tab | None) -> Tab:
        tab = Tab(cdp, target_id, self.shared, opener)
        cdp.on_close(lambda: self._on_tab_closed(tab))
        if not tab.has(Capability.TABS):
            self.shared.local_storage.seed(cdp, self.shared.local_storage.origins)
        return tab

    def _on_tab_closed(self, tab: Tab) -> None:
        if not self.context.alive and not tab.has(Capability.TABS) and (kill_reason := self.context.take_kill_reason()):
            tab.mark_crashed(CrashInfo(f"the page was ended: {kill_reason}", is_final=True), None)
        if not self.context.alive:
            tab.mark_crashed(CrashInfo(f"the browser {'hung' if self.context.browser.is_hung else 'died'}"), None)
        if tab.crashed:
            return
        if tab is self._current and tab.agent_view.snapshot:
            what = "was closed, or is no longer shared" if tab.is_user_browser else "closed itself"
            self.notices.append(Notice(f"The tab {quote(tab.agent_view.snapshot.title, 60)} {what}.", "tabs"))
        # A sign-in popup stores its token and closes, and the browser may then say nothing of the write.
        if tab in self.tabs and tab.has(Capability.TABS) and not tab.is_user_browser:
            self.shared.local_storage.outdated |= tab.loading.origins
            for origin in tab.loading.origins:
                self.shared.indexed_db.mark_changed(origin)
        self._remove(tab)

    def _remove(self, tab: Tab) -> None:
        if tab not in self.tabs:
            return
        position = self.tabs.index(tab)
        self.tabs.remove(tab)
        self._origins |= tab.loading.origins
        self._closed_loads += tab.loading.commits
        # A popup's download is announced after the popup has gone.
        self._closed_ids = [*self._closed_ids[-20:], tab.id]
        if tab is self._current:
            neighbour = self.tabs[max(position - 1, 0)] if self.tabs else None
            self._current = tab.opener if tab.opener in self.tabs else neighbour
        self.shared.signal.notify()
