"""Notes what a call's selectors turned out to mean, before the call changes the page."""

from dataclasses import dataclass, field

from tabyard.view.elements import Elements, Piece
from tabyard.view.locators import Locator, describe, own_pieces
from tabyard.view.model import Control, Page
from tabyard.view.templates import escape


@dataclass
class Sighting:
    locator: Locator
    # Each text of its row that no twin's has. A variable may later turn out to be one of them.
    telling: list[Piece] = field(default_factory=list)
    row: list[Piece] = field(default_factory=list)


@dataclass
class Witness:
    sightings: dict[str, Sighting] = field(default_factory=dict)
    controls: dict[str, Control] = field(default_factory=dict)
    # The selector of each field that was filled, and whether it hides its value.
    filled: dict[str, bool] = field(default_factory=dict)
    # As the last input found it.
    page: Page | None = None

    def saw(self, selector: str, control: Control, page: Page, is_ref: bool) -> None:
        elements = Elements(page)
        self.page, self.controls[selector] = page, control
        is_point = selector.strip().startswith("xy=") and not (control.name and control.role != "element")
        if (element := elements.of(control.key)) and not is_point:
            self.sightings[selector] = Sighting(
                describe(elements, element), own_pieces(elements, element), elements.row(element)
            )
        else:
            lasting = f"text={control.name.removesuffix('…')}" if is_ref else selector
            self.sightings[selector] = Sighting(
                Locator(role=control.role, name=escape(control.name), selector=escape(lasting))
            )
