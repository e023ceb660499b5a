"""Where the pages' CPU time goes, and how much of it no server could avoid.

The bare browser has Tabyard's flags, but no sandbox, proxy or page script, and reports no requests. It loads each page
and lays it out, and nothing is read. The server's share is that of Tabyard's own Python process. With no sandbox and no
proxy, Tabyard runs as the peers do.
"""

from dataclasses import dataclass

from benchmarks.measures.bench import Bench
from benchmarks.peers.bare_chromium import bare_tab, load
from benchmarks.peers.base import SESSIONS
from benchmarks.processes import ProcessTree
from benchmarks.watched import Unproxied, Watched, watching
from tabyard.core.settings import MIB, Settings


@dataclass(frozen=True)
class Shares:
    server: float
    browsers: float


@dataclass(frozen=True)
class Floor:
    bare_cpu_seconds: float
    cpu_seconds: dict[str, Shares]  # by engine and guards
    lite_sessions_mib: Shares


async def measure(bench: Bench) -> Floor:
    by_engine = {engine: await _cpu(bench, f"--engine={engine}") for engine in ("chromium", "lite")}
    by_engine["chromium with no sandbox or proxy"] = await _cpu(bench, "--sandbox=none", Unproxied)
    return Floor(await _bare_cpu(bench), by_engine, await _lite_memory(bench))


async def _cpu(bench: Bench, flag: str, kind: type[Watched] = Watched) -> Shares:
    async with watching(bench.setup, flag, kind=kind) as (server, tree):
        await server.open(bench.site.counter_url)
        own_before, all_before = sum(server.process.cpu_times()[:2]), tree.cpu_seconds()
        for page in bench.pages:
            await server.open(bench.site.url_of(page))
        own = sum(server.process.cpu_times()[:2]) - own_before
        return Shares(own, tree.cpu_seconds() - all_before - own)


async def _lite_memory(bench: Bench) -> Shares:
    async with watching(bench.setup, "--engine=lite", f"--max-sessions={SESSIONS}") as (server, tree):
        for number in range(SESSIONS):
            await server.open_session(bench.site.url_of(bench.reference_page), f"s{number}")
        own = server.process.memory_full_info().pss / MIB
        return Shares(own, tree.memory().pss_mib - own)


async def _bare_cpu(bench: Bench) -> float:
    with ProcessTree() as tree:
        async with bare_tab(Settings(browser=str(bench.setup.browser), sandbox="none")) as tab:

            async def lay_out(url: str) -> None:
                await load(tab, url, "Page.loadEventFired")
                await tab.send("Runtime.evaluate", expression="document.documentElement.scrollHeight")

            await lay_out(bench.site.counter_url)
            # With no sandbox, every process stays in sight.
            before = tree.visible_cpu_seconds()
            for page in bench.pages:
                await lay_out(bench.site.url_of(page))
            return tree.visible_cpu_seconds() - before
