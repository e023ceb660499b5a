"""Fills a field of any kind: finds it, guards its secrets, and hands it to the module for its kind of widget."""

from collections.abc import Mapping
from contextlib import suppress

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import mouse, secret_insertion, text_entry
from tabyard.browser.page.input.sensitive_fields import classify_entry, kind_of_entry, mask_value
from tabyard.browser.page.input.unset_secrets import is_placeholder, refuse_unset_secret, unescaped
from tabyard.browser.page.loading.settling import settle
from tabyard.browser.page.selector_search import locate
from tabyard.browser.page.selector_syntax import split_chain
from tabyard.browser.page.selectors import retry_until_actionable, with_target
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.widgets import (
    choices,
    dropdown,
    editor,
    file,
    inline_editor,
    native_picker,
    native_select,
    pickers,
    slider,
)
from tabyard.browser.page.widgets import text as text_widget
from tabyard.browser.page.widgets.base import FilledField, SetValue, Value, as_text
from tabyard.core import call_context, hints
from tabyard.core.call_context import loggable_value
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument, TabyardError

# By the kind that the injected script's `fieldKind` gives.
_WIDGETS: dict[str, SetValue] = {
    "composite": pickers.set_value,
    "dropdown": pickers.or_else(dropdown.set_value),
    "editor": editor.set_value,
    "file": file.set_value,
    "group": pickers.or_else(choices.set_value),
    "picker": native_picker.set_value,
    "select": native_select.set_value,
    "slider": slider.set_value,
    "text": text_widget.set_value,
    "toggle": choices.set_value,
}
_REQUIRED_CAPABILITY = {"editor": Capability.EDITING, "file": Capability.UPLOADS}


async def refuse_unset_secrets(tab: Tab, values: Mapping[str, Value]) -> None:
    """Checks a whole form for secrets that are not set, before its first field is filled."""
    secrets = tab.shared.vault.source.secret_origins
    for selector, value in values.items():
        facts = None
        if is_placeholder(value) and not tab.shared.vault.is_named_in(str(value)):
            # Filling an earlier field may bring this one.
            with suppress(TabyardError):
                facts = await (await locate(tab, selector, "field")).call("inspectField")
        if facts:
            refuse_unset_secret(value, secrets, facts["names"], bool(kind_of_entry(facts, str(value))))
        else:
            refuse_unset_secret(value, secrets, [selector])


async def fill(tab: Tab, selector: str, value: Value, pick_suggestion: bool) -> list[FilledField]:
    """Fills the field that a selector names. Returns the controls that were set, for `FilledField.read_back`."""
    field, facts = await with_target(tab, selector, "field", _inspect_usable)
    if facts["rangeStart"] and isinstance(value, list) and len(value) == 2:
        start = field.related(facts["rangeStart"])
        field, facts = await retry_until_actionable(tab, lambda attempt: _inspect_usable(start, attempt))
    if facts["kind"] != "inline_editor":
        return await _enter(field, facts, selector, value, pick_suggestion)

    async def fill_opened(opened: Target) -> list[FilledField]:
        inner, inner_facts = await retry_until_actionable(tab, lambda attempt: _inspect_usable(opened, attempt))
        # Only the column or the caption says whether the value is sensitive.
        inner_facts["names"].append(split_chain(selector)[-1])
        return await _enter(inner, inner_facts, selector, value, pick_suggestion=True)

    return await inline_editor.set_value(field, selector, value, fill_opened)


async def _enter(field: Target, facts: Json, selector: str, value: Value, pick_suggestion: bool) -> list[FilledField]:
    tab = field.tab
    text = str(value)
    kind, names_secret = classify_entry(tab, facts, value)
    if not kind:
        call_context.current().log.open_values.add(loggable_value(selector, value))
    if names_secret:
        await secret_insertion.enter_secret(field, facts, as_text(field, value))
        filled = [FilledField(field, None, typed=True)]
    else:
        await mask_value(field, facts, text, kind)
        filled = await _fill(field, facts, unescaped(value) if isinstance(value, str) else value, pick_suggestion)
        for each in filled:
            each.sensitive = bool(kind)
    if target_log := tab.shared.target_log:
        target_log.filled[selector] = kind
    return filled


async def _fill(field: Target, facts: Json, value: Value, pick_suggestion: bool) -> list[FilledField]:
    tab = field.tab
    commits = tab.loading.commits
    if facts["holdsSecret"]:
        # A field that was given a secret hides what it holds until it has been empty.
        await text_entry.replace_text(field, "", facts["kind"] == "editor")
    set_value = _widget_for(field, facts, value, pick_suggestion)
    filled = await set_value(field, facts, value)
    if set_value is not text_widget.set_value:
        # Later fields often depend on a choice.
        await settle(tab, commits, timers_ms=100)
    return filled


def _widget_for(field: Target, facts: Json, value: Value, pick_suggestion: bool) -> SetValue:
    may_offer = facts["suggests"] or facts["looksPressable"] or isinstance(value, list)
    if facts["kind"] in ("text", "editor") and pick_suggestion and may_offer:
        return _WIDGETS["dropdown"]
    # A button or a drop area shows that it takes files only when it is given one.
    if (not facts["kind"] or field.control.role == "clickable") and file.are_uploads(field.tab, value):
        return file.set_value
    if facts["kind"] in _WIDGETS:
        return _WIDGETS[facts["kind"]]
    if facts["opensPopup"]:
        return _WIDGETS["dropdown"]
    raise InvalidArgument(f"{field.label} is not a field. Use click for it, or {hints.SNAPSHOT} to find the field.")


async def _inspect_usable(target: Target, attempt: int) -> tuple[Target, Json]:
    """The target's field and what the injected script reports of it. Raises while it cannot take input."""
    facts = await target.call("inspectField")
    field = target.related(facts["control"])
    if facts["disabled"]:
        raise field.disabled_error()
    if facts["kind"] in _REQUIRED_CAPABILITY:
        target.tab.require(_REQUIRED_CAPABILITY[facts["kind"]])
    is_hidden_select = facts["kind"] == "select" and not facts["shown"]
    if facts["kind"] in ("text", "editor", "picker", "select", "slider") and not is_hidden_select:
        await mouse.click_point(field, attempt, typing=True)
    return field, facts
