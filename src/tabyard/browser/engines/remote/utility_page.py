"""A blank page in a browser context of its own, which no site and no agent can reach."""

import asyncio
import json
from functools import cache
from importlib.resources import files

from tabyard.browser.cdp.connection import CdpSession, Json


@cache
def _script() -> str:
    return (files("tabyard.browser.engines.remote") / "utility_page.js").read_text(encoding="utf-8").strip().rstrip(";")


class UtilityPage:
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
        """One of the jobs in workbench.js."""
        expression = f"({_script()})({json.dumps(job)}, {json.dumps(name)})"
        return self.page.send("Runtime.evaluate", expression=expression, userGesture=True)

    async def holds(self, job: str) -> bool:
        return (await self.start(job)).get("result", {}).get("value") is True

    async def handle_of(self, job: str) -> str:
        return str((await self.start(job))["result"]["objectId"])

    async def stream_of(self, job: str) -> str:
        """For IO.read, from a job that gives a blob."""
        return "blob:" + str((await self.page.send("IO.resolveBlob", objectId=await self.handle_of(job)))["uuid"])
