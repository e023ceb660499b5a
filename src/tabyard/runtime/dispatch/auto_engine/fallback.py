"""When the `auto` engine gives up on lite, and how it then moves a session to Chromium."""

import asyncio
import dataclasses
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tabyard.browser.engines.capabilities import Capability, CapabilityError
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.selectors import pause_for_change
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.core import deadline, hints
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote
from tabyard.errors import (
    BrowserUnavailable,
    DialogOpen,
    NotFound,
    NotVisible,
    StaleRef,
    TabyardError,
    Timeout,
    Unsupported,
)
from tabyard.results import Excerpt, Result, Table, View
from tabyard.runtime.dispatch.auto_engine.ref_migration import SavedRefs, restore_refs, save_refs, words_of
from tabyard.runtime.dispatch.pipeline import DispatchedCall, Proceed
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Trait
from tabyard.runtime.sessions.crash_recovery import has_sent_a_form
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot

_SAVING_REFS_S = 3
# The share of the words that the agent saw which must be there again, for its action to make sense.
_SAME_PAGE = 0.8
_NOTHING_NEW = 0.95
_LITE_READING_S = 6
_NO_WAIT_S = 0.3
# For the time between the page's load and the start of the wait.
_CATCHING_UP_S = 3
# Failures that may come of how Lightpanda connects. The others are the proxy's, and the same for any engine.
_OWN_FAILURES = ("CERT_", "SSL_", "EMPTY_RESPONSE", "CONNECTION_RESET", "TOO_MANY_REDIRECTS", "ERR_FAILED")


class NeedsChromium(Exception):
    """What lite made of a page cannot be trusted. `reason` follows the word "because"."""

    def __init__(self, reason: str, speaks_for_site: bool = True) -> None:
        self.reason = reason
        # Whether other pages of the site are likely to need Chromium too.
        self.speaks_for_site = speaks_for_site


async def move_to_chromium(sessions: SessionManager, caller: str, slot: SessionSlot, why: str) -> None:
    """Moves a session off lite, with its cookies and storage. Whoever calls this then loads its page again."""
    old = slot.session.current
    await sessions.move_to_engine(caller, slot, sessions.pools.full_engine)
    if has_sent_a_form(old):
        slot.has_acted = True
        raise Unsupported(
            f"the session moved to Chromium {why}, with its cookies and storage. {quote(old.loading.url, 200)} "
            f"has sent a form or answers one, and was not loaded again. Use {hints.OPEN_PAGE}."
        )
    slot.recovery.queue_notice(f"Moved to Chromium {why}; the URL was loaded again.")


async def check_lite_load(tab: Tab, read: Callable[[], Awaitable[object]]) -> None:
    """Reads a page that lite has just loaded, and raises `NeedsChromium` if Chromium might show something else.

    The answer to a form cannot be loaded again, so it stands, and the reply names the reason.
    """
    if has_sent_a_form(tab):
        return
    if tab.loading.is_error_page:
        if tab.loading.request and any(part in tab.loading.request.failure for part in _OWN_FAILURES):
            raise NeedsChromium("lite could not load it")
        return
    if missing := tab.engine_gaps.missing:
        raise NeedsChromium(missing[0].outcome, speaks_for_site=missing[0].capability is not Capability.DOWNLOADS)
    try:
        async with asyncio.timeout(_LITE_READING_S):
            await read()
    except TimeoutError:
        raise NeedsChromium("it was too slow on lite") from None
    if (reason := tab.engine_gaps.fallback_reason) and not has_sent_a_form(tab):
        raise NeedsChromium(reason)


async def fall_back_to_chromium(sessions: SessionManager, call: DispatchedCall, proceed: Proceed) -> Result:
    """The pipeline stage that moves an `auto` session before its first action, or when lite cannot read its page."""
    if call.tool.needs is Needs.STEPS:
        return await proceed()
    slot, is_action = sessions.slot(call.caller, call.session), call.tool.effect is Effect.WRITES
    if slot and is_action and call.tool.needs is Needs.PAGE:
        if slot.may_leave_lite and slot.session.tabs:
            await _move_with_page(sessions, call, slot, "to act")
        slot.has_acted = True
    if slot and slot.may_leave_lite and not is_action and Trait.CONTINUES not in call.traits:
        result = await _try_on_lite(sessions, call, slot, proceed)
    else:
        try:
            result = await proceed()
        except (NotFound, NotVisible, Timeout) as error:
            if slot and slot.session.tabs:
                _blame_lite(slot.session.current, error)
            raise
    if isinstance(result, View | Excerpt | Table) and (slot := sessions.slot(call.caller, call.session)):
        return dataclasses.replace(result, engine=slot.engine)
    return result


