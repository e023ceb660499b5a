"""Lists every element that a selector matches, with its text and its row, for `find`."""

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.selector_search import find_all, locate, no_single_match
from tabyard.browser.page.selector_syntax import is_ref, parse
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote, readable
from tabyard.errors import TooLarge
from tabyard.results import FoundElement

_MAX_ELEMENTS = 2000


async def list_elements(tab: Tab, page: PageSnapshot, selector: str) -> tuple[list[FoundElement], list[Notice]]:
    """The matches in the order of the page, and a notice if there are none but something came close."""
    if is_ref(selector) or parse(selector)[0].kind == "xy":
        targets = [await locate(tab, selector, "read")]
    else:
        matches = await find_all(tab, selector, "list")
        if matches.count > _MAX_ELEMENTS:
            raise TooLarge(f"{matches.count} elements match, and find lists {_MAX_ELEMENTS}. Narrow it with A >> B.")
        if matches.failure == "rivals":
            raise no_single_match(tab, selector, matches)
        targets = [target for target, _ in matches.targets]
        if matches.failure == "partial":
            example = quote(targets[0].control.name, 60)
            return [], [Notice(f"find left out what {quote(selector, 60)} only partly names, as {example}.", "partial")]
        if matches.failure or matches.hidden:
            return [], []
    return await _describe(tab, page, targets), []


async def _describe(tab: Tab, page: PageSnapshot, targets: list[Target]) -> list[FoundElement]:
    texts: dict[object, list[str]] = {}
    for document in dict.fromkeys(target.document for target in targets):
        own = [target for target in targets if target.document is document]
        async with own[0].explaining_errors():
            found = await document.call("textsAndRows", [target.control.key.element for target in own])
        texts |= dict(zip((target.control.key for target in own), found, strict=True))
    elements = Elements(page)
    placed = {element.control.key: element for element in elements.controls}
    described = []
    for target in targets:
        control = target.control
        text, row, address, value = texts[control.key]
        if not row and (element := placed.get(control.key)):
            row = " | ".join(piece.text for piece in elements.row(element))
        described.append(
            FoundElement(
                ref=tab.refs.ref_for(control),
                role=control.role,
                name=readable(control.name),
                value=value or control.value,
                states=[state for state in control.states if not state.startswith("(")],
                text=readable(text),
                row=readable(row),
                url=control.href or address,
            )
        )
    return described
