"""The console on a gateway, which lists a caller's Leases and relays each session's state from its pod."""

import asyncio
import json
import time
from contextlib import nullcontext, suppress

from starlette.websockets import WebSocket

from tabyard.core.background_tasks import start_background_task
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import NotFound
from tabyard.interfaces.cluster.gateway import console_schemas
from tabyard.interfaces.cluster.gateway.dispatcher import Gateway
from tabyard.interfaces.cluster.gateway.kubernetes_api import Pod
from tabyard.interfaces.cluster.gateway.pod_placement import FoundLease
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection
from tabyard.interfaces.cluster.wire_protocol import ProtocolViolation, parse_untrusted_json
from tabyard.interfaces.console import live_view_and_takeover, overview
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.routes import ConsoleSources
from tabyard.interfaces.console.sockets import SocketHello, receive, run_until_one_ends, send
from tabyard.runtime.monitor.trace_store import TraceStore

_REFRESH_S = 1
_MAX_ROWS = 100
# A trace is stored a moment after its Lease has gone, and maybe by another replica.
_TRACE_LAG_S = 3
_AUDIT_EVENTS = {"take_over": "take_over", "hand_back": "hand_back", "helped": "hand_back", "decline": "hand_back"}
_WORKER_ERRORS = (ProtocolViolation, TimeoutError, ValueError, RecursionError)


def sources(gateway: Gateway) -> ConsoleSources:
    console = _GatewayConsole(gateway)
    return ConsoleSources(console.overview, console.session, console.load_trace, None)


