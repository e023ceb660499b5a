"""A Tabyard server that is watched from outside: its replies, failures included, its metrics and its processes."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from mcp import MCPError
from mcp.types import TextContent
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.errors import MeasurementError
from benchmarks.peers import Tabyard
from benchmarks.peers.base import Setup
from benchmarks.processes import ProcessTree

OK = "ok"
NO_REPLY = "no_reply"
GIVEN_UP = "given_up"
_METRICS_S = 10


@dataclass(frozen=True)
class Reply:
    tool: str
    code: str  # OK, NO_REPLY, GIVEN_UP or Tabyard's error code
    text: str
    sent: float
    received: float

    @property
    def ok(self) -> bool:
        return self.code == OK

    @property
    def seconds(self) -> float:
        return self.received - self.sent


class Watched(Tabyard):
    """Default settings, apart from `flags` and a port for metrics."""

    process: psutil.Process

    def __init__(self, setup: Setup, flags: Sequence[str] = ()) -> None:
        super().__init__(setup)
        self._flags = flags
        self._metrics_url = ""

    def command(self) -> list[str]:
        return [str(self.setup.tabyard), "serve", f"--browser={self.setup.browser}", "--metrics-port=0", *self._flags]

    async def connect(self) -> None:
        earlier = set(psutil.Process().children())
        await super().connect()
        self.process = min(set(psutil.Process().children()) - earlier, key=psutil.Process.create_time)
        self._metrics_url = [line["url"] for line in self.logged() if line.get("event") == "serving metrics"][-1]

    async def attempt(self, tool: str, /, **arguments: object) -> Reply:
        """A call whose failure is a result."""
        sent = time.monotonic()
        try:
            result = await self.client.call_tool(tool, arguments)
        except MCPError as error:
            return Reply(tool, NO_REPLY, str(error), sent, time.monotonic())
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        return Reply(tool, text.partition(":")[0] if result.is_error else OK, text, sent, time.monotonic())

    async def require(self, tool: str, /, **arguments: object) -> Reply:
        if not (reply := await self.attempt(tool, **arguments)).ok:
            raise MeasurementError(f"{tool}: {reply.text}")
        return reply

    async def metric(self, name: str) -> dict[str, float]:
        """The samples by their labels' values; the key of one without labels is the empty string."""
        families = text_string_to_metric_families(await asyncio.to_thread(self._scrape))
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return {",".join(sample.labels.values()): sample.value for sample in samples}

    async def gauge(self, name: str) -> float:
        if "" not in (samples := await self.metric(name)):
            raise MeasurementError(f"the server has no metric {name}")
        return samples[""]

    def logged(self) -> list[dict[str, str]]:
        """A line that is not JSON, such as a traceback's, counts as an error."""
        lines = []
        for line in self.setup.log.read_text(errors="replace").splitlines():
            try:
                lines.append(dict(json.loads(line)))
            except (ValueError, TypeError):
                lines.append({"level": "ERROR", "event": line})
        return lines

    def browsers(self) -> list[psutil.Process]:
        """Each browser's main process. Its wrappers carry the same flags, and so does a child until it is renamed."""
        flagged = {
            process
            for process, command in self._commands().items()
            if "--user-data-dir=" in command and "--type=" not in command
        }
        mains = []
        for process in flagged:
            with suppress(psutil.NoSuchProcess):
                if process.num_threads() > 1:
                    mains.append(process)
        return sorted(mains, key=lambda process: process.pid)

    def renderers(self) -> list[psutil.Process]:
        return [process for process, command in self._commands().items() if "--type=renderer" in command]

    def _commands(self) -> dict[psutil.Process, str]:
        commands = {}
        for process in sorted(self.process.children(recursive=True), key=lambda process: process.pid):
            with suppress(psutil.NoSuchProcess):
                commands[process] = " ".join(process.cmdline())
        return commands

    def _scrape(self) -> str:
        with build_opener(ProxyHandler({})).open(self._metrics_url, timeout=_METRICS_S) as response:
            return str(response.read().decode())


class Unproxied(Watched):
    def command(self) -> list[str]:
        return [sys.executable, "-P", str(Path(__file__).with_name("unproxied.py")), *super().command()[1:]]


@asynccontextmanager
async def watching(
    setup: Setup, *flags: str, kind: type[Watched] = Watched
) -> AsyncIterator[tuple[Watched, ProcessTree]]:
    with ProcessTree() as tree:
        async with kind(setup, flags).running() as server:
            yield server, tree
