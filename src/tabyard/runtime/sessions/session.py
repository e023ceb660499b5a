"""A session: one isolated cookie jar with its tabs."""

import asyncio
import copy
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tabyard.browser.cdp.connection import CdpError, CdpSession, Json, TargetGone
from tabyard.browser.engines.browser import BrowserContext, DownloadTransfer, release
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.browser.network.trackers import Trackers
from tabyard.browser.page.emulation import BrowserIdentity
from tabyard.browser.page.input.secret_vault import SecretVault
from tabyard.browser.page.loading.navigation import forget_history_at_next_page
from tabyard.browser.page.shared_state import SharedTabState
from tabyard.browser.page.storage.web_storage import Storage
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.browser.page.warmup import rehearse
from tabyard.core import call_context, deadline, hints
from tabyard.core.quoting import quote
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.errors import NoPage
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.callers.auth_headers import AuthHeaders, url_patterns
from tabyard.runtime.sessions.downloads import Download
from tabyard.runtime.sessions.pool.startup_throttle import StartupThrottle
from tabyard.runtime.sessions.snapshot_cursors import Cursors

_SPARE_SILENCE_S = 5
# That no reply has named as finished yet.
_MOST_DOWNLOADS = 20


class Session:
    """Made before it is needed, and without a way out until it is claimed."""

    name = ""
    gate: ConnectionGate
    downloads_dir: Path

    def __init__(
        self, settings: Settings, context: BrowserContext, configured: Redactor, throttle: StartupThrottle
    ) -> None:
        agent = context.browser.version["userAgent"]
        self.settings = settings
        self.context, context.owner = context, self
        self.notices: list[Notice] = []
        self._credentials = AuthHeaders(self.notices)
        self.shared = SharedTabState(
            context,
            BrowserIdentity(agent, settings.user_agent, settings.locale, settings.timezone),
            self._credentials,
            url_patterns(bool(settings.signing_key), (site.origins for site in settings.site_oauth.values())),
            self.notices,
            configured,
            needs_upload_approval="uploads" in settings.approve,
            # An engine that draws nothing asks for none of these.
            block=() if Capability.LAYOUT in context.browser.lacks else settings.block,
        )
        self.tabs: list[Tab] = []
        self.downloads: list[Download] = []
        self.cursors = Cursors()
        # The sessionStorage of a login that was loaded, for whichever tab opens each origin first.
        self.login_storage: Storage = {}
        self.refused_popups = 0
        # Asked for by this call once its page had settled, and outdated by nothing since.
        self.settled_cookies: asyncio.Future[Json] | None = None
        self._throttle = throttle
        self._origins: set[str] = set()
        self._current: Tab | None = None
        self._blank: Tab | None = None
        self._closed_ids: list[str] = []
        self._closed_loads = 0
        self._bare_pages: dict[str, CdpSession] | None = None

    def claim(self, name: str, account: Account, trackers: Trackers) -> None:
        route, shared = self.context.route, self.shared
        self.name, self.downloads_dir = name, self.settings.downloads_of(account.caller)
        own = self._credentials.belongings = account.belongings
        shared.uploads, shared.redactor, shared.configured = own.uploads, own.redactor, own.configured
        shared.vault = self._credentials.vault = SecretVault(self.settings, own)
        # A worker pod learns of them only with its caller, after its spare tab was set up.
        if not shared.header_patterns and (patterns := url_patterns(own.signs, own.token_origins.values())):
            shared.header_patterns, blank, self._blank = patterns, self._blank, None
            if blank:
                self.context.close_page(blank.id)
        self.gate = route.gate = ConnectionGate(account.policy, trackers, route.dialler, self)
        self.gate.is_private = self.settings.privacy
        route.meter = account.add_bytes

    def top_hosts(self) -> set[str]:
        return {host for tab in self.tabs if not tab.crashed for host in tab.loading.top_hosts}

    async def catch_up(self) -> None:
        with suppress(CdpError):
            await self.context.browser.catch_up()

    async def prepare_tab(self) -> None:
        """Starts the process of the first tab ahead of time."""
        self._blank = await self.new_tab()
        self.tabs, self._current = [], None
        await rehearse(self._blank)

    async def adopt_pages(self) -> None:
        await self.context.adopt_pages()
        if self._current:
            async with deadline.waiting_for("the shared tab to answer", "Ask the user to close any dialog in it."):
                await self._current.ask(self._current.ready)

    def has_gone_bad(self) -> bool:
        """For a spare, whose process no call would find dead or stuck. It must be asked again and again."""
        if not (tab := self._blank):
            return False
        tab.vitals.poll(free_share=1)
        return tab.stopped or tab.vitals.silence(tab.cdp) > _SPARE_SILENCE_S

    def succeed(self, dead: "Session") -> None:
        """Takes over from a session whose browser died or is left. Its lost tabs stand in until each is restored."""
        self.shared.refs.last = dead.shared.refs.last
        self.tabs, self._current, self._origins = dead.tabs, dead._current, dead._origins
        self.downloads, dead.downloads = dead.downloads, []
        self.cursors.succeed(dead.cursors)
        self.notices += dead.notices
        self.keep_vault_of(dead)
        self.gate.is_private = dead.gate.is_private
        self.shared.local_storage.origins = dead.shared.local_storage.origins
        self.shared.local_storage.has_gaps = dead.shared.local_storage.has_gaps
        self.shared.indexed_db.take_over(dead.shared.indexed_db)
        self.shared.pending.take_over(dead.shared.pending)
        self.login_storage = dead.login_storage

    def stand_in(self, url: str, loss: CrashInfo) -> Tab:
        """A lost tab, for a page that was open in another process."""
        nowhere = CdpSession(self.context.browser.connection, None, None)
        nowhere.closed = True
        tab = Tab(nowhere, f"lost-{len(self.tabs)}", copy.copy(self.shared), None)
        tab.loss, tab.loading.url, tab.loading.commits = loss, url, int(url.startswith("http"))
        self.tabs.append(tab)
        return tab

    def keep_vault_of(self, dead: "Session") -> None:
        self.use_vault(dead.shared.vault)

    def use_vault(self, vault: SecretVault) -> None:
        self.shared.vault = self._credentials.vault = vault

    @property
    def loads(self) -> int:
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
        if blank := self._blank:
            is_sound = await blank.frames.is_responsive(blank.cdp, _SPARE_SILENCE_S / 2) and not blank.stopped
            self._blank = None
            if is_sound:
                self.tabs.append(blank)
                self._current = blank
                self.seed_login_storage(blank)
                return blank
            self.context.close_page(blank.id)
        async with self._throttle.turn(), deadline.waiting_for("a new tab to start", "Try again shortly."):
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
            await tab.ask(tab.ready)
        except BaseException:
            self.close_tab(tab)
            raise
        self._current = tab
        self.seed_login_storage(tab)
        return tab

    @asynccontextmanager
    async def replacing(self, old: Tab) -> AsyncIterator[Tab]:
        """A fresh tab to load a page in. If none comes, the old tab keeps its place, and so its address."""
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
                self.tabs[self.tabs.index(tab)], self._current = old, old
                self.context.close_page(tab.id)
            else:
                self._closed_loads += old.loading.commits
                old.shared.context.close_page(old.id)

    @asynccontextmanager
    async def bare_page(self, then_a_tab: bool) -> AsyncIterator[CdpSession]:
        """A page that is none of the agent's tabs. It can become the next one, which saves starting a process."""
        async with self._throttle.turn():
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
                if then_a_tab and not self._blank:
                    tab = self._blank = self._tab_on(cdp, target_id, None)
                    forget_history_at_next_page(tab)
            finally:
                if not tab:
                    self.context.close_page(target_id)

    def seed_local_storage(self, storage: Storage) -> None:
        """For an engine with one tab, and so no bare page. The items arrive with each origin's next document."""
        for origin, items in list(storage.items()):
            self.shared.local_storage.put(origin, items)
        for tab in filter(None, [self._blank, *self.tabs]):
            if not tab.crashed:
                self.shared.local_storage.seed(tab.cdp, storage)

    def seed_login_storage(self, tab: Tab) -> None:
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

        return list(await asyncio.gather(*map(title, self.tabs)))

    def end_call(self) -> None:
        self._note_for_audit()
        self.settled_cookies = None
        for tab in self.tabs:
            tab.end()

    def _note_for_audit(self) -> None:
        # A session that expires or is parked ends outside any call.
        if self.context.route.gate and (context := call_context.current_if_any()):
            if self._current:
                context.log.url = self._current.loading.url
            context.log.blocked += self.gate.unlogged
            self.gate.unlogged.clear()

    def page_opened(self, cdp: CdpSession, target_id: str, opener_id: str | None) -> None:
        if self._bare_pages is not None and not opener_id:
            self._bare_pages[target_id] = cdp
            cdp.send("Runtime.runIfWaitingForDebugger")
        elif opener_id and len(self.tabs) >= self.settings.max_tabs:
            self.refused_popups += 1
            del self.notices[:-10]
            self.notices.append(Notice(f"A popup was refused: {len(self.tabs)} tabs are open.", "popup_refused"))
            release(cdp)
            self.context.close_page(target_id)
        else:
            opener = next((tab for tab in self.tabs if opener_id in tab.loading.frame_ids), None)
            tab = self._tab_on(cdp, target_id, opener)
            if any(other.action.started_at for other in self.tabs):
                tab.begin()
            self.tabs.append(tab)
            self._current = self._current or tab
        self.shared.signal.notify()

    def owns_frame(self, frame_id: str) -> bool:
        return frame_id in self._closed_ids or any(frame_id in tab.loading.frame_ids for tab in self.tabs)

    def download_began(self, transfer: DownloadTransfer) -> None:
        if len(self.downloads) >= _MOST_DOWNLOADS:
            self.context.browser.cancel(transfer)
            notice = Notice(f"Downloads past the first {_MOST_DOWNLOADS} were refused.", "download")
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

    def _tab_on(self, cdp: CdpSession, target_id: str, opener: Tab | None) -> Tab:
        tab = Tab(cdp, target_id, self.shared, opener)
        cdp.on_close(lambda: self._closed_itself(tab))
        if not tab.has(Capability.TABS):
            self.shared.local_storage.seed(cdp, self.shared.local_storage.origins)
        return tab

    def _closed_itself(self, tab: Tab) -> None:
        if not self.context.alive and not tab.has(Capability.TABS) and (verdict := self.context.take_verdict()):
            tab.lose(CrashInfo(f"the page was ended: {verdict}", is_final=True), None)
        if not self.context.alive:
            tab.lose(CrashInfo(f"the browser {'hung' if self.context.browser.is_hung else 'died'}"), None)
        if tab.crashed:
            return
        if tab is self._current and tab.agent_view.snapshot:
            what = "was closed, or is no longer shared" if tab.is_borrowed else "closed itself"
            self.notices.append(Notice(f"The tab {quote(tab.agent_view.snapshot.title, 60)} {what}.", "tabs"))
        # A sign-in popup stores its token and closes, and the browser may then say nothing of the write.
        if tab in self.tabs and tab.has(Capability.TABS) and not tab.is_borrowed:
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
            self._current = (
                tab.opener if tab.opener in self.tabs else self.tabs[max(position - 1, 0)] if self.tabs else None
            )
        self.shared.signal.notify()
