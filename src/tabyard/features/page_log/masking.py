"""Masks the credentials in a log: those that Tabyard knows, and those that a name or a shape gives away."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote_plus

from tabyard.core.redaction.cards_and_keys import Span, looks_random
from tabyard.core.redaction.redactor import Redactor, mask_spans
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name, words_in

_CREDENTIAL_NAME = re.compile(r"\b(?:authorization|cookies?|csrf\w*|xsrf|auth|credentials?|session(?: ?id)?|sid)$")
# That a script sent one of these in place of a token is the fault that its author looks for.
_NO_VALUE = frozenset({"", "undefined", "null", "[object Object]", "[object Promise]"})
_SCHEME = re.compile(r"(?:Basic|Bearer|Digest|Token|Negotiate|NTLM|DPoP)(?: +|$)", re.IGNORECASE)
_MIN_ECHOED_CHARS = 12
# Each finds a name and its value.
_NAMED_VALUES = (
    # JSON and logged objects.
    re.compile(r"""(?<![\w$-])([\w$-]{1,80})["']?\s{0,4}[:=]\s{0,4}"((?:[^"\\\n]|\\.)+)\""""),
    re.compile(r"""(?<![\w$-])([\w$-]{1,80})["']?\s{0,4}[:=]\s{0,4}'((?:[^'\\\n]|\\.)+)'"""),
    re.compile(r"""(?<![\w$-])([\w$-]{1,80})"?: ?(\d{3,})(?=\s*[,}])"""),
    # A declaration with a type, in a line of source.
    re.compile(r"""(?<![\w$-])([\w$]{1,80}): ?string ?= ?["'`]([^"'`\n]+)"""),
    # JSON within a JSON string.
    re.compile(r'\\"([\w$-]{1,80})\\":\s?\\"((?:[^"\\\n]|\\[^"])+)\\"'),
    # Forms, in both encodings.
    re.compile(r"(?:^|(?<=[&\s]))([\w.%\[\]-]{1,80})=([^&\s\"']+)"),
    re.compile(r'; name="([^"\r\n]{1,80})"\r?\n\r?\n([^\r\n]+)'),
    re.compile(r"<([\w:-]{1,80})>([^<]+)</"),
    re.compile(r'name="([^"\n]{1,80})"[^<>]{0,200}? (?:value|content)="([^"]+)"'),
)
_NAMED_LIST = re.compile(r"""(?<![\w$-])([\w$-]{1,80})["']?\s{0,4}:\s{0,4}\[([^\[\]{}]+)\]""")
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)+)"')
# As `console.log("token:", token)` writes it. The word after a label may be prose, so it must look random too.
_LABELLED_WORD = re.compile(r"(?<![\w$-])(?=([\w$-]{1,80}(?: [\w-]{1,20})??) ?[:=]? ([\w.~+/=-]{12,}))")


class LogMasker:
    """Masks the texts and headers of one reply."""

    def __init__(self, redactor: Redactor) -> None:
        """`redactor` must be one that lasts only for this reply, since it learns the headers' credentials."""
        self._redactor = redactor

    async def prepare(self, texts: Iterable[str], headers: Iterable[dict[str, str]]) -> None:
        """Takes all that is about to be masked. The headers' credentials are masked wherever a page repeats them."""
        pairs = dict.fromkeys(pair for each in headers for pair in each.items())
        for name, value in pairs:
            for start, stop in _header_spans(name, value):
                if stop - start >= _MIN_ECHOED_CHARS and looks_random(value[start:stop]):
                    self._redactor.remember(value[start:stop], from_agent=True)
        await self._redactor.prepare("\n".join([*texts, *(f"{name}: {value}" for name, value in pairs)]))

    def text(self, text: str) -> str:
        return mask_spans(text, [*self._redactor.record_spans(text), *_named_spans(text)])

    def headers(self, headers: dict[str, str]) -> dict[str, str]:
        """Cookies keep their names and attributes, and an authorization its scheme."""
        if self._redactor.has_secrets and any(name.lower() == "content-encoding" for name in headers):
            # A compressed length shows whether a guess that the response repeats is the start of a secret in it.
            headers = {name: value for name, value in headers.items() if name.lower() != "content-length"}
        return {
            self._redactor.redact(name): mask_spans(
                value, [*self._redactor.record_spans(value), *_header_spans(name, value)]
            )
            for name, value in headers.items()
            # HTTP/2 has the parts of the request's first line as headers.
            if not name.startswith(":")
        }


def _is_credential(name: str) -> bool:
    # Much besides a card expires.
    kind = kind_of_name(name)
    return kind not in (None, SensitiveKind.CARD_EXPIRY) or bool(_CREDENTIAL_NAME.search(words_in(name)))


def _named_spans(text: str) -> Iterator[Span]:
    for pattern in _NAMED_VALUES:
        for found in pattern.finditer(text):
            # `credentials: "include"` is an option of fetch, and "Bearer " the start of a header in source code.
            if found[2] not in (*_NO_VALUE, "Bearer ", "include", "same-origin", "omit") and _is_credential(
                unquote_plus(found[1])
            ):
                yield found.span(2)
    for found in _NAMED_LIST.finditer(text):
        if _is_credential(found[1].removesuffix("s")):
            yield from (item.span(1) for item in _QUOTED.finditer(text, *found.span(2)))
    for found in _LABELLED_WORD.finditer(text):
        if looks_random(found[2]) and _is_credential(found[1]):
            yield found.span(2)


def _header_spans(name: str, value: str) -> Iterator[Span]:
    name = name.lower()
    if name in ("cookie", "set-cookie"):
        # The browser joins several Set-Cookie headers with line breaks.
        start = r"(?:^|;)" if name == "cookie" else "^"
        yield from (found.span(1) for found in re.finditer(start + r"(?:[^=;\n]*=)?+([^;\n]+)", value, re.MULTILINE))
    elif not name.startswith("access-control-") and (_is_credential(name) or name.endswith("signature")):
        scheme = _SCHEME.match(value)
        if value[(skipped := scheme.end() if scheme else 0) :] not in _NO_VALUE:
            yield skipped, len(value)
