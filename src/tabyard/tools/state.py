"""The tool for a session's cookies, storage and saved logins."""

import time
from typing import Annotated, Literal

from pydantic import Field

from tabyard.dispatch.dispatcher import Call
from tabyard.dispatch.registry import Effect, Needs, tool
from tabyard.engines.abilities import Ability
from tabyard.results import Result
from tabyard.sessions import site_data
from tabyard.sessions.logins import Login, checked_name, describe
from tabyard.sessions.session import Session
from tabyard.tools.arguments import SessionName
from tabyard.view.quoting import count, defuse, fence, quote

_ITEMS_LISTED = 60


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
    own = call.account.belongings
    name = checked_name(name) if operation in ("save", "load") else name
    if operation != "read" and (present := call.sessions.find(call.caller, session)):
        present.context.browser.require(Ability.LOGINS)
    if operation == "load":
        return await _load(call, session, await own.load_login(name), cookies, storage)
    owner = call.session(session)
    if operation == "read":
        return await _list(owner, cookies, storage)
    if operation == "clear":
        if storage:
            owner.context.browser.require(Ability.CLEARING)
        if cookies:
            await owner.context.clear_cookies()
        if storage:
            await site_data.clear_storage(owner)
        return Result(
            text=f"Cleared {'cookies and storage' if scope == 'all' else scope}. Open pages see it once reloaded."
        )
    login = Login(
        cookies=await site_data.read_cookies(owner) if cookies else [],
        local_storage=await site_data.read_local_storage(owner) if storage else {},
    )
    await own.save_login(name, login)
    return Result(text=f"Saved {describe(login)} as {quote(name)}.")


async def _load(call: Call, session: str, saved: Login, cookies: bool, storage: bool) -> Result:
    login = Login(cookies=saved["cookies"] * cookies, local_storage=saved["local_storage"] if storage else {})
    owner = await call.sessions.get_or_start(call.caller, session)
    # The site may have stored what was typed into it.
    if await call.account.belongings.holds_secret(login):
        owner.shared.vault.admit_secret()
    refused = await site_data.restore_cookies(owner, login["cookies"])
    if login["local_storage"]:
        await site_data.restore_local_storage(owner, login["local_storage"])
    past = sum(0 < cookie["expires"] < time.time() for cookie in login["cookies"])
    but = f" {past} of the cookies had expired." * bool(past)
    but += f" The browser refused {refused} as malformed." * bool(refused)
    return Result(text=f"Loaded {describe(login)}.{but} Use open_page to see the site with them.")


async def _list(session: Session, cookies: bool, storage: bool) -> Result:
    items = []
    if Ability.LOGINS in session.context.browser.lacks:
        jar, local_storage = await site_data.read_tab_data(session)
    else:
        jar = await site_data.read_cookies(session) if cookies else []
        local_storage = await site_data.read_local_storage(session) if storage else {}
    for cookie in jar if cookies else ():
        flags = "".join(f" {flag}" for flag in ("httpOnly", "secure") if cookie[flag])
        place = defuse(cookie["domain"] + cookie["path"])
        items.append(f"cookie {quote(cookie['name'], 80)} for {place}{flags} = {_masked(cookie['value'])}")
    if storage:
        for origin, pairs in local_storage.items():
            items += [f"localStorage {quote(key, 80)} for {origin} = {_masked(value)}" for key, value in pairs.items()]
        items += [
            f"sessionStorage {quote(key, 80)} = {_masked(value)}"
            for key, value in (await site_data.read_tab_storage(session, "sessionStorage")).items()
        ]
    if not items:
        return Result(text="Nothing is stored.")
    more = [f"+{len(items) - _ITEMS_LISTED} more; narrow the scope."] * (len(items) > _ITEMS_LISTED)
    return Result(text="\n".join([fence("\n".join(items[:_ITEMS_LISTED])), *more]))


def _masked(value: str) -> str:
    return f"•••• ({count(len(value), 'character')})"
