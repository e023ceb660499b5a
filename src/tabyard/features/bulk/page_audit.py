"""Gives each page and request inside a call its own audit record, log line and metrics."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from tabyard.core import call_context
from tabyard.core.call_context import CallContext, CallLog
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.pipeline import DispatchedCall


@asynccontextmanager
async def audit_as_call(call: ToolCall, name: str, arguments: dict[str, Any]) -> AsyncIterator[CallLog]:
    """Runs a part of a batch as a call of its own, except that it cannot ask for approval.

    The parts run side by side, and only one of them could have a question open.
    """
    outer = call_context.current_if_any()
    inner = CallContext(log=CallLog(was_admitted=True))
    call.dispatcher.audit.refuse_if_broken()
    async with call.dispatcher.recording(DispatchedCall(name, arguments, call.account, inner)):
        yield inner.log
    # `tabyard fetch --from` runs a batch outside any call.
    if outer:
        outer.files += inner.files
