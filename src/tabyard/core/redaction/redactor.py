"""The redactor, which keeps passwords and secrets out of replies, wherever a page repeats them.

Only a whole value is masked. If its start were too, a page of guesses would spell it out. So text is masked before
it is cut.

A password that the agent typed is searched for only in what the other secrets leave. Otherwise it could type a guess at
a secret's start, with the text before it, and see whether the mask grows.

Records and errors are redacted further than replies: of card numbers, codes, keys and the tokens in URLs, which an
agent must still be able to read on a page.
"""

import base64
import dataclasses
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from tabyard.core.redaction.cards_and_keys import Span
from tabyard.core.redaction.sensitive_values import sensitive_spans
from tabyard.core.redaction.short_secrets import labelled_spans, parameter_spans, whole_value_spans

MASK = "••••"

_T = TypeVar("_T")
_Key = TypeVar("_Key")

_MAX_REMEMBERED = 200
_SHORTEST_IN_BASE64 = 9
_SPACES = r"(?:[\s+]|%(?:25)?(?:20|2B|0[9AD]|C2%(?:25)?A0)|\\[nrt]|\\u00a0|&nbsp;|&#\d+;){1,20}"
# Between the digits of a number that a page has formatted, or put into a URL.
_DIGIT_GAP = r"(?:[ +\xa0/-]|%2[0F]){0,3}"
_MIN_WHOLE_VALUE = 3


def is_distinctive(password: str) -> bool:
    """Whether a password is odd enough to mask anywhere. Masking "admin" would garble pages, and so reveal it."""
    return len(password) >= 12 or (len(password) >= 6 and not password.isalpha())


class Redactor:
    """A set of secret values, and the masking of them in text and data."""

    def __init__(self, always: "Redactor | None" = None) -> None:
        """`always` is a parent redactor: what it masks is masked here too, and never forgotten."""
        self._always = always
        self._patterns: list[re.Pattern[str]] = []
        self._remembered: dict[str, set[str]] = {}
        # The same, for the values that the agent gave.
        self._typed: dict[str, set[str]] = {}
        self._changes = 0
        # A pattern for each short password, and for each sensitive value with its field's parameter.
        self._short: dict[str, str] = {}
        self._sensitive: dict[tuple[str, str], str] = {}

    def __bool__(self) -> bool:
        return bool(self._patterns or self._remembered or self._typed or self._short or self._sensitive or self._always)

    @property
    def has_secrets(self) -> bool:
        """Whether there is a value that is masked wherever it stands."""
        return bool(self._patterns or self._remembered or self._typed or (self._always and self._always.has_secrets))

    @property
    def version(self) -> int:
        """A number that grows with each such value, after which text that was searched must be searched again."""
        return self._changes + (self._always.version if self._always is not None else 0)

    def add(self, secret: str) -> None:
        """Masks a secret in every mix of encodings. Only for the operator's: a crafted one could hang the search."""
        if secret.strip():
            # Styles and host names change the case of what they show.
            self._patterns.append(re.compile(_any_spelling(secret), re.IGNORECASE))
            self._changes += 1

    def remember(self, value: str, from_agent: bool = False) -> None:
        """Masks a value from an agent, a person or an issuer, in the usual encodings. The oldest are forgotten."""
        if value.strip():
            _keep_latest(self._typed if from_agent else self._remembered, value, _usual_spellings(value))
            self._changes += 1

    def remember_password(self, value: str, from_agent: bool = True) -> None:
        """Masks a distinctive password anywhere, and a short or plain one only where it is a whole value."""
        if is_distinctive(value):
            self.remember(value, from_agent)
        elif value.strip():
            _keep_latest(self._short, value, _any_of(_usual_spellings(value)))

    def remember_sensitive(self, value: str, parameter: str = "") -> None:
        """Masks a typed card number, code or key in records. `parameter` is the name that its form sends it under."""
        if not (value := value.strip()):
            return
        is_number = re.fullmatch(r"\d[\d /-]{0,40}", value)
        pattern = _DIGIT_GAP.join(re.findall(r"\d", value)) if is_number else _any_of(_usual_spellings(value))
        _keep_latest(self._sensitive, (value, parameter), pattern)

    def export(self) -> list[Any]:
        """All that it has remembered, as JSON, for another process. It holds the values in clear."""
        passwords = [{"password": value} for value in self._short]
        sensitive = [{"sensitive": value, "parameter": parameter} for value, parameter in self._sensitive]
        typed = [{"value": value, "from_agent": True} for value in self._typed]
        return [*({"value": value} for value in self._remembered), *typed, *passwords, *sensitive]

    def restore(self, exported: list[Any]) -> None:
        """Remembers what another redactor exported."""
        for item in exported:
            if "password" in item:
                self.remember_password(item["password"])
            elif "sensitive" in item:
                self.remember_sensitive(item["sensitive"], item["parameter"])
            else:
                self.remember(item["value"], "from_agent" in item)

    async def prepare(self, text: str) -> None:
        """Get ready to mask this text. A cluster's worker has to ask its gateway which parts of it are secrets."""
        if self._always is not None:
            await self._always.prepare(text)

    def secret_spans(self, text: str) -> Iterator[Span]:
        """Where the secrets stand that the agent does not know."""
        if self._always is not None:
            yield from self._always.spans(text)
        for pattern in self._patterns:
            yield from (found.span() for found in pattern.finditer(text))
        yield from _spelled_spans(text, self._remembered)

    def spans(self, text: str) -> Iterator[Span]:
        """Where the secrets and passwords stand in a reply's text."""
        return _in_layers(text, self.secret_spans(text), self._password_spans)

    def spellings(self, text: str) -> tuple[set[str], set[str]]:
        """The secrets, and the distinctive passwords that the agent typed, as this text spells them."""
        spans = list(self.secret_spans(text))
        rest = mask_spans(text, spans)
        passwords = {rest[start:stop] for start, stop in _spelled_spans(rest, self._typed)}
        return {text[start:stop] for start, stop in spans}, passwords

    def record_spans(self, text: str) -> Iterator[Span]:
        """Where the secrets and the other sensitive values stand in text that is logged or stored."""
        yield from _in_layers(text, self.secret_spans(text), self._typed_value_spans)
        yield from sensitive_spans(text)

    def _password_spans(self, text: str) -> Iterator[Span]:
        yield from _spelled_spans(text, self._typed)
        for short in self._short.values():
            if _compiled(short).search(text):
                yield from whole_value_spans(text, short)

    def _typed_value_spans(self, text: str) -> Iterator[Span]:
        yield from self._password_spans(text)
        for (value, parameter), pattern in self._sensitive.items():
            if _compiled(pattern).search(text):
                yield from _typed_spans(text, value, parameter, pattern)

    def redact(self, value: _T, keys_too: bool = True) -> _T:
        """A copy of a string, container or dataclass with every secret masked."""
        return cast(_T, _mask(value, keys_too, self.spans)) if self else value

    def redact_record(self, value: _T, keys_too: bool = True) -> _T:
        """A copy to log or store, with secrets, card numbers, codes, keys and the tokens in URLs masked."""
        return cast(_T, _mask(value, keys_too, self.record_spans))


