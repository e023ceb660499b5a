"""Cuts an instruction into clauses, each of which is one action.

Quoted text, variables and secrets are taken out first, so that nothing in them is ever read as a command.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tabyard.core.templates import VARIABLE_NAME
from tabyard.errors import InvalidArgument
from tabyard.features.intent.parse.vocabulary import HEDGES

MAX_CLAUSES = 20

# Each piece of quoted text stands in the clause as one private character.
_FIRST_MARK = 0xF0000
MARK = "[\U000f0000-\U000fffff]"
_LITERAL = re.compile(
    r'"((?:[^"\\]|\\.)*)"(?!\w)|“([^”]*)”|(?<![\w\'])\'((?:[^\']|(?<=\w)\'(?=\w))*)\'(?!\w)|‘([^’]*)’(?!\w)|`([^`]*)`'
    rf"|((?:\S*?\{{\{{ ?{VARIABLE_NAME} ?\}}\}})+(?:\S*\w)?|(?<!\w)%\w+%(?!\w))",
    re.DOTALL,
)
TYPING = r"type(?: in)?|enter|input|write|put|insert|paste|key in"
SETTING = r"fill(?: in| out)?|set|change|update|replace"
CHOOSING = r"select|choose|pick"
_INPUT_VERB = (
    rf"{TYPING}|{SETTING}|{CHOOSING}|click|double.click|right.click|tap|press|hit|push"
    r"|tick|untick|check|uncheck|deselect|unselect|toggle|scroll"
    r"|hover|drag|upload|submit|wait|turn o(?:n|ff)|enable|disable|focus"
    r"|(?:accept|dismiss|confirm) the (?:dialog|alert|prompt)"
)
# These also stand in names, as in "Save and close", so they begin a clause only after a verb that is no click.
_NAMING_VERB = r"save|send|confirm|continue|search|apply|close|go|open|accept|dismiss|add|log ?in|sign ?(?:in|up)|clear"
_NAMING_VERB += "|delete|remove|edit"
_LEAD = r"(?:(?:and|then|also|finally|next|now|first|afterwards|after that|please|just)\b,?\s+)*"
_BREAK = re.compile(r"(\s*[;\n]\s*|,?\s+(?:and\s+)?then\s+|[.!]\s+|,\s+(?:and\s+)?|\s+and\s+)", re.IGNORECASE)
_WISH = re.compile(
    rf"^{_LEAD}(?:(?:i|we)(?:['’]d| would)? (?:want|like|need|wish) to|(?:can|could|would) you(?: please)?"
    r"|let(?:['’]s| me)|help me|try to|go ahead and|(?:find|locate) and)?\s*",
    re.IGNORECASE,
)
_END = re.compile(r"(?:,?\s+(?:please|for me|when (?:done|finished)|as your answer))*[\s.!?]*$", re.IGNORECASE)
_LOOKING = re.compile(r"(?:find|locate|look for)\s+(.+)", re.IGNORECASE | re.DOTALL)
_PLACE = re.compile(r"(?:in|on|for|from|under|inside|within|at|next to)\s.+", re.IGNORECASE | re.DOTALL)
_PATH = re.compile(rf"(?:{CHOOSING}|click|open|go to) ([^>→]*[^>→\s](?: ?[>→] ?[^>→]*[^>→\s]){{1,6}})", re.IGNORECASE)
_OPENING = "open up "
_HEDGE = re.compile(rf"(?<![\w-])(?<!wait )(?<!scroll )(?<!down )(?:{HEDGES})(?![\w-])", re.IGNORECASE)
_PRONOUN = re.compile(r"^\w+(?: on)? (it|that|them)\b(?! \w+$)", re.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    """One action of an instruction. In `text`, a mark (one private character) stands for each of the `literals`."""

    text: str
    literals: tuple[str, ...]
    # Said before it, as in "in the dialog, ...".
    context: str = ""

    @property
    def is_hedged(self) -> bool:
        """Whether it has a condition or a negation, such as "if" or "never"."""
        return _HEDGE.search(f"{self.text} {self.context}") is not None

    @property
    def opens_menu(self) -> bool:
        return self.text.startswith(_OPENING)

    def unmark(self, text: str, quotes: str = "") -> str:
        """Puts the literals back into a part of the text."""
        return re.sub(MARK, lambda mark: quotes + self.literals[ord(mark[0]) - _FIRST_MARK] + quotes, text)

    def __str__(self) -> str:
        return self.unmark(f"{self.text} {self.context}".strip(), '"')


def whole(instruction: str) -> Clause:
    """The instruction as one clause, with its literals marked."""
    literals: list[str] = []

    def take(found: re.Match[str]) -> str:
        text = next(group for group in found.groups() if group is not None)
        literals.append(re.sub(r'\\(["\\])', r"\1", text) if found[1] else text)
        return chr(_FIRST_MARK + len(literals) - 1)

    text = _LITERAL.sub(take, re.sub(MARK, "", instruction))
    return Clause(_bare(re.sub(r"[^\S\n]+", " ", text)), tuple(literals))


def split(instruction: str) -> list[Clause]:
    marked = whole(instruction)
    # A condition at the end holds for the start too, so nothing may be done before it is understood.
    first, *rest = [marked.text] if marked.is_hedged else _BREAK.split(marked.text)
    pieces = list(zip(rest[::2], rest[1::2], strict=True))
    texts = [first]
    for gap, piece in pieces:
        if _begins_clause(texts[-1], gap, piece):
            texts.append(piece)
        elif verb := _shared_verb(texts[-1], gap, piece):
            texts.append(f"{verb} {piece}")
        else:
            texts[-1] += gap + piece
    placed = _with_contexts([step for text in filter(None, map(_bare, texts)) for step in _along_path(text)])
    clauses = [Clause(text, marked.literals, context) for text, context in placed]
    if not clauses:
        raise InvalidArgument('the instruction is empty. Say what to do, such as: click the "Save" button.')
    if len(clauses) > MAX_CLAUSES:
        raise InvalidArgument(f"that is {len(clauses)} actions, and one call takes {MAX_CLAUSES}. Send them in parts.")
    return clauses


def _along_path(text: str) -> list[str]:
    """Makes a click of each name in "select File > Save"."""
    path = _PATH.fullmatch(text)
    *menus, item = re.split(" ?[>→] ?", path[1]) if path else [""]
    return [*(_OPENING + menu for menu in menus), f"click {item}"] if path else [text]


def _bare(text: str) -> str:
    """The text without polite openings and endings."""
    text = _WISH.sub("", text.strip(), count=1)
    # "press ." keeps its key.
    return text if re.fullmatch(r"\w+ \W", text) else text[: _end_of(text)]


def _end_of(text: str) -> int:
    tail = max(len(text) - 80, 0)
    found = _END.search(text, tail)
    return found.start() if found else len(text)


def _starts_with(verbs: str, text: str) -> re.Match[str] | None:
    return re.match(rf"{_LEAD}({verbs})\b(?![-@.]\w)", text, re.IGNORECASE)


def _begins_clause(before: str, gap: str, piece: str) -> bool:
    if re.search(r"[;\n]|then", gap, re.IGNORECASE):
        return True
    if re.search(r"\b(?:find|locate)$", before, re.IGNORECASE):
        return False
    # The words to type may be unquoted, and then run on until the field is named.
    if _starts_with(TYPING, before) and not re.search(rf"{MARK}|\s(?:in|into|as|for)\s", before, re.IGNORECASE):
        return False
    is_after_input = _starts_with(f"{TYPING}|{SETTING}|{CHOOSING}|(?:un)?(?:tick|check)|search", before)
    may_name = is_after_input or gap[0] in ".!" or _PLACE.fullmatch(before) or re.search(f"{MARK}$", before)
    return bool(_starts_with(f"{_INPUT_VERB}|{_NAMING_VERB}" if may_name else _INPUT_VERB, piece))


def _shared_verb(before: str, gap: str, piece: str) -> str:
    """The verb of `type "a" into Name and "b" into Email`, where each side is whole with it."""
    verb = _starts_with(f"{TYPING}|{SETTING}|{CHOOSING}", before)
    if not verb or gap[0] in ".!":
        return ""
    links = "with|to|as" if re.fullmatch(SETTING, verb[1], re.IGNORECASE) else "into|in|as|for|from"
    pair = rf"\S\s(?:{links})\s\S|\w:? {MARK}"
    is_whole = all(re.search(pair, side, re.IGNORECASE) for side in (before[verb.end() :], piece))
    return verb[1] if is_whole else ""


def _with_contexts(texts: list[str]) -> Iterator[tuple[str, str]]:
    """Makes one action of "in the dialog, click OK", and of "find Ada's row and click Edit"."""
    context = ""
    for position, text in enumerate(texts):
        if not context and position < len(texts) - 1 and (_PLACE.fullmatch(text) or _LOOKING.fullmatch(text)):
            context = text
            continue
        if (sought := _LOOKING.fullmatch(context)) and (pronoun := _PRONOUN.search(text)):
            yield text[: pronoun.start(1)] + sought[1] + text[pronoun.end(1) :], ""
        else:
            yield text, f"for {sought[1]}" if sought else context
        context = ""
