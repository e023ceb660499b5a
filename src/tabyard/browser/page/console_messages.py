"""A tab's console messages and uncaught errors."""

import json
from collections import deque
from collections.abc import Callable

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import shorten

_MAX_MESSAGES = 200
_MAX_ERRORS = 20
_MAX_PREVIEW_LENGTH = 100
_MAX_MESSAGE_LENGTH = 500


class ConsoleMessages:
    """The latest messages of a tab, with secrets masked."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.messages: deque[str] = deque(maxlen=_MAX_MESSAGES)
        self.exceptions: deque[str] = deque(maxlen=1)
        # The first line of each uncaught error that no reply has named yet, and of those that one has.
        self._untold: dict[str, None] = {}
        self._told: deque[str] = deque(maxlen=_MAX_ERRORS)
        # Whether a script has thrown since the current document was loaded.
        self.has_thrown = False

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Runtime.consoleAPICalled", self._logged)
        cdp.on("Runtime.exceptionThrown", self._thrown)

    def take_untold_errors(self, with_repeats: bool) -> list[str]:
        """The uncaught errors since the last time, oldest first. Without `with_repeats`, only those that are new."""
        errors = [error for error in self._untold if with_repeats or error not in self._told]
        self._untold.clear()
        self._told.extend(error for error in errors if error not in self._told)
        return errors

    def _logged(self, event: Json) -> None:
        self._keep(f"{event['type']}: {' '.join(map(_format_remote_object, event['args']))}")

    def _thrown(self, event: Json) -> None:
        text = describe_exception(event["exceptionDetails"])
        self.has_thrown = True
        self._keep(f"uncaught: {text}")
        first_line = shorten(self._mask(text).partition("\n")[0], _MAX_MESSAGE_LENGTH)
        self.exceptions.append(first_line)
        if len(self._untold) < _MAX_ERRORS:
            self._untold[first_line] = None

    def _keep(self, message: str) -> None:
        self.messages.append(shorten(self._mask(message), _MAX_MESSAGE_LENGTH))


def describe_exception(details: Json) -> str:
    return _format_remote_object(details["exception"]) if "exception" in details else str(details["text"])


def _format_remote_object(remote: Json) -> str:
    if "value" in remote:
        return remote["value"] if isinstance(remote["value"], str) else json.dumps(remote["value"])
    if (preview := remote.get("preview")) and remote.get("subtype") in (None, "array"):
        is_array = remote.get("subtype") == "array"
        items = ", ".join(
            ("" if is_array else f"{item['name']}: ") + _unless_abbreviated(item.get("value", "…"))
            for item in preview["properties"]
        )
        return f"[{items}]" if is_array else f"{{{items}}}"
    return str(remote.get("description", remote["type"]))


def _unless_abbreviated(previewed: str) -> str:
    """Drops a preview whose middle the browser has cut out, since the ends of a secret in it could not be masked."""
    return "…" if len(previewed) >= _MAX_PREVIEW_LENGTH and "…" in previewed else previewed
