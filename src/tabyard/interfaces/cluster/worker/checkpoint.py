"""Checkpoints: a session's state as a JSON record, from which another pod can restore it."""

import dataclasses
import json

from tabyard.core.json_types import Json
from tabyard.core.settings import MIB
from tabyard.errors import StorageFailed
from tabyard.interfaces.cluster.wire_protocol import MAX_RECORD_BYTES
from tabyard.runtime.sessions import saved_state
from tabyard.runtime.sessions.idle_parking import ParkedSession, read_for_parking
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.slot import SessionSlot

_VERSION = 1
_POD_LOST = "its pod was lost"
# Limits the web storage in a checkpoint, which is sent and stored whenever it changes.
_MAX_STORED_CHARACTERS = 4 * MIB
# Refs are reserved in blocks, or nearly every call would change the record.
_REF_BLOCK = 1000


def capture(slot: SessionSlot | None, has_scripts: bool) -> Json:
    """The record is empty for a session that has ended."""
    if not slot:
        return {"version": _VERSION, "has_scripts": True} if has_scripts else {}
    last_ref = (slot.session.shared.refs.last // _REF_BLOCK + 1) * _REF_BLOCK
    added = {"version": _VERSION, "last_ref": last_ref, "has_scripts": has_scripts}
    return saved_state.capture(slot, _MAX_STORED_CHARACTERS) | added


async def capture_for_parking(slot: SessionSlot | None, has_scripts: bool) -> bytes:
    """The checkpoint for parking: read afresh, with the unreported notices and all the storage that fits."""
    if not slot:
        return json.dumps(capture(None, has_scripts)).encode() if has_scripts else b""
    parked = await read_for_parking(slot, "")
    added = {"version": _VERSION, "notices": parked.notices, "has_scripts": has_scripts}
    content = json.dumps(parked.state | added).encode()
    limit = MAX_RECORD_BYTES
    while len(content) > MAX_RECORD_BYTES and limit:
        limit //= 2
        content = json.dumps(saved_state.capture(slot, limit) | added).encode()
    return content


async def restore(sessions: SessionManager, caller: str, name: str, content: bytes, cause: str) -> bool:
    """Restores a session, and returns whether it had scripts, whose names no checkpoint holds.

    Its tabs are reloaded when they are next used. `cause` is empty after a lost pod.
    """
    if not (record := json.loads(content)):
        return False
    if record["version"] != _VERSION:
        raise StorageFailed("the session's checkpoint was written by a newer Tabyard.")
    if "tabs" in record:
        await _restore_pages(sessions, caller, name, record, cause)
    return bool(record.get("has_scripts"))


async def _restore_pages(sessions: SessionManager, caller: str, name: str, record: Json, cause: str) -> None:
    await sessions.get_or_start(caller, name, record["choice"], record["engine"])
    slot = sessions.slot(caller, name)
    assert slot
    ParkedSession(record, cause or _POD_LOST, record.get("notices", [])).restore_into(slot)
    if not cause:
        # A call may have acted since this checkpoint, so the agent must look before it acts again.
        for tab in slot.session.tabs:
            tab.crash = tab.crash and dataclasses.replace(tab.crash, is_content_unknown=True)
