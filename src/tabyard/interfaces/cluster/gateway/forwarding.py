"""A gateway's side of one call to a worker. The worker may be compromised, so all that it sends is checked."""

import asyncio
import json
import re
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tabyard.core import deadline
from tabyard.core.approval_requests import PERSON_S, QuestionPending
from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.file_names import is_plain
from tabyard.core.untrusted_text import count, quote, readable
from tabyard.errors import TabyardError
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cluster.gateway.download_receiver import DownloadReceiver
from tabyard.interfaces.cluster.gateway.pod_seal import PodSeal
from tabyard.interfaces.cluster.gateway.resource_broker import ResourceBroker
from tabyard.interfaces.cluster.gateway.script_grants import ScriptGrants
from tabyard.interfaces.cluster.gateway.storage import BucketFiles, BucketFlows
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection
from tabyard.interfaces.cluster.wire_protocol import (
    MAX_FILES,
    MAX_MESSAGE_BYTES,
    AskedMessage,
    CallMessage,
    Failure,
    GivenMessage,
    LoggedMessage,
    ProgressMessage,
    ProtocolViolation,
    ReplyMessage,
    ScriptsMessage,
    StoredFile,
    Usage,
    WantMessage,
)
from tabyard.results import Result, Screenshot
from tabyard.runtime.dispatch.listeners.audit_log import AuditLog, bounded
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.remote_files import DOWNLOADS
from tabyard.runtime.dispatch.tool_registry import Trait
from tabyard.runtime.sessions.callers.account import Account

