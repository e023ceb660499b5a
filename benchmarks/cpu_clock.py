"""The CPU time of every program that this thread starts from now on, and of all that those start.

The kernel discards the times of a PID namespace that ends, so a sandboxed browser that closes would vanish from a sum
over processes. An inherited perf counter keeps them.
"""

import ctypes
import os
import platform
import struct

from benchmarks.errors import MeasurementError

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_SOFTWARE, _TASK_CLOCK = 1, 1
# It is off in this process, which never calls exec. A task clock counts the kernel's time whatever is excluded.
_DISABLED, _INHERIT, _EXCLUDE_KERNEL, _ENABLE_ON_EXEC = 1, 2, 32, 4096
_CLOSE_ON_EXEC = 8


class CpuClock:
    def __init__(self) -> None:
        flags = _DISABLED | _INHERIT | _EXCLUDE_KERNEL | _ENABLE_ON_EXEC
        attributes = struct.pack("IIQ24xQ16x", _SOFTWARE, 64, _TASK_CLOCK, flags)
        arguments = map(ctypes.c_long, (0, -1, -1, _CLOSE_ON_EXEC))
        libc = ctypes.CDLL(None, use_errno=True)
        self._counter = libc.syscall(_PERF_EVENT_OPEN[platform.machine()], attributes, *arguments)
        self._problem = os.strerror(ctypes.get_errno())

    def seconds(self) -> float:
        if self._counter < 0:
            raise MeasurementError(f"no CPU counter: {self._problem}. Run as root, or set perf_event_paranoid to 2")
        return int(struct.unpack("Q", os.read(self._counter, 8))[0]) / 1e9

    def close(self) -> None:
        if self._counter >= 0:
            os.close(self._counter)
