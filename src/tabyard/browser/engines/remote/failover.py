"""The remote engine: takes a browser from the first endpoint that has one, and fails over to the next."""

import asyncio
import logging
import math
import time
from pkgutil import resolve_name

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.local.temp_dir import remove_stale_temp_dirs
from tabyard.browser.engines.remote.cdp_endpoint import CdpEndpoint
from tabyard.browser.engines.remote.connect_and_release import EndpointConnector
from tabyard.browser.engines.remote.endpoint import Endpoint, EndpointUnavailable
from tabyard.browser.engines.remote.settings_validation import check_remote_settings
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import Settings
from tabyard.core.settings.remote_endpoints import PROVIDERS
from tabyard.errors import BrowserUnavailable, InvalidSettings

_WORKER = "kitesurf-worker"
# An endpoint that failed without a Retry-After is tried after the others for this long.
_DEMOTED_S = 30
_MIN_RETRY_AFTER_S = 0.5

logger = logging.getLogger(__name__)


class RemoteEngine(Engine):
    # A browser may be paid for by the second, so it lives exactly as long as its session.
    is_single_use = True
    can_prewarm = False

    def __init__(self, settings: Settings) -> None:
        self.connectors = _make_connectors(settings)
        check_remote_settings(settings)
        self._wait_timeout = min(settings.queue_wait, settings.timeout / 2)
        self._failures: dict[EndpointConnector, str] = {}
        self._retry_at = dict.fromkeys(self.connectors, 0.0)
        self._demoted_until = dict.fromkeys(self.connectors, 0.0)

    async def launch(self, route: Route | None = None, profile: Profile | None = None) -> Browser:
        await asyncio.to_thread(remove_stale_temp_dirs)
        deadline = time.monotonic() + self._wait_timeout
        candidates = sorted(self.connectors, key=lambda connector: self._demoted_until[connector] > time.monotonic())
        while candidates:
            now = time.monotonic()
            connector = min(candidates, key=lambda connector: max(self._retry_at[connector], now))
            if (due := self._retry_at[connector]) > now:
                if due > deadline:
                    break
                await asyncio.sleep(due - now)
                continue
            try:
                browser = await connector.open()
            except EndpointUnavailable as error:
                self._record_failure(connector, error)
                if error.retry_after is None:
                    candidates.remove(connector)
                else:
                    # Every other endpoint gets its turn before this one's next.
                    candidates.sort(key=lambda other: other is connector)
                    if time.monotonic() > deadline:
                        candidates.remove(connector)
            else:
                self._demoted_until[connector] = 0
                logger.info("remote browser connected", extra={"endpoint": connector.name})
                return browser
        raise self._all_failed_error()

    def _record_failure(self, connector: EndpointConnector, error: EndpointUnavailable) -> None:
        logger.warning("endpoint gave no browser", extra={"endpoint": connector.name, "reason": error.message})
        self._failures[connector] = error.message
        if error.retry_after is None:
            self._demoted_until[connector] = time.monotonic() + _DEMOTED_S
        else:
            self._retry_at[connector] = time.monotonic() + max(error.retry_after, _MIN_RETRY_AFTER_S)

    def _all_failed_error(self) -> BrowserUnavailable:
        causes = " ".join(f"{connector.name} {self._failures[connector]}" for connector in self.connectors)
        waits = [left for until in self._retry_at.values() if (left := math.ceil(until - time.monotonic())) > 0]
        retry = f" Retry in {min(waits)} s." if waits else ""
        return BrowserUnavailable(f"no remote browser could be had. {causes}{retry}", min(waits, default=None))


def _make_connectors(settings: Settings) -> list[EndpointConnector]:
    entries = [(entry.url.get_secret_value(), entry.headers) for entry in settings.cdp_url]
    if settings.kitesurf_worker_url and _WORKER not in dict(entries):
        entries.append((_WORKER, None))
    if not entries:
        raise InvalidSettings("the remote engine has no endpoint. Give --cdp-url, or set KITESURF_WORKER_URL.")
    connectors = []
    for number, (address, own_headers) in enumerate(entries, 1):
        if address in PROVIDERS:
            endpoint: Endpoint = resolve_name(f"{__package__}.{PROVIDERS[address]}")(settings)
            connectors.append(EndpointConnector(settings, f"Endpoint {number} ({address})", endpoint))
        else:
            secret_headers = settings.cdp_headers if own_headers is None else own_headers
            headers = {name: value.get_secret_value() for name, value in secret_headers.items()}
            connectors.append(
                EndpointConnector(settings, f"Endpoint {number}", CdpEndpoint(settings, address, headers))
            )
    return connectors
