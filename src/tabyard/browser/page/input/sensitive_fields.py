"""Decides whether a value that goes into a field is sensitive, and has it masked from then on."""

import re
from contextlib import suppress

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.element_names_for_approval import focused_target
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input.unset_secrets import refuse_unset_secret, unescaped
from tabyard.browser.page.tab import Tab
from tabyard.core.json_types import Json
from tabyard.core.redaction.sensitive_names import SensitiveKind
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.errors import TabyardError

_TYPED_KINDS = ("text", "editor")
_CHOSEN_KINDS = ("select", "dropdown", "picker", "composite")
_TEXT_ROLES = ("textbox", "number", "combobox")
_MIN_CODE_BOXES = 4
_ONLY_A_NAME = re.compile(r"%\w+%")


def kind_of_entry(facts: Json, value: str) -> SensitiveKind | None:
    """The kind of sensitive value that this is, if any. `facts` are the injected script's `inspectField` result."""
    if facts["secret"]:
        return SensitiveKind.PASSWORD
    kind = kind_of(facts["names"], value, facts["autocomplete"], _is_beside_card(facts))
    if facts["kind"] in _CHOSEN_KINDS:
        # A year that is chosen beside a card's number has the shape of a security code.
        return SensitiveKind.CARD_EXPIRY if kind in (SensitiveKind.CARD_EXPIRY, SensitiveKind.CARD_CODE) else None
    if facts["kind"] not in _TYPED_KINDS:
        return None
    if not kind and facts["characterBoxes"] >= _MIN_CODE_BOXES and "postal-code" not in facts["autocomplete"]:
        return SensitiveKind.ONE_TIME_CODE
    return kind


def classify_entry(tab: Tab, facts: Json, value: object) -> tuple[SensitiveKind | None, bool]:
    """How sensitive a value is in this field, and whether it names a secret. Raises for a secret that is not set."""
    vault, text = tab.shared.vault, str(value)
    kind = kind_of_entry(facts, text)
    refuse_unset_secret(value, vault.source.secret_origins, facts["names"], bool(kind))
    names_secret = vault.is_named_in(text) and unescaped(text) == text
    # The name of a secret may be logged and stored. So may the words around it, unless they are part of a password.
    if names_secret and (kind is not SensitiveKind.PASSWORD or _ONLY_A_NAME.fullmatch(text)):
        kind = SensitiveKind.KEY if kind_of([], text) else None
    return kind, names_secret


def _is_beside_card(facts: Json) -> bool:
    kinds = {kind_of(other["names"], other["digits"], other["autocomplete"]) for other in facts["neighbours"]}
    return not kinds.isdisjoint({SensitiveKind.CARD_NUMBER, SensitiveKind.CARD_CODE})


async def mask_value(field: Target, facts: Json, value: str, kind: SensitiveKind | None) -> None:
    """Has a sensitive value masked. Call it before the first key: a page may submit a code as soon as it is whole."""
    is_split = len(facts["boxes"]) > 1 and len(value) > facts["boxes"][0]["length"]
    redactor = field.tab.shared.redactor
    if kind is SensitiveKind.PASSWORD:
        redactor.remember_password(value)
    if kind and not is_split:
        redactor.remember_sensitive(value, facts["parameter"])
    elif kind:
        redactor.remember_sensitive(value)
        rest = re.sub(r"[\s-]", "", value)
        for box in facts["boxes"]:
            redactor.remember_sensitive(rest[: box["length"]], box["parameter"])
            rest = rest[box["length"] :]
    # A password field hides its value anyway.
    if not facts["secret"] and (kind or facts["hidesValue"]):
        boxes = [field.related(box["control"]) for box in facts["boxes"]] if is_split else [field]
        async with field.explaining_errors():
            await field.document.call("hideValues", [box.control.key.element for box in boxes], bool(kind))


async def mask_key_press(tab: Tab, key: str) -> None:
    """Has the focused field masked if the key about to be pressed may be one character of a password or a code."""
    if len(key) != 1:
        return
    # A field that has gone gets no key either.
    with suppress(TabyardError, DocumentGone):
        field = await focused_target(tab)
        if not field or field.control.role not in _TEXT_ROLES:
            return
        facts = await field.call("inspectField")
        value = (await field.call("fieldState"))["value"] + key
        if kind := kind_of_entry(facts, value):
            if target_log := tab.shared.target_log:
                target_log.pressed = kind
            # As a password, each of its beginnings would be masked in replies.
            await mask_value(field, facts, value, SensitiveKind.KEY)
