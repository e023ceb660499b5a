"""The time from a browser's kill to a logged-in reply, with no other fault and no other work.

The sessions are logged in to the chaos run's site, and at rest. The fullest browser is killed, and each session at once
takes a snapshot. That is done with one session, and with all of the chaos run's, which then queue for the cores.
"""

import asyncio
import time
from dataclasses import dataclass

from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.stage import staged
from benchmarks.chaos.visitor import Visitor
from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench
from benchmarks.waiting import until_quiet

KILLS = 5
_QUIET_S = 10


@dataclass(frozen=True)
class Recovery:
    """For each kill, the seconds of each session that was on the browser."""

    alone: list[list[float]]
    together: list[list[float]]


async def measure(bench: Bench) -> Recovery:
    return Recovery(await _kills(bench, 1), await _kills(bench, bench.load.sessions))


async def _kills(bench: Bench, sessions: int) -> list[list[float]]:
    ledger, recoveries = Ledger(), []
    async with staged(bench.setup, ledger, sessions, bench.load.seed) as stage:
        for _ in range(KILLS):
            # A new page: one that answered the login's POST would not be loaded again.
            await stage.settle()
            await until_quiet(stage.tree.visible_cpu_seconds, _QUIET_S)
            victim = max(stage.server.browsers(), key=lambda browser: len(browser.children(recursive=True)))
            kill = time.monotonic()
            victim.kill()
            await asyncio.gather(*(_come_back(visitor) for visitor in stage.visitors))
            if not (seconds := stage.recoveries(kill)):
                raise MeasurementError("no session was told that its browser had died")
            recoveries.append(seconds)
    for check, found in ledger.breaches.items():
        if found:
            raise MeasurementError(f"{check}: {found[0]}")
    return recoveries


async def _come_back(visitor: Visitor) -> None:
    await visitor.look()
    if not visitor.seen[-1].is_logged_in:
        await visitor.settle()
