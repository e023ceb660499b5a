"""Masks the values that a call is given to type. A log keeps one only if it went into an ordinary field."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tabyard.browser.page.input.unset_secrets import is_placeholder
from tabyard.core.call_context import CallLog, loggable_value
from tabyard.core.redaction.cards_and_keys import Span
from tabyard.core.redaction.redactor import MASK, mask_spans
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.core.reply_blocks import Block, render
from tabyard.core.untrusted_text import readable
from tabyard.errors import TabyardError
from tabyard.results import Result
from tabyard.runtime.dispatch.pipeline import DispatchedCall, Proceed
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Trait

_MIN_WORD_CHARS = 3
_MAX_VALUE_CHARS = 4096
_MAX_VALUES = 200


async def mask_reply(call: DispatchedCall, proceed: Proceed) -> Result:
    """The pipeline stage that masks secrets in a call's reply, error, progress and log."""
    context, redactor = call.context, call.account.redactor
    report_progress = context.report_progress
    context.report_progress = lambda progress: report_progress((*progress[:2], redactor.redact(progress[2])))
    try:
        result = redactor.redact(await proceed())
        # A secret that spans two blocks is found only in the text.
        if redactor and render(result.blocks) != result.text:
            return result.with_blocks(Block(result.text))
        return result
    except TabyardError as error:
        # The caller is told its own values again, unless they look sensitive.
        sensitive = [value for name, value in _unseen_values(call) if kind_of([name], value)]
        message = mask_words(redactor.redact_record(error.message), sensitive)
        raise type(error)(readable(message), error.retry_after) from None
    finally:
        # These never reached a field, so only their selector, name or shape shows what they are.
        for name, value in _unseen_values(call):
            if _has_trait(call, Trait.ACCEPTS_DIALOG) or kind_of([name], value):
                redactor.remember_sensitive(value)
        # A worker's gateway, which logs these, does not know what was typed.
        context.log.url = redactor.redact_record(context.log.url)
        history = context.approvals.history
        context.approvals.history = [(redactor.redact_record(action), is_given) for action, is_given in history]


def without_typed_values(tool: str, arguments: Arguments, log: CallLog) -> Arguments:
    def masked(selector: object, value: Any) -> Any:
        return value if isinstance(value, bool) or loggable_value(selector, value) in log.open_values else MASK

    shown = dict(arguments)
    for name in _typed_arguments(tool, arguments):
        if isinstance(value := arguments[name], dict):
            shown[name] = {selector: masked(selector, inner) for selector, inner in value.items()}
        else:
            shown[name] = masked(arguments.get("selector"), value)
    return shown


def clean_reply(call: DispatchedCall, has_failed: bool) -> str:
    """The call's reply or error, as the timeline may keep it."""
    values = list(call.context.log.untyped_values)
    if has_failed or _has_trait(call, Trait.REPEATS_VALUE):
        values += [value for _, value in _unseen_values(call)]
    return mask_words(call.account.redactor.redact_record(call.record.text), values)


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
    if len(word) < _MIN_WORD_CHARS:
        pattern = rf'(?<="){re.escape(word)}(?=\\?")|(?<=Pressed ){re.escape(word)}(?=[ .])'
    else:
        pattern = rf"(?<![^\W_])(?<!\d\.){re.escape(word)}(?![^\W_]|\.\d)"
    yield from (found.span() for found in re.finditer(pattern, text))
    # A reply may have cut it short.
    for start in re.finditer(rf"(?<![^\W_]){re.escape(word[:_MIN_WORD_CHARS])}", text):
        end = text.find("…", start.end(), start.start() + len(word))
        if end > 0 and word.startswith(text[start.start() : end].rstrip("\\")):
            yield start.start(), end


def _has_trait(call: DispatchedCall, trait: Trait) -> bool:
    """Works for a call that was refused before it got its tool, too."""
    return call.name in TOOLS and trait in TOOLS[call.name].traits_of(call.given)


def _typed_arguments(name: str, arguments: Arguments) -> list[str]:
    """An argument that no built-in tool declares counts too: it is a flow's variable, or a misnamed value."""
    # No flow may have a variable of this name.
    plain = {"session"}
    if tool := TOOLS.get(name):
        plain |= {parameter.name for parameter in tool.parameters} - {tool.instruction, *tool.typed_in(arguments)}
    return [each for each in arguments if each not in plain]


def _unseen_values(call: DispatchedCall) -> list[tuple[str, str]]:
    """Each text that was not seen to go into an ordinary field, with its selector or name."""
    instruction = TOOLS[call.name].instruction if call.name in TOOLS else None
    pairs: list[tuple[Any, Any]] = []
    for name in _typed_arguments(call.name, call.given):
        if isinstance(value := call.given[name], dict):
            pairs += value.items()
        elif name != instruction:
            pairs.append((call.given.get("selector", name), value))
    return [
        (str(name), str(value)[:_MAX_VALUE_CHARS])
        for name, value in pairs[:_MAX_VALUES]
        if isinstance(value, str | int) and not isinstance(value, bool) and not is_placeholder(value)
        if loggable_value(name, value) not in call.context.log.open_values
    ]
