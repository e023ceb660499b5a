"""Tabyard, with default settings apart from the session limit. An action's reply is the observation."""

import re
from collections.abc import Iterator

from mcp.types import CallToolResult

from benchmarks.errors import MeasurementError
from benchmarks.peers import tabyard_format
from benchmarks.peers.base import SESSIONS, Control, Field, Kind, Peer

_ROWS_LEFT_OUT = re.compile(r"\+[\d,]+ rows?\b")


class Tabyard(Peer):
    name = "tabyard"
    note = "Its default view has a token budget, and the rest of a page comes by cursor; the peers' views have none."

    @staticmethod
    def install() -> None:
        """Tabyard is measured as it is installed."""

    def command(self) -> list[str]:
        return [str(self.setup.tabyard), "serve", f"--browser={self.setup.browser}", f"--max-sessions={SESSIONS}"]

    async def open(self, url: str) -> None:
        self.view = await self.call("open_page", url=url)

    async def look(self) -> None:
        self.view = await self.call("snapshot")

    async def open_session(self, url: str, name: str) -> None:
        self.view = await self.call("open_page", url=url, session=name)

    async def click(self, ref: str, *, navigates: bool) -> None:
        self.view = await self.call("click", selector=ref)

    async def submit(self, fields: list[Field], button: str) -> None:
        values = {self.find("field", field.label): field.role == "checkbox" or field.value for field in fields}
        self.view = await self.call("fill_form", fields=values, submit_button=self.find("button", button))

    async def screenshot(self) -> CallToolResult:
        return await self.call_for_result("screenshot", format="jpeg")

    async def read_table(self) -> str:
        if not _ROWS_LEFT_OUT.search(self.view) and not tabyard_format.continuation(self.view, "cursor"):
            return self.view
        return "\n".join(await self.follow(await self.call("extract_table"), "extract_table", "offset"))

    async def follow(self, first: str, tool: str, key: str, **arguments: object) -> list[str]:
        """`first` and the replies that continue it, for as long as one ends with `key=VALUE`."""
        replies = [first]
        followed = set()
        while value := tabyard_format.continuation(replies[-1], key):
            if value in followed:
                raise MeasurementError(f"{tool} gave {key}={value} twice")
            followed.add(value)
            replies.append(await self.call(tool, **arguments, **{key: int(value) if key == "offset" else value}))
        return replies

    def controls(self) -> Iterator[Control]:
        return tabyard_format.controls(self.view)

    def find(self, kind: Kind, name: str, after: str = "") -> str:
        try:
            return super().find(kind, name, after)
        except MeasurementError:
            if after:
                raise
            # A bounded view may leave the control out, and its name is a selector too.
            return name


class LiteTabyard(Tabyard):
    name = "tabyard-lite"
    note = "With `--engine lite`: Lightpanda in Tabyard's sandbox, behind its proxy."
    measurements = ("pages", "sessions", "apps")
    is_chromium = False
    engine = "lite"

    def command(self) -> list[str]:
        return [*super().command(), f"--engine={self.engine}"]


class AutoTabyard(LiteTabyard):
    name = "tabyard-auto"
    note = "With `--engine auto`. Starting Chromium, and each load that is repeated there, are counted."
    engine = "auto"


class DebugTabyard(Tabyard):
    def command(self) -> list[str]:
        return [*super().command(), "--tools=+debug"]
