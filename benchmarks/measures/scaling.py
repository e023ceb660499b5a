"""Whether ten times the sessions, or the elements, cost ten times as much.

Each size has a fresh server that already shows one small page, and only what comes on top of that is counted. The
sessions are opened at once, on a small page. The elements are one page of paragraphs, each with a link.
"""

import asyncio
import time
from dataclasses import dataclass

from benchmarks.measures.bench import Bench
from benchmarks.site import paragraphs
from benchmarks.watched import watching


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float


@dataclass(frozen=True)
class Growth:
    few: Cost
    many: Cost


async def measure_sessions(bench: Bench) -> Growth:
    return Growth(*[await _cost(bench, [bench.site.counter_url] * sessions) for sessions in (10, 100)])


async def measure_elements(bench: Bench) -> Growth:
    costs = []
    for elements in (10_000, 100_000):
        bench.site.bodies["/items"] = f"<!doctype html><title>Items</title>{paragraphs(elements)}".encode()
        costs.append(await _cost(bench, [f"{bench.site.origin}/items"]))
    return Growth(*costs)


async def _cost(bench: Bench, urls: list[str]) -> Cost:
    async with watching(bench.setup, f"--max-sessions={len(urls) + 1}", "--timeout=80") as (server, tree):
        await server.open(bench.site.counter_url)
        before, began = tree.memory().pss_mib, time.monotonic()
        await asyncio.gather(*(server.require("open_page", url=url, session=f"s{n}") for n, url in enumerate(urls)))
        return Cost(time.monotonic() - began, tree.memory().pss_mib - before)
