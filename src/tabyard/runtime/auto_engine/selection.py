"""Which engine loads the page that `open_page` was given, and when a try on lite does not count."""

import asyncio
from collections.abc import Awaitable, Callable

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.emulation import Viewport
from tabyard.browser.page.tab import Tab
from tabyard.errors import BrowserUnavailable, Unsupported
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.sessions.crash_recovery import has_sent_a_form
from tabyard.runtime.sessions.slot import SessionSlot

_LITE_READING_S = 6
# Failures that may come of how Lightpanda connects. The others are the proxy's, and the same for any engine.
_OWN_FAILURES = ("CERT_", "SSL_", "EMPTY_RESPONSE", "CONNECTION_RESET", "TOO_MANY_REDIRECTS", "ERR_FAILED")


class NeedsChromium(Exception):
    def __init__(self, reason: str, speaks_for_site: bool = True) -> None:
        self.reason, self.speaks_for_site = reason, speaks_for_site


async def seat_for(
    call: ToolCall, name: str, asked: str | None, url: str, new_tab: bool, size: Viewport
) -> SessionSlot:
    """The session, started on or moved to the right engine. What was once asked for holds for its later pages."""
    sessions, caller = call.sessions, call.caller
    seat = sessions.seat(caller, name)
    choice = asked or (seat.choice if seat else call.settings.engine)
    engine = sessions.pools.first_for(choice)
    has_many_tabs = bool(seat and len(seat.session.tabs) + new_tab > 1)
    lacked = Capability.TABS if has_many_tabs else Capability.TOUCH if size.device else None
    if engine == "lite" and choice == "auto":
        stays = seat and seat.engine != "lite" and (seat.is_settled or seat.session.downloads)
        if lacked or stays or sessions.engine_memory.skips_lite(caller, url):
            engine = sessions.pools.full
    elif engine == "lite" and lacked:
        raise Unsupported(f"the lite engine cannot {lacked.value}. Use open_page with engine=chromium.")
    if not seat:
        await sessions.get_or_start(caller, name, choice, engine)
        seat = sessions.seat(caller, name)
        assert seat
    elif seat.engine != engine:
        await _move_on(call, seat, engine, choice, keeps_page=new_tab)
    seat.choice = choice
    if lacked:
        seat.session.context.browser.require(lacked)
    return seat


async def _move_on(call: ToolCall, seat: SessionSlot, engine: str, choice: str, keeps_page: bool) -> None:
    try:
        await call.sessions.move(call.caller, seat, engine)
    except BrowserUnavailable:
        if (choice, engine) != ("auto", "lite"):
            raise
        return
    for tab in seat.session.tabs:
        if tab.loading.url.startswith("http") and not keeps_page and not has_sent_a_form(tab):
            tab.earlier_urls = [*tab.earlier_urls, tab.loading.url]


async def refuse_if_doubted(tab: Tab, read: Callable[[], Awaitable[object]]) -> None:
    """The answer to a form cannot be loaded again, so it stands, with its doubt named."""
    if has_sent_a_form(tab):
        return
    if tab.loading.is_error_page:
        if tab.loading.request and any(part in tab.loading.request.failure for part in _OWN_FAILURES):
            raise NeedsChromium("lite could not load it")
        return
    if tab.lacked:
        raise NeedsChromium(tab.lacked[0].outcome, speaks_for_site=tab.lacked[0].ability is not Capability.DOWNLOADS)
    try:
        async with asyncio.timeout(_LITE_READING_S):
            await read()
    except TimeoutError:
        raise NeedsChromium("it was too slow on lite") from None
    if tab.doubt and not has_sent_a_form(tab):
        raise NeedsChromium(tab.doubt)


async def leave_lite(call: ToolCall, seat: SessionSlot, asked_for: str, doubt: NeedsChromium) -> str:
    """Returns the address to load again: where the redirects led, since a link that logs in may work only once."""
    tab = seat.session.current
    call.sessions.engine_memory.note_failure(call.caller, asked_for, doubt.speaks_for_site)
    try:
        await call.sessions.move(call.caller, seat, call.sessions.pools.full)
    except BrowserUnavailable as error:
        error.message = f"the page needs Chromium, because {doubt.reason}, and {error.message}"
        error.message += " A snapshot shows what lite made of it."
        raise
    seat.recovery.tell(f"Moved to Chromium because {doubt.reason}; the URL was loaded again.")
    return tab.loading.url if tab.loading.url.startswith("http") else asked_for
