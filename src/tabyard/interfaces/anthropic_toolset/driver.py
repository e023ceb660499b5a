"""Which of Tabyard's tools does the work of each tool of the toolset."""

import asyncio
import re
from typing import cast

from anthropic.tools import ToolError
from anthropic.tools.browser import BetaBrowserMemberResult, BetaBrowserNavigateResult, BetaFilePolicy
from anthropic.types import beta

from tabyard.browser.page.dialogs import Dialog
from tabyard.browser.page.emulation import parse_viewport
from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading import navigation
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.reply_blocks import Block, Notice, PageText
from tabyard.core.untrusted_text import fence, quote
from tabyard.errors import DialogOpen, InvalidArgument, NoPage, NotFound, TabyardError, Unsupported
from tabyard.intent_results import Observed
from tabyard.interfaces.anthropic_toolset import replies
from tabyard.interfaces.anthropic_toolset.arguments import (
    field_value,
    key_names,
    keys_of,
    notches_of,
    ref_of,
    selector_of,
)
from tabyard.interfaces.anthropic_toolset.session_calls import SessionCalls
from tabyard.interfaces.anthropic_toolset.tabs import ListedTab, TabList
from tabyard.interfaces.python_api import Tabyard
from tabyard.results import Result, Screenshot, View
from tabyard.runtime.dispatch.tool_registry import Arguments

# Tabyard's input is whole gestures, each of which a person can approve: no button or key stays down after a call.
SWITCHED_OFF = ("left_mouse_down", "left_mouse_up", "hold_key")

# The toolset's own limits.
_MAX_WAIT_S = 30
_MAX_TEXT_CHARS = 50_000
_WHOLE_PAGE_TOKENS = 10_000
_MAX_QUERY_CHARS = 200
_CURSOR = re.compile(r"c\d+")


