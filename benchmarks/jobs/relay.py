"""Holds one app and one MCP server in a loopback-only namespace, and passes a model's calls on."""

import asyncio
import base64
import importlib
import json
import re
import shutil
import sys
from pathlib import Path

from mcp.types import ImageContent, TextContent

from benchmarks import isolation
from benchmarks.install import HERE, install_vocabulary
from benchmarks.jobs.apps import Job
from benchmarks.peers import Playwright, Tabyard
from benchmarks.peers.base import Peer, Setup
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.agent import TABYARD
from tests.support.tokens import count_tokens

_SNAPSHOT_LINK = re.compile(r"\[Snapshot\]\((.+?)\)")
# About what a 1280 by 720 picture costs a model.
_PICTURE_TOKENS = 1200


class _Tabyard(Tabyard):
    def command(self) -> list[str]:
        return [*super().command(), *(f"--{name}={self.setup.home / name}" for name in ("uploads", "downloads"))]


class _Playwright(Playwright):
    def command(self) -> list[str]:
        return [*super().command(), f"--output-dir={self.setup.home / 'downloads'}"]


def serve(home: Path, app_name: str, server: str) -> None:
    app, folder = importlib.import_module(f"benchmarks.jobs.apps.{app_name}"), HERE / ".peers" / app_name
    kind = {"tabyard": _Tabyard, "playwright": _Playwright}[server]
    if not isolation.has_reexecuted():
        install_vocabulary()
        kind.install()
        app.install(folder)
        isolation.reexecute(sys.argv[1:], "benchmarks.jobs")
    isolation.require_loopback_only()
    for name in ("uploads", "downloads"):
        (home / name).mkdir(parents=True)
    browser = Path(shutil.which(find_browser(Settings())) or "")
    with app.running(folder, home) as jobs:
        asyncio.run(_Relay(kind(Setup(browser, Path(TABYARD), home)), app_name, jobs).run())


class _Relay:
    def __init__(self, peer: Peer, app: str, jobs: list[Job]) -> None:
        self._peer, self._app, self._jobs = peer, app, {job.name: job for job in jobs}
        self._home, self._stopped = peer.setup.home, asyncio.Event()
        self._job, self._calls, self._tokens = "", 0, 0

    async def run(self) -> None:
        async with self._peer.running(), await asyncio.start_unix_server(self._answer, self._home / "socket"):
            print(f"Ready. The jobs are: {', '.join(self._jobs)}", flush=True)
            await self._stopped.wait()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        command, *words = json.loads(await reader.readline())
        try:
            text = await getattr(self, f"_{command}")(*words)
        except (AttributeError, TypeError, LookupError, ValueError) as error:
            text = f"Wrong usage: {error!r}"
        writer.write(text.encode(errors="replace"))
        writer.close()

    async def _tools(self) -> str:
        lines = [f"{tool.name}: {tool.description} {json.dumps(tool.input_schema)}" for tool in self._peer.tools]
        return "\n".join([self._peer.client.instructions or "", *lines])

    async def _begin(self, name: str) -> str:
        goal = self._jobs[name].goal
        self._job, self._calls, self._tokens = name, 0, 0
        return goal

    async def _call(self, tool: str, arguments: str = "{}") -> str:
        content = (await self._peer.client.call_tool(tool, json.loads(arguments))).content
        text = "\n".join(part.text for part in content if isinstance(part, TextContent))
        if link := _SNAPSHOT_LINK.search(text):
            text += "\n" + (self._home / link[1]).read_text(encoding="utf-8")
        pictures = [part for part in content if isinstance(part, ImageContent)]
        tokens = count_tokens(text) + _PICTURE_TOKENS * len(pictures)
        self._calls, self._tokens = self._calls + 1, self._tokens + tokens
        self._log("calls", tool=tool, arguments=arguments, tokens=tokens, reply=text)
        for number, picture in enumerate(pictures):
            path = self._home / f"picture-{self._calls}-{number}.{picture.mime_type.partition('/')[2]}"
            path.write_bytes(base64.b64decode(picture.data))
            text += f"\nPicture: {path}"
        return text

    async def _end(self, answer: str = "") -> str:
        is_done = bool(await asyncio.to_thread(self._jobs[self._job].check, answer))
        return self._log("results", done=is_done, calls=self._calls, tokens=self._tokens)

    async def _stop(self) -> str:
        self._stopped.set()
        return "Stopped."

    def _log(self, name: str, **facts: object) -> str:
        line = json.dumps({"app": self._app, "job": self._job, "server": self._peer.name, **facts})
        with (self._home / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            print(line, file=file)
        return line
