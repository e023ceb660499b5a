"""Admits clients of the DevTools protocol as sessions of their callers, and gives each a browser."""

import asyncio
import logging
import secrets
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.core import deadline
from tabyard.core.background_tasks import start_background_task
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal
from tabyard.errors import Blocked, BrowserUnavailable, InvalidSettings, ShuttingDown, TooManySessions
from tabyard.runtime.devtools.browsers import DevToolsBrowser, DevToolsBrowsers
from tabyard.runtime.devtools.confinement import approval_refusal, confined_settings
from tabyard.runtime.devtools.connection import DevToolsConnection
from tabyard.runtime.devtools.connection_log import ConnectionLog
from tabyard.runtime.devtools.saved_login import apply_login, read_login
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.instrumentation import CallRecord, observe
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.pool.watchdog import ROUND_S

_UNWINDING_S = 5
_STOPPING = "the server is stopping. Connect again once it is back."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BrowserRequest:
    """Who asks for a browser, and how it is to start."""

    caller: str
    # The name of a saved login, if any.
    login: str = ""
    # Whether trackers are blocked; None for the server's setting.
    privacy: bool | None = None
    # The client's User-Agent, for the audit log.
    client: str = ""


class DevToolsService:
    """All connections of one server."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        # What `Browser.getVersion` gives.
        self.version: Json = {}
        self._dispatcher = dispatcher
        self._settings = confined_settings(dispatcher.settings, sys.platform)
        self._browsers = DevToolsBrowsers(self._settings, dispatcher.sessions)
        self._connections: dict[DevToolsConnection, ConnectionLog] = {}
        self._connection_closed = Signal()
        self._maintenance: asyncio.Task[None] | None = None
        self._is_draining = False

    async def start(self) -> None:
        """Starts the first browser, so that a sandbox that does not work stops the server's start."""
        try:
            self.version = (await self._browsers.ready_spare()).browser.version
        except BrowserUnavailable as error:
            tier = self._settings.sandbox
            raise InvalidSettings(f"--cdp needs a browser in the {tier} sandbox, but {error.message}") from None
        if refusal := approval_refusal(self._settings):
            logger.warning("every DevTools client will be refused", extra={"reason": refusal})
        self._maintenance = start_background_task(self._maintain())

    @asynccontextmanager
    async def connect(self, request: BrowserRequest) -> AsyncIterator[DevToolsConnection]:
        """Gives the caller a browser, which ends with the block. Raises a `TabyardError` if it gets none."""
        account = self._dispatcher.accounts.of(request.caller)
        name = f"cdp-{secrets.token_hex(4)}"
        log = ConnectionLog(self._dispatcher, account, name)
        on_end = partial(log.attempt_ended, login=request.login, client=request.client)
        async with AsyncExitStack() as held:
            with observe("cdp_connect", request.caller, CallRecord(name), False, on_end):
                self._admit(request, account)
                log.was_admitted = True
                trackers = Trackers(self._settings.data_dir)
                async with deadline.limit(self._settings.timeout):
                    served = await self._take_browser(request, account, name, held)
                self._refuse_if_draining()
            gate = ConnectionGate(account.policy, trackers, served.route.dialer, served.pages)
            gate.blocks_trackers = self._settings.privacy if request.privacy is None else request.privacy
            connection = DevToolsConnection(self._settings, account, served, gate)
            self._connections[connection] = log
            log.show_in_console(served.pages)
            served.pages.on_navigation, served.pages.on_refusal = log.page_loaded, log.page_refused
            try:
                await self._dispatcher.audit.flush()
                yield connection
            finally:
                connection.end(None)
                del self._connections[connection]
                log.hosts_refused(connection.take_refusals())
                log.closed(connection.ended.result(), served.route.bytes_transferred)
                self._connection_closed.notify()

    async def drain(self, seconds: float) -> None:
        """Refuses new connections, gives the open ones this long to finish, and then ends them."""
        self._is_draining = True
        # The server's start may still be waiting for it, as for a download.
        self._browsers.drop_spare()
        await self._until_none_is_open(seconds)
        for connection in self._connections:
            connection.end(ShuttingDown(_STOPPING))
        await self._until_none_is_open(_UNWINDING_S)

    async def close(self) -> None:
        if self._maintenance:
            self._maintenance.cancel()
        await self.drain(0)
        await self._browsers.close()

    def _admit(self, request: BrowserRequest, account: Account) -> None:
        if refusal := approval_refusal(self._settings):
            raise Blocked(refusal)
        if request.privacy is False and self._settings.privacy and self._settings.privacy_locked:
            raise Blocked("privacy mode is locked on (--privacy-locked). Leave out privacy=off.")
        self._refuse_if_draining()
        self._dispatcher.audit.refuse_if_broken()
        account.admit_call()

    def _refuse_if_draining(self) -> None:
        if self._is_draining:
            raise ShuttingDown(_STOPPING)

    async def _take_browser(
        self, request: BrowserRequest, account: Account, name: str, held: AsyncExitStack
    ) -> DevToolsBrowser:
        """Takes a place among the sessions and a browser. `held` gives both back."""
        sessions, caller = self._dispatcher.sessions, request.caller
        login = await read_login(account, request.login) if request.login else None
        try:
            await sessions.admission.enter(caller)
        except TooManySessions as error:
            error.message += ", or close a connection or session of yours."
            raise
        held.callback(sessions.admission.leave, caller)
        sessions.devtools_sessions.add((caller, name))
        held.callback(sessions.devtools_sessions.remove, (caller, name))
        async with deadline.waiting_for("the browser to start", "Connect again, or run `tabyard doctor`."):
            served = await self._browsers.take()
        held.callback(self._browsers.discard, served)
        if login:
            async with deadline.waiting_for("the browser to take the login", "Connect again."):
                await apply_login(login, served)
        return served

    async def _until_none_is_open(self, seconds: float) -> None:
        await self._connection_closed.until(lambda: not self._connections, time.monotonic() + seconds)

    async def _maintain(self) -> None:
        while True:
            await asyncio.sleep(ROUND_S)
            for connection, log in self._connections.items():
                connection.enforce_limits()
                log.hosts_refused(connection.take_refusals())
            may_grow = self._dispatcher.sessions.admission.has_room and not self._is_draining
            self._browsers.maintain(bool(self._connections), may_grow)


@asynccontextmanager
async def running_devtools_service(dispatcher: Dispatcher) -> AsyncIterator[DevToolsService]:
    service = DevToolsService(dispatcher)
    dispatcher.other_drains.append(service.drain)
    try:
        await service.start()
        yield service
    finally:
        await service.close()
