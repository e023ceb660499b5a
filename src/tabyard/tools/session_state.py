"""The tool for a session's cookies, storage and saved logins."""

import time
from typing import Annotated, Literal

from pydantic import Field

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.storage.indexed_db import describe_left_out
from tabyard.core import hints
from tabyard.core.reply_blocks import More, PageText
from tabyard.core.untrusted_text import count, escape_page_text, fence, quote
from tabyard.errors import NotFound
from tabyard.results import Result
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Arguments, Effect, Needs, Trait, tool
from tabyard.runtime.sessions import cookies_and_storage
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, checked_name, describe, is_empty
from tabyard.runtime.sessions.recording import RecordedAction
from tabyard.runtime.sessions.session import Session
from tabyard.tools.arguments import SessionName

_ITEMS_LISTED = 60


def _traits(arguments: Arguments) -> Trait:
    match arguments.get("operation"):
        case "load":
            return Trait.LOADS_LOGIN
        case "save":
            return Trait.SAVES_LOGIN | Trait.NEEDS_OPEN_SESSION
    return Trait.NEEDS_OPEN_SESSION


def _record(arguments: Arguments, _: TargetLog) -> RecordedAction | None:
    return RecordedAction("load_login", value=arguments["name"]) if arguments["operation"] == "load" else None


@tool("core", Effect.LOCAL, needs=Needs.SESSION, traits=_traits, record=_record)
async def session_state(
    call: ToolCall,
    scope: Literal["all", "cookies", "storage"] = "all",
    operation: Literal["read", "clear", "save", "load"] = "read",
    name: Annotated[str, Field(max_length=64)] = "",
    session: SessionName = "default",
) -> Result:
    """List (values masked) or clear cookies and storage, or save and load them as a named login."""
    cookies, storage = scope != "storage", scope != "cookies"
    resources = call.account.resources
    name = checked_name(name) if operation in ("save", "load") else name
    if operation != "read" and (present := call.sessions.find(call.caller, session)):
        present.context.browser.require(Capability.LOGINS)
    if operation == "load":
        return await _load(call, session, await resources.load_login(name), cookies, storage)
    owner = call.session(session)
    if operation == "read":
        return await _list(owner, cookies, storage)
    if operation == "clear":
        if storage:
            owner.context.browser.require(Capability.CLEARING)
        if cookies:
            await owner.context.clear_cookies()
        if storage:
            await cookies_and_storage.clear_storage(owner)
        return Result(
            text=f"Cleared {'cookies and storage' if scope == 'all' else scope}. Open pages see it once reloaded."
        )
    return await _save(call, owner, name, cookies, storage)


async def _save(call: ToolCall, owner: Session, name: str, cookies: bool, storage: bool) -> Result:
    login = SavedLogin(cookies=await cookies_and_storage.read_cookies(owner) if cookies else [], local_storage={})
    gaps = []
    if storage:
        login["local_storage"] = await cookies_and_storage.read_local_storage(owner)
        login["session_storage"] = await cookies_and_storage.read_session_storage(owner)
        await cookies_and_storage.copy_databases(owner, is_last=True)
        login["indexed_db"] = owner.shared.indexed_db.databases()[0]
        gaps = describe_left_out(owner.shared.indexed_db.left_out)
    but = f" But {'; '.join(gaps)}. A --profile keeps that too." if gaps else ""
    if is_empty(login):
        raise NotFound(f"this session holds nothing to save, so nothing was saved or replaced. Log in first.{but}")
    await call.account.resources.save_login(name, login)
    return Result(text=f"Saved {describe(login)} as {quote(name)}.{but}")


async def _load(call: ToolCall, session: str, saved: SavedLogin, cookies: bool, storage: bool) -> Result:
    login = saved.copy() if storage else SavedLogin(cookies=saved["cookies"], local_storage={})
    if not cookies:
        login["cookies"] = []
    databases = login.get("indexed_db", {})
    # The light engine has no IndexedDB.
    engine = call.sessions.pools.full_engine if databases and call.settings.engine == "auto" else ""
    owner = await call.sessions.get_or_start(call.caller, session, engine=engine)
    if databases:
        owner.context.browser.require(Capability.WEB_APIS)
        if slot := call.sessions.slot(call.caller, session):
            slot.has_acted = True
    # The site may have stored what was typed into it.
    if await call.account.resources.holds_secret(login):
        owner.shared.vault.admit_secret()
    refused = await cookies_and_storage.restore_cookies(owner, login["cookies"])
    if login["local_storage"]:
        await cookies_and_storage.restore_local_storage(owner, login["local_storage"])
    unwritten = await cookies_and_storage.restore_databases(owner, databases) if databases else []
    owner.login_storage |= login.get("session_storage", {})
    if owner.tabs:
        owner.seed_login_storage(owner.current)
    past = sum(0 < cookie["expires"] < time.time() for cookie in login["cookies"])
    but = f" {past} of the cookies had expired." if past else ""
    if refused:
        but += f" The browser refused {refused} as malformed."
    if unwritten:
        but += (
            f" The IndexedDB database {quote(unwritten[0], 60)} was not loaded. "
            "If this session has another version of it, load the login in a new one."
        )
    return Result(text=f"Loaded {describe(login)}.{but} Use {hints.OPEN_PAGE} to see the site with them.")


async def _list(session: Session, cookies: bool, storage: bool) -> Result:
    items = []
    if Capability.LOGINS in session.context.browser.missing_capabilities:
        jar, local_storage = await cookies_and_storage.read_tab_data(session)
    else:
        jar = await cookies_and_storage.read_cookies(session) if cookies else []
        local_storage = await cookies_and_storage.read_local_storage(session) if storage else {}
    for cookie in jar if cookies else ():
        flags = "".join(f" {flag}" for flag in ("httpOnly", "secure") if cookie[flag])
        place = escape_page_text(cookie["domain"] + cookie["path"])
        items.append(f"cookie {quote(cookie['name'], 80)} for {place}{flags} = {_masked(cookie['value'])}")
    if storage:
        for origin, pairs in local_storage.items():
            items += [f"localStorage {quote(key, 80)} for {origin} = {_masked(value)}" for key, value in pairs.items()]
        items += [
            f"sessionStorage {quote(key, 80)} = {_masked(value)}"
            for key, value in (await cookies_and_storage.read_tab_storage(session, "sessionStorage")).items()
        ]
        for origin, databases in session.shared.indexed_db.databases()[0].items():
            items += [f"IndexedDB {quote(database['name'], 80)} for {origin}" for database in databases]
    if not items:
        return Result(text="Nothing is stored.")
    more = [More(f"+{len(items) - _ITEMS_LISTED} more; narrow the scope.")] if len(items) > _ITEMS_LISTED else []
    return Result(blocks=[PageText(fence("\n".join(items[:_ITEMS_LISTED]))), *more])


def _masked(value: str) -> str:
    return f"•••• ({count(len(value), 'character')})"
