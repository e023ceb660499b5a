"""Runs an agent's code in the page's own world."""

import json
import time
from typing import Any

from tabyard import deadline
from tabyard.cdp.connection import CdpError, Json
from tabyard.errors import ScriptError, Timeout
from tabyard.page import bundle
from tabyard.page.console import describe_exception
from tabyard.page.tab import Tab
from tabyard.view.quoting import quote

_HANDLES = "tabyard-evaluate"


async def run_code(tab: Tab, code: str) -> Any:
    """`code` is an expression, a function, or statements with `return`. Promises are awaited."""
    deadline.current().sent_input = True
    try:
        reply = await _evaluate(tab, code)
        # A syntax error means that nothing ran, so the second try repeats nothing.
        if "SyntaxError: Illegal return" in _exception(reply) or "SyntaxError: Function statements" in _exception(
            reply
        ):
            is_function = "Function statements" in _exception(reply)
            reply = await _evaluate(tab, f"({code}\n)" if is_function else f"(async () => {{{code}\n}})")
        remote = _result(reply)
        if "objectId" not in remote or remote["type"] == "symbol":
            return remote.get("value", remote.get("unserializableValue"))
        options = {
            "objectId": remote["objectId"],
            "arguments": [{"objectId": remote["objectId"]}],
            "awaitPromise": True,
        }
        return json.loads(
            _result(
                await tab.send(
                    "Runtime.callFunctionOn",
                    functionDeclaration=bundle.script("to_json").strip().rstrip(";"),
                    **options,
                )
            )["value"]
        )
    finally:
        tab.cdp.send("Runtime.releaseObjectGroup", objectGroup=_HANDLES)


async def _evaluate(tab: Tab, code: str) -> Json:
    seconds = deadline.current().allow(float("inf")) - time.monotonic()
    try:
        return await tab.send(
            "Runtime.evaluate", expression=code, replMode=True, objectGroup=_HANDLES, timeout=seconds * 1000
        )
    except CdpError as error:
        if "terminated" in str(error) or "Internal error" in str(error):
            raise Timeout(f"the code ran for {seconds:.0f} s and was stopped. Make it end sooner.") from None
        raise


def _exception(reply: Json) -> str:
    return describe_exception(reply["exceptionDetails"]) if "exceptionDetails" in reply else ""


def _result(reply: Json) -> Json:
    if "exceptionDetails" in reply:
        raise ScriptError(f"the code threw {quote(_exception(reply), 500)}. Correct it and try again.")
    return dict(reply["result"])
