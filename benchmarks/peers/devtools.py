"""chrome-devtools-mcp. A click brings its snapshot along; a navigation needs a second call."""

import re

from mcp.types import CallToolResult

from benchmarks.errors import MeasurementError
from benchmarks.install import NODE_PEERS, install_node_peers
from benchmarks.peers.base import VIEWPORT, Field, Peer

_SELECTED_PAGE = re.compile(r"^(\d+): .*\[selected\]", re.MULTILINE)


class DevTools(Peer):
    name = "devtools"
    note = "chrome-devtools-mcp, with `includeSnapshot` on clicks."
    control_pattern = re.compile(r'uid=(?P<ref>\w+) (?P<role>\w+) "(?P<name>.*?)"')
    install = staticmethod(install_node_peers)

    _page = 1

    def command(self) -> list[str]:
        return [
            str(NODE_PEERS / "node_modules" / ".bin" / "chrome-devtools-mcp"),
            "--headless",
            "--isolated",
            "--no-usage-statistics",
            "--no-performance-crux",
            "--chromeArg=--no-sandbox",
            f"--viewport={VIEWPORT}",
            f"--executablePath={self.setup.browser}",
        ]

    def environment(self) -> dict[str, str]:
        return super().environment() | {"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"}

    async def open(self, url: str) -> None:
        await self.call("navigate_page", pageId=self._page, url=url)
        await self.look()

    async def look(self) -> None:
        self.view = await self.call("take_snapshot", pageId=self._page)

    async def open_session(self, url: str, name: str) -> None:
        reply = await self.call("new_page", url=url, isolatedContext=name)
        if not (selected := _SELECTED_PAGE.search(reply)):
            raise MeasurementError(f"new_page selected no page: {reply}")
        self._page = int(selected[1])
        await self.look()

    async def click(self, ref: str, *, navigates: bool) -> None:
        self.view = await self.call("click", pageId=self._page, uid=ref, includeSnapshot=True)

    async def submit(self, fields: list[Field], button: str) -> None:
        elements = [{"uid": self.find("field", field.label), "value": field.value} for field in fields]
        await self.call("fill_form", pageId=self._page, elements=elements)
        await self.click(self.find("button", button), navigates=True)

    async def screenshot(self) -> CallToolResult:
        return await self.call_for_result("take_screenshot", pageId=self._page, format="jpeg")
