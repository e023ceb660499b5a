"""An endpoint at any DevTools URL. Services such as Steel and browserless run one browser for each connection."""

import asyncio
from urllib.parse import urlsplit

from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, EndpointUnavailable, as_websocket
from tabyard.browser.engines.remote.http_client import NOT_A_BROWSER, request, required_text, step_timeout
from tabyard.core.settings import Settings


class CdpEndpoint(Endpoint):
    def __init__(self, settings: Settings, url: str, headers: dict[str, str]) -> None:
        self._settings, self._url, self._headers = settings, urlsplit(url), headers

    async def lease(self) -> BrowserLease:
        url = self._url.geturl() if self._url.scheme.startswith("ws") else await self._discover()
        return BrowserLease(url, self._headers, is_shared=True)

    async def _discover(self) -> str:
        """Ask /json/version for the WebSocket URL. It is not cached, since it changes when the browser restarts."""
        configured = self._url
        version = configured._replace(path=configured.path.rstrip("/").removesuffix("/json/version") + "/json/version")
        # No browser is leased yet, so a timeout here leaves nothing to release.
        async with asyncio.timeout(step_timeout(self._settings)):
            answer = await request(self._settings, "GET", version.geturl(), self._headers)
        try:
            reported = urlsplit(required_text(answer, "webSocketDebuggerUrl"))
        except ValueError:
            raise EndpointUnavailable(NOT_A_BROWSER) from None
        # The answer's host is ignored: a container names its inner one, and the keys are for the configured host.
        query = "&".join(dict.fromkeys(filter(None, f"{reported.query}&{configured.query}".split("&"))))
        return as_websocket(configured._replace(path=reported.path, query=query).geturl())
