"""Lightpanda's own MCP server. Its native binary runs without the Python wrapper; `tree` navigates and observes."""

import re

from mcp.types import CallToolResult

from benchmarks.install import PYPI_PEERS, install_pypi_peers
from benchmarks.peers.base import Field, Peer


class Lightpanda(Peer):
    name = "lightpanda"
    note = (
        "Not Chromium: its screenshot is a text layout, not a rendering. "
        "Over stdio each session is a process; its HTTP server can hold several in one."
    )
    is_chromium = False
    control_pattern = re.compile(r"(?P<ref>\d+) \[i\] (?P<role>\w+) '(?P<name>.*?)'")
    install = staticmethod(install_pypi_peers)

    def command(self) -> list[str]:
        return [str(PYPI_PEERS / "lightpanda" / "lightpanda"), "mcp"]

    def environment(self) -> dict[str, str]:
        return super().environment() | {"LIGHTPANDA_DISABLE_TELEMETRY": "true"}

    async def open(self, url: str) -> None:
        self.view = await self.call("tree", url=url)

    async def look(self) -> None:
        self.view = await self.call("tree")

    async def open_session(self, url: str, name: str) -> None:
        if self.view:
            await self.connect()
        await self.open(url)

    async def click(self, ref: str, *, navigates: bool) -> None:
        await self.call("click", backendNodeId=int(ref))
        await self.look()

    async def submit(self, fields: list[Field], button: str) -> None:
        for field in fields:
            node = int(self.find("field", field.label))
            match field.role:
                case "textbox":
                    await self.call("fill", backendNodeId=node, value=field.value)
                case "combobox":
                    await self.call("selectOption", backendNodeId=node, value=field.option_value)
                case "checkbox":
                    await self.call("setChecked", backendNodeId=node, checked=True)
        await self.click(self.find("button", button), navigates=True)

    async def screenshot(self) -> CallToolResult:
        return await self.call_for_result("screenshot")
