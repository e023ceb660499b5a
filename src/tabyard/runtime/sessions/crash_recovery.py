"""Brings a session back after a crash or a hang, and words what was lost. Nothing but a GET is ever sent again."""

import asyncio
import contextvars
import math
import time
from collections.abc import Awaitable
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError, Json
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.loading.settling import ACTION_S, settle, writes_since
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.storage.indexed_db import describe_left_out
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.browser.view.page_summary import PageSummary, summarize
from tabyard.core import deadline, hints
from tabyard.core.backoff import Backoff
from tabyard.core.quoting import quote
from tabyard.core.reply_blocks import Notice
from tabyard.errors import Crashed, DialogOpen, TabyardError
from tabyard.runtime.sessions import cookies_and_storage
from tabyard.runtime.sessions.session import Session

_MOST_RELOADS = 3
_LONGEST_PROBE_S = 5
_PARTING_S = 2
_FIELDS_NAMED = 5
# For copying storage before a reply, and between calls.
_QUICK_COPY_S = 3
_SLOW_COPY_S = 30


class CrashRecovery:
    """One named session's checkpoint and losses. Storage and addresses are kept by the session and its tabs."""

    def __init__(self) -> None:
        self.backoff = Backoff()
        # The last call ran out of time, so the page may be stuck.
        self.is_in_doubt = False
        self.cookies: list[Json] = []
        # The browser has not been given the cookies and storage yet.
        self.awaits_data = False
        # The page was loaded again and shows something else, which no reply has said yet.
        self.page_differs = False
        self._copying: asyncio.Task[None] | None = None
        self._counted: object = None
        # What the agent has not been told yet, by topic.
        self._news: dict[str, str] = {}

    def tell(self, news: str, topic: str = "page") -> None:
        self._news[topic] = news

    def tell_of_return(self, cause: str, session: Session) -> None:
        shared, gaps = session.shared, []
        if shared.local_storage.has_gaps:
            gaps.append("some storage was too large to keep, and is lost")
        if shared.local_storage.misses_frames:
            gaps.append("what frames of other sites had stored is lost")
        gaps += describe_left_out(shared.indexed_db.left_out)
        if shared.indexed_db.is_outdated:
            gaps.append("the latest changes to IndexedDB are lost")
        if session.context.browser.profile and not session.context.alive:
            gaps.append("storage that was removed since the profile was saved is back")
        but = f" (but {'; '.join(gaps)})" if gaps else ""
        kept = "cookies, storage and recorded steps" if session.context.alive else "cookies and storage"
        self._news["session"] = f"Restored after {cause}, with {kept} as they were{but}; unsent form input is lost."

    def take_notices(self) -> list[Notice]:
        """What the agent has not been told yet, as one notice or none. It then counts as reported."""
        text = " ".join(self._news[topic] for topic in ("session", "page", "lifetime") if topic in self._news)
        self._news.clear()
        self.page_differs = False
        return [Notice(text, "session")] if text else []

    def checkpoint(self, session: Session, asked: asyncio.Future[Json] | None = None) -> asyncio.Future[Json]:
        """Fails if the browser has died. The cookies are kept even if no one waits for it."""
        is_whole = not self.awaits_data

        def keep(reply: asyncio.Future[Json]) -> None:
            if is_whole and not reply.cancelled() and not reply.exception():
                self.cookies = cookies_and_storage.cookies_in(reply.result())

        reply = asked or session.context.cookies()
        reply.add_done_callback(keep)
        return reply

    def checkpoint_databases(self, session: Session) -> None:
        """Between calls: starts copying what the open pages have written to IndexedDB."""
        if session.shared.indexed_db.outdated and not self.awaits_data and (not self._copying or self._copying.done()):
            copying = _copy_in_time(cookies_and_storage.copy_open_databases(session), _SLOW_COPY_S)
            self._copying = asyncio.create_task(copying, context=contextvars.Context())

    async def checkpoint_storage(self, session: Session) -> None:
        """Before a reply, so that a login which it confirms is in the copy. A slow copy goes on afterwards."""
        ends = deadline.current().allow(_QUICK_COPY_S)
        if session.shared.local_storage.outdated and not self.awaits_data:
            await _copy_in_time(cookies_and_storage.copy_local_storage(session), ends - time.monotonic())
        self.checkpoint_databases(session)
        if self._copying and not self._copying.done():
            await asyncio.wait([self._copying], timeout=ends - time.monotonic())
        if session.shared.indexed_db.outdated and not self.awaits_data and time.monotonic() < ends:
            await _copy_in_time(cookies_and_storage.copy_databases(session), ends - time.monotonic())

    def expect_data(self, cookies: list[Json]) -> None:
        self.cookies, self.awaits_data = cookies, True

    async def begin_with(self, session: Session, cookies: list[Json]) -> None:
        self.expect_data(cookies)
        await self.restore_data(session)

    async def before_new_browser(self, dead: Session) -> None:
        cause = f"the browser {'hung' if dead.context.browser.is_hung else 'died'}"
        self.awaits_data = True
        await self._back_off(dead.context, cause)
        self.tell_of_return(cause, dead)

    async def before_other_engine(self, session: Session) -> None:
        """A browser that is stuck leaves with what the last checkpoint has."""
        for tab in session.tabs:
            tab.loading.is_sending_form = has_sent_a_form(tab)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PARTING_S):
                await asyncio.shield(self.checkpoint(session))
                await self.checkpoint_storage(session)
                for tab in session.tabs:
                    tab.earlier_urls = tab.earlier_urls if tab.stopped else await navigation.earlier_urls(tab)

    async def restore_data(self, session: Session) -> None:
        if self.awaits_data:
            # A saved profile has cookies of its own, from before any logout.
            if session.context.browser.profile:
                await session.context.clear_cookies()
            await cookies_and_storage.restore_cookies(session, self.cookies)
            if storage := {origin: items for origin, items in session.shared.local_storage.origins.items() if items}:
                await cookies_and_storage.restore_local_storage(session, storage)
            if (databases := session.shared.indexed_db.databases()[0]) and cookies_and_storage.has_indexed_db(session):
                for name in await cookies_and_storage.restore_databases(session, databases):
                    session.notices.append(
                        Notice(f"The IndexedDB database {quote(name, 60)} could not be restored.", "crash")
                    )
            self.awaits_data = False

    async def check_for_hang(self, session: Session) -> None:
        tab, timeout = session.current, session.settings.timeout
        is_suspect = self.is_in_doubt or tab.vitals.silence(tab.cdp) > timeout / 2
        is_held = tab.stopped or tab.loading.navigating
        if (
            is_suspect
            and not is_held
            and not await tab.frames.is_responsive(tab.cdp, min(timeout / 4, _LONGEST_PROBE_S))
        ):
            tab.lose(CrashInfo("the page hung"), "page_hang")
        self.is_in_doubt = False

    async def note_lost_page(self, session: Session) -> None:
        tab = session.current
        assert tab.loss
        if tab.loss.is_final:
            self._news["page"] = f"Earlier {tab.loss.cause}."
        elif tab.shared is session.shared:
            # A tab that went with its browser was told of then.
            await self._back_off(tab, tab.loss.cause)
            kept = "cookies and storage are kept; unsent form input is lost."
            self._news.setdefault("session", f"Restored after {tab.loss.cause}: {kept}")

    def refusal_to_reload(self, tab: Tab) -> Crashed | None:
        assert tab.loss
        address = quote(tab.loading.url, 200)
        if tab.loss.is_final:
            why = f"{address} was not loaded again. Use {hints.OPEN_PAGE}."
        elif rests_on_a_form(tab):
            why = (
                f"{address} was not loaded again, since that could send a form twice. "
                f"Use {hints.OPEN_PAGE}, and look whether the form took effect."
            )
        elif not tab.loading.commits:
            why = f"It had no address to load again. Use {hints.OPEN_PAGE}."
        elif self.backoff.failures >= _MOST_RELOADS:
            why = f"{address} keeps failing, and was not loaded again. Use {hints.OPEN_PAGE}."
        else:
            return None
        self._news.pop("page", None)
        kept = "" if self._news else " The session has its cookies and storage; unsent form input is lost."
        return Crashed(f"{tab.loss.cause}.{kept} {why}")

    async def reload(self, session: Session) -> bool:
        """Returns whether the page has lost something that the agent's next action may rest on."""
        old = session.current
        before, after = summary_of(old), None
        async with session.replacing(old) as tab:
            tab.configure(old.viewport)
            await navigation.navigate(tab, old.loading.url)
            await settle(tab, 0)
            with suppress(DialogOpen):
                after = summarize(await read_page(tab)) if before else None
            tab.end()
        lost = before.missing_from(after) if before and after else []
        if old.agent_view.had_dialog:
            lost.append("the dialog that was open")
        self.page_differs = not (before and after and before.digest == after.digest)
        if session.current is old and old.loss:
            old.loss = CrashInfo(f"{old.loss.cause}, and its address now gives no page", is_final=True)
        if session.current is old or navigation.current_failure(tab):
            self._news["page"] = "The page could not be loaded again."
            return False
        named = ", ".join(lost[:_FIELDS_NAMED]) + " and more" * (len(lost) > _FIELDS_NAMED)
        news = ["The page was loaded again, so old refs are stale."]
        if lost:
            news.append(f"Gone from it: {named}.")
        elif before and self.page_differs:
            news.append("It does not show what it did before.")
        # The page may no longer show that they were made.
        input_at = old.requests.input_at
        writes = [each for each in writes_since(old, input_at) if each.status and each.started < input_at + ACTION_S]
        if writes:
            news.append(f"The last action's {writes[0].method} had been answered: {writes[0].status}.")
        self.tell(" ".join(news))
        return bool(lost or (old.loss and old.loss.is_blind))

    async def _back_off(self, lost: object, cause: str) -> None:
        if lost is not self._counted:
            self._counted = lost
            self.backoff.fail(cause)
        pause = self.backoff.pause
        if pause > (deadline.current().ends - time.monotonic()) / 2:
            raise CrashLoop(f"{cause}, {self.backoff.failures} times in a row. Retry in {math.ceil(pause)} s.", pause)
        await asyncio.sleep(pause)


class CrashLoop(Crashed):
    """The next try is further off than this call can wait."""


def rests_on_a_form(tab: Tab) -> bool:
    """It is a form's answer, or was sending one, as some pages do by themselves whenever they load."""
    return tab.loading.is_sending_form or bool(tab.loading.request and tab.loading.request.method != "GET")


def has_sent_a_form(tab: Tab) -> bool:
    """Into a frame too. For a tab in which nothing has acted, so that a reload would send it again."""
    documents = tab.loading.requests_of_page("Document")
    return rests_on_a_form(tab) or any(request.method != "GET" and not request.failure for request in documents)


def summary_of(tab: Tab) -> PageSummary | None:
    """Of the page as the agent last saw it."""
    if tab.agent_view.snapshot:
        return summarize(tab.agent_view.snapshot)
    return tab.loss.summary if tab.loss else None


async def _copy_in_time(copying: Awaitable[None], seconds: float) -> None:
    """What is not copied stays marked as changed, and is tried again."""
    with suppress(TimeoutError, DocumentGone, CdpError, TabyardError):
        await asyncio.wait_for(copying, seconds)
