"""The tool for a session's cookies, storage and saved logins."""

import re
from typing import Annotated, Literal

from pydantic import Field

from tabyard.dispatch.dispatcher import Call
from tabyard.dispatch.registry import Effect, Needs, tool
from tabyard.errors import InvalidArgument, NotFound
from tabyard.results import Result
from tabyard.sessions import site_data
from tabyard.sessions.session import Session
from tabyard.tools.arguments import SessionName
from tabyard.view.quoting import count, defuse, fence, quote

_KIND = "logins"
_ITEMS_LISTED = 60
_NAME = re.compile(r"[a-z0-9_][a-z0-9_.@-]*")


@tool("core", Effect.LOCAL, needs=Needs.SESSION)
async def session_state(
    call: Call,
    scope: Literal["all", "cookies", "storage"] = "all",
    operation: Literal["read", "clear", "save", "load"] = "read",
    name: Annotated[str, Field(max_length=64)] = "",
    session: SessionName = "default",
) -> Result:
    """List (values masked) or clear cookies and storage, or save and load them as a named login."""
    cookies, storage = scope != "storage", scope != "cookies"
    # Lower case only, so that a name means the same file on every system.
    name = name.strip().lower()
    if operation in ("save", "load") and not _NAME.fullmatch(name):
        raise InvalidArgument(f"{operation} needs a name of letters, digits and _ . @ -, such as shop-admin.")
    if operation == "load":
        return await _load(call, session, name, cookies, storage)
    owner = call.session(session)
    if operation == "read":
        return await _list(owner, cookies, storage)
    if operation == "clear":
        if cookies:
            await owner.context.clear_cookies()
        if storage:
            await site_data.clear_storage(owner)
        return Result(
            text=f"Cleared {'cookies and storage' if scope == 'all' else scope}. Open pages see it once reloaded."
        )
    record = {
        "cookies": await site_data.read_cookies(owner) if cookies else [],
        "local_storage": await site_data.read_local_storage(owner) if storage else {},
    }
    call.store.put(call.caller, _KIND, name, record)
    return Result(text=f"Saved {_amounts(len(record['cookies']), len(record['local_storage']))} as {quote(name)}.")


async def _load(call: Call, session: str, name: str, cookies: bool, storage: bool) -> Result:
    record = call.store.get(call.caller, _KIND, name)
    if record is None:
        saved = ", ".join(call.store.names(call.caller, _KIND))
        raise NotFound(
            f"no login is saved as {quote(name)}. " + (f"Saved are: {saved}." if saved else "Log in, then save it.")
        )
    owner = await call.sessions.get_or_start(call.caller, session)
    if cookies:
        await site_data.restore_cookies(owner, record["cookies"])
    if storage and record["local_storage"]:
        await site_data.restore_local_storage(owner, record["local_storage"])
    amounts = _amounts(len(record["cookies"]) * cookies, len(record["local_storage"]) * storage)
    return Result(text=f"Loaded {amounts}. Use open_page to see the site with them.")


def _amounts(cookies: int, origins: int) -> str:
    return f"{count(cookies, 'cookie')} and the storage of {count(origins, 'origin')}"


async def _list(session: Session, cookies: bool, storage: bool) -> Result:
    items = []
    for cookie in await site_data.read_cookies(session) if cookies else ():
        flags = "".join(f" {flag}" for flag in ("httpOnly", "secure") if cookie[flag])
        place = defuse(cookie["domain"] + cookie["path"])
        items.append(f"cookie {quote(cookie['name'], 80)} for {place}{flags} = {_masked(cookie['value'])}")
    if storage:
        for origin, pairs in (await site_data.read_local_storage(session)).items():
            items += [f"localStorage {quote(key, 80)} for {origin} = {_masked(value)}" for key, value in pairs.items()]
        items += [
            f"sessionStorage {quote(key, 80)} = {_masked(value)}"
            for key, value in (await site_data.read_session_storage(session)).items()
        ]
    if not items:
        return Result(text="Nothing is stored.")
    more = [f"+{len(items) - _ITEMS_LISTED} more; narrow the scope."] * (len(items) > _ITEMS_LISTED)
    return Result(text="\n".join([fence("\n".join(items[:_ITEMS_LISTED])), *more]))


def _masked(value: str) -> str:
    return f"•••• ({count(len(value), 'character')})"
