"""Runs a task in a tab's own world, through the debugger."""

import asyncio

from tabyard import deadline
from tabyard.cdp.connection import CdpError, Json
from tabyard.errors import OutcomeUnknown, ScriptError, StaleRef
from tabyard.page.console import describe_exception
from tabyard.page.evaluation import stop_if_stuck
from tabyard.page.tab import Tab
from tabyard.tasks import bundle
from tabyard.tasks.task import Task
from tabyard.view.quoting import quote


async def run_in_tab(tab: Tab, task: Task) -> None:
    commits, handle = tab.loading.commits, ""

    def call(method: str, *arguments: object) -> asyncio.Future[Json]:
        return tab.cdp.send(
            "Runtime.callFunctionOn",
            objectId=handle,
            functionDeclaration=f"function (...given) {{ return this.{method}(...given); }}",
            arguments=[{"value": argument} for argument in arguments],
            awaitPromise=True,
            returnByValue=True,
        )

    try:
        async with asyncio.timeout(task.start_clock()):
            # The debugger compiles it, so that the page's policy on eval is no obstacle.
            expression = f"{bundle.runner()}(() => {'null' if task.is_fragment else task.source})"
            made = _result(await tab.send("Runtime.evaluate", expression=expression, objectGroup=task.id))
            # The handle dies with its document, so the payload reaches the page that was checked or none.
            if tab.loading.commits != commits or not (handle := made.get("objectId", "")):
                raise StaleRef("the page changed before the task began, so it did not run. Take a snapshot.")
            task.has_started = deadline.current().sent_input = True
            reply = call("start", task.orders())
            while not task.hear(_result(await tab.ask(reply)).get("value")):
                reply = call("next")
    except TimeoutError:
        await stop_if_stuck(tab)
        raise task.lateness() from None
    except CdpError:
        if not task.has_started or not tab.shared.context.alive:
            raise
        raise OutcomeUnknown(
            "the page navigated or closed while the task ran. It was not run again; look before repeating it."
        ) from None
    finally:
        if handle:
            call("abort")
        tab.cdp.send("Runtime.releaseObjectGroup", objectGroup=task.id)


def _result(reply: Json) -> Json:
    if details := reply.get("exceptionDetails"):
        raise ScriptError(
            f"the code did not compile: {quote(describe_exception(details), 500)}. "
            "Give one function, such as async (payload) => { ... }."
        )
    return dict(reply["result"])
