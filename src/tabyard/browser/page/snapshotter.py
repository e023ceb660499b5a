"""Takes a snapshot of a tab: runs the DOM walker in each visible frame, and joins the results.

Click listeners and closed shadow roots, which only the debugger can see, are passed to the walker first.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Literal

from tabyard.browser.cdp.connection import CdpError, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.cross_origin_sheets import send_wanted_sheets
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.lite_fallback_reasons import find_fallback_reason
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import FrameSnapshot, Line, PageSnapshot, link_regions, snapshot_of_text
from tabyard.browser.view.table_grid import lay_out_tables
from tabyard.browser.view.walker_output import parse_frame_snapshot
from tabyard.core import deadline
from tabyard.core.json_types import Json

# How much of a document is walked: nothing unless it noticed a change, the parts that may have changed, or all.
_Extent = Literal["noticed", "changed", "whole"]

_CLICK_EVENTS = frozenset({"click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"})
_MAX_NEW_LISTENERS = 600
_MAX_FRAME_DEPTH = 8
# A frame from another site can hang by itself, and must not take its page with it.
_FRAME_TIMEOUT_S = 15.0
_OBJECT_GROUP = "tabyard-lookup"
_NODE_ONLY = {"serialization": "deep", "additionalParameters": {"maxNodeDepth": 0, "includeShadowTree": "all"}}


async def main_document(tab: Tab) -> Document:
    tab.shared.pending.refuse_if_held(tab)
    while not (document := await tab.frames.document(tab.id)):
        tab.raise_if_crashed()
        if tab.closed:
            raise TargetGone("the tab closed")
        await tab.signal.until(lambda: tab.id in tab.frames.documents or tab.stopped, deadline.current().ends_at)
    return document


async def read_page(tab: Tab, fresh: bool = True) -> PageSnapshot:
    """A snapshot of the tab. Without `fresh`, frames that have not changed since their last walk are reused."""
    return await _read_page(tab, "whole" if fresh else "noticed")


async def read_changes(tab: Tab) -> PageSnapshot:
    """A fresh snapshot of the tab, for which the parts of a large page that are as they were are not read again."""
    return await _read_page(tab, "changed")


async def _read_page(tab: Tab, extent: _Extent) -> PageSnapshot:
    if tab.opened_file:
        return tab.opened_file
    while True:
        document = await main_document(tab)
        if tab.loading.is_error_page:
            # What the browser draws in place of a missing page is not the site's.
            tab.frames.visible = [document]
            return snapshot_of_text(tab.loading.url, "", tab.loading.status, [], "text/html")
        try:
            visible: list[Document] = []
            page = await _compose(tab, document, await _read_document(tab, document, extent), extent, visible)
        except DocumentGone:
            await tab.signal.until(lambda: not document.alive or tab.stopped, deadline.current().allow(0.1))  # noqa: B023
            continue
        tab.frames.visible = visible
        tab.action.snapshot = page
        tab.engine_gaps.fallback_reason = None if tab.has(Capability.LAYOUT) else find_fallback_reason(tab, page)
        return page


async def read_scope(tab: Tab, document: Document, element: int, as_table: bool = False) -> PageSnapshot:
    """A snapshot of one element's subtree."""
    snapshot = _parse(await document.call("readScope", element, as_table), document)
    return await _compose(tab, document, snapshot, "noticed", [])


async def _compose(
    tab: Tab, document: Document, snapshot: FrameSnapshot, extent: _Extent, visible: list[Document]
) -> PageSnapshot:
    snapshot.boxes[0].parent = None
    page = PageSnapshot(tab.loading.url, snapshot.title, tab.loading.status, [], [], None, snapshot.content_type)
    page.url = await tab.shared.masked(page.url)
    page.has_loading_overlay, page.is_main_empty = snapshot.has_loading_overlay, snapshot.is_main_empty
    await _append(tab, page, document, snapshot, extent, visible)
    link_regions(page.boxes)
    return page


