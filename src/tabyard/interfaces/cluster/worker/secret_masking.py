"""Masking, in a worker, of secrets that only the gateway has.

Text must be masked before it is cut or searched. So the worker first shows it to the gateway, which names the secrets
that are in it. The worker learns nothing that the text had not told it already.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from tabyard.core.redaction.redactor import Redactor
from tabyard.errors import TabyardError

# In characters. The pieces overlap by more than the longest secret.
_PIECE, _OVERLAP = 4_000_000, 100_000
_MAX_PENDING_CHARS = 16_000_000
_MAX_SCANNED_HASHES = 100_000


class GatewaySecretMasker(Redactor):
    """A redactor that learns its secrets from the gateway, as pages show them."""

    def __init__(self, ask: Callable[[str], Awaitable[list[str]]]) -> None:
        """`ask` gives the secrets in a text, as they are spelled there."""
        super().__init__()
        # Whether the gateway has any secret.
        self.is_on = False
        # Secrets that were found only after text with them had been used, in the order of their finding.
        self.found_late: list[str] = []
        self._ask = ask
        self._learned: dict[str, Redactor] = {}
        self._scanned: set[int] = set()
        self._pending: dict[str, None] = {}
        self._pending_chars = 0
        self._scanning = asyncio.Lock()

    def __bool__(self) -> bool:
        return self.is_on or super().__bool__()

    @property
    def has_secrets(self) -> bool:
        return self.is_on or super().has_secrets

    @property
    def version(self) -> int:
        return super().version + len(self._learned)

    async def prepare(self, text: str) -> None:
        if self.is_on and hash(text) not in self._scanned:
            # Between calls there is no gateway to ask. `scan_pending` then sees the text before the next reply.
            with suppress(TabyardError):
                await self._learn_from(text)
                self._mark_scanned(text)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        known = [*super().spans(text), *(span for each in self._learned.values() for span in each.spans(text))]
        if self.is_on and hash(text) not in self._scanned and self._pending_chars <= _MAX_PENDING_CHARS:
            rest = _without(text, known)
            if rest not in self._pending:
                self._pending[rest] = None
                self._pending_chars += len(rest) + 1
        return iter(known)

    async def scan_pending(self) -> bool:
        """Scans the text that was masked without `prepare`. Returns whether what was made from it is safe to show."""
        async with self._scanning:
            texts, size = list(self._pending), self._pending_chars
            if not texts:
                return True
            found = await self._learn_from("\0".join(texts))
            for text in texts:
                del self._pending[text]
                if not found:
                    self._mark_scanned(text)
            self._pending_chars -= size
            # Past the bound, text was not kept, and may have had anything in it.
            self.found_late += found if size <= _MAX_PENDING_CHARS else [*found, "\0"]
            return not found and size <= _MAX_PENDING_CHARS

    async def _learn_from(self, text: str) -> list[str]:
        found = []
        for start in range(0, len(text), _PIECE):
            found += await self._ask(text[start : start + _PIECE + _OVERLAP])
        for spelling in found:
            if spelling not in self._learned:
                redactor = self._learned[spelling] = Redactor()
                redactor.remember(spelling)
                # A page script's answer is scanned as JSON, and masked once it is parsed.
                with suppress(ValueError):
                    redactor.remember(json.loads(f'"{spelling}"'))
        return found

    def _mark_scanned(self, text: str) -> None:
        if len(self._scanned) >= _MAX_SCANNED_HASHES:
            self._scanned.clear()
        self._scanned.add(hash(text))


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, end = [], 0
    for start, stop in sorted(spans):
        pieces.append(text[end:start])
        end = max(end, stop)
    return "\0".join([*pieces, text[end:]])
