"""A real `tabyard serve --http`, and the clients that call it."""

import json
import re
import ssl
import subprocess
import threading
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from urllib.parse import quote

import anyio
import httpx2
import mcp_types as types
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.agent import TABYARD, Agent, clean_environment

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# `make test` puts one there if the one on PATH is older than 22.
NODE = str(own) if (own := ROOT / ".tools" / "node" / "bin" / "node").exists() else "node"
MODES = ("auto", "legacy")
NEW, OLD = "2026-07-28", "2025-11-25"
PATIENCE_S = 90
# The form of an approval, as a person who says yes fills it in.
ALLOW = {"allow": True}
# These clients speak no TLS, and each would otherwise load every authority's certificate.
_CLIENT = {"trust_env": False, "timeout": PATIENCE_S, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def eventually(look, what):
    ends = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < ends, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def run_tabyard(home, *argv, **variables):
    environment = clean_environment(home, **variables)
    command = [TABYARD, *map(str, argv)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE_S)


def _records(path):
    whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole_lines if line.startswith("{")]


class Server:
    def __init__(self, process, home, token):
        self.process, self.home, self.data, self.log = process, home, home / "data", home / "server.log"
        started = eventually(self._started, "the server to listen")
        self.port = started["port"]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = started["url"]
        made = self.data / "token"
        self.token = token or (made.read_text().strip() if made.exists() else None)
        self.http = httpx2.Client(base_url=self.origin, **_CLIENT)

    def _started(self):
        assert self.process.poll() is None, self.log.read_text()
        return next(iter(self.logged("serving MCP")), None)

    def logged(self, event):
        return [record for record in _records(self.log) if record.get("event") == event]

    def audited(self, **wanted):
        return [record for record in _records(self.data / "audit" / "audit.jsonl") if wanted.items() <= record.items()]

    def bearer(self, token=None):
        """By default the server's own token; with "", none."""
        token = self.token if token is None else token
        return {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method, path, token=None, headers=None, **options):
        return self.http.request(method, path, headers=self.bearer(token) | (headers or {}), **options)

    def metric(self, name):
        return float(re.search(rf"^tabyard_{name} (\S+)", self.request("GET", "/metrics").text, re.MULTILINE)[1])

    def post(self, method, params=None, token=None, headers=None, session=None):
        """One request without a client library: on the new revision, or in a `session` of the old one."""
        own_headers, body = message(method, params, session)
        return self.request("POST", "/mcp", token, own_headers | (headers or {}), json=body)

    def initialize(self, token=None):
        """The id of a new MCP session on the old revision."""
        client = {"name": "tests", "version": "1"}
        params = {"protocolVersion": OLD, "capabilities": {"elicitation": {}}, "clientInfo": client}
        session = self.post("initialize", params, token, session="").raise_for_status().headers["Mcp-Session-Id"]
        self.post("notifications/initialized", token=token, session=session).raise_for_status()
        return session

    @contextmanager
    def agent(self, mode="auto", token=None, person=None):
        @asynccontextmanager
        async def connected():
            async with httpx2.AsyncClient(headers=self.bearer(token), **_CLIENT) as http:
                transport = streamable_http_client(f"{self.origin}/mcp", http_client=http)
                async with Client(transport, mode=mode, elicitation_callback=person) as client:
                    yield client

        with agent_of(connected(), self.home) as agent:
            yield agent


@contextmanager
def agent_of(client, home):
    """A failure in the test is raised as it is, not in the client's exception groups."""
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(client)
        agent = Agent(portal, connection.__enter__(), home)
        try:
            yield agent
        finally:
            connection.__exit__(None, None, None)


@contextmanager
def listening(home, *flags, **variables):
    command = [TABYARD, "serve", "--http", "--port", "0", *map(str, flags)]
    with (home / "server.log").open("w") as log:
        process = subprocess.Popen(
            command, env=clean_environment(home, **variables), stdin=subprocess.DEVNULL, stderr=log
        )
    try:
        server = Server(process, home, variables.get("TABYARD_TOKEN"))
        with server.http:
            yield server
    finally:
        stop(process)
    assert "Traceback" not in (said := server.log.read_text()), said[said.find("Traceback") - 300 :][:5000]


def stop(process):
    process.terminate()
    try:
        process.wait(PATIENCE_S)
    finally:
        process.kill()


def message(method, params=None, session=None):
    headers, params = {"Accept": "application/json, text/event-stream"}, dict(params or {})
    if session is None:
        headers |= {"MCP-Protocol-Version": NEW, "Mcp-Method": method}
        headers |= {"Mcp-Name": params["name"]} if "name" in params else {}
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": NEW,
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
        }
    elif session:
        headers |= {"MCP-Protocol-Version": OLD, "Mcp-Session-Id": session}
    number = {} if method.startswith("notifications/") else {"id": time.monotonic_ns() % 10**12}
    return headers, {"jsonrpc": "2.0", "method": method, "params": params, **number}


def result_of(response):
    text = response.raise_for_status().text
    return json.loads(text if text.startswith("{") else re.findall(r"^data: (.+)", text, re.MULTILINE)[-1])["result"]


def read_resource(agent, uri):
    return agent.portal.call(agent.client.read_resource, uri).contents[0]


def links_in(result):
    return [block for block in result.content if block.type == "resource_link"]


def offer(site, name, body):
    """The address of a file that a browser downloads."""
    disposition = f"attachment; filename*=UTF-8''{quote(name)}"
    return site.file(f"/file{len(site.routes)}", body, "application/octet-stream", Content_Disposition=disposition)


def download(agent, site, name, body):
    """The resource link. On a busy machine it comes with a later reply."""
    agent.open(site.page(f'<a href="{offer(site, name, body)}">Get it</a>'))
    links = links_in(agent.raw("click", selector="Get it"))
    (link,) = links or eventually(lambda: links_in(agent.raw("snapshot")), "the download")
    return link


UPLOAD_FORM = """<input type=file aria-label=File
    onchange="this.files[0].text().then((text) => report(this.files[0].name + ': ' + text))">"""


def reported(site, count=1):
    eventually(lambda: len(site.reports) >= count, "the page's report")
    return list(site.reports)


class HeldPage:
    """A page that does not answer until it is released."""

    def __init__(self, site, path):
        self.url, self.asked, self.released = site.url + path, threading.Event(), threading.Event()
        site.routes[path] = self._answer

    def _answer(self, request):
        self.asked.set()
        self.released.wait(PATIENCE_S)
        request.reply(b"<h1>At last</h1>")


class Person:
    """Answers a client's questions, and keeps them."""

    def __init__(self, action="accept", thinks_s=0, content=ALLOW):
        self.action, self.thinks_s, self.content, self.questions, self.forms = action, thinks_s, content, [], []

    async def __call__(self, _context, params):
        self.questions.append(params.message)
        self.forms.append(params.requested_schema)
        await anyio.sleep(self.thinks_s)
        if self.action == "fail":
            return types.ErrorData(code=types.INTERNAL_ERROR, message="the dialog broke")
        return types.ElicitResult(action=self.action, content=self.content if self.action == "accept" else None)
