"""Routes a call to its session's pod."""

import asyncio
import dataclasses
import logging
import time
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from tabyard.core import hints
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument, NoPage, StorageFailed
from tabyard.interfaces.cluster import proxy_credentials
from tabyard.interfaces.cluster.gateway import metrics
from tabyard.interfaces.cluster.gateway.kubernetes_api import ApiUnavailable, Conflict, Lease
from tabyard.interfaces.cluster.gateway.lease_lifecycle import LeaseLifecycle
from tabyard.interfaces.cluster.gateway.pod_placement import FoundLease, LeasedPod, PodPlacement, SessionEnded
from tabyard.interfaces.cluster.gateway.pool_choice import choose_pool
from tabyard.interfaces.cluster.gateway.script_source import code_of
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection, WorkerConnections
from tabyard.interfaces.cluster.wire_protocol import (
    BeginMessage,
    HelloMessage,
    ProtocolViolation,
    StateMessage,
    refuse_other_engine,
)
from tabyard.results import Result
from tabyard.runtime.dispatch.base_dispatcher import BaseDispatcher
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Needs, Trait
from tabyard.runtime.sessions.expiry_messages import (
    cause_of_parking,
    expired_error,
    expiry_notice,
    reason_for_dropping,
    reason_for_expiry,
)

_STORE_DOWN_NOTICE = "This session is new, with no cookies: the store could not be asked for a parked one of its name."

logger = logging.getLogger(__name__)


class RoutedPod(NamedTuple):
    leased: LeasedPod
    connection: WorkerConnection
    # For the agent: what became of the session that had this name before.
    notice: str


class _Lookup(NamedTuple):
    found: FoundLease | None
    # The Lease to make if there is none.
    draft: Lease | None
    # Why the last session of this name ended.
    expiry: str = ""
    # The store did not say whether a session of this name is parked.
    is_unsure: bool = False


