"""A session as a record, from which another pod can bring it back."""

import json
from dataclasses import astuple

from tabyard.cdp.connection import Json
from tabyard.errors import StorageFailed
from tabyard.page.emulation import Viewport
from tabyard.page.storage import Storage
from tabyard.page.tab import Loss, Tab
from tabyard.sessions.manager import Sessions
from tabyard.sessions.recovery import rests_on_a_form
from tabyard.sessions.seat import Seat
from tabyard.settings import MIB

_VERSION = 1
_CAUSE = "its pod was lost"
# It is sent and stored whenever it changes.
_MOST_STORED_CHARACTERS = 4 * MIB
# Refs are set aside in blocks, or nearly every call would change the record.
_REFS_AHEAD = 1000


class _Room:
    left, has_gaps = _MOST_STORED_CHARACTERS, False

    def fit(self, storage: Storage) -> Storage:
        """Copies of the origins that still fit."""
        kept = {}
        for origin, items in storage.items():
            if (size := sum(map(len, items)) + sum(map(len, items.values()))) > self.left:
                self.has_gaps = True
            elif items:
                self.left -= size
                kept[origin] = dict(items)
        return kept


def take(seat: Seat) -> Json:
    session, vault = seat.session, seat.session.shared.vault
    room = _Room()
    storage = room.fit(session.shared.local_storage.origins)
    tabs = [_of_tab(tab, room) for tab in session.tabs]
    return {
        "version": _VERSION,
        "engine": seat.engine,
        "choice": seat.choice,
        "is_settled": seat.is_settled,
        "is_private": session.gate.is_private,
        "has_given": vault.has_given,
        "has_run_script": vault.has_run_script,
        "last_ref": (session.shared.refs.last // _REFS_AHEAD + 1) * _REFS_AHEAD,
        "cookies": seat.recovery.cookies,
        "storage": storage,
        "has_gaps": session.shared.local_storage.has_gaps or room.has_gaps,
        "tabs": tabs,
        "current": session.tabs.index(session.current) if tabs else 0,
    }


async def restore(sessions: Sessions, caller: str, name: str, content: bytes) -> None:
    """Its tabs stand in as lost ones, which are loaded when they are next used."""
    if not (record := json.loads(content)):
        return
    if record["version"] != _VERSION:
        raise StorageFailed("the session's checkpoint was written by a newer Tabyard.")
    session = await sessions.get_or_start(caller, name, record["choice"], record["engine"])
    seat, shared = sessions.seat(caller, name), session.shared
    assert seat
    seat.is_settled, session.gate.is_private = record["is_settled"], record["is_private"]
    shared.vault.has_given, shared.vault.has_run_script = record["has_given"], record["has_run_script"]
    shared.refs.last = record["last_ref"]
    shared.local_storage.origins, shared.local_storage.has_gaps = record["storage"], record["has_gaps"]
    for saved in record["tabs"]:
        tab = session.stand_in(saved["url"], Loss(saved["ended"] or _CAUSE, bool(saved["ended"]), is_blind=True))
        tab.viewport, tab.loading.is_sending_form = Viewport(*saved["viewport"]), saved["rests_on_a_form"]
        tab.session_storage.origins = saved["storage"]
    if session.tabs:
        session.current = session.tabs[record["current"]]
    await seat.recovery.begin_with(session, record["cookies"])
    seat.recovery.tell_of_return(_CAUSE, session)
    seat.trail.gaps.add("the steps before its pod was lost")


def _of_tab(tab: Tab, room: _Room) -> Json:
    return {
        "url": tab.loading.url,
        "viewport": astuple(tab.viewport),
        "rests_on_a_form": rests_on_a_form(tab),
        "ended": tab.loss.cause if tab.loss and tab.loss.is_final else "",
        "storage": room.fit(tab.session_storage.origins),
    }
