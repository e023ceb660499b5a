"""A caller's requests that need no browser: under its policy and budget, with its signature, and audited."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version

from tabyard.browser.network.connection_gate import ConnectionGate
from tabyard.browser.network.http_fetcher import Fetcher, FetchOptions, FetchResponse, NotFetched
from tabyard.browser.network.trackers import Trackers
from tabyard.browser.page.loading.navigation import failure
from tabyard.core.host_patterns import place_of
from tabyard.errors import OverBudget
from tabyard.features.bulk.page_audit import recorded
from tabyard.runtime.dispatch.dispatcher import ToolCall

_LONGEST_S = 15


class RedirectChain:
    """To its gate, a request is a tab on its way: once a hop was public, no later one may be private."""

    def __init__(self, gate: ConnectionGate | None = None) -> None:
        """With a session's `gate`, requests are decided as those of the session's page."""
        self.hosts: list[str] = []
        self.gate = gate

    def top_hosts(self) -> list[str]:
        return self.hosts

    async def catch_up(self) -> None:
        pass


class DirectRequests:
    def __init__(self, call: ToolCall) -> None:
        self._call, self._account = call, call.account
        self._trackers = Trackers(call.settings.data_dir)
        self._fetcher = Fetcher(call.settings, self._account.add_bytes, self._headers_for)

    def close(self) -> None:
        self._fetcher.close()

    async def get(
        self,
        url: str,
        wanted: FetchOptions,
        trail: RedirectChain | None = None,
        check_redirect: Callable[[str, RedirectChain], Awaitable[None]] | None = None,
    ) -> FetchResponse:
        """Whatever `check_redirect` fetches is the redirect's doing, and must go on from its trail."""
        trail = trail or RedirectChain()
        gate = trail.gate = trail.gate or ConnectionGate(
            self._account.policy, self._trackers, self._fetcher.dialler, trail
        )

        async def before(address: str) -> None:
            if trail.hosts and check_redirect:
                await check_redirect(address, trail)
            trail.hosts.append(place_of(address)[0])
            record.url = address

        async with recorded(self._call, "site_request", {}) as record:
            record.url = url
            try:
                # A third of the time, so that a site that never answers leaves some for the page.
                return await self._fetcher.get(
                    url, wanted, gate, min(self._call.settings.timeout / 3, _LONGEST_S), before
                )
            except NotFetched as error:
                if "OVER_BUDGET" in error.reason:
                    raise OverBudget("your traffic budget is spent. Try again later.") from None
                raise failure(error.url, error.reason) from None
            finally:
                record.blocked += gate.unlogged
                gate.unlogged.clear()

    async def _headers_for(self, url: str) -> dict[str, str]:
        settings = self._call.settings
        language = {"Accept-Language": settings.locale} if settings.locale else {}
        signature = await self._account.belongings.signature(url)
        return {"User-Agent": settings.user_agent or _own_agent(), **language, **signature}


@cache
def _own_agent() -> str:
    return f"Tabyard/{version('tabyard')}"
