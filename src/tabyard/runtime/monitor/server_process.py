"""Tells whether the server process that wrote a record is still running."""

import socket
from typing import Any

import psutil


def this_process() -> dict[str, Any]:
    """Identifies this process. Process ids are reused, so the start time is included."""
    own = psutil.Process()
    return {"host": socket.gethostname(), "pid": own.pid, "started": own.create_time()}


def is_running(process: dict[str, Any]) -> bool:
    """Whether a process from `this_process` still runs. False for one on another machine."""
    return process["host"] == socket.gethostname() and is_alive(process["pid"], process["started"])


def is_alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        # A change of the clock moves the start time a little.
        return abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
