"""Notes what a call's selectors turned out to mean, before the call changes the page."""

from dataclasses import dataclass, field

from tabyard.browser.view.elements import Elements, Piece
from tabyard.browser.view.locators import Locator, describe, row_with_sharers
from tabyard.browser.view.page_model import Control, PageSnapshot
from tabyard.core.redaction.sensitive_names import SensitiveKind
from tabyard.core.templates import escape


@dataclass
class RecordedTarget:
    locator: Locator
    # A variable may later turn out to be one of these texts. Each comes with the twins that share it.
    row: list[tuple[Piece, int]] = field(default_factory=list)


@dataclass
class TargetLog:
    sightings: dict[str, RecordedTarget] = field(default_factory=dict)
    controls: dict[str, Control] = field(default_factory=dict)
    # The selector of each field that was filled, and what its value is if that is sensitive.
    filled: dict[str, SensitiveKind | None] = field(default_factory=dict)
    # What a pressed key is a part of, if its field is sensitive.
    pressed: SensitiveKind | None = None
    # As the last input found it.
    page: PageSnapshot | None = None

    def saw(self, selector: str, control: Control, page: PageSnapshot) -> bool:
        """Returns whether it is a control that the page model has."""
        elements = Elements(page)
        self.page, self.controls[selector] = page, control
        is_point = selector.strip().startswith("xy=") and not (control.name and control.role != "element")
        if element := None if is_point else elements.of(control.key):
            self.sightings[selector] = RecordedTarget(describe(elements, element), row_with_sharers(elements, element))
        return element is not None

    def saw_plain(self, selector: str, lasting: str, control: Control, row: list[str]) -> None:
        locator = Locator(
            role=control.role, name=escape(control.name), selector=escape(lasting), row=[*map(escape, row)]
        )
        self.sightings[selector] = RecordedTarget(locator)
