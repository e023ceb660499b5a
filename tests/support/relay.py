"""Stands between Tabyard and a browser's WebSocket as a network would: late, and able to drop the line.

Subclasses override `answer` to be a provider's API, and `command` to be a browser that lacks something.
"""

import asyncio
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

_PLAIN = {"max_size": None, "compression": None, "ping_interval": None}
# As at services that run on Cloudflare's Workers.
_LARGEST_COMMAND = 2**20


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object

    @property
    def is_websocket(self):
        return "upgrade" in self.headers


@dataclass
class Response:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


class Relay:
    def __init__(self, browser_url, round_trip_s=0.05):
        self.requests, self.commands = [], []
        # Given to the next requests, in place of their answers.
        self.refusals = []
        self._browser_url, self._one_way_s = browser_url, round_trip_s / 2
        self._lines = set()
        self._is_frozen = False
        self._drops_after = None
        self._chain = []
        # What led up to each command that is not answered yet, by line and id.
        self._chains = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(10)
        self._loop.close()

    @property
    def connections(self):
        return len(self._lines)

    @property
    def round_trips(self):
        """The longest chain of commands since `count_afresh`, each sent after the reply to the one before.

        Of commands that travel together, whichever is answered first stands for them all.
        """
        return list(self._chain)

    def count_afresh(self):
        self._run(self._forget_chains())

    def drop(self):
        self._run(self._drop())

    def drop_after(self, is_last):
        """The first command for which this holds reaches the browser, and its reply is lost with the line."""
        self._drops_after = is_last

    def freeze(self):
        """The open lines go silent without closing."""
        self._is_frozen = True

    async def answer(self, request):
        """None lets a WebSocket through."""
        if request.is_websocket:
            return None
        if request.path == "/json/version":
            # As a browser in a container does, it names an address that is of no use outside.
            return Response(body={"webSocketDebuggerUrl": "ws://127.0.0.1:1/devtools/browser/relayed"})
        return Response(404)

    def command(self, message):
        """A result to give in the browser's place, or None. It may change the message."""

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(20)

    async def _start(self):
        self._inner = await serve(self._relay, "127.0.0.1", 0, **_PLAIN | {"max_size": _LARGEST_COMMAND})
        self._front = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._front.sockets[0].getsockname()[1]
        self.url, self.http_url = f"ws://127.0.0.1:{self.port}", f"http://127.0.0.1:{self.port}"

    async def _stop(self):
        self._front.close()
        await self._drop()
        self._inner.close()
        await self._inner.wait_closed()
        rest = asyncio.all_tasks() - {asyncio.current_task()}
        for task in rest:
            task.cancel()
        await asyncio.gather(*rest, return_exceptions=True)

    async def _forget_chains(self):
        self._chain, self._chains = [], {}

    async def _drop(self):
        for line in self._lines:
            line.transport.abort()

    async def _accept(self, reader, writer):
        """The WebSocket library takes nothing but a GET, so the head is read here."""
        with suppress(OSError, EOFError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            first, *lines = head.decode().strip().split("\r\n")
            headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            method, url = first.split()[0], urlsplit(first.split()[1])
            request = Request(method, url.path, dict(parse_qsl(url.query)), headers, json.loads(body or "null"))
            self.requests.append(request)
            if response := self.refusals.pop(0) if self.refusals else await self.answer(request):
                content = json.dumps(response.body)
                fields = {"Content-Length": len(content), "Connection": "close"} | response.headers
                written = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
                writer.write(f"HTTP/1.1 {response.status} -\r\n{written}\r\n{content}".encode())
            else:
                await self._tunnel(head, reader, writer)
        writer.close()

    async def _tunnel(self, head, reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection(*self._inner.sockets[0].getsockname())
        inner_writer.write(head)
        self._lines.add(writer)
        self._is_frozen = False
        try:
            await _either(_pump(reader, inner_writer), _pump(inner_reader, writer))
        finally:
            self._lines.discard(writer)
            inner_writer.close()

    async def _relay(self, client):
        upward, downward = asyncio.Queue(), asyncio.Queue()
        last_id = None

        def delay(queue, text):
            if not self._is_frozen:
                queue.put_nowait((self._loop.time() + self._one_way_s, text))

        async def hear_client():
            nonlocal last_id
            async for text in client:
                self.commands.append(message := json.loads(text))
                self._chains[client, message["id"]] = [*self._chain, message["method"]]
                if self._drops_after and self._drops_after(message):
                    self._drops_after, last_id = None, message["id"]
                if (result := self.command(message)) is None:
                    delay(upward, json.dumps(message))
                else:
                    named = {key: message[key] for key in ("id", "sessionId") if key in message}
                    delay(downward, json.dumps(named | {"result": result}))

        async def hear_browser(browser):
            async for text in browser:
                if last_id and json.loads(text).get("id") == last_id:
                    return await self._drop()
                delay(downward, text)

        async def deliver(queue, socket):
            while True:
                due, text = await queue.get()
                await asyncio.sleep(due - self._loop.time())
                if socket is client:
                    answered = self._chains.pop((client, json.loads(text).get("id")), [])
                    self._chain = max(self._chain, answered, key=len)
                await socket.send(text)

        async with connect(self._browser_url, proxy=None, **_PLAIN) as browser:
            await _either(hear_client(), hear_browser(browser), deliver(upward, browser), deliver(downward, client))


async def _pump(reader, writer):
    while chunk := await reader.read(2**16):
        writer.write(chunk)
        await writer.drain()


async def _either(*works):
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            with suppress(ConnectionClosed, OSError):
                task.result()
    finally:
        for task in tasks:
            task.cancel()
