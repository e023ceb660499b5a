"""Stand-ins for hosted services, in front of a real browser. Each names the source that it was written from.

Their refusals repeat the key, as a careless service's might.
"""

import asyncio
import threading
import uuid

from tests.support.relay import Relay, Response

KEY = "k3y-0f-the-provider-7Qx"
ACCOUNT = "0a1b2c3d"


def assert_no_keys(text, *stand_ins):
    for hidden in (KEY, *(f"127.0.0.1:{stand_in.port}" for stand_in in stand_ins)):
        assert hidden not in text, text


class StandIn(Relay):
    def __init__(self, browser):
        super().__init__(browser.url, round_trip_s=0)

    async def answer(self, request):
        if not self.is_authorised(request):
            return Response(401, {"error": f"expected {KEY}"})
        return await self.route(request)

    def is_authorised(self, request):
        return request.headers.get("authorization") == f"Bearer {KEY}"

    async def route(self, request):
        return None if request.is_websocket else Response(404)


class Steel(StandIn):
    """docs.steel.dev, "Connect with Playwright (Python)": a connection starts a session, and its end releases it."""

    @property
    def entry(self):
        return f"{self.url}?apiKey={KEY}"

    def is_authorised(self, request):
        return request.query.get("apiKey") == KEY


class Browserless(StandIn):
    """docs.browserless.io, "Connection URLs and Endpoints"."""

    @property
    def entry(self):
        return f"{self.url}/?token={KEY}"

    def is_authorised(self, request):
        return request.query.get("token") == KEY


class Gateway(StandIn):
    """A browser's own debugging port, behind something that wants a header."""

    route = Relay.answer


class Paid(StandIn):
    """A browser runs from its creation until it is released, whatever becomes of its connection."""

    def __init__(self, browser):
        super().__init__(browser)
        self.created, self.running = [], set()
        self.takes_connections = True
        # Given to the next releases, in place of their answers.
        self.release_refusals = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    async def create(self):
        self.created.append(name := str(uuid.uuid4()))
        self.running.add(name)
        await asyncio.to_thread(self.may_answer.wait, 30)
        return name

    def connect(self, name):
        return None if name in self.running and self.takes_connections else Response(502, {"error": KEY})

    def release(self, name, body):
        if self.release_refusals:
            return self.release_refusals.pop(0)
        if name not in self.running:
            return self.answer_for_ended
        self.running.remove(name)
        return Response(body=body)


class Cloudflare(Paid):
    """The Python SDK 5.11.0 (`browser_rendering.devtools.browser`), and Browser Run's "Session management (HTTP)"."""

    name, answer_for_ended = "cloudflare", Response(404)
    _browsers = f"/client/v4/accounts/{ACCOUNT}/browser-rendering/devtools/browser"

    @property
    def environment(self):
        api = f"{self.http_url}/client/v4"
        return {"TABYARD_CLOUDFLARE_API": api, "CLOUDFLARE_ACCOUNT_ID": ACCOUNT, "CLOUDFLARE_API_TOKEN": KEY}

    async def route(self, request):
        folder, _, name = request.path.rpartition("/")
        if (request.method, request.path) == ("POST", self._browsers):
            if not 0 < int(request.query["keep_alive"]) <= 600_000:
                return Response(400)
            name = await self.create()
            return Response(body={"sessionId": name, "webSocketDebuggerUrl": f"{self.url}{self._browsers}/{name}"})
        if folder == self._browsers and request.is_websocket:
            return self.connect(name)
        if folder == self._browsers and request.method == "DELETE":
            return self.release(name, {"status": "closing"})
        return Response(404)


class Browserbase(Paid):
    """The Python SDK 1.22.0 (`sessions.create`, `update` and `retrieve`). It leaves open how an ended one answers."""

    name, answer_for_ended = "browserbase", Response(400)
    # As the latest session was created with.
    browser_settings = None

    @property
    def environment(self):
        return {"TABYARD_BROWSERBASE_API": self.http_url, "BROWSERBASE_API_KEY": KEY, "BROWSERBASE_PROJECT_ID": "shop"}

    def is_authorised(self, request):
        return request.is_websocket or request.headers.get("x-bb-api-key") == KEY

    async def route(self, request):
        folder, _, name = request.path.rpartition("/")
        if request.is_websocket:
            # The URL is all that it takes, so the API's key has no business here.
            return Response(400) if "x-bb-api-key" in request.headers else self.connect(request.query["signingKey"])
        if (request.method, request.path) == ("POST", "/v1/sessions"):
            if request.body["projectId"] != "shop" or not 60 <= request.body["timeout"] <= 21600:
                return Response(400)
            self.browser_settings = request.body.get("browserSettings")
            name = await self.create()
            return Response(201, {"id": name, "status": "RUNNING", "connectUrl": f"{self.url}?signingKey={name}"})
        if (request.method, folder) == ("GET", "/v1/sessions"):
            return Response(body={"id": name, "status": "RUNNING" if name in self.running else "COMPLETED"})
        if (request.method, folder) == ("POST", "/v1/sessions") and request.body["status"] == "REQUEST_RELEASE":
            return self.release(name, {"id": name, "status": "COMPLETED"})
        return Response(404)


class KitesurfWorker(StandIn):
    """Chromium with Kitesurf's empty successes, from cdp/dispatch.ts and cdp/target.ts of cloudflare/kitesurf."""

    _EMPTY = ("Browser", "DOMDebugger", "DOMSnapshot", "Emulation", "Inspector", "IO", "Performance", "ServiceWorker")
    _KNOWN = ("getVersion", "setDeviceMetricsOverride", "setEmulatedMedia", "setUserAgentOverride")

    @property
    def environment(self):
        return {"KITESURF_WORKER_URL": self.http_url, "BROWSER_MCP_TOKEN": KEY}

    async def route(self, request):
        return None if request.is_websocket and request.path == "/devtools/browser" else Response(404)

    def command(self, message):
        domain, _, name = message["method"].partition(".")
        if name == "attachToBrowserTarget":
            # With no event to announce it.
            return {"sessionId": "unannounced"}
        if (domain in self._EMPTY and name not in self._KNOWN) or (name == "setAutoAttach" and "sessionId" in message):
            return {}
        return None


class HostedKitesurf(KitesurfWorker):
    """Browser Run's Kitesurf address: a WebSocket alone, with nothing to create or release."""

    environment = Cloudflare.environment

    async def route(self, request):
        is_right = request.path == f"/client/v4/accounts/{ACCOUNT}/browser-run/devtools/browser"
        return None if request.is_websocket and is_right and request.query == {"browser": "kitesurf"} else Response(404)
