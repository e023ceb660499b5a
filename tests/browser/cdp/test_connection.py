"""The DevTools connection, against a real browser over both transports."""

import asyncio
from contextlib import asynccontextmanager

import psutil
import pytest

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.engines.local.chromium import ChromiumEngine
from tabyard.browser.network.dialer import Dialer
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import Settings
from tests.support.probes import kill

FOREVER = {"expression": "new Promise(() => {})", "awaitPromise": True}


@pytest.fixture(params=["pipe", "websocket"])
def settings(request, tmp_path):
    return Settings(cdp_transport=request.param, data_dir=tmp_path)


class Pages:
    def __init__(self):
        self.opened = {}

    def page_opened(self, cdp, target_id, opener_id):
        self.opened[target_id] = cdp
        cdp.send("Runtime.runIfWaitingForDebugger")


@asynccontextmanager
async def browser_with_page(settings):
    earlier = set(psutil.Process().children())
    browser, pages = await ChromiumEngine(settings).launch(), Pages()
    try:
        async with asyncio.timeout(40):
            context = await browser.new_context(Route(Dialer(settings)))
            context.owner = pages
            target = await context.open_page()
            started = set(psutil.Process().children()) - earlier
            (process,) = [child for child in started if "--remote-debugging" in " ".join(child.cmdline())]
            yield process, context, target, pages.opened[target]
    finally:
        await browser.close()


def test_a_lost_connection_fails_pending_and_later_commands(settings):
    async def run():
        async with browser_with_page(settings) as (process, context, _, page):
            pending = [page.send("Runtime.evaluate", **FOREVER) for _ in range(3)]
            kill([process, *process.children(recursive=True)])
            results = await asyncio.gather(*pending, return_exceptions=True)
            assert [type(result) for result in results] == [TargetGone] * 3
            assert not context.alive
            with pytest.raises(TargetGone):
                await page.send("Page.enable")

    asyncio.run(run())


def test_large_and_pipelined_messages_arrive_intact(settings):
    async def run():
        async with browser_with_page(settings) as (_, _, _, page):
            text = "aé😀" * 1_000_000
            large = page.send("Runtime.evaluate", expression=f"'{text}'")
            small = [page.send("Runtime.evaluate", expression=f"{number} * 2") for number in range(200)]
            is_intact = (await large)["result"]["value"] == text
            assert is_intact
            assert [reply["result"]["value"] for reply in await asyncio.gather(*small)] == list(range(0, 400, 2))

    asyncio.run(run())


def test_refused_abandoned_and_orphaned_commands_leave_the_connection_usable(settings, caplog):
    async def run():
        async with browser_with_page(settings) as (_, context, target, page):
            with pytest.raises(CdpError, match=r"No\.such"):
                await page.send("No.such")
            page.send("Runtime.evaluate", expression="1").cancel()
            assert (await page.send("Runtime.evaluate", expression="2"))["result"]["value"] == 2
            orphan = page.send("Runtime.evaluate", **FOREVER)
            context.close_page(target)
            with pytest.raises(CdpError):
                await orphan
            assert await context.cookies() == {"cookies": []}

    asyncio.run(run())
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
