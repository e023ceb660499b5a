"""A tab's console messages and uncaught errors."""

import json
from collections import deque
from collections.abc import Callable

from tabyard.browser.cdp.connection import CdpSession, Json
from tabyard.core.quoting import shorten

_LOG_LENGTH = 200
_LONGEST_PREVIEW = 100
_LONGEST_MESSAGE = 500


class ConsoleMessages:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.messages: deque[str] = deque(maxlen=_LOG_LENGTH)
        self.exceptions: deque[str] = deque(maxlen=1)
        # Since the page came.
        self.has_thrown = False

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Runtime.consoleAPICalled", self._logged)
        cdp.on("Runtime.exceptionThrown", self._thrown)

    def _logged(self, event: Json) -> None:
        self._keep(f"{event['type']}: {' '.join(map(_show, event['args']))}")

    def _thrown(self, event: Json) -> None:
        text = describe_exception(event["exceptionDetails"])
        self.has_thrown = True
        self._keep(f"uncaught: {text}")
        self.exceptions.append(text.partition("\n")[0])

    def _keep(self, message: str) -> None:
        self.messages.append(shorten(self._mask(message), _LONGEST_MESSAGE))


def describe_exception(details: Json) -> str:
    return _show(details["exception"]) if "exception" in details else str(details["text"])


def _show(remote: Json) -> str:
    if "value" in remote:
        return remote["value"] if isinstance(remote["value"], str) else json.dumps(remote["value"])
    if (preview := remote.get("preview")) and remote.get("subtype") in (None, "array"):
        is_array = remote.get("subtype") == "array"
        items = ", ".join(
            ("" if is_array else f"{item['name']}: ") + _uncut(item.get("value", "…")) for item in preview["properties"]
        )
        return f"[{items}]" if is_array else f"{{{items}}}"
    return str(remote.get("description", remote["type"]))


def _uncut(previewed: str) -> str:
    """The browser cuts the middle out of a long text, and the ends of a secret there could not be masked."""
    return "…" if len(previewed) >= _LONGEST_PREVIEW and "…" in previewed else previewed
