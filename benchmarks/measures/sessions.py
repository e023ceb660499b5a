"""Memory with ten sessions held at once, each with its own cookie jar and the reference page open and observed.

The sessions are opened one after another, by each server's own means. Their isolation is not tested.
"""

from benchmarks.measures.bench import Bench
from benchmarks.peers.base import SESSIONS
from benchmarks.processes import Memory


async def measure(bench: Bench) -> Memory:
    async with bench.started() as (peer, tree):
        for number in range(SESSIONS):
            await peer.open_session(bench.site.url_of(bench.reference_page), f"s{number}")
        return tree.memory()
