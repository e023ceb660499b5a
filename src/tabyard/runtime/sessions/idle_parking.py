"""Parked sessions: the state of idle sessions, kept in memory while they have no browser and no slot."""

import asyncio
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.input.secret_origins import SecretVault
from tabyard.browser.page.storage.indexed_db import describe_left_out
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice, NoticeKind
from tabyard.errors import TabyardError
from tabyard.runtime.sessions import cookies_and_storage, saved_state
from tabyard.runtime.sessions.slot import SessionSlot

# A caller, and the name of one of its sessions.
SessionKey = tuple[str, str]

_LAST_CHECKPOINT_S = 10


@dataclass
class ParkedSession:
    """An idle session's saved state. The next call to the session restores it into a new slot."""

    state: Json
    # The phrase that follows "Restored after" in the notice.
    cause: str
    # Notices that are still unreported.
    notices: list[tuple[str, NoticeKind]]
    # The session's clipboard goes with its vault. None for a session that another process parked.
    vault: SecretVault | None = None

    @property
    def opened_at(self) -> float:
        return float(self.state["opened"])

    def as_json(self) -> Json:
        """The constructor's arguments, with which another process can recreate it."""
        return {"state": self.state, "cause": self.cause, "notices": self.notices}

    @property
    def tab_count(self) -> int:
        return len(self.state["tabs"])

    def close_current_tab(self) -> str:
        """Closes the current tab, which must not be the only one. Returns the address of the new current tab."""
        del self.state["tabs"][self.state["current"]]
        self.state["current"] = max(self.state["current"] - 1, 0)
        return str(self.state["tabs"][self.state["current"]]["url"])

    def restore_into(self, slot: SessionSlot) -> None:
        if self.vault:
            slot.session.use_vault(self.vault)
        saved_state.restore(slot, self.state, self.cause)
        slot.session.notices += [Notice(text, kind) for text, kind in self.notices]


async def read_for_parking(slot: SessionSlot, cause: str) -> ParkedSession:
    """Reads a session's state for the last time. If its browser is stuck or dead, the last checkpoint is used."""
    session = slot.session
    if not slot.is_user_browser:
        for tab in session.tabs:
            # A frozen page could hold its database locked.
            tab.freezer.thaw([])
        with suppress(TimeoutError, CdpError, TabyardError):
            async with asyncio.timeout(_LAST_CHECKPOINT_S):
                await asyncio.shield(slot.recovery.checkpoint(session))
                if not slot.recovery.needs_restore and not session.context.browser.profile:
                    await cookies_and_storage.copy_local_storage(session)
                    await cookies_and_storage.copy_databases(session, is_last=True)
    notices = [(notice.text, notice.kind) for notice in session.notices]
    notices += [(download.describe(is_ending=True), "download") for download in session.downloads]
    for gap in describe_left_out(session.shared.indexed_db.left_out):
        notices.append((f"At parking, {gap}.", "session"))
    return ParkedSession(saved_state.capture(slot), cause, notices, session.shared.vault)


def first_to_drop(parked: Collection[SessionKey]) -> SessionKey:
    """The longest parked of the caller that has the most, so that no caller can push out the others' sessions."""
    held = Counter(caller for caller, _ in parked)
    return max(parked, key=lambda key: held[key[0]])
