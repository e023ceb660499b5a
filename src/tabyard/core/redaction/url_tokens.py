"""Finds the tokens of the URLs in a text: in a login, a query, a fragment, or the path of a link that signs in."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from tabyard.core.redaction.cards_and_keys import Span, looks_random
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name, words_in

_LOGIN = re.compile(
    # A password that was not percent-encoded may hold a slash, a space or an at sign.
    r"(?<=://)[^/\s:\[]{1,200}:(?!\d+[/?#\s]|\s)[^\n\"]{1,200}?(?=@[^@/\s]*(?![^/\s]))"
    r"|(?<=://)[^/\s\"<>?#]{1,2000}(?=@)"
    # An address without its scheme.
    r"|(?:^|(?<=[\"']))(?!(?i:mailto|e?mail|sips?|xmpp|from|to|cc):)[\w.%-]{1,200}:(?!//|\d+/)[^\s\"]{1,200}(?=@[\w\[])"
)
_ADDRESS = re.compile(r"[^\s\"<>\\]+")
# The second form is a parameter of a URL that is itself a parameter's value.
_PARAMETERS = (
    re.compile(r"[?&#;]([\w.%\[\]-]{1,80})=(?=([^&#;?)]*[^&#;?).,:']))"),
    re.compile(r"%(?:3F|26|23)([\w.-]{1,80})%3D((?:[^&#;%)]|%(?!26|23))+)", re.IGNORECASE),
)
_SEGMENT = re.compile(r"(?:/|%2F)((?:[\w.~=:+-]|%(?!2F|3F|23))*[\w=-])", re.IGNORECASE)
# A link with one of these in its path is sent to one person, and acts for whoever has it.
_PERSONAL = re.compile(
    r"\b(?:reset\w*|\w*passwor[dt]|magic\w*|verif\w+|confirm|confirmar|activat\w+|invit\w+|unsubscribe|recover\w*|unlock"
    r"|auth|login|log in|sign ?in|sso|tokens?|otp|(?:web)?hooks?|claim|redeem|zuru\w+setzen|bestatigen|reinitialis\w+"
    r"|join"
    r"|opt ?out|2 ?fa|mfa|email change|change email|forgot|accept|restablecer|recuperar|redefinir)\b"
)
_MARKED = re.compile(r"(?:private|secret|token|key)[_-]|bot\d+:|cs_live_")
_VERSION_CONTROL = frozenset({"commit", "commits", "blob", "tree", "compare", "raw"})
_SEGMENTS_AFTER_CUE = 3
# Sites use these names for tokens and for ordinary values alike.
_MAYBE_TOKEN = re.compile(
    r"(?:code|key|auth|authorization|ticket|sig|signature|hmac|credential|session|sess(?:ion)? ?id|\bsid|assertion"
    r"|saml response|appid|verifier|nonce|invite|invitation|magic|reset)$"
)
_FLAGS = frozenset({"true", "false", "yes", "no", "on", "off", "null", "none", "0", "1"})
_MIN_TOKEN = 6


def token_spans(text: str) -> Iterator[Span]:
    yield from (found.span() for found in _LOGIN.finditer(text))
    for address in _ADDRESS.finditer(text):
        if "/" in address[0] or "=" in address[0]:
            yield from ((address.start() + start, address.start() + end) for start, end in _in_address(address[0]))


def parameters(url: str) -> Iterator[tuple[str, Span]]:
    """The name of each parameter of a query or fragment, and where its value stands."""
    for pattern in _PARAMETERS:
        yield from ((unquote(found[1]), found.span(2)) for found in pattern.finditer(url))


def _in_address(url: str) -> Iterator[Span]:
    # After a word such as "reset", the next `reach` segments of the path may hold the token.
    is_personal, reach = False, 0
    for segment in _SEGMENT.finditer(url):
        is_host = url.endswith(":/", 0, segment.start())
        if (reach or _MARKED.match(segment[1])) and looks_random(segment[1]) and not segment[1].startswith("0x"):
            yield segment.span(1)
        elif not is_host and not segment[1].endswith((".css", ".js")) and _PERSONAL.search(words_in(segment[1])):
            is_personal, reach = True, _SEGMENTS_AFTER_CUE
        elif segment[1] in _VERSION_CONTROL:
            is_personal, reach = False, 0
        else:
            reach = max(reach - 1, 0)
    for name, (start, end) in parameters(url):
        if _is_token(name, unquote(url[start:end]), is_personal):
            yield start, end


def _is_token(name: str, value: str, is_personal: bool) -> bool:
    kind, words = kind_of_name(name), words_in(name)
    # A bare "expires" is the link's own, and "expiry" may be anything's.
    if value.lower() in _FLAGS or (
        kind is SensitiveKind.CARD_EXPIRY and not re.fullmatch(r"\d\d?\W*(?:\d\d){0,2}", value)
    ):
        return False
    if kind or words in ("user code", "device code"):
        return kind is not SensitiveKind.KEY or len(value) >= _MIN_TOKEN
    if _MAYBE_TOKEN.search(words) and not words.endswith(("promo code", "coupon code", "discount code", "sort key")):
        return looks_random(value) or (is_personal and len(value) >= _MIN_TOKEN)
    is_public = words.startswith("utm ") or words.endswith("id") or "/" in value
    return is_personal and not is_public and looks_random(value)
