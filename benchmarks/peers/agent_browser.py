"""agent-browser. Its native binary runs without the Node.js wrapper, as after a global install."""

import platform
import re
from pathlib import Path

from mcp.types import CallToolResult

from benchmarks.install import NODE_PEERS, install_node_peers
from benchmarks.peers.base import Field, Peer


def _binary() -> Path:
    architecture = "arm64" if platform.machine() == "aarch64" else "x64"
    return NODE_PEERS / "node_modules" / "agent-browser" / "bin" / f"agent-browser-linux-{architecture}"


class AgentBrowser(Peer):
    name = "agent-browser"
    note = (
        "Its default snapshot lists controls and leaves out most text, so the counter is read with "
        "`interactive: false`. A click that navigates is followed by `wait_for_load`. Each session is a browser."
    )
    control_pattern = re.compile(r'- (?P<role>\w+) "(?P<name>.*?)" \[.*?ref=(?P<ref>\w+)')

    @staticmethod
    def install() -> None:
        install_node_peers()
        _binary().chmod(0o755)

    def command(self) -> list[str]:
        return [str(_binary()), "mcp"]

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "AGENT_BROWSER_EXECUTABLE_PATH": str(self.setup.browser),
            "AGENT_BROWSER_ARGS": "--no-sandbox",
            "AGENT_BROWSER_NO_VERSION_CHECK": "1",
        }

    async def open(self, url: str) -> None:
        await self.call("agent_browser_open", url=url)
        await self.look()

    async def look(self) -> None:
        self.view = await self.call("agent_browser_snapshot")

    async def open_session(self, url: str, name: str) -> None:
        await self.call("agent_browser_open", url=url, session=name)
        self.view = await self.call("agent_browser_snapshot", session=name)

    async def click(self, ref: str, *, navigates: bool) -> None:
        await self.call("agent_browser_click", selector=f"@{ref}")
        if navigates:
            # The click returns before the navigation ends.
            await self.call("agent_browser_wait_for_load", state="load")
        self.view = await self.call("agent_browser_snapshot", interactive=navigates)

    async def submit(self, fields: list[Field], button: str) -> None:
        for field in fields:
            selector = f"@{self.find('field', field.label)}"
            match field.role:
                case "textbox":
                    await self.call("agent_browser_fill", selector=selector, text=field.value)
                case "combobox":
                    await self.call("agent_browser_select", selector=selector, values=[field.value])
                case "checkbox":
                    await self.call("agent_browser_check", selector=selector)
        await self.click(self.find("button", button), navigates=True)

    async def screenshot(self) -> CallToolResult:
        return await self.call_for_result("agent_browser_screenshot", format="jpeg")
