"""Imports and exports logins: Playwright's storage state, cookies.txt, and extensions' JSON lists."""

import json
import re
import time
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tabyard.core.decoding import decode_text
from tabyard.core.json_types import Json
from tabyard.core.settings.value_types import Origin
from tabyard.errors import InvalidArgument
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, is_empty, origins_with_storage

_HTTP_ONLY = "#HttpOnly_"
_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None", "no_restriction": "None"}
# In seconds this would be the year 5138, so a larger expiry is in milliseconds.
_LATEST_SECONDS = 1e11
# What extensions and Selenium call `expires`.
_EXPIRY_KEYS = ("expirationdate", "expiry")
# A comment, or the fence of a Markdown code block. No line of JSON or row of cookies.txt begins like this.
_REMARK = re.compile(rf"\s*(?:```|~~~|//|/\*.*\*/\s*$|(?!{_HTTP_ONLY})#)")
_COOKIE_HEADER = re.compile(r"(?:(?:set-)?cookie:\s*)?[^\s=;]+=", re.IGNORECASE)


class _Cookie(BaseModel):
    # No part of a cookie begins or ends with white space.
    model_config = ConfigDict(str_strip_whitespace=True)

    name: str
    value: str
    domain: Annotated[str, Field(pattern=r"^[^\s/]+$")]
    path: str = "/"
    secure: bool = False
    httpOnly: bool = False
    hostOnly: bool | None = None
    sameSite: str | None = None
    expires: float | None = Field(None, allow_inf_nan=False)
    partitionKey: str | Json | None = None
    # Playwright keeps this part of Chromium's partition key beside it.
    crHasCrossSiteAncestor: bool = True

    @model_validator(mode="before")
    @classmethod
    def _with_usual_keys(cls, cookie: Any) -> Any:
        """Takes HttpOnly and http_only for httpOnly. Unknown keys are ignored, so a flag or an expiry would be lost."""
        if not isinstance(cookie, dict):
            return cookie
        usual = {name.lower(): name for name in cls.model_fields} | dict.fromkeys(_EXPIRY_KEYS, "expires")
        renamed = {
            usual.get(re.sub(r"[\s_-]", "", key).lower(), key): value
            for key, value in cookie.items()
            if value is not None
        }
        return renamed | {key: value for key, value in cookie.items() if key in cls.model_fields and value is not None}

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
            cookie["partitionKey"] = {"hasCrossSiteAncestor": self.crHasCrossSiteAncestor} | partition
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
    # A remark stays as an empty line, so that the line numbers hold.
    lines = ["" if _REMARK.match(line) else line for line in re.split(r"\r\n?|\n", text)]
    text = "\n".join(lines)
    try:
        data = json.loads(text) if text.lstrip().startswith(("{", "[")) else _rows(lines, file_name)
        state = _StorageState.model_validate({"cookies": data} if isinstance(data, list) else data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(step + 1) if isinstance(step, int) else step for step in problem["loc"])
        raise InvalidArgument(f"in {file_name}, {place}: {problem['msg']}. Correct it, or export it again.") from None
    except (ValueError, RecursionError) as error:
        advice = "Remove the comma before a closing bracket" if re.search(r",\s*[]}]", text) else "Export it again"
        raise InvalidArgument(f"{file_name} is not valid JSON: {error}. {advice}.") from None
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


def count_expired(login: SavedLogin) -> int:
    """How many of the cookies a browser will drop."""
    return sum(0 < cookie["expires"] < time.time() for cookie in login["cookies"])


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


def _rows(lines: list[str], file_name: str) -> list[dict[str, Any]]:
    cookies = []
    for number, line in enumerate(lines, 1):
        # A spreadsheet may quote every field. Otherwise, quotes are a part of the cookie's value.
        if line.startswith('"'):
            line = "\t".join(cell.removeprefix('"').removesuffix('"').replace('""', '"') for cell in line.split("\t"))
        row = line.strip().removeprefix(_HTTP_ONLY)
        if not row or row.startswith("#"):
            continue
        cells = [cell.strip() for cell in row.split("\t")]
        if len(cells) not in (6, 7) or not {cells[1].upper(), cells[3].upper()} <= {"TRUE", "FALSE"}:
            raise InvalidArgument(f"line {number} of {file_name} {_why_no_row(row, lines[number:])}")
        # Editors drop the last tab when the value is empty.
        cookie: dict[str, Any] = dict(
            zip(("domain", "hostOnly", "path", "secure", "expires", "name", "value"), [*cells, ""], strict=False)
        )
        is_host_only = cells[1].upper() == "FALSE" and not cells[0].startswith(".")
        cookies.append(cookie | {"hostOnly": is_host_only, "expires": cells[4] or 0, "httpOnly": row != line.strip()})
    return cookies


def _why_no_row(row: str, lines_below: list[str]) -> str:
    """What a line is instead, and what to do. The line itself is never shown, since it may hold a login."""
    if _COOKIE_HEADER.match(row):
        return (
            "has cookies as name=value, like a Cookie header, which does not say what site they are for. "
            "Export them as cookies.txt or JSON, or log in with `tabyard login NAME URL`."
        )
    if any(line.lstrip().startswith(("{", "[")) for line in lines_below):
        return "has text above the JSON. Remove it."
    if "\t" not in row and re.search(r" (TRUE|FALSE) ", row, re.IGNORECASE):
        return "has no tabs between its fields. An editor may have turned the tabs into spaces. Export it again."
    return (
        "is neither JSON nor a row of cookies.txt, which has seven fields with tabs between them: domain, TRUE or "
        "FALSE, path, TRUE or FALSE, expiry, name and value. Remove the line, or export the file again."
    )


def as_storage_state(login: SavedLogin) -> str:
    def exported(cookie: Json) -> Json:
        partition = {}
        if key := cookie.get("partitionKey"):
            is_cross_site = key.get("hasCrossSiteAncestor", True)
            partition = {"partitionKey": key["topLevelSite"], "_crHasCrossSiteAncestor": is_cross_site}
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
