"""Each session's sandbox and paused script, and when they end."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.runtime.sessions.idle_parking import SessionKey, first_to_drop
from tabyard.runtime.sessions.manager import SessionManager

if TYPE_CHECKING:
    from tabyard.runtime.scripts.sandbox import ScriptSandbox

# A sandbox is a process, and a session that is parked or has no page yet takes no slot that would limit their number.
_MAX_WITHOUT_SLOT = 16


@dataclass
class SessionScript:
    """What a session keeps between its calls of `run`."""

    sandbox: "ScriptSandbox"
    # The script that `run` goes on with. Only `features.scripts` looks into it.
    paused: Any = None
    # When the session was opened, which tells it from a later one of the same name. None while it has no page.
    session_opened_at: float | None = None


class SessionScripts:
    """The scripts of all sessions. A sandbox starts at first use, lasts through parking, and ends with its session."""

    def __init__(self, settings: Settings, sessions: SessionManager) -> None:
        self._settings = settings
        self._sessions = sessions
        # In the order of their last use.
        self._kept: dict[SessionKey, SessionScript] = {}

    def new_sandbox(self) -> "ScriptSandbox":
        # Imported here, since most servers never run a script and the import would slow their start.
        from tabyard.runtime.scripts.sandbox import ScriptSandbox

        return ScriptSandbox(self._settings.timezone)

    def of(self, caller: str, name: str) -> SessionScript:
        kept = self._kept.pop((caller, name), None)
        if not kept or kept.sandbox.is_closed:
            kept = SessionScript(self.new_sandbox())
        self._kept[caller, name] = kept
        return kept

    def find(self, caller: str, name: str) -> SessionScript | None:
        """What the session keeps, if it has a sandbox that is still of use."""
        kept = self._kept.get((caller, name))
        return kept if kept and kept.sandbox.functions and not kept.sandbox.is_closed else None

    def note_run(self, caller: str, name: str) -> None:
        """Keeps the names of a script that has itself closed its session, and opened another or will."""
        if (kept := self._kept.get((caller, name))) and (kept.paused or self._opened_at((caller, name))):
            kept.session_opened_at = None

    def end_paused(self, caller: str, name: str) -> None:
        """Another call has come, which may change the page under the script."""
        if not (kept := self._kept.get((caller, name))) or not kept.paused:
            return
        kept.paused = None
        if session := self._sessions.find(caller, name):
            session.notices.append(Notice("The paused script was ended; the rest of it was not run.", "session"))

    def close_ended(self, caller: str, name: str) -> None:
        """Closes the sandboxes of sessions that have ended. The lock of the named one is held by whoever calls this."""
        idle = [key for key in self._kept if key == (caller, name) or not self._is_locked(key)]
        for key in idle:
            kept, opened_at = self._kept[key], self._opened_at(key)
            if key in self._sessions.parked:
                # The page that it was working on is gone.
                kept.paused = None
            if kept.session_opened_at in (None, opened_at):
                kept.session_opened_at = opened_at
            else:
                self._kept.pop(key).sandbox.close()
        without_slot = [key for key in idle if key in self._kept and not self._sessions.slot(*key)]
        while len(without_slot) > _MAX_WITHOUT_SLOT:
            without_slot.remove(key := first_to_drop(without_slot))
            self._kept.pop(key).sandbox.close()

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].sandbox.close()

    def _is_locked(self, key: SessionKey) -> bool:
        lock = self._sessions.locks.get(key)
        return bool(lock and lock.locked())

    def _opened_at(self, key: SessionKey) -> float | None:
        holder = self._sessions.slots.get(key) or self._sessions.parked.get(key)
        return holder.opened_at if holder else None
