"""Reads one page from each of many hosts, whose server never closes a connection, with few open files allowed."""

import json
import subprocess
import threading
from dataclasses import dataclass

from benchmarks.loopback_server import LoopbackServer, QuietHandler
from tests.support.agent import TABYARD
from tests.support.command_line import Shell


@dataclass(frozen=True)
class HostsResult:
    hosts: int
    # The files that have their own host's text.
    saved: int
    most_open_connections: int
    exit_code: int


class _Handler(QuietHandler):
    def handle(self) -> None:
        self.server.count_connection(+1)
        try:
            super().handle()
        finally:
            self.server.count_connection(-1)

    def do_GET(self) -> None:
        body = f"<p>The page of {self.headers['Host']}</p>".encode()
        self.send_html(body, 200 if self.path == "/" else 404)


class _Server(LoopbackServer):
    def __init__(self) -> None:
        super().__init__(_Handler)
        self.most_open = self._open = 0
        self._lock = threading.Lock()

    def count_connection(self, change: int) -> None:
        with self._lock:
            self._open += change
            self.most_open = max(self.most_open, self._open)


def read_hosts(shell: Shell, hosts: int, open_files: int, *flags: str) -> HostsResult:
    """`open_files` is the hard limit too, so Tabyard cannot raise it."""
    with _Server() as server:
        names = [f"host{number}.many.localhost:{server.server_port}" for number in range(hosts)]
        (shell.directory / "hosts.txt").write_text("".join(f"http://{name}/\n" for name in names))
        limited = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh"]
        argv = [*limited, TABYARD, "fetch", "--from", "hosts.txt", "--out", "hosts", *flags]
        done = subprocess.run(argv, cwd=shell.directory, env=shell.environment, capture_output=True, check=False)
    out = shell.directory / "hosts"
    records = map(json.loads, (out / "index.jsonl").read_text("utf-8").splitlines())
    texts = {(out / record["file"]).read_text("utf-8") for record in records if record["file"]}
    return HostsResult(
        hosts, sum(f"The page of {name}\n" in texts for name in names), server.most_open, done.returncode
    )
