"""Runs a task in a tab's main world, over CDP. After the first task in a document, each takes one round trip."""

import asyncio
from weakref import WeakKeyDictionary

from tabyard.browser.cdp.connection import CdpError
from tabyard.browser.page.console_messages import describe_exception
from tabyard.browser.page.document import Document
from tabyard.browser.page.evaluate import stop_if_stuck
from tabyard.browser.page.input.clipboard_keys import refuse_script_with_access
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import OutcomeUnknown, ScriptError, StaleRef
from tabyard.runtime.browser_tasks import bundle
from tabyard.runtime.browser_tasks.task import BrowserTask

# A task that takes longer may be waiting for an animation frame, so the tab is then kept drawing.
_DRAWING_AFTER_S = 0.1

_holders: WeakKeyDictionary[Document, str] = WeakKeyDictionary()


async def run_in_tab(tab: Tab, task: BrowserTask, commits: int) -> None:
    """Runs the task, unless the tab has navigated since the caller checked its page and read `commits`."""
    await refuse_script_with_access(tab)
    holder = ""
    is_over = False

    def call(method: str, *arguments: object, last_argument: str = "") -> asyncio.Future[Json]:
        return tab.cdp.send(
            "Runtime.callFunctionOn",
            objectId=holder,
            functionDeclaration=f"function () {{ return this.{method}(...arguments, {last_argument}); }}",
            arguments=[{"value": argument} for argument in (task.id, *arguments)],
            awaitPromise=True,
            returnByValue=True,
        )

    drawing = asyncio.get_running_loop().call_later(_DRAWING_AFTER_S, tab.screencast.keep_drawing, task.id, True)
    try:
        async with asyncio.timeout(task.start_clock()):
            # The handle dies with its document.
            holder = await _holder(tab)
            if tab.loading.commits != commits or not holder:
                raise StaleRef(f"the page changed before the task began, so it did not run. {hints.TAKE_SNAPSHOT}.")
            task.has_started = deadline.current().sent_input = True
            # The debugger compiles it, so that the page's policy on eval is no obstacle.
            function = "" if task.is_fragment else f"() => {task.source}"
            reply = await tab.await_reply(call("start", task.run_options(), last_argument=function))
            if details := reply.get("exceptionDetails"):
                task.has_started = False
                raise ScriptError(
                    f"the code did not compile: {quote(describe_exception(details), 500)}. "
                    "Give one function, such as async (payload) => { ... }."
                )
            while not (is_over := task.handle_report(reply["result"].get("value"))):
                reply = await tab.await_reply(call("next"))
    except TimeoutError:
        await stop_if_stuck(tab)
        raise task.timeout_error() from None
    except CdpError:
        if not task.has_started or not tab.shared.context.alive:
            raise
        raise OutcomeUnknown(
            "the page navigated or closed while the task ran. It was not run again; look before repeating it."
        ) from None
    finally:
        drawing.cancel()
        tab.screencast.keep_drawing(task.id, False)
        if task.has_started and not is_over:
            call("abort")


async def _holder(tab: Tab) -> str:
    """The CDP handle of the object that runs tasks in the tab's document, which is created on first use."""
    if (document := await main_document(tab)) not in _holders:
        made = await tab.send("Runtime.evaluate", expression=bundle.holder())
        _holders[document] = made["result"].get("objectId", "")
    return _holders[document]
