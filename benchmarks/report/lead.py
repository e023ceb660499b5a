"""The targets for leading the peers and for growing linearly, and the floor under those that are missed."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

from benchmarks.measures.pages import Pages
from benchmarks.measures.scaling import Growth
from benchmarks.measures.start import Start
from benchmarks.peers import AgentBrowser, DevTools, Playwright, Tabyard, TunedPlaywright
from benchmarks.peers.base import SESSIONS
from benchmarks.report.table import table
from benchmarks.report.target import Target, Verdict, at_most_times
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


def _fastest(ms: Callable[[Any], float], ours: object, *theirs: object) -> Verdict:
    best = min(map(ms, theirs))
    return f"{ms(ours):.0f} ms, against {best:.0f} for the next", ms(ours) < best


def _memory(ours: Pages, theirs: Pages) -> Verdict:
    return at_most_times(1 / 2, ours.memory.pss_mib, theirs.memory.pss_mib, "MiB")


def _start(ours: Start, theirs: Start) -> Verdict:
    return at_most_times(2, ours.ms, theirs.ms, "ms")


def _after_handshake(start: Start) -> Verdict:
    return f"{start.after_handshake_ms:.0f} ms", start.after_handshake_ms <= 300


def _linear(growth: Growth) -> Verdict:
    few, many = growth.few, growth.many
    slower, larger = many.seconds / few.seconds, many.mib / few.mib
    figure = f"{few.seconds:.1f} to {many.seconds:.1f} s ({slower:.1f}x), {few.mib:,.0f} to {many.mib:,.0f} MiB"
    return f"{figure} ({larger:.1f}x)", max(slower, larger) <= _LINEAR


def _first_among_peers(deed: str, measurement: str, ms: Callable[[Any], float]) -> Target:
    peers = tuple(peer.name for peer in (Tabyard, Playwright, TunedPlaywright, DevTools, AgentBrowser))
    return Target(f"The fastest on Chromium at {deed}", measurement, partial(_fastest, ms), peers)


_TUNED = (Tabyard.name, TunedPlaywright.name)
TARGETS = [
    _first_among_peers("opening and viewing a page", "pages", lambda pages: median(pages.ms.values())),
    _first_among_peers("a click", "actions", lambda actions: actions.click.ms),
    _first_among_peers("the six-field form", "actions", lambda actions: actions.form.ms),
    Target("Memory after the pages is at most half of tuned Playwright MCP's", "pages", _memory, _TUNED),
    Target(
        "Spawn to first view takes at most twice Playwright MCP's", "start", _start, (Tabyard.name, Playwright.name)
    ),
    Target("The first view comes within 0.3 s of the handshake", "start", _after_handshake),
    Target(f"From 10 to 100 sessions, time and memory grow at most {_LINEAR} times", "more_sessions", _linear),
    Target(f"From 10,000 to 100,000 elements, they grow at most {_LINEAR} times", "more_elements", _linear),
]
