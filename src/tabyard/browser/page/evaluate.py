"""Evaluates an agent's JavaScript in the page's own world."""

import asyncio
import json
import re
import time
from typing import Any

from tabyard.browser.page import bundle
from tabyard.browser.page.console_messages import describe_exception
from tabyard.browser.page.input.clipboard_keys import refuse_script_with_access
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import ScriptError, Timeout

_OBJECT_GROUP = "tabyard-evaluate"
_READS_AS_STATEMENT = re.compile(r"\s*(\{|(async\s+)?function\b)")


async def run_code(tab: Tab, code: str) -> Any:
    """Runs an expression, a function, or statements with `return`, and gives the value. Promises are awaited."""
    await refuse_script_with_access(tab)
    deadline.current().sent_input = True
    try:
        async with asyncio.timeout(deadline.current().allow(float("inf")) - time.monotonic()):
            return await _run(tab, code)
    except TimeoutError:
        await stop_if_stuck(tab)
        raise Timeout("the code did not finish within the call's time, and was stopped. Make it end sooner.") from None
    finally:
        tab.cdp.send("Runtime.releaseObjectGroup", objectGroup=_OBJECT_GROUP)


async def stop_if_stuck(tab: Tab) -> None:
    # Sent to an idle page, this would end the next script instead.
    if not (await asyncio.wait([tab.cdp.send("Runtime.evaluate", expression="0")], timeout=0.2))[0]:
        tab.cdp.send("Runtime.terminateExecution")


async def _run(tab: Tab, code: str) -> Any:
    forms = [code, f"(async () => {{{code}\n}})"]
    if _READS_AS_STATEMENT.match(code):
        forms.insert(0, f"({code.rstrip().rstrip(';')}\n)")
    for form in forms:
        reply = await tab.send("Runtime.evaluate", expression=form, replMode=True, objectGroup=_OBJECT_GROUP)
        # Code that did not compile has no stack and did not run, so the next form repeats nothing.
        if not _exception(reply).startswith("SyntaxError") or "\n    at " in _exception(reply):
            break
    remote = _result(reply)
    if "objectId" not in remote or remote["type"] == "symbol":
        return remote.get("value", remote.get("unserializableValue"))
    to_json = bundle.function("to_json")
    handle = {"objectId": remote["objectId"]}
    reply = await tab.send(
        "Runtime.callFunctionOn", functionDeclaration=to_json, arguments=[handle], awaitPromise=True, **handle
    )
    return json.loads(_result(reply)["value"])


def _exception(reply: Json) -> str:
    return describe_exception(reply["exceptionDetails"]) if "exceptionDetails" in reply else ""


def _result(reply: Json) -> Json:
    if "exceptionDetails" in reply:
        raise ScriptError(f"the code threw {quote(_exception(reply), 500)}. Correct it and try again.")
    return dict(reply["result"])
