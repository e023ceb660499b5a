"""Passes a model's commands on to an MCP server, job by job, and counts the calls and tokens."""

import asyncio
import base64
import json
import re
import traceback
from collections import Counter
from pathlib import Path

from mcp import MCPError
from mcp.types import ImageContent, TextContent

from benchmarks.jobs.apps import Job
from benchmarks.jobs.report import COUNTS
from benchmarks.peers.base import Peer
from tests.support.tokens import count_tokens

_LINK = re.compile(r"\]\(([^)#\s]+)")
# chrome-devtools-mcp names the files that it writes in a sentence.
_SAVED = re.compile(r"\b[Ss]aved\b[^\n/]* to (/\S*\w)")
# About what a 1280 by 720 picture costs a model.
_PICTURE_TOKENS = 1200
# A script may hold a whole job.
_CALL_SECONDS = 540


class _UsageError(Exception):
    """A command that cannot be carried out. It is not counted."""


class Relay:
    def __init__(self, peer: Peer, app: str, jobs: list[Job]) -> None:
        self.stopped = asyncio.Event()
        self._peer, self._app, self._home = peer, app, peer.setup.home
        self._waiting, self._job = list(jobs), None
        self._counts: Counter[str] = Counter()
        self._linked: set[Path] = set()
        self._pictures = 0
        # So that `end` cannot overtake a call, and leave it uncounted.
        self._turn = asyncio.Lock()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            writer.write((await self.carry_out(**json.loads(await reader.readline()))).encode(errors="replace"))
        finally:
            writer.close()

    async def carry_out(self, command: str, **options: object) -> str:
        if command == "stop":
            self.stopped.set()
            return "Stopped."
        commands = {
            "tools": self._tools,
            "begin": self._begin,
            "call": self._call,
            "read": self._read,
            "end": self._end,
        }
        async with self._turn:
            if command in ("call", "read", "end") and not self._job:
                return "No job is open. Use `begin`."
            try:
                return await commands[command](**options) or "(empty)"
            except _UsageError as error:
                return str(error)

    async def _tools(self) -> str:
        lines = [f"{tool.name}: {tool.description} {_compact(tool.input_schema)}" for tool in self._peer.tools]
        return "\n".join([self._peer.client.instructions or "", *lines])

    async def _begin(self) -> str:
        if not self._job:
            if not self._waiting:
                return "No jobs are left."
            await asyncio.to_thread(self._waiting[0].begin)
            self._job, self._counts = self._waiting.pop(0), Counter()
        return self._job.goal

    async def _call(self, tool: str, arguments: dict) -> str:
        if tool == "evaluate_script" and "code" in arguments:
            # `--code` gives the script, which chrome-devtools-mcp calls `function`.
            arguments["function"] = arguments.pop("code")
        try:
            content = (await self._peer.client.call_tool(tool, arguments, read_timeout_seconds=_CALL_SECONDS)).content
        except MCPError as error:
            content = [TextContent(type="text", text=f"Error: {error}")]
        text = "\n".join(part.text for part in content if isinstance(part, TextContent))
        links = [*_LINK.findall(text), *_SAVED.findall(text)]
        self._linked |= {(self._home / link).resolve() for link in links if len(link) < 200}
        pictures = [part for part in content if isinstance(part, ImageContent)]
        self._count("calls", tool, arguments, text, len(pictures))
        for picture in pictures:
            self._pictures += 1
            path = self._home / f"picture-{self._pictures}.{picture.mime_type.partition('/')[2]}"
            path.write_bytes(base64.b64decode(picture.data))
            text += f"\nPicture: {path}"
        return text

    async def _read(self, path: str, **selection: object) -> str:
        file = (self._home / path.partition("#L")[0]).resolve()
        is_offered = file.is_relative_to(self._home / "downloads") or file in self._linked
        if not (is_offered and file.is_relative_to(self._home) and file.is_file()):
            raise _UsageError(f"{path} is neither a file that a reply links to nor a download.")
        arguments = {"path": path} | {name: value for name, value in selection.items() if value is not None}
        if file.suffix in (".png", ".jpg", ".jpeg", ".webp"):
            self._count("file_reads", "read", arguments, "", pictures=1)
            return f"Picture: {file}"
        text = _select(file.read_text(encoding="utf-8", errors="replace"), **selection)
        self._count("file_reads", "read", arguments, text)
        return text

    async def _end(self, answer: str = "") -> str:
        job = self._job
        try:
            is_done = bool(await asyncio.to_thread(job.check, answer))
        except (ValueError, LookupError):
            # An answer of the wrong form, or a record that was never made.
            traceback.print_exc()
            is_done = False
        counts = {name: self._counts[name] for name in COUNTS}
        facts = {"group": job.group, "has_loop": job.has_loop, "done": is_done, "answer": answer}
        self._log("results", **facts, **counts, tool_list_tokens=count_tokens(await self._tools()))
        self._job = None
        return f"Ended. Jobs left: {len(self._waiting)}."

    def _count(self, kind: str, tool: str, arguments: dict, reply: str, pictures: int = 0) -> None:
        tokens = {
            "tokens_read": count_tokens(reply) + _PICTURE_TOKENS * pictures,
            "tokens_written": count_tokens(tool) + count_tokens(_compact(arguments)),
        }
        self._counts.update({kind: 1, **tokens})
        self._log("calls", kind=kind, tool=tool, arguments=arguments, **tokens, reply=reply)

    def _log(self, name: str, **facts: object) -> None:
        line = json.dumps({"app": self._app, "job": self._job.name, "server": self._peer.name, **facts})
        with (self._home / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            print(line, file=file)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _select(text: str, grep: str | None = None, context: int | None = None, lines: str | None = None) -> str:
    """The chosen lines of a file. Those that `grep` chose have their numbers."""
    numbered = list(enumerate(text.splitlines(), 1))
    if lines:
        if not (span := re.fullmatch(r"(\d+)-(\d+)", lines)):
            raise _UsageError("Give --lines as FIRST-LAST, such as 40-80.")
        numbered = [(number, line) for number, line in numbered if int(span[1]) <= number <= int(span[2])]
    if grep is None:
        return "\n".join(line for _, line in numbered)
    try:
        matches = [number for number, line in numbered if re.search(grep, line, re.IGNORECASE)]
    except re.error as error:
        raise _UsageError(f"--grep is not a regular expression: {error}.") from None
    near = context or 0
    shown = {number for match in matches for number in range(match - near, match + near + 1)}
    return "\n".join(f"{number}:{line}" for number, line in numbered if number in shown)
