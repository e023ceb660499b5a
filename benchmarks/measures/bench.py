"""What a measurement works with: one server to start, the site, and a meter."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from benchmarks.corpus.check import Corpus
from benchmarks.peers.base import Peer, Setup
from benchmarks.processes import ProcessTree
from benchmarks.site import Site
from tests.support.tokens import count_tokens


@dataclass(frozen=True)
class Load:
    """The sizes of the long parts. The targets are set for the defaults."""

    seed: int = 1
    sessions: int = 20
    calls: int = 5000
    loads: int = 1000
    elements: int = 100_000
    idle_seconds: int = 10


@dataclass(frozen=True)
class Bench:
    peer: type[Peer]
    setup: Setup
    site: Site
    pages: list[Path]
    load: Load
    reference: Path | None
    corpus: Corpus | None

    @property
    def reference_page(self) -> Path:
        """Large but typical, for memory and screenshots."""
        assert self.reference, "this part must be marked as needing pages"
        return self.reference

    @asynccontextmanager
    async def started(self) -> AsyncIterator[tuple[Peer, ProcessTree]]:
        with ProcessTree() as tree:
            async with self.peer(self.setup).running() as peer:
                yield peer, tree


@dataclass(frozen=True)
class Step:
    ms: float
    calls: int
    read: list[str]

    @property
    def tokens(self) -> int:
        return sum(map(count_tokens, self.read))


@dataclass(frozen=True)
class Cost:
    """The cost of one step: medians, but the mean for CPU time, whose ticks are too coarse for a median."""

    ms: float
    cpu_ms: float
    calls: float
    tokens: float
    max_tokens: int


class Meter:
    """Times steps. Tokens are counted afterwards, so that counting takes no core from the server."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self.steps: list[Step] = []

    @contextmanager
    def step(self) -> Iterator[None]:
        calls, read, started = self._peer.calls, len(self._peer.read), time.perf_counter()
        yield
        ms = (time.perf_counter() - started) * 1000
        self.steps.append(Step(ms, self._peer.calls - calls, self._peer.read[read:]))

    def cost(self, cpu_seconds: float) -> Cost:
        tokens = [step.tokens for step in self.steps]
        return Cost(
            ms=median(step.ms for step in self.steps),
            cpu_ms=cpu_seconds * 1000 / len(self.steps),
            calls=mean(step.calls for step in self.steps),
            tokens=median(tokens),
            max_tokens=max(tokens),
        )
