"""The background process's server."""

import asyncio
import logging
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.errors import InvalidSettings, OutcomeUnknown, StorageFailed, TabyardError
from tabyard.interfaces.cli.background import protocol
from tabyard.interfaces.cli.background.run_with_settings import CommandRunner
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.output import CommandOutput, failure, unexpected

_IDLE_WITHOUT_PAGES_S = 5
# How often it checks for what counts as a command: a person at the console, or a transfer that is under way.
_POLL_S = 5
_HANDSHAKE_S = 10
_SHUTDOWN_S = 3
_MAX_REQUEST_BYTES = 8 * 2**20


class BackgroundServer:
    """Listens for commands until it is idle or told to stop."""

    def __init__(self, state: StateFiles, runner: CommandRunner) -> None:
        self._state = state
        self._runner = runner
        self._token = protocol.new_secret()
        self._version = protocol.installed_version()
        self._listener: asyncio.Server | None = None
        self._is_on_port: bool | None = None
        self._connections = BackgroundTasks()
        self._calls = BackgroundTasks()
        self._last_command = time.monotonic()
        self._stopping = False
        self._changed = asyncio.Event()
        self._stopped = asyncio.Event()

    async def serve(self, on_ready: Callable[[], None]) -> None:
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self._stop)
        try:
            await self._runner.resume(self._state)
            await self._listen()
            on_ready()
            await self._until_done()
        finally:
            await self._shut_down()

    def _stop(self) -> None:
        self._stopping = True
        self._changed.set()

    async def _until_done(self) -> None:
        while not self._stopping:
            if self._runner.is_held or self._runner.is_watched or self._runner.is_transferring:
                self._last_command = time.monotonic()
            idle = self._runner.settings.background_idle
            if not self._runner.is_in_use:
                idle = min(idle, _IDLE_WITHOUT_PAGES_S)
            # At least a second, or the command that started the process could come too late.
            left = self._last_command + max(idle, 1) - time.monotonic()
            if left <= 0 and not self._connections:
                if await self._park():
                    return
                continue
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), None if self._connections else min(left, _POLL_S))

    async def _park(self) -> bool:
        """Leaves the sessions for the next process. False if this one must stay."""
        last_command = self._last_command
        await self._runner.park()
        if self._connections or self._last_command != last_command or self._stopping:
            return False
        try:
            self._runner.save(self._state)
        except StorageFailed as error:
            logging.warning("the process stays, to keep its sessions: %s", error.message)
            self._last_command = time.monotonic() + self._runner.settings.background_idle
            return False
        return True

    async def _shut_down(self) -> None:
        self._stopping = True
        self._state.unpublish()
        if self._listener:
            self._listener.close()
        self._calls.cancel()
        await self._calls.wait(_SHUTDOWN_S)
        await self._runner.close()
        self._stopped.set()
        await self._connections.wait(_SHUTDOWN_S)

    async def _listen(self) -> None:
        """Starts listening, or moves to another transport if the setting has changed."""
        wanted = self._runner.settings.background_transport
        on_port = wanted == "port" or (wanted == "auto" and sys.platform == "win32")
        if on_port == self._is_on_port or self._stopping:
            return
        self._is_on_port, previous = on_port, self._listener
        try:
            if on_port:
                self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_MAX_REQUEST_BYTES)
            elif sys.platform == "win32":
                raise InvalidSettings("Windows has no Unix sockets for Python. Use --background-transport port.")
            else:
                self._listener = await asyncio.start_unix_server(
                    self._accept, self._state.socket, limit=_MAX_REQUEST_BYTES
                )
        except OSError as error:
            raise InvalidSettings(
                f"the background process cannot listen: {error.strerror}. "
                f"Try --background-transport {'socket' if on_port else 'port'}, or use `tabyard fetch`."
            ) from None
        port = self._listener.sockets[0].getsockname()[1] if on_port else None
        own_ports.update(filter(None, [port]))
        self._state.publish(self._token, port)
        if previous:
            previous.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Counts the connection at once, so that the process never exits as idle during a handshake."""
        connection = self._connections.start(self._serve_connection(reader, writer))
        connection.add_done_callback(lambda _: self._changed.set())

    async def _serve_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # ValueError is how the reader refuses an overlong line.
        with closing(writer), suppress(OSError, ValueError):
            async with asyncio.timeout(_HANDSHAKE_S):
                message = await self._handshake(reader, writer)
            if message.get("stop"):
                self._stop()
                await self._stopped.wait()
                reply = CommandOutput()
            else:
                reply = await self._run_while_awaited(message["request"], reader, writer)
                self._last_command = time.monotonic()
            writer.write(protocol.encode(reply=reply))
            writer.close()
            await asyncio.wait_for(writer.wait_closed(), _HANDSHAKE_S)

    async def _handshake(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> protocol.Message:
        theirs, ours = protocol.decode(await reader.readline()).get("challenge"), protocol.new_secret()
        if self._stopping:
            raise ConnectionError("the client will start another process")
        proof = protocol.proof(self._token, "server", theirs)
        writer.write(protocol.encode(proof=proof, challenge=ours, version=self._version))
        message = protocol.decode(await reader.readline())
        if not protocol.is_proven(message, self._token, "client", ours):
            raise ConnectionError("a stranger called")
        return message

    async def _run_while_awaited(
        self, request: protocol.CommandRequest, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> CommandOutput:
        if self._stopping:
            return failure(
                TabyardError("the background process was stopping, and ran nothing. Try again."), request["argv"]
            )
        call = self._calls.start(self._run(request, writer))
        hangup = asyncio.create_task(_hangup(reader))
        hangup.add_done_callback(lambda _: call.cancel())
        await asyncio.wait([call])
        hangup.cancel()
        if not call.cancelled():
            return call.result()
        cut_short = OutcomeUnknown(
            "the background process was stopped during the command, which may have taken effect. "
            "Start again with open-page, and look before repeating it."
        )
        return failure(cut_short, request["argv"])

    async def _run(self, request: protocol.CommandRequest, writer: asyncio.StreamWriter) -> CommandOutput:
        try:
            text = await self._runner.run(request, lambda seconds: writer.write(protocol.encode(seconds=seconds)))
            await self._listen()
            return CommandOutput(text)
        except TabyardError as error:
            return failure(error, request["argv"])
        except Exception as error:
            logging.exception("%s failed", request["argv"][0])
            return failure(unexpected(error), request["argv"])


async def _hangup(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        await reader.read(1)
