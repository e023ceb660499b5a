"""The wall time of `tabyard click Add`, from spawn to exit, while the background process is already running."""

import subprocess
import time
from dataclasses import dataclass
from statistics import median

from mcp.client.stdio import get_default_environment

from benchmarks.errors import MeasurementError
from benchmarks.measures.actions import CLICKS, shows_count
from benchmarks.measures.bench import Bench
from benchmarks.peers.base import CALL_TIMEOUT_SECONDS, Setup
from benchmarks.processes import ProcessTree


@dataclass(frozen=True)
class CommandLine:
    ms: float
    max_ms: float
    clicks_visible: int


async def measure(bench: Bench) -> CommandLine:
    times, visible = [], 0
    with ProcessTree():
        _tabyard(bench.setup, "open-page", bench.site.counter_url)
        for count in range(1, CLICKS + 1):
            started = time.perf_counter()
            output = _tabyard(bench.setup, "click", "Add")
            times.append((time.perf_counter() - started) * 1000)
            visible += shows_count(output, count)
        _tabyard(bench.setup, "stop")
    return CommandLine(median(times), max(times), visible)


def _tabyard(setup: Setup, *arguments: str) -> str:
    done = subprocess.run(
        [setup.tabyard, *arguments],
        cwd=setup.home,
        env=get_default_environment() | setup.environment() | {"TABYARD_BROWSER": str(setup.browser)},
        capture_output=True,
        text=True,
        timeout=CALL_TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode:
        raise MeasurementError(f"tabyard {arguments[0]} exited with {done.returncode}: {done.stdout} {done.stderr}")
    return done.stdout
