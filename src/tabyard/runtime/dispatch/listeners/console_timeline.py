"""Puts each call and its steps on the console's timeline, with their arguments, targets and approvals."""

from typing import Any
from weakref import WeakKeyDictionary

from tabyard.browser.page.element_names_for_approval import name_in
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.selector_syntax import is_ref
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.core.call_context import CallContext
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import MASK
from tabyard.core.untrusted_text import quote, readable
from tabyard.runtime.dispatch.listeners.audit_log import bounded, loggable
from tabyard.runtime.dispatch.pipeline import CallListener, DispatchedCall
from tabyard.runtime.dispatch.stages.masking import clean_reply
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Trait
from tabyard.runtime.monitor.session_monitor import MonitoredSession, SessionMonitor
from tabyard.runtime.monitor.timeline import TimelineEntry
from tabyard.runtime.sessions.manager import SessionManager


class TimelineListener(CallListener):
    """Tells the session monitor of each call. It does nothing while the console is off."""

    def __init__(self, monitor: SessionMonitor, sessions: SessionManager) -> None:
        self._monitor = monitor
        self._sessions = sessions
        self._entries: WeakKeyDictionary[CallContext, tuple[MonitoredSession, TimelineEntry]] = WeakKeyDictionary()

    def call_admitted(self, call: DispatchedCall) -> None:
        if not self._monitor.is_enabled:
            return
        context = call.context
        context.approvals.ask = self._monitor.approval_asker(call.caller, call.session, context.approvals.ask)
        if context.needs_lock:
            arguments = _row_of(call)["arguments"]
            self._entries[context] = self._monitor.begin_call(call.caller, call.session, call.name, arguments)

    def session_locked(self, call: DispatchedCall) -> None:
        if self._monitor.is_enabled:
            _note_targets(self._sessions.current_tab(call.caller, call.session), call)

    def call_ended(self, call: DispatchedCall, facts: dict[str, Any]) -> None:
        context, log = call.context, call.context.log
        if shown := self._entries.get(context):
            watched, entry = shown
            self._monitor.end_call(
                watched,
                entry,
                may_have_changed=call.tool.effect is not Effect.READS or Trait.WAITS in call.traits,
                **_row_of(call),
                **call.account.redactor.redact_record(
                    {"url": log.url or "", "blocked": log.blocked, "label": log.label}
                ),
                **{name: facts[name] for name in ("outcome", "ms", "tokens")},
                reply=readable(clean_reply(call, has_failed=facts["outcome"] != "ok")),
            )
        elif not context.options.is_aside and (shown := self._entries.get(context.root)):
            self._monitor.add_step(*shown, _row_of(call) | {"tool": call.name, "outcome": facts["outcome"]})

    async def until_stored(self, call: DispatchedCall) -> None:
        if call.context in self._entries:
            await self._monitor.wait_until_saved(call.caller)


def _row_of(call: DispatchedCall) -> Json:
    """A call as the timeline shows it: masked as in the audit log, and without the arguments that say nothing."""
    context, redactor = call.context, call.account.redactor
    defaults = {parameter.name: parameter.default for parameter in call.tool.parameters}
    telling = {
        name: value
        for name, value in call.given.items()
        if name != "session" and value not in (None, {}) and value != defaults.get(name)
    }
    arguments = loggable(call.name, telling, context.log, redactor)
    if call.tool.needs is Needs.STEPS:
        # Its words may hold a password, and its steps say what was done.
        arguments = {name: value for name, value in arguments.items() if value != MASK}
    approvals = [{"of": action, "given": is_given} for action, is_given in context.approvals.history]
    return {
        "arguments": arguments,
        "targets": bounded(list(context.log.targets.values()), redactor),
        "approvals": bounded(approvals, redactor),
    }


def _note_targets(tab: Tab | None, call: DispatchedCall) -> None:
    """Has the call's elements named as it finds them. The page is not asked for anything."""
    names = call.context.log.targets
    elements: Elements | None = None

    def note(selector: str, control: Control, page: PageSnapshot | None) -> None:
        nonlocal elements
        # The fields of a form share one snapshot.
        if page and (not elements or elements.page is not page):
            elements = Elements(page)
        if elements and (element := elements.by_key(control.key)):
            names[selector] = name_in(elements, element).logged
        else:
            names[selector] = f"{control.role} {quote(control.name, 100)}"

    def on_target(selector: str, target: Target) -> None:
        if selector not in names or not is_ref(selector):
            note(selector, target.control, target.tab.action.snapshot or target.tab.agent_view.snapshot)

    call.context.on_target = on_target
    # A ref is named at once, as the agent saw it, since its element may be gone.
    selector = call.arguments.get("selector", "")
    if tab and is_ref(selector) and (control := tab.refs.shown(int(selector.strip()[1:]))):
        note(selector, control, tab.agent_view.snapshot)
