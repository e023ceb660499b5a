"""Chooses the upstream proxy for a host, from the settings, the environment or the system's configuration."""

import re
import sys
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

from tabyard.core.host_patterns import HostPattern, address_in, is_loopback
from tabyard.core.settings import Settings

# Stands for every name without a dot.
_PLAIN_NAMES = "<local>"
# macOS leaves out a network's last numbers, as in 169.254/16.
_SHORT_NETWORK = re.compile(r"(\d+(?:\.\d+){0,2})(/\d+)")


class ProxyExceptions:
    """The hosts that are reached directly, as `no_proxy`, macOS and Windows list them. No name is resolved."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._patterns: list[HostPattern] = []
        self._globs: list[str] = []
        self._has_plain_names = False
        for entry in entries:
            self._add(entry.strip().lower().rpartition("://")[2].removesuffix("/"))

    def covers(self, host: str, port: int) -> bool:
        if self._has_plain_names and "." not in host and not address_in(host):
            return True
        if any(fnmatchcase(place, glob) for glob in self._globs for place in (host, f"{host}:{port}")):
            return True
        return any(pattern.matches(host, port) for pattern in self._patterns)

    def _add(self, entry: str) -> None:
        if entry == _PLAIN_NAMES:
            self._has_plain_names = True
        elif "*" in entry:
            self._globs.append(entry)
        elif entry:
            if short := _SHORT_NETWORK.fullmatch(entry):
                entry = short[1] + ".0" * (3 - short[1].count(".")) + short[2]
            # Other programs share the list, so an entry that means nothing here is no error.
            with suppress(ValueError):
                self._patterns.append(pattern := HostPattern.parse(entry.lstrip(".")))
                if isinstance(pattern.host, str):
                    self._patterns.append(HostPattern(f"*.{pattern.host}", pattern.port))


class ProxyChoice:
    """The proxies that were configured when it was made."""

    def __init__(self, settings: Settings) -> None:
        self._proxies = {"all": settings.proxy.get_secret_value()} if settings.proxy else urllib.request.getproxies()
        self._exceptions = ProxyExceptions(_configured_exceptions() if self._proxies else ())

    def for_host(self, host: str, port: int, is_plain_http: bool) -> str | None:
        """The proxy's URL, or None to connect directly."""
        proxy = self._proxies.get("http" if is_plain_http else "https") or self._proxies.get("all")
        if not proxy or is_loopback(host) or self._exceptions.covers(host, port):
            return None
        # GNOME writes socks:// for SOCKS5.
        return re.sub("^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"


def _configured_exceptions() -> list[str]:
    """urllib's own check knows no networks or wildcards in `no_proxy`, and may block on a name server."""
    if environment := urllib.request.getproxies_environment():
        return re.split(r"[\s,;]+", environment.get("no", ""))
    if sys.platform == "darwin":
        import _scproxy  # type: ignore[import-not-found]

        system = _scproxy._get_proxy_settings()
        return [*filter(None, system.get("exceptions", ())), _PLAIN_NAMES if system.get("exclude_simple") else ""]
    if sys.platform == "win32":
        import winreg

        path = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
            return str(winreg.QueryValueEx(key, "ProxyOverride")[0]).split(";")
    return []
