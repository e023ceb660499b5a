"""The `tasks` set: code that runs in a browser, and a person's help."""

import json
from typing import Annotated, Any

from pydantic import Field

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.snapshotter import main_document, read_page
from tabyard.core import call_context, hints
from tabyard.core.host_patterns import host_and_port
from tabyard.core.reply_blocks import Block, Notice
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, Cancelled, DialogOpen, NoPage, Unsupported
from tabyard.results import Evaluation, Help
from tabyard.runtime.browser_tasks.in_tab import run_in_tab
from tabyard.runtime.browser_tasks.task import MAX_TIMEOUT_MS, BrowserTask, payload_as_json
from tabyard.runtime.browser_tasks.task_location import CONSOLE_ORIGIN, choose_location, tabs_on_origin
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.stages.what_needs_approval import approve_write, needs_approval
from tabyard.runtime.dispatch.subcalls import SubcallRunner
from tabyard.runtime.dispatch.tool_registry import TOOLS, Effect, Needs, Trait, tool
from tabyard.runtime.sessions.session import Session
from tabyard.tools.arguments import SessionName
from tabyard.tools.replies import builder, notices
from tabyard.tools.script_access import await_script_effects, passwords_in, show_value

# Clients give up on a call after a minute.
_PERSON_S = 50


@tool(
    "tasks",
    Effect.WRITES,
    Needs.STEPS,
    extra_seconds=lambda arguments, _: arguments["timeout_ms"] / 1000,
    typed=["payload"],
)
async def browser_task(
    call: ToolCall,
    code: Annotated[str, Field(max_length=100_000)],
    payload: Any = None,
    timeout_ms: Annotated[int, Field(ge=1, le=MAX_TIMEOUT_MS)] = 30_000,
    session: SessionName = "default",
    *,
    task: BrowserTask | None = None,
) -> Evaluation:
    """Run code, an async JavaScript function of payload, once in the current tab, and return its result as JSON."""
    task = task or BrowserTask(
        code, payload_as_json(payload), timeout_ms, on_progress=call_context.current().report_progress
    )
    call_context.current().log.label = task.label
    place = choose_location(call.sessions, call.dispatcher.bridges, call.caller, session, task.where, task.origin)
    if place is None:
        raise _nowhere(task)
    task.ran_in = place.kind
    if place.kind == "tab":
        seconds = timeout_ms / 1000
        notes = await SubcallRunner(call, session).look(
            lambda owner: _in_tab(call, owner, task), to_act=True, seconds=seconds
        )
    elif place.kind == "bridge":
        notes = await _over_bridge(call, place.origin, task)
    else:
        notes = await _in_blank_page(call, task)
    value = call.account.redactor.redact(task.value)
    return Evaluation(blocks=show_value(value, notes), value=value)


def _nowhere(task: BrowserTask) -> NoPage:
    kind = {"auto": "tab or bridge page", "bridge": "bridge page"}.get(task.where, "tab")
    place = f"{kind} on {task.origin}" if task.origin else kind
    return NoPage(f"there is no {place} to run the task in. Open one first.")


def _action(task: BrowserTask, address: str) -> str:
    what = f"the task {quote(task.label, 100)}" if task.is_from_tool_code else "this script"
    return f"run {what} on {quote(address, 200)}"


def _question(task: BrowserTask, address: str) -> str:
    if task.is_from_tool_code:
        return _action(task, address)
    return f"{_action(task, address)}: {json.dumps(task.code)}, with {task.payload[:2000]}"


def _is_gated(call: ToolCall, task: BrowserTask) -> bool:
    return "scripts" in call.settings.approve and not task.is_from_tool_code


