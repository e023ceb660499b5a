"""Proxy credentials, which a gateway signs, and the roster by which a proxy knows which of them still hold.

A proxy has no access to the Kubernetes API. Every gateway therefore tells it which Leases there are.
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

_CREDENTIAL, _ROSTER = "tabyard-proxy", "tabyard-roster"
# A long call, or a person at the console, keeps the Lease but brings no new credential.
_CREDENTIAL_S = 86400
# How long a new Lease may take to appear in a roster.
_UNLISTED_S = 30
# A roster's signature lasts this long. So does its precedence, since a restored etcd counts its versions anew.
_ROSTER_S = 60


class ProxyCredential(NamedTuple):
    caller: str
    # The Lease's name, its `tenancy`, and its resource version when this was signed.
    lease: str
    tenancy: str
    version: int
    issued: float


def key_of(settings: Settings) -> str:
    if not settings.proxy_key:
        raise InvalidSettings("the gateway and the proxy must share a key. Set TABYARD_PROXY_KEY, as the chart does.")
    return settings.proxy_key.get_secret_value()


def tenancy(lease: "Lease") -> str:
    """Names a Lease together with its present pod, so that a pod which has lost the session loses its credential."""
    return hashlib.sha256(f"{lease.uid} {lease.pod}".encode()).hexdigest()[:16]


def sign_credential(key: str, caller: str, lease: "Lease") -> str:
    now = time.time()
    claims = {"sub": caller, "sid": lease.name, "tenancy": tenancy(lease), "version": lease.version, "issued": now}
    return jwt.encode(claims | {"aud": _CREDENTIAL, "exp": int(now + max(lease.lasts, _CREDENTIAL_S))}, key, "HS256")


def read_credential(key: str, token: bytes) -> ProxyCredential | None:
    names = ["sub", "sid", "tenancy", "version", "issued"]
    with suppress(jwt.PyJWTError):
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", *names]}, audience=_CREDENTIAL)
        return ProxyCredential(*(claims[name] for name in names))
    return None


def sign_roster(key: str, version: int, tenancies: frozenset[str]) -> tuple[str, bytes]:
    """The token, and the body that it vouches for. They hold every Lease that existed at this resource version."""
    body = json.dumps(list(tenancies)).encode()
    claims = {"version": version, "size": len(body), "digest": hashlib.sha256(body).hexdigest()}
    return jwt.encode(claims | {"aud": _ROSTER, "exp": int(time.time() + _ROSTER_S)}, key, "HS256"), body


class RosterHead(NamedTuple):
    version: int
    size: int
    digest: str


def read_roster_head(key: str, token: bytes) -> RosterHead | None:
    with suppress(jwt.PyJWTError):
        claims = jwt.decode(token, key, ["HS256"], {"require": ["exp", *RosterHead._fields]}, audience=_ROSTER)
        return RosterHead(*(claims[name] for name in RosterHead._fields))
    return None


class Roster:
    """The latest that a proxy has been told of the Leases."""

    def __init__(self) -> None:
        self._version, self._told = 0, float("-inf")
        self._tenancies: frozenset[str] = frozenset()

    def update(self, head: RosterHead, body: bytes) -> None:
        """Raises `ValueError` for a body that was not signed. A roster from a gateway that lags is ignored."""
        if hashlib.sha256(body).hexdigest() != head.digest:
            raise ValueError("not the roster that was signed")
        if head.version >= self._version or time.monotonic() > self._told + _ROSTER_S:
            self._version, self._told, self._tenancies = head.version, time.monotonic(), frozenset(json.loads(body))

    def admits(self, credential: ProxyCredential) -> bool:
        is_too_new = credential.version > self._version and time.time() < credential.issued + _UNLISTED_S
        return is_too_new or credential.tenancy in self._tenancies
