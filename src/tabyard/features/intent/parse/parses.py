"""The ways in which one clause can be read, likeliest first. The page decides which of them holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tabyard.browser.page.input import keyboard
from tabyard.errors import InvalidArgument
from tabyard.features.intent.parse.clauses import CHOOSING, MARK, SETTING, TYPING, Clause

_CLICKING = (
    r"(?:left.)?click(?: on)?|tap(?: on)?|press|hit|push|activate|follow|use|open(?: up)?|visit|view|see|read|launch"
    r"|(?:go|navigate|switch|jump|head|move|browse|return|get)(?: back| over)? to|take me(?: back)? to|show(?: me)?"
    r"|bring up|pull up|look at|check out|expand|collapse|toggle|focus(?: on| into| in)?|select|choose|pick|filter"
)
_POINTING = {
    "double_click": r"double.?click(?: on)?",
    "right_click": r"right.?click(?: on)?",
    "hover": r"hover(?: over| on)?|mouse ?over|point at",
}
_TICKING = {
    "untick": r"untick|uncheck|deselect|unselect|unmark|disable|(?:turn|switch|toggle) off",
    "tick": r"tick(?: off)?|check(?: off)?|mark|enable|(?:turn|switch|toggle) on",
}
_WHOLE_TAB = {
    "back": r"(?:go |navigate )?back(?: (?:one|a) page| to the (?:previous|last) page| in history)?",
    "forward": r"(?:go|navigate) forward(?: (?:one|a) page)?",
    "reload": r"(?:reload|refresh)(?: (?:the |this )?(?:page|tab))?",
    "close_tab": r"close (?:the |this )?(?:current )?(?:tab|browser|session)",
    "nothing": rf"(?:{CHOOSING}|tick|check|do) (?:nothing|none)",
}
_DIALOG = r"(?: the| this)? (?:dialog|alert|prompt|confirm|confirmation)"
_URL = r"https?://\S+|localhost(?::\d+)?(?:/\S*)?|(?:www\.[\w.-]+|[\d.]{7,15}(?::\d+)?)(?:/\S*)?"
_SITE = r"(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?(?:/\S*)?"
_PURPOSE = (
    r"see|open|submit|continue|confirm|save|go|view|read|close|expand|show|finish|proceed|get|start|log|sign|learn|find"
    r"|send|reveal|display|complete|apply|select|switch|change|edit|add|create|move|return|run|search|dismiss|filter"
    r"|mark|delete|remove"
)
_BY_NAME = ("click", "do", "tick", "untick", "pick", "choose")
# Such words describe a value that someone must work out.
_DESCRIBED = re.compile(r"(?:the|an?|your|my|some|any|it|that|this|what|whatever|something|empty|blank|nothing)\b")
_ANY_VALUE = r"(?:text|value|word|words|number|string|phrase|term|query|following)"
_KEYS_BEFORE_NAMES = re.compile(r"enter|return|esc(ape)?|tab|space|backspace|arrow\w+|f\d+|.+\+.+", re.IGNORECASE)


class Parse(NamedTuple):
    """One way to read a clause: a verb, the phrase that describes its element, and a value. Both keep their marks.

    The verb `search` types and presses Enter; `pick` sets whichever control has the option.
    """

    verb: str
    phrase: str = ""
    value: str = ""
    # Its words must be the element's whole name, since they were not said to be one.
    is_guess: bool = False


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL)


def _cuts(links: str, text: str) -> Iterator[tuple[str, str]]:
    """Each way to part the text at one of these words, from the right."""
    for link in reversed(list(re.finditer(rf"(?=(\s(?:{links})\s))", text, re.IGNORECASE))[:8]):
        yield text[: link.start()].strip(" ,"), text[link.end(1) :].strip()


def parses_of(clause: Clause) -> list[Parse]:
    text = clause.text
    if clause.is_hedged or '"' in text:
        # Only a name can account for these, as "Do not publish" does.
        return [each for each in (*_of_choices(text), *_of_pointer(text)) if each.verb in _BY_NAME]
    found = [*_of_tab(clause), *_of_keys(clause), *_of_fields(text), *_of_choices(text), *_of_pointer(text)]
    if purpose := _match(rf"((?!use ).+\S)\s(?:in order to|so as to|to)\s(?:{_PURPOSE})\b.*", text):
        found += [each._replace(is_guess=True) for each in _of_pointer(purpose[1]) if not each.is_guess]
    if means := _match(r".+ by (?:clicking|pressing|tapping)(?: on)? (.+)", text):
        found.append(Parse("click", means[1], is_guess=True))
    if clause.context:
        # "In the Action list, pick Delete".
        field = clause.context.partition(" ")[2]
        named = [Parse("choose", field, each.phrase) for each in found if each.verb == "pick"]
        named += [each._replace(phrase=field) for each in found if each.verb in ("type", "search") and not each.phrase]
        found = named + [each._replace(phrase=f"{each.phrase} {clause.context}") for each in found if each.phrase]
    return list(dict.fromkeys(found))


def _of_tab(clause: Clause) -> Iterator[Parse]:
    text = clause.text
    yield from (Parse(verb) for verb, pattern in _WHOLE_TAB.items() if _match(pattern, text))
    if found := _match(rf"(?:accept|confirm|ok|answer){_DIALOG}(?:(?: with)? ({MARK}))?", text):
        yield Parse("accept_dialog", value=found[1] or "")
    if _match(rf"(?:dismiss|cancel|close|decline){_DIALOG}", text):
        yield Parse("dismiss_dialog")
    if found := _match(r"switch tab (.+)|(?:switch|go) to (?:browser )?tab (\d+)", text):
        yield Parse("switch_tab", value=found[1] or found[2], is_guess=bool(found[2]))
    if found := _match(r"(?:go to|open|visit|navigate to|load) (\S+)", text):
        address = clause.unmark(found[1])
        if _match(_URL, address) or _match(_SITE, address):
            yield Parse("open", value=found[1], is_guess=not _match(_URL, address))
    if found := _match(
        r"wait (?:for|until) (?![\d.]+ ?(?:s|ms|secs?|seconds?)$)"
        r"(?:the text )?(.+?)(?: (?:to appear|appears|shows|is visible|to show))?",
        text,
    ):
        yield Parse("wait", value=found[1])
    if found := _match(r"scroll(?: (.+))?", text):
        yield from _of_scrolling(found[1] or "down")


def _of_scrolling(rest: str) -> Iterator[Parse]:
    way = rf"(?:all the way )?(?:(?:up |down |back )?to the )?(up|down|top|bottom|{MARK})(?: a (?:bit|little|page))?"
    page = r"(?:the |this )?(?:page|window)"
    if found := _match(rf"(?:{page} )?{way}(?: (?:of )?{page})?", rest):
        yield Parse("scroll", value=found[1])
    elif found := _match(rf"{way} (?:in|of|inside) (.+)", rest):
        yield Parse("scroll", found[2], found[1])
    elif found := _match(
        r"(?:down |up )?(?:to|until) (?:the text |the |you see )?(.+?)(?: section| heading| appears)?", rest
    ):
        yield Parse("scroll", value=found[1])
    elif found := _match(rf"(.+?) {way}", rest):
        yield Parse("scroll", found[1], found[2])


def _of_keys(clause: Clause) -> Iterator[Parse]:
    found = _match(r"(?:press|hit|push|tap) (?:the )?(.+?)( key| keys)?(?: (?:on|in|inside) (.+))?", clause.text)
    if not found:
        return
    key = re.sub(r"(up|down|left|right) arrow", r"\1", clause.unmark(found[1]), flags=re.IGNORECASE)
    key = re.sub(r"^(ctrl|control|alt|shift|cmd|meta)[- ](?!\+)", r"\1+", key, flags=re.IGNORECASE)
    key = key.replace(" ", "").replace("spacebar", "space") or key
    with suppress(InvalidArgument):
        keyboard.chord(key)
        # "Press Delete" means the button where there is one.
        is_sure = found[2] or found[3] or _KEYS_BEFORE_NAMES.fullmatch(key)
        yield Parse("press", found[3] or "", key, is_guess=not is_sure)


def _of_fields(text: str) -> Iterator[Parse]:
    if found := _match(rf"(?:{TYPING}|{SETTING}):? (.+)", text):
        rest = found[1]
        if _match(rf"(?:{TYPING}|fill in)\b.*", text):
            yield from _value_then_field(rest)
        if _match(rf"(?:{SETTING})\b.*", text):
            for field, value in reversed(list(_cuts("with|to|as|=", rest))):
                if _is_a_value(value):
                    yield Parse("set", re.sub(rf" from (?:{MARK}|\S+)$", "", field), value)
            if labelled := _match(rf"(.+?):? ({MARK})", rest):
                yield Parse("set", labelled[1], labelled[2])
    if found := _match(r"(?:clear|empty)(?: out)? (.+)", text):
        yield Parse("type", found[1], "")
    if found := _match(r"(?:search|look up)(?: (?:in |on )?(.+?))?? for (.+)|(?:search|look up) (.+)", text):
        value = found[2] or found[3]
        if found[2] or _match(MARK, value):
            place = r" (?:in|on|using|with) "
            if placed := _match(rf"({MARK}){place}(.+)", value) or _match(rf"(.+?){place}(the .+)", value):
                yield Parse("search", placed[2], placed[1])
            elif _is_a_value(value) and not re.search(r"\b(?:who|which|that|whose)\b", value):
                yield Parse("search", found[1] or "", value)
    if found := _match(r"(?:upload|attach) (?:the file )?(\S+)(?: (?:to|in|into|as|with|using) (.+))?", text):
        yield Parse("upload", found[2] or "", found[1])
    if found := _match(r"drag (.+)", text):
        yield from (Parse("drag", *ends) for ends in _cuts("to|onto|into", found[1]))


def _value_then_field(rest: str) -> Iterator[Parse]:
    if found := _match(rf"(?:(.*?):? )??({MARK}),?(?: (?:in|into|in to|inside|as|for|on|to|under) (.+))?", rest):
        label = re.sub(rf"\b(?:the|an?|my)\b|\b{_ANY_VALUE}$", "", found[1] or "", flags=re.IGNORECASE).strip()
        label = re.sub(r" (?:as|with|of|is)$", "", label)
        yield Parse("type", f"{label} {found[3] or ''}".strip(), found[2])
        if label and found[3]:
            # The label may only say what the value is, as in: type the name "Ada" into Customer.
            yield Parse("type", found[3], found[2], is_guess=True)
        return
    for value, field in reversed(list(_cuts("into|in to|in|inside|as|for", rest))):
        if _is_a_value(value):
            yield Parse("type", field, value)


def _is_a_value(text: str) -> bool:
    """Whether the text is a value to type, and not a description of one. A quoted value must stand alone."""
    return bool(_match(MARK, text) or not (re.search(MARK, text) or _DESCRIBED.match(text)))


def _of_choices(text: str) -> Iterator[Parse]:
    for verb, words in _TICKING.items():
        # To check that something is so, or someone's status, is to look.
        if (found := _match(rf"(?:{words}) (.+)", text)) and not _match(
            r"check (?:that .+|.+ (?:is|are) .+|.+['’]s (?!\w*box).+)", text
        ):
            yield Parse(verb, found[1])
    if found := _match(r"(?:turn|switch|toggle) (.+) (on|off)", text):
        yield Parse("tick" if found[2].lower() == "on" else "untick", found[1])
    if found := _match(rf"(?:{CHOOSING}) (.+)", text):
        rest = found[1]
        yield from (Parse("choose", field, value) for value, field in _cuts("from|in|as|for|under|on|with|using", rest))
        yield Parse("pick", rest)
        if labelled := _match(rf"(.+?):? ({MARK})", rest):
            yield Parse("choose", labelled[1], labelled[2])
        # "Select the Enterprise plan".
        said = rest.removeprefix("the ").split()
        for cut in range(max(len(said) - 3, 1), len(said)):
            yield Parse("choose", " ".join(said[cut:]), " ".join(said[:cut]), is_guess=True)
    if found := _match(r"(?:sort|order|filter|group)(?: .+?)? by (.+)", text):
        yield Parse("choose", text.split()[0], found[1])


def _of_pointer(text: str) -> Iterator[Parse]:
    for verb, words in _POINTING.items():
        if found := _match(rf"(?:{words}) (.+)", text):
            yield Parse(verb, found[1])
            return
    if found := _match(rf"(?:{_CLICKING}) (.+)", text):
        yield Parse("click", found[1])
    if _match(r"(?:submit|send)(?: it| (?:the |this )?(?:\w+ )?form)?|(?:press|click|hit) submit", text):
        yield Parse("submit")
    # The verb may be the name, or a part of it: "sign in", "add to cart", "delete Ada's row".
    if not _match(rf"(?:{TYPING}|click|tap|press|hit|scroll|drag)\b.*", text) or _match(r"(?:enter|write) .*", text):
        yield Parse("do", re.sub(r"^(\w+) (.+?)['’]s (.+)", r"\1 for \2 in \3", text))
