"""Adds each call to its session's trail, as steps that name their elements in lasting words."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from tabyard.browser.page.loading.settling import writes_since
from tabyard.browser.page.selectors import is_ref
from tabyard.browser.page.target_log import TargetLog
from tabyard.browser.view.diff import compare
from tabyard.browser.view.elements import tidy
from tabyard.browser.view.page_model import Control, Line, PageSnapshot
from tabyard.browser.view.view_builder import notice_boxes
from tabyard.core import deadline
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.errors import OutcomeUnknown, TabyardError
from tabyard.results import Outcome, Result, View
from tabyard.runtime.sessions.recording import RecordedAction, RecordedEffects
from tabyard.runtime.sessions.slot import SessionSlot

_LONGEST_TEXT = 160
# Each tool's verb, the argument that is the step's value, and the others that a flow keeps.
_PLAIN: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "open_page": ("open", "url", ("viewport", "new_tab")),
    "close_page": ("close_tab", "", ()),
    "click": ("click", "", ()),
    "get_text": ("read_text", "", ()),
    "extract_table": ("read_table", "", ("headers",)),
    "extract": ("extract", "instruction", ("schema",)),
    "screenshot": ("screenshot", "", ("full_page", "format")),
    "evaluate": ("evaluate", "code", ()),
    "call_site_tool": ("call_site_tool", "name", ("arguments",)),
}
_DEFAULTS = ("desktop", "jpeg")


async def trailed(
    seat_now: Callable[[], SessionSlot | None],
    tool: str,
    arguments: dict[str, Any],
    run: Callable[[], Awaitable[Result]],
) -> Result:
    witness, seat = TargetLog(), seat_now()
    before = seat.session.current.seen if seat and seat.session.tabs else None
    dialog = seat.session.current.dialogs.current if seat and seat.session.tabs else None
    began, question = time.monotonic(), dialog.message if dialog else ""
    if seat:
        seat.session.shared.witness = witness
        selector = arguments.get("selector", "").strip()
        if tool == "wait_for" and is_ref(selector) and (shown := seat.session.shared.refs.shown(int(selector[1:]))):
            witness.controls[arguments["selector"]] = shown
    try:
        result = await run()
    except BaseException as error:
        if seat:
            # The fields stay filled, and the agent goes on from there.
            for deed in _fields(tool, arguments, witness):
                seat.trail.add(deed)
            is_in_doubt = isinstance(error, OutcomeUnknown) or not isinstance(error, TabyardError)
            if is_in_doubt and deadline.current().sent_input and (last := _last_deed(tool, arguments, witness)):
                last.is_in_doubt = True
                seat.trail.add(last)
        raise
    finally:
        if seat:
            seat.session.shared.witness = None
    if seat := seat_now():
        deeds = _fields(tool, arguments, witness)
        if last := _last_deed(tool, arguments, witness):
            after = seat.session.current.seen if seat.session.tabs else None
            _note_outcome(last, result, witness.page or before, after)
            writes = [request for tab in seat.session.tabs for request in writes_since(tab, began)]
            last.aftermath.was_refused = any(request.has_failed for request in writes)
            if last.verb == "accept_dialog":
                last.sensitive = kind_of([question], str(last.value))
            deeds.append(_as_tick(last, arguments, witness, after))
        for deed in deeds:
            seat.trail.add(deed)
    return result


def _fields(tool: str, arguments: dict[str, Any], witness: TargetLog) -> list[RecordedAction]:
    verb, values = ("fill", arguments["fields"]) if tool == "fill_form" else ("type", {})
    return [
        RecordedAction(verb, witness.sightings[selector], values.get(selector, arguments.get("text")), sensitive=kind)
        for selector, kind in witness.filled.items()
    ]


def _last_deed(tool: str, arguments: dict[str, Any], witness: TargetLog) -> RecordedAction | None:
    selector = arguments.get("selector", "")
    target = witness.sightings.get(selector)
    if arguments.get("offset") or (tool == "click" and not target):
        # Reading on is no further step. A click with no target chose an option of an open select.
        return RecordedAction("click_text", value=selector.removeprefix("text=")) if tool == "click" else None
    if tool in _PLAIN:
        verb, value, kept = _PLAIN[tool]
        options = {name: arguments[name] for name in kept if arguments[name] and arguments[name] not in _DEFAULTS}
        return RecordedAction(verb, target, arguments.get(value, ""), options=options)
    match tool:
        case "fill_form" if button := witness.sightings.get(arguments["submit_button"]):
            return RecordedAction("click", button)
        case "type_text" if arguments["submit"] and witness.filled:
            return RecordedAction("press", value="Enter")
        case "interact" if arguments["action"] == "drag":
            return RecordedAction("drag", target, to=witness.sightings.get(arguments["value"]))
        case "interact":
            given = arguments["value"] or ("" if target else selector)
            return RecordedAction(arguments["action"], target, given, sensitive=witness.pressed)
        case "wait_for":
            awaited = witness.controls[selector].name if selector in witness.controls else selector
            return (
                RecordedAction("wait", value=awaited, options={"condition": arguments["condition"]})
                if awaited
                else None
            )
        case "session_state" if arguments["operation"] == "load":
            return RecordedAction("load_login", value=arguments["name"])
    return None


def _note_outcome(
    deed: RecordedAction, result: Result, before: PageSnapshot | None, after: PageSnapshot | None
) -> None:
    if isinstance(result, View):
        deed.aftermath = RecordedEffects(url=result.url if result.status else "", download=result.status is None)
    elif isinstance(result, Outcome) and deed.verb not in ("scroll", "wait"):
        has_moved = result.navigated or (before is not None and result.url != before.url)
        text, is_notice = _news(before, after, has_moved) if before and after and not result.dialog else ("", True)
        text = tidy(result.dialog or text)[:_LONGEST_TEXT]
        changed = result.changed and bool(before and after and _gist(before) != _gist(after))
        deed.aftermath = RecordedEffects(result.url * has_moved, text, is_notice, changed, bool(result.downloads))
        deed.aftermath.left = before.url if before else ""


def _gist(page: PageSnapshot) -> list[object]:
    """Without what fields hold, since the typing before a submission is another step."""
    parts = (part for line in page.lines if not line.restless for part in line.all_parts())
    return [(part.role, part.name, part.states) if isinstance(part, Control) else part for part in parts]


def _news(before: PageSnapshot, after: PageSnapshot, has_moved: bool) -> tuple[str, bool]:
    """The new line that best says that the step worked, and whether it is a notice."""
    known = {line.text() for line in before.lines}
    added = after.lines if has_moved else compare(before, after).added
    new = [line for line in added if line.text() not in known and 3 < len(tidy(line.text())) <= _LONGEST_TEXT]
    notices = notice_boxes(after)
    worded = [line for line in new if _words(line).strip()]
    tests: list[Callable[[Line], object]] = [
        lambda line: line.box in notices,
        lambda line: line.box.inside("dialog"),
        lambda line: line.kind == "h1",
    ]
    return next(((_words(line), test is tests[0]) for test in tests for line in worded if test(line)), ("", False))


def _words(line: Line) -> str:
    """Up to its first button, such as a notice's "Dismiss"."""
    ends = [n for n, part in enumerate(line.parts) if getattr(part, "role", "link") not in ("link", "clickable")]
    return Line(line.box, line.kind, line.parts[: ends[0]] if ends else line.parts).text()


def _as_tick(
    deed: RecordedAction, arguments: dict[str, Any], witness: TargetLog, after: PageSnapshot | None
) -> RecordedAction:
    """A click that set a box is kept as its new state, so that a replay cannot flip it back."""
    control = witness.controls.get(arguments.get("selector", ""))
    if deed.verb != "click" or not control or control.role not in ("checkbox", "switch") or not after:
        return deed
    now = next((c for line in after.lines for c in line.controls() if c.key == control.key), None)
    if now is None or ("checked" in now.states) == ("checked" in control.states):
        return deed
    return RecordedAction("fill", deed.target, "checked" in now.states)
