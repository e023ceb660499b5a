"""The `debug` tools for a page's markup and scripts: `get_html` and `evaluate`."""

import json
from typing import Annotated

from pydantic import Field

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.evaluate import run_code
from tabyard.browser.page.selectors import with_target
from tabyard.browser.page.snapshotter import main_document, read_page
from tabyard.core.untrusted_text import fence_verbatim, quote
from tabyard.errors import DialogOpen
from tabyard.results import Evaluation, Excerpt
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.listeners.flow_recorder import recorded_as
from tabyard.runtime.dispatch.tool_registry import Effect, tool
from tabyard.tools.arguments import Offset, Selector, SessionName
from tabyard.tools.replies import builder, notices
from tabyard.tools.script_access import await_script_effects, passwords_in, show_value

_HTML_CHARS = 12_000


@tool("debug", Effect.READS)
async def get_html(
    call: ToolCall, selector: Selector = "", offset: Offset = 0, session: SessionName = "default"
) -> Excerpt:
    """The HTML of the page or one element, hidden parts and shadow roots included."""
    owner = call.session(session)
    tab = owner.current

    async def html_of(target: Target, _: int) -> str:
        await target.call("check")
        return str(await target.call("htmlOf"))

    await read_page(tab)
    html = await (
        with_target(tab, selector, "read", html_of) if selector else (await main_document(tab)).call("htmlOf", None)
    )
    html = owner.shared.redactor.redact((await passwords_in(tab)).redact(html))
    return builder.excerpt(html, offset, _HTML_CHARS, "get_html", fence_verbatim, await notices.collect(owner))


@tool("debug", Effect.WRITES, record=recorded_as("evaluate", "code"))
async def evaluate(
    call: ToolCall, code: Annotated[str, Field(max_length=100_000)], session: SessionName = "default"
) -> Evaluation:
    """Run JavaScript in the page and return its result as JSON.
    code is an expression, a function, or statements with return."""
    owner = call.session(session)
    tab = owner.current
    tab.dialogs.raise_if_open()
    if "scripts" in call.settings.approve:
        owner.shared.vault.refuse_script()
        await tab.require_approval(f"run this script on {quote(tab.loading.url, 200)}: {json.dumps(code)}")
    owner.shared.vault.admit_script()
    passwords, commits = await passwords_in(tab), tab.loading.commits
    tab.begin_action([await main_document(tab)])
    try:
        value = owner.shared.redactor.redact(passwords.redact(await run_code(tab, code)))
    except DialogOpen:
        return Evaluation(blocks=[*await notices.collect(owner)], value=None)
    return Evaluation(blocks=show_value(value, await await_script_effects(owner, tab, commits)), value=value)
