"""The endpoint for Chromium in Cloudflare's Browser Run."""

from urllib.parse import quote

from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, as_websocket, required_setting
from tabyard.browser.engines.remote.http_client import request, required_text
from tabyard.core.settings import Settings

# Cloudflare ends a browser that has had no command for this long. The watchdog's pings keep one in use alive.
_IDLE_MS = 60_000


def account_of(settings: Settings) -> tuple[str, dict[str, str]]:
    """The account's URL in Cloudflare's API, and the headers that authorize requests to it."""
    account = required_setting(settings.cloudflare_account_id, "Cloudflare", "CLOUDFLARE_ACCOUNT_ID").strip()
    token = required_setting(settings.cloudflare_api_token, "Cloudflare", "CLOUDFLARE_API_TOKEN")
    url = f"{settings.cloudflare_api.rstrip('/')}/accounts/{quote(account, safe='')}"
    return url, {"Authorization": f"Bearer {token}"}


class Cloudflare(Endpoint):
    def __init__(self, settings: Settings) -> None:
        account, self._headers = account_of(settings)
        self._settings = settings
        self._browsers_url = f"{account}/browser-rendering/devtools/browser"

    async def lease(self) -> BrowserLease:
        created = await request(
            self._settings, "POST", f"{self._browsers_url}?keep_alive={_IDLE_MS}", self._headers, {}
        )
        # The answer need not name the WebSocket, which is at the browser's own URL.
        url = f"{self._browsers_url}/{quote(required_text(created, 'sessionId'), safe='')}"
        return BrowserLease(
            as_websocket(url), self._headers, lambda: request(self._settings, "DELETE", url, self._headers)
        )
