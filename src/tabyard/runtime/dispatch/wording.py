"""For a caller that has the `intent` set and not `core`: advice must name only tools that it can call."""

import re

from tabyard.core.quoting import CLOSE, OPEN

_PHRASES = {
    r"snapshot cursor=": "observe cursor=",
    r"[Tt]ake a (?:new )?snapshot": "Use observe",
    r"Use snapshot, with find,": "Use observe",
    r"(?:a )?snapshot\b": "observe",
    r"[Tt]ake a screenshot|a screenshot shows (?:it|graphics)": "Use observe",
    r"\bopen_page\b": "navigate",
    r"\b(?:get_text|extract_table)\b": "extract",
    r"\bwait_for\b": 'act "wait for TEXT"',
    r"\bclose_page(?: all=true)?": 'act "close the tab"',
    r"\binteract (\w+)(?: or (\w+_dialog))?": "",
    r"\b(?:type_text|fill_form|interact)\b": "act",
}
# What the page said is quoted or fenced, and stays as it is. Of the fenced lines, only a table's last is Tabyard's.
_OWN_WORDS = re.compile(rf'({OPEN}\n.*?\n{CLOSE}|"(?:[^"\\\n]|\\.)*")|' + "|".join(_PHRASES), re.DOTALL)
_MORE_ROWS = re.compile(r"^(\+\d+ rows?: )extract_table", re.MULTILINE)


def for_intent_alone(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[1]:
            return _MORE_ROWS.sub(r"\1extract", found[1])
        if found[2]:
            return "act " + " or ".join(f'"{action.replace("_", " ")}"' for action in found.group(2, 3) if action)
        words = next(words for phrase, words in _PHRASES.items() if re.fullmatch(phrase, found[0]))
        return words[0].lower() + words[1:] if found[0][0].islower() else words

    return _OWN_WORDS.sub(replace, text)
