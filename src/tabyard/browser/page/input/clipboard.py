"""A session's own clipboard. The browser has only one, for all sessions and, with a window, for the user too."""

import json
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page import bundle
from tabyard.browser.page.input.secret_origins import SecretVault
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote

# By media type. Images are in Base64.
Content = dict[str, str]

_BINDING = "tabyardCopied"
_MAX_CHARACTERS = 16_000_000
_QUOTED_CHARS = 300

# A session keeps its vault when it moves to another browser, and so it keeps its clipboard.
_contents: WeakKeyDictionary[SecretVault, Content] = WeakKeyDictionary()
# What a page has copied since the last reply, and whether it may be quoted.
_unreported: WeakKeyDictionary[SecretVault, tuple[Content, bool]] = WeakKeyDictionary()


def read(vault: SecretVault) -> Content:
    return _contents.get(vault, {})


def write(vault: SecretVault, content: Content) -> None:
    _contents[vault] = content


def watch(cdp: CdpSession, vault: Callable[[], SecretVault], notices: list[Notice]) -> None:
    """Collects what the pages' own scripts copy. A tab is set up before its session has a vault."""

    def copied(event: Json) -> None:
        if event["name"] != _BINDING:
            return
        if len(event["payload"]) <= _MAX_CHARACTERS:
            flag, content = event["payload"][:1], _parsed(event["payload"][1:])
            write(vault(), content)
            _unreported[vault()] = content, flag == "1"
            return
        # What was copied before must not be pasted in its place.
        write(vault(), {})
        _unreported.pop(vault(), None)
        notice = Notice("The page copied more than the clipboard holds, so the clipboard is empty.", "clipboard")
        if notice not in notices:
            notices.append(notice)

    cdp.on("Runtime.bindingCalled", copied)
    cdp.send("Runtime.addBinding", name=_BINDING, executionContextName=bundle.WORLD)


async def take_notices(vault: SecretVault, masked: Callable[[str], Awaitable[str]]) -> list[Notice]:
    """The notice of what a page has copied, if it has. `masked` masks the secrets in a text."""
    if vault not in _unreported:
        return []
    content, is_quotable = _unreported.pop(vault)
    if not is_quotable:
        what = "a selection that may have a part of a secret"
    elif text := await masked(content.get("text/plain", "")):
        what = quote(text, _QUOTED_CHARS) + (f" ({len(text)} characters)" if len(text) > _QUOTED_CHARS else "")
    elif "image/png" in content:
        what = "an image"
    else:
        what = "content with no plain text" if any(content.values()) else "an empty text"
    return [Notice(f"The page copied {what}.", "clipboard")]


def _parsed(payload: str) -> Content:
    """Validates copied content. It was put together in the page's own world, so it may be anything."""
    try:
        content = json.loads(payload)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(content, dict):
        return {}
    return {kind: value for kind, value in content.items() if isinstance(value, str)}
