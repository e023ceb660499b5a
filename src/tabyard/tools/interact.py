"""The `interact` tool: every action but a plain click and filling fields."""

from contextlib import suppress
from typing import Literal

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import drags, key_presses, mouse, text_insertion, text_selection, uploads
from tabyard.browser.page.input.scrolling import DIRECTIONS, Scroller
from tabyard.browser.page.loading import navigation
from tabyard.browser.page.selectors import await_target, with_target
from tabyard.browser.page.tab import Tab
from tabyard.core.reply_blocks import Step
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import Ambiguous, DialogOpen, InvalidArgument, NotFound, StaleRef
from tabyard.results import Outcome
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, tool
from tabyard.runtime.sessions.session import Session
from tabyard.tools import action_facts
from tabyard.tools.actions import click_selector
from tabyard.tools.arguments import Selector, SessionName, TypedText
from tabyard.tools.replies import notices
from tabyard.tools.replies.surroundings import with_surroundings
from tabyard.tools.replies.wait_for_effects import ActionRunner, perform

Action = Literal[
    "hover",
    "double_click",
    "right_click",
    "press",
    "scroll",
    "drag",
    "select_text",
    "insert_text",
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
    "select_text": Capability.EDITING,
    "insert_text": Capability.EDITING,
    "upload": Capability.UPLOADS,
    "accept_dialog": Capability.DIALOGS,
    "dismiss_dialog": Capability.DIALOGS,
}
_NEEDS_VALUE = {
    "press": "the keys",
    "drag": "a selector of the destination, before=SELECTOR, after=SELECTOR or by=DX,DY",
    "select_text": "the phrase",
    "insert_text": "the text",
    "upload": "the path",
    "switch_tab": "a number or title",
}


@tool(
    "core",
    Effect.WRITES,
    traits=action_facts.interact_traits,
    typed=action_facts.interact_typed,
    approval_targets=action_facts.interact_targets,
    record=action_facts.record_interact,
)
async def interact(
    call: ToolCall,
    action: Action,
    selector: Selector = "",
    value: TypedText = "",
    session: SessionName = "default",
    *,
    by_keys: bool = False,
    notches: int = 0,
) -> Outcome:
    """Other actions. value: press keys (Control+a Tab); scroll up, down, left, right, top, bottom or to text; drag to
    a selector, before=SEL, after=SEL or by=DX,DY; upload paths; switch_tab a number or title; else text."""
    if action in _NEEDS_SELECTOR and not selector:
        raise InvalidArgument(f"{action} needs a selector. Give a ref such as e12, or a name.")
    if action in _NEEDS_VALUE and not value and not (action == "switch_tab" and selector):
        raise InvalidArgument(f"{action} needs a value. Give {_NEEDS_VALUE[action]}.")
    owner = call.session(session)
    if action in _NEEDS_CAPABILITY:
        owner.current.require(_NEEDS_CAPABILITY[action])

    if action == "scroll":
        return await _scroll(owner, selector, value, notches)

    async def act(runner: ActionRunner) -> Step:
        return Step(await send(runner), action)

    async def send(runner: ActionRunner) -> str:
        tab = runner.tab
        match action:
            case "hover":
                return await with_target(tab, selector, "hover", _hover)
            case "double_click":
                return await click_selector(runner, selector, verb="Double-clicked", clicks=2)
            case "right_click":
                return await click_selector(runner, selector, verb="Right-clicked", button="right")
            case "press":
                return await key_presses.press(tab, selector, value)
            case "drag":
                return await drags.drag(tab, selector, drags.parse_destination(value))
            case "select_text":
                return await text_selection.select_text(tab, selector, value)
            case "insert_text":
                return await text_insertion.insert_text(tab, selector, value, by_keys)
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
            case _:
                tab.dialogs.raise_if_open()
                await navigation.reload(tab)
                return "Reloaded."

    needs_page = action in (*_NEEDS_SELECTOR, "press", "select_text", "insert_text", "upload")
    # A selection is itself the effect, and has been checked.
    return await perform(owner, act, needs_page, expects_change=action != "select_text")


async def _hover(target: Target, attempt: int) -> str:
    await mouse.hover(target, attempt)
    return f"Hovered over {target.label}."


async def _scroll(session: Session, selector: str, value: str, notches: int) -> Outcome:
    direction = value.strip().lower() or "down"
    text = value.removeprefix("text=")
    pane = None

    async def act(runner: ActionRunner) -> Step:
        nonlocal pane
        scroller = Scroller(runner.tab, await await_target(runner.tab, selector) if selector else None)
        said = await (scroller.scroll(direction, notches) if direction in DIRECTIONS else scroller.scroll_until(text))
        pane = scroller.pane
        return Step(said, "scroll")

    # A scroll says for itself how far it went.
    outcome = await perform(session, act, expects_change=False)
    return outcome if direction in DIRECTIONS or not session.tabs else with_surroundings(session, outcome, text, pane)


async def _upload(tab: Tab, selector: str, value: str) -> str:
    names = await uploads.listed_files(tab, value)
    paths = await uploads.stage_files(tab, names)
    listed = ", ".join(map(quote, names))
    if not selector:
        await uploads.answer_chooser(tab, paths)
        return f"Chose {listed}."

    async def verified(target: Target, _: int) -> Target:
        await target.call("check")
        return target

    target = await with_target(tab, selector, "upload", verified)
    said = f"Gave {listed} to {target.label}."
    with suppress(DialogOpen, StaleRef):
        await uploads.upload(target, paths)
    return said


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
    # A page may open or close a tab while the titles are read.
    tabs = list(session.tabs)
    titles = [title.casefold() for title in await session.titles()]
    urls = [await session.shared.masked(tab.loading.url) for tab in tabs]
    name = session.shared.redactor.redact(wanted).strip().casefold()
    numbered = [int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(titles) else []
    exact = [index for index, title in enumerate(titles) if title == name]
    # The browser hears of a new title late, and the agent goes by the one that it was shown.
    exact = exact or [
        index
        for index, tab in enumerate(tabs)
        if tab.agent_view.snapshot and tab.agent_view.snapshot.title.casefold() == name
    ]
    partial = [index for index, title in enumerate(titles) if name in title or name in urls[index]]
    found = numbered or exact or ([] if name.isdecimal() else partial)
    found = [index for index in found if tabs[index] in session.tabs]
    if len(found) != 1:
        problem = Ambiguous if found else NotFound
        raise problem(
            f"{count(len(found), 'tab')} match {quote(wanted, 60)}. Give a number: {await notices.list_tabs(session)}."
        )
    session.current = tabs[found[0]]
    session.current.raise_if_crashed()
    if not session.current.is_user_browser:
        session.current.cdp.send("Page.bringToFront")
    session.current.agent_view.snapshot = None
    return f"Switched to tab {session.tabs.index(session.current) + 1}."
