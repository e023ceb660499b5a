"""A gateway's side of one call to a worker. The worker may be compromised, so all that it sends is checked."""

import asyncio
import re
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabyard.core.approval_requests import QuestionPending
from tabyard.core.settings import MIB, Settings
from tabyard.core.untrusted_text import quote, readable
from tabyard.errors import TabyardError
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cluster.gateway.resource_broker import ResourceBroker
from tabyard.interfaces.cluster.gateway.storage import BucketFiles, BucketFlows, spool
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection
from tabyard.interfaces.cluster.wire_protocol import (
    MAX_MESSAGE_BYTES,
    CallMessage,
    Failure,
    GivenMessage,
    LoggedMessage,
    ProgressMessage,
    ProtocolViolation,
    ReplyMessage,
    WantMessage,
)
from tabyard.results import Result, Screenshot
from tabyard.runtime.dispatch.listeners.audit_log import AuditLog, bounded
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.remote_files import DOWNLOADS
from tabyard.runtime.dispatch.tool_registry import Trait
from tabyard.runtime.sessions.callers.account import Account

_MAX_MESSAGES = 100_000
_MAX_STEPS_LOGGED = 3000
_MAX_LOGGED_CHARACTERS = 16 * MIB
_MAX_PICTURE_BYTES = 64 * MIB
_STEP_FACTS = ("tool", "outcome", "tokens", "ms", "arguments", "label", "url", "blocked", "approvals")


@dataclass
class ForwardedCall:
    """Sends one call to a worker, serves its requests for resources, and takes in its reply and files."""

    settings: Settings
    account: Account
    audit: AuditLog
    files: BucketFiles
    flows: BucketFlows
    call: DispatchedCall
    _logged: int = field(default=0, init=False)
    _logged_characters: int = field(default=0, init=False)

    async def run(
        self, channel: WorkerConnection, message: CallMessage
    ) -> tuple[ReplyMessage, Result | TabyardError, bytes]:
        """Returns the reply, the result or error that it stands for, and the session's checkpoint or trace."""
        await channel.send(message)
        async with ResourceBroker(self.settings, self.account, self.files, self.call) as broker:
            reply = await self._until_reply(channel, broker)
        self._record_usage(reply)
        pictures: list[bytes] = []
        for _ in range(reply.pictures):
            pictures.append(await channel.receive_blob(_MAX_PICTURE_BYTES - sum(map(len, pictures))))
        text = await self._store_downloads(channel, reply)
        flow = await channel.receive_blob(MAX_MESSAGE_BYTES)
        checkpoint_or_trace = await channel.receive_blob()
        try:
            return reply, await self._outcome(reply, text, pictures, flow), checkpoint_or_trace
        except TabyardError as error:
            return reply, error, checkpoint_or_trace

    async def _until_reply(self, channel: WorkerConnection, broker: ResourceBroker) -> ReplyMessage:
        for _ in range(_MAX_MESSAGES):
            match await channel.receive(ReplyMessage, ProgressMessage, LoggedMessage, WantMessage):
                case ReplyMessage() as reply:
                    return reply
                case ProgressMessage(progress=progress):
                    self.call.context.report_progress(progress)
                case LoggedMessage(record=record):
                    self._log_step(record)
                case WantMessage() as want:
                    await _send_resource(channel, want, broker.provide(want, await channel.receive_blob()))
        raise ProtocolViolation("too many messages")

    def _log_step(self, record: dict[str, Any]) -> None:
        self._logged += 1
        facts = {name: bounded(record[name], self.account.redactor) for name in _STEP_FACTS if name in record}
        self._logged_characters += len(str(facts))
        if self._logged > _MAX_STEPS_LOGGED or self._logged_characters > _MAX_LOGGED_CHARACTERS:
            raise ProtocolViolation("too much for the audit log")
        if self.settings.audit != "off":
            self.audit.append(facts | {"caller": self.call.caller, "session": self.call.record.session, "step": True})

    def _record_usage(self, reply: ReplyMessage) -> None:
        log = self.call.context.log
        log.url = reply.url
        log.label = reply.label
        log.blocked = reply.blocked
        log.open_values = set(reply.open_values)
        self.call.context.approvals.history = reply.approvals
        self.account.add_bytes(reply.traffic)
        self.account.add_seconds(reply.seconds)

    async def _store_downloads(self, channel: WorkerConnection, reply: ReplyMessage) -> str:
        """Stores the call's downloads. Returns the reply's text, with the names that they got in the store."""
        text = reply.failure.message if reply.failure else reply.text
        stored_names = {}
        notes = []
        for name in reply.files:
            with spool(self.settings) as draft:
                with draft.open("wb") as file:
                    await channel.receive_blob_into(file, self.settings.max_download * MIB)
                try:
                    masked_name = self.account.redactor.redact(name)
                    async with channel.reading_ahead():
                        stored_names[name] = await asyncio.to_thread(
                            self.files.keep_download, self.call.caller, masked_name, draft
                        )
                except TabyardError as error:
                    notes.append(f"The file {quote(name)} is lost: {error.message}")
        self.call.context.files += map(Path, stored_names.values())
        if stored_names:
            names = "|".join(map(re.escape, sorted(stored_names, key=len, reverse=True)))
            text = re.sub(f"(?<={DOWNLOADS})({names})", lambda found: stored_names[found[0]], text)
        return readable("\n".join([text, *notes]))

    async def _outcome(self, reply: ReplyMessage, text: str, pictures: list[bytes], flow: bytes) -> Result:
        call = self.call
        if reply.question and call.context.approvals.deferred.can_ask:
            call.context.approvals.deferred.id = reply.question[0]
            raise QuestionPending(reply.question[1])
        if reply.failure:
            raise reply.failure.model_copy(update={"message": text}).as_error()
        if Trait.SAVES_FLOW in call.traits and flow:
            await asyncio.to_thread(self.flows.save, call.caller, name := call.arguments["name"], flow)
            return SavedFlow(text=text, name=name, path=f"{name}.yaml")
        return Screenshot(text=text, parts=pictures, mime_type=reply.picture_type) if pictures else Result(text=text)


async def _send_resource(
    channel: WorkerConnection, want: WantMessage, providing: Coroutine[Any, Any, bytes | Path]
) -> None:
    try:
        async with channel.reading_ahead():
            resource = await providing
    except TabyardError as error:
        await channel.send(GivenMessage(number=want.number, failure=Failure.of(error)), b"")
    else:
        await channel.send(GivenMessage(number=want.number), resource)
