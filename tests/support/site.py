"""A loopback site that serves what a test gives it, and records what reaches it."""

import select
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_PRELUDE = """<!doctype html><meta charset="utf-8"><script>
const report = (value) => fetch("/report?value=" + encodeURIComponent(value), {keepalive: true});
const $ = (id) => document.getElementById(id);
</script>"""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with site.arrived:
            site.requests.append(self)
            if url.path == "/report":
                site.reports.append(query["value"])
            site.arrived.notify_all()
        if url.path == "/slow":
            self.hold(int(query["ms"]) / 1000)
        route = site.routes.get(url.path)
        if callable(route):
            route(self)
        else:
            self.reply(*route or (b"ok", 200 if url.path in ("/report", "/slow") else 404, {}))

    do_POST = do_HEAD = do_GET

    def hold(self, seconds=60):
        """Answer late, or not at all once the browser has hung up."""
        select.select([self.connection], [], [], seconds)

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Type": "text/html", "Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # The same server under a name that the browser takes for another site.
        self.other_url = f"http://localhost:{self.server_port}"
        self.routes, self.requests, self.reports = {}, [], []
        self.arrived = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def page(self, html, path=None, status=200, headers=None, other_site=False):
        """Serve HTML whose scripts have `report(value)` and `$(id)`. Returns its URL."""
        path = path or f"/page{len(self.routes)}"
        self.routes[path] = ((_PRELUDE + html).encode(), status, headers)
        return (self.other_url if other_site else self.url) + path

    def file(self, path, body, content_type, **headers):
        self.routes[path] = (
            body,
            200,
            {"Content-Type": content_type} | {k.replace("_", "-"): v for k, v in headers.items()},
        )
        return self.url + path

    def reported(self, count=1):
        with self.arrived:
            self.arrived.wait_for(lambda: len(self.reports) >= count, timeout=15)
            return list(self.reports)

    def hits(self, path, method=None):
        return [r for r in self.requests if urlsplit(r.path).path == path and method in (None, r.command)]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)
