"""The classes of `tabyard.sync`. Each method runs its namesake of the async API, and waits for it."""

import asyncio
import atexit
import functools
import threading
import weakref
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.errors import ShuttingDown
from tabyard.interfaces.loop_thread import Callbacks, LoopThread, shared_loop
from tabyard.interfaces.python_api import Tabyard
from tabyard.results import Progress, TaskResult
from tabyard.tools.tool_context import ToolContext

_P = ParamSpec("_P")
_R = TypeVar("_R")


class YardOnLoop:
    """An async `Tabyard`, and the loop on which all its work runs."""

    def __init__(self, yard: Tabyard, loop: LoopThread) -> None:
        self.yard = yard
        self._loop = loop
        self._closing = asyncio.Lock()
        atexit.register(self._close_at_exit)

    def run(self, work: Coroutine[Any, Any, _R], callbacks: Callbacks | None = None) -> _R:
        # Python has by then shut down the thread pools that write the audit log and resolve names.
        if not threading.main_thread().is_alive():
            work.close()
            raise ShuttingDown(
                "the main thread has ended, so nothing was run. Have it join the threads that use Tabyard."
            )
        return self._loop.run(work, callbacks)

    def close(self) -> None:
        self._loop.run(self._close_despite_cancellation())

    def discard(self) -> None:
        """Closes without waiting, since the garbage collector may call this in any thread."""
        if self._loop.is_in_this_process:
            self._loop.start(self._close()).add_done_callback(lambda _: atexit.unregister(self._close_at_exit))

    def _close_at_exit(self) -> None:
        if self._loop.is_in_this_process:
            self.close()

    async def _close_despite_cancellation(self) -> None:
        await asyncio.shield(self._close())

    async def _close(self) -> None:
        # A second caller must not return, and let Python exit, while the first still saves a profile.
        async with self._closing:
            await self.yard.close()


def _blocking(
    method: Callable[Concatenate[Tabyard, _P], Coroutine[Any, Any, _R]],
) -> Callable[Concatenate["SyncTabyard", _P], _R]:
    """An async method as a plain one with the same signature."""

    @functools.wraps(method)
    def blocking(yard: "SyncTabyard", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return yard._on_loop.run(method(yard._on_loop.yard, *args, **kwargs))

    return blocking


class SyncTabyard:
    """Every tool as a plain method, for any thread. Keyword arguments are settings: `Tabyard(headed=True)`.

    If it is not closed, it closes when it is garbage-collected or the program ends.
    """

    def __init__(self, *, config: str | Path | None = None, **settings: Any) -> None:
        self._on_loop = YardOnLoop(Tabyard(config=config, **settings), shared_loop())
        weakref.finalize(self, self._on_loop.discard).atexit = False

    def __enter__(self) -> Self:
        self._on_loop.run(self._on_loop.yard.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End every session and stop the browser."""
        self._on_loop.close()

    def context(self, session: str = "default", caller: str = LOCAL_CALLER) -> "SyncToolContext":
        """For a tool in your own server. Give each of its users a `caller`: none can reach another's pages."""
        return SyncToolContext(self, self._on_loop.yard.context(session, caller))

    bridge_tag = _blocking(Tabyard.bridge_tag)
    console_link = _blocking(Tabyard.console_link)
    replay = _blocking(Tabyard.replay)
    find = _blocking(Tabyard.find)
    open_page = _blocking(Tabyard.open_page)
    snapshot = _blocking(Tabyard.snapshot)
    get_text = _blocking(Tabyard.get_text)
    click = _blocking(Tabyard.click)
    type_text = _blocking(Tabyard.type_text)
    fill_form = _blocking(Tabyard.fill_form)
    interact = _blocking(Tabyard.interact)
    wait_for = _blocking(Tabyard.wait_for)
    extract_table = _blocking(Tabyard.extract_table)
    screenshot = _blocking(Tabyard.screenshot)
    session_state = _blocking(Tabyard.session_state)
    close_page = _blocking(Tabyard.close_page)
    run = _blocking(Tabyard.run)
    rename_download = _blocking(Tabyard.rename_download)
    navigate = _blocking(Tabyard.navigate)
    act = _blocking(Tabyard.act)
    observe = _blocking(Tabyard.observe)
    extract = _blocking(Tabyard.extract)
    save_flow = _blocking(Tabyard.save_flow)
    get_html = _blocking(Tabyard.get_html)
    evaluate = _blocking(Tabyard.evaluate)
    page_log = _blocking(Tabyard.page_log)
    check_page = _blocking(Tabyard.check_page)
    emulate = _blocking(Tabyard.emulate)
    mock = _blocking(Tabyard.mock)
    browser_task = _blocking(Tabyard.browser_task)
    ask_human = _blocking(Tabyard.ask_human)
    read_pages = _blocking(Tabyard.read_pages)
    site_info = _blocking(Tabyard.site_info)
    call_site_tool = _blocking(Tabyard.call_site_tool)


class SyncToolContext:
    """What `context` returns, to run browser tasks with."""

    def __init__(self, yard: SyncTabyard, context: ToolContext) -> None:
        self._yard = yard
        self._context = context

    @property
    def caller(self) -> str:
        return self._context.caller

    @property
    def supports_browser_tasks(self) -> bool:
        """Whether tasks are switched on, and there is a place to try."""

        async def read() -> bool:
            return self._context.supports_browser_tasks

        return on_loop_of(self._yard).run(read())

    def browser_task(
        self,
        code: str,
        *,
        payload: Any = None,
        timeout_ms: int = 30_000,
        label: str = "",
        where: Literal["auto", "tab", "bridge", "blank"] = "auto",
        origin: str | None = None,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> TaskResult:
        """Runs a JavaScript function, or an HTML fragment, at most once. A failure is returned, not raised.

        `on_progress` is called in the calling thread. If it raises, the task is cancelled.
        """
        callbacks = Callbacks()

        def relay(progress: Progress) -> None:
            if on_progress:
                callbacks.put(functools.partial(on_progress, progress))

        task = self._context.browser_task(
            code, payload=payload, timeout_ms=timeout_ms, label=label, where=where, origin=origin, on_progress=relay
        )
        return on_loop_of(self._yard).run(task, callbacks)


def on_loop_of(yard: SyncTabyard) -> YardOnLoop:
    """For the interfaces that are built on this one. It stays open only while `yard` is referenced."""
    return yard._on_loop
