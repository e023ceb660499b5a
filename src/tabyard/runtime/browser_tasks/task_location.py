"""Which browser a task runs in."""

from typing import NamedTuple

from tabyard.browser.page.tab import Tab
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.host_patterns import origin_of
from tabyard.runtime.browser_tasks.bridges import Bridges
from tabyard.runtime.browser_tasks.task import Where
from tabyard.runtime.sessions.manager import SessionManager

# That of the console's runner, which is a frame with no origin and no network.
CONSOLE_ORIGIN = "null"


class TaskLocation(NamedTuple):
    kind: Where
    # For a bridge.
    origin: str = ""


def tabs_on(sessions: SessionManager, caller: str, name: str, origin: str | None) -> list[Tab]:
    """The current tab first. With no origin, that alone."""
    if not (session := sessions.find(caller, name)) or not session.tabs:
        return []
    if origin is None:
        return [session.current]
    return [tab for tab in (session.current, *session.tabs) if origin_of(tab.loading.url) == origin]


def place_for(
    sessions: SessionManager, bridges: Bridges, caller: str, name: str, where: Where, origin: str | None
) -> TaskLocation | None:
    """The session's tab, else a page with the bridge, else a blank page. A person's tabs are known only once joined."""
    parked = sessions.parked.get((caller, name))
    has_parked_tab = parked and any(origin in (None, origin_of(tab["url"])) for tab in parked.state["tabs"])
    has_tab = has_parked_tab or tabs_on(sessions, caller, name, origin)
    bridged = [each for each in bridges.origins(caller) if origin in (None, each)]
    may_join = sessions.uses_persons_browser and caller == LOCAL_CALLER and not sessions.is_joined(caller, name)
    candidates = [
        *[TaskLocation("tab")] * bool(has_tab),
        *(TaskLocation("bridge", each) for each in bridged),
        *[TaskLocation("tab")] * may_join,
        *[TaskLocation("blank")] * (origin is None and (where == "blank" or not sessions.uses_persons_browser)),
    ]
    return next((place for place in candidates if where in ("auto", place.kind)), None)
