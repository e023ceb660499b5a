"""Load the saved pages over and over in one server with default settings, and watch what it holds.

A sample is taken after every 40 loads, once the server is at rest; with 40 pages, the same page is then open each time.
Nothing is closed or collected for it. One run keeps a single session. The other ends its session every five loads.

Counts of descriptors, threads and tasks go up and down with what is in flight. One has grown if its lowest value in the
last fifth of the samples is above its highest in the first fifth.
"""

import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.measures.bench import Bench
from benchmarks.processes import ProcessTree
from benchmarks.waiting import until_quiet
from benchmarks.watched import Watched, watching

SAMPLE_LOADS = 40
CHURN_LOADS = 5
_QUIET_S = 5


@dataclass(frozen=True)
class Sample:
    loads: int
    pss_mib: float
    server_pss_mib: float
    counts: dict[str, int]


@dataclass(frozen=True)
class Soak:
    samples: list[Sample]
    failures: dict[str, str]
    seconds: float

    @property
    def memory_ratio(self) -> float:
        return self.samples[-1].pss_mib / self.samples[0].pss_mib

    def grown(self) -> list[str]:
        fifth = max(len(self.samples) // 5, 1)
        return [
            name
            for name in self.samples[0].counts
            if min(sample.counts[name] for sample in self.samples[-fifth:])
            > max(sample.counts[name] for sample in self.samples[:fifth])
        ]


async def measure(bench: Bench) -> Soak:
    return await _soak(bench, session_loads=bench.load.loads)


async def measure_with_churn(bench: Bench) -> Soak:
    return await _soak(bench, session_loads=CHURN_LOADS)


async def _soak(bench: Bench, session_loads: int) -> Soak:
    samples, failures, started = [], {}, time.monotonic()
    async with watching(bench.setup) as (server, tree):
        for done in range(bench.load.loads):
            number, page = done // session_loads, bench.pages[done % len(bench.pages)]
            if number and not done % session_loads:
                await server.require("close_page", all=True, session=f"s{number - 1}")
            reply = await server.attempt("open_page", url=bench.site.url_of(page), session=f"s{number}")
            loads = done + 1
            if not reply.ok:
                failures[f"load {loads}, {page.stem}"] = reply.text
            if not loads % SAMPLE_LOADS or loads == bench.load.loads:
                samples.append(await _sample(loads, server, tree))
    return Soak(samples, failures, time.monotonic() - started)


async def _sample(loads: int, server: Watched, tree: ProcessTree) -> Sample:
    await until_quiet(tree.visible_cpu_seconds, _QUIET_S)
    processes = descriptors = threads = 0
    for process in tree.living():
        with suppress(psutil.NoSuchProcess):
            descriptors, threads = descriptors + process.num_fds(), threads + process.num_threads()
            processes += 1
    counts = {
        "server descriptors": server.process.num_fds(),
        "server threads": server.process.num_threads(),
        # After the server's counts, since the request takes a descriptor and a thread.
        "asyncio tasks": int(await server.gauge("tabyard_tasks")),
        "tree descriptors": descriptors,
        "tree threads": threads,
        "tree processes": processes,
    }
    return Sample(loads, tree.memory().pss_mib, server.process.memory_full_info().pss / 2**20, counts)
