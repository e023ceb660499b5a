"""One caller's saved logins: cookies, web storage and IndexedDB under a name, with an expiry."""

import re
import time
from datetime import UTC, datetime
from typing import NotRequired, TypedDict

from tabyard.browser.page.storage.indexed_db import Databases
from tabyard.browser.page.storage.web_storage import Storage
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import Expired, InvalidArgument, NotFound

_KIND = "logins"
_NAME = re.compile(r"[a-z0-9_][a-z0-9_.@-]{0,63}")


class SavedLogin(TypedDict):
    cookies: list[Json]
    local_storage: Storage
    session_storage: NotRequired[Storage]
    indexed_db: NotRequired[Databases]
    # Unix time. Without it the login never expires.
    expires: NotRequired[float]


def checked_name(name: str) -> str:
    """Validates a login's name, and lowers its case so that it means the same file on every system."""
    name = name.strip().lower()
    if not _NAME.fullmatch(name):
        raise InvalidArgument("a login needs a name of letters, digits and _ . @ -, such as shop-admin.")
    return name


def origins_with_storage(login: SavedLogin) -> set[str]:
    return {*login["local_storage"], *login.get("session_storage", ()), *login.get("indexed_db", ())}


def is_empty(login: SavedLogin) -> bool:
    """Whether the login holds nothing. Databases without records do not count: apps leave those after a sign-out."""
    databases = (database for listed in login.get("indexed_db", {}).values() for database in listed)
    has_records = any(store["records"] for database in databases for store in database["stores"])
    return not (login["cookies"] or login["local_storage"] or login.get("session_storage") or has_records)


def describe(login: SavedLogin) -> str:
    origins = count(len(origins_with_storage(login)), "origin")
    return f"{count(len(login['cookies']), 'cookie')} and the storage of {origins}"


def format_time(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M} UTC"


class SavedLogins:
    """One caller's logins in the encrypted store."""

    def __init__(self, settings: Settings, caller: str) -> None:
        self._store = EncryptedStore(settings)
        self._caller = caller
        self._days = settings.login_days

    def names(self) -> list[str]:
        return self._store.names(self._caller, _KIND)

    def save(self, name: str, login: SavedLogin) -> None:
        expiry = {"expires": time.time() + self._days * 86400} if self._days else {}
        self._store.put(self._caller, _KIND, checked_name(name), {**login, **expiry})

    def load(self, name: str) -> SavedLogin:
        login: SavedLogin | None = self._store.get(self._caller, _KIND, checked_name(name))
        if login is None:
            raise self._missing(name)
        if login.get("expires", float("inf")) < time.time():
            raise Expired(
                f"the login {quote(name)} expired on {format_time(login['expires'])}. Log in, then save it again."
            )
        return login

    def delete(self, name: str) -> None:
        if checked_name(name) not in self.names():
            raise self._missing(name)
        self._store.delete(self._caller, _KIND, checked_name(name))

    def _missing(self, name: str) -> NotFound:
        saved = ", ".join(self.names())
        advice = f"Saved are: {saved}." if saved else "Log in, then save it."
        return NotFound(f"no login is saved as {quote(name)}. {advice}")
