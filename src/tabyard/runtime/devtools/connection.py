"""One client's connection to its browser: the messages between them, and the limits that end it."""

import asyncio
import time
from collections import deque

from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.core import telemetry
from tabyard.core.settings import MIB, Settings
from tabyard.errors import Crashed, Expired, OverBudget, TabyardError, TooLarge
from tabyard.runtime.devtools.browsers import DevToolsBrowser
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.expiry_messages import reason_for_expiry

_MAX_UNREAD_MIB = 256
_CLOSE_COMMAND = '"Browser.close"'
_MAX_CLOSE_COMMAND_CHARS = 200


class DevToolsConnection:
    """Carries messages between a client and its browser, unchanged, and charges the client's caller for it."""

    def __init__(self, settings: Settings, account: Account, served: DevToolsBrowser, gate: ConnectionGate) -> None:
        # Done once the connection must end. Its result is the reason, or None if the client asked for that.
        self.ended: asyncio.Future[TabyardError | None] = asyncio.get_running_loop().create_future()
        self._gate = served.route.gate = gate
        served.route.meter = account.add_bytes
        self._settings, self._account, self._browser = settings, account, served.browser
        self._opened_at = self._last_used = self._billed_at = time.monotonic()
        self._unread: deque[bytes] = deque()
        self._unread_bytes = 0
        self._has_news = asyncio.Event()
        self._was_asked_to_close = False
        self._browser.connection.guest = self._queue_for_client
        self._browser.root.on_close(self._browser_ended)
        if not self._browser.alive:
            self._browser_ended()

    def send(self, message: str) -> None:
        """Passes one of the client's messages to the browser."""
        self._last_used = time.monotonic()
        # Only to tell the browser's exit from a crash.
        self._was_asked_to_close |= len(message) < _MAX_CLOSE_COMMAND_CHARS and _CLOSE_COMMAND in message
        self._browser.connection.write_for_guest(message.encode())

    async def receive(self) -> str | None:
        """The browser's next message, or None after the last one of a connection that has ended."""
        while not self._unread:
            if self.ended.done():
                return None
            self._has_news.clear()
            await self._has_news.wait()
        message = self._unread.popleft()
        self._unread_bytes -= len(message)
        return message.decode(errors="replace")

    def end(self, reason: TabyardError | None) -> None:
        """Ends the connection. Only the first reason counts."""
        if not self.ended.done():
            self.ended.set_result(reason)
            self._has_news.set()
            self._bill()

    def take_refusals(self) -> list[str]:
        """Each "host:port" that the network policy has refused since this was last asked."""
        refusals = list(self._gate.unlogged_refusals)
        self._gate.unlogged_refusals.clear()
        return refusals

    def enforce_limits(self) -> None:
        if self.ended.done():
            return
        self._bill()
        try:
            self._account.check_time_and_traffic()
        except OverBudget as error:
            self.end(error)
            return
        now = time.monotonic()
        is_idle = 0 < self._settings.session_idle < now - self._last_used
        if reason := reason_for_expiry(self._settings, is_idle, now - self._opened_at):
            telemetry.EXPIRED.inc()
            self.end(Expired(f"the connection expired {reason}. Connect again."))

    def _bill(self) -> None:
        before, self._billed_at = self._billed_at, time.monotonic()
        self._account.add_seconds(self._billed_at - before)

    def _queue_for_client(self, message: bytes) -> None:
        if self.ended.done():
            return
        if self._unread_bytes > _MAX_UNREAD_MIB * MIB:
            self._unread.clear()
            self.end(TooLarge(f"over {_MAX_UNREAD_MIB} MiB of messages were not read. Read them as they come."))
            return
        self._unread.append(message)
        self._unread_bytes += len(message)
        self._has_news.set()

    def _browser_ended(self) -> None:
        if self._was_asked_to_close or self.ended.done():
            self.end(None)
            return
        is_hung = self._browser.is_hung
        telemetry.count_crash("browser_hang" if is_hung else "browser_crash")
        self.end(Crashed(f"the browser {'hung' if is_hung else 'died'}. Connect again."))
