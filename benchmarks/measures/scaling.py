"""python -m benchmarks.scaling: whether ten times the sessions, or the elements, cost ten times as much."""

import asyncio
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import isolation
from benchmarks.peers.base import Setup
from benchmarks.processes import become_subreaper
from benchmarks.watched import watching
from tabyard.engines.discovery import find_browser
from tabyard.settings import Settings
from tests.support.agent import TABYARD
from tests.support.site import Site


async def _cost(urls):
    """Seconds and MiB, beyond those of a fresh server that shows one small page."""
    with tempfile.TemporaryDirectory() as home:
        setup = Setup(Path(shutil.which(find_browser(Settings()))), Path(TABYARD), Path(home))
        async with watching(setup, "--max-sessions=101", "--timeout=120") as (server, tree):
            assert (await server.attempt("open_page", url=urls[0], session="first")).ok
            before, began = tree.memory().pss_mib, time.monotonic()
            opening = (server.attempt("open_page", url=url, session=f"s{n}") for n, url in enumerate(urls[1:]))
            assert all(reply.ok for reply in await asyncio.gather(*opening))
            return time.monotonic() - began, tree.memory().pss_mib - before


async def _measure():
    with Site() as site:
        small = site.page("<h1>Small</h1>")

        def page_of(elements):
            return site.page("".join(f"<p>Item {n} <a href=/{n}>open</a></p>" for n in range(elements // 2)))

        for name, few, many in (
            ("10 to 100 sessions", [small] * 10, [small] * 100),
            ("10,000 to 100,000 elements", [page_of(10_000)], [page_of(100_000)]),
        ):
            (seconds, mib), (more_seconds, more_mib) = await _cost([small, *few]), await _cost([small, *many])
            print(f"{name}: {seconds:.1f} s to {more_seconds:.1f} s ({more_seconds / seconds:.1f} times),", end=" ")
            print(f"{mib:.0f} MiB to {more_mib:.0f} MiB ({more_mib / mib:.1f} times)")


if __name__ == "__main__":
    if not isolation.has_reexecuted():
        isolation.reexecute(sys.argv[1:], "benchmarks.scaling")
    become_subreaper()
    asyncio.run(_measure())
