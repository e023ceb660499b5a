"""A call as it runs in a worker, and the audit log that reports its steps to the gateway."""

import asyncio
import itertools
import secrets
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tabyard.core import hints
from tabyard.core.approval_requests import ApprovalRequests
from tabyard.core.background_tasks import start_background_task
from tabyard.core.call_context import CallContext, CallLog
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.reply_limit import ReplyLimit
from tabyard.core.untrusted_text import readable
from tabyard.errors import TabyardError
from tabyard.interfaces.cluster.wire_protocol import (
    AskedMessage,
    CallMessage,
    GivenMessage,
    LoggedMessage,
    ProgressMessage,
    WantMessage,
)
from tabyard.interfaces.cluster.worker.masked_call import run_masked
from tabyard.interfaces.cluster.worker.secret_masking import GatewaySecretMasker
from tabyard.results import Result
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.listeners.audit_log import AuditLog
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.sessions.session import Session

running_job: ContextVar["Job"] = ContextVar("job")


class Job:
    """One running call. It outlives its connection only to wait for an approval, which any gateway may bring."""

    def __init__(
        self, dispatcher: Dispatcher, call: CallMessage, owner: tuple[str, str], masker: GatewaySecretMasker
    ) -> None:
        self.call = call
        # Whether a gateway is waiting for its messages.
        self.is_connected = False
        # The positions in the masker's `found_late` that a script's step has dealt with.
        self.handled_secrets: set[int] = set()
        # Each message with its blobs. None says that a reply is due.
        self.outbox: asyncio.Queue[tuple[BaseModel, list[bytes | Path]] | None] = asyncio.Queue()
        # The id and the text of the question that it waits on.
        self.question: tuple[str, str] | None = None
        tool_sets = None if call.tool_sets is None else frozenset(call.tool_sets)
        self.context = CallContext(tool_sets, ApprovalRequests(self._ask if call.can_ask else None), self._report)
        if call.reply_seconds is not None:
            self.context.reply_limit = ReplyLimit(call.reply_seconds, restarts_after_question=call.can_ask)
        self._answer: asyncio.Future[bool] | None = None
        self._requests: dict[int, asyncio.Future[Path]] = {}
        self._numbers = itertools.count()
        self.task = start_background_task(self._run(dispatcher, owner, masker), inherit_context=True)
        self.task.add_done_callback(lambda _: self.outbox.put_nowait(None))

    def answer(self, is_yes: bool) -> None:
        self.question = None
        if self._answer and not self._answer.done():
            self._answer.set_result(is_yes)

    async def stop_if_abandoned(self) -> None:
        """Cancels a script whose client has not come back with its answer. No gateway would log or count its steps."""
        if self.call.runs_script and not self.is_connected:
            self.task.cancel()
            await asyncio.Future()

    def take_unsent_steps(self) -> list[LoggedMessage]:
        queued = [self.outbox.get_nowait() for _ in range(self.outbox.qsize())]
        return [item[0] for item in queued if item and isinstance(item[0], LoggedMessage)]

    async def request_resource(self, kind: Any, name: str, blob: bytes | Path = b"") -> Path:
        """Requests a resource from the gateway. Returns a file with the answer, which the caller must remove."""
        number = next(self._numbers)
        answer = self._requests[number] = asyncio.Future[Path]()
        self.outbox.put_nowait((WantMessage(number=number, kind=kind, name=name), [blob]))
        try:
            return await answer
        finally:
            del self._requests[number]

    def deliver_resource(self, given: GivenMessage, file: Path) -> None:
        waiting = self._requests.get(given.number)
        if waiting and not waiting.done() and not given.failure:
            waiting.set_result(file)
            return
        file.unlink()
        if waiting and not waiting.done() and given.failure:
            waiting.set_exception(given.failure.as_error())

    def fail_requests(self, error: TabyardError) -> None:
        for waiting in self._requests.values():
            if not waiting.done():
                waiting.set_exception(error)

    async def _run(
        self, dispatcher: Dispatcher, owner: tuple[str, str], masker: GatewaySecretMasker
    ) -> Result | TabyardError:
        async def run() -> Result | TabyardError:
            try:
                return await dispatcher.call(self.call.tool, self.call.arguments, owner[0], self.context)
            except TabyardError as error:
                return error

        def session() -> Session | None:
            return slot.session if (slot := dispatcher.sessions.slot(*owner)) else None

        running_job.set(self)
        with hints.for_caller(has_core_tools=dispatcher.offers("open_page", self.context)):
            tool = dispatcher.tools.get(self.call.tool)
            return await run_masked(
                run, tool and tool.for_call(self.call.arguments), masker, session, self.handled_secrets
            )

    async def _ask(self, question: str) -> bool:
        self._answer = asyncio.get_running_loop().create_future()
        self.question = secrets.token_urlsafe(), readable(question)
        self.outbox.put_nowait(None)
        try:
            return await self._answer
        finally:
            self.question = None

    def _report(self, progress: tuple[float, float | None, str]) -> None:
        # A page can report faster than anyone reads.
        if self.outbox.empty():
            done, total, message = progress
            self.outbox.put_nowait((ProgressMessage(progress=(done, total, readable(message)[:1000])), []))


class StepLog(AuditLog):
    """A worker's audit log, which sends each step to the gateway. The gateway logs the call itself."""

    def call_ended(self, call: DispatchedCall, facts: dict[str, Any]) -> None:
        super().call_ended(call, facts)
        if call.is_step and (job := running_job.get()).call.runs_script:
            for _ in call.context.approvals.history:
                job.outbox.put_nowait((AskedMessage(), []))

    def write(self, facts: dict[str, Any], arguments: dict[str, Any], context: CallContext, redactor: Redactor) -> None:
        if (job := running_job.get(None)) and context is not job.context:
            super().write(facts, arguments, context, redactor)

    def _is_skipped(self, caller: str, log: CallLog) -> bool:
        return False

    def append(self, record: dict[str, Any]) -> None:
        running_job.get().outbox.put_nowait((LoggedMessage(record=record), []))
