"""Brings a session back after a crash or a hang, and words what was lost. Nothing but a GET is ever sent again."""

import asyncio
import math
import time
from collections import Counter
from contextlib import suppress

from tabyard import deadline
from tabyard.cdp.connection import Json
from tabyard.errors import Crashed, DialogOpen
from tabyard.page import navigation
from tabyard.page.reader import read_page
from tabyard.page.settling import settle
from tabyard.page.tab import Loss, Tab
from tabyard.sessions import site_data
from tabyard.sessions.backoff import Backoff
from tabyard.sessions.session import Session
from tabyard.view.model import Page
from tabyard.view.quoting import quote

_MOST_RELOADS = 3
_LONGEST_PROBE_S = 5
_PARTING_S = 2
_FIELDS_NAMED = 5
_FIELD_STATES = {"checked", "mixed", "password filled"}


class Recovery:
    """One named session's checkpoint and losses. Storage and addresses are kept by the session and its tabs."""

    def __init__(self) -> None:
        self.backoff = Backoff()
        # The last call ran out of time, so the page may be stuck.
        self.is_in_doubt = False
        self.cookies: list[Json] = []
        self._awaits_data = False
        self._counted: object = None
        # What the agent has not been told yet, by topic.
        self._news: dict[str, str] = {}

    @property
    def news(self) -> str:
        return " ".join(self._news[topic] for topic in ("session", "page") if topic in self._news)

    def tell(self, news: str) -> None:
        self._news["page"] = news

    def tell_of_return(self, cause: str, session: Session) -> None:
        gaps = ", and some very large storage is lost" * session.shared.local_storage.has_gaps
        gaps += "; storage that was removed since the profile was saved is back" * bool(session.context.browser.profile)
        self._news["session"] = (
            f"Restored after {cause}, with cookies and storage as they were (not IndexedDB{gaps}); "
            "unsent form input is lost."
        )

    def told(self) -> None:
        self._news.clear()

    def checkpoint(self, session: Session, asked: asyncio.Future[Json] | None = None) -> asyncio.Future[Json]:
        """Fails if the browser has died. The cookies are kept even if no one waits for it."""
        is_whole = not self._awaits_data

        def keep(reply: asyncio.Future[Json]) -> None:
            if is_whole and not reply.cancelled() and not reply.exception():
                self.cookies = site_data.cookies_in(reply.result())

        reply = asked or session.context.cookies()
        reply.add_done_callback(keep)
        return reply

    async def begin_with(self, session: Session, cookies: list[Json]) -> None:
        self.cookies, self._awaits_data = cookies, True
        await self.restore_data(session)

    async def before_new_browser(self, dead: Session) -> None:
        cause = f"the browser {'hung' if dead.context.browser.is_hung else 'died'}"
        self._awaits_data = True
        await self._back_off(dead.context, cause)
        self.tell_of_return(cause, dead)

    async def before_other_engine(self, session: Session) -> None:
        """A browser that is stuck leaves with what the last checkpoint has."""
        for tab in session.tabs:
            tab.loading.is_sending_form = has_sent_a_form(tab)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PARTING_S):
                await asyncio.shield(self.checkpoint(session))
                for tab in session.tabs:
                    tab.earlier_urls = tab.earlier_urls if tab.stopped else await navigation.earlier_urls(tab)

    async def restore_data(self, session: Session) -> None:
        if self._awaits_data:
            # A saved profile has cookies of its own, from before any logout.
            if session.context.browser.profile:
                await session.context.clear_cookies()
            await site_data.restore_cookies(session, self.cookies)
            if storage := {origin: items for origin, items in session.shared.local_storage.origins.items() if items}:
                await site_data.restore_local_storage(session, storage)
            self._awaits_data = False

    async def check_for_hang(self, session: Session) -> None:
        tab, timeout = session.current, session.settings.timeout
        is_suspect = self.is_in_doubt or tab.vitals.silence(tab.cdp) > timeout / 2
        is_held = tab.stopped or tab.loading.navigating
        if is_suspect and not is_held and not await tab.answers(tab.cdp, min(timeout / 4, _LONGEST_PROBE_S)):
            tab.lose(Loss("the page hung"), "page_hang")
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
            why = f"{address} was not loaded again. Use open_page."
        elif rests_on_a_form(tab):
            why = (
                f"{address} was not loaded again, since that could send a form twice. "
                "Use open_page, and look whether the form took effect."
            )
        elif not tab.loading.commits:
            why = "It had no address to load again. Use open_page."
        elif self.backoff.failures >= _MOST_RELOADS:
            why = f"{address} keeps failing, and was not loaded again. Use open_page."
        else:
            return None
        self._news.pop("page", None)
        kept = "" if self._news else " The session has its cookies and storage; unsent form input is lost."
        return Crashed(f"{tab.loss.cause}.{kept} {why}")

    async def reload(self, session: Session) -> bool:
        """Returns whether the page has lost something that the agent's next action may rest on."""
        old = session.current
        lost: list[str] = []
        async with session.replacing(old) as tab:
            tab.configure(old.viewport)
            await navigation.navigate(tab, old.loading.url)
            await settle(tab, 0)
            with suppress(DialogOpen):
                lost = _lost_state(old.seen, await read_page(tab)) if old.seen else []
            tab.end()
        lost += ["the dialog that was open"] * old.had_dialog
        if session.current is old and old.loss:
            old.loss = Loss(f"{old.loss.cause}, and its address now gives no page", is_final=True)
        if session.current is old or navigation.current_failure(tab):
            self._news["page"] = "The page could not be loaded again."
            return False
        named = ", ".join(lost[:_FIELDS_NAMED]) + " and more" * (len(lost) > _FIELDS_NAMED)
        self.tell("The page was loaded again, so old refs are stale." + f" Gone from it: {named}." * bool(lost))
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


def _lost_state(before: Page, after: Page) -> list[str]:
    return list(dict.fromkeys(label for label, *_ in _state(before) - _state(after)))


def _state(page: Page) -> Counter[tuple[str, ...]]:
    """What was entered or opened."""
    fields = (
        (f"the input in {quote(control.name, 40)}", control.value, *_FIELD_STATES.intersection(control.states))
        for line in page.lines
        for control in line.controls()
    )
    dialogs = [
        (f"the dialog {quote(box.region.name, 40)}",) for box in page.boxes if box.region and "dialog" in box.role
    ]
    return Counter([*(field for field in fields if any(field[1:])), *dialogs])
