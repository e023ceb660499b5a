"""Asks the page what kind of control an element is, where a clause needs more than the role in the snapshot."""

import asyncio
from contextlib import suppress

from tabyard.browser.page.document import PageScriptError
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.element_context import Elements
from tabyard.browser.view.page_model import Control, ElementKey
from tabyard.errors import StaleRef
from tabyard.features.intent.parse.words import content_of, meaning

# A field for several lines, a button that stays pressed, a custom select, and an option of a list that takes several.
TEXT_AREA, TOGGLE_BUTTON, DROPDOWN, MULTI_OPTION = "text area", "toggle button", "dropdown", "multi option"

_MAX_INSPECTED = 40


async def inspect_control_kinds(tab: Tab, elements: Elements, text: str, verbs: set[str]) -> dict[ElementKey, str]:
    """The kind of each control that the clause `text` may be about. `verbs` are those of its parses."""
    said = set(map(meaning, content_of(text)))

    def with_role(role: str, is_named: bool = False) -> list[Control]:
        found = (each.control for each in (*elements.controls, *elements.regions) if each.control.role == role)
        return [each for each in found if not is_named or said.intersection(map(meaning, content_of(each.name)))]

    groups = []
    if said & {"text", "textbox", "textarea"}:
        groups.append(with_role("textbox"))
    if verbs & {"tick", "untick", "choose", "set"}:
        groups += [with_role("button", is_named=True), with_role("combobox")]
    if verbs & {"tick", "untick", "pick", "set"}:
        groups.append(with_role("listbox"))
    # A role is inspected whole or not at all: knowing only some could make one of several look like the only one.
    inspected = [control for group in groups if len(group) <= _MAX_INSPECTED for control in group]
    documents = {document.serial: document for document in tab.frames.visible}
    targets = [Target(tab, documents[each.key.document], each) for each in inspected if each.key.document in documents]
    return dict(pair for found in await asyncio.gather(*map(_inspect, targets)) for pair in found)


async def _inspect(target: Target) -> list[tuple[ElementKey, str]]:
    key, role = target.control.key, target.control.role
    # An element that has gone meanwhile has no kind.
    with suppress(StaleRef, PageScriptError):
        if role == "listbox":
            options = await target.call("optionsIfMultiple")
            return [(target.related(raw).control.key, MULTI_OPTION) for raw in options]
        facts = await target.call("inspectField")
        if role == "textbox":
            is_text_area = facts["type"] == "textarea" or facts["kind"] == "editor"
            return [(key, TEXT_AREA)] if is_text_area else []
        # For a button that holds a field, the facts are that field's.
        if target.related(facts["control"]).control.key == key and facts["kind"] in ("toggle", "dropdown"):
            return [(key, TOGGLE_BUTTON if facts["kind"] == "toggle" else DROPDOWN)]
    return []
