"""The console's start page: the pool's health, a caller's sessions, and what waits for a person."""

import asyncio
import time

from pydantic import BaseModel
from starlette.websockets import WebSocket

from tabyard.core.json_types import Json
from tabyard.core.settings import MIB
from tabyard.errors import StorageFailed
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.sockets import SocketHello, receive, run_until_one_ends, send
from tabyard.runtime.browser_tasks.task_location import CONSOLE_ORIGIN
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.monitor.session_monitor import MonitoredSession, SessionMonitor
from tabyard.runtime.monitor.trace_store import TraceStore

# The pool's figures change with no event.
_REFRESH_S = 1


class ApprovalAnswer(BaseModel):
    question: str
    yes: bool


async def serve_overview(dispatcher: Dispatcher, tokens: ConsoleTokens, socket: WebSocket, first: str) -> None:
    token = await asyncio.to_thread(tokens.check_viewer, SocketHello.model_validate_json(first).token)
    monitor = dispatcher.monitor
    caller = token.caller

    async def send_updates() -> None:
        runner = await asyncio.to_thread(tokens.for_runner, token) if dispatcher.settings.browser_tasks else None
        await send(socket, {"runner": runner})
        last_sent: Json = {}
        listed = -1
        while True:
            if listed != (saved := monitor.traces_saved[caller]):
                listed = saved
                await send(socket, await asyncio.to_thread(list_traces, monitor.traces(caller)))
            if last_sent != (overview := _overview(dispatcher, caller)):
                await send(socket, last_sent := overview)
            else:
                await monitor.changed[caller].next(time.monotonic() + _REFRESH_S)

    with monitor.viewing(caller):
        await run_until_one_ends(token, send_updates(), receive_answers(monitor, caller, socket))


async def receive_answers(monitor: SessionMonitor, caller: str, socket: WebSocket) -> None:
    while True:
        answer = ApprovalAnswer.model_validate_json(await receive(socket))
        for monitored in monitor.sessions_of(caller):
            monitored.handoff.answer(answer.question, answer.yes)


def list_traces(traces: TraceStore) -> Json:
    try:
        return {"traces": traces.summaries()}
    except StorageFailed as error:
        return {"traces": [], "problem": error.message}


def _overview(dispatcher: Dispatcher, caller: str) -> Json:
    sessions, browsers = dispatcher.sessions, dispatcher.sessions.pools.browsers
    pool = {
        "ready": dispatcher.is_ready,
        "sessions": len(sessions),
        "most": dispatcher.settings.max_sessions,
        "waiting": sessions.waiting,
        "browsers": len(browsers),
        "spares": sum(browser.has_spare for browser in browsers),
        "memory": round(sum(browser.memory for browser in browsers) / MIB),
    }
    pages = [origin for origin in dispatcher.bridges.origins(caller) if origin != CONSOLE_ORIGIN]
    rows = [session_row(dispatcher, each) for each in dispatcher.monitor.sessions_of(caller)]
    return {"pool": pool, "pages": pages, "sessions": rows}


def session_row(dispatcher: Dispatcher, monitored: MonitoredSession) -> Json:
    slot = dispatcher.sessions.slot(monitored.caller, monitored.name)
    handoff = monitored.handoff
    engine = "DevTools" if monitored.devtools_pages else ""
    return monitored.timeline.summary() | {
        "engine": slot.engine if slot else engine,
        "running": next((entry.tool for entry in monitored.timeline.running), ""),
        "help": handoff.help_wanted,
        "held": bool(handoff.controller),
        "questions": [{"id": each.id, "text": each.text, "here": bool(each.answer)} for each in handoff.questions],
    }
