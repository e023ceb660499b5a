"""Crawls a folder of HTML, kills the crawl on the way and resumes it. The server's log says what was fetched."""

import html
import json
import re
import subprocess
import threading
from collections import Counter
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from benchmarks.errors import MeasurementError
from benchmarks.loopback_server import LoopbackServer, QuietHandler
from tests.support.command_line import Shell

_LINK = re.compile(r'<a\s[^>]*?href="([^"#]+)')


@dataclass(frozen=True)
class ManualResult:
    linked_pages: int
    saved: int
    saved_at_kills: list[int]
    missing: list[str]
    fetched_after_saved: list[str]
    failed: dict[str, str]
    exit_code: int


class _Handler(QuietHandler, SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.endswith(".html"):
            with self.server.arrived:
                self.server.pages[self.path] += 1
                self.server.arrived.notify_all()
        super().do_GET()


class _Server(LoopbackServer):
    def __init__(self, root: Path) -> None:
        super().__init__(partial(_Handler, directory=root))
        self.pages = Counter[str]()
        self.arrived = threading.Condition()

    def await_requests(self, number: int, command: subprocess.Popen) -> None:
        with self.arrived:
            while self.pages.total() < number:
                if not self.arrived.wait(1) and command.poll() is not None:
                    raise MeasurementError(f"the crawl ended after {self.pages.total()} pages")


def linked_pages(root: Path) -> set[str]:
    """The paths of the pages that links lead to from index.html, found in the files and not by a browser."""
    found, queue = {"/index.html"}, ["/index.html"]
    for path in queue:
        for link in set(_LINK.findall((root / unquote(path[1:])).read_text("utf-8"))):
            target = urlsplit(urljoin(path, html.unescape(link)))
            is_page = not target.netloc and target.path.endswith(".html")
            if is_page and target.path not in found and (root / unquote(target.path[1:])).is_file():
                found.add(target.path)
                queue.append(target.path)
    return found


def crawl_with_kills(shell: Shell, root: Path, kills: int, *flags: str) -> ManualResult:
    expected, out = linked_pages(root), shell.directory / "manual"
    with _Server(root) as server:
        url = f"{server.origin}/index.html"
        argv = ["crawl", url, "--out", out, "--host-delay", "0", *flags]
        # How often each page had been fetched when it was first seen to be saved.
        fetches_when_saved: dict[str, int] = {}
        saved_at_kills = []
        for kill in range(1, kills + 1):
            command = shell.start(*argv, stdout=subprocess.DEVNULL)
            reader = threading.Thread(target=command.communicate)
            reader.start()
            try:
                server.await_requests(len(expected) * kill // (kills + 1), command)
            finally:
                command.kill()
                reader.join()
            saved_at_kills.append(len(saved := _saved(out)))
            fetches_when_saved = {path: server.pages[path] for path in saved} | fetches_when_saved
        before_last_run = server.pages.copy()
        command = shell.start(*argv)
        command.communicate()
    saved = _saved(out)
    again = {path for path, fetches in fetches_when_saved.items() if server.pages[path] > fetches}
    again |= {path for path, fetches in (server.pages - before_last_run).items() if fetches > 1}
    failed = {urlsplit(r["url"]).path: r["message"] for r in _records(out) if r["error"] and not r["skipped"]}
    missing = sorted(expected - saved)
    return ManualResult(len(expected), len(saved), saved_at_kills, missing, sorted(again), failed, command.returncode)


def _records(out: Path) -> list[dict]:
    # A kill may have torn the last line.
    return list(map(json.loads, (out / "index.jsonl").read_bytes().split(b"\n")[:-1]))


def _saved(out: Path) -> set[str]:
    return {urlsplit(r["url"]).path for r in _records(out) if r["file"] and (out / r["file"]).exists()}
