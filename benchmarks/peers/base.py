"""What every adapter does, and the MCP client that they share."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import CallToolResult, TextContent, Tool

from benchmarks.errors import MeasurementError

CALL_TIMEOUT_SECONDS = 90
SESSIONS = 10
VIEWPORT = "1280x720"

Kind = Literal["link", "button", "field"]

_KINDS: dict[str, Kind] = {"link": "link", "button": "button"}
_KINDS |= dict.fromkeys(("textbox", "spinbutton", "combobox", "checkbox"), "field")


@dataclass(frozen=True)
class Setup:
    browser: Path
    tabyard: Path
    home: Path  # throwaway: the server's home, working and temporary folder
    temporary: Path | None = None  # a temporary folder apart from the home

    @property
    def log(self) -> Path:
        return self.home / "stderr.log"

    def environment(self) -> dict[str, str]:
        folders = {"HOME": self.home, "XDG_RUNTIME_DIR": self.home, "TMPDIR": self.temporary or self.home}
        return {name: str(folder) for name, folder in folders.items()} | {"DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Control:
    kind: Kind
    name: str
    ref: str


@dataclass(frozen=True)
class Field:
    label: str
    value: str
    role: Literal["textbox", "combobox", "checkbox"] = "textbox"  # a checkbox is always ticked
    option_value: str = ""  # for servers that choose an option by its value attribute


class Peer(ABC):
    """A running server. After `open`, `look`, `click` and `submit`, `view` holds what the agent sees of the result."""

    name: ClassVar[str]
    note: ClassVar[str] = ""  # what a reader of the tables must know about this server's figures
    measurements: ClassVar[tuple[str, ...] | None] = None  # the only ones that it takes part in
    is_chromium: ClassVar[bool] = True  # the others load no pictures or fonts
    control_pattern: ClassVar[re.Pattern[str]]  # one control of a view, with the groups role, name and ref

    client: Client
    tools: list[Tool]
    shook_hands_at: float

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.view = ""
        self.calls = 0
        self.read: list[str] = []  # every text that an agent would have been given
        self._clients = AsyncExitStack()

    @staticmethod
    @abstractmethod
    def install() -> None: ...

    @abstractmethod
    def command(self) -> list[str]: ...

    def environment(self) -> dict[str, str]:
        return self.setup.environment()

    @abstractmethod
    async def open(self, url: str) -> None: ...

    @abstractmethod
    async def look(self) -> None:
        """Take the default observation of the open page."""

    @abstractmethod
    async def open_session(self, url: str, name: str) -> None:
        """Open and observe `url` with a new cookie jar, and keep the earlier ones open."""

    @abstractmethod
    async def click(self, ref: str, *, navigates: bool) -> None: ...

    @abstractmethod
    async def submit(self, fields: list[Field], button: str) -> None:
        """Fill a form in the current view and send it."""

    @abstractmethod
    async def screenshot(self) -> CallToolResult: ...

    async def read_table(self) -> str:
        """Text that holds every row of the page's table. An unbounded view already does."""
        return self.view

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with self._clients:
            await self.connect()
            yield self

    async def connect(self) -> None:
        """Start a server process, and send further calls to it."""
        program, *arguments = self.command()
        server = StdioServerParameters(command=program, args=arguments, env=self.environment(), cwd=self.setup.home)
        log = self._clients.enter_context(self.setup.log.open("a"))
        # Every server knows the `initialize` handshake; probing for a newer one would cost some a round trip.
        client = Client(stdio_client(server, log), mode="legacy", read_timeout_seconds=CALL_TIMEOUT_SECONDS)
        self.client = await self._clients.enter_async_context(client)
        self.shook_hands_at = time.perf_counter()
        self.tools = (await self.client.list_tools()).tools

    async def call_for_result(self, tool: str, /, **arguments: object) -> CallToolResult:
        self.calls += 1
        result = await self.client.call_tool(tool, arguments)
        self.read.append("\n".join(part.text for part in result.content if isinstance(part, TextContent)))
        if result.is_error:
            raise MeasurementError(f"{tool}: {self.read[-1]}")
        return result

    async def call(self, tool: str, /, **arguments: object) -> str:
        await self.call_for_result(tool, **arguments)
        return self.read[-1]

    def controls(self) -> Iterator[Control]:
        for match in self.control_pattern.finditer(self.view):
            if kind := _KINDS.get(match["role"]):
                yield Control(kind, match["name"], match["ref"])

    def find(self, kind: Kind, name: str, after: str = "") -> str:
        """The ref of the first such control in the view, or of the first that follows the control named `after`."""
        reached = not after
        for control in self.controls():
            if reached and control.kind == kind and _is_named(control, name):
                return control.ref
            reached = reached or _is_named(control, after)
        raise MeasurementError(f'no {kind} "{name}" in the view: {self.view}')


def _is_named(control: Control, name: str) -> bool:
    # Servers differ on a label's colon and on text that CSS puts in capitals.
    return control.name.strip(": ").casefold() == name.casefold()
