"""A gateway's loop that sends the roster of Leases to the proxies, so that a credential ends with its Lease."""

import asyncio
import logging
import time

import aiohttp

from tabyard.core.host_patterns import join_host_port
from tabyard.core.settings import Settings
from tabyard.interfaces.cluster import proxy_credentials
from tabyard.interfaces.cluster.gateway.kubernetes_api import Pod
from tabyard.interfaces.cluster.gateway.region import Region

# Under load the Leases change all the time, and the roster is long.
_MIN_INTERVAL_S = 0.5
# A proxy that has restarted in its pod remembers nothing.
_MAX_INTERVAL_S = 5

logger = logging.getLogger(__name__)


async def send_rosters(region: Region, settings: Settings) -> None:
    key = proxy_credentials.key_of(settings)
    unreachable = set[str]()

    async def send_to(proxy: Pod, token: str, body: bytes) -> None:
        url = f"http://{join_host_port(proxy.address, proxy.port)}/roster"
        try:
            async with http.put(url, data=body, headers={"Authorization": f"Bearer {token}"}, allow_redirects=False):
                unreachable.discard(proxy.uid)
        except (aiohttp.ClientError, TimeoutError) as error:
            if proxy.uid not in unreachable:
                unreachable.add(proxy.uid)
                logger.warning("a proxy was not told the Leases", extra={"pod": proxy.name, "reason": repr(error)})

    last_sent = None
    due = 0.0
    timeout = aiohttp.ClientTimeout(settings.cluster_patience)
    async with aiohttp.ClientSession(timeout=timeout, raise_for_status=True) as http:
        while True:
            # One that is stopping takes no new tunnel, and cuts the rest after `drain`.
            proxies = list(region.proxies.values())
            fingerprints = frozenset(map(proxy_credentials.lease_fingerprint, region.leases.watched.values()))
            uids = {proxy.uid for proxy in proxies}
            state = fingerprints, uids
            if region.leases.version and (state != last_sent or time.monotonic() >= due):
                last_sent, due = state, time.monotonic() + _MAX_INTERVAL_S
                signed = proxy_credentials.sign_roster(key, region.leases.version, fingerprints)
                await asyncio.gather(*(send_to(proxy, *signed) for proxy in proxies))
                unreachable &= uids
            await asyncio.sleep(_MIN_INTERVAL_S)
