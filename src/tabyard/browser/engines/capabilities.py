"""What an engine may lack. The layers above ask for these, and never for the engine's name."""

from enum import Enum
from typing import NamedTuple

from tabyard.browser.cdp.connection import Json
from tabyard.errors import Unsupported


class Capability(Enum):
    """Each value completes "this engine cannot"."""

    LAYOUT = "lay a page out, which hovers, drags, scrolls and some clicks need"
    PICTURES = "take screenshots"
    TABS = "open a second tab or a popup"
    DIALOGS = "show dialogs"
    DOWNLOADS = "download files"
    UPLOADS = "upload files"
    TOUCH = "pass for a phone or a tablet"
    EDITING = "type into rich editors"
    WEB_APIS = "run every script that Chromium can"
    FORM_HISTORY = "go back or forward to the answer to a form"
    MISNESTED_FORMS = "send a form whose tags are out of order"
    CLEARING = "clear storage"
    DIGEST_AUTH = "answer any HTTP authentication but Basic"
    LOGINS = "save, load or clear cookies and storage, which stay in the person's browser"
    DEBUGGING = "look for listeners and closed shadow roots"


class MissingCapability(NamedTuple):
    """Something that a page tried. `said` is the page's own text."""

    ability: Capability
    outcome: str
    said: str


UNSAVED_FILE = MissingCapability(Capability.DOWNLOADS, "the address is a file, which was not saved", "")


def is_a_file(response: Json, shown_types: tuple[str, ...]) -> bool:
    """Whether a browser would save it. `shown_types` are parts of the media types that it shows as a page."""
    headers = {name.lower(): value.lower() for name, value in response["headers"].items()}
    is_attached, kind = headers.get("content-disposition", "").startswith("attachment"), response["mimeType"]
    return is_attached or bool(kind and not any(shown in kind for shown in shown_types))


class CapabilityError(Unsupported):
    """The engine cannot do it, and Chromium could."""
