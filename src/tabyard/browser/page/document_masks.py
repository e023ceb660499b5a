"""Tells a document which of its own texts are secrets, so that its script matches and cuts only masked text.

The secrets cannot be sent to a document, which may be any site's. So with each result that depends on its text, the
script hands over the texts that have not been searched yet, as they were at that moment. If they have a new secret, the
result is thrown away, and the call is made again with that spelling of it. A document learns only what it holds.
"""

from collections.abc import Callable
from typing import NamedTuple

from tabyard.core.redaction.redactor import Redactor


class SentMasks(NamedTuple):
    """What goes with each call of the injected script. secret_search.js takes it."""

    # Those of the secrets, and those of the passwords that the agent typed.
    spellings: tuple[list[str], list[str]]
    # The number of the last batch of texts that was searched, and the redactor's version at that time.
    searched: int
    version: int


class DocumentMasks:
    """The secrets that have been found in one document."""

    def __init__(self, redactor: Callable[[], Redactor]) -> None:
        """The redactor is asked for each time, since a document may be older than its session's caller."""
        self._redactor = redactor
        self._secrets: set[str] = set()
        self._passwords: set[str] = set()
        self._searched = self._version = 0

    def to_send(self) -> SentMasks | None:
        """None if there is no secret, which spares the script all of this."""
        redactor = self._redactor()
        if not redactor.has_secrets:
            return None
        searched = self._searched if redactor.version == self._version else 0
        return SentMasks(self._spellings(), searched, redactor.version)

    async def search(self, sent: SentMasks, batch: int, text: str) -> bool:
        """Searches the texts that came with a result. Returns whether that was made without one of the masks."""
        redactor = self._redactor()
        if text:
            await redactor.prepare(text)
            secrets, passwords = redactor.spellings(text)
            self._secrets |= secrets
            self._passwords |= passwords
        self._searched, self._version = batch, sent.version
        return self._spellings() != sent.spellings

    def _spellings(self) -> tuple[list[str], list[str]]:
        return sorted(self._secrets), sorted(self._passwords)
