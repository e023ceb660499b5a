"""Tracker blocklists: parses hosts files and the plain host rules of Adblock lists, and stores the result."""

import re
from functools import lru_cache
from pathlib import Path

from tabyard.core.decoding import decode_text
from tabyard.core.host_patterns import address_in, is_localhost
from tabyard.core.storage.private_files import write_atomically
from tabyard.errors import StorageFailed

_HEADER = "# tabyard blocklist, version 1"
_HOST = r"(?:[a-z0-9_-]+\.)+[a-z][a-z0-9-]+"
# Any other option narrows a rule to some requests, which a proxy cannot tell apart.
_RULE = re.compile(rf"^(@@)?\|\|({_HOST})\^(?:\$(?:third-party|3p|all|important)(?:,(?:third-party|3p|important))*)?$")
_NAME = re.compile(_HOST)


def parse_hosts(text: str) -> set[str]:
    lines = [line.strip().lower() for line in text.splitlines()]
    # In an Adblock list, a bare word is part of a URL.
    if any(line.startswith(("[adblock", "||")) for line in lines):
        rules = list(filter(None, map(_RULE.match, lines)))
        return {rule[2] for rule in rules if not rule[1]} - {rule[2] for rule in rules if rule[1]}
    found: set[str] = set()
    for words in (line.partition("#")[0].split() for line in lines):
        address = address_in(words[0]) if words else None
        is_sinkhole = address and (address.is_loopback or address.is_unspecified)
        if is_sinkhole or len(words) == 1:
            found.update(filter(_NAME.fullmatch, words[1:] if is_sinkhole else words))
    return {host for host in found if not is_localhost(host) and not host.endswith(".localdomain")}


def save(path: Path, hosts: set[str]) -> None:
    try:
        write_atomically(path, "\n".join([_HEADER, *sorted(hosts), ""]).encode())
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror}. Make room or change --data-dir.") from None


def load(path: Path) -> frozenset[str]:
    try:
        return _read(path, path.stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()
    except OSError as error:
        raise StorageFailed(f"cannot read {path}: {error.strerror}. Check its permissions.") from None


@lru_cache(maxsize=1)
def _read(path: Path, _changed_at: int) -> frozenset[str]:
    header, _, hosts = decode_text(path.read_bytes(), errors="replace").partition("\n")
    if header.removesuffix("\r") != _HEADER:
        raise StorageFailed(f"{path} is damaged, or from a newer Tabyard. Run `tabyard blocklist update`.")
    return frozenset(hosts.split())
