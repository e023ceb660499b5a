"""Records which elements a call's selectors resolved to, before the call changes the page. Flows are built from it."""

from dataclasses import dataclass, field

from tabyard.browser.page.selector_syntax import split_chain
from tabyard.browser.view.element_context import Elements, RowText
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.browser.view.stable_locators import Locator, describe, row_texts_with_sharers
from tabyard.core.redaction.sensitive_names import SensitiveKind
from tabyard.core.templates import escape


@dataclass
class RecordedTarget:
    """An element, described so that it can be found again in a later run."""

    locator: Locator
    # The texts of its row, one of which may turn out to be a variable. Each has the number of lookalikes that share it.
    row: list[tuple[RowText, int]] = field(default_factory=list)
    # The texts of its row by which the call picked it, as "Mug" in `Mug >> Restock`.
    picked_by: list[str] = field(default_factory=list)


@dataclass
class TargetLog:
    """The elements that one call has used, by selector."""

    targets: dict[str, RecordedTarget] = field(default_factory=dict)
    controls: dict[str, Control] = field(default_factory=dict)
    # For an awaited `A >> B`, a selector that outlasts a ref in A.
    without_refs: dict[str, str] = field(default_factory=dict)
    # The selector of each field that was filled, and what its value is if that is sensitive.
    filled: dict[str, SensitiveKind | None] = field(default_factory=dict)
    # The kind of value that a pressed key or an inserted text is part of, if its field is sensitive.
    pressed: SensitiveKind | None = None
    # The page as it was just before the last input.
    page: PageSnapshot | None = None

    def record(self, selector: str, control: Control, page: PageSnapshot) -> bool:
        """Records a selector's element.

        Returns whether it is one of the snapshot's controls; only those get a locator.
        """
        elements = Elements(page)
        self.page = page
        self.controls[selector] = control
        is_point = selector.strip().startswith("xy=") and not (control.name and control.role != "element")
        if element := None if is_point else elements.by_key(control.key):
            row = row_texts_with_sharers(elements, element)
            anchors = {part.removeprefix("text=").casefold() for part in split_chain(selector)[:-1]}
            picked_by = [piece.text for piece, _ in row if piece.text.casefold() in anchors]
            self.targets[selector] = RecordedTarget(describe(elements, element), row, picked_by)
        return element is not None

    def record_by_selector(self, selector: str, stable_selector: str, control: Control, row: list[str]) -> None:
        """Records an element that is not one of the snapshot's controls, by a selector that outlasts refs."""
        locator = Locator(
            role=control.role, name=escape(control.name), selector=escape(stable_selector), row=[*map(escape, row)]
        )
        self.targets[selector] = RecordedTarget(locator)
