"""A hundred sessions are opened at the same moment, each on a small page of its own, with the default deadline.

No call is tried again. A session has answered if its view shows its own page and no other, and so does a snapshot taken
once all are open. The time runs from the first call to the last view; memory is read with all of them open.
"""

import asyncio
import re
import time
from collections import Counter
from dataclasses import dataclass
from statistics import median

from benchmarks.measures.bench import Bench
from benchmarks.processes import Memory
from benchmarks.watched import Reply, watching

SESSIONS = 100


@dataclass(frozen=True)
class Crowd:
    answered: int
    outcomes: dict[str, int]  # of the opening calls
    errors: list[str]
    seconds: float
    median_seconds: float
    browsers: int
    memory: Memory


async def measure(bench: Bench) -> Crowd:
    names = [f"guest{number:03}" for number in range(SESSIONS)]
    for name in names:
        bench.site.bodies[f"/{name}"] = f"<!doctype html><title>Seat</title><h1>Seat of {name}</h1>".encode()
    async with watching(bench.setup, f"--max-sessions={SESSIONS}") as (server, tree):
        started = time.monotonic()
        views = await asyncio.gather(
            *(server.attempt("open_page", url=f"{bench.site.origin}/{name}", session=name) for name in names)
        )
        seconds = time.monotonic() - started
        snapshots = await asyncio.gather(*(server.attempt("snapshot", session=name) for name in names))
        wrong = {
            name: reply.text
            for replies in (snapshots, views)
            for name, reply in zip(names, replies, strict=True)
            if not _shows(reply, name)
        }
        return Crowd(
            answered=SESSIONS - len(wrong),
            outcomes=dict(Counter(view.code for view in views)),
            errors=[f"{name}: {text}" for name, text in wrong.items()],
            seconds=seconds,
            median_seconds=median(view.seconds for view in views),
            browsers=len(server.browsers()),
            memory=tree.memory(),
        )


def _shows(reply: Reply, name: str) -> bool:
    return reply.ok and re.findall(r"Seat of (\w+)", reply.text) == [name]
