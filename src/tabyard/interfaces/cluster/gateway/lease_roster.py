"""A gateway's task that tells a cluster's proxies which Leases there are, so that a credential ends with its Lease."""

import asyncio
import logging
import time

import aiohttp

from tabyard.browser.network.upstream_proxy import authority
from tabyard.core.settings import Settings
from tabyard.interfaces.cluster import proxy_credentials
from tabyard.interfaces.cluster.gateway.kubernetes_api import Pod
from tabyard.interfaces.cluster.gateway.region import Region

# Under load the Leases change all the time, and the roster is long.
_SHORTEST_PAUSE_S = 0.5
# A proxy that has restarted in its pod remembers nothing.
_LONGEST_PAUSE_S = 5

logger = logging.getLogger(__name__)


async def keep_proxies_told(region: Region, settings: Settings) -> None:
    key, unreachable = proxy_credentials.key_of(settings), set[str]()

    async def tell(proxy: Pod, token: str, body: bytes) -> None:
        url = f"http://{authority(proxy.address, proxy.port)}/roster"
        try:
            async with http.put(url, data=body, headers={"Authorization": f"Bearer {token}"}, allow_redirects=False):
                unreachable.discard(proxy.uid)
        except (aiohttp.ClientError, TimeoutError) as error:
            if proxy.uid not in unreachable:
                unreachable.add(proxy.uid)
                logger.warning("a proxy was not told the Leases", extra={"pod": proxy.name, "reason": repr(error)})

    told, due = None, 0.0
    timeout = aiohttp.ClientTimeout(settings.cluster_patience)
    async with aiohttp.ClientSession(timeout=timeout, raise_for_status=True) as http:
        while True:
            # One that is stopping takes no new tunnel, and cuts the rest after `drain`.
            proxies = list(region.proxies.values())
            tenancies = frozenset(map(proxy_credentials.tenancy, region.leases.watched.values()))
            news = tenancies, {proxy.uid for proxy in proxies}
            if region.leases.version and (news != told or time.monotonic() >= due):
                told, due = news, time.monotonic() + _LONGEST_PAUSE_S
                signed = proxy_credentials.sign_roster(key, region.leases.version, tenancies)
                await asyncio.gather(*(tell(proxy, *signed) for proxy in proxies))
                unreachable &= news[1]
            await asyncio.sleep(_SHORTEST_PAUSE_S)