class ToolsetDriver:
    """Runs the toolset's calls in one session. The SDK gives it one call at a time."""

    def __init__(self, yard: Tabyard, session: str, viewport: str, file_policy: BetaFilePolicy | None) -> None:
        parse_viewport(viewport)
        self._viewport = viewport
        self._calls = SessionCalls(yard, session)
        self._replies = replies.ReplyWriter(self._calls.settings.downloads_of(LOCAL_CALLER), file_policy)
        self.tabs = TabList(self._calls)
        # What has been typed into a prompt dialog, until a key answers it.
        self._prompt_answer: tuple[Dialog, str] | None = None

    async def execute(self, name: str, given: beta.BetaBrowserMemberInput) -> BetaBrowserMemberResult:
        self.tabs.update()
        try:
            return await self._execute(name, given)
        except TabyardError as error:
            raise ToolError(str(error)) from error

    async def _execute(self, name: str, given: beta.BetaBrowserMemberInput) -> BetaBrowserMemberResult:
        match given:
            case beta.BetaBrowserListTabsInput():
                return self.tabs.entries()
            case beta.BetaBrowserNewTabInput():
                return self.tabs.entry(self.tabs.add_empty())
            case beta.BetaBrowserSwitchTabInput():
                return await self._switch_tab(self._required_tab(given.tab_id))
            case beta.BetaBrowserCloseTabInput():
                await self._close_tab(self._required_tab(given.tab_id))
                return None
            case beta.BetaBrowserWaitInput():
                await _wait(given.duration)
                return None
            case beta.BetaBrowserNavigateInput():
                return await self._navigate(self.tabs.named(given.tab_id), given.url)
        await self._make_current(self.tabs.named(given.tab_id))
        match given:
            case beta.BetaBrowserScreenshotInput():
                return replies.picture(await self._screenshot("jpeg"))
            case beta.BetaBrowserZoomInput():
                return await asyncio.to_thread(replies.zoomed, await self._screenshot("png"), given.region)
            case beta.BetaBrowserReadPageInput():
                return await self._read_page(given)
            case beta.BetaBrowserFindInput():
                return await self._find(given.query[:_MAX_QUERY_CHARS])
            case beta.BetaBrowserGetPageTextInput():
                excerpt = await self._calls.call("get_text", {}, max_chars=_MAX_TEXT_CHARS)
                return self._replies.text(excerpt.blocks, "The page has more than this. read_page shows all of it.")
            case beta.BetaBrowserReadConsoleInput() | beta.BetaBrowserReadNetworkInput():
                kind = "console" if isinstance(given, beta.BetaBrowserReadConsoleInput) else "requests"
                log = await self._calls.call("page_log", {"kind": kind, "new": True})
                return self._replies.text(log.blocks, f"There are older entries. Use {name} again.")
            case beta.BetaBrowserJavascriptExecInput():
                return self._replies.text((await self._calls.call("evaluate", {"code": given.text})).blocks)
            case beta.BetaBrowserTypeInput() | beta.BetaBrowserKeyInput() if dialog := self._dialog:
                return await self._use_dialog(dialog, given)
            case beta.BetaBrowserTypeInput():
                return await self._type(given.text)
        tool, arguments = _action_for(name, given)
        return self._replies.action((await self._calls.call(tool, arguments, **_private_arguments(given))).blocks)

    @property
    def _dialog(self) -> Dialog | None:
        session = self._calls.live
        return session.current.dialogs.current if session and session.tabs else None

    def _required_tab(self, tab_id: str) -> ListedTab:
        if not tab_id or not (tab := self.tabs.named(tab_id)):
            raise InvalidArgument("tab_id is empty. Use list_tabs.")
        return tab

    async def _make_current(self, tab: ListedTab | None) -> None:
        """Has Tabyard's next call go to this tab. Which tab is active does not change."""
        if tab and not tab.target_id:
            raise NoPage(f"{tab.id} is empty. Use navigate.")
        if tab and tab is not self.tabs.current:
            with self.tabs.keeping_active():
                self._replies.hold_notices(await self._interact("switch_tab", str(self.tabs.position_of(tab))))

    async def _interact(self, action: str, value: str = "") -> Result:
        return await self._calls.call("interact", {"action": action, "value": value})

    async def _switch_tab(self, tab: ListedTab) -> beta.BetaBrowserStateTabEntryParam:
        if tab.target_id:
            await self._make_current(tab)
        self.tabs.active = tab
        return self.tabs.entry(tab)

    async def _close_tab(self, tab: ListedTab) -> None:
        if not tab.target_id:
            self.tabs.remove(tab)
            return
        await self._make_current(tab)
        with self.tabs.keeping_active():
            self._replies.hold_notices(await self._calls.call("close_page", {}))
            self.tabs.remove(tab)
        if not self._calls.live and not self._calls.is_parked:
            self._replies.hold([Notice("The last page was closed, so its cookies and logins are gone.", "session")])

    async def _navigate(self, tab: ListedTab | None, url: str) -> BetaBrowserNavigateResult:
        if url in ("back", "forward", "reload"):
            await self._make_current(tab)
            return await self._go(url)
        empty = tab if tab and not tab.target_id else None
        if not empty:
            await self._make_current(tab)
        with self.tabs.keeping_active(filling=empty):
            arguments = {"url": url, "viewport": self._viewport, "new_tab": bool(empty)}
            view = cast(View, await self._calls.call("open_page", arguments))
        self._replies.hold_notices(view)
        return BetaBrowserNavigateResult(url=view.url, status=view.status, title=view.title or None)

    async def _go(self, action: str) -> BetaBrowserNavigateResult:
        """Goes back, forward or reloads. The result has no text, so what kept the page from loading is raised."""
        outcome = await self._interact(action)
        session = self._calls.live
        if not session or not session.tabs or self._dialog or navigation.current_failure(session.current):
            raise ToolError(self._replies.action(outcome.blocks))
        self._replies.hold_notices(outcome)
        loading = session.current.loading
        return BetaBrowserNavigateResult(url=await session.shared.masked(loading.url), status=loading.status)

    async def _screenshot(self, image_format: str) -> bytes:
        screenshot = cast(Screenshot, await self._calls.call("screenshot", {"format": image_format}))
        self._replies.hold_notices(screenshot)
        return screenshot.parts[0]

    async def _read_page(self, given: beta.BetaBrowserReadPageInput) -> str:
        # The toolset has no argument that continues a long view, so `ref` takes the cursor too.
        ref = ref_of(given.ref or "")
        arguments: Arguments = {"cursor" if _CURSOR.fullmatch(ref) else "selector": ref}
        if given.filter == "all":
            arguments["max_tokens"] = _WHOLE_PAGE_TOKENS
        return self._replies.text((await self._calls.call("snapshot", arguments)).blocks)

    async def _find(self, query: str) -> str:
        """The one control that the words name. Failing that, the nearest ones, and the lines that have the words."""
        if not query.strip():
            raise InvalidArgument('query is empty. Name an element, such as "search field".')
        observed = cast(Observed, await self._calls.call("observe", {"instruction": f"click {query}"}))
        controls = [each for each in observed.actions or observed.candidates if each.ref]
        listed = PageText(fence("\n".join(f"{each.ref} {each.role} {quote(each.name, 200)}" for each in controls)))
        if controls and observed.actions:
            return self._replies.text([listed])
        # Only their lines tell controls of one name apart.
        names = [each.name for each in controls]
        words = names[0] if names and names[0] and names.count(names[0]) > 1 else query
        lines = await self._calls.call("snapshot", {"find": words[:_MAX_QUERY_CHARS]})
        nearest = [Block("No one control fits. The nearest are:"), listed] if controls else []
        return self._replies.text([*nearest, *lines.blocks])

    async def _type(self, text: str) -> str:
        """A line break at the end is the Enter key, as on a keyboard. A one-line field would drop it."""
        blocks: list[Block] = []
        if text != "\n":
            try:
                arguments = {"action": "insert_text", "value": text.removesuffix("\n")}
                blocks += (await self._calls.call("interact", arguments, by_keys=True)).blocks
            except (NotFound, InvalidArgument) as error:
                error.message += " type goes to the focused text field: click one first, or use form_input."
                raise
        if text.endswith("\n"):
            blocks += (await self._interact("press", "Enter")).blocks
        return self._replies.action(blocks)

    async def _use_dialog(self, dialog: Dialog, given: beta.BetaBrowserTypeInput | beta.BetaBrowserKeyInput) -> str:
        """The toolset has no tool for dialogs, so the keyboard answers one, as it does for a person."""
        typed = self._prompt_answer[1] if self._prompt_answer and self._prompt_answer[0] is dialog else ""
        if isinstance(given, beta.BetaBrowserTypeInput):
            if dialog.kind == "prompt":
                if given.text.endswith("\n"):
                    return await self._answer_dialog("accept_dialog", typed + given.text.removesuffix("\n"))
                self._prompt_answer = dialog, typed + given.text
                return "It is the open prompt's answer. The key Enter sends it."
        elif keyboard.chord(key_names(given.text)) == keyboard.chord("Enter"):
            return await self._answer_dialog("accept_dialog", typed)
        elif keyboard.chord(key_names(given.text)) == keyboard.chord("Escape"):
            return await self._answer_dialog("dismiss_dialog")
        raise DialogOpen(
            f"the open {dialog.kind} dialog has the keyboard. The key Enter accepts it, and Escape dismisses it."
        )

    async def _answer_dialog(self, action: str, answer: str = "") -> str:
        self._prompt_answer = None
        return self._replies.action((await self._interact(action, answer)).blocks)


