"""Gets a usable browser from one endpoint. Whatever it was lent is released, however that ends."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.browser.engines.remote import http_client
from tabyard.browser.engines.remote.capability_probe import ProbeResult
from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, EndpointUnavailable
from tabyard.browser.engines.remote.remote_browser import RemoteBrowser
from tabyard.browser.engines.remote.settings_validation import needs_a_guard
from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.host_patterns import is_loopback, place_of
from tabyard.core.quoting import quote
from tabyard.core.settings import Settings
from tabyard.errors import StorageFailed

_LEASE_S = 20
_RELEASE_S = 10
_RELEASE_PAUSES_S = (0.2, 1, 3)

logger = logging.getLogger(__name__)


class EndpointConnector:
    def __init__(self, settings: Settings, name: str, endpoint: Endpoint) -> None:
        """`name` stands for the endpoint wherever its address would."""
        self.name = name
        self._settings, self._endpoint = settings, endpoint
        self._findings: ProbeResult | None = None

    async def open(self) -> RemoteBrowser:
        """Raises Declined."""
        lease = await self._lease()
        async with AsyncExitStack() as unless_usable:
            unless_usable.push_async_callback(lambda: _to_the_end(self._release(lease)))
            try:
                async with asyncio.timeout(http_client.patience(self._settings)):
                    browser = await self._connect(lease)
                    unless_usable.pop_all()
                    unless_usable.push_async_callback(lambda: _to_the_end(browser.close()))
                    await browser.attach()
                    await self._examine(browser)
            except TimeoutError:
                raise EndpointUnavailable(
                    "gave no working browser in time. Try again later, or raise --timeout."
                ) from None
            except TargetGone:
                raise EndpointUnavailable("closed the connection at once. Check its key and its capacity.") from None
            except CdpError:
                raise EndpointUnavailable(http_client.NOT_A_BROWSER) from None
            unless_usable.pop_all()
        return browser

    async def try_out(self) -> str:
        """Says which browser it gives, and what that lacks."""
        browser = await self.open()
        await browser.close()
        assert self._findings
        lacks = sorted(ability.value for ability in browser.lacks)
        lacks += ["have its requests checked reliably"] * (not self._findings.is_guarded)
        return f"{self.name} gave {quote(browser.version['product'], 60)}" + "".join(f"; it cannot {x}" for x in lacks)

    async def _lease(self) -> BrowserLease:
        asking = asyncio.create_task(asyncio.wait_for(self._endpoint.lease(), _LEASE_S))
        try:
            return await asyncio.shield(asking)
        except TimeoutError:
            raise EndpointUnavailable("did not answer in time. Check the network, or try again later.") from None
        except asyncio.CancelledError:
            # The provider starts the browser all the same, and only its answer says which one to release.
            with suppress(EndpointUnavailable, TimeoutError):
                await self._release(await asking)
            raise

    async def _connect(self, lease: BrowserLease) -> RemoteBrowser:
        transport = await http_client.connect(self._settings, lease)
        try:
            scratch = BrowserTempDir(None)
        except OSError as error:
            transport.close()
            raise StorageFailed(f"cannot make a temporary folder: {error}. Make room, or set TMPDIR.") from None
        browser = RemoteBrowser(transport, self._settings, scratch, lease.is_shared, lambda: self._release(lease))
        host, port = place_of(lease.url)
        if is_loopback(host):
            # A page that reached the debugging port could list and close the tabs of others.
            own_ports[port] += 1
            browser.root.on_close(lambda: own_ports.subtract([port]))
        return browser

    async def _examine(self, browser: RemoteBrowser) -> None:
        if not self._findings:
            self._findings = await browser.probe()
            if not self._findings.is_guarded:
                logger.warning("trackers may get through on this browser", extra={"endpoint": self.name})
        browser.lacks = self._findings.lacks
        if needs_a_guard(self._settings) and not (self._findings.is_guarded and browser.has_guard):
            raise EndpointUnavailable(
                "has a browser whose requests cannot be checked, so the network policy would not hold at all. "
                "Use another, or drop the host lists, --privacy-locked and --http."
            )

    async def _release(self, lease: BrowserLease) -> None:
        if not lease.release:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_RELEASE_S):
                for pause in (*_RELEASE_PAUSES_S, None):
                    try:
                        await lease.release()
                        return
                    except http_client.EndpointNotFound:
                        return
                    except EndpointUnavailable as error:
                        if pause:
                            await asyncio.sleep(error.retry_after or pause)
        logger.error("a browser was not released, and runs until its provider ends it", extra={"endpoint": self.name})


async def _to_the_end(work: Awaitable[None]) -> None:
    """A server that is stopping cancels whatever is starting a browser, and must still release that."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
