"""The tools that act on the current tab: `click`, `type_text`, `fill_form` and `interact`."""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.input import clipboard_keys, form_fields, keyboard, mouse, uploads
from tabyard.browser.page.input.scrolling import DIRECTIONS, Scroller
from tabyard.browser.page.input.secret_keys import refuse_if_secret_at_risk
from tabyard.browser.page.input.sensitive_fields import mask_key_press
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.loading.settling import ACTION_TIMERS_MS, settle, settle_scripts
from tabyard.browser.page.selectors import Purpose, Target, await_target, with_target
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.widgets import native_select
from tabyard.browser.page.widgets.base import FilledField, Value
from tabyard.core import call_context
from tabyard.core.reply_blocks import Step
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import Ambiguous, DialogOpen, InvalidArgument, NotFound, NotKept, StaleRef, TabyardError
from tabyard.results import Outcome
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, Trait, tool
from tabyard.runtime.sessions.session import Session
from tabyard.tools import action_facts
from tabyard.tools.arguments import Selector, SessionName, TypedText
from tabyard.tools.replies import notices
from tabyard.tools.replies.wait_for_effects import ActionRunner, perform

Action = Literal[
    "hover",
    "double_click",
    "right_click",
    "press",
    "scroll",
    "drag",
    "upload",
    "accept_dialog",
    "dismiss_dialog",
    "switch_tab",
    "back",
    "forward",
    "reload",
]
_NEEDS_SELECTOR = ("hover", "double_click", "right_click", "drag")
_NEEDS_CAPABILITY = {
    "scroll": Capability.LAYOUT,
    "drag": Capability.LAYOUT,
    "upload": Capability.UPLOADS,
    "accept_dialog": Capability.DIALOGS,
    "dismiss_dialog": Capability.DIALOGS,
}
_NEEDS_VALUE = {
    "press": "the key",
    "drag": "a selector of the destination",
    "upload": "the path",
    "switch_tab": "a number or title",
}


@tool("core", Effect.WRITES, approval_targets=action_facts.click_targets, record=action_facts.record_click)
async def click(call: ToolCall, selector: Selector, session: SessionName = "default") -> Outcome:
    """Click, and return what changed. selector: a ref (e12), a name or visible text, css=, xpath=, text=, role=,
    xy=x,y, or A >> B for B in A's row."""

    async def act(runner: ActionRunner) -> Step:
        return Step(await _click(runner, selector), "click")

    return await perform(call.session(session), act, to_click=selector)


async def _click(
    runner: ActionRunner,
    selector: str,
    purpose: Purpose = "click",
    verb: str = "Clicked",
    button: str = "left",
    clicks: int = 1,
) -> str:
    # The list of an open select is not part of the page, so the mouse cannot reach it.
    is_plain = button == "left" and clicks == 1
    if is_plain and (said := await native_select.pick_from_open_select(runner.tab, selector)):
        return said

    async def use(target: Target, attempt: int) -> str:
        said = f"{verb} {target.label}."
        await mouse.click(target, attempt, button, clicks, runner.settle_ahead)
        return said

    runner.tab.file_chooser = None
    return await with_target(runner.tab, selector, purpose, use)


@tool(
    "core",
    Effect.WRITES,
    traits=Trait.TYPES_SECRETS,
    typed=["text"],
    approval_targets=action_facts.type_text_targets,
    record=action_facts.record_enter,
)
async def type_text(
    call: ToolCall, selector: Selector, text: TypedText, submit: bool = False, session: SessionName = "default"
) -> Outcome:
    """Replace a field's content (dates as ISO). submit presses Enter."""

    async def act(runner: ActionRunner) -> Step:
        tab = runner.tab
        filled = await form_fields.fill(tab, selector, text, pick_suggestion=False)
        said = f"Typed into {filled[0].field.label}"
        if not tab.stopped and not tab.loading.navigating:
            await filled[0].let_picker_read_date()
            # Before Enter this wait would let suggestions open, which changes what the key does.
            if not submit:
                await settle_scripts(tab, 1, ACTION_TIMERS_MS)
        notes = await _read_back(filled, "Enter was not pressed" if submit else "")
        if submit and not tab.stopped and not tab.loading.navigating and filled[0].field.document.alive:
            await tab.send_input(keyboard.chord("Enter"))
            said += " and pressed Enter"
        return Step(f"{said}.", "type").followed_by(*notes)

    return await perform(call.session(session), act)


