"""The endpoint for Browserbase's hosted Chromium."""

from urllib.parse import quote

from tabyard.browser.engines.remote.endpoint import BrowserLease, Endpoint, EndpointUnavailable, required_setting
from tabyard.browser.engines.remote.http_client import request, required_text
from tabyard.core.settings import Settings

_ENDED = ("COMPLETED", "TIMED_OUT", "ERROR")
# Browserbase would otherwise keep a recording and a log of each session, with whatever was typed in it.
_BROWSER_SETTINGS = {"ignoreCertificateErrors": False, "recordSession": False, "logSession": False}


class Browserbase(Endpoint):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sessions_url = f"{settings.browserbase_api.rstrip('/')}/v1/sessions"
        self._headers = {
            "X-BB-API-Key": required_setting(settings.browserbase_api_key, "Browserbase", "BROWSERBASE_API_KEY")
        }
        self._project = {"projectId": settings.browserbase_project_id} if settings.browserbase_project_id else {}

    async def lease(self) -> BrowserLease:
        # Without keepAlive, a browser also ends when its connection does.
        lifetime = {"timeout": self._settings.browserbase_timeout, "keepAlive": False}
        body = {**self._project, **lifetime, "browserSettings": _BROWSER_SETTINGS}
        created = await request(self._settings, "POST", self._sessions_url, self._headers, body)
        url = f"{self._sessions_url}/{quote(required_text(created, 'id'), safe='')}"
        # A missing URL fails at connecting, so the browser is still released.
        return BrowserLease(str(created.get("connectUrl")), {}, lambda: self._release(url))

    async def _release(self, url: str) -> None:
        try:
            await request(self._settings, "POST", url, self._headers, {**self._project, "status": "REQUEST_RELEASE"})
        except EndpointUnavailable:
            # The end of the connection may have come first, and the API does not say what it answers then.
            if (await request(self._settings, "GET", url, self._headers)).get("status") not in _ENDED:
                raise
