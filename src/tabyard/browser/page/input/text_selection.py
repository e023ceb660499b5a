"""Selects a phrase in a field, an editor or the page's text."""

from contextlib import suppress

from tabyard.browser.page.document import Document
from tabyard.browser.page.element_names_for_approval import focused_target
from tabyard.browser.page.element_target import Point, Target
from tabyard.browser.page.input import frame_points, keyboard, mouse
from tabyard.browser.page.input.scrolling import Scroller
from tabyard.browser.page.loading.settling import settle_input
from tabyard.browser.page.selector_search import Purpose
from tabyard.browser.page.selector_syntax import parse
from tabyard.browser.page.selectors import with_target
from tabyard.browser.page.snapshotter import frame_document
from tabyard.browser.page.tab import Tab
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import Ambiguous, Blocked, InvalidArgument, NotFound, NotKept, NotVisible

_TEXT_KINDS = ("text", "editor")


def purpose_of(selector: str) -> Purpose:
    """A name means a field before anything else. CSS for an article must not come to mean the one field in it."""
    with suppress(InvalidArgument):
        if not selector or parse(selector)[-1].kind == "":
            return "field"
    return "read"


async def select_text(tab: Tab, selector: str, phrase: str) -> str:
    """Without a selector, the phrase is looked for in the field that has the focus, and then in the page."""
    scope = await with_target(tab, selector, purpose_of(selector), _usable) if selector else await _focused_field(tab)
    first_line = next(iter(phrase.partition(" >> ")[0].strip().splitlines()), "")
    places = await _find(tab, scope, phrase)
    if not selector and scope and not places:
        scope, places = None, await _find(tab, None, phrase)
    elif scope and not places and first_line and (await scope.call("inspectField"))["kind"] == "editor":
        # A long document is drawn only where it is scrolled to.
        with suppress(NotFound):
            await Scroller(tab, scope).scroll_until(first_line)
            places = await _find(tab, scope, phrase)
    said, where = quote(phrase, 80), scope.label if scope else "the page"
    if not places:
        advice = "Check the text" if scope else "Check the text, or name its field"
        raise NotFound(f"{said} is not in {where}. {advice}.")
    if (total := sum(found["count"] for _, found in places)) > 1:
        contexts = [quote(context) for _, found in places for context in found["contexts"]]
        advice = "Give more of the text, or the words around it, as in `the red mug >> red`:"
        raise Ambiguous("\n".join([f"{said} is in {where} {total} times. {advice}", *contexts]))
    document, found = places[0]
    tab.begin_action(document.chain)
    if found["isCode"]:
        await _select_with_pointer(tab, document, said)
    else:
        await document.call("selectFound")
    await settle_input(tab)
    if not await document.call("isFoundSelected"):
        raise NotKept(f"{said} did not stay selected in {where}. {hints.TAKE_SCREENSHOT} before you type over it.")
    return f"Selected {said} in {where}."


async def _usable(target: Target, attempt: int) -> Target:
    await mouse.click_point(target, attempt, enabled=False, typing=True)
    return target


async def _focused_field(tab: Tab) -> Target | None:
    focused = await focused_target(tab)
    return focused if focused and (await focused.call("inspectField"))["kind"] in _TEXT_KINDS else None


async def _find(tab: Tab, scope: Target | None, phrase: str) -> list[tuple[Document, Json]]:
    """Each document that has the phrase, with what `findPhrase` says of it."""
    if scope and scope.control.role == "frame":
        inner = await frame_document(tab, scope.document, scope.control.key.element)
        results = [(inner, await inner.call("findPhrase", None, phrase))] if inner else []
    elif scope:
        results = [(scope.document, await scope.call("findPhrase", phrase))]
    else:
        results = [(each, await each.call("findPhrase", None, phrase)) for each in tab.frames.visible]
    if any(found.get("isSecret") for _, found in results):
        raise Blocked(f"the field holds a secret, which may not be taken apart. Replace it with {hints.TYPE_TEXT}.")
    return [(document, found) for document, found in results if found["count"]]


async def _select_with_pointer(tab: Tab, document: Document, said: str) -> None:
    """Clicks at the phrase's start, and with Shift at its end. A code editor keeps a selection of its own."""
    await frame_points.note_panes_around(document)
    ends = await document.call("foundEnds")
    if not all(ends):
        raise NotVisible(f"{said} is not all in sight in the editor. Scroll to it, or select a shorter part.")
    start, end = [Point(**await frame_points.in_viewport(document, spot)) for spot in ends]
    await tab.send_input(mouse.click_events(start))
    await settle_input(tab)
    await tab.send_input(mouse.click_events(end, held=keyboard.modifiers("Shift")))