async def _wait(seconds: float) -> None:
    if not 0 <= seconds <= _MAX_WAIT_S:
        raise InvalidArgument(f"duration is {seconds:g}. Give 0 to {_MAX_WAIT_S} seconds.")
    await asyncio.sleep(seconds)


def _private_arguments(given: beta.BetaBrowserMemberInput) -> Arguments:
    """What Tabyard's tools can do, and do not offer in their own lists of arguments."""
    match given:
        case beta.BetaBrowserMiddleClickInput():
            return {"kind": "middle"}
        case beta.BetaBrowserTripleClickInput():
            return {"kind": "triple"}
        case beta.BetaBrowserScrollInput():
            return {"notches": notches_of(given.scroll_amount)}
    return {}


def _action_for(name: str, given: beta.BetaBrowserMemberInput) -> tuple[str, Arguments]:
    """Tabyard's tool and its arguments, for a tool that sends input."""
    match given:
        case beta.BetaBrowserLeftClickInput() | beta.BetaBrowserMiddleClickInput() | beta.BetaBrowserTripleClickInput():
            return "click", {"selector": selector_of(given.target), "modifiers": key_names(given.modifiers or "")}
        case beta.BetaBrowserRightClickInput() | beta.BetaBrowserDoubleClickInput():
            if given.modifiers:
                raise Unsupported(f"{name} cannot hold modifiers here. Leave them out.")
            return "interact", {"action": name, "selector": selector_of(given.target)}
        # A hover first scrolls its element into view.
        case beta.BetaBrowserHoverInput() | beta.BetaBrowserMouseMoveInput() | beta.BetaBrowserScrollToInput():
            return "interact", {"action": "hover", "selector": selector_of(given.target)}
        case beta.BetaBrowserLeftClickDragInput(from_=start, target=end):
            offset = f"by={end.x - start.x},{end.y - start.y}"
            return "interact", {"action": "drag", "selector": selector_of(start), "value": offset}
        case beta.BetaBrowserScrollInput():
            return "interact", {
                "action": "scroll",
                "selector": selector_of(given.target),
                "value": given.scroll_direction,
            }
        case beta.BetaBrowserKeyInput():
            return "interact", {"action": "press", "value": keys_of(given.text, given.repeat)}
        case beta.BetaBrowserFormInputInput():
            return "fill_form", {"fields": {selector_of(given.target): field_value(given.value)}}
        case beta.BetaBrowserFileUploadInput():
            if given.document_ids or not given.paths:
                raise Unsupported("file_upload takes no document_ids here. Give paths in the uploads folder.")
            return "interact", {
                "action": "upload",
                "selector": selector_of(given.target),
                "value": "\n".join(given.paths),
            }
    raise Unsupported(f"Tabyard has no counterpart of {name}. Use another tool.")
