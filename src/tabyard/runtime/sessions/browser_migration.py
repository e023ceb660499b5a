"""Moves a session to another browser: a new one after a crash, or one of another engine."""

from typing import TYPE_CHECKING

from tabyard.browser.page.tab_state import CrashInfo
from tabyard.errors import Blocked
from tabyard.runtime.sessions.slot import SessionSlot

if TYPE_CHECKING:
    from tabyard.runtime.sessions.manager import SessionManager


async def replace_dead_browser(manager: "SessionManager", caller: str, slot: SessionSlot) -> None:
    """With `auto`, a crash of the lite engine counts against its pages, and the session goes on in the full engine."""
    await slot.recovery.before_new_browser(slot.session)
    if slot.may_leave_lite:
        for tab in slot.session.tabs:
            manager.engine_history.note_failure(caller, (tab.loading.attempt or tab.loading).url)
    await _replace_session(manager, caller, slot, manager.pools.full_engine if slot.may_leave_lite else slot.engine)


async def change_engine(manager: "SessionManager", caller: str, slot: SessionSlot, engine: str) -> None:
    """Cookies and storage move at once. The tabs are marked as crashed, so each is reloaded when it is next used."""
    if slot.is_user_browser:
        raise Blocked("this session is in the person's browser, and cannot leave it. Give another session name.")
    await slot.recovery.before_engine_change(slot.session)
    await _replace_session(manager, caller, slot, engine)
    await slot.recovery.restore_with_cookies(slot.session, slot.recovery.cookies)


async def _replace_session(manager: "SessionManager", caller: str, slot: SessionSlot, engine: str) -> None:
    old, old_engine = slot.session, slot.engine
    slot.session = await manager.take_from_pool(caller, old.name, engine)
    slot.engine = engine
    slot.session.take_over(old)
    manager.pools.of(old_engine).release(old)
    for tab in slot.session.tabs:
        tab.mark_crashed(CrashInfo("the session changed engines"), None)
