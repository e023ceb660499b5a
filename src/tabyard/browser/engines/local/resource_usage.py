"""The memory and CPU use of a browser's processes."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class ResourceUsage(NamedTuple):
    pid: int
    is_page: bool
    # Bytes that are this process's own, without the program files that all share.
    memory: int
    cpu_seconds: float
    main_thread_seconds: float


class ProcessTree:
    """A process and its descendants. Members are remembered, since a parent's death would hide them."""

    def __init__(self, pid: int) -> None:
        self._members: dict[psutil.Process, ResourceUsage | None] = {}
        self._root: psutil.Process | None = None
        with suppress(psutil.NoSuchProcess):
            self._root = psutil.Process(pid)

    def measure(self, look_for_new: bool) -> list[ResourceUsage]:
        """The usage of each member. `look_for_new` is slow, since it reads every process on the machine."""
        members = self._look() if look_for_new else self._members
        self._members = {
            process: last if last and not look_for_new and not _has_run(process, last) else _usage(process, last)
            for process, last in members.items()
        }
        return [usage for usage in self._members.values() if usage]

    def kill(self, pid: int | None = None) -> None:
        """Kill the member with this id, or all members."""
        for process in list(self._members) if pid else {*self._members, *self._look()}:
            if pid in (None, process.pid):
                with suppress(psutil.Error):
                    process.kill()

    def _look(self) -> dict[psutil.Process, ResourceUsage | None]:
        with suppress(psutil.Error):
            if self._root:
                living = [self._root, *self._root.children(recursive=True)]
                return {process: self._members.get(process) for process in living}
        return self._members


def _has_run(process: psutil.Process, last: ResourceUsage) -> bool:
    """Whether the process has used CPU since `last`, or has ended. It cannot have taken memory otherwise."""
    with suppress(psutil.Error):
        return sum(process.cpu_times()[:2]) != last.cpu_seconds
    return True


def _usage(process: psutil.Process, last: ResourceUsage | None) -> ResourceUsage | None:
    with suppress(psutil.Error, OSError), process.oneshot():
        # A page's process starts as a copy of the zygote, and takes its own name a moment later.
        is_page = bool(last and last.is_page) or "--type=renderer" in " ".join(process.cmdline())
        memory = process.memory_info()
        cpu_seconds = sum(process.cpu_times()[:2])
        if last and last.cpu_seconds == cpu_seconds:
            main_seconds = last.main_thread_seconds
        else:
            main_seconds = _main_thread_seconds(process) if is_page else cpu_seconds
        return ResourceUsage(process.pid, is_page, memory.rss - getattr(memory, "shared", 0), cpu_seconds, main_seconds)
    return None


def _main_thread_seconds(process: psutil.Process) -> float:
    """The CPU time of the main thread. Only Linux says which thread that is; elsewhere it is the whole process's."""
    if sys.platform == "linux":
        # psutil would read the file of every thread.
        fields = Path(f"/proc/{process.pid}/task/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return sum(process.cpu_times()[:2])
