"""Asks a person before an action on a host that the operator named."""

from typing import Any

from tabyard import errand
from tabyard.dispatch.registry import Effect, Needs, Tool
from tabyard.errors import Blocked
from tabyard.hosts import HostPattern, place_of
from tabyard.page.tab import Tab
from tabyard.page.targets import is_ref
from tabyard.sessions.session import Session
from tabyard.view.quoting import quote

_ONLY_LOOKING = frozenset({"hover", "scroll", "switch_tab", "back", "forward", "reload", "dismiss_dialog"})


async def approve_write(session: Session | None, tool: Tool, arguments: dict[str, Any]) -> None:
    is_write = (
        tool.effect is Effect.WRITES and tool.needs is Needs.PAGE and arguments.get("action") not in _ONLY_LOOKING
    )
    if not is_write or not session or not session.tabs or not session.settings.approve_writes:
        return
    tab, rules = session.current, [HostPattern.parse(pattern) for pattern in session.settings.approve_writes]

    def named_places() -> set[tuple[int, str]]:
        """A selector reaches into every frame, so any of them counts."""
        origins = [origin for origin in tab.loading.frame_origins.values() if origin.startswith("http")]
        return {(tab.loading.commits, o) for o in origins if any(rule.matches(*place_of(o)) for rule in rules)}

    def refuse_newcomers() -> None:
        if named_places() - approved:
            raise Blocked("a page that needs a person's yes came during the call. Take a snapshot, then call again.")

    if approved := named_places():
        given = {name: value for name, value in arguments.items() if value and name != "session"}
        details = ", ".join(f"{name} {_shown(tab, value)}" for name, value in given.items())
        deed = f"use {tool.name} on {quote(tab.loading.url, 200)}"
        await tab.require_approval(f"{deed}, with {details}", logged=deed)
    errand.current().before_input = refuse_newcomers


def _shown(tab: Tab, value: Any) -> str:
    """A ref means nothing to a person."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_shown(tab, key)}: {quote(str(item), 200)}" for key, item in value.items()) + "}"
    control = tab.refs.shown(int(value[1:])) if is_ref(str(value)) and value[1:].isdecimal() else None
    return f"{control.role} {quote(control.name, 100)}" if control else quote(str(value), 500)
