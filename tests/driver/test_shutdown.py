"""However the server ends, its browser ends too."""

import json
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.driver.helpers import arrived, eventually, kill, never_answer, running
from tests.support.agent import TABYARD, clean_environment


@pytest.fixture
def start(tmp_path, site):
    """Speaks MCP by hand, since a client would tidy up after the server. Leaves a call in flight."""
    started = []

    def start(*flags):
        server = subprocess.Popen(
            [TABYARD, "serve", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=clean_environment(tmp_path, TMPDIR=scratch),
            bufsize=0,
        )
        started.append(psutil.Process(server.pid))

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        send(id=1, method="initialize", params=hello)
        assert "result" in json.loads(server.stdout.readline())
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "open_page", "arguments": {"url": never_answer(site)}})
        assert arrived(site, "/never")
        browser = started[0].children(recursive=True)
        started.extend(browser)
        assert browser
        return server, browser, Path(scratch)

    # Short, because the full browser puts a socket there.
    with tempfile.TemporaryDirectory() as scratch:
        yield start
        kill(started)


@pytest.mark.parametrize(
    ("ending", "transport"), [("stdin", "pipe"), ("SIGTERM", "pipe"), ("SIGINT", "pipe"), ("stdin", "websocket")]
)
def test_an_orderly_end_leaves_nothing(start, ending, transport):
    server, browser, scratch = start("--cdp-transport", transport)
    if ending == "stdin":
        server.stdin.close()
    else:
        server.send_signal(getattr(signal, ending))
    assert server.wait(15) == 0
    assert eventually(lambda: not running(browser))
    assert list(scratch.glob("tabyard-*")) == []


def test_a_frozen_browser_is_ended_too(start):
    server, browser, _ = start()
    for process in browser:
        process.suspend()
    server.terminate()
    assert server.wait(15) == 0
    assert eventually(lambda: not running(browser))


@pytest.mark.parametrize("transport", ["pipe", "websocket"])
def test_a_killed_server_leaves_no_browser(start, transport):
    server, browser, _ = start("--cdp-transport", transport)
    server.kill()
    server.wait()
    assert eventually(lambda: not running(browser), seconds=10)
