"""`tabyard gateway`: its dispatcher, and the start-up that connects it to its clusters."""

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
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Crashed, InvalidSettings, OutcomeUnknown, StorageFailed, TabyardError
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.interfaces.cluster.gateway import metrics
from tabyard.interfaces.cluster.gateway.forwarding import ForwardedCall
from tabyard.interfaces.cluster.gateway.kubernetes_api import KubernetesApi, Lease
from tabyard.interfaces.cluster.gateway.lease_lifecycle import LeaseLifecycle
from tabyard.interfaces.cluster.gateway.lease_roster import send_rosters
from tabyard.interfaces.cluster.gateway.pod_placement import FoundLease, PodPlacement
from tabyard.interfaces.cluster.gateway.pod_router import PodRouter, RoutedPod
from tabyard.interfaces.cluster.gateway.pod_seal import PodSeal
from tabyard.interfaces.cluster.gateway.region import Region
from tabyard.interfaces.cluster.gateway.script_grants import ScriptGrants, ScriptNames
from tabyard.interfaces.cluster.gateway.script_source import code_of
from tabyard.interfaces.cluster.gateway.storage import BucketFiles, BucketFlows
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnections
from tabyard.interfaces.cluster.wire_protocol import CallMessage, DoneMessage, ProtocolViolation
from tabyard.results import Result
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Tool, Trait
from tabyard.tools.plugins import load_plugins

_MAX_PODS_TRIED = 3
_MAX_QUESTIONS = 5
_STARTUP_TIMEOUT_S = 30

logger = logging.getLogger(__name__)


@asynccontextmanager
async def running_gateway(settings: Settings) -> AsyncIterator["Gateway"]:
    _check_settings(settings)
    async with AsyncExitStack() as stack:
        temp_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=_ensure_folder(settings.data_dir))))
        overrides = {"http": True, "flows": temp_dir / "flows", "uploads": temp_dir / "uploads"}
        settings = settings.model_copy(update=overrides)
        capacity_changed = Signal()
        regions = []
        for name in settings.clusters:
            api = await KubernetesApi.connect(name, settings)
            regions.append(Region(name, api, settings, capacity_changed))
            stack.push_async_callback(api.connection.close)
        gateway = Gateway(settings, PodPlacement(settings, regions, capacity_changed))
        stack.push_async_callback(gateway.lifecycle.close)
        await asyncio.to_thread(gateway.lifecycle.checkpoints.check_writable)
        for region in regions:
            gateway.lifecycle.tasks.start(region.follow())
            gateway.lifecycle.tasks.start(send_rosters(region, settings))
        gateway.lifecycle.tasks.start(gateway.lifecycle.run_reaper())
        # Otherwise a session in a cluster that has not been read yet would seem to be missing.
        ends = time.monotonic() + _STARTUP_TIMEOUT_S
        await capacity_changed.until(lambda: all(region.was_tried for region in regions), ends)
        yield gateway


def _ensure_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise StorageFailed(f"cannot make {folder}: {error.strerror}. Change --data-dir.") from None
    return folder


def _check_settings(settings: Settings) -> None:
    if not settings.store:
        raise InvalidSettings("a gateway keeps nothing itself. Give --store s3://BUCKET/PREFIX or file:///FOLDER.")
    if settings.auth and not (settings.token or settings.oauth_issuer):
        raise InvalidSettings("each replica would make a token of its own. Set TABYARD_TOKEN, or give --oauth-issuer.")
    if settings.engine in ("user", "remote") or settings.profile:
        raise InvalidSettings(
            "a gateway's browsers are its pods'. Leave out --profile, and the engines user and remote."
        )


