"""The tokens that let a person open the console, and a page take tasks. Each is encrypted with the store's key.

None is kept in a cookie, which a browser would send along for any page that asked.
"""

import asyncio
import secrets
import time
from dataclasses import dataclass
from html import escape

from tabyard.core.host_patterns import checked_origin
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, InvalidArgument, StorageFailed
from tabyard.runtime.browser_tasks.task_location import CONSOLE_ORIGIN

LINK_MINUTES = 5
PAGE_TOKEN_HOURS = 720
_VERSION = 1
_VIEWER_LIFETIME_S = 12 * 3600
_MAX_PAGE_HOURS = 24 * 366
_LOCK_S = 10
_LINKS = "console-links"
_EPOCH = ("bridge", "epoch")
_GET_NEW_LINK = "Run `tabyard console` for a new link."


@dataclass(frozen=True)
class ConsoleToken:
    """The content of a token. A one-time `link` is exchanged for a `viewer` token; a `page` token is for the bridge."""

    kind: str
    caller: str
    until: float
    # A link's name in the store, or a page's origin.
    subject: str = ""
    # A page's token is valid while its caller's epoch is unchanged. A new epoch revokes them all.
    epoch: str = ""
    version: int = _VERSION


class ConsoleTokens:
    """Issues and checks tokens. Every method uses the store or its key file, so call it in a thread."""

    def __init__(self, settings: Settings) -> None:
        self._store = EncryptedStore(settings)

    def create_link(self, base_url: str, caller: str) -> str:
        """A sign-in link. It works once, since it stays in the browser's history."""
        until = int(time.time()) + LINK_MINUTES * 60
        for name in self._store.names(caller, _LINKS):
            if int(name.partition("-")[0]) < time.time():
                self._store.delete(caller, _LINKS, name)
        self._store.put(caller, _LINKS, name := f"{until}-{secrets.token_hex(8)}", True)
        return f"{base_url}/console/#link={self._encrypt(ConsoleToken('link', caller, until, name))}"

    async def redeem(self, link_token: str) -> str:
        token = await asyncio.to_thread(self._decrypt, link_token, "link")
        if not token or not await self._use_up(token):
            raise Blocked(f"this link is used, too old or not this server's. {_GET_NEW_LINK}")
        return self._encrypt(ConsoleToken("viewer", token.caller, time.time() + _VIEWER_LIFETIME_S))

    async def _use_up(self, link: ConsoleToken) -> bool:
        """Whether the link was unused. Of requests that bring it at once, to any server of this store, one finds so."""
        try:
            async with self._store.lock(link.caller, _LINKS, "redeeming", _LOCK_S):
                is_unused = await asyncio.to_thread(self._store.get, link.caller, _LINKS, link.subject)
                await asyncio.to_thread(self._store.delete, link.caller, _LINKS, link.subject)
        except OSError as error:
            raise StorageFailed(f"the store could not be locked ({error}). Open the link again.") from None
        return bool(is_unused)

    def check_viewer(self, text: str) -> ConsoleToken:
        if not (token := self._decrypt(text, "viewer")):
            raise Blocked(f"this page is not signed in, or no longer. {_GET_NEW_LINK}")
        return token

    def create_script_tag(self, base_url: str, caller: str, origin: str, hours: float = PAGE_TOKEN_HOURS) -> str:
        """The script tag for pages on one origin."""
        if not 0 < hours <= _MAX_PAGE_HOURS:
            raise InvalidArgument(f"hours is {hours:g}. Give more than 0, and at most {_MAX_PAGE_HOURS}.")
        try:
            origin = checked_origin(origin)
        except ValueError as error:
            raise InvalidArgument(f"{error}. Correct the origin.") from None
        encrypted = self._page_token(caller, origin, time.time() + hours * 3600)
        return f'<script src="{escape(base_url)}/bridge.js" data-pass="{encrypted}"></script>'

    def for_runner(self, viewer: ConsoleToken) -> str:
        return self._page_token(viewer.caller, CONSOLE_ORIGIN, viewer.until)

    def check_page(self, text: str, origin: str) -> ConsoleToken:
        token = self._decrypt(text, "page")
        if not token or token.epoch != self._epoch(token.caller):
            raise Blocked("its token is revoked, too old or not this server's. Get a new script tag.")
        if token.subject != origin:
            raise Blocked("its token is for another origin. Get a script tag for this one.")
        return token

    def revoke_page_tokens(self, caller: str) -> None:
        self._store.put(caller, *_EPOCH, secrets.token_hex(8))

    def _page_token(self, caller: str, origin: str, until: float) -> str:
        return self._encrypt(ConsoleToken("page", caller, until, origin, self._epoch(caller)))

    def _epoch(self, caller: str) -> str:
        return self._store.get(caller, *_EPOCH) or ""

    def _encrypt(self, token: ConsoleToken) -> str:
        return self._store.encrypt({"pass": vars(token)})

    def _decrypt(self, text: str, kind: str) -> ConsoleToken | None:
        record = self._store.decrypt(text)
        fields = record.get("pass", {}) if isinstance(record, dict) else {}
        is_valid = (fields.get("version"), fields.get("kind")) == (_VERSION, kind) and fields["until"] > time.time()
        return ConsoleToken(**fields) if is_valid else None
