"""Reads, restores and clears a session's cookies and web storage."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from tabyard.browser.cdp.connection import CdpSession, TargetGone
from tabyard.browser.engines.browser import BrowserContext
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page import bundle
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.page.storage.indexed_db import Databases, RunInOrigin, write_databases
from tabyard.browser.page.storage.web_storage import Storage
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json
from tabyard.errors import Crashed
from tabyard.runtime.sessions.session import Session

_COOKIE_FIELDS = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "expires", "partitionKey")
_FAKE_PAGE_PATH = "/.tabyard-storage"
_STORAGE_TYPES = "local_storage,indexeddb,cache_storage,service_workers,file_systems"


async def read_cookies(session: Session) -> list[Json]:
    return cookies_in(await session.context.cookies())


def cookies_in(reply: Json) -> list[Json]:
    return [{name: cookie[name] for name in _COOKIE_FIELDS if name in cookie} for cookie in reply["cookies"]]


async def restore_cookies(session: Session, cookies: list[Json]) -> int:
    return await set_each_cookie(session.context, cookies)


async def set_each_cookie(context: BrowserContext, cookies: list[Json]) -> int:
    """Sets cookies, and returns how many were refused.

    Each is sent alone, as one odd cookie would fail a whole list.
    """
    # The browser reports a session cookie's expiry as -1, and would take that back as a date.
    settable = [{k: v for k, v in cookie.items() if (k, v) != ("expires", -1)} for cookie in cookies]
    outcomes = await asyncio.gather(*(context.set_cookies([c]) for c in settable), return_exceptions=True)
    if gone := next((outcome for outcome in outcomes if isinstance(outcome, TargetGone)), None):
        raise gone
    return sum(map(bool, outcomes))


def _items_of(storage: str) -> str:
    """A JavaScript expression for a storage area's items.

    Sandboxed frames and error pages would throw, so have none.
    """
    return f"origin === 'null' ? [] : ({bundle.function('storage_items')})({storage})"


def code_to_store(area: str, items: dict[str, str]) -> str:
    """JavaScript that writes the items into `area`, which is "localStorage" or "sessionStorage"."""
    return f"{json.dumps(list(items.items()))}.forEach((item) => {area}.setItem(...item))"


async def read_local_storage(session: Session) -> Storage:
    if Capability.TABS in session.context.browser.missing_capabilities:
        # Asking for the cookies brings the copy up to date.
        await session.context.cookies()
        return {origin: dict(items) for origin, items in session.shared.local_storage.origins.items() if items}
    async with _blank_pages(session) as (_, run):
        found = {origin: dict(await run(origin, _items_of("localStorage")) or ()) for origin in sorted(session.origins)}
    return {origin: items for origin, items in found.items() if items}


async def copy_local_storage(session: Session) -> None:
    """Reads the origins again whose changes the session's copy may have missed."""
    copy = session.shared.local_storage
    if not copy.outdated:
        return
    async with _blank_pages(session) as (_, run):
        for origin in sorted(copy.outdated):
            if (items := await run(origin, _items_of("localStorage"))) is not None:
                copy.origins.pop(origin, None)
                copy.put(origin, dict(items))
            copy.outdated.discard(origin)


async def restore_local_storage(session: Session, storage: Storage) -> None:
    session.remember_origins(set(storage))
    if Capability.TABS in session.context.browser.missing_capabilities:
        session.seed_local_storage(storage)
        return
    async with _blank_pages(session, keep_as_spare=all(tab.crashed for tab in session.tabs)) as (_, run):
        for origin, items in list(storage.items()):
            await run(origin, code_to_store("localStorage", items))
            session.shared.local_storage.put(origin, items)


def has_indexed_db(session: Session) -> bool:
    return not {Capability.WEB_APIS, Capability.LOGINS} & session.context.browser.missing_capabilities


async def copy_databases(session: Session, is_last: bool = False) -> None:
    """Brings the session's copy of IndexedDB up to date. With `is_last`, all of it is read again, whatever the cost."""
    copy = session.shared.indexed_db
    origins = sorted(session.origins) if is_last else copy.outdated
    if not origins or not has_indexed_db(session):
        return
    if is_last or not all(_document_on(session, origin) for origin in origins):
        async with _blank_pages(session) as (_, run):
            await copy.update(origins, run, is_full=is_last)
    else:
        await copy_open_databases(session)


async def copy_open_databases(session: Session) -> None:
    """The part of `copy_databases` that needs no further page, and so can run between calls."""

    async def run(origin: str, code: str) -> Any:
        if not (document := _document_on(session, origin)):
            raise DocumentGone
        return (await document.evaluate(code, returnByValue=True, awaitPromise=True)).get("value")

    copy = session.shared.indexed_db
    await copy.update([origin for origin in copy.outdated if _document_on(session, origin)], run)


