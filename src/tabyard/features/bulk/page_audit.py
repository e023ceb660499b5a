"""Gives each page and request inside a call its own audit record, log line and metrics."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tabyard.core import call_context
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.instrumentation import observe


@contextmanager
def recorded(call: ToolCall, name: str, arguments: dict[str, Any]) -> Iterator[call_context.CallContext]:
    """The errand can ask no one: steps run side by side, and a call has room for one question."""
    outer, redactor = call_context.current(), call.account.redactor
    own = call_context.CallContext(was_admitted=True, mask=redactor.clean)

    def audit(facts: dict[str, Any]) -> None:
        call.dispatcher.audit.write(facts, arguments, own, redactor)

    call.dispatcher.audit.refuse_if_broken()
    with call_context.running(own), observe(name, call.caller, False, audit) as seen:
        seen.session = arguments.get("session", "")
        yield own
    outer.files += own.files
