"""The values that a call is given to type. One is kept in a record only if it was seen to go into an ordinary field."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tabyard.browser.page.input.form_fields import open_value
from tabyard.browser.page.input.placeholders import is_placeholder
from tabyard.core.call_context import CallContext
from tabyard.core.redaction.cards_and_keys import Span
from tabyard.core.redaction.redactor import MASK, Redactor, mask_spans
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.runtime.tool_registry import TOOLS

_TYPED = {"type_text": "text", "fill_form": "fields", "call_site_tool": "arguments"}
# Words that may hold a password. Each step that they lead to has a line of its own.
_WORDED = {
    "act": {"action", "variables"},
    "observe": {"instruction"},
    "save_flow": {"variables"},
    "browser_task": {"payload"},
}
_INSTRUCTIONS = {("act", "action"), ("observe", "instruction")}
_SHORTEST_WORD = 3
_LONGEST_VALUE = 4096
_MOST_VALUES = 200


def without_typed_values(tool: str, arguments: dict[str, Any], errand: CallContext) -> dict[str, Any]:
    def masked(selector: object, value: Any) -> Any:
        return value if isinstance(value, bool) or open_value(selector, value) in errand.open_values else MASK

    shown = dict(arguments)
    for name in _typed_arguments(tool, arguments):
        if isinstance(value := arguments[name], dict):
            shown[name] = {selector: masked(selector, inner) for selector, inner in value.items()}
        else:
            shown[name] = masked(arguments.get("selector"), value)
    return shown


def remember_sensitive(tool: str, arguments: dict[str, Any], errand: CallContext, redactor: Redactor) -> None:
    """For values that never reached a field here, and whose selector, name or shape shows what they are."""
    for name, value in _unseen_values(tool, arguments, errand):
        if arguments.get("action") == "accept_dialog" or kind_of([name], value):
            redactor.remember_sensitive(value)


def clean_error(message: str, tool: str, arguments: dict[str, Any], errand: CallContext, redactor: Redactor) -> str:
    """An error for the caller, who is told its own values again unless they look sensitive."""
    values = [value for name, value in _unseen_values(tool, arguments, errand) if kind_of([name], value)]
    return mask_words(redactor.clean_record(message), values)


def clean_reply(
    reply: str, has_failed: bool, tool: str, arguments: dict[str, Any], errand: CallContext, redactor: Redactor
) -> str:
    """A reply or an error for the timeline."""
    values = list(errand.untyped_values)
    if has_failed or tool == "interact":
        values += [value for _, value in _unseen_values(tool, arguments, errand)]
    return mask_words(redactor.clean_record(reply), values)


def mask_words(text: str, values: Iterable[str]) -> str:
    """Masks each value wherever it is not a part of another word. Only for the one call that was given them."""
    spans: list[Span] = []
    for value in values:
        # Replies quote text as JSON, and `act` quotes what is quoted already.
        quoted = json.dumps(value, ensure_ascii=False)[1:-1]
        for form in {value, quoted, json.dumps(quoted, ensure_ascii=False)[1:-1], " ".join(value.split())}:
            spans += _word_spans(text, form)
    return mask_spans(text, spans)


def _word_spans(text: str, word: str) -> Iterator[Span]:
    if not word.strip():
        return
    if len(word) < _SHORTEST_WORD:
        pattern = rf'(?<="){re.escape(word)}(?=\\?")|(?<=Pressed ){re.escape(word)}(?=[ .])'
    else:
        pattern = rf"(?<![^\W_])(?<!\d\.){re.escape(word)}(?![^\W_]|\.\d)"
    yield from (found.span() for found in re.finditer(pattern, text))
    # A reply may have cut it short.
    for start in re.finditer(rf"(?<![^\W_]){re.escape(word[:_SHORTEST_WORD])}", text):
        end = text.find("…", start.end(), start.start() + len(word))
        if end > 0 and word.startswith(text[start.start() : end].rstrip("\\")):
            yield start.start(), end


def _typed_arguments(tool: str, arguments: dict[str, Any]) -> list[str]:
    """An argument that the tool does not declare counts too: it is a flow's variable, or a misnamed value."""
    is_prompt = arguments.get("action") == "accept_dialog"
    is_character = arguments.get("action") == "press" and len(str(arguments.get("value"))) == 1
    typed = "value" if is_prompt or is_character else _TYPED.get(tool)
    declared = {parameter.name for parameter in TOOLS[tool].parameters} if tool in TOOLS else set()
    declared -= {typed, *_WORDED.get(tool, ())}
    return [name for name in arguments if name not in declared]


def _unseen_values(tool: str, arguments: dict[str, Any], errand: CallContext) -> list[tuple[str, str]]:
    """Each text that was not seen to go into an ordinary field, with its selector or name."""
    pairs: list[tuple[Any, Any]] = []
    for name in _typed_arguments(tool, arguments):
        if isinstance(value := arguments[name], dict):
            pairs += value.items()
        elif name != "session" and (tool, name) not in _INSTRUCTIONS:
            pairs.append((arguments.get("selector", name), value))
    return [
        (str(name), str(value)[:_LONGEST_VALUE])
        for name, value in pairs[:_MOST_VALUES]
        if isinstance(value, str | int) and not isinstance(value, bool) and not is_placeholder(value)
        if open_value(name, value) not in errand.open_values
    ]
