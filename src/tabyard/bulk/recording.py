"""Gives each page and request inside a call its own audit record, log line and metrics."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tabyard import errand
from tabyard.dispatch.dispatcher import Call
from tabyard.dispatch.observing import observe


@contextmanager
def recorded(call: Call, name: str, arguments: dict[str, Any]) -> Iterator[errand.Errand]:
    """The errand can ask no one: steps run side by side, and a call has room for one question."""
    outer, redactor = errand.current(), call.account.redactor
    own = errand.Errand(was_admitted=True, mask=redactor.clean)

    def audit(facts: dict[str, Any]) -> None:
        call.dispatcher.audit.write(facts, arguments, own, redactor)

    call.dispatcher.audit.refuse_if_broken()
    with errand.running(own), observe(name, call.caller, False, audit) as seen:
        seen.session = arguments.get("session", "")
        yield own
    outer.files += own.files
