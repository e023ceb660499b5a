"""Fills a field of any kind, and reads back what the page kept."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document import DocumentGone, PageScriptError
from tabyard.browser.page.input import mouse, secret_insertion, select_and_check, text_entry, uploads
from tabyard.browser.page.input.date_formats import as_field_asks, is_date
from tabyard.browser.page.input.sensitive_fields import kind_of_entry, mask_value
from tabyard.browser.page.input.shown_choices import PickedOptions, ShownChoices
from tabyard.browser.page.input.unset_secrets import is_placeholder, refuse_unset_secret, unescaped
from tabyard.browser.page.loading.settling import settle, settle_scripts
from tabyard.browser.page.selectors import Target, locate, retry_until_actionable, with_target
from tabyard.browser.page.tab import Tab
from tabyard.core import call_context, deadline, hints
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import MASK, mask_spans
from tabyard.core.redaction.sensitive_names import SensitiveKind
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen, InvalidArgument, StaleRef, TabyardError

Value = str | bool | list[str]

_BOOLEAN_WORDS = {
    "true": True,
    "on": True,
    "yes": True,
    "1": True,
    "false": False,
    "off": False,
    "no": False,
    "0": False,
}
_FORMAT_EXAMPLES = {
    "date": "2031-03-04",
    "time": "14:30",
    "datetime-local": "2031-03-04T14:30",
    "month": "2031-03",
    "week": "2031-W10",
    "color": "#336699",
    "range": "40",
    "number": "42.5",
}
_REQUIRED_CAPABILITY = {"editor": Capability.EDITING, "file": Capability.UPLOADS}
_LEAVING_TIMERS_MS = 50
_CLOSING_TIMERS_MS = 250
_ONLY_A_NAME = re.compile(r"%\w+%")
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")


@dataclass
class Mismatch:
    """A difference between what was entered in a field and what it holds afterwards."""

    note: str
    # False when the page only formatted the value.
    matters: bool = True


@dataclass
class FilledField:
    """A field with what it should hold: text, a tick or picked options. None if it cannot be read back."""

    field: Target
    expected: str | bool | PickedOptions | None
    # The separate inputs of a code that is split over several.
    boxes: list[Target] | None = None
    secret: bool = False
    typed: bool = False
    hidden: bool = False
    # If set, no message may repeat its value.
    sensitive: bool = False

    @property
    def holds_date(self) -> bool:
        return self.typed and not self.secret and isinstance(self.expected, str) and is_date(self.expected)

    async def leave(self) -> None:
        """Takes the focus from a field that was typed into, which is what makes a page validate and save it."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            await self.field.document.call("blurFocused")
            if self.holds_date:
                await settle_scripts(self.field.tab, 1, _LEAVING_TIMERS_MS)
                # It would cover the fields below.
                if await self.field.call("dismissCalendar"):
                    await settle_scripts(self.field.tab, 1, _CLOSING_TIMERS_MS)

    async def let_picker_read_date(self) -> None:
        """Leaves a date picker's field and returns to it. Until then it may show text that the picker misreads."""
        with suppress(DocumentGone, DialogOpen, StaleRef):
            if self.holds_date and await self.field.document.call("isCalendarShown"):
                await self.field.document.call("blurFocused")
                await settle_scripts(self.field.tab, 1, _LEAVING_TIMERS_MS)
                await self.field.call("focusOn")

    async def read_back(self) -> Mismatch | None:
        """Compares the field with what it should hold. None if they match, or if the page has moved on without it."""
        try:
            if isinstance(self.expected, PickedOptions):
                return await self._check_options(self.expected)
            return None if self.expected is None else await self._check_value(self.expected)
        except DialogOpen:
            return None
        except StaleRef:
            # A split code is often sent as soon as it is whole, and a choice may close its own menu.
            is_text = self.typed and isinstance(self.expected, str) and not self.boxes
            if is_text and self.field.document.alive and not self.field.tab.loading.navigating:
                return Mismatch(f"{self.field.label} is gone, so its value was not checked.", matters=False)
            return None

    def _quoted(self, text: str) -> str:
        return quote(MASK if self.sensitive and text else text, 120)

    async def _check_options(self, picked: PickedOptions) -> Mismatch | None:
        name, now = self.field.label, await ShownChoices.read(self.field)
        if not (wrong := picked.check(now)):
            return None
        if not now.shown and not now.text:
            return Mismatch(f"{name} is now hidden, so its value was not checked.", matters=False)
        if not wrong.missing:
            return Mismatch(f"{name} still shows {self._quoted(wrong.shown)}.")
        return Mismatch(
            f"{name} shows {self._quoted(wrong.shown)}, not {self._quoted(wrong.missing)}.", wrong.is_certain
        )

    async def _check_value(self, expected: str | bool) -> Mismatch | None:
        states = [await box.call("fieldState") for box in self.boxes or [self.field]]
        name, quoted, redactor = self.field.label, self._quoted, self.field.tab.shared.redactor
        held = "".join(state["value"] for state in states)
        if isinstance(expected, bool):
            if states[0]["checked"] == expected:
                return None
            return Mismatch(f"{name} is still {'unchecked' if expected else 'checked'}: the page undid the click.")
        if states[0]["drawn"]:
            # Only the lines around the caret are drawn, with their numbers among them.
            last = "".join(redactor.redact(expected).strip().rpartition("\n")[2].split())
            is_there = last[-30:] in "".join(held.split())
            return None if is_there else Mismatch(f"{name} does not show the end of what was typed.")
        # What is read from a page has its secrets masked, even one that was typed as plain text.
        masked = (each.redact(expected).split() for each in (redactor, self.field.tab.shared.secret_redactor))
        if held.split() in (expected.split(), *masked):
            note = f"{name} is hidden and now holds {quoted(held)}; the widget in front of it may not show that."
            return Mismatch(note, matters=False) if self.hidden else None
        held = mask_spans(held, redactor.secret_spans(held))
        if self.secret or (self.sensitive and not text_entry.is_kept(expected, held)):
            return Mismatch(f"{name} kept something else than was typed ({len(held)} of {len(expected)} characters).")
        if text_entry.is_kept(expected, held):
            return Mismatch(f"{name} formatted it as {quoted(held)}.", matters=False)
        advice = " It may want the date in another order." if self.holds_date else ""
        return Mismatch(f"{name} kept {quote(held, 120)}, not {quote(expected, 120)}.{advice}")


