"""What the console's timeline shows of a call or a step: its arguments, its targets and its approvals."""

from typing import Any

from tabyard.browser.cdp.connection import Json
from tabyard.browser.page.element_names import name_in
from tabyard.browser.page.selectors import Target, is_ref
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.elements import Elements
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.core.call_context import CallContext
from tabyard.core.quoting import quote
from tabyard.core.redaction.redactor import MASK, Redactor
from tabyard.runtime.dispatch.audit_log import bounded, loggable
from tabyard.runtime.tool_registry import Needs, Tool


def row_of(tool: Tool, given: dict[str, Any], errand: CallContext, redactor: Redactor) -> Json:
    """Masked as in the audit log, and without the arguments that say nothing."""
    defaults = {parameter.name: parameter.default for parameter in tool.parameters}
    telling = {
        name: value
        for name, value in given.items()
        if name != "session" and value not in (None, {}) and value != defaults.get(name)
    }
    arguments = loggable(tool.name, telling, errand, redactor)
    if tool.needs is Needs.STEPS:
        # Its words may hold a password, and its steps say what was done.
        arguments = {name: value for name, value in arguments.items() if value != MASK}
    return {
        "arguments": arguments,
        "targets": bounded(list(errand.targets.values()), redactor),
        "approvals": bounded([{"of": deed, "given": is_given} for deed, is_given in errand.approvals], redactor),
    }


def note_targets(tab: Tab | None, arguments: dict[str, Any], errand: CallContext) -> None:
    """Has the call's elements named as it finds them. The page is not asked for anything."""
    elements: Elements | None = None

    def note(selector: str, control: Control, page: PageSnapshot | None) -> None:
        nonlocal elements
        # The fields of a form share one reading.
        if page and (not elements or elements.page is not page):
            elements = Elements(page)
        if elements and (element := elements.of(control.key)):
            errand.targets[selector] = name_in(elements, element).logged
        else:
            errand.targets[selector] = f"{control.role} {quote(control.name, 100)}"

    def on_target(selector: str, target: Target) -> None:
        if selector not in errand.targets or not is_ref(selector):
            note(selector, target.control, target.tab.latest or target.tab.seen)

    errand.on_target = on_target
    # A ref is named at once, as the agent saw it, since its element may be gone.
    selector = arguments.get("selector", "")
    if tab and is_ref(selector) and (control := tab.refs.shown(int(selector.strip()[1:]))):
        note(selector, control, tab.seen)
