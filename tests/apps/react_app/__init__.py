"""A React app made of real components: MUI, its DataGrid, a Radix select, CodeMirror and ProseMirror."""

import json
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

CITIES = ("Berlin", "Bern", "Bergen", "Lima", "Lisbon", "London", "Osaka", "Oslo", "Paris", "Porto", "São Paulo")

_SOURCE = Path(__file__).resolve().parent
_NODE_BIN = _SOURCE.parents[2] / "node_modules" / ".bin"
_BUILD_SECONDS = 90


@dataclass(frozen=True)
class App:
    url: str
    records: list[dict[str, Any]]
    # What the page at ?desk lists.
    desk: dict[str, Any]


@contextmanager
def running(directory: Path | str) -> Iterator[App]:
    """Bundle the app into `directory` and serve it on loopback."""
    directory = Path(directory).resolve()
    _bundle(directory)
    records: list[dict[str, Any]] = []
    desk: dict[str, Any] = {}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, records, desk, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield App(f"http://127.0.0.1:{server.server_port}/", records, desk)
        finally:
            server.shutdown()


def _bundle(directory: Path) -> None:
    esbuild = shutil.which("esbuild", path=_NODE_BIN)
    if esbuild is None:
        raise FileNotFoundError("esbuild is missing. Run `npm ci` in the repository's root.")
    command = [
        esbuild,
        str(_SOURCE / "app.jsx"),
        "--bundle",
        "--minify",
        "--jsx=automatic",
        '--define:process.env.NODE_ENV="production"',
        "--log-level=error",
        f"--outdir={directory}",
    ]
    build = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=_BUILD_SECONDS)
    if build.returncode:
        raise RuntimeError(f"The React app did not build:\n{build.stderr}")
    shutil.copy(_SOURCE / "index.html", directory)


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, records, desk, *args, **kwargs):
        self.records, self.desk = records, desk
        super().__init__(*args, **kwargs)

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/api/cities":
            typed = parse_qs(url.query).get("q", [""])[0].casefold()
            self._reply([city for city in CITIES if typed in city.casefold()])
        elif url.path == "/api/desk":
            self._reply(self.desk)
        else:
            super().do_GET()

    def do_POST(self):
        if self.path != "/api/save":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        # Recorded before the reply, so a test that has seen the page confirm it finds the record.
        self.records.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self._reply({"number": len(self.records)})

    def _reply(self, value):
        body = json.dumps(value).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
