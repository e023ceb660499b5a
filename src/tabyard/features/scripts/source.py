"""Prepares a script's source for the sandbox. Every line keeps its number."""

import re
import textwrap
import tokenize
from collections.abc import Collection, Iterator
from tokenize import TokenInfo

_ERROR_FIELDS = ("code", "message")
_BLOCK_KEYWORDS = frozenset({"if", "elif", "else", "for", "while", "try", "except", "finally", "with"})
_IGNORED = frozenset({tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT})
_BRACES = re.compile(r"\{\{|\{[^{}]*\}")

# The line, the first column and the column after the last, and the new text.
_Edit = tuple[int, int, int, str]


def prepare(code: str, tools: Collection[str]) -> str:
    """Rewrites two things, with the help of `prelude.py`.

    A tool's call says its line and column, and whether its result is thrown away. And `error.code` becomes a call,
    since an exception in Monty can have no attributes.
    """
    code = re.sub(r"\r\n?", "\n", code)
    if code.lstrip("\n")[:1] in (" ", "\t"):
        code = textwrap.dedent(code)
    lines = code.split("\n")
    try:
        tokens = list(tokenize.generate_tokens((line + "\n" for line in lines).__next__))
    except (tokenize.TokenError, SyntaxError):
        # The sandbox will say what is wrong.
        return code
    statements = list(_logical_lines(tokens))
    errors = {line[n + 1].string for line in statements if line[0].string == "except" for n in _positions(line, "as")}
    edits = [edit for line in statements for edit in (*_tool_calls(line, tools), *_error_fields(line, errors))]
    for number, start, end, text in sorted(edits, reverse=True):
        lines[number - 1] = lines[number - 1][:start] + text + lines[number - 1][end:]
    return "\n".join(lines)


def _logical_lines(tokens: list[TokenInfo]) -> Iterator[list[TokenInfo]]:
    """The tokens of each, with its NEWLINE at the end."""
    line: list[TokenInfo] = []
    for token in tokens:
        if token.type not in _IGNORED:
            line.append(token)
        if token.type == tokenize.NEWLINE:
            yield line
            line = []


def _positions(line: list[TokenInfo], text: str) -> list[int]:
    return [n for n, token in enumerate(line) if token.string == text]


def _tool_calls(line: list[TokenInfo], tools: Collection[str]) -> Iterator[_Edit]:
    for n, token in enumerate(line[:-1]):
        if token.type != tokenize.NAME or token.string not in tools or line[n + 1].string != "(":
            continue
        before = line[n - 1].string if n else ""
        if before in (".", "def", "class"):
            continue
        first = n
        # Models write it out of habit, and the step would run before the mistake showed.
        if before == "await" and line[n - 1].start[0] == token.start[0]:
            first = n - 1
        number, name = token.start[0], token.string
        is_unused = _starts_statement(line, first) and _ends_statement(line, n + 1)
        yield number, line[first].start[1], token.end[1], f"_at({token.start}, {is_unused}, {name!r}, {name})"


def _starts_statement(line: list[TokenInfo], position: int) -> bool:
    if position == 0 or line[position - 1].string == ";":
        return True
    return line[position - 1].string == ":" and line[0].string in _BLOCK_KEYWORDS and not _positions(line, "lambda")


def _ends_statement(line: list[TokenInfo], opening: int) -> bool:
    """Whether nothing follows the parenthesis that closes this one."""
    depth = 0
    for token, following in zip(line[opening:], line[opening + 1 :], strict=False):
        if token.type == tokenize.OP and token.string in "()":
            depth += 1 if token.string == "(" else -1
        if depth == 0:
            return following.type == tokenize.NEWLINE or following.string == ";"
    return False


def _error_fields(line: list[TokenInfo], errors: Collection[str]) -> Iterator[_Edit]:
    """`errors` are the names that follow `except ... as`."""
    for n, token in enumerate(line):
        if token.type == tokenize.STRING and errors and re.match("r?f", token.string, re.IGNORECASE):
            yield from _error_fields_in_f_string(token, errors)
        if token.type != tokenize.NAME or token.string not in errors or (n and line[n - 1].string == "."):
            continue
        if len(line) > n + 3 and line[n + 1].string == "." and line[n + 2].string in _ERROR_FIELDS:
            field, is_assigned = line[n + 2], line[n + 3].string == "=" and n == 0
            if field.start[0] == token.start[0] and not is_assigned:
                yield token.start[0], token.start[1], field.end[1], _read_field(token.string, field.string)


def _error_fields_in_f_string(token: TokenInfo, errors: Collection[str]) -> Iterator[_Edit]:
    """Before Python 3.12, an f-string is one token."""
    names = "|".join(map(re.escape, errors))
    # A quoted text within the braces is matched too, so that it is passed over.
    field = re.compile(rf"""'[^']*'|"[^"]*"|(?<![\w.])({names})\.({"|".join(_ERROR_FIELDS)})\b""")
    for offset, text in enumerate(token.string.split("\n")):
        column = 0 if offset else token.start[1]
        for braces in _BRACES.finditer(text):
            for found in (each for each in field.finditer(text, *braces.span()) if each[1]):
                yield (
                    token.start[0] + offset,
                    column + found.start(),
                    column + found.end(),
                    _read_field(*found.groups()),
                )


def _read_field(error: str, field: str) -> str:
    return f"getattr({error}, {field!r})"