@tool(
    "core",
    Effect.WRITES,
    traits=Trait.TYPES_SECRETS | Trait.UPLOADS,
    typed=["fields"],
    approval_targets=action_facts.fill_form_targets,
    record=action_facts.record_submit,
)
async def fill_form(
    call: ToolCall,
    fields: Annotated[dict[str, StrictBool | TypedText | list[str]], Field(max_length=100)],
    submit_button: Selector = "",
    session: SessionName = "default",
) -> Outcome:
    """Fill fields in order, then click submit_button.
    fields maps each selector to text, option text, a list of options, a boolean or a file path."""
    if not fields and not submit_button:
        raise InvalidArgument('fields is empty. Give selectors with values, such as {"Email": "ada@example.com"}.')

    async def act(runner: ActionRunner) -> Step:
        filled = await _fill_all(runner.tab, dict(fields))
        said = await _read_back(filled, "The form was not submitted" if submit_button else "")
        if submit_button:
            try:
                said.append(await _click(runner, submit_button, "submit"))
            except TabyardError as error:
                raise type(error)(f"{error.message}\nThe fields are filled, and the form is not submitted.") from None
        return Step(f"Filled {count(len(fields), 'field')}.", "fill").followed_by(*said)

    return await perform(call.session(session), act)


async def _fill_all(tab: Tab, values: dict[str, Value]) -> list[FilledField]:
    filled: list[FilledField] = []
    commits = tab.loading.commits
    await form_fields.refuse_unset_secrets(tab, values)
    for position, (selector, value) in enumerate(values.items()):
        try:
            filled += await form_fields.fill(tab, selector, value, pick_suggestion=True)
            if filled and filled[-1].typed:
                await filled[-1].leave()
        except TabyardError as error:
            if len(values) == 1:
                raise
            done = "No field is filled"
            if position:
                verb = "is" if position == 1 else "are"
                done = f"The {count(position, 'field')} before {quote(selector, 60)} {verb} filled"
            raise type(error)(f"{error.message}\n{done}, and nothing is submitted.") from None
    # A debounced handler may still undo a value.
    await settle_scripts(tab, 1, ACTION_TIMERS_MS)
    if tab.requests.busy:
        await settle(tab, commits)
    return filled


async def _read_back(filled: list[FilledField], withheld: str) -> list[str]:
    """Notes on the fields that did not keep their values. `withheld` names a submission that those must stop."""
    mismatches = [mismatch for item in filled if not item.field.tab.stopped and (mismatch := await item.read_back())]
    notes = [mismatch.note for mismatch in mismatches]
    withheld = withheld or call_context.current().options.withheld
    if withheld and any(mismatch.matters for mismatch in mismatches):
        raise NotKept(f"{' '.join(notes)} {withheld}. Correct the value, or submit it yourself if it will do.")
    return notes


@tool(
    "core",
    Effect.WRITES,
    traits=action_facts.interact_traits,
    typed=action_facts.interact_typed,
    approval_targets=action_facts.interact_targets,
    record=action_facts.record_interact,
)
async def interact(
    call: ToolCall, action: Action, selector: Selector = "", value: TypedText = "", session: SessionName = "default"
) -> Outcome:
    """Other actions. value: for press a key (Control+a); scroll up, down, top, bottom or text to reach;
    drag the destination's selector; upload a path; accept_dialog prompt text; switch_tab a number or title."""
    if action in _NEEDS_SELECTOR and not selector:
        raise InvalidArgument(f"{action} needs a selector. Give a ref such as e12, or a name.")
    if action in _NEEDS_VALUE and not value and not (action == "switch_tab" and selector):
        raise InvalidArgument(f"{action} needs a value. Give {_NEEDS_VALUE[action]}.")
    owner = call.session(session)
    if action in _NEEDS_CAPABILITY:
        owner.current.require(_NEEDS_CAPABILITY[action])

    async def act(runner: ActionRunner) -> Step:
        return Step(await send(runner), action)

    async def send(runner: ActionRunner) -> str:
        tab = runner.tab
        match action:
            case "hover":
                return await with_target(tab, selector, "hover", _hover)
            case "double_click":
                return await _click(runner, selector, verb="Double-clicked", clicks=2)
            case "right_click":
                return await _click(runner, selector, verb="Right-clicked", button="right")
            case "press":
                return await _press(tab, selector, value)
            case "scroll":
                return await _scroll(tab, selector, value)
            case "drag":
                return await _drag(tab, selector, value)
            case "upload":
                return await _upload(tab, selector, value)
            case "accept_dialog" | "dismiss_dialog":
                return await _answer_dialog(tab, action == "accept_dialog", value)
            case "switch_tab":
                return await _switch_tab(owner, value or selector)
            case "back" | "forward":
                tab.dialogs.raise_if_open()
                await navigation.go_through_history(tab, -1 if action == "back" else 1)
                return f"Went {action}."
            case "reload":
                tab.dialogs.raise_if_open()
                await navigation.reload(tab)
                return "Reloaded."

    needs_page = action in (*_NEEDS_SELECTOR, "press", "scroll", "upload")
    # A scroll says for itself how far it went.
    return await perform(owner, act, needs_page, expects_change=action != "scroll")


