"""Runs a command in this process, with a browser of its own that ends with the command."""

import asyncio
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

import tabyard.tools  # noqa: F401 (registers them)
from tabyard.core.settings import Settings
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.runtime.dispatch.dispatcher import Dispatcher


def run_cancellably(job: Callable[[], Awaitable[CommandOutput]]) -> CommandOutput:
    async def run() -> CommandOutput:
        if (task := asyncio.current_task()) and sys.platform != "win32":
            # The `timeout` program ends a command with SIGTERM, and the browser's profile must not stay behind.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await job()

    try:
        return asyncio.run(run())
    except asyncio.CancelledError:
        return CommandOutput(code=128 + signal.SIGTERM)


def run_with_dispatcher(
    settings: Settings, job: Callable[[Dispatcher], Awaitable[CommandOutput]], stays_warm: bool = False
) -> CommandOutput:
    async def run() -> CommandOutput:
        dispatcher = Dispatcher(settings.model_copy(update={"warm": stays_warm and settings.warm}))
        dispatcher.sessions.serves_one_command = True
        try:
            return await job(dispatcher)
        finally:
            await dispatcher.close()

    return run_cancellably(run)


async def typed_line() -> str:
    """Reads a line, which is empty at the end of the input. It has its own thread, which Ctrl-C need not await."""
    line = Future[bytes]()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            # Unbuffered, since Python cannot exit while a thread holds the lock of sys.stdin.
            with open(0, "rb", buffering=0, closefd=False) as typed:
                line.set_result(typed.readline())
        except OSError:
            line.set_result(b"")

    threading.Thread(target=read, daemon=True).start()
    return (await asyncio.wrap_future(line)).decode(errors="replace")
