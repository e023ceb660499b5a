"""The driver's way into Tabyard: tool calls in one session, whose messages name the toolset's tools."""

from typing import Any

from tabyard.core import hints
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.interfaces.python_api import Tabyard, call_tool, dispatcher_of
from tabyard.results import Result
from tabyard.runtime.dispatch.tool_registry import Arguments
from tabyard.runtime.sessions.session import Session

_TOOLSET_HINTS = {
    hints.OPEN_PAGE: "navigate",
    hints.CLOSE_PAGE: "close_tab",
    hints.CLOSE_ALL: "close_tab on each tab",
    hints.CLOSE_WITH_ALL: "close_tab on each tab",
    hints.SNAPSHOT: "read_page",
    hints.A_SNAPSHOT: "read_page",
    hints.TAKE_SNAPSHOT: "Use read_page",
    hints.TAKE_NEW_SNAPSHOT: "Use read_page",
    hints.SEARCH_SNAPSHOT: "Use find",
    hints.GET_TEXT: "get_page_text",
    hints.EXTRACT_TABLE: "read_page",
    hints.WAIT_FOR: "wait",
    hints.TYPE_TEXT: "type",
    hints.GO_BACK: 'navigate "back"',
    hints.UPLOAD: "file_upload on the element that opened it",
    hints.SWITCH_TAB: "switch_tab",
    hints.PRESS_OR_DRAG: "key or left_click_drag",
    hints.ANSWER_DIALOG: "key: Enter accepts and Escape dismisses (type a prompt's answer first)",
}


class SessionCalls:
    """One session of a `Tabyard`. Everything that the driver does to it passes the dispatcher."""

    def __init__(self, yard: Tabyard, name: str) -> None:
        self._yard = yard
        self._name = name
        self._sessions = dispatcher_of(yard).sessions
        self.settings = dispatcher_of(yard).settings

    @property
    def live(self) -> Session | None:
        """The session, to be looked at and not acted on. None if it has not started, is parked or has ended."""
        return self._sessions.find(LOCAL_CALLER, self._name)

    @property
    def is_parked(self) -> bool:
        return (LOCAL_CALLER, self._name) in self._sessions.parked

    async def call(self, tool: str, arguments: Arguments, **private: Any) -> Result:
        with hints.reworded(_TOOLSET_HINTS):
            return await call_tool(self._yard, tool, arguments | {"session": self._name}, **private)
