"""A session's slot: the state that outlives any one browser."""

import time
from dataclasses import dataclass, field

from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.crash_recovery import CrashRecovery
from tabyard.runtime.sessions.recording import Recording
from tabyard.runtime.sessions.session import Session

_MAX_TRANSFER_S = 7200


@dataclass
class SessionSlot:
    """A named session's place in the manager. Its `session` is replaced after a crash or a change of engine."""

    session: Session
    # The engine that it is on, and the one that was asked for, which may be auto.
    engine: str
    requested_engine: str
    # True once the session has acted on a page. From then on, `auto` leaves it on Chromium.
    has_acted: bool = False
    recovery: CrashRecovery = field(default_factory=CrashRecovery)
    # Unix time, since a session can go on in another process.
    opened_at: float = field(default_factory=time.time)
    last_used: float = field(default_factory=time.monotonic)
    # Why the previous session of this name expired, until a reply has reported that.
    previous_expiry: str = ""
    recording: Recording = field(default_factory=Recording)
    # Some call in it has succeeded.
    has_served: bool = False
    is_warned_of_expiry: bool = False
    _billed_at: float = field(default_factory=time.monotonic)
    _checkpointed_activity: object = None

    @property
    def may_leave_lite(self) -> bool:
        return self.requested_engine == "auto" and self.engine == "lite"

    @property
    def is_user_browser(self) -> bool:
        return self.session.context.browser.is_user_browser

    @property
    def is_transferring(self) -> bool:
        """Whether parking would cut off a request or a download. One that has stalled does not hold it for ever."""
        session = self.session
        is_running = session.shared.pending.has_any_in_flight or any(
            not each.saving.done() for each in session.downloads
        )
        return is_running and time.monotonic() - self.last_used < _MAX_TRANSFER_S

    def bill(self, account: Account) -> None:
        """Charges the caller for the browser time since the last charge."""
        before, self._billed_at = self._billed_at, time.monotonic()
        account.add_seconds(self._billed_at - before)

    def checkpoint_if_active(self) -> None:
        """Takes a checkpoint if there was a call or traffic, since a page's own requests can renew its cookies."""
        if (activity := (self.session.context.route.bytes_transferred, self.last_used)) != self._checkpointed_activity:
            self._checkpointed_activity = activity
            self.recovery.checkpoint(self.session)
        self.recovery.checkpoint_databases(self.session)

    async def load_profile(self) -> None:
        """Loads the cookies and origins that were saved with the persistent profile, if there is one."""
        if profile := self.session.context.browser.profile:
            self.session.remember_origins(set(profile.extras.get("origins", ())))
            self.session.shared.vault.has_given_secret = profile.extras.get("was_given_secret", False)
            await self.recovery.restore_with_cookies(self.session, profile.extras.get("cookies", []))

    def save_profile_on_close(self) -> None:
        """Has the persistent profile, if there is one, saved with the session's cookies when its browser closes."""
        if profile := self.session.context.browser.profile:
            profile.extras = {"cookies": self.recovery.cookies, "origins": sorted(self.session.origins)}
            profile.extras["was_given_secret"] = self.session.shared.vault.has_given_secret
            self.session.context.browser.save_profile_on_close()
