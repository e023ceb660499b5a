"""Sessions use a counting site without pause, while renderers and browsers are killed, stopped and starved.

The seed fixes each visitor's choices and the order and spacing of the faults, but not how they interleave. A fault
comes about every 40 replies, from a shuffled deck of all kinds, and the run lasts until each kind has struck. A stopped
process is never resumed, and a starved one never relieved. After a browser's kill the next fault waits until all
sessions are back, for a few seconds at most, so that a recovery is that of one kill.

Some writes are slow, and some calls are cancelled. The agent repeats such a write unless a reply shows it as sent.

A session counts as hit by a kill if a reply tells it that its browser died. It is back at its first successful reply
that shows the cookie and the stored tokens of its login.
"""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.chaos import faults
from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.stage import Stage, staged
from benchmarks.chaos.visitor import Visitor
from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench
from benchmarks.watched import NO_REPLY

_REPLIES_BETWEEN_FAULTS = (10, 70)
_LONGEST_GAP_S = 30
_RESPITE_S = 8
_MOST_MISSES = 50


@dataclass(frozen=True)
class Chaos:
    seed: int
    sessions: int
    calls: int
    seconds: float
    faults: dict[str, int]
    crashes_noticed: dict[str, int]  # by the server's own count
    outcomes: dict[str, int]
    writes_asked: int
    writes_arrived: int
    writes_in_doubt: int  # those that arrived although the call failed: the ones that a replay would double
    writes_slow: int
    writes_repeated: int  # those that looked unsent, so that the agent asked again
    logins_seen: int
    restores: int
    worst_overrun: float
    most_processes: int
    recoveries: list[list[float]]  # for each kill of a browser, the seconds of each session on it
    logged_errors: list[str]
    breaches: dict[str, list[str]]


@dataclass
class _Injector:
    stage: Stage
    chance: random.Random
    struck: Counter[str] = field(default_factory=Counter)
    kills: list[float] = field(default_factory=list)
    most_processes: int = 0

    async def run(self, calls: int) -> None:
        deck: list[str] = []
        while self.stage.calls < calls or len(self.struck) < len(faults.KINDS):
            deck = deck or self.chance.sample(faults.KINDS, len(faults.KINDS))
            await self._inject(deck.pop())
            await self._replies(self.chance.randint(*_REPLIES_BETWEEN_FAULTS))

    async def _replies(self, count: int) -> None:
        due = self.stage.calls + count
        await self.stage.until(lambda: self.stage.calls >= due, _LONGEST_GAP_S)

    async def _inject(self, kind: str) -> None:
        stage = self.stage
        self.most_processes = max(self.most_processes, len(await asyncio.to_thread(stage.tree.living)))
        if kind == faults.HOG:
            self.chance.choice(stage.visitors).owes_hog = True
        else:
            moment = await self._strike(kind, self.chance.random())
            if kind == faults.KILL_BROWSER:
                self.kills.append(moment)
                await stage.until(lambda: all(visitor.back_after(moment) for visitor in stage.visitors), _RESPITE_S)
        self.struck[kind] += 1

    async def _strike(self, kind: str, choice: float) -> float:
        for _ in range(_MOST_MISSES):
            if moment := await asyncio.to_thread(faults.strike, self.stage.server, kind, choice):
                return moment
            await self._replies(1)
        raise MeasurementError(f"could not {kind} in {_MOST_MISSES} tries")


async def measure(bench: Bench) -> Chaos:
    ledger, load, started = Ledger(), bench.load, time.monotonic()
    async with staged(bench.setup, ledger, load.sessions, load.seed) as stage:
        injector = _Injector(stage, random.Random(load.seed))
        async with asyncio.TaskGroup() as group:
            injecting = group.create_task(injector.run(load.calls))
            for visitor in stage.visitors:
                group.create_task(_keep_busy(visitor, injecting))
        await stage.settle()
        noticed = await stage.server.metric("tabyard_crashes_total")
    seen = [sighting for visitor in stage.visitors for sighting in visitor.seen]
    return Chaos(
        seed=load.seed,
        sessions=load.sessions,
        calls=len(seen),
        seconds=time.monotonic() - started,
        faults={kind: injector.struck[kind] for kind in faults.KINDS},
        crashes_noticed={kind: int(count) for kind, count in noticed.items()},
        outcomes=dict(Counter(sighting.reply.code for sighting in seen).most_common()),
        writes_asked=len(ledger.asked),
        writes_arrived=len(ledger.arrived),
        writes_in_doubt=sum(ledger.asked[write][0] != "ok" for write in set(ledger.arrived) & set(ledger.asked)),
        writes_slow=sum(ledger.delays[write] > 0 for write in ledger.delays.keys() & set(ledger.arrived)),
        writes_repeated=len(ledger.repeated),
        logins_seen=sum(sighting.is_logged_in for sighting in seen),
        restores=sum("Restored after" in sighting.reply.text for sighting in seen),
        worst_overrun=max(sighting.overrun for sighting in seen),
        most_processes=injector.most_processes,
        recoveries=[seconds for kill in injector.kills if (seconds := stage.recoveries(kill))],
        logged_errors=[str(line) for line in stage.server.logged() if line.get("level") in ("ERROR", "CRITICAL")],
        breaches={str(check): found for check, found in ledger.breaches.items()},
    )


async def _keep_busy(visitor: Visitor, injecting: asyncio.Task[None]) -> None:
    while not injecting.done() or visitor.owes_hog:
        await visitor.step()
        if (last := visitor.seen[-1].reply).code == NO_REPLY:
            raise MeasurementError(f"the server did not answer {last.tool}: {last.text}")
        if injecting.done() and not last.ok:
            return