class Gateway(BaseDispatcher):
    """A dispatcher that admits and audits calls like the local one, but runs each in its session's pod."""

    files: BucketFiles

    def __init__(self, settings: Settings, placement: PodPlacement) -> None:
        super().__init__(settings, settings.tools.split(","), has_spans=True, is_remote=True)
        self.tools |= {tool.name: tool for tool in load_plugins(settings)}
        self.files = BucketFiles(settings)
        self.placement = placement
        self.connections = WorkerConnections(settings)
        self.lifecycle = LeaseLifecycle(self, placement, self.connections)
        self._flows = BucketFlows(settings)
        self._store = EncryptedStore(settings)
        self._router = PodRouter(self, placement, self.lifecycle, self.connections)

    async def _fetch_flows(self, caller: str) -> None:
        await asyncio.to_thread(self._flows.fetch, caller)

    async def run(self, call: DispatchedCall) -> Result:
        settings = self.settings
        message = await self._message(call)
        # The worker's own deadline comes first. It stands still while a person has control, or is asked.
        seconds = call.tool.seconds(call.arguments, settings) + settings.timeout + settings.queue_wait
        if settings.approve or settings.approve_writes:
            seconds += PERSON_S * _MAX_QUESTIONS
        async with self._running.limit(call, seconds) as limit:
            limit.waiting_for = "the session's pod"
            limit.next_step = f"Try again, or use {hints.CLOSE_WITH_ALL}."
            for _ in range(_MAX_PODS_TRIED):
                if isinstance(routed := await self._router.route(call), Result):
                    return routed
                if not routed:
                    continue
                limit.sent_input = call.tool.effect is not Effect.READS
                forwarded = await self._for_pod(call, message, routed.leased.pod.uid)
                try:
                    return await self._forward(forwarded, routed, message)
                except ProtocolViolation as error:
                    logger.warning("a call broke off", extra={"pod": routed.leased.pod.name, "reason": str(error)})
                if limit.sent_input and call.tool.needs is not Needs.NOTHING:
                    raise OutcomeUnknown(forwarded.describe_loss())
        raise Crashed(f"{_MAX_PODS_TRIED} pods failed in a row. Try later, or use {hints.CLOSE_WITH_ALL}.")

    async def _message(self, call: DispatchedCall) -> CallMessage:
        flow = None
        if Trait.SAVES_FLOW in call.traits:
            await self._fetch_flows(call.caller)
            flow = await asyncio.to_thread(self._flows.about_to_save, call.caller, call.arguments["name"])
        elif isinstance(call.tool, FlowTool):
            flow = decode_text(await asyncio.to_thread(call.tool.path.read_bytes))
        context = call.context
        is_script_flow = isinstance(call.tool, FlowTool) and bool(call.tool.flow.code)
        return CallMessage(
            tool=call.tool.name,
            arguments=call.given,
            # The worker may have more switched on than this gateway, and a script could call those.
            tool_sets=sorted({tool.tool_set for tool in self._offered(call).values()}),
            can_ask=context.approvals.deferred.can_ask,
            answer=context.approvals.deferred.answer,
            flow=flow,
            runs_script=Trait.RUNS_SCRIPT in call.traits or is_script_flow,
        )

    def _offered(self, call: DispatchedCall) -> dict[str, Tool]:
        return {name: tool for name, tool in self.tools.items() if self.offers(name, call.context)}

    async def _for_pod(self, call: DispatchedCall, message: CallMessage, pod_uid: str) -> ForwardedCall:
        """Prepares the call for this pod. That includes sealing its script in the message."""
        seal = PodSeal(self._store, pod_uid)
        tools, names = self._offered(call), ScriptNames()
        if code := code_of(call):
            await asyncio.to_thread(names.add_code, code, tools)
            message.sealed_script = seal.seal("script", names.model_dump(mode="json"))
        elif isinstance(call.tool, FlowTool) and call.tool.flow.code:
            await asyncio.to_thread(names.add_flow, call.tool.flow, tools, call.arguments["values"])
        elif Trait.SAVES_FLOW in call.traits:
            # The code is not run, but the flows that it calls must be known.
            await asyncio.to_thread(names.add_code, call.arguments.get("code", ""), tools)
        grants = ScriptGrants(self.settings, call.caller, tools, self._flows, seal, names)
        return ForwardedCall(
            self.settings, call.account, self.audit, self.files, self._flows, call, seal, grants, message.runs_script
        )

    async def _forward(self, forwarded: ForwardedCall, routed: RoutedPod, message: CallMessage) -> Result:
        (region, lease, pod), connection, notice = routed
        is_reusable = False
        try:
            with self.lifecycle.in_use(FoundLease(region, lease)):
                reply, outcome, checkpoint_or_trace = await forwarded.run(connection, message)
                if reply.is_needed:
                    is_stored = await self._store_checkpoint(lease, checkpoint_or_trace)
                else:
                    is_stored = True
                    await self.lifecycle.release(FoundLease(region, lease), checkpoint_or_trace)
                # The call has had its effect, whatever becomes of the pod now.
                with suppress(ProtocolViolation):
                    await connection.send(DoneMessage(is_stored=is_stored, files=forwarded.stored_files))
                    is_reusable = reply.is_needed
        finally:
            if is_reusable:
                self.connections.keep(pod, connection)
            else:
                connection.abort()
        is_data = Trait.GIVES_DATA in forwarded.call.traits
        warning = self.lifecycle.lifetime_warning(lease) if reply.is_needed and not is_data else ""
        if isinstance(outcome, TabyardError):
            outcome.message = "\n".join(filter(None, [outcome.message, warning]))
            raise outcome
        notices = [Notice(text, "session") for text in (notice, warning) if text]
        return outcome.with_blocks(*notices, *outcome.blocks)

    async def _store_checkpoint(self, lease: Lease, content: bytes) -> bool:
        """Returns whether it was stored. This comes before the reply, so that a confirmed login cannot be lost."""
        try:
            if content:
                await asyncio.to_thread(self.lifecycle.checkpoints.save, lease, content)
            if content and lease.was_parked:
                await asyncio.to_thread(self.lifecycle.parked.delete, lease)
        except StorageFailed as error:
            metrics.UNSTORED.inc()
            logger.error("a checkpoint was not stored", extra={"reason": error.message})
            return False
        return True
