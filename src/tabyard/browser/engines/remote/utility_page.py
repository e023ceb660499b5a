"""The utility page, in which Tabyard probes a remote browser and reads its downloads."""

import asyncio
import json

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.javascript import load_function
from tabyard.core.json_types import Json


class UtilityPage:
    """A blank page in a browser context of its own, which no site and no agent can reach."""

    page: CdpSession

    def __init__(self, root: CdpSession, context_id: str) -> None:
        self.root, self.context_id = root, context_id
        # Its first page, and then that one's popups.
        self.opened = asyncio.Queue[CdpSession]()

    async def open(self) -> None:
        await self.root.send("Target.createTarget", url="about:blank", browserContextId=self.context_id)
        self.page = await self.opened.get()

    def page_opened(self, cdp: CdpSession) -> None:
        cdp.send("Runtime.runIfWaitingForDebugger")
        self.opened.put_nowait(cdp)

    def start(self, job: str, name: str = "") -> asyncio.Future[Json]:
        """Run one of the jobs in utility_page.js."""
        function = load_function("tabyard.browser.engines.remote", "utility_page.js")
        expression = f"({function})({json.dumps(job)}, {json.dumps(name)})"
        return self.page.send("Runtime.evaluate", expression=expression, userGesture=True)

    async def is_true(self, job: str) -> bool:
        return (await self.start(job)).get("result", {}).get("value") is True

    async def handle_of(self, job: str) -> str:
        return str((await self.start(job))["result"]["objectId"])

    async def stream_of(self, job: str) -> str:
        """Run a job that gives a blob, and return a stream handle for IO.read."""
        return "blob:" + str((await self.page.send("IO.resolveBlob", objectId=await self.handle_of(job)))["uuid"])
