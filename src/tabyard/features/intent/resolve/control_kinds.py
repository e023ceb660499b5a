"""What some controls are beyond their roles. A view does not say, so the page is asked where a clause needs it."""

import asyncio
from contextlib import suppress

from tabyard.browser.page.document import PageScriptError
from tabyard.browser.page.selectors import Target
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.elements import Elements
from tabyard.browser.view.page_model import Control, ElementKey
from tabyard.errors import StaleRef
from tabyard.features.intent.parse.words import content_of, meaning

# A field for several lines, a button that stays pressed, a custom select, and an option of a list that takes several.
TEXT_AREA, TOGGLE_BUTTON, DROPDOWN, MULTI_OPTION = "text area", "toggle button", "dropdown", "multi option"

_MOST_ASKED = 40


async def kinds_of(tab: Tab, elements: Elements, text: str, verbs: set[str]) -> dict[ElementKey, str]:
    """`text` is the clause, and `verbs` are those of its readings."""
    said = set(map(meaning, content_of(text)))

    def having(role: str, is_named: bool = False) -> list[Control]:
        found = (each.control for each in (*elements.controls, *elements.regions) if each.control.role == role)
        return [each for each in found if not is_named or said.intersection(map(meaning, content_of(each.name)))]

    groups = []
    if said & {"text", "textbox", "textarea"}:
        groups.append(having("textbox"))
    if verbs & {"tick", "untick", "choose", "set"}:
        groups += [having("button", is_named=True), having("combobox")]
    if verbs & {"tick", "untick", "pick", "set"}:
        groups.append(having("listbox"))
    # To know only some of a role could make one of several look like the only one.
    asked = [control for group in groups if len(group) <= _MOST_ASKED for control in group]
    documents = {document.serial: document for document in tab.visible}
    targets = [Target(tab, documents[each.key.document], each) for each in asked if each.key.document in documents]
    return dict(pair for found in await asyncio.gather(*map(_ask, targets)) for pair in found)


async def _ask(target: Target) -> list[tuple[ElementKey, str]]:
    key, role = target.control.key, target.control.role
    # An element that has gone meanwhile is of no kind.
    with suppress(StaleRef, PageScriptError):
        if role == "listbox":
            offer = await target.call("offeredOptions")
            return [(target.related(raw).control.key, MULTI_OPTION) for raw in offer["options"] if offer["multiple"]]
        facts = await target.call("inspectField")
        if role == "textbox":
            return [(key, TEXT_AREA)] * (facts["type"] == "textarea" or facts["kind"] == "editor")
        # A button that holds a field is answered for by that field.
        if target.related(facts["control"]).control.key == key and facts["kind"] in ("toggle", "dropdown"):
            return [(key, TOGGLE_BUTTON if facts["kind"] == "toggle" else DROPDOWN)]
    return []
