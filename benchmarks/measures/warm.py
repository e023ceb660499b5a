"""A new session's first view from a warm pool, against the same page opened again in a tab that is in use.

The two alternate. Before each, the pool must hold a spare session and the server must be at rest, and the rest of the
machine gets a moment to be so too. The figure is the median of the rounds' ratios. One round comes first and is not
counted, so that neither side pays for the browser's first page.
"""

from dataclasses import dataclass
from statistics import median

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench
from benchmarks.processes import ProcessTree
from benchmarks.waiting import machine_cpu_seconds, until, until_quiet
from benchmarks.watched import Watched, watching

ROUNDS = 15
_READY_S = 30
_MACHINE_QUIET_S = 1


@dataclass(frozen=True)
class Warm:
    new_ms: list[float]
    reused_ms: list[float]
    noisy_views: int  # those that began while the machine was busy with something else

    @property
    def ratio(self) -> float:
        return median(new / reused for new, reused in zip(self.new_ms, self.reused_ms, strict=True))


async def measure_small_page(bench: Bench) -> Warm:
    return await _compare(bench, bench.site.counter_url)


async def measure_reference_page(bench: Bench) -> Warm:
    return await _compare(bench, bench.site.url_of(bench.reference_page))


async def _compare(bench: Bench, url: str) -> Warm:
    new, reused, noisy = [], [], []
    async with watching(bench.setup) as (server, tree):
        for number in range(1 + ROUNDS):
            for session, times in (("reused", reused), (f"new{number}", new)):
                await _until_warm(server, tree)
                noisy.append(not await until_quiet(machine_cpu_seconds, _MACHINE_QUIET_S))
                times.append((await server.require("open_page", url=url, session=session)).seconds * 1000)
            await server.require("close_page", session=f"new{number}")
    return Warm(new[1:], reused[1:], sum(noisy[2:]))


async def _until_warm(server: Watched, tree: ProcessTree) -> None:
    async def is_warm() -> bool:
        return await until_quiet(tree.visible_cpu_seconds, 0) and await server.gauge("tabyard_spare_sessions") == 1

    if not await until(is_warm, _READY_S):
        raise MeasurementError(f"the server was not at rest with a spare session within {_READY_S} s")
