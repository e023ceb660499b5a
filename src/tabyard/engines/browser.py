"""A connected browser and its isolated contexts. The one owner of page targets and download events."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tabyard.cdp.connection import CdpSession, Connection, Json


@dataclass
class Transfer:
    """A download on its way into the browser's scratch folder. `done` tells whether it arrived whole."""

    url: str
    suggested_name: str
    frame_id: str
    path: Path
    done: asyncio.Future[bool]


class ContextOwner(Protocol):
    def page_opened(self, cdp: CdpSession, target_id: str, opener_id: str | None) -> None:
        """The page is paused. The owner sets it up and resumes it."""

    def owns_frame(self, frame_id: str) -> bool: ...

    def download_began(self, transfer: Transfer) -> None: ...


class Context:
    """One cookie jar with its pages."""

    def __init__(self, root: CdpSession, context_id: str, forget: Callable[[], object]) -> None:
        self._root = root
        self._id = context_id
        self._forget = forget

    @property
    def alive(self) -> bool:
        return not self._root.closed

    async def open_page(self) -> str:
        """Returns the target id, which the owner has been told by then."""
        reply = await self._root.send("Target.createTarget", url="about:blank", browserContextId=self._id)
        return str(reply["targetId"])

    def close_page(self, target_id: str) -> None:
        self._root.send("Target.closeTarget", targetId=target_id)

    async def cookies(self) -> list[Json]:
        return list((await self._root.send("Storage.getCookies", browserContextId=self._id))["cookies"])

    async def set_cookies(self, cookies: list[Json]) -> None:
        await self._root.send("Storage.setCookies", cookies=cookies, browserContextId=self._id)

    async def clear_cookies(self) -> None:
        await self._root.send("Storage.clearCookies", browserContextId=self._id)

    def close(self) -> None:
        self._forget()
        self._root.send("Target.disposeBrowserContext", browserContextId=self._id)


class Browser:
    version: Json

    def __init__(self, connection: Connection, scratch: Path, stop: Callable[[], Awaitable[None]]) -> None:
        self.close = stop
        self._root = connection.root
        self._downloads = scratch / "downloads"
        self._owners: dict[str, ContextOwner] = {}
        self._transfers: dict[str, Transfer] = {}
        self._root.on("Target.attachedToTarget", self._attached)
        self._root.on("Browser.downloadWillBegin", self._download_began)
        self._root.on("Browser.downloadProgress", self._download_progressed)

    @classmethod
    async def attach(cls, connection: Connection, scratch: Path, stop: Callable[[], Awaitable[None]]) -> "Browser":
        browser = cls(connection, scratch, stop)
        browser.version, _ = await asyncio.gather(
            connection.root.send("Browser.getVersion"),
            connection.root.send(
                "Target.setAutoAttach",
                autoAttach=True,
                waitForDebuggerOnStart=True,
                flatten=True,
                filter=[{"type": "page"}],
            ),
        )
        return browser

    @property
    def alive(self) -> bool:
        return not self._root.closed

    async def new_context(self, owner: ContextOwner) -> Context:
        context_id = (await self._root.send("Target.createBrowserContext"))["browserContextId"]
        self._owners[context_id] = owner
        # Files are named by GUID here, so no name that a site suggests reaches the disk unchecked.
        self._root.send(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            browserContextId=context_id,
            downloadPath=str(self._downloads),
            eventsEnabled=True,
        )
        return Context(self._root, context_id, lambda: self._owners.pop(context_id, None))

    def _attached(self, event: Json) -> None:
        cdp, target = self._root.child(event["sessionId"]), event["targetInfo"]
        owner = self._owners.get(target.get("browserContextId", ""))
        if owner and not target.get("subtype"):
            owner.page_opened(cdp, target["targetId"], target.get("openerId"))
        else:
            release(cdp)

    def _download_began(self, event: Json) -> None:
        owner = next((owner for owner in self._owners.values() if owner.owns_frame(event["frameId"])), None)
        if owner:
            done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
            path = self._downloads / event["guid"]
            transfer = Transfer(event["url"], event["suggestedFilename"], event["frameId"], path, done)
            self._transfers[event["guid"]] = transfer
            owner.download_began(transfer)

    def _download_progressed(self, event: Json) -> None:
        if event["state"] != "inProgress" and (transfer := self._transfers.pop(event["guid"], None)):
            transfer.done.set_result(event["state"] == "completed")


def release(cdp: CdpSession) -> None:
    """Let a target that is of no interest run. Detached while paused, it would stay paused."""
    parent = cdp.parent
    assert parent
    resumed = cdp.send("Runtime.runIfWaitingForDebugger")
    resumed.add_done_callback(lambda _: parent.send("Target.detachFromTarget", sessionId=cdp.id))