async def _append(
    tab: Tab, page: PageSnapshot, document: Document, snapshot: FrameSnapshot, extent: _Extent, visible: list[Document]
) -> None:
    visible.append(document)
    page.boxes += snapshot.boxes
    page.fallback_reasons += snapshot.fallback_reasons
    page.is_partly_reused |= snapshot.is_partly_reused
    page.focused = page.focused or snapshot.focused
    frames = (
        [line for line in snapshot.lines if line.kind == "frame"] if len(document.chain) <= _MAX_FRAME_DEPTH else []
    )
    results = await asyncio.gather(*(_read_frame(tab, document, line, extent) for line in frames))
    children = dict(zip(frames, results, strict=True))
    if not children:
        page.lines += snapshot.lines
        return
    for line in snapshot.lines:
        child = children.get(line)
        if not child:
            page.lines.append(line)
            continue
        child_document, child_snapshot = child
        child_snapshot.boxes[0].parent = line.box
        await _append(tab, page, child_document, child_snapshot, extent, visible)


async def _read_frame(tab: Tab, parent: Document, line: Line, extent: _Extent) -> tuple[Document, FrameSnapshot] | None:
    frame = line.box.region
    assert frame
    with suppress(DocumentGone, CdpError, TimeoutError):
        async with asyncio.timeout(_FRAME_TIMEOUT_S):
            document = await frame_document(tab, parent, frame.key.element)
            if document and (document.cdp is parent.cdp or await tab.frames.is_responsive(document.cdp)):
                document.inert = parent.inert or "inert" in frame.states
                return document, await _read_document(tab, document, extent)
    return None


async def frame_document(tab: Tab, parent: Document, element: int) -> Document | None:
    if element not in parent.frame_ids:
        handle = await parent.evaluate(f"tabyard.elementIfAny({element})", objectGroup=_OBJECT_GROUP)
        if "objectId" not in handle:
            return None
        node = (await parent.send("DOM.describeNode", objectId=handle["objectId"]))["node"]
        if "frameId" not in node:
            return None
        parent.frame_ids[element] = node["frameId"]
    # The browser's error page is nothing to read.
    if parent.frame_ids[element] in tab.loading.failed_frames:
        return None
    if document := await tab.frames.document(parent.frame_ids[element]):
        document.owner = parent, element
    return document


async def _read_document(tab: Tab, document: Document, extent: _Extent) -> FrameSnapshot:
    held, held_serial = document.snapshot, document.walk_serial
    is_first = held is None
    has_debugger = tab.has(Capability.DEBUGGING)
    listeners = None
    if has_debugger and (extent != "noticed" or is_first):
        listeners = asyncio.ensure_future(_if_answered(_adopt_listeners(tab, document)))
    slots = _count_slots(document) if has_debugger and is_first and not document.owner else None
    try:
        # A new page nearly always has listeners to learn of. Later the walk need not wait for the answer.
        if listeners and is_first:
            await listeners
        raw = await document.call("readPage", held_serial, "whole" if held_serial is None else extent)
        if listeners and not is_first and await listeners:
            raw = await document.call("readPage", held_serial, "changed")
    finally:
        if listeners:
            listeners.add_done_callback(lambda task: task.cancelled() or task.exception())
            listeners.cancel()
    # Most frames are small, and the walk has then suspected every element already.
    if has_debugger and is_first and document.owner and not await document.call("isSmallPage"):
        slots = _count_slots(document)
    if raw and slots and await _has_unknown_roots(document, slots):
        raw = await document.call("readPage", held_serial, "changed")
    while has_debugger and raw and raw["suspects"] and await _if_answered(_adopt_closed_roots(document)):
        raw = await document.call("readPage", held_serial, "changed")
    if raw:
        document.snapshot = _parse(raw, document, held if "isPartial" in raw else None)
        document.walk_serial = raw["serial"]
        # A page that is only read gains nothing by them.
        if "wantsSheets" in raw and extent == "changed":
            await send_wanted_sheets(document, tab.requests)
    assert document.snapshot
    return document.snapshot


