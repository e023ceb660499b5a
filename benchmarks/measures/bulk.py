"""Pages a second with `read_pages` on each engine. All are on one host here, so its politeness is lifted."""

import time
from dataclasses import dataclass

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench
from benchmarks.processes import ProcessTree
from benchmarks.watched import Watched

_AT_ONCE = 20


@dataclass(frozen=True)
class Batch:
    pages_a_second: float
    cpu_seconds: float


async def measure(bench: Bench) -> dict[str, Batch]:
    return {engine: await _read_all(bench, engine) for engine in ("chromium", "lite", "auto")}


async def _read_all(bench: Bench, engine: str) -> Batch:
    urls = [bench.site.url_of(page) for page in bench.pages]
    flags = (f"--engine={engine}", "--tools=+site", "--host-delay=0", "--timeout=120")
    with ProcessTree() as tree:
        async with Watched(bench.setup, flags).running() as server:
            await server.require("read_pages", urls=[bench.site.counter_url])
            cpu_before, began = tree.cpu_seconds(), time.perf_counter()
            for first in range(0, len(urls), _AT_ONCE):
                asked = urls[first : first + _AT_ONCE]
                reply = await server.require("read_pages", urls=asked, max_tokens=20_000)
                if reply.text.count("<untrusted>") != len(asked):
                    raise MeasurementError(f"on {engine}, a page was not read: {reply.text[:2000]}")
            return Batch(len(urls) / (time.perf_counter() - began), tree.cpu_seconds() - cpu_before)
