"""Background tasks: asyncio tasks that outlive the function that starts them."""

import asyncio
import contextvars
import logging
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

_T = TypeVar("_T")
logger = logging.getLogger(__name__)


class BackgroundTasks:
    """The running background tasks of one owner, which cancels or awaits them when it closes."""

    def __init__(self) -> None:
        # The event loop holds tasks only weakly.
        self._running: set[asyncio.Task[Any]] = set()

    def __iter__(self) -> Iterator[asyncio.Task[Any]]:
        return iter(list(self._running))

    def __len__(self) -> int:
        return len(self._running)

    def start(
        self, work: Coroutine[Any, Any, _T], *, inherit_context: bool = False, log_failure: bool = True
    ) -> asyncio.Task[_T]:
        """Runs `work` outside the current tool call, whose deadline, caller and trace must not follow it.

        Set `inherit_context` for work that is part of the call, and clear `log_failure` if whoever
        awaits the task reports its error.
        """
        task = asyncio.create_task(work, context=None if inherit_context else contextvars.Context())
        self._running.add(task)

        def finished(_: object) -> None:
            self._running.discard(task)
            if not task.cancelled() and (error := task.exception()) and log_failure:
                logger.error("a background task failed", exc_info=error)

        task.add_done_callback(finished)
        return task

    def cancel(self) -> None:
        for task in self:
            task.cancel()

    async def wait(self, timeout: float | None = None) -> None:
        """Waits for the tasks that are running now. It raises none of their errors, and never cancels them."""
        if self._running:
            await asyncio.wait(self._running, timeout=timeout)

    async def close(self) -> None:
        """Cancels the tasks, and waits until they have ended."""
        self.cancel()
        await self.wait()


# For a single task, which its starter cancels or awaits by itself.
start_background_task = BackgroundTasks().start
