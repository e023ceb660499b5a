"""Bounded waits for what gives no event to an outsider: metrics, process tables and CPU time."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import psutil

_POLL_S = 0.1
_QUIET_WINDOW_S = 0.25
_QUIET_CORES = 0.15  # an idle server's watchdog and a few ticks of rounding


async def until(condition: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    ends = time.monotonic() + seconds
    while not await condition():
        if time.monotonic() > ends:
            return False
        await asyncio.sleep(_POLL_S)
    return True


async def until_quiet(cpu_seconds: Callable[[], float], seconds: float) -> bool:
    async def is_quiet() -> bool:
        before = cpu_seconds()
        await asyncio.sleep(_QUIET_WINDOW_S)
        return abs(cpu_seconds() - before) <= _QUIET_CORES * _QUIET_WINDOW_S

    return await until(is_quiet, seconds)


def machine_cpu_seconds() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system)
