"""The latest uncaught errors of a session's pages, for a flow that must fail on one."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import shorten

_MAX_ERRORS = 20
_MAX_LENGTH = 300


class _UncaughtError(NamedTuple):
    time: float
    # The DevTools session, and its number for the error.
    key: tuple[str | None, int]
    first_line: str


class UncaughtErrors:
    """Exceptions and unhandled rejections, from every tab and frame. They outlast a tab that closes."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._errors: deque[_UncaughtError] = deque(maxlen=_MAX_ERRORS)

    def watch(self, cdp: CdpSession) -> None:
        cdp.on("Runtime.exceptionThrown", lambda event: self._thrown(cdp, event["exceptionDetails"]))
        cdp.on("Runtime.exceptionRevoked", lambda event: self._revoked((cdp.id, event["exceptionId"])))

    def take_over(self, old: "UncaughtErrors") -> None:
        self._errors.extend(old._errors)

    def since(self, moment: float) -> list[str]:
        """The first line of each error from a monotonic time on."""
        return [error.first_line for error in self._errors if error.time >= moment]

    def _thrown(self, cdp: CdpSession, details: Json) -> None:
        thrown = details.get("exception", {})
        text = str(thrown.get("description") or thrown.get("value") or details["text"])
        first_line = shorten(self._mask(text).partition("\n")[0], _MAX_LENGTH)
        self._errors.append(_UncaughtError(time.monotonic(), (cdp.id, details.get("exceptionId", 0)), first_line))

    def _revoked(self, key: tuple[str | None, int]) -> None:
        """A rejected promise got its handler after all."""
        self._errors = deque((error for error in self._errors if error.key != key), _MAX_ERRORS)
