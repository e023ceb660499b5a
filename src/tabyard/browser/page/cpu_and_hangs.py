"""Measures a tab's CPU use and responsiveness. A process reports these even from inside an endless script."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json


@dataclass
class CpuMeter:
    """Adds up the CPU seconds beyond a free share. Quiet time pays them off."""

    # CPU seconds beyond the free share.
    excess_seconds: float = 0
    # The share of a core that was used between the last two measurements.
    share: float = 0
    _last: tuple[float, float] | None = None

    def read(self, cpu_seconds: float, free_share: float) -> None:
        now = time.monotonic()
        if self._last and now > self._last[1]:
            self.share = (cpu_seconds - self._last[0]) / (now - self._last[1])
            self.excess_seconds = max(
                self.excess_seconds + cpu_seconds - self._last[0] - free_share * (now - self._last[1]), 0
            )
        self._last = cpu_seconds, now


class _Poll(NamedTuple):
    sent_at: float
    reply: asyncio.Future[Json]


class TabHealth:
    """A CPU meter for each process of a tab, which the watchdog polls while the tab may be busy."""

    def __init__(self) -> None:
        self._meters: dict[CdpSession, CpuMeter] = {}
        self._unanswered: dict[CdpSession, _Poll] = {}

    def watch(self, cdp: CdpSession) -> None:
        self._meters[cdp] = CpuMeter()
        cdp.on_close(lambda: self._forget(cdp))
        cdp.send("Performance.enable")

    @property
    def excess_seconds(self) -> float:
        return max((meter.excess_seconds for meter in self._meters.values()), default=0)

    @property
    def share(self) -> float:
        return max((meter.share for meter in self._meters.values()), default=0)

    def seconds_silent(self, cdp: CdpSession) -> float:
        """For how many seconds this process has left the last poll unanswered."""
        poll = self._unanswered.get(cdp)
        return time.monotonic() - poll.sent_at if poll else 0

    async def answers(self, cdp: CdpSession, seconds: float) -> bool:
        """Whether this process answers a poll within `seconds` of its being sent. An open poll is reused."""
        poll = self._unanswered.get(cdp) or self._send_poll(cdp)
        await asyncio.wait([poll.reply], timeout=seconds - self.seconds_silent(cdp))
        return poll.reply.done()

    def reset_meters(self) -> None:
        self._meters = {cdp: CpuMeter() for cdp in self._meters}

    def poll(self, free_share: float) -> None:
        for cdp in self._meters.keys() - self._unanswered.keys():
            self._send_poll(cdp).reply.add_done_callback(partial(self._read_meter, cdp, free_share))

    def _send_poll(self, cdp: CdpSession) -> _Poll:
        poll = self._unanswered[cdp] = _Poll(time.monotonic(), cdp.send("Performance.getMetrics"))
        poll.reply.add_done_callback(lambda _: self._unanswered.pop(cdp))
        return poll

    def _read_meter(self, cdp: CdpSession, free_share: float, reply: asyncio.Future[Json]) -> None:
        if cdp in self._meters and not reply.exception():
            # In its sandbox a process knows only the main thread's time. The watchdog measures the others.
            metrics = {metric["name"]: metric["value"] for metric in reply.result().get("metrics", ())}
            self._meters[cdp].read(metrics.get("ThreadTime", 0), free_share)

    def _forget(self, cdp: CdpSession) -> None:
        del self._meters[cdp]
