"""The loopback web server: the saved pages, a counter and a form."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

FORM_LABELS = ("First name", "Last name", "Email", "Street", "City", "Postcode")

COUNTER = """<!doctype html><title>Counter</title><h1>Counter</h1>
<button onclick="document.querySelector('p').textContent = 'Count is ' + ++count">Add</button>
<p>Count is 0</p><script>let count = 0</script>"""
_FIELDS = "".join(f'<p><label>{label} <input name="{label}"></label></p>' for label in FORM_LABELS)
_FORM = f"""<!doctype html><title>Address</title><h1>Address</h1>
<form method="post" action="/sent">{_FIELDS}<button>Send</button></form>"""
_SENT = "<!doctype html><title>Sent</title><h1>Thank you</h1>"


def paragraphs(elements: int) -> str:
    """This many elements, as paragraphs that each have a link."""
    return "".join(f"<p>Item {number} <a href=/{number}>open</a></p>" for number in range(elements // 2))


class Site(ThreadingHTTPServer):
    request_queue_size = 128  # the default of 5 would stall a page's burst of requests for a second

    def __init__(self, pages: list[Path]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.counter_url = f"{self.origin}/counter"
        self.form_url = f"{self.origin}/form"
        self.submissions: list[dict[str, str]] = []
        self.bodies = {"/counter": COUNTER.encode(), "/form": _FORM.encode()}
        self.bodies |= {urlsplit(self.url_of(page)).path: page.read_bytes() for page in pages}

    def url_of(self, page: Path) -> str:
        return f"{self.origin}/{quote(page.name)}"


class _Handler(BaseHTTPRequestHandler):
    server: Site
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or the body waits 40 ms for the headers' acknowledgement

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        if path == "/favicon.ico":
            # A 404 would put a console error in the replies of peers that report them.
            self._send(200, b"")
        elif path in self.server.bodies:
            self._send(200, self.server.bodies[path])
        else:
            self._send(404, b"")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/sent":
            self.server.submissions.append(dict(parse_qsl(body.decode())))
            self._send(200, _SENT.encode())
        else:
            self._send(404, b"")

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(pages: list[Path]) -> Iterator[Site]:
    with Site(pages) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