def loggable_value(selector: object, value: object) -> str:
    """The audit log's key for a value that is not sensitive. It names the field, since another may hide that value."""
    return f"{selector}={value}"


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
    vault = tab.shared.vault
    text = str(value)
    kind = kind_of_entry(facts, text)
    refuse_unset_secret(value, vault.source.secret_origins, facts["names"], bool(kind))
    names_secret = vault.is_named_in(text) and unescaped(text) == text
    # The name of a secret may be logged and stored. So may the words around it, unless they are part of a password.
    if names_secret and (kind is not SensitiveKind.PASSWORD or _ONLY_A_NAME.fullmatch(text)):
        kind = SensitiveKind.KEY if kind_of([], text) else None
    if not kind:
        call_context.current().log.open_values.add(loggable_value(selector, value))
    if names_secret:
        await secret_insertion.enter_secret(field, facts, _as_text(field, value))
        filled = [FilledField(field, None, secret=True, typed=True)]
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
    if facts["kind"] in ("text", "editor") and not (pick_suggestion and facts["suggests"]):
        return [await _type(field, facts, _as_text(field, value))]
    filled = await _set_by_kind(field, facts, value)
    # Later fields often depend on a choice.
    await settle(tab, commits, timers_ms=100)
    return filled


async def _inspect_usable(target: Target, attempt: int) -> tuple[Target, Json]:
    """The target's field and what the injected script reports of it. Raises while it cannot take input."""
    facts = await target.call("inspectField")
    field = target.related(facts["control"])
    if facts["disabled"]:
        raise field.disabled_error()
    if facts["kind"] in _REQUIRED_CAPABILITY:
        target.tab.require(_REQUIRED_CAPABILITY[facts["kind"]])
    is_replaced = facts["kind"] == "select" and (facts["widget"] or not facts["shown"])
    if facts["kind"] in ("text", "editor", "picker", "select", "slider") and not is_replaced:
        await mouse.click_point(field, attempt, typing=True)
    return field, facts


async def _set_by_kind(field: Target, facts: Json, value: Value) -> list[FilledField]:
    tab = field.tab
    match facts["kind"]:
        case "picker":
            return [FilledField(field, await _set_picker(field, facts["type"], _as_text(field, value)))]
        case "slider":
            await select_and_check.slide_to(field, _as_text(field, value))
            return [FilledField(field, _as_text(field, value))]
        case "select":
            wanted = _as_list(field, value)
            if len(wanted) != 1 and not facts["multiple"]:
                raise InvalidArgument(f"{field.label} takes one option. Give its text, not a list.")
            if facts["widget"]:
                return await _choose_in_widget(field, field.related(facts["widget"]), wanted, facts["multiple"])
            selected = await retry_until_actionable(tab, lambda _: select_and_check.select_native(field, wanted))
            return [FilledField(field, selected, hidden=not facts["shown"])]
        case "dropdown":
            return [FilledField(field, await select_and_check.choose_from_dropdown(field, _as_list(field, value)))]
        case "text" | "editor":
            chosen = await select_and_check.choose_suggestions(field, _as_list(field, value), isinstance(value, list))
            return [FilledField(field, chosen, typed=True)]
        case "toggle" | "group":
            return await _set_choices(field, facts, value)
        case "file":
            return await _attach(field, _as_list(field, value))
    # Hidden file inputs are worked through a button, so a path to an upload names that button.
    if isinstance(value, str) and value and field.control.role == "button" and _is_upload(tab, value):
        return await _attach(field, [value])
    raise InvalidArgument(f"{field.label} is not a field. Use click for it, or {hints.SNAPSHOT} to find the field.")


