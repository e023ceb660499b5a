"""HTTP requests that need no browser, such as for robots.txt, llms.txt and a site's own Markdown."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version

from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.browser.network.http_fetcher import Fetcher, FetchOptions, FetchResponse, NotFetched
from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.browser.page.loading.navigation import navigation_error
from tabyard.core.host_patterns import host_and_port
from tabyard.errors import OverBudget
from tabyard.features.bulk.page_audit import audit_as_call
from tabyard.runtime.dispatch.dispatcher import ToolCall

_MAX_TIMEOUT_S = 15


class RedirectChain:
    """The hosts that a request has visited. The gate treats it as a tab: after a public hop, none may be private."""

    def __init__(self, gate: ConnectionGate | None = None) -> None:
        """With a session's `gate`, requests are decided as those of the session's page."""
        self.hosts: list[str] = []
        self.gate = gate

    def top_hosts(self) -> list[str]:
        return self.hosts

    async def catch_up(self) -> None:
        pass


class DirectRequests:
    """One caller's HTTP client. Its requests obey the caller's policy and budget, and are signed and audited."""

    def __init__(self, call: ToolCall) -> None:
        self._call, self._account = call, call.account
        self._trackers = Trackers(call.settings.data_dir)
        self._fetcher = Fetcher(call.settings, self._account.add_bytes, self._headers_for)

    def close(self) -> None:
        self._fetcher.close()

    async def get(
        self,
        url: str,
        options: FetchOptions,
        chain: RedirectChain | None = None,
        check_redirect: Callable[[str, RedirectChain], Awaitable[None]] | None = None,
    ) -> FetchResponse:
        """Fetches a URL. `check_redirect` runs before each redirect, and must continue the chain in what it fetches."""
        chain = chain or RedirectChain()
        gate = chain.gate or ConnectionGate(self._account.policy, self._trackers, self._fetcher.dialer, chain)
        chain.gate = gate
        # A third of the call's time, so that a site that never answers leaves some for the page.
        timeout = min(self._call.settings.timeout / 3, _MAX_TIMEOUT_S)

        async def before_request(address: str) -> None:
            if chain.hosts and check_redirect:
                await check_redirect(address, chain)
            chain.hosts.append(host_and_port(address)[0])
            log.url = address

        async with audit_as_call(self._call, "site_request", {}) as log:
            log.url = url
            try:
                return await self._fetcher.get(url, options, gate, timeout, before_request)
            except NotFetched as error:
                if "OVER_BUDGET" in error.reason:
                    raise OverBudget("your traffic budget is spent. Try again later.") from None
                raise navigation_error(error.url, error.reason) from None
            finally:
                log.blocked += gate.unlogged_refusals
                gate.unlogged_refusals.clear()

    async def _headers_for(self, url: str) -> dict[str, str]:
        settings = self._call.settings
        language = {"Accept-Language": settings.locale} if settings.locale else {}
        signature = await self._account.resources.signature(url)
        return {"User-Agent": settings.user_agent or _default_user_agent(), **language, **signature}


@cache
def _default_user_agent() -> str:
    return f"Tabyard/{version('tabyard')}"
