"""What the acting tools declare about their arguments: what to ask a person, and what to record for a flow."""

from contextlib import suppress
from typing import Literal

from tabyard.browser.page.input import drags, keyboard, text_selection
from tabyard.browser.page.recorded_targets import RecordedTarget, TargetLog
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument
from tabyard.runtime.dispatch.tool_registry import ApprovalTarget, Arguments, Trait
from tabyard.runtime.sessions.recording import RecordedAction

# The clicks that only the driver for Anthropic's toolset asks for.
ClickKind = Literal["middle", "triple"]

_ONLY_LOOKING = ("hover", "scroll", "switch_tab", "back", "forward", "reload", "dismiss_dialog")


def click_targets(arguments: Arguments) -> list[ApprovalTarget]:
    held = "+".join(keyboard.modifiers(arguments["modifiers"]).names)
    phrase = f"{{name}}, as a {kind} click" if (kind := arguments.get("kind")) else "{name}"
    return [ApprovalTarget(arguments["selector"], "click", f"{phrase}, with {held} held" if held else phrase)]


def record_click(arguments: Arguments, log: TargetLog) -> RecordedAction:
    if target := log.targets.get(arguments["selector"]):
        options = {"modifiers": arguments["modifiers"]} if arguments["modifiers"] else {}
        return RecordedAction("click", target, options=options)
    # It chose an option of an open select.
    return RecordedAction("click_text", value=arguments["selector"].removeprefix("text="))


def type_text_targets(arguments: Arguments) -> list[ApprovalTarget]:
    phrase = "type {value} into {name}" + (", and press Enter" if arguments["submit"] else "")
    return [ApprovalTarget(arguments["selector"], "field", phrase, arguments["text"])]


def record_enter(arguments: Arguments, log: TargetLog) -> RecordedAction | None:
    return RecordedAction("press", value="Enter") if arguments["submit"] and log.filled else None


def fill_form_targets(arguments: Arguments) -> list[ApprovalTarget]:
    targets = [
        ApprovalTarget(selector, "field", "set {name} to {value}", value)
        for selector, value in arguments["fields"].items()
    ]
    if arguments["submit_button"]:
        targets.append(ApprovalTarget(arguments["submit_button"], "submit", "click {name}"))
    for target in targets[1:]:
        target.may_come_later = True
    return targets


def record_submit(arguments: Arguments, log: TargetLog) -> RecordedAction | None:
    button = log.targets.get(arguments["submit_button"])
    return RecordedAction("click", button) if button else None


def interact_traits(arguments: Arguments) -> Trait:
    action, traits = arguments.get("action"), Trait.UPLOADS | Trait.REPEATS_VALUE
    if action in _ONLY_LOOKING:
        traits |= Trait.ONLY_LOOKS
    if action == "switch_tab":
        traits |= Trait.LEAVES_TAB
    if action == "insert_text":
        traits |= Trait.TYPES_SECRETS
    if action == "accept_dialog":
        traits |= Trait.ACCEPTS_DIALOG
    return traits


def interact_typed(arguments: Arguments) -> list[str]:
    """A prompt's answer may be a password, and a key that types a character a part of one."""
    action = arguments.get("action")
    has_character = action == "press" and _has_character(str(arguments.get("value")))
    return ["value"] if has_character or action in ("accept_dialog", "insert_text") else []


def _has_character(keys: str) -> bool:
    return any(len(key) == 1 for key in keyboard.split_keys(keys))


def interact_targets(arguments: Arguments) -> list[ApprovalTarget]:
    selector, value = arguments["selector"], arguments["value"]
    match arguments["action"]:
        case "double_click" | "right_click" as action if selector:
            return [ApprovalTarget(selector, "click", action.replace("_", "-") + " {name}")]
        case "press" if _has_character(value):
            return [ApprovalTarget(selector, "field", "press {value} on {name}", value)]
        case "press" if value:
            key = quote(value).replace("{", "{{").replace("}", "}}")
            return [ApprovalTarget(selector, "field", f"press {key} on {{name}}")]
        case "drag" if selector and value:
            return _drag_targets(selector, drags.parse_destination(value))
        case "select_text" if value:
            return [ApprovalTarget(selector, text_selection.purpose_of(selector), "select {value} in {name}", value)]
        case "insert_text" if value:
            return [
                ApprovalTarget(selector, "field", "insert {value} into {name}, in place of what is selected", value)
            ]
        case "upload" if selector:
            return [ApprovalTarget(selector, "upload", "give the file {value} to {name}", value)]
    return []


def _drag_targets(selector: str, destination: drags.Destination) -> list[ApprovalTarget]:
    if destination.offset:
        right, down = destination.offset
        return [ApprovalTarget(selector, "click", f"drag {{name}} by {right:g},{down:g} pixels")]
    return [
        ApprovalTarget(selector, "click", "drag {name}"),
        ApprovalTarget(destination.selector, "click", f"drop it {destination.side or 'on'} {{name}}"),
    ]


def _record_drag(target: RecordedTarget | None, value: str, log: TargetLog) -> RecordedAction:
    destination = drags.Destination()
    # A call that was refused is not recorded.
    with suppress(InvalidArgument):
        destination = drags.parse_destination(value)
    if destination.offset:
        return RecordedAction("drag", target, options={"by": list(destination.offset)})
    options = {"side": destination.side} if destination.side else {}
    return RecordedAction("drag", target, to=log.targets.get(destination.selector), options=options)


def record_interact(arguments: Arguments, log: TargetLog) -> RecordedAction:
    action, selector, value = arguments["action"], arguments["selector"], arguments["value"]
    target = log.targets.get(selector)
    if action == "drag":
        return _record_drag(target, value, log)
    return RecordedAction(action, target, value or ("" if target else selector), sensitive=log.pressed)
