"""One call's conversation with a worker, from which nothing is believed that it could not have done anyway."""

import asyncio
import re
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabyard.core.approval_requests import QuestionPending
from tabyard.core.quoting import quote, readable
from tabyard.core.settings import MIB, Settings
from tabyard.errors import TabyardError
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.gateway.resource_broker import ResourceBroker
from tabyard.interfaces.cluster.gateway.storage import BucketFiles, BucketFlows, spool
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection
from tabyard.results import Result, Screenshot
from tabyard.runtime.dispatch.listeners.audit_log import AuditLog, bounded
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.remote_files import DOWNLOADS
from tabyard.runtime.dispatch.tool_registry import Trait
from tabyard.runtime.sessions.callers.account import Account

_MOST_MESSAGES = 100_000
_MOST_STEPS_LOGGED = 3000
_MOST_LOGGED_CHARACTERS = 16 * MIB
_PICTURE_BYTES = 64 * MIB
_STEP_FACTS = ("tool", "outcome", "tokens", "ms", "arguments", "label", "url", "blocked", "approvals")


@dataclass
class ForwardedCall:
    settings: Settings
    account: Account
    audit: AuditLog
    files: BucketFiles
    flows: BucketFlows
    call: DispatchedCall
    _logged: int = field(default=0, init=False)
    _logged_characters: int = field(default=0, init=False)

    async def run(
        self, line: WorkerConnection, message: wire_protocol.CallMessage
    ) -> tuple[wire_protocol.ReplyMessage, Result | TabyardError, bytes]:
        """The reply, what it comes to, and the session's checkpoint or trace."""
        await line.send(message)
        async with ResourceBroker(self.settings, self.account, self.files, self.call) as lending:
            reply = await self._until_reply(line, lending)
        self._note(reply)
        pictures: list[bytes] = []
        for _ in range(reply.pictures):
            pictures.append(await line.blob(_PICTURE_BYTES - sum(map(len, pictures))))
        text = await self._take_files(line, reply)
        flow, last = await line.blob(wire_protocol.LARGEST_MESSAGE), await line.blob()
        try:
            return reply, await self._outcome(reply, text, pictures, flow), last
        except TabyardError as error:
            return reply, error, last

    async def _until_reply(self, line: WorkerConnection, lending: ResourceBroker) -> wire_protocol.ReplyMessage:
        for _ in range(_MOST_MESSAGES):
            match await line.receive(
                wire_protocol.ReplyMessage,
                wire_protocol.ProgressMessage,
                wire_protocol.LoggedMessage,
                wire_protocol.WantMessage,
            ):
                case wire_protocol.ReplyMessage() as reply:
                    return reply
                case wire_protocol.ProgressMessage(progress=progress):
                    self.call.context.report_progress(progress)
                case wire_protocol.LoggedMessage(record=record):
                    self._log_step(record)
                case wire_protocol.WantMessage() as want:
                    await _answer(line, want, lending.give(want, await line.blob()))
        raise wire_protocol.ProtocolViolation("too many messages")

    def _log_step(self, record: dict[str, Any]) -> None:
        self._logged += 1
        facts = {name: bounded(record[name], self.account.redactor) for name in _STEP_FACTS if name in record}
        self._logged_characters += len(str(facts))
        if self._logged > _MOST_STEPS_LOGGED or self._logged_characters > _MOST_LOGGED_CHARACTERS:
            raise wire_protocol.ProtocolViolation("too much for the audit log")
        if self.settings.audit != "off":
            self.audit.append(facts | {"caller": self.call.caller, "session": self.call.record.session, "step": True})

    def _note(self, reply: wire_protocol.ReplyMessage) -> None:
        log = self.call.context.log
        log.url = reply.url
        log.label = reply.label
        log.blocked = reply.blocked
        log.open_values = set(reply.open_values)
        self.call.context.approvals.history = reply.approvals
        self.account.add_bytes(reply.traffic)
        self.account.add_seconds(reply.seconds)

    async def _take_files(self, line: WorkerConnection, reply: wire_protocol.ReplyMessage) -> str:
        """Returns the reply's text, with the names that the files have in the store."""
        text, kept, notes = reply.failure.message if reply.failure else reply.text, {}, []
        for name in reply.files:
            with spool(self.settings) as draft:
                with draft.open("wb") as file:
                    await line.blob_into(file, self.settings.max_download * MIB)
                try:
                    shown = self.account.redactor.clean(name)
                    async with line.reading_ahead():
                        kept[name] = await asyncio.to_thread(self.files.keep_download, self.call.caller, shown, draft)
                except TabyardError as error:
                    notes.append(f"The file {quote(name)} is lost: {error.message}")
        self.call.context.files += map(Path, kept.values())
        if kept:
            names = "|".join(map(re.escape, sorted(kept, key=len, reverse=True)))
            text = re.sub(f"(?<={DOWNLOADS})({names})", lambda found: kept[found[0]], text)
        return readable("\n".join([text, *notes]))

    async def _outcome(
        self, reply: wire_protocol.ReplyMessage, text: str, pictures: list[bytes], flow: bytes
    ) -> Result:
        call = self.call
        if reply.question and call.context.approvals.deferred.can_ask:
            call.context.approvals.deferred.id = reply.question[0]
            raise QuestionPending(reply.question[1])
        if reply.failure:
            raise reply.failure.model_copy(update={"message": text}).as_error()
        if Trait.SAVES_FLOW in call.traits and flow:
            await asyncio.to_thread(self.flows.keep, call.caller, name := call.arguments["name"], flow)
            return SavedFlow(text=text, name=name, path=f"{name}.yaml")
        return Screenshot(text=text, parts=pictures, mime_type=reply.picture_type) if pictures else Result(text=text)


async def _answer(
    line: WorkerConnection, want: wire_protocol.WantMessage, giving: Coroutine[Any, Any, bytes | Path]
) -> None:
    try:
        async with line.reading_ahead():
            given = await giving
    except TabyardError as error:
        await line.send(wire_protocol.GivenMessage(number=want.number, failure=wire_protocol.Failure.of(error)), b"")
    else:
        await line.send(wire_protocol.GivenMessage(number=want.number), given)
