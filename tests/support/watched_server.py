"""Servers whose log, temporary folders and processes a test can look at."""

import json
import os
import select
import signal
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client
from prometheus_client.parser import text_string_to_metric_families

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.agent import TABYARD, Agent, clean_environment
from tests.support.probes import eventually, kill, running

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="gVisor, and running the browser as another user, need root")
GVISOR_MARKS = [needs_root, pytest.mark.needs("gvisor")]
GVISOR = pytest.param("gvisor", marks=GVISOR_MARKS)
TIERS = ["none", "chromium", "bubblewrap", GVISOR]
PATIENCE_S = 60
# Runs a command as a user other than root. A real other user might not reach this Python.
AS_USER = ["unshare", "--user", "--map-user=1234", "--map-group=1234"]


@contextmanager
def open_home():
    """A folder that every user can enter, with a short path. pytest's own are neither."""
    with tempfile.TemporaryDirectory(prefix="t", dir="/tmp", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        yield Path(name)


def script(path, text, shell="/bin/sh"):
    path.write_text(f"#!{shell}\n{text}\n")
    path.chmod(0o755)
    return str(path)


def real_browser():
    return find_browser(Settings())


def launcher(folder, first="", shell="/bin/sh"):
    """For --browser: does something where the browser is about to run, then becomes the browser."""
    return script(folder / real_browser().name, f'{first}\nexec "{real_browser()}" "$@"', shell)


def path_without(program, folder):
    """A PATH that has all of this one's programs but one."""
    folder.mkdir()
    folder.chmod(0o755)
    for source in Path("/usr/bin").iterdir():
        if source.name != program:
            (folder / source.name).symlink_to(source)
    return str(folder)


def scratch_folders(home):
    return sorted(home.glob("tabyard-browser-*"))


class Log:
    def __init__(self, home):
        descriptor, name = tempfile.mkstemp(suffix=".log", dir=home)
        self.file, self._path = os.fdopen(descriptor, "w"), Path(name)

    @property
    def text(self):
        return self._path.read_text().rpartition("\n")[0]

    def events(self, *names):
        """Fails on any line that is not JSON."""
        lines = self.text.splitlines()
        assert all(line.startswith("{") for line in lines), self.text
        return [record for record in map(json.loads, lines) if not names or record["event"] in names]

    def awaited(self, name, after=0):
        found = eventually(lambda: self.events(name)[after:], PATIENCE_S)
        assert found, f"no {name!r} in:\n{self.text}"
        return found[0]

    def errors(self):
        return [record for record in self.events() if record["level"] in ("ERROR", "CRITICAL")]


def environment_in(home, **extra):
    inherited = clean_environment(home, TMPDIR=str(home)).items()
    return {k: v for k, v in inherited if not k.lower().endswith("_proxy") and not k.startswith("OTEL_")} | extra


@contextmanager
def watched(home, *flags, through=(), **environment):
    """As `serving`, with `agent.log`, and with `home` as TMPDIR. `through` is a command that starts the server."""
    command, *arguments = [*through, TABYARD, "serve", *flags]
    server = StdioServerParameters(command=command, args=arguments, env=environment_in(home, **environment))
    log = Log(home)
    with (
        log.file,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, errlog=log.file))) as client,
    ):
        agent = Agent(portal, client, home)
        agent.log, agent.home = log, home
        yield agent


def metrics_text(agent):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(agent.log.awaited("serving metrics")["url"]) as reply:
        return reply.read().decode()


def metrics_of(agent):
    """Each sample's value, by its name followed by its labels' values."""
    families = text_string_to_metric_families(metrics_text(agent))
    return {
        " ".join([sample.name.removeprefix("tabyard_"), *(v for _, v in sorted(sample.labels.items()))]): sample.value
        for family in families
        for sample in family.samples
    }


class BareServer:
    """Speaks MCP by hand, since a client would tidy up after the server."""

    def __init__(self, home, *flags, through=(), **environment):
        self.home, self.log = home, Log(home)
        with self.log.file:
            self.process = subprocess.Popen(
                [*through, TABYARD, "serve", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.log.file,
                env=environment_in(home, **environment),
            )
        self._self = psutil.Process(self.process.pid)
        self._seen, self._replies, self._unfinished, self._last_id = set(), {}, b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill([*self.family(), self._self])
        with suppress(BrokenPipeError), self.process:
            pass

    def greet(self):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self._result(self._request("initialize", hello))
        self.send(method="notifications/initialized")
        return self

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def begin(self, tool, **arguments):
        return self._request("tools/call", {"name": tool, "arguments": arguments})

    def reply(self, call):
        return self._result(call)["content"][0]["text"]

    def call(self, tool, **arguments):
        return self.reply(self.begin(tool, **arguments))

    def family(self):
        """Every descendant that this has ever seen, since the server's death would hide them."""
        with suppress(psutil.NoSuchProcess):
            self._seen |= set(self._self.children(recursive=True))
        return list(self._seen)

    def end(self, ending):
        """By a signal's name, or "stdin"."""
        self.family()
        if ending == "stdin":
            self.process.stdin.close()
        else:
            self.process.send_signal(getattr(signal, ending))

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def leftovers(self):
        """The processes and temporary folders that are still there after a fair while."""

        def left():
            return [*running(self.family()), *scratch_folders(self.home)]

        eventually(lambda: not left(), 20)
        return left()

    def _request(self, method, params):
        self._last_id += 1
        self.send(id=self._last_id, method=method, params=params)
        return self._last_id

    def _result(self, number):
        output = self.process.stdout.fileno()
        while number not in self._replies:
            assert select.select([output], [], [], PATIENCE_S)[0], f"no answer to request {number}"
            chunk = os.read(output, 65536)
            assert chunk, f"the server ended without answering:\n{self.log.text}"
            *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
            self._replies |= {message.get("id"): message for message in map(json.loads, lines)}
        assert "result" in self._replies[number], self._replies[number]
        return self._replies[number]["result"]
