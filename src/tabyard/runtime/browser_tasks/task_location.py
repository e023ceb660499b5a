"""Chooses where a browser task runs: in the session's tab, in a page with the bridge script, or in a blank page."""

from typing import NamedTuple

from tabyard.browser.page.tab import Tab
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.host_patterns import origin_of
from tabyard.runtime.browser_tasks.bridges import BridgeRegistry
from tabyard.runtime.browser_tasks.task import Where
from tabyard.runtime.sessions.manager import SessionManager

# The origin of the console's task runner, a sandboxed frame with no network.
CONSOLE_ORIGIN = "null"


class TaskLocation(NamedTuple):
    kind: Where
    # For a bridge.
    origin: str = ""


def tabs_on_origin(sessions: SessionManager, caller: str, name: str, origin: str | None) -> list[Tab]:
    """The session's tabs on this origin, the current one first. With no origin, only the current tab."""
    if not (session := sessions.find(caller, name)) or not session.tabs:
        return []
    if origin is None:
        return [session.current]
    return [tab for tab in (session.current, *session.tabs) if origin_of(tab.loading.url) == origin]


def choose_location(
    sessions: SessionManager, bridges: BridgeRegistry, caller: str, name: str, where: Where, origin: str | None
) -> TaskLocation | None:
    """The first location that suits `where` and `origin`, or None."""
    parked = sessions.parked.get((caller, name))
    has_parked_tab = parked and any(origin in (None, origin_of(tab["url"])) for tab in parked.state["tabs"])
    candidates = [TaskLocation("tab")] if has_parked_tab or tabs_on_origin(sessions, caller, name, origin) else []
    candidates += [TaskLocation("bridge", each) for each in bridges.origins(caller) if origin in (None, each)]
    if sessions.uses_user_browser and caller == LOCAL_CALLER and not sessions.is_connected(caller, name):
        # The tabs of the user's browser are not known until the session has connected to it.
        candidates.append(TaskLocation("tab"))
    if origin is None and (where == "blank" or not sessions.uses_user_browser):
        candidates.append(TaskLocation("blank"))
    return next((location for location in candidates if where in ("auto", location.kind)), None)
