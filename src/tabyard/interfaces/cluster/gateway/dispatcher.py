"""`tabyard gateway`: takes calls as one machine does, and has each run in its session's pod. It keeps nothing."""

import asyncio
import logging
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from tabyard.core import hints
from tabyard.core.approval_requests import PERSON_S
from tabyard.core.decoding import decode_text
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.errors import Crashed, InvalidSettings, OutcomeUnknown, StorageFailed, TabyardError
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.gateway import metrics
from tabyard.interfaces.cluster.gateway.forwarding import ForwardedCall
from tabyard.interfaces.cluster.gateway.kubernetes_api import KubernetesApi, Lease
from tabyard.interfaces.cluster.gateway.lease_lifecycle import LeaseLifecycle
from tabyard.interfaces.cluster.gateway.lease_roster import keep_proxies_told
from tabyard.interfaces.cluster.gateway.pod_placement import Found, PodPlacement
from tabyard.interfaces.cluster.gateway.pod_router import PodRouter, RoutedPod
from tabyard.interfaces.cluster.gateway.region import Region
from tabyard.interfaces.cluster.gateway.storage import BucketFiles, BucketFlows
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnections
from tabyard.results import Result
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Trait
from tabyard.tools.plugins import load_plugins

_MOST_PODS_TRIED = 3
_MOST_QUESTIONS = 5
_STARTING_S = 30

logger = logging.getLogger(__name__)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator["Gateway"]:
    _refuse_unfit(settings)
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=_made(settings.data_dir))))
        settings = settings.model_copy(
            update={"http": True, "flows": scratch / "flows", "uploads": scratch / "uploads"}
        )
        room, regions = Signal(), []
        for name in settings.clusters:
            regions.append(Region(name, api := await KubernetesApi.connect(name, settings), settings, room))
            stack.push_async_callback(api.connection.close)
        gateway = Gateway(settings, PodPlacement(settings, regions, room))
        stack.push_async_callback(gateway.leasing.close)
        await asyncio.to_thread(gateway.leasing.checkpoints.prove)
        for region in regions:
            gateway.leasing.spawn(region.follow())
            gateway.leasing.spawn(keep_proxies_told(region, settings))
        gateway.leasing.spawn(gateway.leasing.make_rounds())
        # Or a session in a cluster that has not been read yet would seem to be missing.
        await room.until(lambda: all(region.was_tried for region in regions), time.monotonic() + _STARTING_S)
        yield gateway


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise StorageFailed(f"cannot make {folder}: {error.strerror}. Change --data-dir.") from None
    return folder


def _refuse_unfit(settings: Settings) -> None:
    if not settings.store:
        raise InvalidSettings("a gateway keeps nothing itself. Give --store s3://BUCKET/PREFIX or file:///FOLDER.")
    if settings.auth and not (settings.token or settings.oauth_issuer):
        raise InvalidSettings("each replica would make a token of its own. Set TABYARD_TOKEN, or give --oauth-issuer.")
    if settings.engine in ("user", "remote") or settings.profile:
        raise InvalidSettings(
            "a gateway's browsers are its pods'. Leave out --profile, and the engines user and remote."
        )