def _blame_lite(tab: Tab, error: TabyardError) -> None:
    """Says in the error that the engine may be its cause, for a session that stays on lite."""
    if not (reason := tab.engine_gaps.fallback_reason):
        return
    if isinstance(error, NotFound) and (seen := tab.agent_view.snapshot) and not seen.lines:
        raise Unsupported(
            f"the lite engine cannot show anything of this page. Use {hints.OPEN_PAGE} with engine=chromium."
        ) from None
    error.message += f" The lite engine may be at fault, because {reason}. Try engine=chromium."


async def _try_on_lite(sessions: SessionManager, call: DispatchedCall, slot: SessionSlot, proceed: Proceed) -> Result:
    needs_page = call.tool.needs is Needs.PAGE
    began = time.monotonic()
    try:
        result = await proceed()
    except CapabilityError:
        if needs_page:
            await _move_with_page(sessions, call, slot, f"for {call.name}")
        else:
            await sessions.move_to_engine(call.caller, slot, sessions.pools.full_engine)
        slot.has_acted = True
        return await proceed()
    except Timeout:
        if not needs_page or has_sent_a_form(slot.session.current):
            raise
        await _move_with_page(sessions, call, slot, "because it did not come on lite")
        return await proceed()
    if Trait.WAITS in call.traits:
        slot.session.current.engine_gaps.waited_s += time.monotonic() - began
    if not needs_page or not (tab := slot.session.current).engine_gaps.fallback_reason or has_sent_a_form(tab):
        return result
    sessions.engine_history.note_failure(call.caller, tab.loading.url)
    try:
        await _move_with_page(sessions, call, slot, f"because {tab.engine_gaps.fallback_reason}")
    except BrowserUnavailable:
        # Lite's reply gives the reason to distrust it.
        return result
    return await proceed()


async def _move_with_page(sessions: SessionManager, call: DispatchedCall, slot: SessionSlot, why: str) -> None:
    """Moves the session, loads its page again, and gives the new page the refs that the agent holds."""
    old, held, is_for_action = slot.session.current, SavedRefs(), call.tool.effect is Effect.WRITES
    with suppress(TimeoutError):
        async with asyncio.timeout(_SAVING_REFS_S):
            held = await save_refs(old)
    await move_to_chromium(sessions, call.caller, slot, why)
    async with slot.session.replace_tab(old) as tab:
        tab.set_viewport(old.viewport)
        await navigation.navigate(tab, old.loading.url)
        await settle(tab, 0)
        stale_keys = set[ElementKey]()
        with suppress(DialogOpen):
            page = await _read_once_caught_up(old, tab)
            stale_keys = await _compare(call, slot, old, held, tab, page)
        tab.end_action()
        tab.action.stale_keys = stale_keys
    if is_for_action and not old.loading.is_error_page and (error := navigation.current_failure(tab)):
        raise error
    slot.session.current.raise_if_crashed()


async def _read_once_caught_up(old: Tab, tab: Tab) -> PageSnapshot:
    """The page, once it shows again what the agent had waited for on lite, or has had the time to."""
    page, waited_s = await read_page(tab), old.engine_gaps.waited_s
    if waited_s < _NO_WAIT_S or not old.agent_view.snapshot:
        return page
    seen, ends = words_of(old.agent_view.snapshot.lines), deadline.current().allow(waited_s + _CATCHING_UP_S)
    while seen - words_of(page.lines) and time.monotonic() < ends:
        await pause_for_change(tab, ends)
        page = await read_page(tab, fresh=False)
    return page


async def _compare(
    call: DispatchedCall, slot: SessionSlot, old: Tab, held: SavedRefs, tab: Tab, page: PageSnapshot
) -> set[ElementKey]:
    """Refuses an action if the page is not the one that the agent saw. Returns the controls that have changed."""
    before, after = words_of(old.agent_view.snapshot.lines if old.agent_view.snapshot else []), words_of(page.lines)
    is_same = page.unmasked_url == old.loading.url and len(before & after) >= _SAME_PAGE * len(before)
    stale_keys = await restore_refs(held, tab, page) if is_same else set()
    tab.agent_view.snapshot = page
    if call.tool.effect is not Effect.WRITES or tab.loading.is_error_page or old.loading.is_error_page:
        return set()
    if not is_same:
        slot.has_acted = True
        tab.end_action()
        raise StaleRef(f"the page is not as you saw it, so {call.name} was not run. {hints.TAKE_SNAPSHOT}.")
    if len(before & after) < _NOTHING_NEW * len(after):
        slot.session.notices.append(
            Notice(f"The page shows more here than you saw; {hints.A_SNAPSHOT} has it.", "engine")
        )
    elif before - after:
        slot.session.notices.append(
            Notice(f"Some of the text that you saw is not there now; {hints.A_SNAPSHOT} has the page.", "engine")
        )
    return stale_keys
