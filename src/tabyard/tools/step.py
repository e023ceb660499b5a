"""One step of an agent: act, wait for what that set off, and answer with what changed."""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tabyard import deadline
from tabyard.cdp.connection import TargetGone
from tabyard.errors import DialogOpen, Unsupported
from tabyard.page import navigation
from tabyard.page.reader import read_page
from tabyard.page.settling import LONGEST_TIMERS_MS, Settled, await_change, finish_starting_up, settle
from tabyard.page.tab import Tab
from tabyard.results import Outcome
from tabyard.sessions.session import Session
from tabyard.tools import replies
from tabyard.view import views
from tabyard.view.changes import Changes, compare, describe_gone
from tabyard.view.model import Line, Page
from tabyard.view.notation import label
from tabyard.view.quoting import quote

_CHANGE_TOKENS = 1000
# For work that no hook sees, such as a worker's or a database's, before "no effect" is said.
_GRACE_S = 0.25
_POPUP_S = 3.0
_DOWNLOAD_S = 10.0
_BUSY = re.compile(r"\w+ing\b.{0,30}(…|\.\.\.)\s*$|^\s*(loading|please wait)", re.IGNORECASE)


async def perform(session: Session, act: Callable[[Tab], Awaitable[str]], needs_page: bool = True) -> Outcome:
    """`act` returns the sentence that says what it did."""
    step = Step(session)
    await step.prepare(needs_page)
    return await step.report(await act(step.tab))


def looks_unfinished(lines: list[Line]) -> bool:
    return any(len(text := line.text()) < 60 and _BUSY.search(text) for line in lines[:200])


async def await_downloads(session: Session) -> None:
    new = [download for download in session.downloads if not download.announced]
    await session.shared.signal.until(lambda: all(d.saving.done() for d in new), deadline.current().allow(_DOWNLOAD_S))


async def read_loaded(tab: Tab, settled: Settled) -> tuple[Page, Settled]:
    """A new page that is blank, or says that it is loading, gets longer."""
    page = await read_page(tab)
    has_work = settled.timers_remain or settled.unfinished or tab.loading.parsing
    if has_work and (not page.lines or (settled.timers_remain and looks_unfinished(page.lines))):
        settled = await settle(tab, tab.loading.commits, LONGEST_TIMERS_MS)
        page = await read_page(tab)
    return page, settled


