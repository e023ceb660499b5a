"""One loopback server for all the corpus's sites. It delays each response and records what was asked for.

Each site is a host `NAME.localhost`. A browser takes every such host for a site of its own, so site isolation applies,
and no tracker list can hold one. The server runs in the benchmark's process, whose CPU time is counted for nobody.
"""

import gzip
import threading
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from http import HTTPStatus

from benchmarks.loopback_server import LoopbackServer, QuietHandler

LATENCY_S = 0.05


@dataclass(frozen=True)
class Resource:
    content_type: str
    body: bytes

    @property
    def is_text(self) -> bool:
        return self.content_type.startswith("text/") or self.content_type.endswith(("javascript", "json", "xml"))

    @property
    def is_cacheable(self) -> bool:
        return not self.content_type.startswith(("text/html", "application/json"))


# What a site has at a path, with its query.
Source = Callable[[str], Resource | None]


class CorpusServer(LoopbackServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(_Handler)
        self._sources: dict[str, Source] = {}
        self._compressed: dict[str, Resource] = {}
        self._changed = threading.Condition()
        self._served: set[str] = set()
        self._not_found: set[str] = set()

    def origin_of(self, site: str) -> str:
        return f"http://{site}.localhost:{self.server_port}"

    def add_site(self, site: str, source: Source) -> None:
        self._sources[self.origin_of(site)] = source

    def resource(self, origin: str, path: str) -> Resource | None:
        """The response, with text compressed. It is made once, so that every browser gets the same, equally soon."""
        url = origin + path
        if url not in self._compressed:
            source = self._sources.get(origin)
            if not source or not (resource := source(path)):
                return None
            if resource.is_text:
                resource = replace(resource, body=gzip.compress(resource.body, compresslevel=4))
            self._compressed[url] = resource
        return self._compressed[url]

    def record(self, url: str, *, was_found: bool) -> None:
        with self._changed:
            (self._served if was_found else self._not_found).add(url)
            self._changed.notify_all()

    def clear_record(self) -> None:
        with self._changed:
            self._served.clear()
            self._not_found.clear()

    def not_found(self) -> list[str]:
        with self._changed:
            return sorted(self._not_found)

    def wait_until_served(self, urls: Set[str], seconds: float) -> list[str]:
        """Those of the URLs that have still not been served when the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: urls <= self._served, seconds)
            return sorted(urls - self._served)


class _Handler(QuietHandler):
    server: CorpusServer

    def do_GET(self) -> None:
        time.sleep(LATENCY_S)
        origin = f"http://{self.headers['Host']}"
        if resource := self.server.resource(origin, self.path):
            self._send(resource)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)
        self.server.record(origin + self.path, was_found=resource is not None)

    def _send(self, resource: Resource) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", resource.content_type)
        self.send_header("Content-Length", str(len(resource.body)))
        self.send_header("Cache-Control", "max-age=3600" if resource.is_cacheable else "no-cache")
        # Fonts from another site need it.
        self.send_header("Access-Control-Allow-Origin", "*")
        if resource.is_text:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(resource.body)