async def _in_tab(call: ToolCall, owner: Session, task: BrowserTask) -> list[Notice]:
    if not (tabs := tabs_on_origin(call.sessions, call.caller, owner.name, task.origin)):
        raise _nowhere(task)
    tab = tabs[0]
    tab.dialogs.raise_if_open()
    owner.shared.vault.refuse_script()
    commits = tab.loading.commits
    if _is_gated(call, task):
        await tab.require_approval(_question(task, tab.loading.url), logged=_action(task, tab.loading.url))
    shown = {"label": task.label} if task.is_from_tool_code else {"code": task.code, "payload": task.payload}
    await approve_write(tab, owner.settings, TOOLS["browser_task"], shown)
    owner.shared.vault.admit_script()
    if task.is_from_tool_code:
        call_context.current().approvals.check_page()
    else:
        tab.begin_action([await main_document(tab)])
    if slot := call.sessions.slot(call.caller, owner.name):
        slot.recording.gaps.add("browser tasks")
    passwords = await passwords_in(tab)
    await run_in_tab(tab, task, commits)
    task.value = passwords.redact(task.value)
    if task.is_from_tool_code:
        # Its author says when it is done, and the session's news is the agent's to hear.
        return []
    return await await_script_effects(owner, tab, commits)


async def _over_bridge(call: ToolCall, origin: str, task: BrowserTask) -> list[Notice]:
    is_site = origin != CONSOLE_ORIGIN
    if is_site and (reason := call.account.policy.name_refusal(*host_and_port(origin))):
        raise Blocked(f"the page with the bridge is on {quote(origin, 100)}, which {reason}. Tell the user.")
    address = origin if is_site else "the console"
    if _is_gated(call, task) or (is_site and needs_approval(call.settings, origin)):
        await call_context.current().approvals.require(_question(task, address), _action(task, address))
    call_context.current().log.url = origin if is_site else None
    await call.dispatcher.bridges.run(call.caller, origin, task)
    place = f"the person's own page on {quote(origin, 100)}" if is_site else "the console, which has no network"
    return [Notice(f"This session has no tab, so it ran in {place}.", "session")]


async def _in_blank_page(call: ToolCall, task: BrowserTask) -> list[Notice]:
    if _is_gated(call, task):
        await call_context.current().approvals.require(_question(task, "about:blank"), _action(task, "about:blank"))
    async with call.sessions.temporary_session(call.caller, f"task-{task.id}") as owner:
        tab = await owner.new_tab()
        await run_in_tab(tab, task, tab.loading.commits)
    return [Notice("This session has no tab, so it ran in a blank page.", "session")]


@tool("tasks", Effect.LOCAL, Needs.STEPS, extra_seconds=lambda *_: _PERSON_S, traits=Trait.NEEDS_OPEN_SESSION)
async def ask_human(
    call: ToolCall, reason: Annotated[str, Field(min_length=1, max_length=500)], session: SessionName = "default"
) -> Help:
    """Ask a person to pass a login, second factor or CAPTCHA on the current page, and wait.
    If it answers "still waiting", call it again."""
    monitor, steps = call.dispatcher.monitor, SubcallRunner(call, session)
    if not monitor.is_enabled:
        raise Unsupported("no person can be asked, since the console is off. Start Tabyard with --console.")
    if not (slot := call.sessions.slot(call.caller, session)) or slot.engine == "lite":
        await steps.look(_require_a_screen, to_act=True)
    redactor = call.account.redactor
    handoff = monitor.handoff_for(call.caller, session)
    try:
        async with call_context.current().approvals.waiting(None):
            answer = await handoff.await_help(reason, redactor.redact(reason), _PERSON_S)
    except TimeoutError:
        handoff.help_request = None
        raise Cancelled(f"{hints.CLOSE_PAGE} withdrew the request for help.") from None
    if answer is None:
        hint = ""
        if not monitor.has_viewer(call.caller):
            hint = " No one has the console open: tell the user to run `tabyard console`."
        return Help(text=f"still waiting for a person.{hint} Call ask_human again.", is_done=False)
    if not answer:
        raise Cancelled("the person declined to help. Do not try another way; tell the user.")
    return Help(blocks=await steps.look(_view_after_help), is_done=True)


async def _require_a_screen(owner: Session) -> None:
    """Raises unless the tab is drawn. The pipeline has by then joined the user's browser, or left the lite engine."""
    owner.current.require(Capability.SCREENSHOTS)


async def _view_after_help(owner: Session) -> list[Block]:
    tab, said = owner.current, Block("The person is done.")
    await settle(tab, tab.loading.commits, timers_ms=0)
    try:
        page = await read_page(tab)
    except DialogOpen:
        return [said, *await notices.collect(owner)]
    return builder.whole_view(owner, page, [said, *await notices.collect(owner)]).blocks
