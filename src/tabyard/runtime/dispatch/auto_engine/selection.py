"""Chooses the engine that first tries the page that `open_page` was given."""

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.emulation import Viewport
from tabyard.core import hints
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, Unsupported
from tabyard.runtime.sessions.crash_recovery import has_sent_a_form
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot


async def seat_for(
    sessions: SessionManager,
    settings: Settings,
    caller: str,
    name: str,
    asked: str | None,
    url: str,
    new_tab: bool,
    size: Viewport,
) -> SessionSlot:
    """The session, started on or moved to the right engine. What was once asked for holds for its later pages."""
    seat = sessions.seat(caller, name)
    choice = asked or (seat.choice if seat else settings.engine)
    engine = sessions.pools.first_for(choice)
    has_many_tabs = bool(seat and len(seat.session.tabs) + new_tab > 1)
    lacked = None
    if has_many_tabs:
        lacked = Capability.TABS
    elif size.device:
        lacked = Capability.TOUCH
    if engine == "lite" and choice == "auto":
        stays = seat and seat.engine != "lite" and (seat.is_settled or seat.session.downloads)
        if lacked or stays or sessions.engine_memory.skips_lite(caller, url):
            engine = sessions.pools.full
    elif engine == "lite" and lacked:
        raise Unsupported(f"the lite engine cannot {lacked.value}. Use {hints.OPEN_PAGE} with engine=chromium.")
    if not seat:
        await sessions.get_or_start(caller, name, choice, engine)
        seat = sessions.seat(caller, name)
        assert seat
    elif seat.engine != engine:
        await _move_on(sessions, caller, seat, engine, choice, keeps_page=new_tab)
    seat.choice = choice
    if lacked:
        seat.session.context.browser.require(lacked)
    return seat


async def _move_on(
    sessions: SessionManager, caller: str, seat: SessionSlot, engine: str, choice: str, keeps_page: bool
) -> None:
    try:
        await sessions.move(caller, seat, engine)
    except BrowserUnavailable:
        if (choice, engine) != ("auto", "lite"):
            raise
        return
    for tab in seat.session.tabs:
        if tab.loading.url.startswith("http") and not keeps_page and not has_sent_a_form(tab):
            tab.earlier_urls = [*tab.earlier_urls, tab.loading.url]
