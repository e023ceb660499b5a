"""`Target`: an element that an action is about to use, and the errors that say why it cannot be used."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tabyard.browser.page.document import Document, DocumentGone, PageScriptError
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.browser.view.row_names import row_name
from tabyard.browser.view.view_notation import label, role_and_name
from tabyard.browser.view.walker_output import parse_control
from tabyard.core import call_context, hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import (
    Covered,
    Disabled,
    NotVisible,
    ReadOnly,
    StaleRef,
    TabyardError,
)


@dataclass
class Point:
    x: float
    y: float


@dataclass
class Target:
    """An element that a selector has resolved to, like Playwright's `ElementHandle`."""

    tab: Tab
    document: Document
    control: Control
    # Set when the agent named the point itself.
    point: Point | None = None
    # The page as it was when the element was found, which says what row it is in.
    page: PageSnapshot | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.page = self.tab.action.snapshot

    @cached_property
    def row(self) -> str:
        return row_name(self.page, self.control) if self.page else ""

    @property
    def label(self) -> str:
        """How a reply or an error names it, as in `e7 button "Delete" in "Ada"`."""
        context = call_context.current_if_any()
        # By the time that a script's steps are read, most of their refs are stale.
        name = (
            role_and_name(self.control) if context and context.options.is_unread else label(self.control, self.tab.refs)
        )
        return name + (f" in {quote(self.row)}" if self.row else "")

    def related(self, raw: Json) -> "Target":
        """Another element of the same document."""
        return Target(self.tab, self.document, parse_control(raw, self.document.serial))

    async def call(self, name: str, *args: Any) -> Any:
        """Calls a function of the injected script with this element as its first argument."""
        async with self.explaining_errors():
            return await self.document.call(name, self.control.key.element, *args)

    @asynccontextmanager
    async def explaining_errors(self) -> AsyncIterator[None]:
        """Turns failures of the injected script into errors that name this element and say what to do next."""
        try:
            yield
        except DocumentGone:
            raise StaleRef(f"{self.label} is gone, with the page that held it. {new_refs_hint()}") from None
        except PageScriptError as failure:
            if error := self._explain(failure):
                raise error from None
            raise

    def hidden_error(self) -> NotVisible:
        return NotVisible(f"{self.label} is hidden. Open the menu or section that holds it first.")

    def disabled_error(self) -> Disabled:
        return Disabled(f"{self.label} is disabled. Do first what the page asks for.")

    def _explain(self, failure: PageScriptError) -> TabyardError | None:
        raw = failure.report.get("other")
        other = label(parse_control(raw, failure.document.serial), self.tab.refs) if raw else ""
        match failure.kind:
            case "gone":
                return StaleRef(f"{self.label} is gone from the page. {new_refs_hint()}")
            case "changed" if raw and raw["name"] == self.control.name:
                return StaleRef(
                    f"{self.label} now belongs to other content; what it acts on has changed. {new_refs_hint()}"
                )
            case "changed":
                return StaleRef(f"{self.label} has changed: that element is now {other}. Use that, if you mean it.")
            case "hidden":
                return self.hidden_error()
            case "offscreen":
                return NotVisible(f"{self.label} cannot be scrolled into view. Try a larger viewport.")
            case "covered" if raw:
                advice = "Close" if raw["role"] in ("dialog", "menu", "listbox") else "Deal with"
                return Covered(f"{self.label} is under {other}. {advice} it first.")
            case "disabled":
                return self.disabled_error()
            case "readonly":
                return ReadOnly(f"{self.label} is read-only. If a picker sets it, click it and choose there.")
        return None


def new_refs_hint() -> str:
    return f"{hints.TAKE_SNAPSHOT} for current refs."
