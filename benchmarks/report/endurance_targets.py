"""The targets for a server under strain."""

from functools import partial
from statistics import median

from benchmarks.chaos.ledger import Check
from benchmarks.measures.chaos import Chaos
from benchmarks.measures.crowd import SESSIONS, Crowd
from benchmarks.measures.proxy import Overhead
from benchmarks.measures.soak import SAMPLE_LOADS, Soak
from benchmarks.measures.warm import Warm
from benchmarks.report.target import Target, Verdict


def _none_of(checks: tuple[Check, ...], chaos: Chaos) -> Verdict:
    found = sum(len(chaos.breaches[check]) for check in checks)
    return f"{found} in {chaos.calls:,} calls with {sum(chaos.faults.values())} faults", not found


def _promise(wording: str, *checks: Check) -> Target:
    return Target(f"Under chaos, {wording}", "chaos", partial(_none_of, checks))


def _recovery(kills: list[list[float]]) -> Verdict:
    times = [seconds for kill in kills for seconds in kill]
    return (f"median {median(times):.2f} s, worst {max(times):.2f} s", max(times) <= 2) if times else None


def _memory(soak: Soak) -> Verdict:
    first, last = soak.samples[0], soak.samples[-1]
    figure = f"{soak.memory_ratio:.2f} ({last.pss_mib:,.0f} MiB after {last.loads:,}, against {first.pss_mib:,.0f})"
    return (figure, soak.memory_ratio <= 1.3) if last is not first else None


def _leaks(soak: Soak) -> Verdict:
    grown = soak.grown()
    return (f"grown: {', '.join(grown) or 'none'}", not grown) if len(soak.samples) > 1 else None


def _proxy(proxy: Overhead) -> Verdict:
    times = f"{median(proxy.proxied_ms):.0f} against {median(proxy.direct_ms):.0f} ms"
    return f"{proxy.ratio:.2f} ({times})", proxy.ratio <= 1.3


def _warm(warm: Warm) -> Verdict:
    return f"{warm.ratio:.2f} ({median(warm.new_ms):.0f} against {median(warm.reused_ms):.0f} ms)", warm.ratio <= 1.5


def _crowd(crowd: Crowd) -> Verdict:
    return f"{crowd.answered} in {crowd.seconds:.1f} s, {crowd.memory.pss_mib:,.0f} MiB", crowd.answered == SESSIONS


_BACK = "Every session is back within 2 s of a browser's kill"
_STEADY = f"memory at the end is at most 1.3 times that after {SAMPLE_LOADS} loads"
_NO_LEAKS = "descriptors, threads, tasks and processes do not grow"
_FIRST_VIEW = "From a warm pool, a first view costs at most 1.5 times a reused tab's"
TARGETS = [
    _promise("no call outlives its deadline", Check.LATE),
    _promise("no write arrives twice, unasked or against its reply", Check.TWICE, Check.UNASKED, Check.MISREPORTED),
    _promise("no confirmed login is lost", Check.LOGIN, Check.STUCK),
    _promise("no session sees another's data", Check.FOREIGN),
    _promise("no call ends in an internal error", Check.INTERNAL),
    _promise("no process or profile is left, while running or after", Check.STRAY, Check.LEFT),
    Target(f"{_BACK}: idle, one session", "recovery", lambda recovery: _recovery(recovery.alone)),
    Target(f"{_BACK}: idle, all ask at once", "recovery", lambda recovery: _recovery(recovery.together)),
    Target(f"{_BACK}: under chaos", "chaos", lambda chaos: _recovery(chaos.recoveries)),
    Target(f"In one long session, {_STEADY}", "soak", _memory),
    Target(f"In one long session, {_NO_LEAKS}", "soak", _leaks),
    Target(f"With short sessions, {_STEADY}", "churn", _memory),
    Target(f"With short sessions, {_NO_LEAKS}", "churn", _leaks),
    Target(f"{_FIRST_VIEW}: a small page", "warm_small", _warm),
    Target(f"{_FIRST_VIEW}: the reference page", "warm_reference", _warm),
    Target("With the policy on, 100 subresources load within 1.3 times the time with no proxy", "proxy", _proxy),
    Target(f"{SESSIONS} sessions opened at once all answer, each with its own page", "crowd", _crowd),
]
