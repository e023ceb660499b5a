"""`ToolContext`, through which a plug-in or a program runs browser tasks."""

from collections.abc import Callable
from typing import Any, Literal, get_args

from tabyard.core import call_context
from tabyard.core.call_context import CallContext
from tabyard.core.host_patterns import checked_origin
from tabyard.core.untrusted_text import shorten
from tabyard.errors import InvalidArgument, TabyardError, Unsupported
from tabyard.results import Evaluation, Progress, TaskResult
from tabyard.runtime.browser_tasks.task import BrowserTask, Where, payload_as_json
from tabyard.runtime.browser_tasks.task_location import choose_location
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.subcalls import SubcallRunner

_LOGGED_CHARS = 2000


class ToolContext:
    """A plug-in's first argument, and what `Tabyard.context` returns."""

    def __init__(self, dispatcher: Dispatcher, caller: str, session: str, steps: SubcallRunner | None = None) -> None:
        self._dispatcher, self._caller, self._session, self._steps = dispatcher, caller, session, steps

    @property
    def caller(self) -> str:
        return self._caller

    @property
    def supports_browser_tasks(self) -> bool:
        """Whether tasks are switched on, and there is a place to try."""
        return self._dispatcher.settings.browser_tasks and self._place("auto", None) is not None

    async def browser_task(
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

        With `origin`, only a page on that origin gets it. Cancelling the awaiting task cancels it in the page too.
        """
        task = None
        try:
            if not self._dispatcher.settings.browser_tasks:
                raise Unsupported("browser tasks are switched off. Start Tabyard with --browser-tasks.")
            place, origin = _checked(where, origin)
            task = BrowserTask(
                code, payload_as_json(payload), timeout_ms, shorten(label, 200), place, origin, is_from_tool_code=True
            )
            if on_progress:
                task.on_progress = on_progress
            elif context := call_context.current_if_any():
                task.on_progress = context.report_progress
            value = await self._run(task)
        except TabyardError as error:
            started, ran_in = (task.has_started, task.ran_in) if task else (False, "")
            return TaskResult(ok=False, code=error.code, error=error.message, started=started, place=ran_in)
        return TaskResult(ok=True, value=value, started=True, place=task.ran_in)

    def _place(self, where: Where, origin: str | None) -> str | None:
        dispatcher = self._dispatcher
        place = choose_location(dispatcher.sessions, dispatcher.bridges, self._caller, self._session, where, origin)
        return place.kind if place else None

    async def _run(self, task: BrowserTask) -> Any:
        logged = {"code": task.code[:_LOGGED_CHARS], "timeout_ms": task.timeout_ms}
        if self._steps:
            result = await self._steps.run("browser_task", logged, task=task)
        else:
            # Only a tab is the session's, so tasks elsewhere run side by side.
            own = CallContext(needs_lock=self._place(task.where, task.origin) == "tab")
            arguments = logged | {"session": self._session}
            result = await self._dispatcher.call("browser_task", arguments, self._caller, own, task=task)
        assert isinstance(result, Evaluation)
        return result.value


def _checked(where: Where, origin: str | None) -> tuple[Where, str | None]:
    if where not in get_args(Where):
        raise InvalidArgument(f"where is {where!r}. Use one of {', '.join(get_args(Where))}.")
    try:
        return where, origin and checked_origin(origin)
    except ValueError as error:
        raise InvalidArgument(f"{error}. Correct origin.") from None
