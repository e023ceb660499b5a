"""The console through a gateway: a caller's sessions are its Leases, and each one's pod is asked how it stands."""

import asyncio
import json
import time
from contextlib import nullcontext, suppress

from starlette.websockets import WebSocket

from tabyard.browser.cdp.connection import Json
from tabyard.core.signal import Signal
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import NotFound
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.gateway import console_schemas
from tabyard.interfaces.cluster.gateway.dispatcher import Gateway
from tabyard.interfaces.cluster.gateway.kubernetes_api import Pod
from tabyard.interfaces.cluster.gateway.pod_placement import Found
from tabyard.interfaces.cluster.gateway.worker_connections import WorkerConnection
from tabyard.interfaces.console import live_view, overview
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.routes import Sources
from tabyard.interfaces.console.sockets import SocketHello, receive, send, together
from tabyard.runtime.monitor.trace_store import TraceStore

_REFRESH_S = 1
_MOST_ROWS = 100
# A trace is stored a moment after its Lease has gone, and maybe by another replica.
_TRACE_LAG_S = 3
_HOLDS = {"take_over": "take_over", "hand_back": "hand_back", "helped": "hand_back", "decline": "hand_back"}
_ODD = (wire_protocol.ProtocolViolation, TimeoutError, ValueError, RecursionError)


def sources(gateway: Gateway) -> Sources:
    console = _GatewayConsole(gateway)
    return Sources(console.overview, console.session, console.whole, None)


class _GatewayConsole:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._placement = gateway, gateway.placement

    async def overview(self, passes: ConsoleTokens, socket: WebSocket, first: str) -> None:
        given = passes.viewer(SocketHello.model_validate_json(first).given)
        rows = _SessionRows(self._gateway, given.caller)

        async def speak() -> None:
            await send(socket, {"runner": None})
            told: Json = {}
            listed: set[str] = set()
            relist_until = time.monotonic() + _REFRESH_S / 2
            while True:
                now: Json = {"pool": self._pool(), "pages": [], "sessions": rows.current()}
                before, listed = listed, {row["id"] for row in now["sessions"]}
                relist_until = time.monotonic() + _TRACE_LAG_S if before - listed else relist_until
                if time.monotonic() < relist_until:
                    await send(socket, await asyncio.to_thread(overview.finished, self._traces(given.caller)))
                if told != now:
                    await send(socket, told := now)
                else:
                    await rows.changed.next(time.monotonic() + _REFRESH_S)

        async def listen() -> None:
            while True:
                await rows.answer(overview.ApprovalAnswer.model_validate_json(await receive(socket)))

        try:
            await together(given, speak(), listen())
        finally:
            rows.close()

    async def session(self, passes: ConsoleTokens, socket: WebSocket, first: str) -> None:
        hello = live_view.SessionHello.model_validate_json(first)
        given, gateway = passes.viewer(hello.given), self._gateway
        if not (running := self._running(given.caller, hello.session)):
            await live_view.show_finished(socket, await self.whole(given.caller, hello.session))
            return
        (found, name), redactor = running, gateway.accounts.of(given.caller).redactor
        changed, is_holding = Signal(), False

        async def show(link: WorkerConnection) -> None:
            nonlocal is_holding
            while True:
                if isinstance(piece := await link.take(), bytes):
                    await send(socket, piece)
                    continue
                await send(socket, news := console_schemas.news(json.loads(piece), redactor))
                if state := news.get("state"):
                    is_holding = state["holder"] == "you"
                    changed.notify()

        async def pass_on(link: WorkerConnection) -> None:
            while True:
                order = live_view.MESSAGE.validate_json(text := await receive(socket))
                if what := _HOLDS.get(order.type):
                    gateway.audit_hold(given.caller, redactor.clean(name), what)
                await link.put(text)

        async def keep_while_held() -> None:
            while True:
                latest = self._placement.known(found.lease.name) or found
                with gateway.leasing.in_use(latest) if is_holding else nullcontext():
                    await changed.next(time.monotonic() + _REFRESH_S)

        # The page calls again, and then finds the session's new pod or its trace.
        with suppress(*_ODD):
            if pod := found.region.pod_of(found.lease):
                async with gateway.links.opened(pod, "view") as link:
                    await link.put(hello.viewer)
                    await together(given, show(link), pass_on(link), keep_while_held())

    async def whole(self, caller: str, trace_id: str) -> Json:
        if not (running := self._running(caller, trace_id)):
            return await asyncio.to_thread(self._traces(caller).load, trace_id)
        with suppress(*_ODD):
            told = wire_protocol.parsed(await self._gateway.leasing.trace_of(running[0]))
            return console_schemas.trace(told, running[0].lease, running[1], self._gateway.accounts.of(caller).redactor)
        raise NotFound("the session's pod gave no timeline. Try again after its next call.")

    def _running(self, caller: str, trace_id: str) -> tuple[Found, str] | None:
        found = next(
            (each for each in self._placement.of_caller(caller) if console_schemas.id_of(each.lease) == trace_id), None
        )
        return (found, owner[1]) if found and (owner := self._placement.owner_of(found.lease)) else None

    def _traces(self, caller: str) -> TraceStore:
        return TraceStore(EncryptedStore(self._gateway.settings), caller)

    def _pool(self) -> Json:
        regions = [region for region in self._placement.regions if region.is_up]
        sessions, spares = sum(len(each.sessions()) for each in regions), sum(len(each.warm) for each in regions)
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
        self._told: dict[str, tuple[WorkerConnection, Json]] = {}

    def current(self) -> list[Json]:
        placement, rows, following = self._gateway.placement, [], {}
        for found in sorted(placement.of_caller(self._caller), key=lambda each: each.lease.opened)[-_MOST_ROWS:]:
            if not (owner := placement.owner_of(found.lease)):
                continue
            if pod := found.region.pod_of(found.lease):
                task = self._following.pop(pod.uid, None)
                following[pod.uid] = task or asyncio.create_task(self._follow(pod, found, owner[1]))
            told = self._told.get(pod.uid) if pod else None
            rows.append(told[1] if told else console_schemas.row({}, found.lease, owner[1], self._redactor))
        self.close()
        self._following = following
        return rows

    async def answer(self, answer: overview.ApprovalAnswer) -> None:
        for link, row in list(self._told.values()):
            if any(question["id"] == answer.question for question in row["questions"]):
                with suppress(wire_protocol.ProtocolViolation):
                    await link.put(answer.model_dump_json())

    def close(self) -> None:
        for task in self._following.values():
            task.cancel()

    async def _follow(self, pod: Pod, found: Found, name: str) -> None:
        while True:
            try:
                with suppress(*_ODD):
                    async with self._gateway.links.opened(pod, "row") as link:
                        await link.put("{}")
                        while True:
                            row = console_schemas.row(json.loads(await link.take()), found.lease, name, self._redactor)
                            self._told[pod.uid] = link, row
                            self.changed.notify()
            finally:
                self._told.pop(pod.uid, None)
            await asyncio.sleep(_REFRESH_S)
