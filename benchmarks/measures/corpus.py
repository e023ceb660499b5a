"""Open each page of the corpus in one tab, take the server's default observation, and let the page load whole.

A page's time ends with the first view that holds a marker of its main content. A server that answers before that is
asked again, at its own cost. The next page is opened only when every request of this one has been served, those of its
late frames included, so that all servers load the same. The browser is already running, and its cache is empty at
first. Memory is sampled each time that a page has loaded.
"""

import asyncio
import os
import time
from dataclasses import dataclass
from statistics import mean, median

from benchmarks.corpus.check import CheckedPage
from benchmarks.corpus.server import CorpusServer
from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench, Meter
from benchmarks.peers.base import Peer
from benchmarks.waiting import until_quiet

_LOAD_S = 30
_QUIET_S = 5


@dataclass(frozen=True)
class Visit:
    ms: float
    was_early: bool  # the first view lacked the marker
    tokens: int
    cpu_seconds: float
    pss_mib: float
    processes: int


@dataclass(frozen=True)
class Visits:
    pages: dict[str, Visit]
    load_average: float

    @property
    def median_ms(self) -> float:
        return median(visit.ms for visit in self.pages.values())

    @property
    def cpu_seconds(self) -> float:
        return sum(visit.cpu_seconds for visit in self.pages.values())

    @property
    def mean_pss_mib(self) -> float:
        return mean(visit.pss_mib for visit in self.pages.values())

    @property
    def early_views(self) -> int:
        return sum(visit.was_early for visit in self.pages.values())


async def measure(bench: Bench) -> Visits:
    assert bench.corpus, "this part must be marked as needing the corpus"
    server, pages = bench.corpus.server, bench.corpus.pages
    async with bench.started() as (peer, tree):
        await peer.open(bench.site.counter_url)
        await until_quiet(tree.visible_cpu_seconds, _QUIET_S)
        # Only once, since the browser will not ask again for what it has cached.
        server.clear_record()
        meter, were_early, memories, cpu_readings = Meter(peer), [], [], [tree.cpu_seconds()]
        for page in pages.values():
            with meter.step():
                await peer.open(page.url)
                were_early.append(page.marker not in peer.view)
                await _look_until_shown(peer, page)
            await _wait_until_whole(server, page)
            memories.append(tree.memory())
            cpu_readings.append(tree.cpu_seconds())
    visits = {
        name: Visit(
            ms=meter.steps[index].ms,
            was_early=were_early[index],
            tokens=meter.steps[index].tokens,
            cpu_seconds=cpu_readings[index + 1] - cpu_readings[index],
            pss_mib=memories[index].pss_mib,
            processes=memories[index].processes,
        )
        for index, name in enumerate(pages)
    }
    return Visits(visits, os.getloadavg()[0])


async def _look_until_shown(peer: Peer, page: CheckedPage) -> None:
    deadline = time.monotonic() + _LOAD_S
    while page.marker not in peer.view:
        if time.monotonic() > deadline:
            raise MeasurementError(f'no view of {page.url} held "{page.marker}": {peer.view}')
        await peer.look()


async def _wait_until_whole(server: CorpusServer, page: CheckedPage) -> None:
    if missing := await asyncio.to_thread(server.wait_until_served, page.requests, _LOAD_S):
        raise MeasurementError(f"{page.url} did not load {len(missing)} of its URLs, such as {missing[0]}")
    if not_found := server.not_found():
        raise MeasurementError(f"{page.url} asked for {not_found[0]}, which the corpus lacks")
