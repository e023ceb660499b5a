"""Which browser a task runs in."""

from typing import NamedTuple

from tabyard.errand import LOCAL_CALLER
from tabyard.hosts import origin_of
from tabyard.page.tab import Tab
from tabyard.sessions.manager import Sessions
from tabyard.tasks.bridges import Bridges
from tabyard.tasks.task import Where

# That of the console's runner, which is a frame with no origin and no network.
CONSOLE_ORIGIN = "null"


class Place(NamedTuple):
    kind: Where
    # For a bridge.
    origin: str = ""


def tabs_on(sessions: Sessions, caller: str, name: str, origin: str | None) -> list[Tab]:
    """The current tab first. With no origin, that alone."""
    if not (session := sessions.find(caller, name)) or not session.tabs:
        return []
    if origin is None:
        return [session.current]
    return [tab for tab in (session.current, *session.tabs) if origin_of(tab.loading.url) == origin]


def place_for(
    sessions: Sessions, bridges: Bridges, caller: str, name: str, where: Where, origin: str | None
) -> Place | None:
    """The session's tab, else a page with the bridge, else a blank page. A person's tabs are known only once joined."""
    parked = sessions.parked.get((caller, name))
    has_parked_tab = parked and any(origin in (None, origin_of(tab["url"])) for tab in parked.state["tabs"])
    has_tab = has_parked_tab or tabs_on(sessions, caller, name, origin)
    bridged = [each for each in bridges.origins(caller) if origin in (None, each)]
    may_join = sessions.uses_persons_browser and caller == LOCAL_CALLER and not sessions.is_joined(caller, name)
    candidates = [
        *[Place("tab")] * bool(has_tab),
        *(Place("bridge", each) for each in bridged),
        *[Place("tab")] * may_join,
        *[Place("blank")] * (origin is None and (where == "blank" or not sessions.uses_persons_browser)),
    ]
    return next((place for place in candidates if where in ("auto", place.kind)), None)
