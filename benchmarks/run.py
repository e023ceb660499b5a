"""Take the chosen measurements of the chosen servers. A failure is recorded and the run goes on."""

import asyncio
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.errors import describe
from benchmarks.measures import (
    actions,
    agreement,
    apps,
    blocking,
    bulk,
    chaos,
    command_line,
    crowd,
    django_admin,
    floor,
    pages,
    proxy,
    recovery,
    scaling,
    scripts,
    sessions,
    soak,
    start,
    views,
    warm,
)
from benchmarks.measures.bench import Bench, Load
from benchmarks.peers import PEERS, Tabyard
from benchmarks.peers.base import Setup
from benchmarks.processes import become_subreaper
from benchmarks.site import serving
from tests.support.tokens import count_tokens

Measure = Callable[[Bench], Coroutine[Any, Any, object]]


@dataclass(frozen=True)
class Part:
    measures: dict[str, Measure]
    is_default: bool = True
    is_tabyard_only: bool = False
    needs_pages: bool = True


PARTS = {
    "actions": Part({"start": start.measure, "actions": actions.measure}),
    "sessions": Part({"sessions": sessions.measure}),
    "pages": Part({"pages": pages.measure}),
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

    @property
    def reaches_out(self) -> bool:
        """Saved pages and peers do. Tabyard on the benchmark's own pages does not."""
        return bool(self.pages) or self.peers != [Tabyard.name]


@dataclass
class Results:
    """Both tables are keyed by measurement, then by server."""

    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    failures: dict[str, dict[str, str]] = field(default_factory=dict)
    seconds: float = 0.0

    def attempted(self, measurement: str) -> bool:
        return measurement in self.figures or measurement in self.failures

    def of(self, measurement: str, peer: str = Tabyard.name) -> Any:
        return self.figures.get(measurement, {}).get(peer)


def run(plan: Plan) -> Results:
    become_subreaper()
    count_tokens("")  # load the vocabulary before anything is timed
    results, started = Results(), time.monotonic()
    served = [*plan.pages, plan.reference_page] if plan.reference_page else []
    # Short folder names, since servers put Unix sockets in them.
    with tempfile.TemporaryDirectory(prefix="b") as scratch, serving(served) as site:
        setups = {
            name: Setup(plan.browser, plan.tabyard, Path(tempfile.mkdtemp(prefix="", dir=scratch)))
            for name in plan.peers
        }
        for part in (PARTS[name] for name in plan.parts):
            names = [name for name in plan.peers if not part.is_tabyard_only or name == Tabyard.name]
            for measurement, measure in part.measures.items():
                for name in (name for name in names if measurement in (PEERS[name].measurements or [measurement])):
                    bench = Bench(PEERS[name], setups[name], site, plan.pages, plan.load, plan.reference_page)
                    _take(measurement, measure, bench, results)
    results.seconds = time.monotonic() - started
    return results


def _take(measurement: str, measure: Measure, bench: Bench, results: Results) -> None:
    name = bench.peer.name
    print(f"{measurement}: {name}", file=sys.stderr)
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
        results.figures.setdefault(measurement, {})[name] = figures
