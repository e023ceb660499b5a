"""The capabilities that an engine may be missing. Code above the engines asks for these, not for an engine's name."""

from enum import Enum
from typing import NamedTuple

from tabyard.core.json_types import Json
from tabyard.errors import Unsupported


class Capability(Enum):
    """Something that not every engine can do. Each value completes the sentence "this engine cannot ..."."""

    LAYOUT = "lay a page out, which hovers, drags, scrolls and some clicks need"
    SCREENSHOTS = "take screenshots"
    TABS = "open a second tab or a popup"
    DIALOGS = "show dialogs"
    DOWNLOADS = "download files"
    UPLOADS = "upload files"
    LOCAL_FILES = "open local files"
    TOUCH = "pass for a phone or a tablet"
    EDITING = "type into rich editors"
    WEB_APIS = "run every script that Chromium can"
    FORM_HISTORY = "go back or forward to the answer to a form"
    MISNESTED_FORMS = "send a form whose tags are out of order"
    CLEARING = "clear storage"
    DIGEST_AUTH = "answer any HTTP authentication but Basic"
    LOGINS = "save, load or clear cookies and storage, which stay in the person's browser"
    EMULATION = "emulate a colour scheme, locale, place or network"
    MOCKS = "mock requests"
    DEBUGGING = "look for listeners and closed shadow roots"


class MissingCapability(NamedTuple):
    """Something that a page tried and its engine cannot do, what came of it, and any text that the page supplied."""

    capability: Capability
    outcome: str
    page_text: str


UNSAVED_FILE = MissingCapability(Capability.DOWNLOADS, "the address is a file, which was not saved", "")


def is_download(response: Json, shown_types: tuple[str, ...]) -> bool:
    """Whether a browser would download the response. `shown_types` are parts of the media types that it displays."""
    headers = {name.lower(): value.lower() for name, value in response["headers"].items()}
    is_attachment = headers.get("content-disposition", "").startswith("attachment")
    media_type = response["mimeType"]
    return is_attachment or bool(media_type and not any(shown in media_type for shown in shown_types))


class CapabilityError(Unsupported):
    """The current engine is missing a capability that Chromium has."""
