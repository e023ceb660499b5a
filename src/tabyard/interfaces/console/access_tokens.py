"""Who may open the console, and which pages may take tasks. Each pass is sealed with the store's key.

None is a cookie, which a browser would send along for any page that asked.
"""

import secrets
import time
from dataclasses import dataclass
from html import escape

from tabyard.core.host_patterns import checked_origin
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, InvalidArgument
from tabyard.runtime.browser_tasks.task_location import CONSOLE_ORIGIN

LINK_MINUTES = 5
PAGE_HOURS = 720
_VERSION = 1
_VIEWER_S = 12 * 3600
_MOST_PAGE_HOURS = 24 * 366
_LINKS, _EPOCH = "console-links", ("bridge", "epoch")
_AGAIN = "Run `tabyard console` for a new link."


@dataclass(frozen=True)
class ConsoleToken:
    kind: str
    caller: str
    until: float
    # A link's name in the store, or a page's origin.
    subject: str = ""
    # A page's pass holds for as long as its caller's epoch does.
    epoch: str = ""
    version: int = _VERSION


class ConsoleTokens:
    def __init__(self, settings: Settings) -> None:
        self._store = EncryptedStore(settings)

    def link(self, base_url: str, caller: str) -> str:
        """It works once, since it stays in the browser's history."""
        until = int(time.time()) + LINK_MINUTES * 60
        for name in self._store.names(caller, _LINKS):
            if int(name.partition("-")[0]) < time.time():
                self._store.delete(caller, _LINKS, name)
        self._store.put(caller, _LINKS, name := f"{until}-{secrets.token_hex(8)}", True)
        return f"{base_url}/console/#link={self._seal(ConsoleToken('link', caller, until, name))}"

    def redeem(self, link: str) -> str:
        found = self._open(link, "link")
        if not found or not self._store.get(found.caller, _LINKS, found.subject):
            raise Blocked(f"this link is used, too old or not this server's. {_AGAIN}")
        self._store.delete(found.caller, _LINKS, found.subject)
        return self._seal(ConsoleToken("viewer", found.caller, time.time() + _VIEWER_S))

    def viewer(self, text: str) -> ConsoleToken:
        if not (found := self._open(text, "viewer")):
            raise Blocked(f"this page is not signed in, or no longer. {_AGAIN}")
        return found

    def tag(self, base_url: str, caller: str, origin: str, hours: float = PAGE_HOURS) -> str:
        """The script tag for pages on one origin."""
        if not 0 < hours <= _MOST_PAGE_HOURS:
            raise InvalidArgument(f"hours is {hours:g}. Give more than 0, and at most {_MOST_PAGE_HOURS}.")
        try:
            origin = checked_origin(origin)
        except ValueError as error:
            raise InvalidArgument(f"{error}. Correct the origin.") from None
        sealed = self._for_page(caller, origin, time.time() + hours * 3600)
        return f'<script src="{escape(base_url)}/bridge.js" data-pass="{sealed}"></script>'

    def for_runner(self, viewer: ConsoleToken) -> str:
        return self._for_page(viewer.caller, CONSOLE_ORIGIN, viewer.until)

    def page(self, text: str, origin: str) -> ConsoleToken:
        found = self._open(text, "page")
        if not found or found.epoch != self._epoch(found.caller):
            raise Blocked("its pass is withdrawn, too old or not this server's. Get a new script tag.")
        if found.subject != origin:
            raise Blocked("its pass is for another origin. Get a script tag for this one.")
        return found

    def forget_pages(self, caller: str) -> None:
        self._store.put(caller, *_EPOCH, secrets.token_hex(8))

    def _for_page(self, caller: str, origin: str, until: float) -> str:
        return self._seal(ConsoleToken("page", caller, until, origin, self._epoch(caller)))

    def _epoch(self, caller: str) -> str:
        return self._store.get(caller, *_EPOCH) or ""

    def _seal(self, given: ConsoleToken) -> str:
        return self._store.seal({"pass": vars(given)})

    def _open(self, text: str, kind: str) -> ConsoleToken | None:
        record = self._store.unseal(text)
        fields = record.get("pass", {}) if isinstance(record, dict) else {}
        is_good = (fields.get("version"), fields.get("kind")) == (_VERSION, kind) and fields["until"] > time.time()
        return ConsoleToken(**fields) if is_good else None
