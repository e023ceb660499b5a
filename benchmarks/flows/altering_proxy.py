"""A proxy in front of an app, which can slow its answers and rename its classes and ids."""

import http.client
import re
import select
from urllib.parse import urlsplit

from tests.support.site import Site

_NAMING = re.compile(rb'(?<=\s)(class|id|for|aria-describedby|aria-labelledby|aria-controls)="([^"]*)"')
_IN_A_SELECTOR = re.compile(rb"(?<=[.#])(?=[A-Za-z_][^{};()]*\{)")


class _EveryPath(dict):
    def get(self, _path):
        return self["*"]


class AlteringProxy(Site):
    def __init__(self, upstream: str) -> None:
        super().__init__()
        self.routes = _EveryPath({"*": self._forward})
        self._upstream = urlsplit(upstream).netloc
        self.prefix = b""
        # The seconds by which each of the next pages or API answers is late.
        self.delays: list[float] = []

    def _forward(self, request) -> None:
        connection = http.client.HTTPConnection(self._upstream, timeout=60)
        headers = {name: value for name, value in request.headers.items() if not name.lower().startswith("if-")}
        connection.request(request.command, request.path, request.body, headers)
        answer = connection.getresponse()
        body, kind = answer.read(), answer.getheader("Content-Type", "")
        connection.close()
        if self.prefix and "html" in kind:
            body = _NAMING.sub(self._renamed, body)
        elif self.prefix and "css" in kind and "/static/" in request.path:
            body = _IN_A_SELECTOR.sub(self.prefix, body)
        if self.delays and re.search("html|json", kind):
            select.select([request.connection], [], [], self.delays.pop(0))
        request.send_response(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("content-length", "connection"):
                request.send_header(name, value)
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        request.wfile.write(body)

    def _renamed(self, found: re.Match[bytes]) -> bytes:
        return b'%s="%s"' % (found[1], b" ".join(self.prefix + name for name in found[2].split()))
