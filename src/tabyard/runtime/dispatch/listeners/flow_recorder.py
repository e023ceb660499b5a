"""Records what a session does, as steps that name their elements in words that hold when the page is loaded again."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tabyard.browser.page.loading.settling import writes_since
from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.selector_syntax import is_ref
from tabyard.browser.view.attribution import caused_changes, without_self_updating
from tabyard.browser.view.diff import without_shared
from tabyard.browser.view.element_context import collapse_whitespace
from tabyard.browser.view.page_model import Control, Line, PageSnapshot
from tabyard.browser.view.view_builder import notice_boxes
from tabyard.core import deadline
from tabyard.core.call_context import CallContext
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.errors import OutcomeUnknown, TabyardError
from tabyard.results import Evaluation, Outcome, Result, View
from tabyard.runtime.dispatch.listeners.step_evidence import (
    MAX_TEXT_CHARS,
    entered_values,
    main_request,
    new_texts,
    requests_since,
)
from tabyard.runtime.dispatch.pipeline import CallListener, DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Arguments, Trait
from tabyard.runtime.sessions.manager import SessionManager
from tabyard.runtime.sessions.recording import RecordedAction, RecordedEffects
from tabyard.runtime.sessions.slot import SessionSlot

# How far back the values are looked for that an action may have sent or shown.
_ACTIONS_OF_A_FORM = 30


def recorded_as(
    verb: str, value: str = "", **options: object
) -> Callable[[Arguments, TargetLog], RecordedAction | None]:
    """A tool's `record`, for one that is a single step of a flow.

    `value` names the argument that is the step's value. `options` are the others that it keeps, with their defaults.
    """

    def record(arguments: Arguments, log: TargetLog) -> RecordedAction | None:
        if arguments.get("offset"):
            # Reading on is no further step.
            return None
        kept = {
            name: arguments[name] for name, default in options.items() if arguments[name] and arguments[name] != default
        }
        return RecordedAction(
            verb, log.targets.get(arguments.get("selector", "")), arguments.get(value, ""), options=kept
        )

    return record


@dataclass
class _Before:
    """What the recorder notes before a tool runs."""

    slot: SessionSlot | None
    page: PageSnapshot | None
    # The message of the dialog that is open.
    question: str
    time: float = field(default_factory=time.monotonic)
    log: TargetLog = field(default_factory=TargetLog)


class FlowRecorder(CallListener):
    """Adds each call to its session's recording, from which `save_flow` makes a flow."""

    def __init__(self, sessions: SessionManager) -> None:
        self._sessions = sessions
        self._running: dict[CallContext, _Before] = {}

    def before_tool(self, call: DispatchedCall) -> None:
        if call.context.options.is_aside:
            return
        slot, tab = (
            self._sessions.slot(call.caller, call.session),
            self._sessions.current_tab(call.caller, call.session),
        )
        dialog = tab.dialogs.current if tab else None
        page = (dialog and dialog.page_before) or (tab.agent_view.snapshot if tab else None)
        before = self._running[call.context] = _Before(slot, page, dialog.message if dialog else "")
        if not slot:
            return
        slot.session.shared.target_log = before.log
        # What it waits for may be gone afterwards.
        selector = call.arguments.get("selector", "")
        if (
            Trait.WAITS in call.traits
            and is_ref(selector)
            and (shown := slot.session.shared.refs.shown(int(selector.strip()[1:])))
        ):
            before.log.controls[selector] = shown

    def after_tool(self, call: DispatchedCall, outcome: Result | BaseException) -> None:
        if not (before := self._running.pop(call.context, None)):
            return
        if before.slot:
            before.slot.session.shared.target_log = None
        slot = self._sessions.slot(call.caller, call.session) if isinstance(outcome, Result) else before.slot
        if not slot:
            return
        # Even after a failure the fields stay filled, and the agent goes on from there.
        filled = list(_filled_fields(call, before.log))
        for action in filled:
            slot.recording.add(action)
        if not (last := call.tool.record(call.arguments, before.log)):
            if filled and isinstance(outcome, Outcome):
                # The field may save itself.
                _note_evidence(filled[-1], slot, before, [])
            return
        if isinstance(outcome, Result):
            after = slot.session.current.agent_view.snapshot if slot.session.tabs else None
            added = _note_outcome(last, outcome, before.log.page or before.page, after)
            writes = [request for tab in slot.session.tabs for request in writes_since(tab, before.time)]
            last.effects.was_refused = any(request.has_failed for request in writes)
            if Trait.ACCEPTS_DIALOG in call.traits:
                last.sensitive = kind_of([before.question], str(last.value))
            last = _as_tick(last, call.arguments, before.log, after)
            if isinstance(outcome, Outcome):
                _note_evidence(last, slot, before, added if last.verb != "fill" else [])
            slot.recording.add(last)
        elif deadline.current().sent_input and (
            isinstance(outcome, OutcomeUnknown) or not isinstance(outcome, TabyardError)
        ):
            last.is_outcome_unknown = True
            slot.recording.add(last)


