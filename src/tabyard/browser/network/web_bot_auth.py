"""Web Bot Auth: Ed25519 signatures on requests (RFC 9421), and the signed directory that holds the key."""

import base64
import hashlib
import json
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from http_message_signatures import HTTPMessageSigner, MappingKeyResolver, algorithms

from tabyard.core.decoding import decode_text
from tabyard.errors import InvalidSettings

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
_LABEL = "sig1"
_REQUEST_LIFETIME = timedelta(minutes=5)
_DIRECTORY_LIFETIME = timedelta(days=1)


@dataclass
class _SignedRequest:
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    method: str = "GET"


@dataclass
class _SignedResponse:
    request: _SignedRequest
    headers: dict[str, str]
    status_code: int = 200


def new_key() -> bytes:
    return Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class Signer:
    """Signs requests with one key. `agent` is the origin that serves the key's directory."""

    def __init__(self, key_file: Path, agent: str, is_legacy: bool = False) -> None:
        key = _load(key_file)
        self._jwk = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_key().public_bytes_raw())}
        # The key's thumbprint (RFC 7638).
        self.key_id = _base64url(hashlib.sha256(json.dumps(self._jwk, separators=(",", ":")).encode()).digest())
        keys = MappingKeyResolver(public_keys={}, private_keys={self.key_id: key})
        self._signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519, key_resolver=keys)
        self._agent, self._is_legacy = agent, is_legacy

    def headers_for(self, url: str) -> dict[str, str]:
        # Only the host is signed, and the rest of a page's URL may be too odd to parse.
        request = _SignedRequest("/".join(url.split("/", 3)[:3]))
        request.headers["Signature-Agent"] = f'"{self._agent}"' if self._is_legacy else f'{_LABEL}="{self._agent}"'
        agent = "signature-agent" if self._is_legacy else f'"signature-agent";key="{_LABEL}"'
        self._sign(request, ("@authority", agent), "web-bot-auth", _REQUEST_LIFETIME)
        return request.headers

    def directory(self) -> tuple[dict[str, str], bytes]:
        """The headers and body of the signed key directory."""
        body = json.dumps({"keys": [self._jwk | {"kid": self.key_id}]}).encode() + b"\n"
        headers = {
            "Content-Type": "application/http-message-signatures-directory+json",
            "Cache-Control": "max-age=3600",
        }
        response = _SignedResponse(_SignedRequest(self._agent + DIRECTORY_PATH), headers)
        self._sign(
            response,
            ('"@authority";req', "content-digest"),
            "http-message-signatures-directory",
            _DIRECTORY_LIFETIME,
            body,
        )
        return response.headers, body

    def _sign(
        self,
        message: _SignedRequest | _SignedResponse,
        covered: tuple[str, ...],
        tag: str,
        lifetime: timedelta,
        body: bytes | None = None,
    ) -> None:
        now = datetime.now(UTC)
        self._signer.sign(
            message,
            key_id=self.key_id,
            created=now,
            expires=now + lifetime,
            nonce=base64.b64encode(secrets.token_bytes(64)).decode(),
            label=_LABEL,
            tag=tag,
            covered_component_ids=covered,
            body=body,
        )


def _load(key_file: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(decode_text(key_file.read_bytes()).encode(), None)
    except OSError as error:
        raise InvalidSettings(
            f"cannot read {key_file}: {error.strerror}. Make one with `tabyard botauth keygen`."
        ) from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InvalidSettings(f"{key_file} is not an unencrypted Ed25519 key in PEM. Use `tabyard botauth keygen`.")
    return key


def _base64url(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
