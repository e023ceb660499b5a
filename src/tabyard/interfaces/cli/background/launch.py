"""Starts the background process."""

import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from tabyard.errors import Crashed, Timeout
from tabyard.interfaces.cli.background import protocol
from tabyard.interfaces.cli.background.state_files import StateFiles, lock
from tabyard.interfaces.cli.output import CommandOutput

_T = TypeVar("_T")
_START_S = 40
_LOCK_S = 30
if sys.platform == "win32":
    DETACHED = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
else:
    DETACHED = 0


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("ab") as file:
        if not _within(_LOCK_S, lambda: lock(file, wait=True)):
            raise Timeout(f"another Tabyard process has not let go of {path}. Try again, or end that process.")
        yield


def start(state: StateFiles, request: protocol.CommandRequest) -> CommandOutput | None:
    """Starts the process with the request's settings, without running the request. Returns its error, if any."""
    state.unpublish()
    with state.log.open("wb") as log:
        process = subprocess.Popen(
            # With -P, a file in the working directory cannot pass for a module.
            [sys.executable, "-P", "-m", "tabyard.interfaces.cli.background"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            creationflags=DETACHED,
        )

    def converse() -> protocol.Message | None:
        assert process.stdin and process.stdout
        with suppress(OSError), process.stdin, process.stdout:
            # Not as arguments, which other users could read for as long as the process lives.
            process.stdin.write(protocol.encode(**request))
            process.stdin.flush()
            return protocol.decode(process.stdout.readline())
        return None

    answer = _within(_START_S, converse)
    if answer is None:
        process.kill()
        raise Crashed(f"the background process did not start. See {state.log}, or run `tabyard doctor`.")
    return CommandOutput(*answer["reply"]) if "reply" in answer else None


def _within(seconds: float, blocking: Callable[[], _T]) -> _T | None:
    """Runs a blocking function; None on a timeout. Neither file locks nor, on Windows, pipes take one."""
    results: list[_T] = []
    thread = threading.Thread(target=lambda: results.append(blocking()), daemon=True)
    thread.start()
    thread.join(seconds)
    return results[0] if results else None
