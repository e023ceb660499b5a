"""A worker's side of the wire protocol."""

import asyncio
import json
import logging
import os
import tempfile
import time
from pathlib import Path

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.network.dialer import Dialer, OuterProxy
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.signal import Signal
from tabyard.errors import NotFound, StorageFailed, TabyardError
from tabyard.features.flows import flow_files
from tabyard.interfaces.cluster.wire_protocol import (
    PARKING_TIMEOUT_S,
    BeginMessage,
    CallMessage,
    DoneMessage,
    GivenMessage,
    HelloMessage,
    LoggedMessage,
    MessageChannel,
    ParkingMessage,
    ScriptsMessage,
    StateMessage,
)
from tabyard.interfaces.cluster.worker import checkpoint
from tabyard.interfaces.cluster.worker.dispatcher import WorkerDispatcher
from tabyard.interfaces.cluster.worker.job import Job
from tabyard.interfaces.cluster.worker.reply import ReplyBuilder
from tabyard.interfaces.cluster.worker.resource_client import GatewayResources, no_gateway_error
from tabyard.interfaces.cluster.worker.script_history import ScriptHistory
from tabyard.interfaces.cluster.worker.stored_downloads import StoredDownloads
from tabyard.runtime.dispatch.tool_registry import Effect, Trait

# How long to wait for a gateway, which may be waiting for its store.
_GATEWAY_TIMEOUT_S = 60

logger = logging.getLogger(__name__)


class WorkerSession:
    """The one session that a worker runs. It belongs to the first caller that a gateway names."""

    def __init__(self, dispatcher: WorkerDispatcher) -> None:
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
        # None while it is not known which one the store has.
        self._stored_checkpoint: Json | None = None
        self._parking = asyncio.Lock()
        self._history = ScriptHistory()
        # The audit records of the steps of calls that ended with no gateway to take them.
        self._unsent_steps: list[LoggedMessage] = []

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
            if not is_busy:
                async with deadline.limit(PARKING_TIMEOUT_S):
                    content = await checkpoint.capture_for_parking(slot, self._has_scripts)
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

    @property
    def _keeps_sandbox(self) -> bool:
        """Whether a script's names, or a paused script, must outlast the call. The session may have no page yet."""
        assert self.owner
        if not (kept := self._dispatcher.scripts.find(*self.owner)):
            return False
        return bool(kept.paused or self._dispatcher.sessions.slot(*self.owner) or not self._history.has_closed_page)

    @property
    def _has_scripts(self) -> bool:
        return self._keeps_sandbox or self._history.has_lost_names

    def _admit(self, hello: HelloMessage) -> bool:
        if self.is_spent or self.owner not in (None, (hello.caller, hello.session)):
            return False
        if not self.owner:
            self._claim_marker.touch()
            self.owner = hello.caller, hello.session
            self._resources = GatewayResources(self._settings, hello.caller, self._connected_jobs)
            self._downloads = StoredDownloads(self._resources)
            self._replies = ReplyBuilder(self._settings, self._resources, self._history, self._downloads)
            self._dispatcher.bind(self._resources, self._history, self._downloads)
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
                        had_scripts = await checkpoint.restore(self._dispatcher.sessions, *self.owner, saved, cause)
                    self._history.has_lost_names = had_scripts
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
            job.is_connected = True
        receiving = asyncio.create_task(self._receive_messages(channel, job, done))
        sending = asyncio.create_task(self._send_messages(channel, job, done))
        try:
            await asyncio.gather(receiving, sending)
        except BaseException:
            if job:
                self._disconnect(job)
                if not job.task.cancel():
                    self._note_lost_reply(job)
                    self._keep_leftovers(job)
            raise
        finally:
            receiving.cancel()
            sending.cancel()

    def _note_lost_reply(self, job: Job) -> None:
        """Warns the agent that a call had finished when its gateway hung up, so that it is not taken for unsent."""
        assert self.owner
        tool = self._dispatcher.tools.get(job.call.tool)
        slot = self._dispatcher.sessions.slot(*self.owner)
        if slot and not (tool and tool.for_call(job.call.arguments).effect is Effect.READS):
            text = f"An earlier {job.call.tool} had run to its end when its reply was lost. Look before repeating it."
            slot.session.notices.append(Notice(text, "pending"))

    def _keep_leftovers(self, job: Job) -> None:
        """Has the next call bring the audit records and downloads of one that gets no reply."""
        self._unsent_steps += job.take_unsent_steps()
        self._replies.leftover_files += job.context.files

    def _end_job(self, job: Job) -> None:
        self._jobs.discard(job)
        if not job.is_connected:
            if job.call.runs_script and not job.task.cancelled():
                self._note_lost_reply(job)
            self._keep_leftovers(job)

    def _disconnect(self, job: Job) -> None:
        job.is_connected = False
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
        if call.sealed_script:
            self._history.begin(call.arguments["code"], call.sealed_script)
        self._jobs.add(started := Job(self._dispatcher, call, self.owner, self._resources.masker))
        started.task.add_done_callback(lambda _: self._end_job(started))
        return started

    async def _receive_messages(
        self, channel: MessageChannel, job: Job | None, done: asyncio.Future[DoneMessage]
    ) -> None:
        while isinstance(message := await channel.receive(GivenMessage, DoneMessage), GivenMessage):
            assert job
            job.deliver_resource(message, await self._receive_file(channel))
        assert isinstance(message, DoneMessage)
        done.set_result(message)

    async def _receive_file(self, channel: MessageChannel) -> Path:
        """Receives a blob into a new file, which the caller must remove. A blob that breaks off leaves none."""
        descriptor, name = tempfile.mkstemp(dir=self._settings.data_dir)
        try:
            with os.fdopen(descriptor, "wb") as file:
                await channel.receive_blob_into(file, float("inf"))
        except BaseException:
            Path(name).unlink()
            raise
        return Path(name)

    async def _send_messages(self, channel: MessageChannel, job: Job | None, done: asyncio.Future[DoneMessage]) -> None:
        """Sends the job's messages, and then its reply with the session's checkpoint."""
        while self._unsent_steps:
            await channel.send(self._unsent_steps.pop(0))
        if job:
            if job.call.runs_script:
                await channel.send(ScriptsMessage(sealed=self._history.sealed))
            while item := await job.outbox.get():
                message, content = item
                await channel.send(message, *content)
            self._disconnect(job)
        async with self._storing, asyncio.timeout(None) as timeout:
            assert self.owner
            reply, blobs, files = self._replies.build(job, self._dispatcher.accounts.of(self.owner[0]))
            slot = self._dispatcher.sessions.slot(*self.owner)
            # An empty record replaces that of a session which has ended while other calls keep its pod.
            record = checkpoint.capture(slot, self._has_scripts)
            self._unanswered.discard(id(channel))
            is_running = any(not each.task.done() for each in self._jobs)
            reply.is_needed = bool(slot or self._keeps_sandbox or self._unanswered or is_running)
            self.is_spent |= not reply.is_needed
            new_checkpoint = json.dumps(record).encode() if record != self._stored_checkpoint else b""
            if new_checkpoint:
                # The gateway may store it, and then fail to say so.
                self._stored_checkpoint = None
            await channel.send(reply, *blobs, new_checkpoint if reply.is_needed else await self.trace())
            timeout.reschedule(asyncio.get_running_loop().time() + _GATEWAY_TIMEOUT_S * (1 + len(files)))
            confirmation = await done
            for path in files:
                self._downloads.note_sent(path, confirmation.files.get(path.name))
            if confirmation.is_stored:
                self._stored_checkpoint = record
