"""The protocol of the background process. One connection carries one command, as lines of JSON.

    client: challenge            server: proof, challenge, version
    client: proof, request       server: seconds that the call may take, then the reply

Both sides prove that they know the token without sending it, the server first: whoever took over the port of a dead
process learns nothing. The greeting and `stop` must stay as they are, so that any version can stop any other.
"""

import hmac
import json
import os
import sys
from typing import Any, TypedDict

Message = dict[str, Any]

# Besides TABYARD_*: what settings are read from, and what finds and shows the browser.
_VARIABLES = (
    "MAX_SESSIONS",
    "RATE_LIMIT_RPS",
    "PRIVACY_MODE",
    "KITESURF_WORKER_URL",
    "BROWSER_MCP_TOKEN",
    "CLOUDFLARE_ACCOUNT_ID",
    "CLOUDFLARE_API_TOKEN",
    "BROWSERBASE_API_KEY",
    "BROWSERBASE_PROJECT_ID",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "PATH",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
)


class CommandRequest(TypedDict):
    argv: list[str]
    directory: str
    variables: dict[str, str]


def forwarded_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("TABYARD_") or name in _VARIABLES}


def encode(**message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def decode(line: bytes) -> Message:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise ConnectionError("the other side hung up, or is not Tabyard")
    return message


def new_secret() -> str:
    return os.urandom(24).hex()


def proof(token: str, side: str, challenge: object) -> str:
    return hmac.digest(token.encode(), f"{side} {challenge!a}".encode(), "sha256").hex()


def is_proven(message: Message, token: str, side: str, challenge: str) -> bool:
    return hmac.compare_digest(ascii(message.get("proof")), ascii(proof(token, side, challenge)))


def installed_version() -> str:
    """Tabyard's version, found without importlib.metadata, whose import alone takes longer than a click."""
    for folder in sys.path:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError:
            continue
        for name in names:
            if name.startswith("tabyard-") and name.endswith(".dist-info"):
                return name.removeprefix("tabyard-").removesuffix(".dist-info")
    return "unknown"