# A script may take 5,000 steps, and each may be a flow with steps of its own.
_MAX_STEPS_LOGGED = 50_000
# Kept back from a worker's time, for storing what its reply brings.
_FORWARDING_S = 2
_MAX_MESSAGES = 500_000
# Past this, a call's steps are logged without their details.
_MAX_LOGGED_CHARACTERS = 16 * MIB
_MAX_BRIEF_CHARACTERS = 64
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
    seal: PodSeal
    grants: ScriptGrants
    runs_script: bool
    # The files that came with the reply, by their names in the pod.
    stored_files: dict[str, StoredFile] = field(default_factory=dict, init=False)
    # How many files a script has stored so far, and the line that it last said it was on.
    _files_stored: int = field(default=0, init=False)
    _line: str = field(default="", init=False)
    _logged: int = field(default=0, init=False)
    _logged_characters: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._downloads = DownloadReceiver(self.settings, self.account, self.files, self.seal)

    def describe_loss(self) -> str:
        """What the agent is told if the pod is lost before the reply."""
        look = "The next call restores the session. Look before repeating it."
        if not self.runs_script:
            return f"the session's pod was lost during the call, which was not sent again. {look}"
        reached = f" It had reached {self._line}, and may have gone further." if self._line else ""
        stored = f" It had stored {count(self._files_stored, 'download')}." if self._files_stored else ""
        return (
            f"the session's pod was lost during the script, which will not be started again.{reached}{stored} "
            f"Its output and the names of all scripts are lost. {look}"
        )

    async def run(
        self, channel: WorkerConnection, message: CallMessage
    ) -> tuple[ReplyMessage, Result | TabyardError, bytes]:
        """Returns the reply, the result or error that it stands for, and the session's checkpoint or trace."""
        if limit := self.call.context.reply_limit:
            message.reply_seconds = max(limit.seconds_left - _FORWARDING_S, 0)
        await channel.send(message)
        script = self.grants if self.runs_script else None
        async with ResourceBroker(self.settings, self.account, self.files, self.call, script) as broker:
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
        kinds = ReplyMessage, ProgressMessage, LoggedMessage, WantMessage, ScriptsMessage, AskedMessage
        for _ in range(_MAX_MESSAGES):
            match await channel.receive(*kinds):
                case ReplyMessage() as reply:
                    return reply
                case ProgressMessage(progress=progress):
                    self.call.context.report_progress(progress)
                    if re.fullmatch(r"line [1-9]\d{0,5}", progress[2]):
                        self._line = progress[2]
                case LoggedMessage(record=record):
                    self._log_step(record)
                # A flow has a sandbox of its own, with nothing from earlier scripts.
                case ScriptsMessage(sealed=sealed) if Trait.RUNS_SCRIPT in self.call.traits:
                    self.grants.add_earlier(sealed)
                case AskedMessage() if self.runs_script and (self.settings.approve or self.settings.approve_writes):
                    deadline.current().extend(PERSON_S)
                case WantMessage() as want:
                    await _send_resource(channel, want, self._answer(channel, want, broker))
        raise ProtocolViolation("too many messages")

    async def _answer(self, channel: WorkerConnection, want: WantMessage, broker: ResourceBroker) -> bytes | Path:
        if want.kind == "download":
            stored = await self._downloads.receive(channel, want.name)
            self._files_stored += 1
            return stored.model_dump_json().encode()
        content = await channel.receive_blob()
        async with channel.reading_ahead():
            if want.kind == "rename_download":
                stored = await self._downloads.rename(content.decode(errors="replace"), want.name)
                return stored.model_dump_json().encode()
            if want.kind == "flows":
                return json.dumps(await self.grants.flow_texts()).encode()
            if want.kind == "step":
                await self._admit_step(content)
                return b"null"
            return await broker.provide(want, content)

    async def _admit_step(self, content: bytes) -> None:
        try:
            self._charge(Usage.model_validate_json(content[:1000]))
        except ValidationError:
            raise ProtocolViolation("a malformed report of usage") from None
        if self.settings.audit == "required":
            await self.audit.flush()
            self.audit.refuse_if_broken()
        self.account.admit_step()

    def _log_step(self, record: dict[str, Any]) -> None:
        self._logged += 1
        facts = {name: bounded(record[name], self.account.redactor) for name in _STEP_FACTS if name in record}
        self._logged_characters += len(str(facts))
        if self._logged > _MAX_STEPS_LOGGED:
            raise ProtocolViolation("too much for the audit log")
        if self._logged_characters > _MAX_LOGGED_CHARACTERS:
            facts = {name: value for name, value in facts.items() if len(str(value)) <= _MAX_BRIEF_CHARACTERS}
        if self.settings.audit != "off":
            self.audit.append(facts | {"caller": self.call.caller, "session": self.call.record.session, "step": True})

    def _record_usage(self, reply: ReplyMessage) -> None:
        log = self.call.context.log
        log.url = reply.url
        log.label = reply.label
        log.blocked = reply.blocked
        log.open_values = set(reply.open_values)
        self.call.context.approvals.history = reply.approvals
        self._charge(reply)

    def _charge(self, usage: Usage) -> None:
        self.account.add_bytes(usage.traffic)
        self.account.add_seconds(usage.seconds)

    async def _store_downloads(self, channel: WorkerConnection, reply: ReplyMessage) -> str:
        """Stores the call's downloads. Returns the reply's text, with the names that they got in the store."""
        text = reply.failure.message if reply.failure else reply.text
        names = {name: stored for name, stored in reply.stored_files.items() if is_plain(stored)}
        notes = []
        for name in reply.files:
            try:
                self.stored_files[name] = await self._downloads.receive(channel, name)
                names[name] = self.stored_files[name].name
            except TabyardError as error:
                notes.append(f"The file {quote(name)} is lost: {error.message}")
        self.call.context.files += map(Path, names.values())
        return readable("\n".join([_with_stored_names(text, names), *notes]))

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


def _with_stored_names(text: str, names: dict[str, str]) -> str:
    """Replaces each download's name in the pod by its name in the store."""
    lengths = sorted(set(map(len, names)), reverse=True)
    start, *pieces = text.split(DOWNLOADS, MAX_FILES)
    for number, piece in enumerate(pieces):
        if name := next((piece[:length] for length in lengths if piece[:length] in names), ""):
            pieces[number] = names[name] + piece[len(name) :]
    return DOWNLOADS.join([start, *pieces])


async def _send_resource(
    channel: WorkerConnection, want: WantMessage, providing: Coroutine[Any, Any, bytes | Path]
) -> None:
    try:
        resource = await providing
    except TabyardError as error:
        await channel.send(GivenMessage(number=want.number, failure=Failure.of(error)), b"")
    else:
        await channel.send(GivenMessage(number=want.number), resource)
