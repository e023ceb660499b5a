"""The console's front page: the pool's health, a caller's sessions, and what waits for a person."""

import asyncio
import time

from pydantic import BaseModel
from starlette.websockets import WebSocket

from tabyard.cdp.connection import Json
from tabyard.console.passes import Passes
from tabyard.console.sockets import Hello, receive, send, together
from tabyard.desk.desk import Desk, Watched
from tabyard.desk.traces import Traces
from tabyard.dispatch.dispatcher import Dispatcher
from tabyard.errors import StorageFailed
from tabyard.settings import MIB
from tabyard.tasks.places import CONSOLE_ORIGIN

# The pool's figures change with no event.
_REFRESH_S = 1


class Answer(BaseModel):
    question: str
    yes: bool


async def serve_overview(dispatcher: Dispatcher, passes: Passes, socket: WebSocket, first: str) -> None:
    given, desk = passes.viewer(Hello.model_validate_json(first).given), dispatcher.desk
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


async def take_answers(desk: Desk, caller: str, socket: WebSocket) -> None:
    while True:
        answer = Answer.model_validate_json(await receive(socket))
        for watched in desk.of(caller):
            watched.post.answer(answer.question, answer.yes)


def finished(traces: Traces) -> Json:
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


def row_of(dispatcher: Dispatcher, watched: Watched) -> Json:
    seat, post = dispatcher.sessions.seat(watched.caller, watched.name), watched.post
    return watched.timeline.head() | {
        "engine": seat.engine if seat else "",
        "running": next((entry.tool for entry in watched.timeline.running), ""),
        "help": post.help_wanted,
        "held": bool(post.holder),
        "questions": [{"id": each.id, "text": each.text, "here": bool(each.answer)} for each in post.questions],
    }
