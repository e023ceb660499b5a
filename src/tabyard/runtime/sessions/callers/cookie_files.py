"""Imports and exports logins: Playwright's storage state, cookies.txt, and extensions' JSON lists."""

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from tabyard.core.decoding import decode_text
from tabyard.core.json_types import Json
from tabyard.core.settings.value_types import Origin
from tabyard.errors import InvalidArgument
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, is_empty, origins_with_storage

_HTTP_ONLY = "#HttpOnly_"
_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None", "no_restriction": "None"}
# In seconds this would be the year 5138, so a larger expiry is in milliseconds.
_LATEST_SECONDS = 1e11


class _Cookie(BaseModel):
    name: str
    value: str
    domain: Annotated[str, Field(pattern=r"^[^\s/]+$")]
    path: str = "/"
    secure: bool = False
    httpOnly: bool = False
    hostOnly: bool | None = None
    sameSite: str | None = None
    expires: float | None = Field(None, validation_alias=AliasChoices("expires", "expirationDate"), allow_inf_nan=False)
    partitionKey: str | Json | None = None

    def for_browser(self) -> Json:
        """The cookie as CDP takes it: a leading dot means subdomains, and -1 that it ends with the session."""
        cookie = self.model_dump(include={"name", "value", "domain", "path", "secure", "httpOnly"})
        if self.hostOnly is not None:
            cookie["domain"] = ("" if self.hostOnly else ".") + self.domain.lstrip(".")
        expires = self.expires or -1
        cookie["expires"] = expires / 1000 if expires > _LATEST_SECONDS else max(expires, -1)
        if same_site := _SAME_SITE.get((self.sameSite or "").lower()):
            cookie["sameSite"] = same_site
        partition = {"topLevelSite": self.partitionKey} if isinstance(self.partitionKey, str) else self.partitionKey
        if partition and partition.get("topLevelSite"):
            cookie["partitionKey"] = {"hasCrossSiteAncestor": True} | partition
        return cookie


class _Item(BaseModel):
    name: str
    value: str


class _ExportedStore(BaseModel, extra="allow"):
    name: str
    records: list[Json]
    indexes: list[Json] = []


class _ExportedDatabase(BaseModel):
    name: str
    version: int
    stores: list[_ExportedStore]


class _Origin(BaseModel):
    origin: Origin
    localStorage: list[_Item] = []
    sessionStorage: list[_Item] = []
    indexedDB: list[_ExportedDatabase] = []


class _StorageState(BaseModel):
    cookies: list[_Cookie]
    origins: list[_Origin] = []


def parse_login(content: bytes, file_name: str) -> SavedLogin:
    try:
        text = decode_text(content)
    except UnicodeDecodeError:
        raise InvalidArgument(f"{file_name} is neither UTF-8 nor UTF-16. Save it as UTF-8.") from None
    try:
        data = json.loads(text) if text.lstrip().startswith(("{", "[")) else _rows(text, file_name)
        state = _StorageState.model_validate({"cookies": data} if isinstance(data, list) else data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(step + 1) if isinstance(step, int) else step for step in problem["loc"])
        raise InvalidArgument(f"in {file_name}, {place}: {problem['msg']}. Correct it, or export it again.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"{file_name} is not valid JSON: {error}. Export it again.") from None
    storage = {each.origin: {item.name: item.value for item in each.localStorage} for each in state.origins}
    login = SavedLogin(
        cookies=[c.for_browser() for c in state.cookies], local_storage={o: s for o, s in storage.items() if s}
    )
    for each in state.origins:
        if each.sessionStorage:
            login.setdefault("session_storage", {})[each.origin] = {
                item.name: item.value for item in each.sessionStorage
            }
        if each.indexedDB:
            login.setdefault("indexed_db", {})[each.origin] = [database.model_dump() for database in each.indexedDB]
    if is_empty(login):
        raise InvalidArgument(f"{file_name} holds no cookie and no storage. Export it again while logged in.")
    return login


def unreadable_databases(login: SavedLogin, field: str) -> list[str]:
    """The names of the databases with a record that is not plain JSON, and that the other program cannot read.

    Tabyard stores such a record under `valueTagged`, and Playwright, in a form of its own, under `valueEncoded`.
    """
    return [
        database["name"]
        for listed in login.get("indexed_db", {}).values()
        for database in listed
        if any(
            {f"key{field}", f"value{field}"} & record.keys()
            for store in database["stores"]
            for record in store["records"]
        )
    ]


def _rows(text: str, file_name: str) -> list[dict[str, Any]]:
    cookies = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        row = line.lstrip().removeprefix(_HTTP_ONLY)
        if not row or row.startswith("#"):
            continue
        cells = row.split("\t", 6)
        if len(cells) < 6 or not {cells[1].upper(), cells[3].upper()} <= {"TRUE", "FALSE"}:
            raise InvalidArgument(
                f"line {number} of {file_name} is not a row of cookies.txt, which has seven fields with tabs between "
                "them. An editor may have turned the tabs into spaces. Export it again."
            )
        # Editors drop the last tab when the value is empty.
        cookie: dict[str, Any] = dict(
            zip(("domain", "hostOnly", "path", "secure", "expires", "name", "value"), [*cells, ""], strict=False)
        )
        is_host_only = cells[1].upper() == "FALSE" and not cells[0].startswith(".")
        cookies.append(cookie | {"hostOnly": is_host_only, "expires": cells[4] or 0, "httpOnly": row != line.lstrip()})
    return cookies


def as_storage_state(login: SavedLogin) -> str:
    def exported(cookie: Json) -> Json:
        partition = {"partitionKey": cookie["partitionKey"]["topLevelSite"]} if "partitionKey" in cookie else {}
        return {"sameSite": "Lax"} | cookie | partition

    def listed(items: dict[str, str]) -> list[Json]:
        return [{"name": name, "value": value} for name, value in items.items()]

    origins = []
    for origin in sorted(origins_with_storage(login)):
        entry: Json = {"origin": origin, "localStorage": listed(login["local_storage"].get(origin, {}))}
        if items := login.get("session_storage", {}).get(origin):
            entry["sessionStorage"] = listed(items)
        if databases := login.get("indexed_db", {}).get(origin):
            entry["indexedDB"] = databases
        origins.append(entry)
    return json.dumps({"cookies": list(map(exported, login["cookies"])), "origins": origins}, indent=2) + "\n"


def as_cookies_txt(login: SavedLogin) -> str:
    lines = ["# Netscape HTTP Cookie File"]
    for cookie in login["cookies"]:
        domain = cookie["domain"]
        expires = max(int(cookie["expires"]), 0)
        flags = [str(flag).upper() for flag in (domain.startswith("."), cookie["secure"])]
        cells = (domain, flags[0], cookie["path"], flags[1], str(expires), cookie["name"], cookie["value"])
        lines.append((_HTTP_ONLY if cookie["httpOnly"] else "") + "\t".join(cells))
    return "\n".join([*lines, ""])
