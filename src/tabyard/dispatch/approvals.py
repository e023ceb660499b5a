"""Asks a person before an action on a host that the operator named."""

from typing import Any

from tabyard import errand
from tabyard.dispatch.registry import Effect, Needs, Tool
from tabyard.errors import Blocked
from tabyard.hosts import HostPattern, place_of
from tabyard.page.tab import Tab
from tabyard.page.targets import is_ref
from tabyard.settings import Settings
from tabyard.view.quoting import quote

_ONLY_LOOKING = frozenset({"hover", "scroll", "switch_tab", "back", "forward", "reload", "dismiss_dialog"})


def is_write(tool: Tool, arguments: dict[str, Any]) -> bool:
    return tool.effect is Effect.WRITES and tool.needs is Needs.PAGE and arguments.get("action") not in _ONLY_LOOKING


def needs_approval(settings: Settings, origin: str) -> bool:
    rules = map(HostPattern.parse, settings.approve_writes)
    return origin.startswith("http") and any(rule.matches(*place_of(origin)) for rule in rules)


async def approve_write(tab: Tab, settings: Settings, tool: Tool, arguments: dict[str, Any]) -> None:
    def named_places() -> set[tuple[int, str]]:
        """A selector reaches into every frame, so any of them counts."""
        origins = tab.loading.frame_origins.values()
        return {(tab.loading.commits, origin) for origin in origins if needs_approval(settings, origin)}

    def refuse_newcomers() -> None:
        if named_places() - approved:
            raise Blocked("a page that needs a person's yes came during the call. Take a snapshot, then call again.")

    if approved := named_places():
        given = {name: value for name, value in arguments.items() if value and name != "session"}
        details = ", ".join(f"{name} {_shown(tab, value)}" for name, value in given.items())
        deed = f"use {tool.name} on {quote(tab.loading.url, 200)}"
        await tab.require_approval(f"{deed}, with {details}", logged=deed)
    errand.current().before_input = refuse_newcomers


def describe(tab: Tab | None, tool: Tool, arguments: dict[str, Any]) -> str:
    """For the person whose browser it is. Nothing that is typed is in it."""
    words = [tool.name.replace("_", " "), arguments.get("action", "").replace("_", " "), arguments.get("url", "")]
    targets = [arguments.get("selector"), *arguments.get("fields", ()), arguments.get("submit_button")]
    return " ".join(filter(None, [*words, ", ".join(_shown(tab, each) for each in targets if each and tab)]))


def _shown(tab: Tab, value: Any) -> str:
    """A ref means nothing to a person."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_shown(tab, key)}: {quote(str(item), 200)}" for key, item in value.items()) + "}"
    control = tab.refs.shown(int(value[1:])) if is_ref(str(value)) and value[1:].isdecimal() else None
    return f"{control.role} {quote(control.name, 100)}" if control else quote(str(value), 500)
