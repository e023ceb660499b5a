"""A server with logged-in visitors, and the checks for what it leaves behind."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.chaos import leftovers
from benchmarks.chaos.ledger import Check, Ledger
from benchmarks.chaos.pages import PAGE_MEMORY_MIB
from benchmarks.chaos.site import CountingSite
from benchmarks.chaos.visitor import Visitor
from benchmarks.chaos.witness import TIMEOUT_S
from benchmarks.peers.base import Setup
from benchmarks.processes import ProcessTree
from benchmarks.watched import Watched


@dataclass(frozen=True)
class Stage:
    server: Watched
    tree: ProcessTree
    visitors: list[Visitor]
    replied: asyncio.Event

    @property
    def calls(self) -> int:
        return sum(len(visitor.seen) for visitor in self.visitors)

    async def until(self, condition: Callable[[], bool], seconds: float) -> None:
        """For a condition that only a reply can change."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self.replied.clear()
                    await self.replied.wait()

    async def settle(self) -> None:
        await asyncio.gather(*(visitor.settle() for visitor in self.visitors))

    def recoveries(self, kill: float) -> list[float]:
        return [seconds for visitor in self.visitors if (seconds := visitor.recovery_from(kill)) is not None]


@asynccontextmanager
async def staged(setup: Setup, ledger: Ledger, sessions: int, seed: int) -> AsyncIterator[Stage]:
    flags = [f"--max-sessions={sessions}", f"--timeout={TIMEOUT_S}", f"--page-memory={PAGE_MEMORY_MIB}"]
    # The tree and the folder are cleared only after the last check.
    with tempfile.TemporaryDirectory(prefix="c") as name, ProcessTree() as tree, CountingSite(ledger) as site:
        folder, replied = Path(name), asyncio.Event()
        folder.chmod(0o711)  # or a browser that runs as another user would get its profile in /tmp
        async with Watched(replace(setup, temporary=folder), flags).running() as server:
            visitors = [Visitor(number, seed, server, site.origin, ledger, replied) for number in range(sessions)]
            stage = Stage(server, tree, visitors, replied)
            await stage.settle()
            yield stage
            await stage.settle()
            for stray in await leftovers.lasting(lambda: leftovers.while_running(server, tree, folder, sessions)):
                ledger.breach(Check.STRAY, stray)
        for left in await leftovers.lasting(lambda: leftovers.after_exit(tree, folder)):
            ledger.breach(Check.LEFT, left)
    ledger.check_writes()
