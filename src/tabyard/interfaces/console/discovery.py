"""How `tabyard console` and `tabyard pair` find the servers that share their data folder."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from tabyard.core.settings import Settings
from tabyard.core.storage.private_files import write_atomically
from tabyard.errors import StorageFailed
from tabyard.runtime.monitor.server_process import is_alive

_VERSION = 1


class RunningServer(NamedTuple):
    # The process's start time, since process ids are reused.
    started: float
    pid: int
    url: str
    has_console: bool
    has_bridge: bool


@contextmanager
def announced(settings: Settings, url: str) -> Iterator[None]:
    """Keeps a file in the data folder that names this server's address, for as long as the block runs."""
    process = psutil.Process()
    path = settings.data_dir / "consoles" / f"{secrets.token_hex(8)}.json"
    running = RunningServer(process.create_time(), process.pid, url, settings.console, settings.browser_tasks)
    try:
        write_atomically(path, json.dumps({"version": _VERSION, "server": running._asdict()}).encode())
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror}. Make room or change --data-dir.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def running_servers(settings: Settings) -> list[RunningServer]:
    """The servers that are running, newest first. The files of killed servers are removed."""
    found = []
    for path in (settings.data_dir / "consoles").glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            running = RunningServer(**json.loads(path.read_bytes())["server"])
            if is_alive(running.pid, running.started):
                found.append(running)
            else:
                path.unlink()
    return sorted(found, reverse=True)
