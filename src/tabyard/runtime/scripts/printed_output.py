"""Collects what a script prints, within a limit."""

MAX_CHARS = 1_000_000
_SHOWN_CHARS = 10_000


class PrintedOutput:
    """The text that has been printed since it was last taken. Past the limit it is only counted."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0

    def add(self, text: str) -> None:
        if (room := MAX_CHARS - self._length) > 0:
            self._pieces.append(text[:room])
        self._length += len(text)

    def has(self, text: str) -> bool:
        """Whether this was printed, in output that is short enough to be shown whole."""
        return self._length <= _SHOWN_CHARS and text in "".join(self._pieces)

    def take(self) -> tuple[str, int]:
        """The text, and how many characters after it were dropped."""
        text, dropped = "".join(self._pieces), max(self._length - MAX_CHARS, 0)
        self._pieces, self._length = [], 0
        return text, dropped
