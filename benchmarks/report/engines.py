"""The tables and targets of the lite and auto engines."""

from collections.abc import Iterator
from operator import attrgetter

from benchmarks.measures.agreement import ENOUGH, Agreement, Match
from benchmarks.peers import AutoTabyard, LiteTabyard, Playwright
from benchmarks.report.table import table
from benchmarks.report.target import AnyTarget, RatioTarget, Target, Verdict
from benchmarks.run import Results


def blocks(results: Results) -> Iterator[str]:
    if agreement := results.of("agreement"):
        yield "## Agreement with Chromium"
        yield table(["engine", f"pages at {ENOUGH:.0%}", "pages read on lite"], _summary(agreement))
        odd = [
            name for name, match in agreement.lite.items() if not match.agrees or not agreement.auto[name].is_on_lite
        ]
        header = ["page", "lite: words, controls", "auto: words, controls", "why auto moved"]
        yield table(header, ([n, _shares(agreement.lite[n]), *_on_auto(agreement.auto[n])] for n in odd))
    if batches := results.of("bulk"):
        yield "## Reading in bulk"
        rows = ([engine, f"{b.pages_a_second:.1f}", f"{b.cpu_seconds:.1f}"] for engine, b in batches.items())
        yield table(["engine", "pages a second", "CPU s"], rows)
    if cost := results.of("blocking"):
        yield f"A page of pictures takes {cost['plain']:.0f} ms of CPU, and {cost['blocked']:.0f} with `--block`."


def _summary(agreement: Agreement) -> Iterator[list[str]]:
    for engine, matches in vars(agreement).items():
        agreeing, on_lite = sum(m.agrees for m in matches.values()), sum(m.is_on_lite for m in matches.values())
        yield [engine, f"{agreeing} of {len(matches)}", str(on_lite)]


def _shares(match: Match) -> str:
    return f"{match.words:.3f}, {match.controls:.3f}"


def _on_auto(match: Match) -> list[str]:
    return [_shares(match), "" if match.is_on_lite else match.notice or "its site had failed"]


def _times_less(engine: type[LiteTabyard], subject: str, times: int, measurement: str) -> RatioTarget:
    figure, unit, resource = _COSTS[measurement]
    wording = f"On {engine.engine}, {subject} take at most 1/{times} of Playwright MCP's {resource}"
    return RatioTarget(wording, measurement, attrgetter(figure), unit, 1 / times, (Playwright.name,), engine.name)


def _lite_agrees(agreement: Agreement) -> Verdict:
    agreeing = sum(match.agrees for match in agreement.lite.values())
    return f"{agreeing} of {len(agreement.lite)}", 40 * agreeing >= 39 * len(agreement.lite)


def _agrees(agreement: Agreement) -> Verdict:
    agreeing = sum(match.agrees for match in agreement.auto.values())
    return f"{agreeing} of {len(agreement.auto)}", agreeing >= 0.95 * len(agreement.auto)


_COSTS = {"pages": ("cpu_seconds", "s", "CPU time"), "sessions": ("pss_mib", "MiB", "memory")}
TARGETS: list[AnyTarget] = [
    _times_less(LiteTabyard, "the saved pages", 5, "pages"),
    _times_less(LiteTabyard, "ten sessions", 5, "sessions"),
    _times_less(AutoTabyard, "the saved pages", 3, "pages"),
    Target(
        f"Lite agrees with Chromium on {ENOUGH:.0%} of words and controls, on 39 pages in 40", "agreement", _lite_agrees
    ),
    Target(f"Auto agrees with Chromium on {ENOUGH:.0%} of words and controls, on 95% of pages", "agreement", _agrees),
]
