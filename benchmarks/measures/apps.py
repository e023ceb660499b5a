"""Open the tests' React app again and again. Its one large script builds the whole page."""

import tempfile
from dataclasses import dataclass

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench, Meter
from benchmarks.processes import Memory
from tests.apps import react_app

LOADS = 10


@dataclass(frozen=True)
class Apps:
    ms: float
    cpu_ms: float
    memory: Memory


async def measure(bench: Bench) -> Apps:
    with tempfile.TemporaryDirectory() as folder, react_app.running(folder) as app:
        async with bench.started() as (peer, tree):
            await peer.open(bench.site.counter_url)
            meter, cpu_before = Meter(peer), tree.cpu_seconds()
            for number in range(LOADS):
                with meter.step():
                    await peer.open(f"{app.url}?{number}")
                if "Full name" not in peer.view:
                    raise MeasurementError(f"the app did not show: {peer.view[:300]}")
            cost = meter.cost(tree.cpu_seconds() - cpu_before)
            return Apps(cost.ms, cost.cpu_ms, tree.memory())
