"""Waits for what an action set off, and answers with what changed."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from tabyard.browser.cdp.connection import TargetGone
from tabyard.browser.engines.capabilities import Capability, MissingCapability
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.loading.placeholders import await_content
from tabyard.browser.page.loading.settling import (
    ACTION_S,
    ACTION_TIMERS_MS,
    MAX_TIMERS_MS,
    SettleResult,
    await_change,
    finish_starting_up,
    settle,
)
from tabyard.browser.page.loading.wait_for_content import BUSY_S, GRACE_S, read_loaded_page
from tabyard.browser.page.selector_search import prefetch_search
from tabyard.browser.page.snapshotter import read_changes, read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice, Step, render
from tabyard.errors import DialogOpen, Unsupported
from tabyard.results import Outcome
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import builder, notices, side_effects
from tabyard.tools.replies.changes_before_error import telling_changes
from tabyard.tools.replies.describe_changes import ActionEffects
from tabyard.tools.replies.download_wait import await_downloads, new_downloads

_POPUP_S = 3.0


async def perform(
    session: Session,
    act: Callable[["ActionRunner"], Awaitable[Step]],
    needs_page: bool = True,
    expects_change: bool = True,
    to_click: str = "",
) -> Outcome:
    """Runs an action from start to reply. `act` sends the input, and says what it did.

    If it fails, its error tells what it had changed. `to_click` is a selector to search for while the page is read.
    """
    runner = ActionRunner(session)
    if needs_page:
        await runner.prepare(to_click)
    async with telling_changes(runner.tab):
        step = await act(runner)
    return await runner.report(step, expects_change)


class ActionRunner:
    """One action in a session's current tab: `prepare` before its input is sent, and `report` after."""

    def __init__(self, session: Session) -> None:
        self.tab = session.current
        self._session = session
        dialog = self.tab.dialogs.current
        self._before = (dialog and dialog.page_before) or self.tab.agent_view.snapshot
        self._tabs = list(session.tabs)
        self._commits = {tab: tab.loading.commits for tab in session.tabs}
        self._refused = session.refused_popups
        self._file = self.tab.opened_file
        self._settled = SettleResult()
        self._has_settled_ahead = False
        # For the checkpoint before the reply. They are asked for along with each reading of a settled page.
        self._cookies: asyncio.Future[Json] | None = None
        self._cookies_asked_at = 0.0
        self._effects: ActionEffects | None = None
        self._missing_before = list(self.tab.engine_gaps.missing)
        self.tab.console.exceptions.clear()

    async def prepare(self, to_click: str = "") -> None:
        """Reads the page as the action will find it."""
        tab = self.tab
        tab.dialogs.raise_if_open()
        if tab.opened_file:
            raise Unsupported(
                "this tab shows a PDF, which has no controls. "
                f"Use {hints.GET_TEXT}, {hints.GO_BACK} or {hints.OPEN_PAGE}."
            )
        await finish_starting_up(tab)
        if to_click:
            prefetch_search(tab, to_click, "click")
        self._before = await read_page(tab, fresh=False)
        self._commits[tab] = tab.loading.commits

    async def settle_ahead(self) -> None:
        """Does the wait that `report` begins with early, for an action that has sent its last input."""
        self._has_settled_ahead = False
        self._settled = await settle(self.tab, self._commits[self.tab])
        self._has_settled_ahead = True

    async def report(self, step: Step, expects_change: bool = True, script_tokens: int = 0) -> Outcome:
        """`script_tokens` is the budget of the reply that ends a script."""
        session = self._session
        page = await self._final_page(expects_change)
        if expects_change:
            self._refuse_if_engine_fell_short(step)
        if not session.tabs:
            return Outcome(
                blocks=[step.followed_by("The tab closed itself, and none is left.")],
                url=self.tab.loading.url,
                changed=True,
            )
        has_saved = "saved-file" in side_effects.kinds_of(self.tab)
        await await_downloads(session, self.tab.action.expects_download or has_saved)
        tab, effects, had_event = session.current, self._effects, self._had_event()
        paths = [str(download.path) for download in session.downloads if download.path]
        looks_done = bool(effects and effects.own.added and not self._is_at_work(page))
        session.shared.pending.record(session.tabs, looks_done)
        notes = await notices.collect(session)
        if tab.file_chooser:
            notes.append(Notice(f"A file chooser is open. Answer it with {hints.UPLOAD}.", "file_chooser"))
        if page:
            notes += notices.still_loading(tab, self._settled.unfinished)
        is_explained = had_event or not expects_change or any(note.kind == "clipboard" for note in notes)
        if asks := side_effects.describe_asks(self.tab):
            notes.append(Notice(asks, "asked_browser"))
        # Where nothing else happened, the sentence that says so names these texts.
        is_alone = effects and not (effects.own or effects.retitled or effects.is_mostly_new or is_explained)
        if page and not is_alone and (brief := side_effects.brief_texts(self.tab, self._before, page, True)):
            notes.append(Notice(f"The page briefly showed {brief}.", "brief_text"))
        if page is None:
            if dialog := self.tab.dialogs.current:
                dialog.page_before = None if self._navigated(self.tab) else self.tab.action.snapshot or self._before
            reply = builder.ViewReply([step, *notes])
        elif not tab.opened_file and (error := navigation.current_failure(tab)):
            reply = builder.ViewReply([step.followed_by(f"Then: {error.message}"), *notes])
        elif effects is None or effects.is_mostly_new:
            reply = builder.whole_view(
                session, page, [step, *notes], script_tokens or builder.DEFAULT_TOKENS, folds_menus=bool(script_tokens)
            )
        else:
            reply = await effects.reply(session, step, notes, is_explained, script_tokens or builder.DEFAULT_TOKENS)
        tab.agent_view.snapshot = page or tab.agent_view.snapshot
        session.settled_cookies = None if had_event or self._may_have_new_cookies() else self._cookies
        return Outcome(
            blocks=reply.blocks,
            url=tab.loading.url,
            changed=had_event
            or effects is None
            or bool(effects.own or effects.retitled)
            or side_effects.has_left_a_mark(tab),
            navigated=self._navigated(tab) or bool(effects and effects.moved),
            dialog=tab.dialogs.current.message if tab.dialogs.current else None,
            downloads=paths,
            cursor=reply.cursor,
        )

    def _may_have_new_cookies(self) -> bool:
        """Whether the page did any work after its cookies were asked for, which would outdate them."""
        is_over = self._effects and self._effects.own and not says_loading(self._effects.own.added)
        has_work = self._settled.timers_remain or self._settled.unfinished or self._navigated(self.tab)
        return bool(not is_over or has_work or self.tab.requests.has_activity_since(self._cookies_asked_at))

    def _refuse_if_engine_fell_short(self, step: Step) -> None:
        tab = self.tab
        gaps = [
            missing
            for missing in tab.engine_gaps.missing
            if not any(missing is earlier for earlier in self._missing_before)
        ]
        if not tab.has(Capability.WEB_APIS) and tab.console.exceptions and not self._navigated(tab):
            gaps.append(
                MissingCapability(Capability.WEB_APIS, "its script failed, perhaps halfway", tab.console.exceptions[-1])
            )
        if gaps:
            tab.engine_gaps.missing.clear()
            raise tab.shared.context.browser.capability_error(
                gaps[0].capability, f"{render([step])} Then {notices.describe_missing(gaps[0])}."
            )

    async def _final_page(self, expects_change: bool) -> PageSnapshot | None:
        """The page once the action has had its effects. None if a dialog blocks it, or no tab is left."""
        while self._session.tabs:
            tab = self._session.current
            try:
                return await self._await_effects(expects_change)
            except DialogOpen:
                break
            except TargetGone:
                # A tab that closes while it is read hands over to another, which is read in its place.
                if not self._session.context.alive or (not tab.closed and self._session.current is tab):
                    raise
        return None

    async def _await_effects(self, expects_change: bool) -> PageSnapshot | None:
        page = await self._settle_and_read()
        if not expects_change or not self._effects:
            return page
        if not self._effects.own and not self._had_event():
            if self._settled.timers_remain:
                page = await self._settle_and_read(MAX_TIMERS_MS)
            else:
                page = await self._await_late_change(page)
        if page and page.is_partly_reused and self._effects and not self._effects.own and not self._had_event():
            # That nothing has changed is said only of a page that was read whole.
            page = await self._settle_and_read(read=read_page)
        # The page says that it is at work, perhaps where no hook sees it.
        ends = deadline.current().allow(BUSY_S)
        while self._is_at_work(page) and (left := ends - time.monotonic()) > 0:
            if not self._settled.timers_remain and not await await_change(self.tab, left):
                break
            page = await self._settle_and_read(MAX_TIMERS_MS, left)
        if page and self._effects and self._effects.own and await await_content(self.tab, page) is not page:
            page = await self._settle_and_read(seconds=GRACE_S)
        return page

    async def _await_late_change(self, page: PageSnapshot | None) -> PageSnapshot | None:
        """Gives work that no hook sees a moment to show. A tick of the page's own does not end the wait."""
        # A server that has answered on a socket may still be working.
        ends = deadline.current().allow(BUSY_S if self.tab.requests.answer_ends_at else GRACE_S)
        while self._effects and not self._effects.own and (left := ends - time.monotonic()) > 0:
            if not await await_change(self.tab, left) and not self._had_event():
                break
            page = await self._settle_and_read()
            if self._had_event():
                break
        return page

    def _is_at_work(self, page: PageSnapshot | None) -> bool:
        has_new_overlay = page and page.has_loading_overlay and self._before and not self._before.has_loading_overlay
        return bool(self._effects and (has_new_overlay or says_loading(self._effects.own.added)))

    async def _settle_and_read(
        self,
        timers_ms: int = ACTION_TIMERS_MS,
        seconds: float = ACTION_S,
        read: Callable[[Tab], Awaitable[PageSnapshot]] = read_changes,
    ) -> PageSnapshot | None:
        session, self._effects = self._session, None
        if not self._has_settled_ahead:
            self._settled = await settle(self.tab, self._commits[self.tab], timers_ms, seconds)
        self._has_settled_ahead = False
        await self._follow_popups()
        if not session.tabs:
            return None
        tab = session.current
        if tab is not self.tab:
            tab.begin_action()
            self._settled = await settle(tab, self._commits.get(tab, 0))
        tab.dialogs.raise_if_open()
        if self._navigated(tab):
            page, self._settled = await read_loaded_page(tab, self._settled)
            return page
        self._cookies, self._cookies_asked_at = session.context.cookies(), time.monotonic()
        page = await read(tab)
        if tab is self.tab and tab.agent_view.snapshot and self._before:
            self._effects = ActionEffects(tab, tab.agent_view.snapshot, self._before, page)
        return page

    async def _follow_popups(self) -> None:
        """Makes current a tab that the action opened or loaded anew, as a browser does for a person."""
        session, expected = self._session, self.tab.action.expected_popups

        def has_arrived() -> bool:
            popup = self._newest_popup()
            is_blank = expected[-1] in ("", "about:blank")
            has_content = popup and (is_blank or popup.loading.commits or popup.loading.navigating)
            return bool(has_content or self.tab.stopped or new_downloads(session))

        if expected:
            await session.shared.signal.until(has_arrived, deadline.current().allow(_POPUP_S))
            expected.clear()
        if (popup := self._newest_popup()) and popup is not session.current:
            popup.begin_action()
            await settle(popup, self._commits.get(popup, 0))
            if popup.loading.attempt and not popup.loading.commits:
                # Its request brought no page, so a download is about to be announced, and the tab closed.
                await session.shared.signal.until(lambda: popup not in session.tabs, deadline.current().allow(_POPUP_S))
            if popup in session.tabs:
                session.current = popup
                what = "loaded another tab" if popup in self._tabs else "opened a new tab"
                session.notices.append(Notice(f"It {what}, which is now current.", "tabs"))

    def _newest_popup(self) -> Tab | None:
        for tab in reversed(self._session.tabs):
            if tab not in self._tabs or (tab.opener is self.tab and (tab.loading.navigating or self._navigated(tab))):
                return tab
        return None

    def _had_event(self) -> bool:
        tab = self.tab
        is_underway = (
            tab.file_chooser or tab.action.expected_popups or tab.action.expects_download or self._newest_popup()
        )
        return bool(
            is_underway or tab.stopped or new_downloads(self._session) or self._session.refused_popups > self._refused
        )

    def _navigated(self, tab: Tab) -> bool:
        return tab.loading.commits != self._commits.get(tab, 0) or (
            tab is self.tab and tab.opened_file is not self._file
        )
