"""Take the chosen measurements of the chosen servers. A failure is recorded and the run goes on.

A part that is repeated has several rounds. In each, every server takes the measurement once, and the order moves on by
one, so that a change in the machine's speed does not fall on one server.
"""

import asyncio
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.corpus.check import checked_corpus
from benchmarks.errors import describe
from benchmarks.measures import (
    actions,
    agreement,
    apps,
    blocking,
    bulk,
    chaos,
    command_line,
    corpus,
    crowd,
    django_admin,
    floor,
    idle,
    pages,
    proxy,
    recovery,
    reference,
    scaling,
    scripts,
    sessions,
    small_change,
    soak,
    start,
    views,
    warm,
)
from benchmarks.measures.bench import Bench, Load
from benchmarks.peers import PEERS, Tabyard
from benchmarks.peers.base import Setup
from benchmarks.processes import become_subreaper
from benchmarks.site import Site
from tests.support.tokens import count_tokens

Measure = Callable[[Bench], Coroutine[Any, Any, object]]


@dataclass(frozen=True)
class Part:
    measures: dict[str, Measure]
    is_default: bool = True
    is_tabyard_only: bool = False
    needs_pages: bool = True
    needs_corpus: bool = False
    is_repeated: bool = False


PARTS = {
    "corpus": Part({"corpus": corpus.measure}, needs_pages=False, needs_corpus=True, is_repeated=True),
    "start": Part({"start": start.measure}, needs_pages=False, is_repeated=True),
    "actions": Part({"actions": actions.measure}, needs_pages=False, is_repeated=True),
    "change": Part({"change": small_change.measure}, is_tabyard_only=True, needs_pages=False, is_repeated=True),
    "idle": Part({"idle": idle.measure}, is_tabyard_only=True, needs_pages=False),
    "reference": Part({"reference": reference.measure}),
    "sessions": Part({"sessions": sessions.measure}),
    "pages": Part({"pages": pages.measure}, is_repeated=True),
    "floor": Part({"floor": floor.measure}, is_tabyard_only=True),
    "apps": Part({"apps": apps.measure}, needs_pages=False),
    "agreement": Part({"agreement": agreement.measure}, is_tabyard_only=True),
    "bulk": Part({"bulk": bulk.measure}, is_tabyard_only=True),
    "blocking": Part({"blocking": blocking.measure}, is_tabyard_only=True, needs_pages=False),
    "django": Part({"django": django_admin.measure}, needs_pages=False),
    "views": Part({"views": views.measure, "command_line": command_line.measure}, is_tabyard_only=True),
    "warm": Part(
        {"warm_small": warm.measure_small_page, "warm_reference": warm.measure_reference_page}, is_tabyard_only=True
    ),
    "proxy": Part({"proxy": proxy.measure}, is_tabyard_only=True, needs_pages=False),
    "crowd": Part({"crowd": crowd.measure}, is_tabyard_only=True, needs_pages=False),
    "scaling": Part(
        {"more_sessions": scaling.measure_sessions, "more_elements": scaling.measure_elements},
        is_tabyard_only=True,
        needs_pages=False,
    ),
    "scripts": Part({"scripts": scripts.measure}, is_tabyard_only=True, needs_pages=False),
    "chaos": Part({"chaos": chaos.measure}, is_default=False, is_tabyard_only=True, needs_pages=False),
    "recovery": Part({"recovery": recovery.measure}, is_default=False, is_tabyard_only=True, needs_pages=False),
    "soak": Part({"soak": soak.measure}, is_default=False, is_tabyard_only=True),
    "churn": Part({"churn": soak.measure_with_churn}, is_default=False, is_tabyard_only=True),
}


@dataclass(frozen=True)
class Plan:
    peers: list[str]
    parts: list[str]
    pages: list[Path]
    reference_page: Path | None
    browser: Path
    tabyard: Path
    load: Load
    corpus_pages: list[str]
    rounds: int

    @property
    def reaches_out(self) -> bool:
        """Saved pages and peers do, and the corpus's manuals might. Tabyard on the benchmark's own pages does not."""
        return bool(self.pages or self.corpus_pages) or self.peers != [Tabyard.name]

    def peers_in(self, part: Part, measurement: str) -> list[str]:
        return [
            name
            for name in self.peers
            if (name == Tabyard.name or not part.is_tabyard_only)
            and (PEERS[name].is_chromium or not part.needs_corpus)
            and measurement in (PEERS[name].measurements or [measurement])
        ]


@dataclass
class Results:
    """The tables are keyed by measurement, then by server."""

    rounds: dict[str, dict[str, dict[int, Any]]] = field(default_factory=dict)  # the figures, by the round's number
    failures: dict[str, dict[str, str]] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def figures(self) -> dict[str, dict[str, Any]]:
        """Those of the first round that succeeded."""
        return {
            measurement: {peer: rounds[min(rounds)] for peer, rounds in peers.items()}
            for measurement, peers in self.rounds.items()
        }

    def attempted(self, measurement: str) -> bool:
        return measurement in self.rounds or measurement in self.failures

    def of(self, measurement: str, peer: str = Tabyard.name) -> Any:
        return self.figures.get(measurement, {}).get(peer)

    def by_round(self, measurement: str, peer: str = Tabyard.name) -> dict[int, Any]:
        return self.rounds.get(measurement, {}).get(peer, {})


def run(plan: Plan) -> Results:
    become_subreaper()
    count_tokens("")  # load the vocabulary before anything is timed
    results, started = Results(), time.monotonic()
    served = [*plan.pages, plan.reference_page] if plan.reference_page else []
    with (
        # Short folder names, since servers put Unix sockets in them.
        tempfile.TemporaryDirectory(prefix="b") as scratch,
        Site(served) as site,
        checked_corpus(plan.corpus_pages, plan.browser) if plan.corpus_pages else nullcontext() as checked,
    ):
        benches = {}
        for name in plan.peers:
            setup = Setup(plan.browser, plan.tabyard, Path(tempfile.mkdtemp(prefix="", dir=scratch)))
            benches[name] = Bench(PEERS[name], setup, site, plan.pages, plan.load, plan.reference_page, checked)
        for part in (PARTS[name] for name in plan.parts):
            for measurement, measure in part.measures.items():
                order = deque(plan.peers_in(part, measurement))
                for number in range(plan.rounds if part.is_repeated else 1):
                    for name in order:
                        _take(measurement, number + 1, measure, benches[name], results)
                    order.rotate(-1)
    results.seconds = time.monotonic() - started
    return results


def _take(measurement: str, round_number: int, measure: Measure, bench: Bench, results: Results) -> None:
    name = bench.peer.name
    print(f"{time.strftime('%X')} {measurement}, round {round_number}: {name}", file=sys.stderr)
    bench.setup.log.write_text("")
    try:
        figures = asyncio.run(measure(bench))
    except Exception as error:  # noqa: BLE001 - whatever one server does, the others are still measured
        results.failures.setdefault(measurement, {})[name] = describe(error)
        print(
            f"  failed: {describe(error)}",
            bench.setup.log.read_text(errors="replace")[-2000:],
            sep="\n",
            file=sys.stderr,
        )
    else:
        results.rounds.setdefault(measurement, {}).setdefault(name, {})[round_number] = figures
