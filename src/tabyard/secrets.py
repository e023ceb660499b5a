"""Keeps passwords and secrets out of replies, wherever a page repeats them.

Only a whole value is masked. If its start were too, a page of guesses would spell it out. So text is masked before
it is cut.
"""

import base64
import dataclasses
import html
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

MASK = "••••"

_T = TypeVar("_T")

_MOST_REMEMBERED = 200
_SHORTEST_IN_BASE64 = 9
_SPACES = r"(?:[\s+]|%(?:25)?(?:20|2B|0[9AD]|C2%(?:25)?A0)|\\[nrt]|\\u00a0|&nbsp;|&#\d+;){1,20}"
# What stands before and after a whole value: in a query, a fragment or a form body; in a URL's login; as an argument.
_WHOLE_VALUE = (
    (
        r"(?:^|[?&#;\s\"'])(?!(?<![?&#])(?:text|css|xpath|cursor)=)[\w.%\[\]-]{1,80}=",
        r"(?=$|[&#;\s\"'<>)\]\\]|[.,](?:\s|$))",
    ),
    (r"%(?:3F|26)[\w.-]{1,80}%3D", r"(?=$|[&#\s\"']|%2[36])"),
    (r"://[^\s/:@]{0,200}:", "(?=@)"),
    (r"(?:\b(?:type|choose|value)[ =]|, text |(?i:pass\w*|pwd?)\": ?)\\?\"", r"(?=\\?\")"),
)


def is_distinctive(password: str) -> bool:
    """Masking a password such as "admin" everywhere would garble the page, and the gaps would spell it out."""
    return len(password) >= 12 or (len(password) >= 6 and not password.isalpha())


class Redactor:
    def __init__(self, always: "Redactor | None" = None) -> None:
        """What `always` masks is masked here too, and never forgotten."""
        self._always = always
        self._patterns: list[re.Pattern[str]] = []
        self._remembered: dict[str, set[str]] = {}
        self._short: dict[str, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._patterns or self._remembered or self._short or self._always)

    def add(self, secret: str) -> None:
        """In every mix of encodings. Only for the operator's values: a crafted one could make the search endless."""
        if secret.strip():
            # Styles and host names change the case of what they show.
            self._patterns.append(re.compile(_any_spelling(secret), re.IGNORECASE))

    def remember(self, value: str) -> None:
        """In the usual encodings, for a value that an agent, a page or an issuer chose. The oldest are forgotten."""
        if value.strip():
            self._remembered.pop(value, None)
            self._remembered[value] = _usual_spellings(value)
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]

    def remember_password(self, value: str) -> None:
        """Masks a distinctive password anywhere, and a short or plain one only where it is a whole value."""
        if is_distinctive(value):
            self.remember(value)
        elif value.strip():
            self._short.pop(value, None)
            self._short[value] = _usual_spellings(value)
            if len(self._short) > _MOST_REMEMBERED:
                del self._short[next(iter(self._short))]

    async def prepare(self, text: str) -> None:
        """Get ready to mask this text. A cluster's worker has to ask its gateway which parts of it are secrets."""
        if self._always is not None:
            await self._always.prepare(text)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self._always is not None:
            yield from self._always.spans(text)
        folded = text.casefold() if self._remembered else ""
        present = [_literal(form) for forms in self._remembered.values() for form in forms if form.casefold() in folded]
        for pattern in (*self._patterns, *present):
            yield from (found.span() for found in pattern.finditer(text))
        for form in (form for forms in self._short.values() for form in forms if form in text):
            for before, after in _WHOLE_VALUE:
                yield from (found.span(1) for found in re.finditer(f"{before}({re.escape(form)}){after}", text))

    def clean(self, value: _T, keys_too: bool = True) -> _T:
        """A copy of a string, container or dataclass with every secret masked."""
        return cast(_T, self._mask(value, keys_too)) if self else value

    def _mask(self, value: Any, keys_too: bool) -> Any:
        if isinstance(value, str):
            pieces, end = [], 0
            for start, stop in sorted(self.spans(value)):
                pieces += [value[end:start], MASK] * (start >= end)
                end = max(end, stop)
            return "".join(pieces) + value[end:]
        if isinstance(value, list):
            return [self._mask(item, keys_too) for item in value]
        if isinstance(value, dict):
            keys = [self._mask(key, True) if keys_too else key for key in value]
            return dict(zip(keys, self._mask(list(value.values()), keys_too), strict=True))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {name: self._mask(item, keys_too) for name, item in vars(value).items()}
            return dataclasses.replace(value, **fields)
        return value


@lru_cache(maxsize=64)
def _literal(text: str) -> re.Pattern[str]:
    return re.compile(re.escape(text), re.IGNORECASE)


def _in_base64(secret: str) -> list[str]:
    encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
    return [encoded] * (len(secret) >= _SHORTEST_IN_BASE64)


def _usual_spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    # As Python, a browser's form and encodeURIComponent write it.
    in_urls = {quote(raw), quote(raw, ""), quote_plus(raw), quote(raw, "!'()*")}
    in_urls.add(quote_plus(raw, "*").replace("~", "%7E"))
    in_json = {json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
    in_html = {html.escape(value), html.escape(value, quote=False), html.escape(value).replace("&#x27;", "'")}
    return {value, " ".join(value.split()), *in_urls, *map(quote, in_urls), *in_json, *in_html, *_in_base64(value)}


def _any_spelling(secret: str) -> str:
    """Each character may be encoded or not, since every encoder leaves other ones alone."""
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