def _count_slots(document: Document) -> asyncio.Future[Json]:
    """Starts the debugger's search for <slot> elements, which also enters closed shadow roots."""
    document.cdp.send("DOM.enable")
    search = document.cdp.send("DOM.performSearch", query="<slot>")
    document.cdp.send("DOM.disable")
    return search


async def _has_unknown_roots(document: Document, search: asyncio.Future[Json]) -> bool:
    """Whether there are more slots than the walker can reach. It is then told to suspect every element."""
    with suppress(CdpError, KeyError):
        count = (await document.await_reply(search))["resultCount"]
        return bool(count and await document.call("expectSlots", count))
    return False


async def _if_answered(lookup: Awaitable[bool]) -> bool:
    """False if the lookup got an empty reply, as a hosted browser may give to a command that it does not know."""
    try:
        return await lookup
    except KeyError:
        return False


def _parse(raw: Json, document: Document, held: FrameSnapshot | None = None) -> FrameSnapshot:
    snapshot = parse_frame_snapshot(raw, document.serial, held)
    snapshot.lines = lay_out_tables(snapshot.lines)
    return snapshot


async def _adopt_listeners(tab: Tab, document: Document) -> bool:
    """Tells the walker which nodes have click listeners. Returns whether that changes the snapshot."""
    if not document.root_handle:
        # Asked through a handle from another world than the listeners' own, Chromium's renderer can crash.
        root = await document.evaluate("document", serializationOptions=_NODE_ONLY, objectGroup=_OBJECT_GROUP)
        node = root["deepSerializedValue"]["value"]["backendNodeId"]
        document.root_handle = (await document.send("DOM.resolveNode", backendNodeId=node))["object"]["objectId"]
    # Piercing enters shadow roots, but frames too. A frame's node that this world touched first would keep
    # this world's classes, and its own frame's walker would not know it.
    pierce = document.frame_id not in tab.loading.parent_frames
    found = await document.send("DOMDebugger.getEventListeners", objectId=document.root_handle, depth=-1, pierce=pierce)
    if pierce and document.frame_id in tab.loading.parent_frames:
        return await _adopt_listeners(tab, document)
    nodes = {
        item["backendNodeId"]: None
        for item in found["listeners"]
        if item["type"] in _CLICK_EVENTS and "backendNodeId" in item
    }
    new = [node for node in nodes if node not in document.listener_nodes]
    document.listener_nodes = set(nodes)
    return await _adopt(document, new[:_MAX_NEW_LISTENERS])


async def _adopt_closed_roots(document: Document) -> bool:
    """Gives the walker the closed shadow roots that the HTML declared. hooks.js catches those that scripts make."""
    hosts = await document.evaluate(
        "tabyard.takeSuspects()", serializationOptions=_NODE_ONLY, objectGroup=_OBJECT_GROUP
    )
    roots = [host.get("value", {}).get("shadowRoot") for host in hosts["deepSerializedValue"]["value"]]
    return await _adopt(
        document, [root["value"]["backendNodeId"] for root in roots if root and root["value"].get("mode") == "closed"]
    )


async def _adopt(document: Document, nodes: list[int]) -> bool:
    """Passes nodes to the isolated world. Returns whether that changes the snapshot."""
    if not nodes:
        return False
    where = {"executionContextId": document.context_id, "objectGroup": _OBJECT_GROUP}
    handles = []
    for reply in [document.cdp.send("DOM.resolveNode", backendNodeId=node, **where) for node in nodes]:
        # A node may be gone by now, or belong to another frame.
        with suppress(CdpError, DocumentGone, KeyError):
            handles.append({"objectId": (await document.await_reply(reply))["object"]["objectId"]})
    adopted = await document.send(
        "Runtime.callFunctionOn",
        functionDeclaration="(...nodes) => tabyard.adopt(nodes)",
        executionContextId=document.context_id,
        arguments=handles,
    )
    document.cdp.send("Runtime.releaseObjectGroup", objectGroup=_OBJECT_GROUP)
    return bool(adopted["result"].get("value"))
