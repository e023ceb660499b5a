"""The steps that every custom select shares: read it, open it, search its list, click in it and close it."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard, mouse
from tabyard.browser.page.input.text_entry import replace_text
from tabyard.browser.page.loading.settling import MAX_TIMERS_MS, await_change, settle, settle_scripts
from tabyard.browser.page.widgets.base import at_spot, click_and_settle
from tabyard.browser.page.widgets.moments import times_in
from tabyard.browser.page.widgets.option_names import no_single_option
from tabyard.browser.page.widgets.shown_choices import ShownChoices
from tabyard.core import call_context, deadline
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen, Disabled, NotFound, StaleRef, TabyardError

_TIMERS_MS = 250
_LIST_SEARCH_S = 20
_OPENING_S = 1.5


@dataclass(frozen=True)
class ListedOption:
    """A row of the open list. `describeRow`, in the injected script, has the rules. `number` holds for one reading."""

    number: int
    name: str
    group: str
    is_chosen: bool
    is_marked: bool
    is_highlighted: bool
    is_disabled: bool
    is_expanded: bool | None
    has_checkbox: bool
    is_empty: bool
    depth: int
    left: float
    right: float


def _as_listed(wanted: str, options: list[ListedOption]) -> str:
    """A time as the list writes it, such as 2:30 PM for 14:30. Any other text stays as it is."""
    if not re.fullmatch(r"\d\d:\d\d", wanted):
        return wanted
    times = (each.name for each in options if len(each.name) <= len("12:00:00 a.m."))
    return next((name for name in times if times_in(name) == times_in(wanted)), wanted)


class CustomSelect:
    """A custom select, autocomplete field, cascader or tree, with the latest reading of it."""

    def __init__(self, field: Target) -> None:
        self.field = field
        self.tab = field.tab
        self.state: Json = {}
        self.options: list[ListedOption] = []
        # The names of all options that were seen, in order.
        self.offered: dict[str, None] = {}
        # What was typed into its search box and may still be there.
        self.typed = ""
        # Whether a choice made the page remove the field, or leave.
        self.is_gone = False
        # Whether the last step was meant to bring options, as opposed to choosing one.
        self._expects_list = True

    @classmethod
    async def of(cls, field: Target) -> "CustomSelect":
        select = cls(field)
        await select._read()
        return select

    @property
    def shown(self) -> ShownChoices:
        return ShownChoices(**self.state["shown"])

    @property
    def is_multiple(self) -> bool:
        return bool(self.state["isMultiple"] or self.shown.chips or any(each.has_checkbox for each in self.options))

    def part(self, name: str) -> Target | None:
        """One of the controls that `readSelect` names, if the select has it now."""
        return self.field.related(self.state[name]) if self.state[name] else None

    async def _read(self) -> None:
        self.state = await self.field.call("readSelect", self._expects_list)
        self.options = [ListedOption(number, **row) for number, row in enumerate(self.state["options"])]
        self.offered.update(dict.fromkeys(option.name for option in self.options))

    async def read(self) -> None:
        if not self.tab.stopped:
            with suppress(StaleRef, DialogOpen):
                return await self._read()
        self.is_gone, self.options = True, []
        self.state |= {"isOpen": False, "searchBox": None}

    async def click(self, target: Target, opens: bool = False) -> None:
        self._expects_list = opens
        await click_and_settle(target)
        await self.read()

    async def click_part(self, part: str, number: int) -> None:
        """Clicks a part of an option, or a chip's `remover`."""
        async with self.field.explaining_errors():
            control = await self.field.document.call("partOfSelect", part, number)
        await self.click(self.field.related(control), opens=part == "toggle")

    async def press(self, key: str, timers_ms: int = _TIMERS_MS) -> None:
        commits = self.tab.loading.commits
        self._expects_list = False
        self.tab.begin_action(self.field.document.chain)
        await self.tab.send_input(keyboard.chord(key))
        await settle(self.tab, commits, timers_ms)
        await self.read()

    async def open(self) -> None:
        """Opens the list. One that offers nothing until something is typed only gets the focus."""
        if self.state["isOpen"] or self.is_gone:
            return
        await self.click(await self._opener(), opens=True)
        ends = deadline.current().allow(_OPENING_S)
        while not (self.options or self.state["searchBox"] or self.is_gone) and time.monotonic() < ends:
            # Its code or its options may be fetched only now.
            if await await_change(self.tab, ends - time.monotonic()):
                await settle(self.tab, self.tab.loading.commits, _TIMERS_MS)
            await self.read()

    async def _opener(self) -> Target:
        field, box = self.field.related(self.state["field"]), self.field.related(self.state["box"])
        if not self.tab.has(Capability.LAYOUT):
            return field
        await mouse.click_point(box, typing=True)
        await self._read()
        async with field.explaining_errors():
            spot = await field.document.call("freeSpot")
        return await at_spot(field, spot) if spot else field

    async def search(self, text: str) -> None:
        """Types into the search box, and waits for the options, which may come from a server after a pause."""
        if not (box := self.part("searchBox")):
            return
        commits = self.tab.loading.commits
        await replace_text(box, text, False)
        self.typed, self._expects_list = text, True
        settled = await settle(self.tab, commits)
        await self.read()
        if text and settled.timers_remain and not await self.match(text):
            await settle(self.tab, commits, MAX_TIMERS_MS)
            await self.read()

    async def match(
        self, wanted: str, among: list[ListedOption] | None = None, whole: bool = True
    ) -> ListedOption | None:
        """The listed option with that name. Unless `whole`, the name may have decoration. Raises for twins."""
        options = self.options if among is None else among
        if not options:
            return None
        wanted = _as_listed(wanted, options)
        found = await self.field.document.call("matchRows", [option.number for option in options], wanted)
        if found["partial"] and (whole or found["isPart"] or call_context.current().options.is_exact):
            return None
        if len(found["indexes"]) > 1:
            raise no_single_option(self.field, wanted, [found["labels"][i] for i in found["indexes"]], several=True)
        return options[found["indexes"][0]] if found["indexes"] else None

    async def scroll(self, direction: str, beside: ListedOption | None = None) -> bool:
        """Scrolls the list, or the column that an option is in. Returns whether it moved."""
        if not self.options or not self.tab.has(Capability.LAYOUT):
            return False
        if not await self.field.document.call("scrollOptions", (beside or self.options[0]).number, direction):
            return False
        await settle(self.tab, self.tab.loading.commits, 100)
        await self.read()
        return True

    async def pages(self) -> AsyncIterator[None]:
        """Stops at each screenful of the list, from its top. A long list draws only the options in sight."""
        ends = deadline.current().allow(_LIST_SEARCH_S)
        await self.scroll("top")
        yield
        while await self.scroll("down"):
            yield
            if time.monotonic() > ends:
                raise NotFound(f"the list of {self.field.label} is too long to search. Click it and scroll in it.")

    async def find(self, wanted: str, scrolls: bool = True) -> ListedOption | None:
        """Looks for an option: in the open list, by typing its name, and by scrolling."""
        if self.typed and not await self.match(wanted):
            await self.clear_search()
        await self.open()
        if option := await self.match(wanted):
            return option
        if self.state["searchBox"]:
            await self.search(wanted)
            if self.options or not scrolls or not self.offered:
                return await self._scroll_to(wanted)
            # It may search something else than the names, such as their ids.
            await self.clear_search()
            await self.open()
        return await self._scroll_to(wanted)

    async def _scroll_to(self, wanted: str) -> ListedOption | None:
        if option := await self.match(wanted):
            return option
        for whole in (True, False):
            async for _ in self.pages():
                if option := await self.match(wanted, whole=whole):
                    return option
            if not any(wanted.casefold() in name.casefold() for name in self.offered):
                break
        return None

    async def clear_search(self) -> None:
        box = self.part("searchBox")
        if box and self.typed and (await box.call("fieldState"))["value"].strip():
            await self.search("")
        self.typed = ""

    def offer_to_create(self, wanted: str) -> ListedOption | None:
        """The option by which the list offers to make one of what was typed, such as `Create "Kiwi"`."""
        name = re.escape(wanted)
        offer = re.compile(rf"[^\"“'«]*[\"“'«„] ?{name} ?[\"”'»“][^\"]*|\W*(create|add|new|use)\b.*\s{name}", re.I)
        return next((option for option in self.options if offer.fullmatch(option.name)), None)

    async def choose(self, option: ListedOption, part: str = "option") -> None:
        if option.is_disabled:
            raise Disabled(f"the option {quote(option.name, 80)} of {self.field.label} is disabled. Choose another.")
        try:
            await self.click_part(part, option.number)
        except StaleRef:
            # A virtual list draws its rows anew as the option is scrolled to.
            await self.read()
            if len(again := [each for each in self.options if each.name == option.name]) != 1:
                raise
            await self.click_part(part, again[0].number)

    def not_offered(self, wanted: str, names: list[str] | None = None) -> TabyardError:
        names = list(self.offered) if names is None else names
        near = [name for name in names if wanted.casefold() in name.casefold()]
        if len(near) > 1:
            return no_single_option(self.field, wanted, near, several=True)
        error = no_single_option(self.field, wanted, list(dict.fromkeys([*near, *names])), several=False)
        if any(option.is_expanded is False for option in self.options):
            error.message += " For one inside them, give its path as A > B."
        return error

    async def leave(self) -> None:
        self._expects_list = False
        with suppress(DocumentGone, DialogOpen):
            await self.field.document.call("blurFocused")
            await settle_scripts(self.tab, 1, _TIMERS_MS)
        await self.read()

    async def close(self, confirm: bool) -> None:
        """Closes the list, the gentlest way first. Escape may also undo a choice, or close a dialog around it."""
        if self.is_gone or self.state["isInline"]:
            return
        if self.state["isOpen"] and confirm and (button := self.part("confirmButton")):
            await self.click(button)
        if self.state["hasFocus"] and (self.state["isOpen"] or self.state["isOwnSearchBox"]):
            await self.leave()
        if self.state["isOpen"] and not confirm and (button := self.part("cancelButton")):
            await self.click(button)
        if self.state["isOpen"]:
            await self.field.document.call("pressBeside")
            await settle_scripts(self.tab, 1, _TIMERS_MS)
            await self.read()
        if self.state["isOpen"]:
            if not self.state["hasFocus"] and self.state["isOwnSearchBox"]:
                await self.field.call("focusOn")
            await self.press("Escape")