def _filled_fields(call: DispatchedCall, log: TargetLog) -> Iterator[RecordedAction]:
    for selector, kind in log.filled.items():
        # The typed argument is one text, or a value for each selector.
        typed = call.arguments[call.tool.typed_in(call.arguments)[0]]
        verb, value = ("fill", typed[selector]) if isinstance(typed, dict) else ("type", typed)
        yield RecordedAction(verb, log.targets[selector], value, sensitive=kind)


def _note_outcome(
    action: RecordedAction, result: Result, before: PageSnapshot | None, after: PageSnapshot | None
) -> list[Line]:
    """Notes the action's effects, and returns the lines that it brought."""
    added: list[Line] = []
    if isinstance(result, View):
        action.effects = RecordedEffects(url=result.url if result.status else "", download=result.status is None)
    elif isinstance(result, Evaluation):
        action.effects = RecordedEffects(was_true=result.value is True)
    elif isinstance(result, Outcome) and action.verb not in ("scroll", "wait"):
        has_moved = result.navigated or (before is not None and result.url != before.unmasked_url)
        text, is_notice = "", True
        if before and after and not result.dialog:
            if result.changed:
                added = after.lines if has_moved else caused_changes(before, after).added
                added = [line for line in added if not line.is_self_updating]
            text, is_notice = _confirmation(before, after, added)
        text = collapse_whitespace(result.dialog or text)[:MAX_TEXT_CHARS]
        changed = result.changed and bool(before and after and _differs_beyond_fields(before, after))
        action.effects = RecordedEffects(
            result.url if has_moved else "", text, is_notice, changed, bool(result.downloads)
        )
        action.effects.url_before = before.unmasked_url if before else ""
    return added


def _note_evidence(action: RecordedAction, slot: SessionSlot, before: _Before, added: list[Line]) -> None:
    requests = requests_since(slot.session.tabs, before.time)
    if not requests and not added:
        return
    values = entered_values([*list(slot.recording.actions)[-_ACTIONS_OF_A_FORM:], action])
    action.effects.request = main_request(requests, values)
    if page := before.log.page or before.page:
        action.effects.new_texts = new_texts(page, added, values)


def _differs_beyond_fields(before: PageSnapshot, after: PageSnapshot) -> bool:
    """What the fields hold does not count, since the typing before a submission is another step."""
    old, new = without_shared(*without_self_updating(before, after))
    return _gist(old) != _gist(new)


def _gist(lines: list[Line]) -> list[object]:
    parts = (part for line in lines for part in line.all_parts())
    return [(part.role, part.name, part.states) if isinstance(part, Control) else part for part in parts]


def _confirmation(before: PageSnapshot, after: PageSnapshot, added: list[Line]) -> tuple[str, bool]:
    """The new line that best says that the step worked, and whether it is a notice."""
    known = {line.text() for line in before.lines}
    new = [
        line
        for line in added
        if line.text() not in known and 3 < len(collapse_whitespace(line.text())) <= MAX_TEXT_CHARS
    ]
    notices = notice_boxes(new)
    worded = [line for line in new if _words(line).strip()]
    tests: list[Callable[[Line], object]] = [
        lambda line: line.box in notices,
        lambda line: line.box.inside("dialog"),
        lambda line: line.kind == "h1",
    ]
    return next(((_words(line), test is tests[0]) for test in tests for line in worded if test(line)), ("", False))


def _words(line: Line) -> str:
    """The line's text up to its first button, such as a notice's "Dismiss"."""
    ends = [n for n, part in enumerate(line.parts) if getattr(part, "role", "link") not in ("link", "clickable")]
    return Line(line.box, line.kind, line.parts[: ends[0]] if ends else line.parts).text()


def _as_tick(
    action: RecordedAction, arguments: dict[str, Any], log: TargetLog, after: PageSnapshot | None
) -> RecordedAction:
    """Turns a click that set a checkbox into the box's new state, so that a replay cannot flip it back."""
    control = log.controls.get(arguments.get("selector", ""))
    is_plain_click = action.verb == "click" and not action.options
    if not is_plain_click or not control or control.role not in ("checkbox", "switch") or not after:
        return action
    now = next((c for line in after.lines for c in line.controls() if c.key == control.key), None)
    if now is None or ("checked" in now.states) == ("checked" in control.states):
        return action
    return RecordedAction("fill", action.target, "checked" in now.states)
