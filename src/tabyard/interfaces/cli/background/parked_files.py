"""Keeps a directory's parked sessions in encrypted files while it has no background process.

The index holds only names: of the data folder, whose key encrypts the rest, and of each session and its file.
"""

import json
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.storage.private_files import write_atomically
from tabyard.errors import StorageFailed
from tabyard.interfaces.cli.background.launch import DETACHED
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.runtime.sessions.expiry_messages import reason_for_expiry
from tabyard.runtime.sessions.idle_parking import ParkedSession

_VERSION = 1
_REMOVER = Path(__file__).with_name("remove_in_time.py")


@dataclass
class SavedSessions:
    """What one background process leaves for the next."""

    sessions: dict[str, ParkedSession] = field(default_factory=dict)
    # Why each of these sessions expired, where no reply has said so yet.
    expiries: dict[str, str] = field(default_factory=dict)
    # The settings that the sessions ran with, which later commands need not repeat.
    flags: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    # Typed values that are masked wherever a page repeats them.
    passwords: list[Any] = field(default_factory=list)


def save(state: StateFiles, settings: Settings, saved: SavedSessions) -> None:
    if not saved.sessions and not saved.expiries:
        return
    store = _store(settings, settings.data_dir)
    shared = {"flags": saved.flags, "variables": saved.variables, "passwords": saved.passwords}
    paths = {name: state.parked_index.with_suffix(f".{uuid.uuid4().hex}.session") for name in saved.sessions}
    index = {
        "version": _VERSION,
        "data_dir": str(settings.data_dir),
        "files": {name: path.name for name, path in paths.items()},
        "expiries": saved.expiries,
        "lifetime": reason_for_expiry(settings, False, settings.session_lifetime + 1),
    }
    try:
        for name, session in saved.sessions.items():
            write_atomically(paths[name], store.pack(shared | {"session": session.as_json()}))
        write_atomically(state.parked_index, json.dumps(index).encode())
        if settings.session_lifetime and paths:
            ends = {
                str(paths[name]): each.opened_at + settings.session_lifetime for name, each in saved.sessions.items()
            }
            _start_remover(ends)
    except OSError as error:
        state.forget_parked()
        raise StorageFailed(f"cannot keep the idle sessions in {state.folder}: {error.strerror}.") from None


def take(state: StateFiles, settings: Settings) -> SavedSessions:
    """Reads what the last process left, and removes its files."""
    try:
        index = json.loads(state.parked_index.read_bytes())
    except (FileNotFoundError, ValueError):
        return SavedSessions()
    if index["version"] != _VERSION:
        raise StorageFailed("a newer Tabyard has parked sessions here. Upgrade, or end them with `tabyard stop`.")
    store, saved = _store(settings, Path(index["data_dir"])), SavedSessions(expiries=index["expiries"])
    for name, file in index["files"].items():
        try:
            record = store.unpack((state.folder / file).read_bytes(), file)
        except FileNotFoundError:
            saved.expiries[name] = index["lifetime"] or "while idle, since its file was removed"
        except StorageFailed:
            saved.expiries[name] = "while idle, since its file is damaged or the store's key has changed"
        else:
            saved.sessions[name] = ParkedSession(**record["session"])
            saved.flags, saved.variables, saved.passwords = record["flags"], record["variables"], record["passwords"]
    state.forget_parked()
    return saved


def _store(settings: Settings, data_dir: Path) -> EncryptedStore:
    return EncryptedStore(settings.model_copy(update={"data_dir": data_dir, "store": None}))


def _start_remover(ends: dict[str, float]) -> None:
    subprocess.Popen(
        [sys.executable, "-I", "-S", _REMOVER, json.dumps(ends)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # It has no use for the secrets among the variables.
        env={name: value for name, value in os.environ.items() if not name.startswith("TABYARD_")},
        start_new_session=True,
        creationflags=DETACHED,
    )
