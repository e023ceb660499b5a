"""The tools that click and fill fields: `click`, `type_text` and `fill_form`."""

from typing import Annotated

from pydantic import Field, StrictBool

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, mouse
from tabyard.browser.page.loading.settling import ACTION_TIMERS_MS, settle, settle_scripts
from tabyard.browser.page.selector_search import Purpose
from tabyard.browser.page.selectors import with_target
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.widgets import native_select
from tabyard.browser.page.widgets.base import FilledField, Value
from tabyard.core import call_context
from tabyard.core.reply_blocks import Step
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import InvalidArgument, NotKept, TabyardError
from tabyard.results import Outcome
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, Trait, tool
from tabyard.tools import action_facts
from tabyard.tools.arguments import Selector, SessionName, TypedText
from tabyard.tools.replies.wait_for_effects import ActionRunner, perform


@tool("core", Effect.WRITES, approval_targets=action_facts.click_targets, record=action_facts.record_click)
async def click(
    call: ToolCall,
    selector: Selector,
    session: SessionName = "default",
    modifiers: str = "",
    *,
    kind: action_facts.ClickKind | None = None,
) -> Outcome:
    """Click, and return what changed. selector: a ref (e12), a name or visible text, css=, xpath=, text=, role=,
    xy=x,y, or A >> B for B in A's row. modifiers: Alt+Shift."""
    held = keyboard.modifiers(modifiers)
    owner = call.session(session)
    if held.names or kind:
        owner.current.require(Capability.LAYOUT)
    button, clicks = "middle" if kind == "middle" else "left", 3 if kind == "triple" else 1

    async def act(runner: ActionRunner) -> Step:
        verb = "-".join(filter(None, ["+".join(held.names), kind, "clicked"]))
        verb = verb[0].upper() + verb[1:]
        return Step(await click_selector(runner, selector, verb=verb, button=button, clicks=clicks, held=held), "click")

    if kind and (slot := call.sessions.slot(call.caller, session)):
        slot.recording.gaps.add(f"that a click was a {kind} click")
    # A selection is no change of the page.
    return await perform(owner, act, expects_change=kind != "triple", to_click=selector)


async def click_selector(
    runner: ActionRunner,
    selector: str,
    purpose: Purpose = "click",
    verb: str = "Clicked",
    button: str = "left",
    clicks: int = 1,
    held: keyboard.Modifiers = keyboard.NO_MODIFIERS,
) -> str:
    """Clicks what a selector names, and returns the reply's sentence."""
    # The list of an open select is not part of the page, so the mouse cannot reach it.
    is_plain = button == "left" and clicks == 1 and not held.names
    if is_plain and (said := await native_select.pick_from_open_select(runner.tab, selector)):
        return said

    async def use(target: Target, attempt: int) -> str:
        said = f"{verb} {target.label}."
        await mouse.click(target, attempt, button, clicks, runner.settle_ahead, held)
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
    # It brings every kind of widget, which a server's first view need not wait for.
    from tabyard.browser.page.input import form_fields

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
    fields maps selectors to text, an option, A > B for a path, ISO dates, a list (a range: two), a boolean or files.
    Empty clears."""
    if not fields and not submit_button:
        raise InvalidArgument('fields is empty. Give selectors with values, such as {"Email": "ada@example.com"}.')

    async def act(runner: ActionRunner) -> Step:
        filled = await _fill_all(runner.tab, dict(fields))
        said = await _read_back(filled, "The form was not submitted" if submit_button else "")
        if submit_button:
            try:
                said.append(await click_selector(runner, submit_button, "submit"))
            except TabyardError as error:
                raise type(error)(f"{error.message}\nThe fields are filled, and the form is not submitted.") from None
        return Step(f"Filled {count(len(fields), 'field')}.", "fill").followed_by(*said)

    return await perform(call.session(session), act)


async def _fill_all(tab: Tab, values: dict[str, Value]) -> list[FilledField]:
    from tabyard.browser.page.input import form_fields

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
