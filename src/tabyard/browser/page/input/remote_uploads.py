"""Builds files inside a page: for a drop, or for a file input in a browser that cannot see this disk."""

import asyncio
import base64
import mimetypes
from collections import deque
from pathlib import Path

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page import bundle
from tabyard.browser.page.document import AwaitReply
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.errors import StorageFailed, Unsupported

# Half a MiB in Base64. Some services drop a connection over a message of one MiB.
_PART_BYTES = 3 * 2**17
_MAX_PARTS_IN_FLIGHT = 4
_OBJECT_GROUP = "tabyard-upload"


async def send_files(
    cdp: CdpSession, await_reply: AwaitReply, field: str, paths: list[str], receiver: str = "set_files"
) -> object:
    """Sends files to the element whose object id is `field`. The page sees nothing until every file is complete.

    Returns the result of `receiver`, which is the function of injected/functions/ that hands them over.
    """

    def call(script: str, *arguments: Json) -> asyncio.Future[Json]:
        code = bundle.function(script)
        return cdp.send(
            "Runtime.callFunctionOn",
            objectId=field,
            functionDeclaration=code,
            arguments=arguments,
            awaitPromise=True,
            objectGroup=_OBJECT_GROUP,
        )

    files: list[Json] = []
    parts: list[Json] = []
    in_flight: deque[asyncio.Future[Json]] = deque()

    async def wait_until_at_most(count: int) -> None:
        while len(in_flight) > count:
            parts.append({"objectId": _result(await await_reply(in_flight.popleft()))["objectId"]})

    try:
        async with deadline.waiting_for("the file to reach the browser", "Raise --timeout, or send a smaller file."):
            for path in map(Path, paths):
                kind = mimetypes.guess_type(f"file{path.suffix}")[0] or ""
                files.append({"name": path.name, "type": kind, "modified": path.stat().st_mtime * 1000, "parts": 0})
                with path.open("rb") as file:
                    while part := await asyncio.to_thread(file.read, _PART_BYTES):
                        files[-1]["parts"] += 1
                        in_flight.append(call("file_part", {"value": base64.b64encode(part).decode()}))
                        await wait_until_at_most(_MAX_PARTS_IN_FLIGHT)
            await wait_until_at_most(0)
        deadline.current().sent_input = True
        return _result(await await_reply(call(receiver, {"value": files}, *parts))).get("value")
    except OSError as error:
        raise StorageFailed(f"cannot read {error.filename}: {error.strerror}. Check the file.") from None
    finally:
        cdp.send("Runtime.releaseObjectGroup", objectGroup=_OBJECT_GROUP)


def _result(reply: Json) -> Json:
    if "exceptionDetails" in reply:
        raise Unsupported("the file could not be built in this page. Give it to a file input, in a local browser.")
    return dict(reply["result"])
