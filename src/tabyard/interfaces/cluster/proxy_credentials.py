"""Proxy credentials, which a gateway signs for each session, and the roster, which says which are still valid.

A proxy has no access to the Kubernetes API. So every gateway sends it the roster: a signed list of the current Leases.
"""

import hashlib
import json
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import jwt

from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings

if TYPE_CHECKING:
    from tabyard.interfaces.cluster.gateway.kubernetes_api import Lease

_CREDENTIAL_AUDIENCE, _ROSTER_AUDIENCE = "tabyard-proxy", "tabyard-roster"
# A long call, or a person at the console, keeps the Lease but brings no new credential.
_CREDENTIAL_S = 86400
# How long a new Lease may take to appear in a roster.
_UNLISTED_S = 30
# A roster's signature lasts this long. So does its precedence, since a restored etcd counts its versions anew.
_ROSTER_S = 60


class ProxyCredential(NamedTuple):
    caller: str
    # The Lease's name, its `lease_fingerprint`, and its resource version when this was signed.
    lease: str
    fingerprint: str
    version: int
    issued: float


def key_of(settings: Settings) -> str:
    if not settings.proxy_key:
        raise InvalidSettings("the gateway and the proxy must share a key. Set TABYARD_PROXY_KEY, as the chart does.")
    return settings.proxy_key.get_secret_value()


def lease_fingerprint(lease: "Lease") -> str:
    """Identifies a Lease together with its current pod, so that a pod which loses the session loses its credential."""
    return hashlib.sha256(f"{lease.uid} {lease.pod}".encode()).hexdigest()[:16]


def sign_credential(key: str, caller: str, lease: "Lease") -> str:
    now = time.time()
    expires = int(now + max(lease.duration, _CREDENTIAL_S))
    claims = {"sub": caller, "sid": lease.name, "tenancy": lease_fingerprint(lease), "version": lease.version}
    return jwt.encode(claims | {"issued": now, "aud": _CREDENTIAL_AUDIENCE, "exp": expires}, key, "HS256")


def read_credential(key: str, token: bytes) -> ProxyCredential | None:
    names = ["sub", "sid", "tenancy", "version", "issued"]
    with suppress(jwt.PyJWTError):
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", *names]}, audience=_CREDENTIAL_AUDIENCE)
        return ProxyCredential(*(claims[name] for name in names))
    return None


def sign_roster(key: str, version: int, fingerprints: frozenset[str]) -> tuple[str, bytes]:
    """A roster's token, and the body that it signs, which lists every Lease that existed at this resource version."""
    body = json.dumps(list(fingerprints)).encode()
    claims = {"version": version, "size": len(body), "digest": hashlib.sha256(body).hexdigest()}
    return jwt.encode(claims | {"aud": _ROSTER_AUDIENCE, "exp": int(time.time() + _ROSTER_S)}, key, "HS256"), body


class RosterHead(NamedTuple):
    version: int
    size: int
    digest: str


def read_roster_head(key: str, token: bytes) -> RosterHead | None:
    with suppress(jwt.PyJWTError):
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", *RosterHead._fields]}, audience=_ROSTER_AUDIENCE)
        return RosterHead(*(claims[name] for name in RosterHead._fields))
    return None


class Roster:
    """The latest roster that a proxy has received."""

    def __init__(self) -> None:
        self._version = 0
        self._received_at = float("-inf")
        self._fingerprints: frozenset[str] = frozenset()

    def update(self, head: RosterHead, body: bytes) -> None:
        """Takes a new roster, unless its gateway lags. Raises `ValueError` for a body that was not signed."""
        if hashlib.sha256(body).hexdigest() != head.digest:
            raise ValueError("not the roster that was signed")
        if head.version >= self._version or time.monotonic() > self._received_at + _ROSTER_S:
            self._version = head.version
            self._received_at = time.monotonic()
            self._fingerprints = frozenset(json.loads(body))

    def admits(self, credential: ProxyCredential) -> bool:
        is_too_new = credential.version > self._version and time.time() < credential.issued + _UNLISTED_S
        return is_too_new or credential.fingerprint in self._fingerprints
