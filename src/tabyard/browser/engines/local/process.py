"""The operating-system process of a local browser: starting it, connecting to it and stopping it."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tabyard.browser.cdp.connection import Connection, Transport
from tabyard.browser.cdp.pipe import PipeTransport
from tabyard.browser.engines.local.orphan_cleanup import Reaper
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.local.resource_usage import ProcessTree
from tabyard.browser.engines.sandboxes.base import Sandbox
from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.background_tasks import start_background_task
from tabyard.core.host_patterns import host_and_port
from tabyard.errors import StorageFailed

_C = TypeVar("_C", bound=Connection)

_STOP_TIMEOUT_S = 2
_CLEAN_CLOSE_TIMEOUT_S = 10


class BrowserProcess:
    """One browser process with its sandbox. Stopping it ends its descendants too, and removes its temp dir."""

    pid: int

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.profile: Profile | None = None
        # The profile is saved only if its session ended cleanly, and the browser is still there to write it out.
        self.keeps_profile = False
        # The last lines that the browser wrote to standard error.
        self.stderr_tail: deque[str] = deque(maxlen=20)
        self._process: asyncio.subprocess.Process | None = None
        self._reaper: Reaper | None = None
        self._connection: Connection | None = None
        self._pipe: PipeTransport | None = None
        self._listening: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._ready_line = "DevTools listening on "
        self._stopping: asyncio.Task[None] | None = None

    async def start(self, executable: Path, flags: list[str], by_pipe: bool) -> Connection:
        self._reaper = await Reaper.start(self.sandbox.temp_dir.root)
        flags = [*flags, "--remote-debugging-pipe" if by_pipe else "--remote-debugging-port=0"]
        command = await self.sandbox.wrap(executable, flags, by_pipe)
        transport = await (self._start_with_pipes(command) if by_pipe else self._start_with_port(command))
        self._connection = Connection(transport)
        return self._connection

    async def start_with_socket(
        self, executable: Path, flags: list[str], socket: Path, ready_line: str, connect: Callable[[Transport], _C]
    ) -> _C:
        """Start a browser that listens on a Unix socket, and then writes `ready_line` to standard error."""
        from tabyard.browser.cdp.websocket import WebSocketTransport

        self._reaper = await Reaper.start(self.sandbox.temp_dir.root)
        self._ready_line = ready_line
        await self._spawn(await self.sandbox.wrap(executable, flags, False), subprocess.DEVNULL, subprocess.DEVNULL)
        if not await asyncio.shield(self._listening):
            raise EOFError
        transport = await WebSocketTransport.open("ws://localhost/", unix=True, path=socket)
        self._connection = connection = connect(transport)
        return connection

    async def stop(self) -> None:
        self._stopping = self._stopping or start_background_task(self._stop(), log_failure=False)
        await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        try:
            is_written_out = self.keeps_profile and await self._close_cleanly()
            await self._end_processes()
            if self.profile and is_written_out:
                await asyncio.to_thread(self.profile.save, self.sandbox.temp_dir)
            elif self.keeps_profile:
                raise StorageFailed("the browser did not close in order, so this run's profile was not saved.")
        finally:
            if self.profile:
                self.profile.release()
            await asyncio.to_thread(self.sandbox.temp_dir.remove)
            if self._reaper:
                await self._reaper.dismiss()

    async def _close_cleanly(self) -> bool:
        if not self._connection or not self._process or self._connection.root.closed:
            return False
        self._connection.root.send("Browser.close")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), _CLEAN_CLOSE_TIMEOUT_S)
        return self._process.returncode is not None

    async def _end_processes(self) -> None:
        if self._connection:
            self._connection.close()
        if self._pipe:
            self._pipe.close()
        self.sandbox.close()
        if self._process:
            if sys.platform != "win32":
                # A sandbox that is still starting could fork after its process tree is listed, and leave the group.
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGSTOP)
            self.sandbox.process_tree.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            await asyncio.wait([asyncio.ensure_future(self._process.wait()), self._reading], timeout=_STOP_TIMEOUT_S)
            self._reading.cancel()

    async def _spawn(self, command: list[str], stdin: int, stdout: int) -> None:
        user = self.sandbox.starts_as
        identity: dict[str, Any] = {"user": user.uid, "group": user.gid, "extra_groups": []} if user else {}
        assert self._reaper
        self._process = await asyncio.create_subprocess_exec(
            *self._reaper.wrap_command(command),
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=self.sandbox.environment(),
            cwd=self.sandbox.temp_dir.root.anchor,
            start_new_session=True,
            **identity,
        )
        assert self._process.stderr
        self.pid = self._process.pid
        self.sandbox.process_tree = ProcessTree(self.pid)
        self._reading = start_background_task(self._read_stderr(self._process.stderr))
        self._reaper.watch(self.pid)

    async def _start_with_pipes(self, command: list[str]) -> Transport:
        (their_input, our_output) = os.pipe()
        (our_input, their_output) = os.pipe()
        try:
            self._pipe = await PipeTransport.open(our_input, our_output)
            await self._spawn(command, their_input, their_output)
        finally:
            os.close(their_input)
            os.close(their_output)
        return self._pipe

    async def _start_with_port(self, command: list[str]) -> Transport:
        from tabyard.browser.cdp.websocket import WebSocketTransport

        await self._spawn(command, subprocess.DEVNULL, subprocess.DEVNULL)
        if not (url := await asyncio.shield(self._listening)):
            raise EOFError
        port = host_and_port(url)[1]
        own_ports[port] += 1
        self._reading.add_done_callback(lambda _: own_ports.subtract([port]))
        return await WebSocketTransport.open(url)

    async def _read_stderr(self, stream: asyncio.StreamReader) -> None:
        unfinished = b""
        while chunk := await stream.read(65536):
            *lines, unfinished = (unfinished[-2000:] + chunk).split(b"\n")
            for line in filter(None, (line.decode(errors="replace").strip() for line in lines)):
                message = re.sub(r"^\[[^\]]*\] ", "", line)
                self.stderr_tail.append(f"fatal: {message}" if ":FATAL:" in line else message)
                if self._ready_line in line and not self._listening.done():
                    self._listening.set_result(line.split()[-1])
        if not self._listening.done():
            self._listening.set_result(None)