class Step:
    def __init__(self, session: Session) -> None:
        self.tab = session.current
        self._session = session
        self._before = self.tab.seen
        self._began = time.monotonic()
        self._tabs = list(session.tabs)
        self._commits = {tab: tab.loading.commits for tab in session.tabs}
        self._url = self.tab.loading.url
        self._file = self.tab.opened_file
        self._attempt = self.tab.loading.attempt
        self._settled = Settled()
        self.tab.console.exceptions.clear()

    async def prepare(self, needs_page: bool) -> None:
        tab = self.tab
        if not needs_page:
            return
        tab.dialogs.refuse_if_open()
        if tab.opened_file:
            raise Unsupported("this tab shows a PDF, which has no controls. Use get_text, interact back or open_page.")
        await finish_starting_up(tab)
        self._before = await read_page(tab, fresh=False)
        self._commits[tab], self._url = tab.loading.commits, tab.loading.url

    async def report(self, said: str, is_action: bool = True) -> Outcome:
        session, page = self._session, None
        # A tab that closes while it is read hands over to another, which is then read in its place.
        while page is None:
            try:
                page = await self._await_effects(is_action)
            except DialogOpen:
                break
            except TargetGone:
                if not session.context.alive or not any(tab.closed for tab in self._commits):
                    raise
                self._commits = {tab: commits for tab, commits in self._commits.items() if not tab.closed}
            if not session.tabs:
                return Outcome(text=f"{said} The tab closed itself, and none is left.", url=self._url, changed=True)
        await await_downloads(session)
        tab = session.current
        paths = [str(download.path) for download in session.downloads if download.path]
        had_event = self._had_event()
        notes = await replies.notices(session)
        if page is None:
            reply, changed, navigated = replies.Reply("\n".join([said, *notes])), True, self._navigated(tab)
        else:
            reply, changed, navigated = self._describe(said, notes, tab, page, had_event or not is_action)
        dialog = tab.dialogs.current
        return Outcome(
            text=reply.text,
            url=tab.loading.url,
            changed=changed or had_event,
            navigated=navigated,
            dialog=dialog.message if dialog else None,
            downloads=paths,
            cursor=reply.cursor,
        )

    async def _await_effects(self, is_action: bool) -> Page | None:
        page = await self._settle_and_read()
        if page is None or not is_action or self._session.current is not self.tab or self._navigated(self.tab):
            return page
        changes = compare(self._before, page) if self._before else Changes(page.lines)
        is_silent = not changes and not self._had_event()
        if self._settled.timers_remain and (is_silent or looks_unfinished(changes.added)):
            return await self._settle_and_read(LONGEST_TIMERS_MS)
        if is_silent and (await await_change(self.tab, _GRACE_S) or self._had_event()):
            return await self._settle_and_read()
        return page

    async def _settle_and_read(self, timers_ms: int | None = None) -> Page | None:
        session, options = self._session, {"timers_ms": timers_ms} if timers_ms else {}
        self._settled = await settle(self.tab, self._commits.get(self.tab, 0), **options)
        await self._follow_popups()
        if not session.tabs:
            return None
        tab = session.current
        self._commits.setdefault(tab, 0)
        if tab is not self.tab:
            tab.begin()
            self._settled = await settle(tab, self._commits[tab])
        tab.dialogs.refuse_if_open()
        if not self._navigated(tab):
            return await read_page(tab)
        page, self._settled = await read_loaded(tab, self._settled)
        return page

    async def _follow_popups(self) -> None:
        """A tab that the action opened becomes current, as it would in front of a person."""
        session, expected = self._session, self.tab.expected_popups

        def newest() -> Tab | None:
            return next((tab for tab in reversed(session.tabs) if tab not in self._tabs), None)

        def has_arrived() -> bool:
            popup = newest()
            is_blank = expected[-1] in ("", "about:blank")
            has_content = popup and (is_blank or popup.loading.commits or popup.loading.navigating)
            return bool(
                has_content or self.tab.stopped or any(not download.announced for download in session.downloads)
            )

        if expected:
            await session.shared.signal.until(has_arrived, deadline.current().allow(_POPUP_S))
            expected.clear()
        if popup := newest():
            self._tabs = list(session.tabs)
            with suppress(TargetGone):
                await settle(popup, 0)
            if popup in session.tabs:
                session.current = popup
                self._commits[popup] = -1 if not popup.loading.commits else popup.loading.commits
                session.notices.append("It opened a new tab, which is now current.")

    def _had_event(self) -> bool:
        session, tab = self._session, self.tab
        has_download = any(not download.announced for download in session.downloads)
        return bool(has_download or tab.stopped or tab.chooser or tab.expected_popups or session.tabs != self._tabs)

    def _navigated(self, tab: Tab) -> bool:
        return tab.loading.commits != self._commits.get(tab, 0) or (
            tab is self.tab and tab.opened_file is not self._file
        )

    def _describe(
        self, said: str, notes: list[str], tab: Tab, page: Page, had_event: bool
    ) -> tuple[replies.Reply, bool, bool]:
        session, seen = self._session, tab.seen
        notes += replies.still_loading(tab, [request.url for request in self._settled.unfinished or ()])
        if tab.chooser:
            notes.append("A file chooser is open. Answer it with interact upload.")
        if error := navigation.current_failure(tab):
            tab.seen = page
            return (
                replies.Reply("\n".join([f"{said} Then: {error.message} interact back returns.", *notes])),
                True,
                True,
            )
        moved = tab is self.tab and tab.loading.url != self._url
        before = self._before if tab is self.tab else None
        is_same_document = seen and before and seen.boxes[1:2] and before.boxes[1:2] and not self._navigated(tab)
        changes = compare(seen if is_same_document and seen else before, page) if before else Changes()
        is_mostly_new = len(changes.added) > max(len(page.lines) / 2, 3) and (moved or bool(changes.removed))
        if not before or not seen or self._navigated(tab) or is_mostly_new:
            navigated = self._navigated(tab) or moved
            return replies.whole_view(session, page, [said, *notes]), True, navigated
        tab.seen = page
        own = bool(changes) and (seen.lines == before.lines or bool(compare(before, page)))
        opening = [views.title_line(page)] * (moved or page.title != before.title)
        changed = own or bool(opening)
        verdict = "Changed:" if changed else "" if had_event else self._no_effect(tab, before, page)
        if changes and not own:
            verdict += " The page had changed by itself before:"
        notes += self._failed_requests(tab) if changed else []
        opening += [describe_gone(changes.removed, page)] if changes.removed else []
        lead = [said, *notes, verdict.strip()] if notes else [f"{said} {verdict}".strip()]
        reply = replies.budgeted(
            session,
            page,
            list(filter(None, lead)),
            opening,
            lambda room: views.changed_lines(page, changes.added, tab.refs, room),
            _CHANGE_TOKENS,
        )
        return reply, changed, moved

    def _no_effect(self, tab: Tab, before: Page, page: Page) -> str:
        own = [request for request in tab.requests.log if request.started >= self._began and request.is_caused]
        words = "No visible change." if own else "No effect: nothing on the page changed."
        if own:
            last = next((request for request in reversed(own) if request.method != "GET"), own[-1])
            words += f" It sent {last.method} {quote(replies.short_url(last.url, tab).partition('?')[0], 60)}: {last.outcome}."
        focused = next((c for line in page.lines for c in line.controls() if c.key == page.focused), None)
        if focused and page.focused != before.focused:
            words += f" The focus is now on {label(focused, tab.refs)}."
        if tab.console.exceptions:
            words += f" The page's script threw {quote(tab.console.exceptions[-1], 120)}."
        return words

    def _failed_requests(self, tab: Tab) -> list[str]:
        own = [request for request in tab.requests.log if request.started >= self._began and request.is_caused]
        failed = [request for request in own if request.has_failed]
        return [
            f"Its request {r.method} {quote(replies.short_url(r.url, tab), 80)} failed: {r.outcome}."
            for r in failed[:2]
        ]
