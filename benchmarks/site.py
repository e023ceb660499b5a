"""The loopback web server: the saved pages, a counter and a form."""

from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

from benchmarks.loopback_server import LoopbackServer, QuietHandler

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


class Site(LoopbackServer):
    def __init__(self, pages: list[Path]) -> None:
        super().__init__(_Handler)
        self.counter_url = f"{self.origin}/counter"
        self.form_url = f"{self.origin}/form"
        self.submissions: list[dict[str, str]] = []
        self.bodies = {"/counter": COUNTER.encode(), "/form": _FORM.encode()}
        self.bodies |= {urlsplit(self.url_of(page)).path: page.read_bytes() for page in pages}

    def url_of(self, page: Path) -> str:
        return f"{self.origin}/{quote(page.name)}"


class _Handler(QuietHandler):
    server: Site

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        if path == "/favicon.ico":
            # A 404 would put a console error in the replies of peers that report them.
            self.send_html(b"")
        elif path in self.server.bodies:
            self.send_html(self.server.bodies[path])
        else:
            self.send_html(b"", 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/sent":
            self.server.submissions.append(dict(parse_qsl(body.decode())))
            self.send_html(_SENT.encode())
        else:
            self.send_html(b"", 404)