class _GatewayConsole:
    """The handlers behind the console's routes on a gateway."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._placement = gateway, gateway.placement

    async def overview(self, tokens: ConsoleTokens, socket: WebSocket, first: str) -> None:
        token = await asyncio.to_thread(tokens.check_viewer, SocketHello.model_validate_json(first).token)
        rows = _SessionRows(self._gateway, token.caller)

        async def send_updates() -> None:
            await send(socket, {"runner": None})
            last_sent: Json = {}
            listed: set[str] = set()
            relist_until = time.monotonic() + _REFRESH_S / 2
            while True:
                state: Json = {"pool": self._pool(), "pages": [], "sessions": rows.current()}
                before, listed = listed, {row["id"] for row in state["sessions"]}
                if before - listed:
                    relist_until = time.monotonic() + _TRACE_LAG_S
                if time.monotonic() < relist_until:
                    await send(socket, await asyncio.to_thread(overview.list_traces, self._traces(token.caller)))
                if last_sent != state:
                    await send(socket, last_sent := state)
                else:
                    await rows.changed.next(time.monotonic() + _REFRESH_S)

        async def receive_answers() -> None:
            while True:
                await rows.answer(overview.ApprovalAnswer.model_validate_json(await receive(socket)))

        try:
            await run_until_one_ends(token, send_updates(), receive_answers())
        finally:
            rows.close()

    async def session(self, tokens: ConsoleTokens, socket: WebSocket, first: str) -> None:
        hello = live_view_and_takeover.SessionHello.model_validate_json(first)
        token = await asyncio.to_thread(tokens.check_viewer, hello.token)
        gateway = self._gateway
        if not (running := self._running(token.caller, hello.session)):
            await live_view_and_takeover.send_trace(socket, await self.load_trace(token.caller, hello.session))
            return
        found, name = running
        redactor = gateway.accounts.of(token.caller).redactor
        changed = Signal()
        has_control = False

        async def relay_to_console(connection: WorkerConnection) -> None:
            nonlocal has_control
            while True:
                if isinstance(piece := await connection.receive_raw(), bytes):
                    await send(socket, piece)
                    continue
                await send(socket, update := console_schemas.checked_update(json.loads(piece), redactor))
                if state := update.get("state"):
                    has_control = state["holder"] == "you"
                    changed.notify()

        async def relay_to_worker(connection: WorkerConnection) -> None:
            while True:
                command = live_view_and_takeover.VIEWER_MESSAGE.validate_json(text := await receive(socket))
                if event := _AUDIT_EVENTS.get(command.type):
                    gateway.audit_hold(token.caller, redactor.redact(name), event)
                await connection.send_raw(text)

        async def renew_while_taken_over() -> None:
            while True:
                latest = self._placement.cached(found.lease.name) or found
                with gateway.lifecycle.in_use(latest) if has_control else nullcontext():
                    await changed.next(time.monotonic() + _REFRESH_S)

        # If the pod fails, the console reconnects, and then finds the session's new pod or its trace.
        with suppress(*_WORKER_ERRORS):
            if pod := found.region.pod_of(found.lease):
                async with gateway.connections.opened(pod, "view") as connection:
                    await connection.send_raw(hello.viewer)
                    await run_until_one_ends(
                        token, relay_to_console(connection), relay_to_worker(connection), renew_while_taken_over()
                    )

    async def load_trace(self, caller: str, trace_id: str) -> Json:
        if not (running := self._running(caller, trace_id)):
            return await asyncio.to_thread(self._traces(caller).load, trace_id)
        found, name = running
        with suppress(*_WORKER_ERRORS):
            raw = parse_untrusted_json(await self._gateway.lifecycle.trace_of(found))
            return console_schemas.checked_trace(raw, found.lease, name, self._gateway.accounts.of(caller).redactor)
        raise NotFound("the session's pod gave no timeline. Try again after its next call.")

    def _running(self, caller: str, trace_id: str) -> tuple[FoundLease, str] | None:
        for found in self._placement.of_caller(caller):
            if console_schemas.trace_id_of(found.lease) == trace_id:
                owner = self._placement.owner_of(found.lease)
                return (found, owner[1]) if owner else None
        return None

    def _traces(self, caller: str) -> TraceStore:
        return TraceStore(EncryptedStore(self._gateway.settings), caller)

    def _pool(self) -> Json:
        regions = [region for region in self._placement.regions if region.is_up]
        sessions = sum(len(each.sessions()) for each in regions)
        spares = sum(len(each.warm) for each in regions)
        return {
            "ready": self._gateway.is_ready and bool(regions),
            "sessions": sessions,
            "most": self._gateway.settings.max_sessions,
            "waiting": self._placement.waiting.total(),
            "browsers": sessions + spares,
            "spares": spares,
        }


class _SessionRows:
    """Follows the pods of one caller's sessions, for one viewer."""

    def __init__(self, gateway: Gateway, caller: str) -> None:
        self.changed = Signal()
        self._gateway, self._caller = gateway, caller
        self._redactor = gateway.accounts.of(caller).redactor
        self._following: dict[str, asyncio.Task[None]] = {}
        self._latest: dict[str, tuple[WorkerConnection, Json]] = {}

    def current(self) -> list[Json]:
        placement = self._gateway.placement
        rows = []
        following = {}
        for found in sorted(placement.of_caller(self._caller), key=lambda each: each.lease.opened)[-_MAX_ROWS:]:
            if not (owner := placement.owner_of(found.lease)):
                continue
            if pod := found.region.pod_of(found.lease):
                task = self._following.pop(pod.uid, None)
                following[pod.uid] = task or start_background_task(self._follow(pod, found, owner[1]))
            latest = self._latest.get(pod.uid) if pod else None
            rows.append(latest[1] if latest else console_schemas.checked_row({}, found.lease, owner[1], self._redactor))
        self.close()
        self._following = following
        return rows

    async def answer(self, answer: overview.ApprovalAnswer) -> None:
        for connection, row in list(self._latest.values()):
            if any(question["id"] == answer.question for question in row["questions"]):
                with suppress(ProtocolViolation):
                    await connection.send_raw(answer.model_dump_json())

    def close(self) -> None:
        for task in self._following.values():
            task.cancel()

    async def _follow(self, pod: Pod, found: FoundLease, name: str) -> None:
        while True:
            try:
                with suppress(*_WORKER_ERRORS):
                    async with self._gateway.connections.opened(pod, "row") as connection:
                        await connection.send_raw("{}")
                        while True:
                            raw = json.loads(await connection.receive_raw())
                            row = console_schemas.checked_row(raw, found.lease, name, self._redactor)
                            self._latest[pod.uid] = connection, row
                            self.changed.notify()
            finally:
                self._latest.pop(pod.uid, None)
            await asyncio.sleep(_REFRESH_S)
