"""Keeps web pages from calling the server, whether by DNS rebinding or from another origin."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tabyard.core.host_patterns import address_in
from tabyard.core.settings import Settings

# They say nothing private, and are asked for under names that the server cannot know.
_OPEN_PATHS = ("/healthz", "/readyz", "/.well-known/http-message-signatures-directory")


class CheckHostAndOrigin:
    """ASGI middleware that refuses a request whose Host or Origin header is not this server's."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = {"localhost", settings.host.lower(), urlsplit(settings.public_url or "").hostname} - {None}
        self._origins = {*settings.allow_origins, *filter(None, [settings.public_url])}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_checked = scope["type"] == "http" and scope["path"] not in _OPEN_PATHS
        refusal = self._refusal(Headers(scope=scope)) if is_checked else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> PlainTextResponse | None:
        host = headers.get("host", "").lower()
        name = (host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]).strip("[]")
        # Only a name can be rebound, so any address will do.
        if name not in self._names and not address_in(name):
            return PlainTextResponse("This server does not go by that host name. Give it with --public-url.\n", 421)
        if any(origin.lower() not in {f"http://{host}", *self._origins} for origin in headers.getlist("origin")):
            return PlainTextResponse("That origin may not call this server. Add it to --allow-origins.\n", 403)
        return None
