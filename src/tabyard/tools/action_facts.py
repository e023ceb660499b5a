"""What the acting tools declare about their arguments: what to ask a person, and what to record for a flow."""

from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.core.untrusted_text import quote
from tabyard.runtime.dispatch.tool_registry import ApprovalTarget, Arguments, Trait
from tabyard.runtime.sessions.recording import RecordedAction

_ONLY_LOOKING = ("hover", "scroll", "switch_tab", "back", "forward", "reload", "dismiss_dialog")


def click_targets(arguments: Arguments) -> list[ApprovalTarget]:
    return [ApprovalTarget(arguments["selector"], "click", "{name}")]


def record_click(arguments: Arguments, log: TargetLog) -> RecordedAction:
    if target := log.targets.get(arguments["selector"]):
        return RecordedAction("click", target)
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
    if action == "accept_dialog":
        traits |= Trait.ACCEPTS_DIALOG
    return traits


def interact_typed(arguments: Arguments) -> list[str]:
    """A prompt's answer may be a password, and a single key one character of one."""
    is_character = arguments.get("action") == "press" and len(str(arguments.get("value"))) == 1
    return ["value"] if is_character or arguments.get("action") == "accept_dialog" else []


def interact_targets(arguments: Arguments) -> list[ApprovalTarget]:
    selector, value = arguments["selector"], arguments["value"]
    match arguments["action"]:
        case "double_click" | "right_click" as action if selector:
            return [ApprovalTarget(selector, "click", action.replace("_", "-") + " {name}")]
        case "press" if len(value) == 1:
            return [ApprovalTarget(selector, "field", "press {value} on {name}", value)]
        case "press" if value:
            key = quote(value, 60).replace("{", "{{").replace("}", "}}")
            return [ApprovalTarget(selector, "field", f"press {key} on {{name}}")]
        case "drag" if selector and value:
            return [
                ApprovalTarget(selector, "click", "drag {name}"),
                ApprovalTarget(value, "click", "drop it on {name}"),
            ]
        case "upload" if selector:
            return [ApprovalTarget(selector, "upload", "give the file {value} to {name}", value)]
    return []


def record_interact(arguments: Arguments, log: TargetLog) -> RecordedAction:
    action, selector, value = arguments["action"], arguments["selector"], arguments["value"]
    target = log.targets.get(selector)
    if action == "drag":
        return RecordedAction(action, target, to=log.targets.get(value))
    return RecordedAction(action, target, value or ("" if target else selector), sensitive=log.pressed)
