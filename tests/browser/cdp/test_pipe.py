"""The DevTools connection over a pipe, with the test in the browser's place."""

import asyncio
import json
import os

import pytest

from tabyard.browser.cdp.connection import Connection
from tabyard.browser.cdp.pipe import PipeTransport

pytestmark = [pytest.mark.unit, pytest.mark.posix]


def test_a_failing_close_callback_stops_neither_other_callbacks_nor_later_messages(caplog):
    def fail():
        raise RuntimeError("broken callback")

    def chunk(*messages):
        return b"".join(json.dumps(message).encode() + b"\0" for message in messages)

    async def run():
        pipe = await PipeTransport.open(*os.pipe())
        connection, heard = Connection(pipe), []
        try:
            pipe.data_received(chunk({"method": "Target.attachedToTarget", "params": {"sessionId": "tab"}}))
            tab = connection.root.child("tab")
            tab.on_close(fail)
            tab.on_close(lambda: heard.append("closed"))
            connection.root.on("Target.detachedFromTarget", lambda _: heard.append("detached"))
            connection.root.on("Browser.downloadProgress", lambda _: heard.append("later event"))
            pipe.data_received(
                chunk(
                    {"method": "Target.detachedFromTarget", "params": {"sessionId": "tab"}},
                    {"method": "Browser.downloadProgress"},
                )
            )
        finally:
            connection.close()
        return heard

    assert asyncio.run(run()) == ["closed", "detached", "later event"]
    assert "broken callback" in caplog.text
