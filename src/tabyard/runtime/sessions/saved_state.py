"""A session's state as plain data, from which another browser, process or pod can bring the session back."""

import copy
import dataclasses
from collections import deque
from functools import cache

from pydantic import TypeAdapter

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page.emulation import Viewport
from tabyard.browser.page.storage.web_storage import Storage, size_of
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.browser.view.page_summary import PageSummary
from tabyard.core.json_types import Json
from tabyard.runtime.sessions.crash_recovery import reload_would_resubmit, summary_of
from tabyard.runtime.sessions.recording import MAX_ACTIONS, Recording
from tabyard.runtime.sessions.slot import SessionSlot

_NO_LIMIT = 2**62


class _StorageBudget:
    """Counts storage against a limit in characters."""

    def __init__(self, characters: int) -> None:
        self.left = characters
        self.has_gaps = False

    def fit(self, storage: Storage) -> Storage:
        """Copies of the origins that still fit."""
        kept = {}
        for origin, items in storage.items():
            if (size := size_of(items)) > self.left:
                self.has_gaps = True
            elif items:
                self.left -= size
                kept[origin] = dict(items)
        return kept


def capture(slot: SessionSlot, max_characters: int = _NO_LIMIT) -> Json:
    """The state as of the session's last checkpoint. It holds cookies and typed values, so store it encrypted.

    Storage past `max_characters` is left out, and the restored session says so.
    """
    session, shared = slot.session, slot.session.shared
    budget = _StorageBudget(max_characters)
    storage = budget.fit(shared.local_storage.origins)
    # The user's tabs stay in their browser, and are adopted again as they are by then.
    tabs = [] if slot.is_user_browser else [_capture_tab(tab, budget) for tab in session.tabs]
    databases, dropped = shared.indexed_db.databases(budget.left)
    return {
        "engine": slot.engine,
        "choice": slot.requested_engine,
        "opened": slot.opened_at,
        "is_settled": slot.has_acted,
        "is_private": session.gate.blocks_trackers,
        "has_given": shared.vault.has_given_secret,
        "has_run_script": shared.vault.has_run_script,
        "http_logins": dict(shared.vault.http_logins),
        "last_ref": shared.refs.last,
        "cookies": [] if slot.is_user_browser else slot.recovery.cookies,
        "storage": storage,
        "indexed_db": databases,
        "login_storage": session.login_storage,
        "origins": sorted(session.origins),
        "has_gaps": bool(shared.local_storage.has_gaps or budget.has_gaps or dropped),
        "misses_frames": shared.local_storage.misses_frames,
        "unreported": shared.pending.export(),
        "overrides": shared.overrides.export(),
        "tabs": tabs,
        "current": session.tabs.index(session.current) if tabs else 0,
        "recording": _recording_format().dump_python(slot.recording, mode="json"),
    }


def restore(slot: SessionSlot, state: Json, cause: str) -> None:
    """Gives a new session this state. `cause` is the phrase that follows "Restored after" in the notice.

    The browser gets the cookies and storage at the next call, and each tab is loaded when it is next used.
    """
    session, shared = slot.session, slot.session.shared
    slot.opened_at = state.get("opened", slot.opened_at)
    slot.has_acted = state["is_settled"]
    session.gate.blocks_trackers = state["is_private"]
    shared.vault.has_given_secret = state["has_given"]
    shared.vault.has_run_script = state["has_run_script"]
    for origin, (user, password) in state.get("http_logins", {}).items():
        shared.vault.http_logins[origin] = user, password
        shared.redactor.remember_password(password)
    shared.refs.last = state["last_ref"]
    shared.pending.restore(state.get("unreported", []))
    if "overrides" in state:
        shared.overrides.restore(state["overrides"])
    if "recording" in state:
        slot.recording = _recording_format().validate_python(state["recording"])
        slot.recording.actions = deque(slot.recording.actions, maxlen=MAX_ACTIONS)
    else:
        slot.recording.gaps.add(f"the steps before {cause}")
    if slot.is_user_browser:
        slot.recovery.queue_notice(f"Connected anew after {cause}. No page was reloaded, but old refs are stale.")
        return
    # A persistent profile keeps all of its storage itself.
    if not session.context.browser.profile:
        shared.local_storage.origins = state["storage"]
        shared.local_storage.has_gaps = state["has_gaps"]
        shared.local_storage.misses_frames = state.get("misses_frames", False)
        shared.indexed_db.put(state.get("indexed_db", {}))
    session.login_storage = state.get("login_storage", {})
    session.remember_origins(set(state.get("origins", ())))
    for saved in state["tabs"]:
        _restore_tab(slot, saved, cause)
    if session.tabs:
        session.current = session.tabs[state["current"]]
    slot.recovery.schedule_restore(state["cookies"])
    slot.recovery.queue_restore_notice(cause, session)


def _capture_tab(tab: Tab, budget: _StorageBudget) -> Json:
    summary = summary_of(tab)
    return {
        "url": tab.loading.url,
        "viewport": dataclasses.astuple(tab.viewport),
        "rests_on_a_form": reload_would_resubmit(tab),
        "ended": tab.crash.cause if tab.crash and tab.crash.is_final else "",
        "storage": budget.fit(tab.session_storage.origins),
        "had_dialog": tab.agent_view.had_dialog,
        "summary": dataclasses.asdict(summary) if summary else None,
    }


def _restore_tab(slot: SessionSlot, saved: Json, cause: str) -> None:
    summary = PageSummary(**saved["summary"]) if saved.get("summary") else None
    crash = CrashInfo(
        saved["ended"] or cause, is_final=bool(saved["ended"]), is_content_unknown=summary is None, summary=summary
    )
    # The tab has no page yet. It counts as crashed, so it is reloaded when it is next used.
    session = slot.session
    closed_cdp = CdpSession(session.context.browser.connection, None, None)
    closed_cdp.closed = True
    tab = Tab(closed_cdp, f"lost-{len(session.tabs)}", copy.copy(session.shared), None)
    tab.crash = crash
    tab.loading.url = saved["url"]
    tab.loading.commits = 1 if saved["url"].startswith("http") else 0
    tab.loading.is_sending_form = saved["rests_on_a_form"]
    tab.viewport = Viewport(*saved["viewport"])
    tab.session_storage.origins = saved["storage"]
    tab.agent_view.had_dialog = saved.get("had_dialog", False)
    session.tabs.append(tab)


@cache
def _recording_format() -> TypeAdapter[Recording]:
    return TypeAdapter(Recording)
