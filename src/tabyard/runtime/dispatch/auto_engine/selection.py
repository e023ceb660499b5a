"""Chooses the engine that first tries the page that `open_page` was given."""

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.emulation import Viewport
from tabyard.core import hints
from tabyard.core.host_patterns import host_and_port
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, Unsupported
from tabyard.runtime.sessions.crash_recovery import has_sent_a_form
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot


async def slot_for(
    sessions: SessionManager,
    settings: Settings,
    caller: str,
    name: str,
    asked: str | None,
    url: str,
    new_tab: bool,
    size: Viewport,
) -> SessionSlot:
    """Starts the session on the right engine, or moves it there. An engine once asked for holds for later pages."""
    slot = sessions.slot(caller, name)
    choice = asked or (slot.requested_engine if slot else settings.engine)
    engine = sessions.pools.initial_engine(choice)
    has_many_tabs = bool(slot and len(slot.session.tabs) + new_tab > 1)
    needed = slot.session.shared.overrides.needed_capability if slot else None
    local_files = sessions.account(caller).local_files
    if local_files and local_files.serves(*host_and_port(url)):
        needed = Capability.LOCAL_FILES
    elif has_many_tabs:
        needed = Capability.TABS
    elif size.device:
        needed = Capability.TOUCH
    if engine == "lite" and choice == "auto":
        stays = slot and slot.engine != "lite" and (slot.has_acted or slot.session.downloads)
        if needed or stays or sessions.engine_history.skips_lite(caller, url):
            engine = sessions.pools.full_engine
    elif engine == "lite" and needed:
        raise Unsupported(f"the lite engine cannot {needed.value}. Use {hints.OPEN_PAGE} with engine=chromium.")
    if not slot:
        await sessions.get_or_start(caller, name, choice, engine)
        slot = sessions.slot(caller, name)
        assert slot
    elif slot.engine != engine:
        await _move_on(sessions, caller, slot, engine, choice, keeps_page=new_tab)
    slot.requested_engine = choice
    if needed:
        slot.session.context.browser.require(needed)
    return slot


async def _move_on(
    sessions: SessionManager, caller: str, slot: SessionSlot, engine: str, choice: str, keeps_page: bool
) -> None:
    try:
        await sessions.move_to_engine(caller, slot, engine)
    except BrowserUnavailable:
        if (choice, engine) != ("auto", "lite"):
            raise
        return
    for tab in slot.session.tabs:
        if tab.loading.url.startswith("http") and not keeps_page and not has_sent_a_form(tab):
            tab.earlier_urls = [*tab.earlier_urls, tab.loading.url]
