"""A folder of saved pages with labelled main content: its split in two, and a server for it."""

import gzip
import json
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PARTS = ("tuning", "set-aside")
_SEED = 1


@dataclass(frozen=True)
class LabelledPage:
    name: str
    type: str
    main_content: str
    file: Path

    def html(self) -> bytes:
        return gzip.decompress(self.file.read_bytes())


def load(folder: Path, part: str) -> list[LabelledPage]:
    """The pages of one part. A third of each type, drawn with a fixed seed, is set aside."""
    labels = json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))
    pages = [
        LabelledPage(name, label["type"], label["main_content"], folder / f"{name}.html.gz")
        for name, label in sorted(labels.items())
    ]
    generator = random.Random(_SEED)
    set_aside: set[LabelledPage] = set()
    for page_type in sorted({page.type for page in pages}):
        of_type = [page for page in pages if page.type == page_type]
        set_aside.update(generator.sample(of_type, round(len(of_type) / 3)))
    return [page for page in pages if (page in set_aside) == (part == "set-aside")]


@contextmanager
def serving(pages: list[LabelledPage]) -> Iterator[str]:
    """Serves each page at /NAME on loopback, and yields the origin."""
    by_path = {f"/{page.name}": page for page in pages}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = by_path.get(self.path)
            body = page.html() if page else b""
            with suppress(ConnectionError):
                self.send_response(200 if page else 404)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                # Away from its site, a saved page's scripts may blank it.
                self.send_header("Content-Security-Policy", "script-src 'none'")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