async def _hover(target: Target, attempt: int) -> str:
    await mouse.hover(target, attempt)
    return f"Hovered over {target.label}."


async def _press(tab: Tab, selector: str, key: str) -> str:
    events = keyboard.chord(key)
    if command := keyboard.clipboard_command(events):
        clipboard_keys.refuse_if_unsafe(tab, command)

    async def focus(target: Target, attempt: int) -> str:
        await mouse.click_point(target, attempt, typing=True)
        if not await target.call("focusOn"):
            raise InvalidArgument(f"{target.label} cannot take the focus. Leave the selector out, or click it first.")
        return f" on {target.label}"

    where = await with_target(tab, selector, "field", focus) if selector else ""
    await refuse_if_secret_at_risk(tab, events)
    await mask_key_press(tab, key)
    tab.begin_action(tab.frames.visible)
    if command:
        await clipboard_keys.press(tab, events, command, tab.send_input)
    else:
        await tab.send_input(events)
    return f"Pressed {key}{where}."


async def _scroll(tab: Tab, selector: str, value: str) -> str:
    scroller = Scroller(tab, await await_target(tab, selector) if selector else None)
    direction = value.strip().lower() or "down"
    return await (
        scroller.scroll(direction) if direction in DIRECTIONS else scroller.scroll_until(value.removeprefix("text="))
    )


async def _drag(tab: Tab, selector: str, destination: str) -> str:
    end = await await_target(tab, destination, "click")
    start = await await_target(tab, selector, "click")
    said = f"Dragged {start.label} to {end.label}."
    with suppress(DialogOpen):
        await mouse.drag(start, end)
    return said


async def _upload(tab: Tab, selector: str, name: str) -> str:
    paths = await uploads.stage_files(tab, [name])
    if not selector:
        await uploads.answer_chooser(tab, paths)
        return f"Chose {quote(name)}."

    async def verified(target: Target, _: int) -> Target:
        await target.call("check")
        return target

    target = await with_target(tab, selector, "upload", verified)
    with suppress(DialogOpen, StaleRef):
        await uploads.upload(target, paths)
    return f"Gave {quote(name)} to {target.label}."


async def _answer_dialog(tab: Tab, accept: bool, text: str) -> str:
    dialog = tab.dialogs.current
    if dialog is None:
        raise NotFound("no alert, confirm or prompt is open. A dialog that is part of the page is answered with click.")
    tab.begin_action(tab.frames.visible)
    if dialog.kind == "beforeunload" and accept:
        tab.loading.expect_navigation()
    await tab.dialogs.answer(dialog, accept, text or dialog.default)
    return f"{'Accepted' if accept else 'Dismissed'} the dialog."


async def _switch_tab(session: Session, wanted: str) -> str:
    titles = [title.casefold() for title in await session.titles()]
    urls = [await session.shared.masked(tab.loading.url) for tab in session.tabs]
    name = session.shared.redactor.redact(wanted).strip().casefold()
    numbered = [int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(titles) else []
    exact = [index for index, title in enumerate(titles) if title == name]
    # The browser hears of a new title late, and the agent goes by the one that it was shown.
    exact = exact or [
        index
        for index, tab in enumerate(session.tabs)
        if tab.agent_view.snapshot and tab.agent_view.snapshot.title.casefold() == name
    ]
    partial = [index for index, title in enumerate(titles) if name in title or name in urls[index]]
    found = numbered or exact or ([] if name.isdecimal() else partial)
    if len(found) != 1:
        problem = Ambiguous if found else NotFound
        raise problem(
            f"{count(len(found), 'tab')} match {quote(wanted, 60)}. Give a number: {await notices.list_tabs(session)}."
        )
    session.current = session.tabs[found[0]]
    session.current.raise_if_crashed()
    if not session.current.is_user_browser:
        session.current.cdp.send("Page.bringToFront")
    session.current.agent_view.snapshot = None
    return f"Switched to tab {found[0] + 1}."
