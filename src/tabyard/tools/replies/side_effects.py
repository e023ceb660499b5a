"""The words for what an action did beyond the lines that it changed: toasts, drawing, storage, asks of the browser."""

from contextlib import suppress
from dataclasses import replace

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.settling import take_report
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.diff import compare
from tabyard.browser.view.loading_messages import says_loading
from tabyard.browser.view.page_model import Box, Line, PageSnapshot
from tabyard.core import hints
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen

# Told in any reply, since the browser's own windows are in no view.
_ASKS = {
    "print": "to print",
    "file-picker": "for a file picker of a kind that Tabyard cannot answer",
    "picker": "for a field's own picker",
    "share": "to share something",
    "location": "for your location",
    "notifications": "to allow notifications",
    "camera": "for the camera, microphone or screen",
    "device": "for a device",
    "credentials": "for a passkey or a saved login",
    "payment": "for a payment sheet",
    "fullscreen": "for the full screen",
}
# Told only if no line changed.
_DEEDS = {
    "drawing": "drew on a canvas",
    "animated-canvas": "went to a canvas that is redrawn all the time",
    "markup": "changed the page's markup",
    "storage": "wrote to the page's storage",
    "cookie": "set a cookie",
    "selection": "selected text",
    "scroll": "scrolled the page",
    "box-scroll": "scrolled a part of the page",
    "media": "started or paused sound or video",
    "clipboard": "asked for the clipboard",
    "beacon": "sent a beacon request to the site",
    "image": "requested an image from the site",
    "animation": "played an animation",
    "message": "sent a message to other tabs or a worker",
    "socket": "sent a WebSocket message",
}
_SHOWN_BY_SCREENSHOT = frozenset({"drawing", "animated-canvas", "markup"})
_MAX_BRIEF_TEXTS = 3


async def ask_again(tab: Tab) -> None:
    """Brings the documents' reports up to date."""
    for document in tab.action.documents:
        with suppress(DocumentGone, DialogOpen):
            take_report(tab, document, await document.call("sideEffects"))


def kinds_of(tab: Tab) -> set[str]:
    kinds = {kind for report in tab.action.side_effects.values() for kind in report.kinds}
    if tab.browser_effects.stored_keys.difference(*(report.own_keys for report in tab.action.side_effects.values())):
        kinds.add("storage")
    if tab.requests.has_sent_message:
        kinds.add("socket")
    return kinds


def has_left_a_mark(tab: Tab) -> bool:
    """Whether the action changed something that lasts, though it may be no line of the view."""
    return bool(kinds_of(tab) & {"drawing", "styling", "markup", "storage"})


def describe_asks(tab: Tab) -> str:
    kinds = kinds_of(tab)
    asks = [words for kind, words in _ASKS.items() if kind in kinds]
    if url := tab.browser_effects.external_url:
        asks.append(f"to open {quote(url.partition('?')[0], 80)} in another program")
    return f"It asked the browser {_listed(asks)}." if asks else ""


def describe_deeds(tab: Tab) -> str:
    kinds = kinds_of(tab)
    if "styling" in kinds:
        kinds.discard("markup")
    deeds = [words for kind, words in _DEEDS.items() if kind in kinds]
    advice = f"; {hints.SCREENSHOT_SHOWS_IT}" if kinds & _SHOWN_BY_SCREENSHOT and "styling" not in kinds else ""
    return f"It {_listed(deeds)}{advice}." if deeds else ""


def describe_timer(tab: Tab) -> str:
    if not (delay := max((report.timer_ms for report in tab.action.side_effects.values()), default=0)):
        return ""
    return f"It started a timer of {delay / 1000:.3g} s, so more may follow: use {hints.WAIT_FOR} before repeating it."


def brief_texts(tab: Tab, before: PageSnapshot | None, after: PageSnapshot, has_changed: bool) -> str:
    """The texts that came and went, quoted. Beside a lasting change, the steps on the way to it are left out."""
    texts = [each for report in tab.action.side_effects.values() for each in report.brief_texts]
    if has_changed:
        texts = [each for each in texts if not each.is_passing and not _says_loading(each.text)]
    if texts and before:
        # Most of them are in the lines that changed, which spares reading a large page's others.
        new = _all_text(replace(after, lines=compare(before, after).added))
        texts = [each for each in texts if "".join(each.text.split()) not in new]
    if not texts:
        return ""
    now = _all_text(after)
    texts = [each for each in texts if not _is_within(each.text, now)]
    earlier = _all_text(before) if before and texts else ""
    texts = [each for each in texts if each.is_toast or not _is_within(each.text, earlier)]
    # A toast and the box around it are both read.
    texts = [each for each in texts if not any(each.text in other.text for other in texts if other is not each)]
    texts.sort(key=lambda each: (_says_loading(each.text), not each.is_toast))
    toasts = [each for each in texts if each.is_toast][:_MAX_BRIEF_TEXTS]
    return _listed([quote(each.text, 160) for each in toasts or texts[:1]])


def _all_text(page: PageSnapshot) -> str:
    """The page's text without spaces. A control's caption stands for its name, as it does on the screen."""
    captions = (control.caption or "" for line in page.lines for control in line.controls())
    options = (option for line in page.lines for control in line.controls() for option in control.options or ())
    return "".join("".join([*(line.text() for line in page.lines), *captions, *options]).split())


def _is_within(text: str, page_text: str) -> bool:
    """Whether the page has this text. A view adds the names of icons and the values of fields between its words."""
    if "".join(text.split()) in page_text:
        return True
    words = [word for word in text.split() if any(map(str.isalnum, word))]
    start = page_text.find(words[0]) if words else 0
    while words and start >= 0:
        nearby = page_text[max(start - len(text), 0) : start + 2 * len(text)]
        if all(word in nearby for word in words):
            return True
        start = page_text.find(words[0], start + 1)
    return not words


def _says_loading(text: str) -> bool:
    return says_loading([Line(Box(None), "", (text,))])


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
