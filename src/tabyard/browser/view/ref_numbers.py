"""Refs, such as `e7`: the short names by which an agent points at elements."""

from tabyard.browser.view.page_model import Control, ElementKey


class Refs:
    """The refs of one session. An element gets its number when it is first shown, and no number is reused."""

    def __init__(self, last: int = 0) -> None:
        self.last = last
        self._numbers: dict[int, dict[int, int]] = {}
        self._shown: dict[int, Control] = {}

    def ref_for(self, control: Control) -> str:
        """The control's ref, which is assigned now if it has none."""
        numbers = self._numbers.setdefault(control.key.document, {})
        number = numbers.get(control.key.element)
        if number is None:
            number = numbers[control.key.element] = self.last = self.last + 1
        self._shown[number] = control
        return f"e{number}"

    def numbers_in(self, document: int) -> dict[int, int]:
        """The ref number of each element of the document that has been shown, by the element's own number."""
        return dict(self._numbers.get(document, {}))

    def rebind(self, number: int, control: Control) -> None:
        """Bind a ref that was given on another engine's copy of the page to this control."""
        self._numbers.setdefault(control.key.document, {})[control.key.element] = number
        self._shown[number] = control

    def preview(self, key: ElementKey) -> str:
        """A ref about as long as the real one, for measuring text that may never be shown."""
        return f"e{self._numbers.get(key.document, {}).get(key.element, self.last + 100)}"

    def was_assigned(self, number: int) -> bool:
        return 0 < number <= self.last

    def shown(self, number: int) -> Control | None:
        """The control as the agent last saw it; None once its document is gone."""
        return self._shown.get(number)

    def forget(self, document: int) -> None:
        for number in self._numbers.pop(document, {}).values():
            del self._shown[number]
