"""Servers with metrics, several callers on one dispatcher, and ways to break a browser."""

import http.client
import os
import shlex
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import psutil
from anyio.from_thread import start_blocking_portal
from prometheus_client.parser import text_string_to_metric_families

import tabyard.tools  # noqa: F401 (registers them)
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core import telemetry
from tabyard.core.settings import load_settings
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tests.support.agent import Agent, clean_environment, serving
from tests.support.probes import kill, running

PATIENCE = 60


def soon(condition):
    """Looks less often than `eventually`, since reading metrics or listing processes takes CPU from the server."""
    ends = time.monotonic() + PATIENCE
    while not (result := condition()) and time.monotonic() < ends:
        time.sleep(0.08)
    return result


def reached(site, path, count=1):
    with site.arrived:
        return site.arrived.wait_for(lambda: len(site.hits(path)) >= count, timeout=PATIENCE)


def stalling(site, html, visit, path="/stalling"):
    """A page that gives no answer on the visit with this number."""
    url = site.page(html, path)
    page = site.routes[path]

    def answer(request):
        if site.hits(path).index(request) + 1 == visit:
            request.hold()
        else:
            request.reply(*page)

    site.routes[path] = answer
    return url


def _command(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


def _renderers_under(process):
    with suppress(psutil.Error):
        return running(p for p in process.children(recursive=True) if "--type=renderer" in _command(p))
    return []


class _Watched:
    """`process` is the one that starts the browsers."""

    def browsers(self):
        """The main process of each, which is the parent of its first zygotes."""
        found = set()
        for child in self.process.children():
            with suppress(psutil.Error):
                for process in child.children(recursive=True) if "--remote-debugging" in _command(child) else ():
                    if "--type=zygote" in _command(process) and "--type=" not in _command(parent := process.parent()):
                        found.add(parent)
        return set(running(p for p in found if "--remote-debugging" in _command(p)))

    def renderers(self):
        return {renderer for browser in self.browsers() for renderer in _renderers_under(browser)}


class Server(Agent, _Watched):
    def __init__(self, agent):
        super().__init__(agent.portal, agent.client, agent.data.parent)
        (self.process,) = (child for child in psutil.Process().children() if self._is_mine(child))
        # The metrics are served before any browser's proxy listens.
        listening = [c for c in self.process.net_connections("tcp") if c.status == psutil.CONN_LISTEN]
        self._port = min(listening, key=lambda connection: connection.fd).laddr.port
        self._names = set()

    def _is_mine(self, process):
        with suppress(psutil.Error):
            return process.environ().get("TABYARD_DATA_DIR") == str(self.data)

    def raw(self, tool, **arguments):
        return self.begin(tool, **arguments).result()

    def begin(self, tool, **arguments):
        """A call in flight. Cancelling it tells the server so."""
        self._names.add(arguments.get("session", "default"))
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def end_sessions(self):
        for name in list(self._names):
            self.close_page(all=True, session=name)
        self._names.clear()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE)
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
        connection.close()
        samples = (sample for family in families for sample in family.samples if sample.name == f"tabyard_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    @contextmanager
    def until_noticed(self, kind):
        before = self.metric("crashes_total", kind=kind)
        yield
        assert soon(lambda: self.metric("crashes_total", kind=kind) > before), f"no {kind} was counted"

    def kill_pages(self):
        with self.until_noticed("page_crash"):
            kill(self.renderers())

    def kill_browser(self):
        with self.until_noticed("browser_crash"):
            kill(self.browsers())


@contextmanager
def watched(home, *flags):
    with serving(home, "--tools", "+debug", "--metrics-port", "0", *map(str, flags)) as agent:
        yield Server(agent)


def text_of(call):
    return call.result(PATIENCE).content[0].text


@contextmanager
def frozen(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


class Callers(_Watched):
    """Standard input and output carry one caller, so several must share a dispatcher in this process."""

    def __init__(self, portal, dispatcher):
        self.process = psutil.Process()
        self._portal, self._dispatcher = portal, dispatcher

    def begin(self, caller, tool, **arguments):
        return self._portal.start_task_soon(partial(self._dispatcher.call, tool, arguments, caller))

    def warm_up(self):
        self._portal.call(self._dispatcher.sessions.warm_up)

    def call(self, caller, tool, **arguments):
        return self.begin(caller, tool, **arguments).result(PATIENCE).text

    def metric(self, name):
        return telemetry.REGISTRY.get_sample_value(f"tabyard_{name}")


def _settings(home, **flags):
    with mock.patch.dict(os.environ, clean_environment(home), clear=True):
        return load_settings(**flags)


@contextmanager
def callers(home, **flags):
    with start_blocking_portal() as portal:
        dispatcher = Dispatcher(_settings(home, **flags))
        try:
            yield Callers(portal, dispatcher)
        finally:
            portal.call(dispatcher.close)


class Starter:
    """A script in the browser's place. It counts its starts, and fails or waits while it is told to."""

    def __init__(self, folder, browser):
        self.broken, self.held, self._log = folder / "broken", folder / "held", folder / "starts"
        script = folder / browser.name
        script.write_text(
            f"#!/bin/sh\necho >> {self._log}\n[ -e {self.broken} ] && exit 1\n"
            f'while [ -e {self.held} ]; do sleep 0.05; done\nexec {shlex.quote(str(browser))} "$@"\n'
        )
        self._log.touch()
        # Under root, the browser runs as another user.
        for path, mode in ((folder, 0o755), (script, 0o755), (self._log, 0o666)):
            path.chmod(mode)
        # bubblewrap would hide the folder.
        self.flags = ("--browser", script, "--sandbox", "chromium")

    @property
    def starts(self):
        return len(self._log.read_text())


@contextmanager
def starter_for(home):
    with tempfile.TemporaryDirectory() as folder:
        yield Starter(Path(folder), find_browser(_settings(home)))
