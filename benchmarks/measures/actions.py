"""The cost of an action together with the observation of its result.

A click raises a counter, and is visible if the observation shows the new count. The form has six text fields, and is
checked against what the web server received.
"""

import os
import re
from dataclasses import dataclass

from benchmarks.measures.bench import Bench, Cost, Meter
from benchmarks.peers.base import Field, Peer
from benchmarks.processes import ProcessTree
from benchmarks.site import FORM_LABELS, Site

CLICKS = 20
FORMS = 3


@dataclass(frozen=True)
class Actions:
    click: Cost
    clicks_visible: int
    form: Cost
    forms_received: int
    load_average: float


def shows_count(text: str, count: int) -> bool:
    return bool(re.search(rf"Count is {count}\b", text))


async def measure(bench: Bench) -> Actions:
    async with bench.started() as (peer, tree):
        click, visible = await _clicks(peer, tree, bench.site)
        form, received = await _forms(peer, tree, bench.site)
        return Actions(click, visible, form, received, os.getloadavg()[0])


async def _clicks(peer: Peer, tree: ProcessTree, site: Site) -> tuple[Cost, int]:
    await peer.open(site.counter_url)
    button = peer.find("button", "Add")
    meter, visible, cpu_before = Meter(peer), 0, tree.cpu_seconds()
    for count in range(1, CLICKS + 1):
        with meter.step():
            await peer.click(button, navigates=False)
        visible += shows_count(peer.view, count)
    return meter.cost(tree.cpu_seconds() - cpu_before), visible


async def _forms(peer: Peer, tree: ProcessTree, site: Site) -> tuple[Cost, int]:
    values = dict(zip(FORM_LABELS, ("Ada", "Lovelace", "ada@example.test", "12 Mill Lane", "Bath", "BA1"), strict=True))
    meter, received, cpu_seconds = Meter(peer), 0, 0.0
    for _ in range(FORMS):
        await peer.open(site.form_url)
        site.submissions.clear()
        cpu_before = tree.cpu_seconds()
        with meter.step():
            await peer.submit([Field(label, value) for label, value in values.items()], "Send")
        cpu_seconds += tree.cpu_seconds() - cpu_before
        received += site.submissions == [values]
    return meter.cost(cpu_seconds), received
