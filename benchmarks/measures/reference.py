"""Memory with the reference page open, and then the cost of a screenshot of it.

The screenshot is a JPEG of the viewport where the server offers one.
"""

from dataclasses import dataclass

from mcp.types import ImageContent

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench, Cost, Meter
from benchmarks.processes import Memory

SCREENSHOTS = 5


@dataclass(frozen=True)
class Reference:
    memory: Memory
    screenshot: Cost


async def measure(bench: Bench) -> Reference:
    async with bench.started() as (peer, tree):
        await peer.open(bench.site.url_of(bench.reference_page))
        memory = tree.memory()
        meter, cpu_before = Meter(peer), tree.cpu_seconds()
        for _ in range(SCREENSHOTS):
            with meter.step():
                result = await peer.screenshot()
            if not any(isinstance(part, ImageContent) for part in result.content):
                raise MeasurementError("the screenshot's reply holds no image")
        return Reference(memory, meter.cost(tree.cpu_seconds() - cpu_before))
