"""The latest screenshots of a session, kept for `screenshot` to compare with."""

from dataclasses import dataclass
from typing import NamedTuple

from tabyard.browser.page.emulation import Viewport

_MAX_KEPT = 6


class Subject(NamedTuple):
    """What a picture is of. Only two pictures of one subject can be compared."""

    viewport: Viewport
    full_page: bool
    selector: str


@dataclass
class EarlierPicture:
    """A screenshot with its secrets masked and no marks, in its parts from top to bottom."""

    parts: list[bytes]
    image_format: str
    # How far the page was scrolled, for a picture of the viewport.
    scroll: tuple[float, float] | None = None


class EarlierPictures:
    """The latest picture of each of a few subjects."""

    def __init__(self) -> None:
        self._pictures: dict[Subject, EarlierPicture] = {}

    def keep(self, subject: Subject, picture: EarlierPicture) -> None:
        self._pictures.pop(subject, None)
        self._pictures[subject] = picture
        if len(self._pictures) > _MAX_KEPT:
            del self._pictures[next(iter(self._pictures))]

    def latest(self, subject: Subject) -> EarlierPicture | None:
        return self._pictures.get(subject)
