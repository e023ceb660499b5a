"""One pool for each engine. A pool starts no browser until its engine is the usual one, or a session asks for it."""

import asyncio
from functools import cached_property

from tabyard.browser.engines.registry import engine_for, why_no_lite
from tabyard.core import telemetry
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, Unsupported
from tabyard.runtime.sessions.pool.browser_pool import BrowserPool, PooledBrowser


class EnginePools:
    def __init__(self, settings: Settings, configured: Redactor) -> None:
        # The engine that lacks nothing, or else is all that the operator gave.
        self.full = "remote" if settings.engine == "remote" else "chromium"
        self._settings, self._configured = settings, configured
        self._pools: dict[str, BrowserPool] = {}
        # Settings that an engine refuses must stop the start.
        self.of(self.first_for(settings.engine))

    def of(self, engine: str) -> BrowserPool:
        if engine not in self._pools:
            self._pools[engine] = BrowserPool(self._settings, engine_for(engine, self._settings), self._configured)
        return self._pools[engine]

    def first_for(self, choice: str) -> str:
        """The engine on which a session with this choice starts."""
        if choice == "auto":
            is_out = self._why_no_lite or ("lite" in self._pools and self._pools["lite"].has_only_failed)
            return self.full if is_out else "lite"
        if choice == "lite" and self._why_no_lite:
            raise (Unsupported if self.full == "remote" else BrowserUnavailable)(self._why_no_lite)
        return self.full if choice == "chromium" else choice

    @property
    def hosts(self) -> list[PooledBrowser]:
        return [host for pool in self._pools.values() for host in pool.hosts]

    @property
    def is_sound(self) -> bool:
        return self.of(self.first_for(self._settings.engine)).is_sound

    def tend(self, may_grow: bool, is_calm: bool) -> None:
        self.of(self.first_for(self._settings.engine))
        for pool in self._pools.values():
            pool.tend(may_grow, is_calm)
        self._publish()

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))
        self._publish()

    @cached_property
    def _why_no_lite(self) -> str | None:
        if self.full == "remote":
            return "this server uses only remote browsers. Leave engine out."
        return why_no_lite(self._settings)

    def _publish(self) -> None:
        hosts = self.hosts
        states = ["starting" if not host.browser else "draining" if host.is_worn else "ready" for host in hosts]
        for state in ("starting", "ready", "draining"):
            telemetry.BROWSERS.labels(state).set(states.count(state))
        telemetry.SPARES.set(sum(host.has_spare for host in hosts))
        telemetry.BROWSER_MEMORY.set(sum(host.memory for host in hosts))
