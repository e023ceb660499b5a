"""Fills a file input in a browser that cannot see this disk, by building the files inside the page."""

import asyncio
import base64
import mimetypes
from collections import deque
from pathlib import Path

from tabyard.browser.cdp.connection import CdpSession, Json
from tabyard.browser.page import bundle
from tabyard.browser.page.document import Ask
from tabyard.core import deadline
from tabyard.errors import StorageFailed, Unsupported

# Half a MiB in Base64. Some services drop a connection over a message of one MiB.
_PART_BYTES = 3 * 2**17
_PARTS_UNDER_WAY = 4
_GROUP = "tabyard-upload"


async def give(cdp: CdpSession, ask: Ask, field: str, paths: list[str]) -> None:
    """`field` is the input's object id. The page sees nothing until every file is whole."""

    def call(script: str, *arguments: Json) -> asyncio.Future[Json]:
        code = bundle.function(script)
        return cdp.send(
            "Runtime.callFunctionOn", objectId=field, functionDeclaration=code, arguments=arguments, objectGroup=_GROUP
        )

    files: list[Json] = []
    parts: list[Json] = []
    under_way: deque[asyncio.Future[Json]] = deque()

    async def wait_until_at_most(count: int) -> None:
        while len(under_way) > count:
            parts.append({"objectId": _result(await ask(under_way.popleft()))["objectId"]})

    try:
        async with deadline.waiting_for("the file to reach the browser", "Raise --timeout, or send a smaller file."):
            for path in map(Path, paths):
                kind = mimetypes.guess_type(f"file{path.suffix}")[0] or ""
                files.append({"name": path.name, "type": kind, "modified": path.stat().st_mtime * 1000, "parts": 0})
                with path.open("rb") as file:
                    while part := await asyncio.to_thread(file.read, _PART_BYTES):
                        files[-1]["parts"] += 1
                        under_way.append(call("file_part", {"value": base64.b64encode(part).decode()}))
                        await wait_until_at_most(_PARTS_UNDER_WAY)
            await wait_until_at_most(0)
        deadline.current().sent_input = True
        _result(await ask(call("set_files", {"value": files}, *parts)))
    except OSError as error:
        raise StorageFailed(f"cannot read {error.filename}: {error.strerror}. Check the file.") from None
    finally:
        cdp.send("Runtime.releaseObjectGroup", objectGroup=_GROUP)


def _result(reply: Json) -> Json:
    if "exceptionDetails" in reply:
        raise Unsupported("the remote browser could not build the file in this page. Use a local browser.")
    return dict(reply["result"])
