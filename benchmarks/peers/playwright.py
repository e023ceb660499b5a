"""Playwright MCP. An action's reply links to a snapshot file: its text counts as read, but not as a call."""

import json
import re

from mcp.types import CallToolResult

from benchmarks.install import NODE_PEERS, install_node_peers
from benchmarks.peers.base import VIEWPORT, Field, Peer

_SNAPSHOT_LINK = re.compile(r"\[Snapshot\]\((.+?)\)")


class Playwright(Peer):
    name = "playwright"
    note = "Default settings. Tokens include the snapshot files that replies link to; reading one is not a call."
    control_pattern = re.compile(r'- \'?(?P<role>\w+) "(?P<name>.*?)".*?\[ref=(?P<ref>\w+)\]')
    install = staticmethod(install_node_peers)

    def command(self) -> list[str]:
        return [
            str(NODE_PEERS / "node_modules" / ".bin" / "playwright-mcp"),
            "--headless",
            "--isolated",
            "--no-sandbox",
            f"--viewport-size={VIEWPORT}",
            f"--executable-path={self.setup.browser}",
        ]

    async def open(self, url: str) -> None:
        await self._observe(await self.call("browser_navigate", url=url))

    async def look(self) -> None:
        self.view = await self.call("browser_snapshot")

    async def open_session(self, url: str, name: str) -> None:
        await self._observe(await self.call("browser_tabs", action="new", url=url, isolatedContext=name))

    async def click(self, ref: str, *, navigates: bool) -> None:
        await self._observe(await self.call("browser_click", target=ref))

    async def submit(self, fields: list[Field], button: str) -> None:
        entries = [
            {"target": self.find("field", field.label), "name": field.label, "type": field.role, "value": field.value}
            for field in fields
        ]
        await self.call("browser_fill_form", fields=entries)
        await self.click(self.find("button", button), navigates=True)

    async def screenshot(self) -> CallToolResult:
        return await self.call_for_result("browser_take_screenshot", scale="css", type="jpeg")

    async def _observe(self, reply: str) -> None:
        if link := _SNAPSHOT_LINK.search(reply):
            self.view = (self.setup.home / link[1]).read_text(encoding="utf-8")
            self.read.append(self.view)
        else:
            await self.look()


class TunedPlaywright(Playwright):
    name = "playwright-tuned"
    note = "`--timeout-settle 0 --codegen none`: no pause after an action, and no generated code in replies."

    def command(self) -> list[str]:
        return [*super().command(), "--timeout-settle=0", "--codegen=none"]


class IsolatedPlaywright(TunedPlaywright):
    name = "playwright-isolated"
    note = "Tuned, and with Tabyard's site isolation: `--site-per-process`."
    measurements = ("corpus", "actions", "pages")

    def command(self) -> list[str]:
        # Only its configuration file takes flags for the browser.
        config = self.setup.home / "site-isolation.json"
        config.write_text(json.dumps({"browser": {"launchOptions": {"args": ["--site-per-process"]}}}))
        return [*super().command(), f"--config={config}"]
