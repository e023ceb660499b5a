"""Browsers from an ordered list of endpoints: the first that has one gives it."""

import asyncio
import logging
import math
import time
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.temp_dir import sweep
from tabyard.browser.engines.remote.cdp_endpoint import CdpEndpoint
from tabyard.browser.engines.remote.connector import EndpointConnector
from tabyard.browser.engines.remote.endpoint import Endpoint, EndpointUnavailable
from tabyard.browser.engines.remote.settings_validation import refuse_what_would_not_hold
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import Settings
from tabyard.core.settings.remote_endpoints import PROVIDERS
from tabyard.errors import BrowserUnavailable, InvalidSettings

if TYPE_CHECKING:
    from tabyard.browser.engines.local.persistent_profile import Profile

_WORKER = "kitesurf-worker"
# An endpoint that failed, and did not say for how long, is tried after the others for this long.
_DOUBTED_S = 30
_SHORTEST_REST_S = 0.5

logger = logging.getLogger(__name__)


class RemoteEngine(Engine):
    # A browser may be paid for by the second, so it lives exactly as long as its session.
    is_single_use = True
    may_wait_warm = False

    def __init__(self, settings: Settings) -> None:
        self.sources = _sources(settings)
        refuse_what_would_not_hold(settings)
        self._patience = min(settings.queue_wait, settings.timeout / 2)
        self._failures: dict[EndpointConnector, str] = {}
        self._resting_until = dict.fromkeys(self.sources, 0.0)
        self._doubted_until = dict.fromkeys(self.sources, 0.0)

    async def launch(self, route: Route | None = None, profile: "Profile | None" = None) -> Browser:
        await asyncio.to_thread(sweep)
        gives_up = time.monotonic() + self._patience
        hopeful = sorted(self.sources, key=lambda source: self._doubted_until[source] > time.monotonic())
        while hopeful:
            now = time.monotonic()
            source = min(hopeful, key=lambda source: max(self._resting_until[source], now))
            if (due := self._resting_until[source]) > now:
                if due > gives_up:
                    break
                await asyncio.sleep(due - now)
                continue
            try:
                browser = await source.open()
            except EndpointUnavailable as error:
                self._note(source, error)
                if error.retry_after is None:
                    hopeful.remove(source)
                else:
                    # Every other endpoint gets its turn before this one's next.
                    hopeful.sort(key=lambda other: other is source)
                    if time.monotonic() > gives_up:
                        hopeful.remove(source)
            else:
                self._doubted_until[source] = 0
                logger.info("remote browser connected", extra={"endpoint": source.name})
                return browser
        raise self._exhausted()

    def _note(self, source: EndpointConnector, error: EndpointUnavailable) -> None:
        logger.warning("endpoint gave no browser", extra={"endpoint": source.name, "reason": error.message})
        self._failures[source] = error.message
        if error.retry_after is None:
            self._doubted_until[source] = time.monotonic() + _DOUBTED_S
        else:
            self._resting_until[source] = time.monotonic() + max(error.retry_after, _SHORTEST_REST_S)

    def _exhausted(self) -> BrowserUnavailable:
        causes = " ".join(f"{source.name} {self._failures[source]}" for source in self.sources)
        rests = [left for until in self._resting_until.values() if (left := math.ceil(until - time.monotonic())) > 0]
        retry = f" Retry in {min(rests)} s." if rests else ""
        return BrowserUnavailable(f"no remote browser could be had. {causes}{retry}", min(rests, default=None))


def _sources(settings: Settings) -> list[EndpointConnector]:
    entries = [(entry.url.get_secret_value(), entry.headers) for entry in settings.cdp_url]
    if settings.kitesurf_worker_url and _WORKER not in dict(entries):
        entries.append((_WORKER, None))
    if not entries:
        raise InvalidSettings("the remote engine has no endpoint. Give --cdp-url, or set KITESURF_WORKER_URL.")
    sources = []
    for number, (place, own_headers) in enumerate(entries, 1):
        if place in PROVIDERS:
            endpoint: Endpoint = resolve_name(f"{__package__}.{PROVIDERS[place]}")(settings)
            sources.append(EndpointConnector(settings, f"Endpoint {number} ({place})", endpoint))
        else:
            hidden = settings.cdp_headers if own_headers is None else own_headers
            headers = {name: value.get_secret_value() for name, value in hidden.items()}
            sources.append(EndpointConnector(settings, f"Endpoint {number}", CdpEndpoint(settings, place, headers)))
    return sources
