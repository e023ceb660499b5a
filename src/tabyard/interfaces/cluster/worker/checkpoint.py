"""A session as a record, from which another pod can bring it back."""

import dataclasses
import json

from tabyard.browser.cdp.connection import Json
from tabyard.core.settings import MIB
from tabyard.errors import StorageFailed
from tabyard.interfaces.cluster.wire_protocol import LARGEST_RECORD
from tabyard.runtime.sessions import saved_state
from tabyard.runtime.sessions.idle_parking import ParkedSession, read_for_parking
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot

_VERSION = 1
_LOST = "its pod was lost"
# It is sent and stored whenever it changes.
_MOST_STORED_CHARACTERS = 4 * MIB
# Refs are set aside in blocks, or nearly every call would change the record.
_REFS_AHEAD = 1000


def take(seat: SessionSlot) -> Json:
    last_ref = (seat.session.shared.refs.last // _REFS_AHEAD + 1) * _REFS_AHEAD
    added = {"version": _VERSION, "last_ref": last_ref}
    return saved_state.capture(seat, _MOST_STORED_CHARACTERS) | added


async def take_last(seat: SessionSlot) -> bytes:
    """For parking: read afresh, with what the agent has not been told yet, and all the storage that can be sent."""
    parked = await read_for_parking(seat, "")
    added = {"version": _VERSION, "notices": parked.notices}
    content, room = json.dumps(parked.state | added).encode(), LARGEST_RECORD
    while len(content) > LARGEST_RECORD and room:
        room //= 2
        content = json.dumps(saved_state.capture(seat, room) | added).encode()
    return content


async def restore(sessions: SessionManager, caller: str, name: str, content: bytes, cause: str) -> None:
    """Its tabs stand in as lost ones, which are loaded when they are next used. `cause` is empty for a lost pod."""
    if not (record := json.loads(content)):
        return
    if record["version"] != _VERSION:
        raise StorageFailed("the session's checkpoint was written by a newer Tabyard.")
    await sessions.get_or_start(caller, name, record["choice"], record["engine"])
    seat = sessions.seat(caller, name)
    assert seat
    ParkedSession(record, cause or _LOST, record.get("notices", [])).restore_into(seat)
    if not cause:
        # A call may have acted since this checkpoint, so the agent must look before it acts again.
        for tab in seat.session.tabs:
            tab.loss = tab.loss and dataclasses.replace(tab.loss, is_blind=True)
