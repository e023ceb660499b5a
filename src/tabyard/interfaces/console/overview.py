"""The console's front page: the pool's health, a caller's sessions, and what waits for a person."""

import asyncio
import time

from pydantic import BaseModel
from starlette.websockets import WebSocket

from tabyard.browser.cdp.connection import Json
from tabyard.core.settings import MIB
from tabyard.errors import StorageFailed
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.sockets import SocketHello, receive, send, together
from tabyard.runtime.browser_tasks.task_location import CONSOLE_ORIGIN
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.monitor.session_monitor import MonitoredSession, SessionMonitor
from tabyard.runtime.monitor.trace_store import TraceStore

# The pool's figures change with no event.
_REFRESH_S = 1


class ApprovalAnswer(BaseModel):
    question: str
    yes: bool


async def serve_overview(dispatcher: Dispatcher, passes: ConsoleTokens, socket: WebSocket, first: str) -> None:
    given, desk = passes.viewer(SocketHello.model_validate_json(first).given), dispatcher.desk
    caller = given.caller

    async def speak() -> None:
        await send(socket, {"runner": passes.for_runner(given) if dispatcher.settings.browser_tasks else None})
        shown: Json = {}
        listed = -1
        while True:
            if listed != (saved := desk.traces_saved[caller]):
                listed = saved
                await send(socket, await asyncio.to_thread(finished, desk.traces(caller)))
            if shown != (now := _overview(dispatcher, caller)):
                await send(socket, shown := now)
            else:
                await desk.changed[caller].next(time.monotonic() + _REFRESH_S)

    with desk.looked_at(caller):
        await together(given, speak(), take_answers(desk, caller, socket))


async def take_answers(desk: SessionMonitor, caller: str, socket: WebSocket) -> None:
    while True:
        answer = ApprovalAnswer.model_validate_json(await receive(socket))
        for watched in desk.of(caller):
            watched.post.answer(answer.question, answer.yes)


def finished(traces: TraceStore) -> Json:
    try:
        return {"traces": traces.heads()}
    except StorageFailed as error:
        return {"traces": [], "problem": error.message}


def _overview(dispatcher: Dispatcher, caller: str) -> Json:
    sessions, hosts = dispatcher.sessions, dispatcher.sessions.pools.hosts
    pool = {
        "ready": dispatcher.is_ready,
        "sessions": len(sessions),
        "most": dispatcher.settings.max_sessions,
        "waiting": sessions.waiting,
        "browsers": len(hosts),
        "spares": sum(host.has_spare for host in hosts),
        "memory": round(sum(host.memory for host in hosts) / MIB),
    }
    pages = [origin for origin in dispatcher.bridges.origins(caller) if origin != CONSOLE_ORIGIN]
    return {"pool": pool, "pages": pages, "sessions": [row_of(dispatcher, each) for each in dispatcher.desk.of(caller)]}


def row_of(dispatcher: Dispatcher, watched: MonitoredSession) -> Json:
    seat, post = dispatcher.sessions.seat(watched.caller, watched.name), watched.post
    return watched.timeline.head() | {
        "engine": seat.engine if seat else "",
        "running": next((entry.tool for entry in watched.timeline.running), ""),
        "help": post.help_wanted,
        "held": bool(post.holder),
        "questions": [{"id": each.id, "text": each.text, "here": bool(each.answer)} for each in post.questions],
    }
