"""The event loop behind the blocking interfaces, in a thread of its own.

There, pages go on loading between two calls, and the calling thread may run a loop of its own, as a notebook does.
"""

import asyncio
import os
import queue
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

from tabyard.errors import Unsupported

_P = ParamSpec("_P")
_T = TypeVar("_T")
# Functions for the waiting thread to run.
Callbacks = queue.SimpleQueue[Callable[[], object]]

# On Windows, Ctrl-C does not interrupt a wait. It is raised only when the wait ends.
_INTERRUPT_CHECK_S = 0.1


class _ExitProofExecutor(ThreadPoolExecutor):
    """Runs work in the submitting thread once Python has shut the pools down, which it does before `atexit`.

    A browser that is closed at exit still has its profile to save, and a hosted one its session to release.
    """

    def submit(self, work: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        if threading.main_thread().is_alive():
            return super().submit(work, *args, **kwargs)
        done: Future[_T] = Future()
        try:
            done.set_result(work(*args, **kwargs))
        except Exception as error:  # noqa: BLE001 (whoever awaits the work gets it)
            done.set_exception(error)
        return done


class LoopThread:
    """A running event loop, to which any other thread can give work. It lasts as long as the process."""

    def __init__(self) -> None:
        if sys.platform == "win32":
            # Jupyter makes the selector loop the default, and that one cannot start a process.
            self._loop = asyncio.ProactorEventLoop()
        else:
            self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_ExitProofExecutor(thread_name_prefix="tabyard"))
        self._process_id = os.getpid()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tabyard", daemon=True)
        self._thread.start()

    @property
    def is_in_this_process(self) -> bool:
        """False in a forked child, which has the object and not its thread."""
        return self._process_id == os.getpid()

    def start(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, _T], callbacks: Callbacks | None = None) -> _T:
        """Waits for the work, and meanwhile runs what it puts into `callbacks`. Ctrl-C cancels it."""
        if problem := self._why_it_would_hang():
            work.close()
            raise Unsupported(problem)
        inbox = callbacks or Callbacks()
        running = self.start(work)
        try:
            running.add_done_callback(lambda _: inbox.put(lambda: None))
            while not running.done() or not inbox.empty():
                if callback := _next_callback(inbox):
                    callback()
            return running.result()
        finally:
            running.cancel()

    def _why_it_would_hang(self) -> str:
        if not self.is_in_this_process:
            return "this Tabyard belongs to the process that was forked. Create one in each process."
        if threading.current_thread() is self._thread:
            return "a blocking call was made on Tabyard's own thread, as by a log handler. Make it from another thread."
        return ""


def _next_callback(inbox: Callbacks) -> Callable[[], object] | None:
    with suppress(queue.Empty):
        return inbox.get(timeout=_INTERRUPT_CHECK_S)
    return None


_shared: LoopThread | None = None
_starting = threading.Lock()


def shared_loop() -> LoopThread:
    """This process's loop, which is started on first use."""
    global _shared
    with _starting:
        if not _shared or not _shared.is_in_this_process:
            _shared = LoopThread()
        return _shared
