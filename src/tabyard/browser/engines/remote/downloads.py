"""Copies a finished download from the remote browser's disk to ours.

The browser downloads as it always does, so forms, blobs and popups all work and nothing is requested twice. A page
of Tabyard's own is then given the file as if to upload it, and its content is read over the connection.
"""

import asyncio
import base64
from collections import deque
from pathlib import Path

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.engines.capabilities import UNSAVED_FILE, is_download
from tabyard.browser.engines.remote.utility_page import UtilityPage
from tabyard.core.json_types import Json

# The download folder on the browser's machine.
FOLDER = "/tmp/tabyard-downloads"

# Half a MiB in Base64. Some services drop a connection over a message of one MiB.
_PART_BYTES = 3 * 2**17
_MAX_PARTS_IN_FLIGHT = 4
_STEP_TIMEOUT_S = 30
_SHOWN_TYPES = ("text/", "image/", "audio/", "video/", "json", "xml", "javascript")


def report_unsaved_files(page: CdpSession, main_frame: str) -> None:
    """Report file responses in a browser that cannot download. Otherwise the click would seem to have no effect."""

    def check_response(event: Json) -> None:
        is_the_page = event.get("type") == "Document" and event.get("frameId") == main_frame
        if is_the_page and is_download(event["response"], _SHOWN_TYPES):
            page.receive({"method": "Tabyard.capabilityMissing", "params": UNSAVED_FILE._asdict()})

    page.on("Network.responseReceived", check_response)


async def copy(utility: UtilityPage, source: str, size: int, destination: Path) -> bool:
    """Copy exactly `size` bytes of the remote file `source`. Returns whether they all arrived."""
    async with asyncio.timeout(_STEP_TIMEOUT_S):
        await utility.page.send("DOM.setFileInputFiles", files=[source], objectId=await utility.handle_of("fileInput"))
        stream = await utility.stream_of("chosenFile")
    offsets = deque(range(0, size, _PART_BYTES))
    in_flight: deque[asyncio.Future[Json]] = deque()
    with destination.open("wb") as file:
        while offsets or in_flight:
            while offsets and len(in_flight) < _MAX_PARTS_IN_FLIGHT:
                in_flight.append(
                    utility.page.send("IO.read", handle=stream, offset=offsets.popleft(), size=_PART_BYTES)
                )
            read = await asyncio.wait_for(in_flight.popleft(), _STEP_TIMEOUT_S)
            part = base64.b64decode(read["data"]) if read.get("base64Encoded") else read["data"].encode()
            if len(part) != min(_PART_BYTES, size - file.tell()):
                return False
            file.write(part)
    return True


async def erase(utility: UtilityPage, name: str) -> None:
    """Erase a remote download. No command deletes a file, so an empty download overwrites it."""
    ended = asyncio.Event()
    utility.page.on("Page.downloadProgress", lambda event: None if event["state"] == "inProgress" else ended.set())
    utility.page.on_close(ended.set)
    utility.page.send("Page.enable")
    async with asyncio.timeout(_STEP_TIMEOUT_S):
        await utility.root.send(
            "Browser.setDownloadBehavior",
            behavior="allow",
            downloadPath=FOLDER,
            browserContextId=utility.context_id,
            # This switch is for the whole connection.
            eventsEnabled=True,
        )
        await utility.start("saveEmptyFile", name)
        await ended.wait()