async def _choose_in_widget(select: Target, widget: Target, wanted: list[str], multiple: bool) -> list[FilledField]:
    """Sets a select that lies unseen inside a custom one, which keeps its own state and may ignore the select's."""
    if multiple:
        picked = PickedOptions(await ShownChoices.read(widget), {text: text for text in wanted})
        await select_and_check.select_native(select, wanted)
        return [FilledField(widget, picked)]
    held = (await select.call("fieldState"))["value"]
    if held.casefold() == wanted[0].casefold():
        return [FilledField(select, held)]
    return [FilledField(select, await select_and_check.choose_from_dropdown(widget, wanted))]


def _is_upload(tab: Tab, name: str) -> bool:
    return "\0" not in name and len(name) < 250 and (tab.shared.uploads / name).is_file()


def _as_list(field: Target, value: Value) -> list[str]:
    return value if isinstance(value, list) else [_as_text(field, value)]


def _as_text(field: Target, value: Value) -> str:
    if isinstance(value, list | bool):
        raise InvalidArgument(f"{field.label} takes text, not {'a list' if isinstance(value, list) else 'a boolean'}.")
    return str(value).replace("\r\n", "\n")


async def _type(field: Target, facts: Json, text: str) -> FilledField:
    if facts["type"] == "number" and not _NUMBER.fullmatch(text):
        raise _malformed(field, "number", text)
    if facts["type"] != "textarea" and facts["kind"] == "text":
        text = text.strip("\n").replace("\n", " ")
    if is_date(text):
        text = as_field_asks(text, await field.call("formatHints"))
    boxes = [(field.related(box["control"]), box["length"]) for box in facts["boxes"]]
    if len(boxes) > 1 and len(text) > boxes[0][1]:
        code = re.sub(r"[\s-]", "", text)
        if len(code) > (room := sum(length for _, length in boxes)):
            raise InvalidArgument(
                f"the boxes from {field.label} on hold {room} characters, not {len(code)}. Check the code."
            )
        await text_entry.type_split_code(boxes, code)
        return FilledField(field, code, [box for box, _ in boxes], facts["secret"], typed=True)
    if facts["readonly"]:
        await retry_until_actionable(field.tab, lambda _: field.call("startTyping"))
    await text_entry.replace_text(field, text, facts["kind"] == "editor")
    return FilledField(field, text, secret=facts["secret"], typed=True)


async def _set_picker(field: Target, kind: str, text: str) -> str:
    field.tab.begin_action(field.document.chain)
    try:
        value = str(await field.call("setPicker", text))
    except PageScriptError:
        raise _malformed(field, kind, text) from None
    deadline.current().sent_input = True
    return value


def _malformed(field: Target, kind: str, text: str) -> InvalidArgument:
    return InvalidArgument(f"{field.label} cannot take {quote(text, 40)}. Write it like {_FORMAT_EXAMPLES[kind]}.")


async def _set_choices(field: Target, facts: Json, value: Value) -> list[FilledField]:
    options = [field.related(raw) for raw in facts["choices"]]
    names = {option.control.name.casefold() for option in options}
    # A boolean's text is among the words too. A list's never is.
    is_checked = _BOOLEAN_WORDS.get(str(value).lower())
    names_an_option = not isinstance(value, bool) and str(value).casefold() in names
    if facts["kind"] == "toggle" and is_checked is not None and not names_an_option:
        wanted = {field.control.key: (field, is_checked)}
    elif not options or isinstance(value, bool):
        takes = "the text of one of its options" if options else "true or false"
        raise InvalidArgument(f"{field.label} takes {takes}.")
    else:
        picked = [
            await select_and_check.pick_named(field, options, text)
            for text in (value if isinstance(value, list) else [str(value)])
        ]
        if sum(option.control.role == "radio" for option in picked) > 1:
            raise InvalidArgument(f"{field.label} takes one option. Give its text, not a list.")
        wanted = {o.control.key: (o, False) for o in options if o.control.role != "radio" and isinstance(value, list)}
        wanted |= {option.control.key: (option, True) for option in picked}
    for option, state in wanted.values():
        await select_and_check.set_toggle(option, state)
    return [FilledField(option, state) for option, state in wanted.values()]


async def _attach(field: Target, names: list[str]) -> list[FilledField]:
    field.tab.require(Capability.UPLOADS)
    paths = await uploads.stage_files(field.tab, names)
    await uploads.upload(field, paths)
    # Uploaders often empty their input once they have read it, so there is nothing to read back.
    return [FilledField(field, None)]
