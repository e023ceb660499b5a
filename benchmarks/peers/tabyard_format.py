"""Read Tabyard's replies from their text alone, as a client does."""

import json
import re
from collections.abc import Iterator

from benchmarks.peers.base import Control

_UNTRUSTED = re.compile(r"^<untrusted>\n(.*?)^</untrusted>$", re.MULTILINE | re.DOTALL)
_LINK_TEXT = r"\[(?P<text>(?:\\.|[^\[\]\\]|\[[^\[\]]*\])*)\]"
_CONTROL = re.compile(
    rf'{_LINK_TEXT}\((?P<link>e\d+)\)|\b(?P<ref>e\d+) (?P<role>[a-z]+)(?: (?P<name>"(?:\\.|[^"\\\n])*"))?'
)
_MARKDOWN_LINK = re.compile(rf"{_LINK_TEXT}\((?:\\.|[^()\\\n]|\([^()\n]*\))*\)")
_LIST_NUMBER = re.compile(r"^ *\d+\. ", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<!\\)[*`]")
# These carry a ref so that they can be read by themselves, but are not controls.
_REGIONS = re.compile(
    "main|navigation|banner|contentinfo|complementary|header|footer|aside|region|form|search|table|grid|list|"
    "dialog|alertdialog|i?frame"
)


def page_text(reply: str) -> str:
    """The part of a reply that came from the page."""
    return "".join(_UNTRUSTED.findall(reply))


def continuation(reply: str, key: str) -> str:
    """The VALUE of a closing `key=VALUE`, or nothing when the reply is complete."""
    match = re.search(rf"\b{key}=(\S+)\s*\Z", reply)
    return match[1] if match else ""


def controls(view: str) -> Iterator[Control]:
    for match in _CONTROL.finditer(view):
        if match["link"]:
            yield Control("link", _name(match), match["link"])
        elif match["role"] in ("link", "button"):
            yield Control("link" if match["role"] == "link" else "button", _name(match), match["ref"])
        elif not _REGIONS.fullmatch(match["role"]):
            yield Control("field", _name(match), match["ref"])


def without_view_markup(view: str) -> str:
    """Reduce `[Orders](e7)` and `e12 button "Save"` to their names."""
    spaced = view.replace(")[", ") [")
    return _EMPHASIS.sub("", _CONTROL.sub(lambda match: _name(match) if match["link"] else f" {_name(match)} ", spaced))


def without_markdown(text: str) -> str:
    """Drop link targets, list numbers and emphasis. The other marks are punctuation, which is never a word."""
    # Twice, for an image inside a link.
    for _ in range(2):
        text = _MARKDOWN_LINK.sub(r"\g<text>", text)
    return _EMPHASIS.sub("", _LIST_NUMBER.sub("", text))


def _name(match: re.Match[str]) -> str:
    if match["link"]:
        return match["text"]
    try:
        return str(json.loads(match["name"] or '""'))
    except ValueError:  # page text that only looks like a control
        return match["name"]
