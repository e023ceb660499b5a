"""The endpoints for Kitesurf, at Cloudflare or in your own Worker. Its browser lives as long as the connection."""

from urllib.parse import urlsplit

from tabyard.browser.engines.remote.cloudflare import account_of
from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, as_websocket, required_setting
from tabyard.core.settings import Settings

_PATH = "/devtools/browser"


class HostedKitesurf(Endpoint):
    def __init__(self, settings: Settings) -> None:
        self._account, self._headers = account_of(settings)

    async def lease(self) -> BrowserLease:
        return BrowserLease(as_websocket(f"{self._account}/browser-run{_PATH}?browser=kitesurf"), self._headers)


class KitesurfWorker(Endpoint):
    def __init__(self, settings: Settings) -> None:
        self._worker = urlsplit(
            required_setting(settings.kitesurf_worker_url, "kitesurf-worker", "KITESURF_WORKER_URL")
        )
        token = settings.browser_mcp_token
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}

    async def lease(self) -> BrowserLease:
        path = self._worker.path.rstrip("/").removesuffix(_PATH) + _PATH
        return BrowserLease(as_websocket(self._worker._replace(path=path).geturl()), self._headers)
