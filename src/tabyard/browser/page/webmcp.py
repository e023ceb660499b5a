"""The tools that a page registers with WebMCP, through Chromium's experimental protocol domain."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import NotFound, OutcomeUnknown, Unsupported

# This much of the call's time is kept for reading what the tool did to the page.
_RESERVE_S = 1


@asynccontextmanager
async def _registered(tab: Tab) -> AsyncIterator[dict[str, Json]]:
    """The top page's tools, by name. Frames are left out: one could pass its tools off as the site's."""
    tools: dict[str, Json] = {}

    def added(event: Json) -> None:
        tools.update({tool["name"]: tool for tool in event["tools"] if tool["frameId"] == tab.id})

    tab.dialogs.raise_if_open()
    tab.cdp.on("WebMCP.toolsAdded", added)
    try:
        try:
            # It announces those that are there already.
            await tab.send("WebMCP.enable")
        except TargetGone:
            raise
        except CdpError:
            raise Unsupported("this browser has no WebMCP. Open the page on a recent Chromium.") from None
        yield tools
    finally:
        tab.cdp.off("WebMCP.toolsAdded")
        tab.cdp.off("WebMCP.toolResponded")
        tab.cdp.send("WebMCP.disable")


async def list_tools(tab: Tab) -> list[Json]:
    async with _registered(tab) as tools:
        return list(tools.values())


async def invoke(tab: Tab, name: str, arguments: Json) -> Json | None:
    """Calls a page's tool. Returns the browser's report, or None if a dialog or another page came first."""
    async with _registered(tab) as tools:
        if name not in tools:
            known = ", ".join(quote(other, 60) for other in list(tools)[:20])
            raise NotFound(
                f"the page has no tool {quote(name, 60)}. " + (f"Use one of {known}." if known else "It has none.")
            )
        reports: dict[str, Json] = {}

        def responded(report: Json) -> None:
            reports[report["invocationId"]] = report
            tab.signal.notify()

        tab.cdp.on("WebMCP.toolResponded", responded)
        tab.begin_action([await main_document(tab)])
        call_deadline = deadline.current()
        commits = tab.loading.commits
        call_deadline.sent_input = True
        started = await tab.send("WebMCP.invokeTool", frameId=tab.id, toolName=name, input=arguments)
        invocation = started["invocationId"]

        def is_over() -> bool:
            return invocation in reports or tab.stopped or tab.loading.commits != commits

        if not await tab.signal.until(
            is_over, call_deadline.allow(float("inf")) - min(_RESERVE_S, call_deadline.reserve)
        ):
            tab.cdp.send("WebMCP.cancelInvocation", invocationId=invocation)
            raise OutcomeUnknown(
                f"the page's tool {quote(name, 60)} was started, and did not answer in time. "
                f"{hints.TAKE_SNAPSHOT} before repeating it."
            )
        tab.raise_if_crashed()
        return reports.get(invocation)
