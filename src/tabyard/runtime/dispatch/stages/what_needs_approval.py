"""Asks a person before an action on a host that the operator named, and holds the action to what they were shown."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_names_for_approval import ElementName, focused_target, name_of
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input.sensitive_fields import kind_of_entry
from tabyard.browser.page.loading.settling import finish_starting_up
from tabyard.browser.page.selector_search import Purpose, locate
from tabyard.browser.page.selector_syntax import is_ref
from tabyard.browser.page.selectors import with_target
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.widgets.native_select import open_select_offering
from tabyard.core import call_context, deadline, hints
from tabyard.core.host_patterns import HostPattern, host_and_port
from tabyard.core.redaction.redactor import MASK
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import quote
from tabyard.errors import Ambiguous, Blocked, NotFound, NotVisible, StaleRef
from tabyard.results import Result
from tabyard.runtime.dispatch.pipeline import DispatchedCall, Proceed
from tabyard.runtime.dispatch.tool_registry import ApprovalTarget, Tool, Trait
from tabyard.runtime.sessions.manager import SessionManager


async def require_approval(
    sessions: SessionManager, settings: Settings, call: DispatchedCall, proceed: Proceed
) -> Result:
    """The pipeline stage that asks a person before a call acts on a page."""
    is_gated = settings.approve_writes and call.acts_on_page and call.is_plain_tool
    if is_gated and (tab := sessions.current_tab(call.caller, call.session)):
        await approve_write(tab, settings, call.tool, call.arguments)
    return await proceed()


def needs_approval(settings: Settings, origin: str) -> bool:
    rules = map(HostPattern.parse, settings.approve_writes)
    return origin.startswith("http") and any(rule.matches(*host_and_port(origin)) for rule in rules)


async def approve_write(tab: Tab, settings: Settings, tool: Tool, arguments: dict[str, Any]) -> None:
    def gated_frames() -> set[tuple[int, str]]:
        """The frames that need approval. A selector reaches into every frame, so any of them counts."""
        origins = tab.loading.frame_origins.values()
        return {(tab.loading.commits, origin) for origin in origins if needs_approval(settings, origin)}

    def refuse_unapproved_page() -> None:
        if gated_frames() - approved:
            raise Blocked(
                f"a page that needs a person's yes came during the call. {hints.TAKE_SNAPSHOT}, then call again."
            )

    call_context.current().approvals.check_page = refuse_unapproved_page
    call_context.current().approvals.check_target = None
    if not (approved := gated_frames()):
        return
    if Trait.ACCEPTS_DIALOG in tool.traits_of(arguments):
        await _approve_dialog(tab, tool.name, arguments["value"])
    elif operands := [_Operand(**vars(target)) for target in tool.approval_targets(arguments)]:
        await _Approval(tab, tool.name, operands, shows_screen=settings.console).ask()
    else:
        given = {name: value for name, value in arguments.items() if value and name != "session"}
        details = ", ".join(f"{name} {_shown(tab, value)}" for name, value in given.items())
        await tab.require_approval(f"{_use(tab, tool.name)}, with {details}", logged=_use(tab, tool.name))


def describe(tab: Tab | None, tool: Tool, arguments: dict[str, Any]) -> str:
    """Says what a call does, for the person whose browser it is. Nothing that is typed is in it."""
    words = [tool.name.replace("_", " "), arguments.get("action", "").replace("_", " "), arguments.get("url", "")]
    targets = [arguments.get("selector"), *arguments.get("fields", ()), arguments.get("submit_button")]
    return " ".join(filter(None, [*words, ", ".join(_shown(tab, each) for each in targets if each and tab)]))


@dataclass
class _Operand(ApprovalTarget):
    """A target of the action, with what is known of its element."""

    # These three are set once the element is found.
    target: Target | None = None
    name: ElementName | None = None
    is_secret: bool = False

    def words(self, is_logged: bool, before: ElementName | None) -> str:
        """The phrase with its name and value filled in. The place is left out if it is that of the element `before`."""
        if self.name:
            name = self.name.logged if is_logged else self.name.full
            if before and before.place == self.name.place:
                name = name.replace(before.place, "", 1)
        elif self.selector:
            name = f"{quote(self.selector, 100)} (not on the page yet; it is asked about when it comes)"
        else:
            name = "the page"
        is_hidden = is_logged or self.is_secret or bool(self.selector and not self.name)
        if isinstance(self.value, bool):
            value = "on" if self.value else "off"
        elif isinstance(self.value, list):
            value = MASK if is_hidden else ", ".join(quote(each, 200) for each in self.value) or "nothing"
        else:
            value = MASK if is_hidden else quote(str(self.value), 500)
        return self.phrase.format(name=name, value=value)


def _sentence(operands: list[_Operand], is_logged: bool) -> str:
    names = [None, *(operand.name for operand in operands)]
    return "; ".join(operand.words(is_logged, before) for operand, before in zip(operands, names, strict=False))


@dataclass
class _Approval:
    """The question about one action on elements. An approval holds for those very elements and no others."""

    tab: Tab
    tool: str
    operands: list[_Operand]
    shows_screen: bool

    async def ask(self) -> None:
        tab = self.tab
        tab.dialogs.raise_if_open()
        await finish_starting_up(tab)
        await read_page(tab, fresh=False)
        for operand in self.operands:
            if target := await self._find(operand):
                await self._note(operand, target)
        await self._ask_about(self.operands)
        await read_page(tab)
        # All are checked before the first is used, so that a refusal leaves nothing half done.
        for operand in self.operands:
            if operand.target or not operand.selector:
                await self._refuse_if_changed(operand, await self._find_again(operand))
        call_context.current().approvals.check_target = self._check

    async def _find(self, operand: _Operand) -> Target | None:
        """Finds an operand's element.

        It raises as the tool would, so that no one is asked about what cannot be done.
        """

        async def checked(target: Target, _attempt: int) -> Target:
            await target.call("check")
            return target

        if not operand.selector:
            return await focused_target(self.tab)
        if operand.purpose in ("click", "submit") and (select := open_select_offering(self.tab, operand.selector)):
            operand.phrase, operand.value = "choose {value} in {name}", operand.selector.removeprefix("text=")
            return select
        if not operand.may_come_later or is_ref(operand.selector):
            return await with_target(self.tab, operand.selector, operand.purpose, checked)
        with suppress(NotFound):
            return await locate(self.tab, operand.selector, operand.purpose)
        return None

    async def _find_again(self, operand: _Operand) -> Target | None:
        if not operand.selector:
            return await focused_target(self.tab)
        if operand.purpose in ("click", "submit") and (select := open_select_offering(self.tab, operand.selector)):
            return select
        with suppress(NotFound, Ambiguous, StaleRef):
            return await locate(self.tab, operand.selector, operand.purpose)
        return None

    async def _note(self, operand: _Operand, target: Target) -> None:
        operand.target, operand.name = target, await name_of(target)
        call_context.current().log.targets[operand.selector] = operand.name.logged
        if operand.purpose == "field":
            # This also tells the page script which form a submit button is looked for in.
            is_secret = kind_of_entry(await target.call("inspectField"), str(operand.value)) is not None
            operand.is_secret = is_secret and not _names_a_secret(operand.value)

    async def _ask_about(self, operands: list[_Operand]) -> None:
        tab, approvals = self.tab, call_context.current().approvals
        targets = [operand.target for operand in operands if operand.target]
        # Scrolling would put something else under a point that the agent gave.
        if self.shows_screen and targets and tab.has(Capability.LAYOUT) and not any(each.point for each in targets):
            with suppress(NotVisible):
                await targets[-1].call("boxOf")
        asked, logged = _sentence(operands, is_logged=False), _sentence(operands, is_logged=True)
        approvals.open_targets = targets
        try:
            await tab.require_approval(f"{_use(tab, self.tool)}: {asked}", f"{_use(tab, self.tool)}: {logged}")
        finally:
            approvals.open_targets = []

    async def _refuse_if_changed(self, operand: _Operand, target: Target | None) -> None:
        if not target and not operand.target:
            return
        if target and operand.target and operand.name and target.control.key == operand.target.control.key:
            with suppress(StaleRef):
                if (await name_of(target)).is_same_as(operand.name):
                    return
        raise StaleRef(
            f"the yes was for {operand.name.logged if operand.name else 'the page with nothing in focus'}, and that "
            f"changed while the person was asked, so it was not used. {hints.TAKE_SNAPSHOT}, then call again."
        )

    async def _check(self, selector: str, purpose: Purpose, target: Target) -> None:
        """Checks an element just before the tool uses it, since the tool looks for each again, and may wait for it."""
        known = (each for each in self.operands if (each.selector, each.purpose) == (selector, purpose))
        operand = next(known, _Operand(selector, purpose, "{name}"))
        if operand.target and not deadline.current().sent_input:
            await self._refuse_if_changed(operand, target)
            return
        if operand.target and operand.target.control.key == target.control.key:
            return
        # The action's own typing has brought this element, or has drawn it anew.
        before = operand.name
        await self._note(operand, target)
        if not before or not operand.name or before.logged != operand.name.logged:
            await self._ask_about([operand])
            await read_page(self.tab)
            await self._refuse_if_changed(operand, await self._find_again(operand))


async def _approve_dialog(tab: Tab, tool: str, answer: str) -> None:
    if not (dialog := tab.dialogs.current):
        raise NotFound("no alert, confirm or prompt is open. A dialog that is part of the page is answered with click.")
    if dialog.kind == "beforeunload":
        name = "the dialog that asks whether to leave the page with unsaved changes"
    else:
        name = f"the {dialog.kind} dialog {quote(dialog.message, 1000)}"
    call_context.current().log.targets[""] = name
    asked = logged = f"{_use(tab, tool)}: accept {name}"
    if dialog.kind == "prompt":
        asked += f" with {quote(answer or dialog.default, 500)}"
    await tab.require_approval(asked, logged)
    if tab.dialogs.current is not dialog:
        raise StaleRef(
            f"that dialog closed while the person was asked, so nothing was accepted. {hints.TAKE_SNAPSHOT}."
        )


def _use(tab: Tab, tool: str) -> str:
    return f"use {tool} on {quote(tab.loading.url, 200)}"


def _names_a_secret(value: Any) -> bool:
    """Whether it is only a placeholder such as %BANK_PASSWORD%, which tells the person more than dots would."""
    return isinstance(value, str) and len(value) > 2 and value[0] == value[-1] == "%" and value[1:-1].isidentifier()


def _shown(tab: Tab, value: Any) -> str:
    """An argument as a person is shown it. A ref becomes the name of its element."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_shown(tab, key)}: {quote(str(item), 200)}" for key, item in value.items()) + "}"
    control = tab.refs.shown(int(value[1:])) if is_ref(str(value)) and value[1:].isdecimal() else None
    return f"{control.role} {quote(control.name, 100)}" if control else quote(str(value), 500)
