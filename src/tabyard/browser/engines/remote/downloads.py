"""Brings a finished download from the remote browser's disk to ours.

The browser downloads as it always does, so forms, blobs and popups all work and nothing is requested twice. A page
of Tabyard's own is then given the file as if to upload it, and its content is read over the connection.
"""

import asyncio
import base64
from collections import deque
from pathlib import Path

from tabyard.browser.cdp.connection import CdpSession, Json
from tabyard.browser.engines.capabilities import UNSAVED_FILE, is_a_file
from tabyard.browser.engines.remote.utility_page import UtilityPage

# On the browser's machine.
FOLDER = "/tmp/tabyard-downloads"

# Half a MiB in Base64. Some services drop a connection over a message of one MiB.
_PART_BYTES = 3 * 2**17
_PARTS_UNDER_WAY = 4
_STEP_S = 30
_SHOWN_TYPES = ("text/", "image/", "audio/", "video/", "json", "xml", "javascript")


def name_the_unsaved(page: CdpSession, main_frame: str) -> None:
    """For a browser that cannot download. It sends no event for a file, which would pass for a click without effect."""

    def look(event: Json) -> None:
        is_the_page = event.get("type") == "Document" and event.get("frameId") == main_frame
        if is_the_page and is_a_file(event["response"], _SHOWN_TYPES):
            page.receive({"method": "Tabyard.lacked", "params": UNSAVED_FILE._asdict()})

    page.on("Network.responseReceived", look)


async def copy(bench: UtilityPage, source: str, size: int, destination: Path) -> bool:
    """Whether all `size` bytes came. No more than those are taken."""
    async with asyncio.timeout(_STEP_S):
        await bench.page.send("DOM.setFileInputFiles", files=[source], objectId=await bench.handle_of("fileInput"))
        stream = await bench.stream_of("chosenFile")
    offsets = deque(range(0, size, _PART_BYTES))
    under_way: deque[asyncio.Future[Json]] = deque()
    with destination.open("wb") as file:
        while offsets or under_way:
            while offsets and len(under_way) < _PARTS_UNDER_WAY:
                under_way.append(bench.page.send("IO.read", handle=stream, offset=offsets.popleft(), size=_PART_BYTES))
            read = await asyncio.wait_for(under_way.popleft(), _STEP_S)
            part = base64.b64decode(read["data"]) if read.get("base64Encoded") else read["data"].encode()
            if len(part) != min(_PART_BYTES, size - file.tell()):
                return False
            file.write(part)
    return True


async def erase(bench: UtilityPage, name: str) -> None:
    """No command deletes a file, so an empty download takes its place."""
    ended = asyncio.Event()
    bench.page.on("Page.downloadProgress", lambda event: None if event["state"] == "inProgress" else ended.set())
    bench.page.on_close(ended.set)
    bench.page.send("Page.enable")
    async with asyncio.timeout(_STEP_S):
        await bench.root.send(
            "Browser.setDownloadBehavior",
            behavior="allow",
            downloadPath=FOLDER,
            browserContextId=bench.context_id,
            # This switch is for the whole connection.
            eventsEnabled=True,
        )
        await bench.start("saveEmptyFile", name)
        await ended.wait()
