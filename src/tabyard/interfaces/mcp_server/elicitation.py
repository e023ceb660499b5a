"""Asks the person at the MCP client for approval, through elicitation.

Earlier protocol revisions ask within the request. From 2026-07-28 the request ends with the question, and the client
sends it again with the answer. The call then goes on from where it waited, so nothing that it did is done twice.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError, NoBackChannelError
from pydantic import ValidationError

from tabyard.core.approval_requests import Ask, DeferredQuestion
from tabyard.core.background_tasks import start_background_task
from tabyard.errors import Expired

Context = ServerRequestContext[Any, Any]
_Run = Callable[[Ask | None], Coroutine[Any, Any, types.CallToolResult | types.InputRequiredResult]]

_ASKS_BY_RESULT_SINCE = "2026-07-28"
_KEY = "approval"
# Some clients accept a form with no fields by themselves, so the yes is a required field with no default.
_FORM: dict[str, Any] = {
    "type": "object",
    "properties": {"allow": {"type": "boolean", "title": "Allow this action"}},
    "required": ["allow"],
}


class _ResumableCall:
    """A running call that can outlive its request, to wait for the answer to a question."""

    def __init__(self, run: _Run) -> None:
        self.question: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._answer: asyncio.Future[bool] | None = None
        self.task = start_background_task(run(self._ask), inherit_context=True, log_failure=False)

    def answer(self, is_yes: bool) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(is_yes)

    def take_question(self) -> str:
        question, self.question = self.question.result(), asyncio.get_running_loop().create_future()
        return question

    async def _ask(self, question: str) -> bool:
        # The client still holds an earlier question that timed out, and its answer must not count for this one.
        if self._answer and self._answer.cancelled():
            return False
        self._answer = asyncio.get_running_loop().create_future()
        self.question.set_result(question)
        return await self._answer


class Elicitation:
    """Runs calls that may need approval, and keeps those that wait until their client comes back with an answer."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], _ResumableCall] = {}

    async def run(
        self, context: Context, params: types.CallToolRequestParams, caller: str, run: _Run
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.request_state is not None:
            if not (call := self._waiting.pop((caller, params.request_state), None)):
                error = Expired("that question is no longer open, and counted as a no. Look, then make the call anew.")
                return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
            call.answer(_is_yes((params.input_responses or {}).get(_KEY)))
        elif not _can_ask(context):
            return await run(None)
        elif context.protocol_version < _ASKS_BY_RESULT_SINCE:
            return await run(lambda question: _ask_within_request(context, question))
        else:
            call = _ResumableCall(run)
        try:
            either: list[asyncio.Future[Any]] = [call.task, call.question]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            call.task.cancel()
            raise
        if call.task.done():
            return call.task.result()
        key = caller, secrets.token_urlsafe()
        self._waiting[key] = call
        call.task.add_done_callback(lambda _: self._waiting.pop(key, None))
        return input_required(call.take_question(), key[1])


def input_required(question: str, question_id: str) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=question, requested_schema=_FORM)
    return types.InputRequiredResult(input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=question_id)


def defer_to_worker(context: Context, params: types.CallToolRequestParams, deferred: DeferredQuestion) -> None:
    """Passes the client's answer on to the worker, where the call waits: any gateway replica may get the answer."""
    deferred.can_ask = asks_by_result(context)
    if params.request_state is not None:
        deferred.answer = params.request_state, _is_yes((params.input_responses or {}).get(_KEY))


def asks_by_result(context: Context) -> bool:
    """Whether a question to this client ends its request, and the answer comes with another."""
    return context.protocol_version >= _ASKS_BY_RESULT_SINCE and _can_ask(context)


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    offered = capabilities.elicitation if capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)


async def _ask_within_request(context: Context, question: str) -> bool:
    try:
        return _is_yes(await context.session.elicit_form(question, _FORM, context.request_id))
    except (MCPError, NoBackChannelError, ValidationError):
        return False


def _is_yes(response: object) -> bool:
    if not isinstance(response, types.ElicitResult) or response.action != "accept":
        return False
    return (response.content or {}).get("allow") is True
