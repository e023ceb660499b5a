"""Decides whether a field or value is sensitive, and which parts of a text are, by names, shapes and URLs."""

import re
from collections.abc import Iterable, Iterator

from tabyard.core.redaction.cards_and_keys import Span, card_spans, key_spans, looks_random
from tabyard.core.redaction.sensitive_names import AUTOCOMPLETE, SensitiveKind, is_date_part, kind_of_name, words_in
from tabyard.core.redaction.url_tokens import token_spans

# A page that declares one of these knows its field better than a guess from the label: India's postcode is a "PIN".
_ORDINARY_AUTOCOMPLETE = frozenset({"postal-code", "email", "username", "tel", "cc-name"})
# These words say little alone, so the value must look the part too.
_SOME_CODE = re.compile(r"\b(?:code?|codigo|codice|\w*kode?|\w*koodi|код)\b|コード|코드|码|碼")
_SOME_KEY = re.compile(r"\b(?:key|secret|credentials?|cle|clave|chave|chiave|sleutel|klucz|ключ)\b|schlussel|キー")
_EVERYDAY = re.compile(
    r"post|zip|plz|\bcap\b|\bcep\b|poczt|邮|郵|우편|индекс|promo|coupon|discount|voucher|referr|quantity|qty|amount|price"
    r"|\b(?:area|country|dial\w*|sort|bank|branch|tax|hs|tariff|product|item|article|bar|barras|course|error|status|cost"
    r"|billing|department|customer|client|employee|project|store|order|tracking|booking"
    r"|public|cache|house|phone number)\b|号码|號碼|编码"
)
# A field with its value, as a view writes it.
_FIELD_IN_VIEW = re.compile(r'\b(?:textbox|number|combobox|month) "([^"\n]{1,300})" = "((?:[^"\\\n]|\\.)+)"')
# A field with its value, as `act` words an action, before or after doing it.
_ENTRY_IN_WORDS = re.compile(r'\b(?:type|choose|Chose) "([^"\n]{1,300})" in(?:to)? e\d+ \w+ "([^"\n]{1,300})"')


def kind_of(
    names: Iterable[str], value: str, autocomplete: str = "", is_beside_card: bool = False
) -> SensitiveKind | None:
    """What a value is, given all that its field is called. None for an ordinary one."""
    names = list(names)
    declared = autocomplete.lower().split()
    kinds = [AUTOCOMPLETE.get(word) for word in declared]
    if _ORDINARY_AUTOCOMPLETE.isdisjoint(declared):
        kinds += map(kind_of_name, names)
    if kind := next(filter(None, kinds), None):
        return kind
    if any(card_spans(value)):
        return SensitiveKind.CARD_NUMBER
    if any(key_spans(value)) or any(token_spans(value)):
        return SensitiveKind.KEY
    words = " ".join(map(words_in, names))
    if _EVERYDAY.search(words) or not _ORDINARY_AUTOCOMPLETE.isdisjoint(declared):
        return None
    if _SOME_CODE.search(words) and re.fullmatch(r"\d{4,8}|\d{3}[ -]\d{3}", value):
        return SensitiveKind.ONE_TIME_CODE
    if _SOME_KEY.search(words) and " " not in value and looks_random(value):
        return SensitiveKind.KEY
    return _part_of_card(names, value) if is_beside_card else None


def _part_of_card(names: list[str], value: str) -> SensitiveKind | None:
    """The expiry or the security code, in a field next to a card's number. This works in any language."""
    if any(map(is_date_part, names)) or re.fullmatch(r"(?:0?[1-9]|1[0-2]) ?[/-] ?(?:20)?\d\d", value):
        return SensitiveKind.CARD_EXPIRY
    return SensitiveKind.CARD_CODE if re.fullmatch(r"\d{3,4}", value) else None


def sensitive_spans(text: str) -> Iterator[Span]:
    """Where a text is sensitive by its looks alone, whether or not anyone typed it."""
    yield from card_spans(text)
    yield from key_spans(text)
    yield from token_spans(text)
    yield from (found.span(2) for found in _FIELD_IN_VIEW.finditer(text) if kind_of_name(found[1]))
    yield from (found.span(1) for found in _ENTRY_IN_WORDS.finditer(text) if kind_of_name(found[2]))
