"""An action that `act` has planned, and its translation into a call of a core tool."""

from dataclasses import dataclass
from typing import Any

from tabyard.browser.view.page_model import Control
from tabyard.core.untrusted_text import quote
from tabyard.intent_results import Action

ActionValue = str | list[str]

_INSTRUCTION_FORMATS = {
    "type": "type {value} into {target}",
    "choose": "choose {value} in {target}",
    "press": "press {value} on {target}",
    "scroll": "scroll {value} in {target}",
    "upload": "upload {value} to {target}",
    "drag": "drag {target} to {value}",
    "open": "go to {value}",
    "wait": "wait for {value}",
    "switch_tab": "switch tab {value}",
    "accept_dialog": "accept dialog {value}",
    "close_tab": "close the tab",
    "back": "go back",
    "forward": "go forward",
}


@dataclass(frozen=True)
class PlannedAction:
    """One action on at most one element. `value` still has its variables as `{{name}}`."""

    verb: str
    ref: str = ""
    control: Control | None = None
    value: ActionValue = ""
    source: str = "rules"
    # The options that `value` lists, if the select turns out to have none of that whole name.
    listed_options: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        control = self.control
        return f"{self.ref} {control.role} {quote(control.name, 80)}".removesuffix(' ""') if control else self.ref

    @property
    def text(self) -> str:
        """The action as an instruction that `act` accepts."""
        values = self.value if isinstance(self.value, list) else [self.value]
        is_unquoted = self.verb == "drag" or (self.verb == "accept_dialog" and not self.value)
        value = ", ".join(values if is_unquoted else map(string_literal, values))
        template = _INSTRUCTION_FORMATS.get(self.verb, self.verb.replace("_", " ") + " {target}")
        if not self.target:
            template = template.replace(" on {target}", "").replace(" in {target}", "").replace(" to {target}", "")
        return template.format(value=value, target=self.target).strip()

    def as_action(self) -> Action:
        role, name = (self.control.role, self.control.name) if self.control else ("", "")
        return Action(
            text=self.text, verb=self.verb, ref=self.ref, role=role, name=name, value=self.value, source=self.source
        )


def string_literal(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def as_tool_call(verb: str, selector: str, value: ActionValue | bool) -> tuple[str, dict[str, Any]]:
    """The name and the arguments of the core tool that carries out a verb."""
    match verb:
        case "open":
            return "open_page", {"url": value}
        case "close_tab":
            return "close_page", {}
        case "click":
            return "click", {"selector": selector}
        case "type":
            return "type_text", {"selector": selector, "text": value}
        case "choose" | "fill":
            return "fill_form", {"fields": {selector: value}}
        case "tick" | "untick":
            return "fill_form", {"fields": {selector: verb == "tick"}}
        case "wait":
            return "wait_for", {"selector": selector or value, "condition": "visible" if selector else "text"}
    return "interact", {"action": verb, "selector": selector, "value": value}