def _document_on(session: Session, origin: str) -> Document | None:
    """A tab's main document on this origin that can run a script right now."""
    for tab in session.tabs:
        is_free = not tab.stopped and not tab.loading.navigating and not tab.freezer.is_frozen
        if is_free and tab.loading.frame_origins.get(tab.id) == origin and not tab.loading.is_error_page:
            return tab.frames.documents.get(tab.id)
    return None


async def restore_databases(session: Session, databases: Databases) -> list[str]:
    """Writes IndexedDB databases into the browser. Returns the names of those that it refused."""
    session.remember_origins(set(databases))
    refused: list[str] = []
    async with _blank_pages(session, keep_as_spare=all(tab.crashed for tab in session.tabs)) as (_, run):
        for origin, listed in databases.items():
            names = await write_databases(origin, listed, run)
            refused += names
            session.shared.indexed_db.put({origin: [each for each in listed if each["name"] not in names]})
    return refused


async def read_session_storage(session: Session) -> Storage:
    """The sessionStorage of all tabs, by origin. Where several tabs have one origin, the current tab's wins."""
    if not session.tabs:
        return dict(session.login_storage)
    found: Storage = {}
    for tab in (*session.tabs, session.current):
        found |= {origin: dict(items) for origin, items in tab.session_storage.origins.items() if items}
    tab = session.current
    if not tab.stopped and (items := await read_tab_storage(session, "sessionStorage")):
        found[origin_of(tab.loading.url)] = items
    return found | session.login_storage


async def read_tab_storage(session: Session, area: str) -> dict[str, str]:
    """The items of `area` ("localStorage" or "sessionStorage"), as the current tab's page sees them."""
    tab = session.current if session.tabs else None
    if tab and not tab.loading.navigating and (document := tab.frames.documents.get(tab.id)):
        with suppress(DocumentGone):
            return dict((await document.evaluate(_items_of(area), returnByValue=True)).get("value", ()))
    return {}


async def read_tab_data(session: Session) -> tuple[list[Json], Storage]:
    """The cookies and localStorage of the current page alone. For the user's browser, where the rest is not ours."""
    tab = session.current
    cookies = cookies_in(await tab.send("Network.getCookies"))
    return cookies, {origin_of(tab.loading.url): await read_tab_storage(session, "localStorage")}


async def clear_storage(session: Session) -> None:
    for tab in session.tabs:
        session.shared.pending.refuse_if_held(tab)
    async with _blank_pages(session) as (cdp, _):
        for origin in session.origins:
            await cdp.send("Storage.clearDataForOrigin", origin=origin, storageTypes=_STORAGE_TYPES)
    session.shared.local_storage.clear()
    session.shared.indexed_db.clear()
    session.login_storage.clear()
    for tab in session.tabs:
        tab.session_storage.clear()
        for document in list(tab.frames.documents.values()):
            with suppress(DocumentGone):
                await document.call("clearWebStorage")


@asynccontextmanager
async def _blank_pages(session: Session, keep_as_spare: bool = False) -> AsyncIterator[tuple[CdpSession, RunInOrigin]]:
    """Gives a temporary page of the session, and a function that runs code in it in any origin."""
    try:
        async with session.bare_page(keep_as_spare) as cdp, in_any_origin(cdp) as run:
            yield cdp, run
    except TargetGone:
        raise Crashed("the page that reaches the storage crashed.") from None


@asynccontextmanager
async def in_any_origin(cdp: CdpSession) -> AsyncIterator[RunInOrigin]:
    """Gives a function that runs code in an empty page of any origin.

    The page is faked, so the site sees no request.
    """

    def serve_empty_page(event: Json) -> None:
        # The icon keeps a full browser from asking the site for one.
        page = base64.b64encode(b'<link rel="icon" href="data:,">').decode()
        headers = [{"name": "Content-Type", "value": "text/html"}]
        cdp.send(
            "Fetch.fulfillRequest", requestId=event["requestId"], responseCode=200, responseHeaders=headers, body=page
        )

    async def run(origin: str, code: str) -> Any:
        # After a failed load the code would run in the origin before.
        if failure := (await cdp.send("Page.navigate", url=origin + _FAKE_PAGE_PATH)).get("errorText"):
            raise Crashed(f"the page that reaches the storage did not load ({failure}).")
        reply = await cdp.send("Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True)
        return None if "exceptionDetails" in reply else reply["result"].get("value")

    cdp.on("Fetch.requestPaused", serve_empty_page)
    cdp.send("Network.enable")
    cdp.send("Network.setBypassServiceWorker", bypass=True)
    await cdp.send("Fetch.enable")
    yield run
    cdp.off("Fetch.requestPaused")
    cdp.send("Network.setBypassServiceWorker", bypass=False)
    cdp.send("Network.disable")
    cdp.send("Fetch.disable")
