"""Gives a large page's script the text of its style sheets from other origins, which only the debugger can read.

Without them it cannot tell which elements a change restyles, and reads the whole page after every action.
"""

import base64
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.document import Document
from tabyard.browser.page.loading.request_log import RequestLog

# Sheets may import each other this deep.
_MAX_ROUNDS = 4
_MAX_SHEETS = 100


async def send_wanted_sheets(document: Document, requests: RequestLog) -> None:
    for _ in range(_MAX_ROUNDS):
        # An address may hold a secret, and goes nowhere but back to the browser.
        urls = await document.result(document.call_nowait("takeWantedSheets"), is_masked=False)
        if not urls:
            return
        for url in urls[:_MAX_SHEETS]:
            # The sheet did not load, or this browser does not give it.
            with suppress(CdpError, KeyError):
                # The Page and CSS domains would fetch the sheets again, and the page too.
                found = await document.send("Network.getResponseBody", requestId=requests.sheet_ids[url])
                body = found["body"]
                css = base64.b64decode(body).decode(errors="replace") if found["base64Encoded"] else body
                await document.call("learnSheet", url, css)
