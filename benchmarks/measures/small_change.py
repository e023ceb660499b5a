"""The cost of a click that changes one line, on a small page and on a large one.

Each page is the counter above paragraphs with links, in a fresh server. A click counts only if its reply shows the new
number. CPU time runs from rest to rest, so that work which is put off until after a reply is counted too.
"""

from dataclasses import dataclass

from benchmarks.errors import MeasurementError
from benchmarks.measures.actions import shows_count
from benchmarks.measures.bench import Bench, Cost, Meter
from benchmarks.site import COUNTER, paragraphs
from benchmarks.waiting import until_quiet
from benchmarks.watched import watching

CLICKS = 5
FEW_ELEMENTS = 1000
_QUIET_S = 20


@dataclass(frozen=True)
class SmallChange:
    few: Cost
    many: Cost
    many_elements: int


async def measure(bench: Bench) -> SmallChange:
    elements = bench.load.elements
    return SmallChange(await _cost(bench, FEW_ELEMENTS), await _cost(bench, elements), elements)


async def _cost(bench: Bench, elements: int) -> Cost:
    bench.site.bodies["/long-counter"] = (COUNTER + paragraphs(elements)).encode()
    async with watching(bench.setup, "--timeout=80") as (server, tree):
        await server.open(f"{bench.site.origin}/long-counter")
        button = server.find("button", "Add")
        await until_quiet(tree.visible_cpu_seconds, _QUIET_S)
        meter, cpu_before = Meter(server), tree.cpu_seconds()
        for count in range(1, CLICKS + 1):
            with meter.step():
                await server.click(button, navigates=False)
            if not shows_count(server.view, count):
                raise MeasurementError(f"on {elements:,} elements, click {count} did not show: {server.view}")
        await until_quiet(tree.visible_cpu_seconds, _QUIET_S)
        return meter.cost(tree.cpu_seconds() - cpu_before)
