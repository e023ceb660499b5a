"""Giving up on a user's browser that has let Tabyard in, and then says nothing."""

import asyncio

import pytest
from websockets.asyncio.server import serve

from tabyard.browser.engines.user_browser import remote_debugging
from tabyard.core.settings import Settings

pytestmark = pytest.mark.unit


def test_a_cancelled_start_closes_its_connection(tmp_path):
    was_asked, was_closed = asyncio.Event(), asyncio.Event()

    async def stay_silent(socket):
        await socket.recv()
        was_asked.set()
        await socket.wait_closed()
        was_closed.set()

    async def connect_and_cancel():
        async with serve(stay_silent, "127.0.0.1", 0) as browser, asyncio.timeout(30):
            (tmp_path / "DevToolsActivePort").write_text(f"{browser.sockets[0].getsockname()[1]}\n/devtools/browser")
            connecting = asyncio.create_task(
                remote_debugging.connect(Settings(data_dir=tmp_path, attach=str(tmp_path)))
            )
            await was_asked.wait()
            connecting.cancel()
            await asyncio.wait([connecting])
            await was_closed.wait()
            return connecting.cancelled()

    assert asyncio.run(connect_and_cancel())
