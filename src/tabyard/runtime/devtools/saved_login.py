"""Starts a connection's browser from one of its caller's saved logins."""

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.engines.browser import BrowserContext
from tabyard.browser.page.storage.indexed_db import write_databases
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, Crashed
from tabyard.runtime.devtools.browsers import DevToolsBrowser
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, origins_with_storage
from tabyard.runtime.sessions.cookies_and_storage import code_to_store, in_any_origin, set_each_cookie


async def read_login(account: Account, name: str) -> SavedLogin:
    login = await account.resources.load_login(name)
    # The site may have stored what was typed into it, and nothing that this client reads is masked.
    if await account.resources.holds_secret(login):
        raise Blocked(
            f"the login {quote(name)} holds one of the server's secrets, which a DevTools client could read. "
            "Use it through the MCP tools."
        )
    return login


async def apply_login(login: SavedLogin, target: DevToolsBrowser) -> None:
    """Writes the login into the default context, and its sessionStorage into the first page, which ends up blank."""
    page = target.pages.latest
    assert page
    try:
        await set_each_cookie(BrowserContext(target.browser, "", target.route), login["cookies"])
        if not origins_with_storage(login):
            return
        async with in_any_origin(page.cdp) as run:
            for origin, items in login["local_storage"].items():
                await run(origin, code_to_store("localStorage", items))
            for origin, items in login.get("session_storage", {}).items():
                await run(origin, code_to_store("sessionStorage", items))
            for origin, databases in login.get("indexed_db", {}).items():
                await write_databases(origin, databases, run)
        await page.cdp.send("Page.navigate", url="about:blank")
        await page.cdp.send("Runtime.evaluate", expression="0")
        await page.cdp.send("Page.resetNavigationHistory")
    except CdpError:
        raise Crashed("the browser failed while it was given the login. Connect again.") from None
