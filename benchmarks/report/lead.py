"""The targets for leading the peers and for growing linearly, and the floor under those that are missed."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from statistics import median
from typing import Any

from benchmarks.measures.actions import CLICKS, FORMS
from benchmarks.measures.bench import Cost
from benchmarks.measures.corpus import Visits
from benchmarks.measures.scaling import Growth
from benchmarks.measures.small_change import FEW_ELEMENTS, SmallChange
from benchmarks.measures.start import Start
from benchmarks.peers import AgentBrowser, DevTools, Playwright, TunedPlaywright
from benchmarks.peers.base import SESSIONS
from benchmarks.report.spread import with_spread
from benchmarks.report.table import table
from benchmarks.report.target import AnyTarget, RatioTarget, RoundsTarget, Target, Verdict
from benchmarks.run import Results

# For ten times the load. One run's figures vary by about a quarter.
_LINEAR = 12.5


def blocks(results: Results) -> Iterator[str]:
    if floor := results.of("floor"):
        rows = [["the pages in a bare Chromium, CPU s", "", f"{floor.bare_cpu_seconds:.1f}"]]
        shares = {f"the pages on {engine}, CPU s": each for engine, each in floor.cpu_seconds.items()}
        shares[f"{SESSIONS} sessions on lite, MiB"] = floor.lite_sessions_mib
        rows += ([name, f"{each.server:.1f}", f"{each.browsers:.1f}"] for name, each in shares.items())
        yield "## The floor"
        yield table(["", "server", "browsers"], rows)


def _after_handshake(starts: list[Start]) -> Verdict:
    times = [start.after_handshake_ms for start in starts]
    return with_spread(times, ".0f", " ms"), median(times) <= 300


def _small_change(ms: Callable[[Cost], float], rounds: list[SmallChange]) -> Verdict:
    few, many = [ms(each.few) for each in rounds], [ms(each.many) for each in rounds]
    ratios = [large / small for large, small in zip(many, few, strict=True)]
    medians = f"{median(many):,.1f} ms on {rounds[0].many_elements:,} elements, against {median(few):,.1f}"
    return f"{with_spread(ratios, '.2f')} ({medians})", median(ratios) <= 3


def _idle(shares: list[float]) -> Verdict:
    return with_spread(shares, ".2%"), median(shares) < 0.01


def _linear(growth: Growth) -> Verdict:
    few, many = growth.few, growth.many
    slower, larger = many.seconds / few.seconds, many.mib / few.mib
    figure = f"{few.seconds:.1f} to {many.seconds:.1f} s ({slower:.1f}x), {few.mib:,.0f} to {many.mib:,.0f} MiB"
    return f"{figure} ({larger:.1f}x)", max(slower, larger) <= _LINEAR


def _shows_every_page(visits: Visits) -> bool:
    return not visits.early_views


def _half_of_tuned(subject: str, figure: str, unit: str) -> RatioTarget:
    wording = f"On the corpus, {subject} is at most half of tuned Playwright MCP's"
    peers = (TunedPlaywright.name,)
    return RatioTarget(wording, "corpus", attrgetter(figure), unit, 0.5, peers, did_the_work=_shows_every_page)


def _faster_than_peers(subject: str, measurement: str, ms: str, did_the_work: Callable[[Any], bool]) -> RatioTarget:
    wording = f"{subject} takes at most 0.7 of the fastest Chromium peer's time"
    peers = tuple(peer.name for peer in (Playwright, TunedPlaywright, DevTools, AgentBrowser))
    return RatioTarget(wording, measurement, attrgetter(ms), "ms", 0.7, peers, did_the_work=did_the_work)


_ONE_LINE = f"A click that changes one line of a large page takes at most 3 times that on {FEW_ELEMENTS:,} elements"
_FIRST_VIEW = "Spawn to first view takes at most 1.3 times Playwright MCP's time"
TARGETS: list[AnyTarget] = [
    _half_of_tuned("CPU time", "cpu_seconds", "s"),
    _half_of_tuned("memory", "mean_pss_mib", "MiB"),
    _faster_than_peers("Opening and viewing a page of the corpus", "corpus", "median_ms", _shows_every_page),
    _faster_than_peers("A click", "actions", "click.ms", lambda actions: actions.clicks_visible == CLICKS),
    _faster_than_peers("The six-field form", "actions", "form.ms", lambda actions: actions.forms_received == FORMS),
    RoundsTarget(f"{_ONE_LINE}: time", "change", partial(_small_change, attrgetter("ms"))),
    RoundsTarget(f"{_ONE_LINE}: CPU time", "change", partial(_small_change, attrgetter("cpu_ms"))),
    Target(f"{SESSIONS} idle sessions on quiet pages take under 1% of a core", "idle", _idle),
    RatioTarget(_FIRST_VIEW, "start", attrgetter("ms"), "ms", 1.3, (Playwright.name,)),
    RoundsTarget("The first view comes within 0.3 s of the handshake", "start", _after_handshake),
    Target(f"From 10 to 100 sessions, time and memory grow at most {_LINEAR} times", "more_sessions", _linear),
    Target(f"From 10,000 to 100,000 elements, they grow at most {_LINEAR} times", "more_elements", _linear),
]
