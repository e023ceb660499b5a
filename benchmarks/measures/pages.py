"""Open each saved page in one tab and take the server's default observation.

The browser is already running, so its launch is not counted. CPU time runs from before the first page to after the
last. The pages' outside styles, scripts and images do not load: this measures views, not the behaviour of apps.
"""

import os
from dataclasses import dataclass

from mcp import MCPError

from benchmarks.errors import MeasurementError, describe
from benchmarks.measures.bench import Bench, Meter
from benchmarks.processes import Memory


@dataclass(frozen=True)
class Pages:
    tokens: dict[str, int]
    ms: dict[str, float]
    failures: dict[str, str]
    cpu_seconds: float
    memory: Memory
    load_average: float


async def measure(bench: Bench) -> Pages:
    async with bench.started() as (peer, tree):
        await peer.open(bench.site.counter_url)
        meter, steps, failures, cpu_before = Meter(peer), {}, {}, tree.cpu_seconds()
        for page in bench.pages:
            try:
                with meter.step():
                    await peer.open(bench.site.url_of(page))
                steps[page.stem] = meter.steps[-1]
            except (MeasurementError, MCPError) as error:
                failures[page.stem] = describe(error)
        cpu_seconds, memory = tree.cpu_seconds() - cpu_before, tree.memory()
    if not steps:
        raise MeasurementError(f"no page opened: {failures}")
    return Pages(
        tokens={name: step.tokens for name, step in steps.items()},
        ms={name: step.ms for name, step in steps.items()},
        failures=failures,
        cpu_seconds=cpu_seconds,
        memory=memory,
        load_average=os.getloadavg()[0],
    )