class PodRouter:
    """Finds, claims or restores a session's pod, and connects to it."""

    def __init__(
        self,
        dispatcher: BaseDispatcher,
        placement: PodPlacement,
        lifecycle: LeaseLifecycle,
        connections: WorkerConnections,
    ) -> None:
        self._settings, self._accounts = dispatcher.settings, dispatcher.accounts
        self._tools = dispatcher.tools
        self._placement, self._lifecycle, self._connections = placement, lifecycle, connections
        self._proxy_key = proxy_credentials.key_of(self._settings)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def route(self, call: DispatchedCall) -> RoutedPod | Result | None:
        """Returns a pod that is ready for the call, the result if no pod is needed, or None if the pod has failed."""
        began = time.monotonic()
        caller, session = call.caller, call.session
        name = self._placement.lease_name(caller, session)
        async with self._locks.setdefault(name, asyncio.Lock()):
            lookup = await self._find(call, name)
            leased = await self._place(call, name, lookup)
            if not leased and lookup.found:
                # The Lease went while a pod was sought. If the session was parked, it must not start again empty.
                lookup = await self._find_without_lease(call, name, lookup.expiry)
                leased = await self._place(call, name, lookup)
        found, _, expiry, is_unsure = lookup
        if not isinstance(leased, LeasedPod):
            return leased or self._without_session(call, expiry)
        refuse_other_engine(leased.lease.pool, call.arguments)
        if not (connection := await self._connect(leased, caller, session, Trait.ENDS_SESSION in call.traits)):
            return None
        if not found:
            metrics.CLAIM_SECONDS.observe(seconds := time.monotonic() - began)
            facts = {"pod": leased.pod.name, "cluster": leased.region.name, "ms": round(seconds * 1000)}
            logger.info("pod claimed", extra=facts | {"caller": caller, "session": call.record.session})
        if is_unsure:
            return RoutedPod(leased, connection, _STORE_DOWN_NOTICE)
        return RoutedPod(leased, connection, expiry_notice(expiry) if expiry else "")

    async def _place(self, call: DispatchedCall, name: str, lookup: _Lookup) -> LeasedPod | Result | None:
        """The session's pod, the result of ending a session that has none, or None if there is no session."""
        found, draft = lookup.found, lookup.draft
        if found and Trait.ENDS_SESSION in call.traits and not found.region.pod_of(found.lease):
            await self._lifecycle.release(found)
            return Result(text="The session has ended; its pod had been lost.")
        if draft and draft.was_parked and Trait.ENDS_SESSION in call.traits:
            await asyncio.to_thread(self._lifecycle.parked.forget, name)
            return Result(text="Closed every tab; the session has ended.")
        try:
            return await self._placement.place(found, draft, name, call.caller)
        except SessionEnded:
            return None

    async def _find(self, call: DispatchedCall, name: str) -> _Lookup:
        """Looks for the session's Lease. One that is due to expire or to be parked is dealt with first."""
        placement = self._placement
        expiry = ""
        found = placement.cached(name) or (None if _may_start(call) else await placement.read(name))
        while found and found.region.may_expire and (expiry := self._lifecycle.expiry(found.lease)):
            with suppress(Conflict, ApiUnavailable):
                await self._lifecycle.expire(found)
            found = await placement.read(name)
        while (
            found
            and found.region.may_expire
            and self._lifecycle.is_idle(found.lease)
            and Trait.ENDS_SESSION not in call.traits
        ):
            # The reaper is about to park it, which a call must not run beside.
            with suppress(Conflict, ApiUnavailable):
                await self._lifecycle.park(found)
            before, found = found, await placement.read(name)
            if found == before:
                break
        return _Lookup(found, None, expiry) if found else await self._find_without_lease(call, name, expiry)

    async def _find_without_lease(self, call: DispatchedCall, name: str, expiry: str) -> _Lookup:
        """Looks among the parked sessions and the checkpoints of unreachable clusters, or drafts a new session."""
        placement = self._placement
        is_unsure = False
        try:
            lookup = await self._find_parked(call, name)
        except StorageFailed:
            if not _may_start(call):
                raise
            is_unsure = True
        else:
            if lookup.draft:
                return lookup
            expiry = expiry or lookup.expiry
        if not all(region.is_up for region in placement.regions):
            saved: Any = await asyncio.to_thread(self._lifecycle.checkpoints.latest, name)
            if saved and not 0 < self._settings.session_lifetime < time.time() - saved["opened"]:
                facts = saved["pool"], saved["moves"] + 1, saved["opened"]
                return _Lookup(None, placement.draft(call.caller, call.session, *facts))
        if not _may_start(call):
            return _Lookup(None, None, expiry)
        draft = placement.draft(call.caller, call.session, choose_pool(call, self._settings, self._tools))
        return _Lookup(None, draft, expiry, is_unsure)

    async def _find_parked(self, call: DispatchedCall, name: str) -> _Lookup:
        if not (parked := await asyncio.to_thread(self._lifecycle.parked.find, name)):
            return _Lookup(None, None)
        expiry = reason_for_expiry(self._settings, False, time.time() - parked.opened)
        if parked.is_dropped:
            expiry = reason_for_dropping(self._settings)
        if not expiry:
            draft = self._placement.draft(call.caller, call.session, parked.pool, opened=parked.opened)
            return _Lookup(None, dataclasses.replace(draft, was_parked=True))
        if _may_start(call) or Trait.CLOSES_TABS in call.traits:
            await asyncio.to_thread(self._lifecycle.parked.forget, name)
        return _Lookup(None, None, expiry)

    def _without_session(self, call: DispatchedCall, expiry: str) -> Result:
        name = call.session
        if Trait.CLOSES_TABS in call.traits:
            return Result(text="Nothing was open" + (f": the session expired {expiry}." if expiry else "."))
        if expiry:
            raise expired_error(name, expiry)
        if _goes_on_with_script(call):
            raise InvalidArgument("no script is paused in this session. Give code.")
        others = self._placement.session_names_of(call.caller)
        next_step = f"Use {hints.OPEN_PAGE}, or one of {others}." if others else f"Use {hints.OPEN_PAGE}."
        raise NoPage(f"session {quote(name)} has no page, or has expired. {next_step}")

    async def _connect(self, leased: LeasedPod, caller: str, session: str, is_ending: bool) -> WorkerConnection | None:
        """Connects to the pod, and restores the session there if it is fresh. A pod that fails is deleted."""
        region, lease, pod = leased
        resources = self._accounts.of(caller).resources
        proxies = list(region.proxies.values())
        token = proxy_credentials.sign_credential(self._proxy_key, caller, lease)
        settings = self._settings
        has_budget = bool(settings.budget_calls or settings.budget_seconds or settings.budget_traffic)
        hello = HelloMessage(
            caller=caller,
            session=session,
            proxy=([each.address for each in proxies], proxies[0].port if proxies else 0, token),
            secret_origins={name: list(origins) for name, origins in resources.secret_origins.items()},
            token_origins={name: list(origins) for name, origins in resources.token_origins.items()},
            signs=resources.signs_requests,
            masks=bool(resources.secret_redactor),
            admits_steps=has_budget or settings.audit == "required",
            pool=lease.pool,
        )
        connection, state = None, ""
        try:
            connection, state = await self._connections.greet(pod, hello)
            if state == "fresh":
                # A session whose checkpoint cannot be read can still be ended.
                saved, was_parked = b"", False
                if (lease.moves or lease.was_parked) and not is_ending:
                    saved, was_parked = await asyncio.to_thread(self._lifecycle.saved_state, lease)
                cause = cause_of_parking(self._settings.session_idle) if was_parked else ""
                restoring_s = self._settings.timeout if saved else 0
                async with asyncio.timeout(self._settings.cluster_patience + restoring_s):
                    await connection.send(BeginMessage(cause=cause), saved)
                    state = (await connection.receive(StateMessage)).state
        except (ProtocolViolation, TimeoutError) as error:
            state = "silent" if isinstance(error, TimeoutError) else str(error)
        finally:
            if connection and state != "bound":
                connection.abort()
        if state == "bound":
            return connection
        metrics.LOST.inc()
        logger.warning("a pod is lost", extra={"pod": pod.name, "node": pod.node, "reason": state})
        await region.discard(pod, was_silent=state == "silent")
        return None


def _may_start(call: DispatchedCall) -> bool:
    """Whether the call may start a session. One that would only say that there is no page is not worth a pod."""
    needs_session = call.tool.needs is Needs.PAGE or Trait.NEEDS_OPEN_SESSION in call.traits
    return not needs_session and not _goes_on_with_script(call) and not call.context.approvals.deferred.answer


def _goes_on_with_script(call: DispatchedCall) -> bool:
    return Trait.RUNS_SCRIPT in call.traits and not code_of(call)
