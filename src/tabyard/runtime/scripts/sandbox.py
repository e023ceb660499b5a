"""A Python sandbox with no files, network or environment: one `monty` process, whose names outlast a script."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import psutil
import pydantic_monty as monty

from tabyard.core.settings import MIB
from tabyard.errors import ScriptError, TabyardError, Timeout, TooLarge, Unsupported
from tabyard.runtime.scripts.printed_output import PrintedOutput

COMPUTE_S = 5
MEMORY_MIB = 128
# Monty checks its clock between operations, so a single long one is ended by killing the process.
KILL_AFTER_S = COMPUTE_S + 1
# The one function through which a script reaches the host.
_HOST_FUNCTION = "_call_host"
# A script that catches this many interruptions will not end.
_MAX_INTERRUPTIONS = 20
# A message can be as large as the sandbox's memory, and masking that would hold up the server.
_MAX_MESSAGE_CHARS = 100_000
_NAMES_ARE_LOST = "The names of earlier scripts are lost."


@dataclass(frozen=True)
class HostCall:
    """The script has called the host, and waits for the answer."""

    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Finished:
    """The script has ended. `value` is that of its last expression."""

    value: Any


@dataclass(frozen=True)
class Raised:
    """The script has ended with an exception. `line` is 0 if it is not known."""

    kind: str
    message: str
    line: int
    has_run: bool = True


Event = HostCall | Sleep | Finished | Raised


class ScriptSandbox:
    """Runs scripts one after another. Each method lets the script compute until its next event.

    A script that passes a limit takes the process with it: the method raises, and `is_closed` is then true.
    """

    def __init__(self, timezone: str | None) -> None:
        self.output = PrintedOutput()
        self.is_closed = False
        # Which of the host's functions have been defined in it.
        self.functions: set[str] = set()
        self._timezone = timezone
        # Monty's own asynchronous API calls back from threads of its own, which can abort Python as it exits.
        self._thread = ThreadPoolExecutor(1, "sandbox")
        self._resources = ExitStack()
        self._session: monty.MontySession | None = None
        self._process: psutil.Process | None = None
        self._suspended: monty.FunctionSnapshot | None = None

    async def start(self, code: str, inputs: dict[str, Any] | None = None) -> Event:
        """Starts a script, with `inputs` as global names. The one before must have ended."""
        return await self._compute(
            lambda: self._open().feed_start(code, inputs=inputs, print_callback=lambda _, text: self.output.add(text))
        )

    async def answer(self, value: Any) -> Event:
        return await self._compute(lambda: self._resume({"return_value": value}))

    async def throw(self, message: str) -> Event:
        """Raises a `RuntimeError` where the script waits."""
        return await self._compute(lambda: self._resume({"exc_type": "RuntimeError", "message": message}))

    async def interrupt(self) -> None:
        """Ends a script that waits, if there is one. Its names last, unless it refuses to end."""
        ends = time.monotonic() + COMPUTE_S
        for _ in range(_MAX_INTERRUPTIONS):
            if not self._suspended or self.is_closed:
                return
            with suppress(TabyardError):
                await self._compute(lambda: self._resume({"exc_type": "KeyboardInterrupt"}), ends)
        self.close()

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        if self._process:
            with suppress(psutil.NoSuchProcess):
                self._process.kill()
        self._thread.submit(self._resources.close)
        self._thread.shutdown(wait=False)

    async def _compute(self, go_on: Callable[[], monty.SyncSnapshot], ends: float = 0) -> Event:
        if self.is_closed:
            raise ScriptError(f"the script's sandbox was closed. {_NAMES_ARE_LOST}")
        ends = ends or time.monotonic() + COMPUTE_S
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._until_event, go_on, ends)
        except BaseException:
            # After a limit or a cancellation, nothing can be said of the state of its memory.
            self.close()
            raise

    def _open(self) -> monty.MontySession:
        if self._session:
            return self._session
        offset = datetime.now().astimezone().utcoffset()
        local_zone = monty.TimeZone(offset_seconds=int(offset.total_seconds()) if offset else 0)
        try:
            pool = self._resources.enter_context(monty.Monty(max_processes=1, request_timeout=KILL_AFTER_S))
        except (OSError, RuntimeError) as error:
            raise Unsupported(f"the script sandbox did not start ({error}). Install pydantic-monty again.") from None
        session = pool.checkout(
            limits={"max_turn_duration_secs": COMPUTE_S, "max_memory": MEMORY_MIB * MIB, "max_suspensions": 2**31},
            os_policy={"sleep": "call_host", "timezone": self._timezone or local_zone},
        )
        self._session = self._resources.enter_context(session)
        self._process = psutil.Process(pid) if (pid := self._session.worker_pid) else None
        return self._session

    def _resume(self, result: monty.ExternalResult) -> monty.SyncSnapshot:
        waiting, self._suspended = self._suspended, None
        assert waiting
        return waiting.resume(result)

    def _until_event(self, go_on: Callable[[], monty.SyncSnapshot], ends: float) -> Event:
        try:
            state = go_on()
            while not isinstance(state, monty.MontyComplete):
                if isinstance(state, monty.FunctionSnapshot) and (event := _event_of(state)):
                    self._suspended = state
                    return event
                # Monty's clock starts again with each of these refusals.
                if time.monotonic() > ends:
                    raise _out_of_time()
                state = _refuse(state)
            return Finished(state.output)
        except monty.MontySyntaxError as error:
            return Raised("SyntaxError", error.display("msg"), _line_of(error.traceback()), has_run=False)
        except monty.MontyRuntimeError as error:
            return _raised(error, is_late=time.monotonic() >= ends)
        except monty.MontyCrashedError as error:
            if error.timed_out:
                raise _out_of_time() from None
            raise ScriptError(f"the script's sandbox died ({error}). {_NAMES_ARE_LOST}") from None


def _event_of(state: monty.FunctionSnapshot) -> HostCall | Sleep | None:
    if state.is_os_function:
        return Sleep(float(state.args[0])) if state.function_name == "time.sleep" else None
    return HostCall(state.args) if state.function_name == _HOST_FUNCTION else None


def _refuse(state: monty.SyncSnapshot) -> monty.SyncSnapshot:
    """Answers a request for a file, a module or an unknown name with the error that Python has for it."""
    if isinstance(state, monty.FutureSnapshot | monty.MontyComplete):
        raise ScriptError(f"a script cannot await. Call each function plainly. {_NAMES_ARE_LOST}")
    return state.resume_auto()


def _raised(error: monty.MontyRuntimeError, is_late: bool) -> Raised:
    exception, frames = error.exception(), error.traceback()
    if isinstance(exception, TimeoutError) and is_late:
        raise _out_of_time()
    if isinstance(exception, MemoryError):
        raise TooLarge(f"the script needed over {MEMORY_MIB} MiB of memory. Keep less. {_NAMES_ARE_LOST}")
    # Syntax that Monty lacks is found before any frame runs.
    has_run = not (frames and frames[0].function_name is None)
    return Raised(type(exception).__name__, error.display("msg")[:_MAX_MESSAGE_CHARS], _line_of(frames), has_run)


def _line_of(frames: list[monty.Frame]) -> int:
    """The innermost line of the running script. Deeper frames may be those of an earlier script's function."""
    return next((frame.line for frame in reversed(frames) if frame.filename == frames[0].filename), 0)


def _out_of_time() -> Timeout:
    return Timeout(f"the script computed for {COMPUTE_S} s with no step. Look for an endless loop. {_NAMES_ARE_LOST}")
