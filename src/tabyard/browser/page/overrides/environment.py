"""The environment that `emulate` gives a session, as plain data: how its values are checked and described."""

import difflib
import re
import zoneinfo
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple, Self

from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

# The value that puts a setting back.
DEFAULT = "default"


class NetworkSpeed(NamedTuple):
    latency_ms: float
    download_kbit: int
    upload_kbit: int


NETWORKS = {
    "3g": NetworkSpeed(2000, 400, 400),
    "slow-4g": NetworkSpeed(560, 1440, 675),
    "4g": NetworkSpeed(165, 8100, 1350),
}
_GRANTABLE = ("geolocation", "notifications", "persistent-storage", "background-sync", "screen-wake-lock")
# Granting one of these would give a page something real of this machine.
_ONLY_DENIABLE = ("camera", "microphone", "midi", "clipboard-read", "idle-detection")
# Language, script, region and variants, as in BCP 47.
_LOCALE = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?((?:-[a-z0-9]{5,8}){0,2})")


@dataclass(frozen=True)
class Environment:
    """What a session emulates. An empty value leaves the browser's own."""

    color_scheme: str = ""
    reduced_motion: bool = False
    locale: str = ""
    timezone: str = ""
    # "latitude,longitude"
    geolocation: str = ""
    offline: bool = False
    # Each is a name, which is granted, or "name=denied".
    permissions: list[str] = field(default_factory=list)
    network: str = ""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def changed(self, given: dict[str, Any]) -> Self:
        """A copy with the values that an agent gave. Raises if any of them is wrong."""
        checked = dict(given)
        for name, value in given.items():
            if name == "permissions":
                checked[name] = _permissions(value)
            elif isinstance(value, str):
                checked[name] = "" if value.strip().lower() in ("", DEFAULT) else _CHECKS[name](value.strip())
        return replace(self, **checked)

    @property
    def permission_states(self) -> dict[str, str]:
        """Whether each permission is "granted" or "denied". A position grants its own, unless that is denied."""
        states = {"geolocation": "granted"} if self.geolocation else {}
        for permission in self.permissions:
            name, _, state = permission.partition("=")
            states[name] = state or "granted"
        return states

    def describe(self) -> str:
        parts = []
        for name, value in vars(self).items():
            if value is True:
                parts.append(name)
            elif value:
                parts.append(f"{name} {', '.join(value) if isinstance(value, list) else value}")
        return "; ".join(parts)


def _wrong(name: str, value: str, advice: str) -> InvalidArgument:
    return InvalidArgument(f"{name} cannot be {quote(value, 60)}, so nothing was changed. {advice}")


def _one_of(name: str, choices: Collection[str], value: str) -> str:
    choice = value.lower().replace(" ", "-")
    if choice not in choices:
        raise _wrong(name, value, f"Use {', '.join(choices)} or {DEFAULT}.")
    return choice


def _locale(value: str) -> str:
    if not (found := _LOCALE.fullmatch(value.lower().replace("_", "-"))):
        raise _wrong("locale", value, "Use a language tag such as de-DE.")
    language, script, region, variants = found.groups("")
    return language + script.title() + region.upper() + variants


@cache
def _timezones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"Factory", "localtime"}}


def _timezone(value: str) -> str:
    known = _timezones()
    if value.lower() in known:
        return known[value.lower()]
    wanted = value[:60].lower().replace(" ", "_")
    close = [name for name in known if name.endswith(f"/{wanted}")] or difflib.get_close_matches(wanted, known, n=1)
    raise _wrong("timezone", value, f"Use an IANA name such as {known[close[0]] if close else 'Europe/Berlin'}.")


def _geolocation(value: str) -> str:
    error = _wrong("geolocation", value, "Give latitude (-90 to 90) and longitude (-180 to 180), as in 52.52,13.4.")
    try:
        latitude, longitude = map(float, value.split(","))
    except ValueError:
        raise error from None
    if not (-90 <= latitude <= 90 and -180 <= longitude <= 180):
        raise error
    return f"{latitude},{longitude}"


def _permissions(values: list[str]) -> list[str]:
    by_name = {}
    for value in values:
        name, _, state = value.strip().lower().partition("=")
        if name in ("", DEFAULT):
            continue
        if name not in _GRANTABLE + _ONLY_DENIABLE or state not in ("", "granted", "denied"):
            raise _wrong("a permission", value, f"Use {', '.join(_GRANTABLE)}; add =denied to deny one.")
        if name in _ONLY_DENIABLE and state != "denied":
            raise _wrong("a permission", value, f"It would give pages this machine's own. {name}=denied is possible.")
        by_name[name] = f"{name}=denied" if state == "denied" else name
    return list(by_name.values())


_CHECKS: dict[str, Callable[[str], str]] = {
    "color_scheme": partial(_one_of, "color_scheme", ("dark", "light")),
    "locale": _locale,
    "timezone": _timezone,
    "geolocation": _geolocation,
    "network": partial(_one_of, "network", NETWORKS),
}
