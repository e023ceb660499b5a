"""Restores a session after a crash or a hang, and describes what was lost. Only GET requests are ever repeated."""

import asyncio
import math
import time
from collections.abc import Awaitable
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.loading.settling import ACTION_S, settle, writes_since
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.storage.indexed_db import describe_left_out
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.browser.view.page_summary import PageSummary, summarize
from tabyard.core import deadline, hints
from tabyard.core.background_tasks import start_background_task
from tabyard.core.backoff import Backoff
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote
from tabyard.errors import Crashed, DialogOpen, TabyardError
from tabyard.runtime.sessions import cookies_and_storage
from tabyard.runtime.sessions.session import Session

_MAX_RELOADS = 3
_MAX_PROBE_S = 5
_LAST_CHECKPOINT_S = 2
_MAX_FIELDS_NAMED = 5
# Time limits for copying storage: before a reply, and between calls.
_QUICK_COPY_S = 3
_SLOW_COPY_S = 30


class CrashRecovery:
    """One named session's checkpoint of cookies, its crash backoff, and the crash notices that are still unreported.

    The rest of the checkpoint is elsewhere: the session keeps copies of storage, and each tab keeps its address.
    """

    def __init__(self) -> None:
        self.backoff = Backoff()
        self.crashes = 0
        # The last call ran out of time, so the page may be stuck.
        self.may_be_hung = False
        self.cookies: list[Json] = []
        # The browser has not been given the cookies and storage yet.
        self.needs_restore = False
        # The reloaded page shows something else than before, and no reply has reported that yet.
        self.page_differs = False
        self._copying: asyncio.Task[None] | None = None
        # The browser context or tab whose crash was counted last, so that no crash counts twice.
        self._last_counted: object = None
        # The text of unreported notices, by topic.
        self._unreported: dict[str, str] = {}

    def queue_notice(self, message: str, topic: str = "page") -> None:
        """Queues a notice for the next reply. It replaces an earlier one on the same topic."""
        self._unreported[topic] = message

    def queue_restore_notice(self, cause: str, session: Session) -> None:
        """Queues the notice that the session was restored, with whatever could not be kept."""
        shared = session.shared
        gaps = []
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
        self._unreported["session"] = (
            f"Restored after {cause}, with {kept} as they were{but}; unsent form input is lost."
        )

    def take_notices(self) -> list[Notice]:
        """Removes and returns the unreported notices, joined into one."""
        text = " ".join(
            self._unreported[topic] for topic in ("session", "page", "lifetime") if topic in self._unreported
        )
        self._unreported.clear()
        self.page_differs = False
        return [Notice(text, "session")] if text else []

    def checkpoint(self, session: Session, requested: asyncio.Future[Json] | None = None) -> asyncio.Future[Json]:
        """Saves the cookies, even if no one awaits the result. The result is an error if the browser has died.

        `requested` is a request for the cookies that is already under way.
        """
        is_complete = not self.needs_restore

        def keep(reply: asyncio.Future[Json]) -> None:
            if is_complete and not reply.cancelled() and not reply.exception():
                self.cookies = cookies_and_storage.cookies_in(reply.result())

        reply = requested or session.context.cookies()
        reply.add_done_callback(keep)
        return reply

    def checkpoint_databases(self, session: Session) -> None:
        """Starts copying, in the background, what the open pages have written to IndexedDB."""
        if (
            session.shared.indexed_db.outdated
            and not self.needs_restore
            and (not self._copying or self._copying.done())
        ):
            copying = _copy_in_time(cookies_and_storage.copy_open_databases(session), _SLOW_COPY_S)
            self._copying = start_background_task(copying)

    async def checkpoint_storage(self, session: Session) -> None:
        """Copies changed storage before a reply, so that a login that the reply confirms survives a crash.

        A slow copy goes on in the background.
        """
        ends = deadline.current().allow(_QUICK_COPY_S)
        if session.shared.local_storage.outdated and not self.needs_restore:
            await _copy_in_time(cookies_and_storage.copy_local_storage(session), ends - time.monotonic())
        self.checkpoint_databases(session)
        if self._copying and not self._copying.done():
            await asyncio.wait([self._copying], timeout=ends - time.monotonic())
        if session.shared.indexed_db.outdated and not self.needs_restore and time.monotonic() < ends:
            await _copy_in_time(cookies_and_storage.copy_databases(session), ends - time.monotonic())

    def schedule_restore(self, cookies: list[Json]) -> None:
        self.cookies = cookies
        self.needs_restore = True

    async def restore_with_cookies(self, session: Session, cookies: list[Json]) -> None:
        """Gives a new browser these cookies, and the session's copies of storage."""
        self.schedule_restore(cookies)
        await self.restore_data(session)

    async def before_new_browser(self, dead: Session) -> None:
        cause = f"the browser {'hung' if dead.context.browser.is_hung else 'died'}"
        self.needs_restore = True
        await self._back_off(dead.context, cause)
        self.queue_restore_notice(cause, dead)

    async def before_engine_change(self, session: Session) -> None:
        """Takes a last checkpoint before a change of engine. If the browser is stuck, the previous one is used."""
        for tab in session.tabs:
            tab.loading.is_sending_form = has_sent_a_form(tab)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_CHECKPOINT_S):
                await asyncio.shield(self.checkpoint(session))
                await self.checkpoint_storage(session)
                for tab in session.tabs:
                    if not tab.stopped:
                        tab.earlier_urls = await navigation.earlier_urls(tab)

    async def restore_data(self, session: Session) -> None:
        if self.needs_restore:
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
            self.needs_restore = False

    async def check_for_hang(self, session: Session, idle_seconds: float) -> None:
        """Probes the current tab if it may be stuck, and marks it as crashed if it does not answer."""
        tab = session.current
        timeout = session.settings.timeout
        is_suspect = self.may_be_hung or tab.health.seconds_silent(tab.cdp) > timeout / 2
        can_answer = not tab.stopped and not tab.loading.navigating
        probe_timeout = min(timeout / 4, _MAX_PROBE_S)
        # A quiet tab is not polled, and one that is stuck without using CPU looks quiet.
        if not is_suspect and can_answer and idle_seconds > timeout / 2:
            is_suspect = not await tab.health.answers(tab.cdp, probe_timeout)
        if is_suspect and can_answer and not await tab.frames.is_responsive(tab.cdp, probe_timeout):
            tab.mark_crashed(CrashInfo("the page hung"), "page_hang")
        self.may_be_hung = False

    async def note_crashed_page(self, session: Session) -> None:
        tab = session.current
        assert tab.crash
        if tab.crash.is_final:
            self._unreported["page"] = f"Earlier {tab.crash.cause}."
        elif tab.shared is session.shared:
            # A tab that was lost with its browser has been reported with it.
            await self._back_off(tab, tab.crash.cause)
            kept = "cookies and storage are kept; unsent form input is lost."
            self._unreported.setdefault("session", f"Restored after {tab.crash.cause}: {kept}")

    def reload_refusal(self, tab: Tab) -> Crashed | None:
        """The error to raise if the crashed tab must not be reloaded, or None if it may be."""
        assert tab.crash
        address = quote(tab.loading.url, 200)
        if tab.crash.is_final:
            why = f"{address} was not loaded again. Use {hints.OPEN_PAGE}."
        elif reload_would_resubmit(tab):
            why = (
                f"{address} was not loaded again, since that could send a form twice. "
                f"Use {hints.OPEN_PAGE}, and look whether the form took effect."
            )
        elif not tab.loading.commits:
            why = f"It had no address to load again. Use {hints.OPEN_PAGE}."
        elif self.backoff.failures >= _MAX_RELOADS:
            why = f"{address} keeps failing, and was not loaded again. Use {hints.OPEN_PAGE}."
        else:
            return None
        self._unreported.pop("page", None)
        kept = "" if self._unreported else " The session has its cookies and storage; unsent form input is lost."
        return Crashed(f"{tab.crash.cause}.{kept} {why}")

    async def reload(self, session: Session) -> bool:
        """Reloads the crashed tab. Returns whether it lost something that the agent's next action may depend on."""
        old = session.current
        before = summary_of(old)
        after = None
        async with session.replace_tab(old) as tab:
            tab.set_viewport(old.viewport)
            await navigation.navigate(tab, old.loading.url)
            await settle(tab, 0)
            with suppress(DialogOpen):
                after = summarize(await read_page(tab)) if before else None
            tab.end_action()
        lost = before.missing_from(after) if before and after else []
        if old.agent_view.had_dialog:
            lost.append("the dialog that was open")
        self.page_differs = not (before and after and before.digest == after.digest)
        if session.current is old and old.crash:
            old.crash = CrashInfo(f"{old.crash.cause}, and its address now gives no page", is_final=True)
        if session.current is old or navigation.current_failure(tab):
            self._unreported["page"] = "The page could not be loaded again."
            return False
        named = ", ".join(lost[:_MAX_FIELDS_NAMED]) + (" and more" if len(lost) > _MAX_FIELDS_NAMED else "")
        message = ["The page was loaded again, so old refs are stale."]
        if lost:
            message.append(f"Gone from it: {named}.")
        elif before and self.page_differs:
            message.append("It does not show what it did before.")
        # The reloaded page may no longer show that the last action's writes were made.
        input_at = old.requests.input_at
        writes = [each for each in writes_since(old, input_at) if each.status and each.started_at < input_at + ACTION_S]
        if writes:
            message.append(f"The last action's {writes[0].method} had been answered: {writes[0].status}.")
        self.queue_notice(" ".join(message))
        return bool(lost or (old.crash and old.crash.is_content_unknown))

    async def _back_off(self, lost: object, cause: str) -> None:
        if lost is not self._last_counted:
            self._last_counted = lost
            self.crashes += 1
            self.backoff.fail(cause)
        pause = self.backoff.pause
        if pause > (deadline.current().ends_at - time.monotonic()) / 2:
            raise CrashLoop(f"{cause}, {self.backoff.failures} times in a row. Retry in {math.ceil(pause)} s.", pause)
        await asyncio.sleep(pause)


class CrashLoop(Crashed):
    """The page or browser keeps crashing, and the backoff is longer than this call can wait."""


def reload_would_resubmit(tab: Tab) -> bool:
    """Whether a reload could send a form again: the page is a form's response, or was sending one.

    Some pages do that by themselves whenever they load.
    """
    return tab.loading.is_sending_form or bool(tab.loading.request and tab.loading.request.method != "GET")


def has_sent_a_form(tab: Tab) -> bool:
    """Whether the page or one of its frames sent a form. If no action caused that, a reload would send it again."""
    documents = tab.loading.requests_of_page("Document")
    return reload_would_resubmit(tab) or any(request.method != "GET" and not request.failure for request in documents)


def summary_of(tab: Tab) -> PageSummary | None:
    """A summary of the page as the agent last saw it."""
    if tab.agent_view.snapshot:
        return summarize(tab.agent_view.snapshot)
    return tab.crash.summary if tab.crash else None


async def _copy_in_time(copying: Awaitable[None], seconds: float) -> None:
    """Runs a copy for at most `seconds`. What is not copied stays marked as changed, and is tried again later."""
    with suppress(TimeoutError, DocumentGone, CdpError, TabyardError):
        await asyncio.wait_for(copying, seconds)
