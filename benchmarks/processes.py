"""CPU time and memory of everything that a server starts.

The benchmark makes itself a subreaper, so a daemon that detaches stays among its descendants. CPU time is user plus
system time, of the living and of all that have exited. The benchmark's own process, which holds the MCP client and the
web server, is not counted. Memory is PSS: a page that several processes share is split among them.
"""

import ctypes
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.cpu_clock import CpuClock
from benchmarks.errors import MeasurementError

_PR_SET_CHILD_SUBREAPER = 36
_TICKS_S = 0.2


@dataclass(frozen=True)
class Memory:
    pss_mib: float
    anonymous_mib: float  # the part of PSS that no file backs, shared memory included
    processes: int


def become_subreaper() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


class ProcessTree:
    """The descendants of this process that start after the tree is made. Leaving the `with` block ends them."""

    def __init__(self) -> None:
        self._earlier = set(psutil.Process().children())
        self._reaped_earlier = _reaped_seconds()
        self._clock = CpuClock()

    def __enter__(self) -> "ProcessTree":
        return self

    def __exit__(self, *_: object) -> None:
        self._clock.close()
        # A daemon left behind would take CPU from the next server.
        for _attempt in range(5):
            members = self._members()
            for process in members:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            if not members:
                return
            psutil.wait_procs(members, timeout=2)

    def cpu_seconds(self) -> float:
        visible, counted = self.visible_cpu_seconds(), self._clock.seconds()
        # The kernel now and then fails to pass the counter on to a child.
        if counted < 0.8 * visible - _TICKS_S:
            raise MeasurementError(f"the CPU counter has {counted:.1f} s of at least {visible:.1f} s. Run it again")
        return counted

    def visible_cpu_seconds(self) -> float:
        """Needs no privilege, but falls when a sandbox ends. It is enough to tell when things are quiet."""
        while True:
            # A process reaped during the scan moves its time to its parent, so the scan starts again.
            with suppress(psutil.NoSuchProcess):
                members = self._members()
                seconds = sum(sum(process.cpu_times()[:4]) for process in members)
                seconds += _reaped_seconds() - self._reaped_earlier
                if all(process.is_running() for process in members):
                    return seconds

    def memory(self) -> Memory:
        rollups = [rollup for process in self._members() if (rollup := _rollup_kib(process.pid))]
        return Memory(
            pss_mib=sum(rollup["Pss"] for rollup in rollups) / 1024,
            anonymous_mib=sum(rollup["Pss_Anon"] + rollup["Pss_Shmem"] for rollup in rollups) / 1024,
            processes=len(rollups),
        )

    def living(self) -> list[psutil.Process]:
        """Without zombies: the orphans among them wait for this process, where init would have reaped them."""
        living = []
        for process in self._members():
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
        return living

    def _members(self) -> list[psutil.Process]:
        members = []
        for child in set(psutil.Process().children()) - self._earlier:
            with suppress(psutil.NoSuchProcess):
                members += [child, *child.children(recursive=True)]
        return members


def _reaped_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _rollup_kib(pid: int) -> dict[str, int]:
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:]
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name.rstrip(":"): int(size) for name, size, _unit in map(str.split, lines)}
