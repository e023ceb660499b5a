"""The words by which a message names another tool.

A caller that has the `intent` tools and not `core` cannot call `snapshot` or `open_page`. So a message puts one of
these in its f-string, which picks the words for the running call. Never format one in a module-level constant.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_has_core_tools = ContextVar("has_core_tools", default=True)
_other_words: ContextVar[Mapping["Hint", str]] = ContextVar("other_words")


@dataclass(frozen=True)
class Hint:
    """One phrase, as it is said to a caller with the `core` tools and to one with only the `intent` tools."""

    core: str
    intent: str

    def __str__(self) -> str:
        return _other_words.get({}).get(self) or (self.core if _has_core_tools.get() else self.intent)

    def lower(self) -> str:
        return str(self).lower()

    def capitalize(self) -> str:
        return str(self).capitalize()


OPEN_PAGE = Hint("open_page", "navigate")
CLOSE_PAGE = Hint("close_page", 'act "close the tab"')
CLOSE_ALL = Hint("close_page all=true", 'act "close the tab"')
CLOSE_WITH_ALL = Hint("close_page with all=true", 'act "close the tab"')
SNAPSHOT = Hint("snapshot", "observe")
A_SNAPSHOT = Hint("a snapshot", "observe")
TAKE_SNAPSHOT = Hint("Take a snapshot", "Use observe")
TAKE_NEW_SNAPSHOT = Hint("Take a new snapshot", "Use observe")
SEARCH_SNAPSHOT = Hint("Use snapshot, with find,", "Use observe")
TAKE_SCREENSHOT = Hint("Take a screenshot", "Use observe")
SCREENSHOT_SHOWS_IT = Hint("a screenshot shows it", "use observe")
SCREENSHOT_SHOWS_GRAPHICS = Hint("a screenshot shows graphics", "use observe")
GET_TEXT = Hint("get_text", "extract")
EXTRACT_TABLE = Hint("extract_table", "extract")
WAIT_FOR = Hint("wait_for", 'act "wait for TEXT"')
TYPE_TEXT = Hint("type_text", "act")
GO_BACK = Hint("interact back", 'act "back"')
UPLOAD = Hint("interact upload", 'act "upload"')
SWITCH_TAB = Hint("interact switch_tab", 'act "switch tab"')
PRESS_OR_DRAG = Hint("interact press or drag", 'act "press" or drag')
ANSWER_DIALOG = Hint("interact accept_dialog or dismiss_dialog", 'act "accept dialog" or "dismiss dialog"')


@contextmanager
def for_caller(has_core_tools: bool) -> Iterator[None]:
    token = _has_core_tools.set(has_core_tools)
    try:
        yield
    finally:
        _has_core_tools.reset(token)


@contextmanager
def reworded(words: Mapping[Hint, str]) -> Iterator[None]:
    """For an interface that offers the tools under other names."""
    token = _other_words.set(words)
    try:
        yield
    finally:
        _other_words.reset(token)
