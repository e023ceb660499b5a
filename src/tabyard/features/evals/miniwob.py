"""MiniWoB++, from the pages that the `miniwob` package ships."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

from tabyard.core.javascript import load_function
from tabyard.errors import NotFound
from tabyard.features.evals.tasks import Check, EvalTask

_SUCCESS = "WOB_DONE_GLOBAL && WOB_RAW_REWARD_GLOBAL > 0"


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


class _PageServer(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        """Stays quiet, since a browser that leaves a page drops its requests."""


@contextmanager
def episodes(seeds: int) -> Iterator[list[EvalTask]]:
    """Each task once for each seed, on a loopback server."""
    # Importing the package would need Selenium and Gymnasium.
    if not (spec := find_spec("miniwob")) or not spec.origin:
        raise NotFound("MiniWoB++ is not installed. Run `pip install --no-deps miniwob`; only its pages are used.")
    folder = Path(spec.origin).with_name("html")
    start = load_function("tabyard.features.evals", "miniwob.js")
    with _PageServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield [
                EvalTask(
                    name=page.stem,
                    url=f"http://127.0.0.1:{server.server_port}/miniwob/{page.name}",
                    instruction_script=f"({start})({seed})",
                    check=Check(script=_SUCCESS),
                )
                for page in sorted(folder.glob("miniwob/*.html"))
                for seed in range(1, seeds + 1)
            ]
        finally:
            server.shutdown()
