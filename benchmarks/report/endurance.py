"""The tables of the parts that put Tabyard under strain."""

from collections.abc import Iterator, Mapping
from statistics import median

from benchmarks.chaos.witness import SLACK_S, TIMEOUT_S
from benchmarks.measures.chaos import Chaos
from benchmarks.measures.crowd import SESSIONS, Crowd
from benchmarks.measures.soak import CHURN_LOADS, Soak
from benchmarks.measures.warm import ROUNDS
from benchmarks.report.table import table
from benchmarks.run import Results

_EXAMPLES = 3


def blocks(results: Results) -> Iterator[str]:
    if chaos := results.of("chaos"):
        yield from _chaos(chaos)
    yield from _recoveries(results)
    for measurement, title in (("soak", "one session"), ("churn", f"a new session every {CHURN_LOADS} loads")):
        if soak := results.of(measurement):
            yield from _soak(soak, title)
    yield from _warm(results)
    if crowd := results.of("crowd"):
        yield from _crowd(crowd)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _examples(title: str, found: list[str]) -> Iterator[str]:
    if found:
        yield "\n".join([f"{title.capitalize()}:", "", "```", *(text[:3000] for text in found[:_EXAMPLES]), "```"])


def _chaos(chaos: Chaos) -> Iterator[str]:
    yield f"## Chaos: {chaos.sessions} sessions, {chaos.calls:,} calls, seed {chaos.seed}, {chaos.seconds:.0f} s"
    writes = f"{chaos.writes_asked:,} asked for, {chaos.writes_arrived:,} arrived"
    rows = [
        ["faults", _counts(chaos.faults)],
        ["crashes, as the server counted them", _counts(chaos.crashes_noticed)],
        ["outcomes", _counts(chaos.outcomes)],
        ["writes", f"{writes}, {chaos.writes_in_doubt} of them from a call that failed"],
        ["slow writes; writes that the agent asked for again", f"{chaos.writes_slow:,}; {chaos.writes_repeated:,}"],
        ["replies that told of a restore", f"{chaos.restores:,}"],
        ["replies that showed the login", f"{chaos.logins_seen:,}"],
        [f"latest reply against its deadline of {TIMEOUT_S} s (slack {SLACK_S} s)", f"{chaos.worst_overrun:+.2f} s"],
        ["most processes at once", str(chaos.most_processes)],
        ["errors in the server's log", str(len(chaos.logged_errors))],
        *([check, str(len(found))] for check, found in chaos.breaches.items()),
    ]
    yield table(["", "figure"], rows)
    for title, found in (chaos.breaches | {"errors in the server's log": chaos.logged_errors}).items():
        yield from _examples(title, found)


def _recoveries(results: Results) -> Iterator[str]:
    cases = {}
    if recovery := results.of("recovery"):
        cases = {"idle, one session": recovery.alone, "idle, all sessions ask at once": recovery.together}
    if (chaos := results.of("chaos")) and chaos.recoveries:
        cases["under chaos"] = chaos.recoveries
    rows = []
    for case, kills in cases.items():
        times = [seconds for kill in kills for seconds in kill]
        figures = (median(map(min, kills)), median(times), max(times))
        rows.append([case, str(len(kills)), str(len(times)), *(f"{seconds:.2f}" for seconds in figures)])
    if rows:
        yield "## From a browser's kill to a logged-in reply"
        yield table(["server", "kills", "sessions hit", "first one back, median s", "median s", "worst s"], rows)


def _soak(soak: Soak, title: str) -> Iterator[str]:
    samples = soak.samples
    yield f"## Soak: {samples[-1].loads:,} loads, {title}, {soak.seconds:.0f} s"
    series = {
        "tree PSS, MiB": [sample.pss_mib for sample in samples],
        "server PSS, MiB": [sample.server_pss_mib for sample in samples],
        **{name: [sample.counts[name] for sample in samples] for name in samples[0].counts},
    }
    shown = sorted({0, *(quarter * (len(samples) - 1) // 4 for quarter in range(1, 5))})
    yield table(
        ["after loads", *(f"{samples[index].loads:,}" for index in shown), "highest"],
        ([name, *(f"{row[index]:,.0f}" for index in shown), f"{max(row):,.0f}"] for name, row in series.items()),
    )


def _warm(results: Results) -> Iterator[str]:
    rows = []
    for measurement, page in (("warm_small", "small"), ("warm_reference", "reference")):
        if warm := results.of(measurement):
            times = (f"{median(ms):.0f}" for ms in (warm.new_ms, warm.reused_ms))
            rows.append([page, *times, f"{warm.ratio:.2f}", f"{warm.noisy_views} of {2 * ROUNDS}"])
    if rows:
        yield f"## A first view from the warm pool: medians of {ROUNDS} rounds"
        yield table(["page", "new session, ms", "reused tab, ms", "ratio", "views on a busy machine"], rows)


def _crowd(crowd: Crowd) -> Iterator[str]:
    yield f"## {SESSIONS} sessions at once"
    rows = [
        ["answered with their own page", str(crowd.answered)],
        ["outcomes", _counts(crowd.outcomes)],
        ["median view, and the last", f"{crowd.median_seconds:.1f} s, {crowd.seconds:.1f} s"],
        ["memory (PSS)", f"{crowd.memory.pss_mib:,.0f} MiB"],
        ["browsers, and processes", f"{crowd.browsers}, {crowd.memory.processes}"],
    ]
    yield table(["", "figure"], rows)
    yield from _examples("sessions that did not answer", crowd.errors)
