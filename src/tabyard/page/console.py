"""A tab's console messages and uncaught errors."""

from collections import deque

from tabyard.cdp.connection import CdpSession, Json
from tabyard.view.quoting import shorten

_LOG_LENGTH = 200
_LONGEST_MESSAGE = 500


class Console:
    def __init__(self) -> None:
        self.messages: deque[str] = deque(maxlen=_LOG_LENGTH)
        self.exceptions: deque[str] = deque(maxlen=1)

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Runtime.consoleAPICalled", self._logged)
        cdp.on("Runtime.exceptionThrown", self._thrown)

    def _logged(self, event: Json) -> None:
        self.messages.append(shorten(f"{event['type']}: {' '.join(map(_show, event['args']))}", _LONGEST_MESSAGE))

    def _thrown(self, event: Json) -> None:
        text = describe_exception(event["exceptionDetails"])
        self.messages.append(shorten(f"uncaught: {text}", _LONGEST_MESSAGE))
        self.exceptions.append(text.partition("\n")[0])


def describe_exception(details: Json) -> str:
    return _show(details["exception"]) if "exception" in details else str(details["text"])


def _show(remote: Json) -> str:
    if "value" in remote:
        return (
            remote["value"]
            if isinstance(remote["value"], str)
            else str(remote.get("description", remote["value"])).lower().replace("none", "null")
        )
    if (preview := remote.get("preview")) and remote.get("subtype") in (None, "array"):
        is_array = remote.get("subtype") == "array"
        items = ", ".join(
            ("" if is_array else f"{item['name']}: ") + item.get("value", "…") for item in preview["properties"]
        )
        return f"[{items}]" if is_array else f"{{{items}}}"
    return str(remote.get("description", remote["type"]))