class Gateway(BaseDispatcher):
    files: BucketFiles

    def __init__(self, settings: Settings, placement: PodPlacement) -> None:
        super().__init__(settings, settings.tools.split(","), has_spans=True, is_remote=True)
        self.tools |= {tool.name: tool for tool in load_plugins(settings)}
        self.files, self.placement, self.links = BucketFiles(settings), placement, WorkerConnections(settings)
        self.leasing = LeaseLifecycle(self, placement, self.links)
        self._flows, self._reaching = BucketFlows(settings), PodRouter(self, placement, self.leasing, self.links)

    async def _fetch_flows(self, caller: str) -> None:
        await asyncio.to_thread(self._flows.fetch, caller)

    async def run(self, call: DispatchedCall) -> Result:
        settings, message = self.settings, await self._message(call)
        # The worker's own deadline comes first. It stands still while a person has control, or is asked.
        seconds = call.tool.seconds(call.arguments, settings) + settings.timeout + settings.queue_wait
        if settings.approve or settings.approve_writes:
            seconds += PERSON_S * _MOST_QUESTIONS
        forwarding = ForwardedCall(settings, call.account, self.audit, self.files, self._flows, call)
        async with self._running.limit(call, seconds) as limit:
            limit.waiting_for, limit.next_step = "the session's pod", f"Try again, or use {hints.CLOSE_WITH_ALL}."
            for _ in range(_MOST_PODS_TRIED):
                if isinstance(reached := await self._reaching.reach(call), Result):
                    return reached
                if not reached:
                    continue
                limit.sent_input = call.tool.effect is not Effect.READS
                try:
                    return await self._forward(forwarding, reached, message)
                except wire_protocol.ProtocolViolation as error:
                    logger.warning("a call broke off", extra={"pod": reached.held.pod.name, "reason": str(error)})
                if limit.sent_input and call.tool.needs is not Needs.NOTHING:
                    raise OutcomeUnknown(
                        "the session's pod was lost during the call, which was not sent again. "
                        "The next call restores the session. Look before repeating it."
                    )
        raise Crashed(f"{_MOST_PODS_TRIED} pods failed in a row. Try later, or use {hints.CLOSE_WITH_ALL}.")

    async def _message(self, call: DispatchedCall) -> wire_protocol.CallMessage:
        flow = None
        if Trait.SAVES_FLOW in call.traits:
            await self._fetch_flows(call.caller)
            flow = self._flows.about_to_save(call.caller, call.arguments["name"])
        elif isinstance(call.tool, FlowTool):
            flow = decode_text(call.tool.path.read_bytes())
        context = call.context
        tool_sets = None if context.tool_sets is None else sorted(context.tool_sets)
        return wire_protocol.CallMessage(
            tool=call.tool.name,
            arguments=call.given,
            tool_sets=tool_sets,
            can_ask=context.approvals.deferred.can_ask,
            answer=context.approvals.deferred.answer,
            flow=flow,
        )

    async def _forward(
        self, forwarding: ForwardedCall, reached: RoutedPod, message: wire_protocol.CallMessage
    ) -> Result:
        (region, lease, pod), link, news = reached
        is_kept = False
        try:
            with self.leasing.in_use(Found(region, lease)):
                reply, outcome, last = await forwarding.run(link, message)
                if reply.is_needed:
                    is_stored = await self._store_checkpoint(lease, last)
                else:
                    is_stored = True
                    await self.leasing.release(Found(region, lease), last)
                # The call has had its effect, whatever becomes of the pod now.
                with suppress(wire_protocol.ProtocolViolation):
                    await link.send(wire_protocol.DoneMessage(is_stored=is_stored))
                    is_kept = reply.is_needed
        finally:
            self.links.keep(pod, link) if is_kept else link.drop()
        is_data = Trait.GIVES_DATA in forwarding.call.traits
        warning = self.leasing.warning(lease) if reply.is_needed and not is_data else ""
        if isinstance(outcome, TabyardError):
            outcome.message = "\n".join(filter(None, [outcome.message, warning]))
            raise outcome
        notices = [Notice(text, "session") for text in (news if type(outcome) is Result else "", warning) if text]
        return outcome.with_blocks(*notices, *outcome.blocks)

    async def _store_checkpoint(self, lease: Lease, content: bytes) -> bool:
        """Before the reply, so that no login that it confirms can be lost."""
        try:
            if content:
                await asyncio.to_thread(self.leasing.checkpoints.save, lease, content)
            if content and lease.was_parked:
                await asyncio.to_thread(self.leasing.parked.delete, lease)
        except StorageFailed as error:
            metrics.UNSTORED.inc()
            logger.error("a checkpoint was not stored", extra={"reason": error.message})
            return False
        return True
