"""The share of a core that ten open sessions take while nothing is asked of them and their pages do nothing.

It is read over several periods in a row, starting once the server is quiet.
"""

import asyncio
import time

from benchmarks.measures.bench import Bench
from benchmarks.peers.base import SESSIONS
from benchmarks.waiting import until_quiet

PERIODS = 3
_QUIET_S = 10


async def measure(bench: Bench) -> list[float]:
    async with bench.started() as (peer, tree):
        for number in range(SESSIONS):
            await peer.open_session(bench.site.form_url, f"s{number}")
        await until_quiet(tree.visible_cpu_seconds, _QUIET_S)
        shares = []
        for _ in range(PERIODS):
            cpu_before, started = tree.cpu_seconds(), time.monotonic()
            await asyncio.sleep(bench.load.idle_seconds)
            shares.append((tree.cpu_seconds() - cpu_before) / (time.monotonic() - started))
        return shares
