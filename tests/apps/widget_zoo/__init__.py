"""Forms made of real widget libraries, one widget to a form. Each posts its own state when it is saved."""

import json
import subprocess
import threading
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

_SOURCE = Path(__file__).resolve().parent
MODULES = _SOURCE / "node_modules"
_BUILD_SECONDS = 180
_SAVE_SECONDS = 10
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Order</title>
{styles}<body><div id="root"></div><script type="module" src="/{page}.js"></script>"""


class Zoo(ThreadingHTTPServer):
    """Serves the files of `pages/` on loopback, and bundles each when it is first asked for."""

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=directory))
        self.directory = Path(directory)
        self.saves = []
        self.arrived = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, page, widget):
        if not (self.directory / f"{page}.html").exists():
            self._bundle(page)
        return f"http://127.0.0.1:{self.server_port}/{page}.html?widget={widget}"

    def take_save(self):
        """What the form posted: the app's `value`, the `notes` field, and the popups that were `open` at the click."""
        with self.arrived:
            assert self.arrived.wait_for(lambda: self.saves, _SAVE_SECONDS), "the form was not saved"
            return self.saves.pop(0)

    def _bundle(self, page):
        command = [
            MODULES / ".bin" / "esbuild",
            _SOURCE / "pages" / f"{page}.jsx",
            "--bundle",
            "--minify",
            "--format=esm",
            "--jsx=automatic",
            '--define:process.env.NODE_ENV="production"',
            *(f"--loader:.{ending}=file" for ending in ("ttf", "woff", "woff2", "eot")),
            "--log-level=error",
            f"--outdir={self.directory}",
        ]
        build = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=_BUILD_SECONDS)
        if build.returncode:
            raise RuntimeError(f"{page} did not build:\n{build.stderr}")
        styles = f'<link rel="stylesheet" href="/{page}.css">' if (self.directory / f"{page}.css").exists() else ""
        (self.directory / f"{page}.html").write_text(_PAGE.format(page=page, styles=styles), encoding="utf-8")


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        # For libraries that load their own parts.
        if (name := urlsplit(path).path).startswith("/modules/"):
            return str(MODULES / name.removeprefix("/modules/"))
        return super().translate_path(path)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/save":
            with self.server.arrived:
                self.server.saves.append(json.loads(body))
                self.server.arrived.notify_all()
        # Any other path echoes, for options that come from a server.
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
