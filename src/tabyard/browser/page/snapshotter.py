"""Reads a tab: the walker in each visible frame, with what only the debugger can see."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from tabyard.browser.cdp.connection import CdpError, Json, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.lite_checks import suspicion
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import FrameSnapshot, Line, PageSnapshot, link_regions, text_page
from tabyard.browser.view.table_grid import arrange
from tabyard.browser.view.walker_output import parse_reading
from tabyard.core import deadline

_CLICK_EVENTS = frozenset({"click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"})
_MOST_NEW_LISTENERS = 600
_DEEPEST_FRAME = 8
# A frame from another site can hang by itself, and must not take its page with it.
_FRAME_S = 15.0
_HANDLES = "tabyard-lookup"
_NODE_ONLY = {"serialization": "deep", "additionalParameters": {"maxNodeDepth": 0, "includeShadowTree": "all"}}


async def main_document(tab: Tab) -> Document:
    tab.shared.pending.refuse_if_held(tab)
    while not (document := await tab.frames.document(tab.id)):
        tab.refuse_if_crashed()
        if tab.closed:
            raise TargetGone("the tab closed")
        await tab.signal.until(lambda: tab.id in tab.frames.documents or tab.stopped, deadline.current().ends)
    return document


async def read_page(tab: Tab, fresh: bool = True) -> PageSnapshot:
    """Without `fresh`, frames that have not changed since their last walk are not walked again."""
    if tab.opened_file:
        return tab.opened_file
    while True:
        document = await main_document(tab)
        if tab.loading.is_error_page:
            # What the browser draws in place of a missing page is not the site's.
            tab.frames.visible = [document]
            return text_page(tab.loading.url, "", tab.loading.status, [], "text/html")
        try:
            visible: list[Document] = []
            page = await _compose(tab, document, await _read(tab, document, fresh), fresh, visible)
        except DocumentGone:
            await tab.signal.until(lambda: not document.alive or tab.stopped, deadline.current().allow(0.1))  # noqa: B023
            continue
        tab.frames.visible, tab.action.snapshot = visible, page
        tab.engine_gaps.fallback_reason = None if tab.has(Capability.LAYOUT) else suspicion(tab, page)
        return page


async def read_scope(tab: Tab, document: Document, element: int, as_table: bool = False) -> PageSnapshot:
    reading = _parse(await document.call("readScope", element, as_table), document)
    return await _compose(tab, document, reading, False, [])


async def _compose(
    tab: Tab, document: Document, reading: FrameSnapshot, fresh: bool, visible: list[Document]
) -> PageSnapshot:
    reading.boxes[0].parent = None
    page = PageSnapshot(tab.loading.url, reading.title, tab.loading.status, [], [], None, reading.content_type)
    page.is_veiled, page.is_hollow = reading.is_veiled, reading.is_hollow
    await _append(tab, page, document, reading, fresh, visible)
    link_regions(page.boxes)
    return page


async def _append(
    tab: Tab, page: PageSnapshot, document: Document, reading: FrameSnapshot, fresh: bool, visible: list[Document]
) -> None:
    visible.append(document)
    page.boxes += reading.boxes
    page.doubts += reading.doubts
    page.focused = page.focused or reading.focused
    frames = [line for line in reading.lines if line.kind == "frame"] if len(document.chain) <= _DEEPEST_FRAME else []
    children = dict(
        zip(frames, await asyncio.gather(*(_read_frame(tab, document, line, fresh) for line in frames)), strict=True)
    )
    for line in reading.lines:
        child = children.get(line)
        if not child:
            page.lines.append(line)
            continue
        child[1].boxes[0].parent = line.box
        await _append(tab, page, *child, fresh, visible)


async def _read_frame(tab: Tab, parent: Document, line: Line, fresh: bool) -> tuple[Document, FrameSnapshot] | None:
    frame = line.box.region
    assert frame
    with suppress(DocumentGone, CdpError, TimeoutError):
        async with asyncio.timeout(_FRAME_S):
            document = await frame_document(tab, parent, frame.key.element)
            if document and (document.cdp is parent.cdp or await tab.frames.is_responsive(document.cdp)):
                document.inert = parent.inert or "inert" in frame.states
                return document, await _read(tab, document, fresh)
    return None


async def frame_document(tab: Tab, parent: Document, element: int) -> Document | None:
    if element not in parent.frame_ids:
        handle = await parent.evaluate(f"tabyard.elementIfAny({element})", objectGroup=_HANDLES)
        node = (
            (await parent.send("DOM.describeNode", objectId=handle["objectId"]))["node"] if "objectId" in handle else {}
        )
        if "frameId" not in node:
            return None
        parent.frame_ids[element] = node["frameId"]
    # The browser's error page is nothing to read.
    if parent.frame_ids[element] in tab.loading.failed_frames:
        return None
    if document := await tab.frames.document(parent.frame_ids[element]):
        document.owner = parent, element
    return document


async def _read(tab: Tab, document: Document, fresh: bool) -> FrameSnapshot:
    is_first = document.reading is None
    debugs = tab.has(Capability.DEBUGGING)
    listeners = (
        asyncio.ensure_future(_if_answered(_adopt_listeners(tab, document))) if debugs and (fresh or is_first) else None
    )
    try:
        # A new page nearly always has listeners to learn of. Later the walk need not wait for the answer.
        if listeners and is_first:
            await listeners
        raw = await document.call("readPage", None if fresh else document.walk_serial)
        if listeners and not is_first and await listeners:
            raw = await document.call("readPage", None)
    finally:
        if listeners:
            listeners.add_done_callback(lambda task: task.cancelled() or task.exception())
            listeners.cancel()
    while debugs and raw and raw["suspects"] and await _if_answered(_adopt_closed_roots(document)):
        raw = await document.call("readPage", None)
    if raw:
        document.reading, document.walk_serial = _parse(raw, document), raw["serial"]
    assert document.reading
    return document.reading


async def _if_answered(finding: Awaitable[bool]) -> bool:
    """A hosted browser may answer a command that it does not know with nothing."""
    try:
        return await finding
    except KeyError:
        return False


def _parse(raw: Json, document: Document) -> FrameSnapshot:
    reading = parse_reading(raw, document.serial)
    reading.lines = arrange(reading.lines, reading.boxes)
    return reading


async def _adopt_listeners(tab: Tab, document: Document) -> bool:
    if not document.root_handle:
        # Asked through a handle from another world than the listeners' own, Chromium's renderer can crash.
        root = await document.evaluate("document", serializationOptions=_NODE_ONLY, objectGroup=_HANDLES)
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
    return await _adopt(document, new[:_MOST_NEW_LISTENERS])


async def _adopt_closed_roots(document: Document) -> bool:
    """Roots that the HTML itself declared closed; hooks.js sees the ones that scripts make."""
    hosts = await document.evaluate("tabyard.takeSuspects()", serializationOptions=_NODE_ONLY, objectGroup=_HANDLES)
    roots = [host.get("value", {}).get("shadowRoot") for host in hosts["deepSerializedValue"]["value"]]
    return await _adopt(
        document, [root["value"]["backendNodeId"] for root in roots if root and root["value"].get("mode") == "closed"]
    )


async def _adopt(document: Document, nodes: list[int]) -> bool:
    """Hand nodes to the isolated world. Returns whether the page reads differently for it."""
    if not nodes:
        return False
    where = {"executionContextId": document.context_id, "objectGroup": _HANDLES}
    handles = []
    for reply in [document.cdp.send("DOM.resolveNode", backendNodeId=node, **where) for node in nodes]:
        # A node may be gone by now, or belong to another frame.
        with suppress(CdpError, DocumentGone, KeyError):
            handles.append({"objectId": (await document.answer(reply))["object"]["objectId"]})
    adopted = await document.send(
        "Runtime.callFunctionOn",
        functionDeclaration="(...nodes) => tabyard.adopt(nodes)",
        executionContextId=document.context_id,
        arguments=handles,
    )
    document.cdp.send("Runtime.releaseObjectGroup", objectGroup=_HANDLES)
    return bool(adopted["result"].get("value"))
