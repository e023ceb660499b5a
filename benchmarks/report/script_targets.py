"""The targets for scripts."""

from benchmarks.measures.scripts import MANY_STEPS, STEPS, Race, Scripts
from benchmarks.report.target import Target, Verdict, at_most_times

# One run's figures vary by about a quarter.
_LINEAR = 1.25 * MANY_STEPS / STEPS


def _half(race: Race) -> Verdict:
    return at_most_times(1 / 2, race.tabyard_s, race.playwright_s, "s", 2)


def _time(scripts: Scripts) -> Verdict:
    return at_most_times(_LINEAR, scripts.many_clicks_s, scripts.clicks.tabyard_s, "s", 2)


def _memory(scripts: Scripts) -> Verdict:
    return at_most_times(1.05, scripts.mib_after_many, scripts.mib_after_few, "MiB", 1)


_HALF = "takes at most half of the Playwright library's time"
TARGETS = [
    Target(f"A script of {STEPS} clicks {_HALF}", "scripts", lambda scripts: _half(scripts.clicks)),
    Target(f"A script of {STEPS} mixed steps {_HALF}", "scripts", lambda scripts: _half(scripts.mixed)),
    Target(f"From {STEPS} steps to {MANY_STEPS:,}, a script's time grows linearly", "scripts", _time),
    Target(f"The server's memory stays flat over {MANY_STEPS:,} steps", "scripts", _memory),
]
