"""A page of 100 scripts through the proxy, with host lists and privacy mode on, against the same with no proxy.

Two servers take turns, both in the chromium tier, since a confined browser has no other way out. The time is the page's
own, from the start of the navigation to its load event. The site keeps connections alive, and nothing is cached.
"""

import re
from dataclasses import dataclass
from statistics import median

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench
from benchmarks.processes import ProcessTree
from benchmarks.watched import Unproxied, Watched

ROUNDS = 30
_SCRIPTS = 100
_WARM_UP_ROUNDS = 3
_FLAGS = ("--sandbox=chromium", "--no-warm", "--allow-hosts=*,127.0.0.1", "--deny-hosts=*.denied.test")
_REPORT = """<script>onload = () => document.body.append(`${ran} scripts in ${performance.now()} ms`)</script>"""


@dataclass(frozen=True)
class Overhead:
    proxied_ms: list[float]
    direct_ms: list[float]

    @property
    def ratio(self) -> float:
        return median(proxied / direct for proxied, direct in zip(self.proxied_ms, self.direct_ms, strict=True))


async def measure(bench: Bench) -> Overhead:
    bench.site.bodies |= {f"/script{number}.js": b"ran++;" for number in range(_SCRIPTS)}
    times: tuple[list[float], list[float]] = [], []
    with ProcessTree():
        async with (
            Watched(bench.setup, _FLAGS).running() as proxied,
            Unproxied(bench.setup, _FLAGS).running() as direct,
        ):
            for number in range(_WARM_UP_ROUNDS + ROUNDS):
                scripts = "".join(f'<script src="/script{n}.js?{number}"></script>' for n in range(_SCRIPTS))
                bench.site.bodies["/many"] = f"<!doctype html><script>let ran = 0</script>{scripts}{_REPORT}".encode()
                for server, each in zip((proxied, direct), times, strict=True):
                    reply = await server.require("open_page", url=f"{bench.site.origin}/many?{number}")
                    if not (loaded := re.search(rf"{_SCRIPTS} scripts in ([\d.]+) ms", reply.text)):
                        raise MeasurementError(f"the page did not load whole: {reply.text}")
                    each.append(float(loaded[1]))
            if not await proxied.gauge("tabyard_traffic_bytes_total") or await direct.gauge(
                "tabyard_traffic_bytes_total"
            ):
                raise MeasurementError("the traffic did not take the ways that were meant")
    return Overhead(*(each[_WARM_UP_ROUNDS:] for each in times))
