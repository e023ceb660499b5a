"""Leases a browser from one endpoint, connects to it and checks it. The lease is released however that ends."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.browser.engines.remote import http_client
from tabyard.browser.engines.remote.capability_probe import ProbeResult
from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, EndpointUnavailable
from tabyard.browser.engines.remote.remote_browser import RemoteBrowser
from tabyard.browser.engines.remote.settings_validation import needs_request_filter
from tabyard.browser.network.address_ranges import own_ports
from tabyard.core.host_patterns import host_and_port, is_loopback
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote
from tabyard.errors import StorageFailed

_LEASE_TIMEOUT_S = 20
_RELEASE_TIMEOUT_S = 10
_RELEASE_PAUSES_S = (0.2, 1, 3)

logger = logging.getLogger(__name__)


class EndpointConnector:
    """Opens browsers at one endpoint, and remembers what the first of them could do."""

    def __init__(self, settings: Settings, name: str, endpoint: Endpoint) -> None:
        """`name` is shown in messages and logs in place of the endpoint's address, which may hold a key."""
        self.name = name
        self._settings, self._endpoint = settings, endpoint
        self._probe_result: ProbeResult | None = None

    async def open(self) -> RemoteBrowser:
        """Return a connected and checked browser, or raise EndpointUnavailable."""
        lease = await self._lease()
        async with AsyncExitStack() as cleanup:
            cleanup.push_async_callback(lambda: _finish_despite_cancel(self._release(lease)))
            try:
                async with asyncio.timeout(http_client.step_timeout(self._settings)):
                    browser = await self._connect(lease)
                    cleanup.pop_all()
                    cleanup.push_async_callback(lambda: _finish_despite_cancel(browser.close()))
                    await browser.attach()
                    await self._check_capabilities(browser)
            except TimeoutError:
                raise EndpointUnavailable(
                    "gave no working browser in time. Try again later, or raise --timeout."
                ) from None
            except TargetGone:
                raise EndpointUnavailable("closed the connection at once. Check its key and its capacity.") from None
            except CdpError:
                raise EndpointUnavailable(http_client.NOT_A_BROWSER) from None
            cleanup.pop_all()
        return browser

    async def test_launch(self) -> str:
        """Open and close a browser, and return a line that names it and what it cannot do."""
        browser = await self.open()
        await browser.close()
        assert self._probe_result
        missing = sorted(capability.value for capability in self._probe_result.missing_capabilities)
        if not self._probe_result.filters_requests:
            missing.append("have its requests checked reliably")
        product = quote(browser.version["product"], 60)
        return "; it cannot ".join([f"{self.name} gave {product}", *missing])

    async def _lease(self) -> BrowserLease:
        leasing = asyncio.create_task(asyncio.wait_for(self._endpoint.lease(), _LEASE_TIMEOUT_S))
        try:
            return await asyncio.shield(leasing)
        except TimeoutError:
            raise EndpointUnavailable("did not answer in time. Check the network, or try again later.") from None
        except asyncio.CancelledError:
            # The provider starts the browser all the same, and only its answer says which one to release.
            with suppress(EndpointUnavailable, TimeoutError):
                await self._release(await leasing)
            raise

    async def _connect(self, lease: BrowserLease) -> RemoteBrowser:
        transport = await http_client.connect(self._settings, lease)
        try:
            temp_dir = BrowserTempDir(None)
        except OSError as error:
            transport.close()
            raise StorageFailed(f"cannot make a temporary folder: {error}. Make room, or set TMPDIR.") from None
        browser = RemoteBrowser(transport, self._settings, temp_dir, lease.is_shared, lambda: self._release(lease))
        host, port = host_and_port(lease.url)
        if is_loopback(host):
            # A page that reached the debugging port could list and close the tabs of others.
            own_ports[port] += 1
            browser.root.on_close(lambda: own_ports.subtract([port]))
        return browser

    async def _check_capabilities(self, browser: RemoteBrowser) -> None:
        if not self._probe_result:
            self._probe_result = await browser.probe()
            if not self._probe_result.filters_requests:
                logger.warning("trackers may get through on this browser", extra={"endpoint": self.name})
        browser.missing_capabilities = self._probe_result.missing_capabilities | {Capability.LOCAL_FILES}
        if needs_request_filter(self._settings) and not (
            self._probe_result.filters_requests and browser.has_request_filter
        ):
            raise EndpointUnavailable(
                "has a browser whose requests cannot be checked, so the network policy would not hold at all. "
                "Use another, or drop the host lists, --privacy-locked and --http."
            )

    async def _release(self, lease: BrowserLease) -> None:
        if not lease.release:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_RELEASE_TIMEOUT_S):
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


async def _finish_despite_cancel(work: Awaitable[None]) -> None:
    """Finish `work` even if cancelled: a server that stops while a browser is starting must still release it."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
