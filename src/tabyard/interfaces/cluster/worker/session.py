"""A worker's one session, and its side of each conversation with a gateway."""

import asyncio
import json
import logging
import tempfile
import time
from pathlib import Path

from tabyard.browser.cdp.connection import CdpError, Json
from tabyard.browser.network.dialer import Dialer, OuterProxy
from tabyard.core import deadline
from tabyard.core.quoting import readable
from tabyard.core.reply_blocks import Notice
from tabyard.core.signal import Signal
from tabyard.errors import Expired, NotFound, StorageFailed, TabyardError
from tabyard.features.flows import flow_files
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.worker import checkpoint
from tabyard.interfaces.cluster.worker.job import Job
from tabyard.interfaces.cluster.worker.resource_client import GatewayResources, no_gateway
from tabyard.results import Result, Screenshot
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.remote_files import for_remote
from tabyard.runtime.dispatch.tool_registry import Effect, Trait

# For a gateway that waits on its store.
_GATEWAY_S = 60

logger = logging.getLogger(__name__)


class WorkerSession:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.owner: tuple[str, str] | None = None
        self._dispatcher, self._settings = dispatcher, dispatcher.settings
        # It outlives a restart of the container, which the session does not.
        self._marker = self._settings.data_dir / "claimed"
        self.is_spent = self._marker.exists()
        self._has_begun = False
        self._talking, self._ended = 0, Signal()
        # The conversations that have not had their reply.
        self._unanswered: set[int] = set()
        self._jobs: set[Job] = set()
        self._connected: list[Job] = []
        # Checkpoints reach the store in the order in which they were taken.
        self._storing = asyncio.Lock()
        self._stored: Json | None = None
        self._parking = asyncio.Lock()
        self._reported = 0, 0.0

    async def converse(self, line: wire_protocol.MessageChannel) -> None:
        hello = await line.receive(wire_protocol.HelloMessage)
        if self.is_spent:
            # Until the gateway that was told has cleared up.
            async with self._storing:
                pass
        if not self._admit(hello):
            await line.send(wire_protocol.StateMessage(state="spent"))
            return
        self._talking += 1
        self._unanswered.add(id(line))
        try:
            async with asyncio.timeout(_GATEWAY_S + self._settings.timeout):
                await line.send(wire_protocol.StateMessage(state="bound" if self._has_begun else "fresh"))
                if isinstance(
                    call := await line.receive(wire_protocol.BeginMessage, wire_protocol.CallMessage),
                    wire_protocol.BeginMessage,
                ):
                    await self._begin(await line.blob(), call.cause)
                    await line.send(wire_protocol.StateMessage(state="spent" if self.is_spent else "bound"))
                    call = await line.receive(wire_protocol.CallMessage)
            assert isinstance(call, wire_protocol.CallMessage)
            await self._serve(line, call)
        finally:
            self._talking -= 1
            self._unanswered.discard(id(line))
            self._ended.notify()

    async def prepare_parking(self, line: wire_protocol.MessageChannel) -> None:
        """Gives a gateway the session's last checkpoint. The session goes on until its Lease is deleted."""
        # Every replica finds the session idle at once. The others wait here until the first has hung up.
        async with self._parking:
            if self.is_spent or not self._has_begun:
                return
            assert self.owner
            seat = self._dispatcher.sessions.seat(*self.owner)
            is_busy = bool(self._jobs or (seat and seat.is_transferring))
            content = b""
            if seat and not is_busy:
                async with deadline.limit(wire_protocol.PARKING_S):
                    content = await checkpoint.take_last(seat)
            # The gateway deletes the stored one.
            self._stored = None
            await line.send(wire_protocol.ParkingMessage(is_busy=is_busy), content)
            await asyncio.wait_for(line.take(), _GATEWAY_S)

    async def until_quiet(self, seconds: float) -> None:
        await self._ended.until(lambda: not self._talking, time.monotonic() + seconds)

    async def trace(self) -> bytes:
        """Of the session that runs, or else of the last."""
        desk = self._dispatcher.desk
        if not self.owner or not desk.is_open:
            return b""
        try:
            return json.dumps(await desk.latest(*self.owner)).encode()
        except (NotFound, StorageFailed):
            return b""

    def _admit(self, hello: wire_protocol.HelloMessage) -> bool:
        if self.is_spent or self.owner not in (None, (hello.caller, hello.session)):
            return False
        if not self.owner:
            self._marker.touch()
            self.owner = hello.caller, hello.session
            self._borrowed = GatewayResources(self._settings, hello.caller, self._connected)
            self._dispatcher.accounts.belongings_of = lambda _: self._borrowed
            self._dispatcher.sessions.keeps_spare = False
        self._borrowed.learn(hello)
        Dialer.outer_proxy = OuterProxy(*hello.proxy)
        return True

    async def _begin(self, saved: bytes, cause: str) -> None:
        assert self.owner
        async with self._storing:
            if saved and not self._has_begun and not self.is_spent:
                # Whatever stops it half way, the pod must not pass for one with the session.
                is_whole = False
                try:
                    async with deadline.limit(self._settings.timeout):
                        await checkpoint.restore(self._dispatcher.sessions, *self.owner, saved, cause)
                    is_whole = True
                except (TabyardError, CdpError, ValueError, LookupError, TypeError) as error:
                    logger.error("the session was not restored", extra={"reason": repr(error)[:300]})
                finally:
                    self.is_spent = not is_whole
            self._has_begun = True

    async def _serve(self, line: wire_protocol.MessageChannel, call: wire_protocol.CallMessage) -> None:
        job, done = self._job_for(call), asyncio.get_running_loop().create_future()
        # Before the job's first step, which may be to borrow something.
        self._connected += filter(None, [job])
        listening = asyncio.create_task(self._listen(line, job, done))
        speaking = asyncio.create_task(self._speak(line, job, done))
        try:
            await asyncio.gather(listening, speaking)
        except BaseException:
            if job:
                self._disconnect(job)
                if not job.task.cancel():
                    self._note_lost_reply(job)
            raise
        finally:
            listening.cancel()
            speaking.cancel()

    def _note_lost_reply(self, job: Job) -> None:
        """For a call that had finished here when its gateway hung up, so that its agent may take it for unsent."""
        assert self.owner
        tool, seat = self._dispatcher.tools.get(job.call.tool), self._dispatcher.sessions.seat(*self.owner)
        if seat and not (tool and tool.effect is Effect.READS):
            seat.session.notices.append(
                Notice(
                    f"An earlier {job.call.tool} had run to its end when its reply was lost. Look before repeating it.",
                    "pending",
                )
            )

    def _disconnect(self, job: Job) -> None:
        if job in self._connected:
            self._connected.remove(job)
        job.drop_wants(no_gateway())

    def _job_for(self, call: wire_protocol.CallMessage) -> Job | None:
        assert self.owner
        if call.answer:
            asking = (job for job in self._jobs if job.question and job.question[0] == call.answer[0])
            if job := next((job for job in asking if job.call.tool == call.tool), None):
                job.answer(call.answer[1])
            return job
        tool = self._dispatcher.tools.get(call.tool)
        saves_flow = tool and Trait.SAVES_FLOW in tool.traits_of(call.arguments)
        name = str(call.arguments.get("name")) if saves_flow else call.tool
        if call.flow is not None and (path := flow_files.path_of(self._settings.flows_of(self.owner[0]), name)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(call.flow, encoding="utf-8", errors="replace")
        self._jobs.add(started := Job(self._dispatcher, call, self.owner, self._borrowed.screen))
        started.task.add_done_callback(lambda _: self._jobs.discard(started))
        return started

    async def _listen(self, line: wire_protocol.MessageChannel, job: Job | None, done: asyncio.Future[bool]) -> None:
        while isinstance(
            message := await line.receive(wire_protocol.GivenMessage, wire_protocol.DoneMessage),
            wire_protocol.GivenMessage,
        ):
            with tempfile.NamedTemporaryFile(dir=self._settings.data_dir, delete=False) as file:
                await line.blob_into(file, float("inf"))
            assert job
            job.give(message, Path(file.name))
        assert isinstance(message, wire_protocol.DoneMessage)
        done.set_result(message.is_stored)

    async def _speak(self, line: wire_protocol.MessageChannel, job: Job | None, done: asyncio.Future[bool]) -> None:
        if job:
            while item := await job.outbox.get():
                await line.send(item[0], *item[1])
            self._disconnect(job)
        async with self._storing, asyncio.timeout(None) as patience:
            reply, blobs, files = self._reply(job)
            assert self.owner
            seat = self._dispatcher.sessions.seat(*self.owner)
            # An empty record replaces that of a session which has ended while other calls keep its pod.
            record = checkpoint.take(seat) if seat else {}
            self._unanswered.discard(id(line))
            reply.is_needed = bool(seat or self._unanswered or any(not each.task.done() for each in self._jobs))
            self.is_spent |= not reply.is_needed
            news = json.dumps(record).encode() if record != self._stored else b""
            await line.send(reply, *blobs, news if reply.is_needed else await self.trace())
            for path in files:
                # The name stays taken, and the pod's memory is freed.
                path.write_bytes(b"")
            patience.reschedule(asyncio.get_running_loop().time() + _GATEWAY_S * (1 + len(files)))
            if await done:
                self._stored = record

    def _reply(self, job: Job | None) -> tuple[wire_protocol.ReplyMessage, list[bytes | Path], list[Path]]:
        assert self.owner
        if not job:
            late = Expired("that question is no longer open, and counted as a no. Look, then make the call anew.")
            return wire_protocol.ReplyMessage(failure=wire_protocol.Failure.of(late)), [b""], []
        if not job.task.done():
            return wire_protocol.ReplyMessage(question=job.question), [b""], []
        caller, context, outcome = self.owner[0], job.context, job.task.result()
        account, files = self._dispatcher.accounts.of(caller), list(context.files)

        def worded(text: str) -> str:
            text = text.replace(f"{self._settings.flows_of(caller)}/", "")
            return readable(for_remote(text, self._settings, caller))

        reply = wire_protocol.ReplyMessage(
            files=[path.name for path in files],
            open_values=list(context.log.open_values),
            traffic=max(account.spent_in_all[0] - self._reported[0], 0),
            seconds=max(account.spent_in_all[1] - self._reported[1], 0),
            approvals=[(readable(action), is_given) for action, is_given in context.approvals.history],
            **account.redactor.clean({"url": (context.log.url or "")[:20_000] or None, "label": context.log.label}),
            blocked=account.redactor.clean(context.log.blocked[:100]),
        )
        self._reported = account.spent_in_all
        pictures: list[bytes] = []
        if isinstance(outcome, Result):
            reply.text = worded(outcome.text)
        else:
            reply.failure = wire_protocol.Failure.of(type(outcome)(worded(outcome.message), outcome.retry_after))
        if isinstance(outcome, Screenshot) and outcome.mime_type.startswith("image/"):
            pictures, reply.pictures = outcome.parts, len(outcome.parts)
            reply.picture_type = "image/png" if outcome.mime_type == "image/png" else "image/jpeg"
        return reply, [*pictures, *files, Path(outcome.path) if isinstance(outcome, SavedFlow) else b""], files
