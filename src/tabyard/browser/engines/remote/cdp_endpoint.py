"""Any DevTools endpoint. Steel and browserless start a browser for a connection, and end it with that."""

import asyncio
from urllib.parse import urlsplit

from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, EndpointUnavailable, as_websocket
from tabyard.browser.engines.remote.http_client import NOT_A_BROWSER, patience, request, text_in
from tabyard.core.settings import Settings


class CdpEndpoint(Endpoint):
    def __init__(self, settings: Settings, url: str, headers: dict[str, str]) -> None:
        self._settings, self._url, self._headers = settings, urlsplit(url), headers

    async def lease(self) -> BrowserLease:
        url = self._url.geturl() if self._url.scheme.startswith("ws") else await self._discover()
        return BrowserLease(url, self._headers, is_shared=True)

    async def _discover(self) -> str:
        """Asked each time, since the path changes when the browser restarts."""
        given = self._url
        version = given._replace(path=given.path.rstrip("/").removesuffix("/json/version") + "/json/version")
        # Nothing is lent yet, so an answer that is given up on leaves nothing to release.
        async with asyncio.timeout(patience(self._settings)):
            answer = await request(self._settings, "GET", version.geturl(), self._headers)
        try:
            named = urlsplit(text_in(answer, "webSocketDebuggerUrl"))
        except ValueError:
            raise EndpointUnavailable(NOT_A_BROWSER) from None
        # Not its host: a browser in a container names its own inside, and the keys are for the host that was given.
        query = "&".join(dict.fromkeys(filter(None, f"{named.query}&{given.query}".split("&"))))
        return as_websocket(given._replace(path=named.path, query=query).geturl())