def mask_spans(text: str, spans: Iterable[Span], mask: str = MASK) -> str:
    pieces, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            pieces += [text[end:start], mask]
        end = max(end, stop)
    return "".join(pieces) + text[end:]


def _in_layers(text: str, first: Iterable[Span], find_more: Callable[[str], Iterator[Span]]) -> Iterator[Span]:
    """The first spans, and those that `find_more` finds once the first are masked, all as places in `text`."""
    merged: list[Span] = []
    for start, stop in sorted(first):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], stop)
        else:
            merged.append((start, stop))
    yield from merged

    def in_text(place: int) -> int:
        for start, stop in merged:
            if place <= start:
                break
            place = max(place - start - len(MASK), 0) + stop
        return place

    for start, stop in find_more(mask_spans(text, merged)):
        yield in_text(start), in_text(stop)


def _spelled_spans(text: str, values: dict[str, set[str]]) -> Iterator[Span]:
    folded = text.casefold() if values else ""
    for form in (form for forms in values.values() for form in forms if form.casefold() in folded):
        yield from (found.span() for found in _literal(form).finditer(text))


def _mask(value: Any, keys_too: bool, spans: Callable[[str], Iterator[Span]]) -> Any:
    if isinstance(value, str):
        return mask_spans(value, spans(value))
    if isinstance(value, list):
        return [_mask(item, keys_too, spans) for item in value]
    if isinstance(value, dict):
        keys = [_mask(key, True, spans) if keys_too else key for key in value]
        return dict(zip(keys, _mask(list(value.values()), keys_too, spans), strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {name: _mask(item, keys_too, spans) for name, item in vars(value).items()}
        return dataclasses.replace(value, **fields)
    return value


def _typed_spans(text: str, value: str, parameter: str, pattern: str) -> Iterator[Span]:
    """Where a typed value stands. The shorter it is, the more its surroundings must show that it is that value."""
    if is_distinctive(value):
        alone = rf"(?:(?<!\d)|(?<=%[\dA-F]{{2}}))(?:{pattern})(?!\d)" if value[0].isdecimal() else pattern
        yield from (found.span() for found in _compiled(alone).finditer(text))
    elif len(value) >= _MIN_WHOLE_VALUE:
        yield from whole_value_spans(text, pattern)
    else:
        yield from labelled_spans(text, pattern)
    if parameter:
        yield from parameter_spans(text, _any_of(_usual_spellings(parameter)), pattern)


def _keep_latest(kept: dict[_Key, _T], key: _Key, value: _T) -> None:
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > _MAX_REMEMBERED:
        del kept[next(iter(kept))]


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))


@lru_cache(maxsize=4 * _MAX_REMEMBERED)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


@lru_cache(maxsize=64)
def _literal(text: str) -> re.Pattern[str]:
    return re.compile(re.escape(text), re.IGNORECASE)


def _in_base64(secret: str) -> list[str]:
    encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
    return [encoded] if len(secret) >= _SHORTEST_IN_BASE64 else []


def _usual_spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    # As Python, a browser's form and encodeURIComponent write it.
    in_urls = {quote(raw), quote(raw, ""), quote_plus(raw), quote(raw, "!'()*")}
    in_urls.add(quote_plus(raw, "*").replace("~", "%7E"))
    in_json = {json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
    in_html = {html.escape(value), html.escape(value, quote=False), html.escape(value).replace("&#x27;", "'")}
    return {value, " ".join(value.split()), *in_urls, *map(quote, in_urls), *in_json, *in_html, *_in_base64(value)}


def _any_spelling(secret: str) -> str:
    """A regex in which each character may be encoded or not, since every encoder leaves other ones alone."""
    # Pages trim and fold white space.
    characters = [_SPACES if part.isspace() else _any_form(part) for part in re.findall(r"\s+|\S", secret.strip())]
    return "|".join(["".join(characters), *map(re.escape, _in_base64(secret))])


def _any_form(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)?{byte:02X}" for byte in character.encode(errors="replace"))
    # File names have an underscore in place of whatever they cannot hold.
    forms = {character, "_", html.escape(character), json.dumps(character)[1:-1], f"&#{ord(character)};"}
    return f"(?:{'|'.join([in_url, *map(re.escape, sorted(forms, key=len, reverse=True))])})"
