"""A worker's side of the wire protocol."""

import asyncio
import json
import logging
import tempfile
import time
from pathlib import Path

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.network.dialer import Dialer, OuterProxy
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.signal import Signal
from tabyard.core.untrusted_text import readable
from tabyard.errors import Expired, NotFound, StorageFailed, TabyardError
from tabyard.features.flows import flow_files
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cluster.wire_protocol import (
    PARKING_TIMEOUT_S,
    BeginMessage,
    CallMessage,
    DoneMessage,
    Failure,
    GivenMessage,
    HelloMessage,
    MessageChannel,
    ParkingMessage,
    ReplyMessage,
    StateMessage,
)
from tabyard.interfaces.cluster.worker import checkpoint
from tabyard.interfaces.cluster.worker.job import Job
from tabyard.interfaces.cluster.worker.resource_client import GatewayResources, no_gateway_error
from tabyard.results import Result, Screenshot
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.remote_files import for_remote
from tabyard.runtime.dispatch.tool_registry import Effect, Trait

# How long to wait for a gateway, which may be waiting for its store.
_GATEWAY_TIMEOUT_S = 60

logger = logging.getLogger(__name__)


class WorkerSession:
    """The one session that a worker runs. It belongs to the first caller that a gateway names."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.owner: tuple[str, str] | None = None
        self._dispatcher, self._settings = dispatcher, dispatcher.settings
        # This file outlives a restart of the container, which the session does not.
        self._claim_marker = self._settings.data_dir / "claimed"
        self.is_spent = self._claim_marker.exists()
        self._has_begun = False
        self._active_calls = 0
        self._call_ended = Signal()
        # The ids of the channels whose call has not had its reply.
        self._unanswered: set[int] = set()
        self._jobs: set[Job] = set()
        self._connected_jobs: list[Job] = []
        # Checkpoints reach the store in the order in which they were taken.
        self._storing = asyncio.Lock()
        self._stored_checkpoint: Json | None = None
        self._parking = asyncio.Lock()
        self._reported_usage = 0, 0.0

    async def handle_call(self, channel: MessageChannel) -> None:
        """Handles one exchange with a gateway, from its Hello to its Done."""
        hello = await channel.receive(HelloMessage)
        if self.is_spent:
            # Wait until the gateway that got the last reply has cleaned up.
            async with self._storing:
                pass
        if not self._admit(hello):
            await channel.send(StateMessage(state="spent"))
            return
        self._active_calls += 1
        self._unanswered.add(id(channel))
        try:
            async with asyncio.timeout(_GATEWAY_TIMEOUT_S + self._settings.timeout):
                await channel.send(StateMessage(state="bound" if self._has_begun else "fresh"))
                call = await channel.receive(BeginMessage, CallMessage)
                if isinstance(call, BeginMessage):
                    await self._begin(await channel.receive_blob(), call.cause)
                    await channel.send(StateMessage(state="spent" if self.is_spent else "bound"))
                    call = await channel.receive(CallMessage)
            assert isinstance(call, CallMessage)
            await self._serve(channel, call)
        finally:
            self._active_calls -= 1
            self._unanswered.discard(id(channel))
            self._call_ended.notify()

    async def prepare_parking(self, channel: MessageChannel) -> None:
        """Gives a gateway the session's last checkpoint. The session goes on until its Lease is deleted."""
        # Every replica finds the session idle at once. The others wait here until the first has hung up.
        async with self._parking:
            if self.is_spent or not self._has_begun:
                return
            assert self.owner
            slot = self._dispatcher.sessions.slot(*self.owner)
            is_busy = bool(self._jobs or (slot and slot.is_transferring))
            content = b""
            if slot and not is_busy:
                async with deadline.limit(PARKING_TIMEOUT_S):
                    content = await checkpoint.capture_for_parking(slot)
            # The gateway deletes the stored one.
            self._stored_checkpoint = None
            await channel.send(ParkingMessage(is_busy=is_busy), content)
            await asyncio.wait_for(channel.receive_raw(), _GATEWAY_TIMEOUT_S)

    async def wait_until_idle(self, seconds: float) -> None:
        await self._call_ended.until(lambda: not self._active_calls, time.monotonic() + seconds)

    async def trace(self) -> bytes:
        """The session's trace as JSON, whether it is running or has ended. Empty if there is none."""
        monitor = self._dispatcher.monitor
        if not self.owner or not monitor.is_enabled:
            return b""
        try:
            return json.dumps(await monitor.latest_trace(*self.owner)).encode()
        except (NotFound, StorageFailed):
            return b""

    def _admit(self, hello: HelloMessage) -> bool:
        if self.is_spent or self.owner not in (None, (hello.caller, hello.session)):
            return False
        if not self.owner:
            self._claim_marker.touch()
            self.owner = hello.caller, hello.session
            self._resources = GatewayResources(self._settings, hello.caller, self._connected_jobs)
            self._dispatcher.accounts.resources_of = lambda _: self._resources
            self._dispatcher.sessions.keeps_spare = False
        self._resources.update_from(hello)
        Dialer.outer_proxy = OuterProxy(*hello.proxy)
        return True

    async def _begin(self, saved: bytes, cause: str) -> None:
        assert self.owner
        async with self._storing:
            if saved and not self._has_begun and not self.is_spent:
                # If anything stops the restore half way, the pod must not be taken for one that has the session.
                is_restored = False
                try:
                    async with deadline.limit(self._settings.timeout):
                        await checkpoint.restore(self._dispatcher.sessions, *self.owner, saved, cause)
                    is_restored = True
                except (TabyardError, CdpError, ValueError, LookupError, TypeError) as error:
                    logger.error("the session was not restored", extra={"reason": repr(error)[:300]})
                finally:
                    self.is_spent = not is_restored
            self._has_begun = True

    async def _serve(self, channel: MessageChannel, call: CallMessage) -> None:
        job = self._job_for(call)
        done = asyncio.get_running_loop().create_future()
        # Before the job's first step, which may be to request a resource.
        if job:
            self._connected_jobs.append(job)
        receiving = asyncio.create_task(self._receive_messages(channel, job, done))
        sending = asyncio.create_task(self._send_messages(channel, job, done))
        try:
            await asyncio.gather(receiving, sending)
        except BaseException:
            if job:
                self._disconnect(job)
                if not job.task.cancel():
                    self._note_lost_reply(job)
            raise
        finally:
            receiving.cancel()
            sending.cancel()

    def _note_lost_reply(self, job: Job) -> None:
        """Warns the agent that a call had finished when its gateway hung up, so that it is not taken for unsent."""
        assert self.owner
        tool = self._dispatcher.tools.get(job.call.tool)
        slot = self._dispatcher.sessions.slot(*self.owner)
        if slot and not (tool and tool.effect is Effect.READS):
            text = f"An earlier {job.call.tool} had run to its end when its reply was lost. Look before repeating it."
            slot.session.notices.append(Notice(text, "pending"))

    def _disconnect(self, job: Job) -> None:
        if job in self._connected_jobs:
            self._connected_jobs.remove(job)
        job.fail_requests(no_gateway_error())

    def _job_for(self, call: CallMessage) -> Job | None:
        """Starts the call, or resumes the one whose question it answers. None if that question is no longer open."""
        assert self.owner
        if call.answer:
            asking = (job for job in self._jobs if job.question and job.question[0] == call.answer[0])
            if job := next((job for job in asking if job.call.tool == call.tool), None):
                job.answer(call.answer[1])
            return job
        tool = self._dispatcher.tools.get(call.tool)
        saves_flow = tool and Trait.SAVES_FLOW in tool.traits_of(call.arguments)
        name = str(call.arguments.get("name")) if saves_flow else call.tool
        if call.flow is not None and (path := flow_files.path_for_name(self._settings.flows_of(self.owner[0]), name)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(call.flow, encoding="utf-8", errors="replace")
        self._jobs.add(started := Job(self._dispatcher, call, self.owner, self._resources.masker))
        started.task.add_done_callback(lambda _: self._jobs.discard(started))
        return started

    async def _receive_messages(self, channel: MessageChannel, job: Job | None, done: asyncio.Future[bool]) -> None:
        while isinstance(message := await channel.receive(GivenMessage, DoneMessage), GivenMessage):
            with tempfile.NamedTemporaryFile(dir=self._settings.data_dir, delete=False) as file:
                await channel.receive_blob_into(file, float("inf"))
            assert job
            job.deliver_resource(message, Path(file.name))
        assert isinstance(message, DoneMessage)
        done.set_result(message.is_stored)

    async def _send_messages(self, channel: MessageChannel, job: Job | None, done: asyncio.Future[bool]) -> None:
        """Sends the job's messages, and then its reply with the session's checkpoint."""
        if job:
            while item := await job.outbox.get():
                message, content = item
                await channel.send(message, *content)
            self._disconnect(job)
        async with self._storing, asyncio.timeout(None) as timeout:
            reply, blobs, files = self._reply(job)
            assert self.owner
            slot = self._dispatcher.sessions.slot(*self.owner)
            # An empty record replaces that of a session which has ended while other calls keep its pod.
            record = checkpoint.capture(slot) if slot else {}
            self._unanswered.discard(id(channel))
            reply.is_needed = bool(slot or self._unanswered or any(not each.task.done() for each in self._jobs))
            self.is_spent |= not reply.is_needed
            new_checkpoint = json.dumps(record).encode() if record != self._stored_checkpoint else b""
            await channel.send(reply, *blobs, new_checkpoint if reply.is_needed else await self.trace())
            for path in files:
                # The name stays taken, and the pod's memory is freed.
                path.write_bytes(b"")
            timeout.reschedule(asyncio.get_running_loop().time() + _GATEWAY_TIMEOUT_S * (1 + len(files)))
            if await done:
                self._stored_checkpoint = record

    def _reply(self, job: Job | None) -> tuple[ReplyMessage, list[bytes | Path], list[Path]]:
        """The reply, the blobs that follow it, and the downloads among those."""
        assert self.owner
        if not job:
            expired = Expired("that question is no longer open, and counted as a no. Look, then make the call anew.")
            return ReplyMessage(failure=Failure.of(expired)), [b""], []
        if not job.task.done():
            return ReplyMessage(question=job.question), [b""], []
        caller = self.owner[0]
        context = job.context
        outcome = job.task.result()
        account = self._dispatcher.accounts.of(caller)
        files = list(context.files)

        def for_client(text: str) -> str:
            text = text.replace(f"{self._settings.flows_of(caller)}/", "")
            return readable(for_remote(text, self._settings, caller))

        reply = ReplyMessage(
            files=[path.name for path in files],
            open_values=list(context.log.open_values),
            traffic=max(account.total_spent[0] - self._reported_usage[0], 0),
            seconds=max(account.total_spent[1] - self._reported_usage[1], 0),
            approvals=[(readable(action), is_given) for action, is_given in context.approvals.history],
            **account.redactor.redact({"url": (context.log.url or "")[:20_000] or None, "label": context.log.label}),
            blocked=account.redactor.redact(context.log.blocked[:100]),
        )
        self._reported_usage = account.total_spent
        pictures: list[bytes] = []
        if isinstance(outcome, Result):
            reply.text = for_client(outcome.text)
        else:
            reply.failure = Failure.of(type(outcome)(for_client(outcome.message), outcome.retry_after))
        if isinstance(outcome, Screenshot) and outcome.mime_type.startswith("image/"):
            pictures, reply.pictures = outcome.parts, len(outcome.parts)
            reply.picture_type = "image/png" if outcome.mime_type == "image/png" else "image/jpeg"
        return reply, [*pictures, *files, Path(outcome.path) if isinstance(outcome, SavedFlow) else b""], files
