"""One browser pool for each engine. A pool starts no browser unless its engine is the default or is asked for."""

import asyncio
from functools import cached_property

from tabyard.browser.engines.registry import engine_for, lite_unavailable_reason
from tabyard.core import telemetry
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import Settings
from tabyard.errors import BrowserUnavailable, Unsupported
from tabyard.runtime.sessions.pool.browser_pool import BrowserPool, PooledBrowser


class EnginePools:
    """The pools by engine name, each created on first use."""

    def __init__(self, settings: Settings, secret_redactor: Redactor) -> None:
        # The engine to fall back to: Chromium, or the remote one if the operator allows no other.
        self.full_engine = "remote" if settings.engine == "remote" else "chromium"
        self._settings = settings
        self._secret_redactor = secret_redactor
        self._pools: dict[str, BrowserPool] = {}
        # The DevTools endpoint's browsers. No pool owns them, but they are watched and counted like the rest.
        self.devtools_browsers: list[PooledBrowser] = []
        # Settings that an engine refuses must stop the start.
        self.of(self.initial_engine(settings.engine))

    def of(self, engine: str) -> BrowserPool:
        if engine not in self._pools:
            self._pools[engine] = BrowserPool(self._settings, engine_for(engine, self._settings), self._secret_redactor)
        return self._pools[engine]

    def initial_engine(self, choice: str) -> str:
        """The engine on which a session with this choice starts."""
        if choice == "auto":
            is_lite_unusable = self._lite_unavailable_reason or (
                "lite" in self._pools and self._pools["lite"].has_only_failed
            )
            return self.full_engine if is_lite_unusable else "lite"
        if choice == "lite" and self._lite_unavailable_reason:
            raise (Unsupported if self.full_engine == "remote" else BrowserUnavailable)(self._lite_unavailable_reason)
        return self.full_engine if choice == "chromium" else choice

    @property
    def browsers(self) -> list[PooledBrowser]:
        return [pooled for pool in self._pools.values() for pooled in pool.browsers] + self.devtools_browsers

    @property
    def is_healthy(self) -> bool:
        return self.of(self.initial_engine(self._settings.engine)).is_healthy

    def maintain(self, may_grow: bool, is_between_calls: bool) -> None:
        self.of(self.initial_engine(self._settings.engine))
        for pool in self._pools.values():
            pool.maintain(may_grow, is_between_calls)
        self._update_metrics()

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))
        self._update_metrics()

    @cached_property
    def _lite_unavailable_reason(self) -> str | None:
        if self.full_engine == "remote":
            return "this server uses only remote browsers. Leave engine out."
        return lite_unavailable_reason(self._settings)

    def _update_metrics(self) -> None:
        browsers = self.browsers
        states = [
            "starting" if not pooled.browser else "draining" if pooled.needs_recycling else "ready"
            for pooled in browsers
        ]
        for state in ("starting", "ready", "draining"):
            telemetry.BROWSERS.labels(state).set(states.count(state))
        telemetry.SPARES.set(sum(pooled.has_spare for pooled in browsers))
        telemetry.BROWSER_MEMORY.set(sum(pooled.memory for pooled in browsers))
