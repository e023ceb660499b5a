"""Lets Python 3.11 parse the f-strings that the sandbox allows, such as f"{row["Name"]}"."""

import re

_MARK = re.compile(r"""(?P<prefix>(?<!\w)[rRbBfF]{1,2})?(?P<quote>"{3}|'{3}|"|')|[#{}]""")


def with_plain_f_strings(code: str) -> str:
    """Code of the same length, in which a string inside an f-string has the other quotes and no backslash."""
    characters = list(code)

    def end_of_code(position: int, enclosing: str) -> int:
        depth = 0
        while mark := _MARK.search(code, position):
            position = mark.end()
            if mark["quote"]:
                position = end_of_string(mark, enclosing)
            elif mark[0] == "#" and not enclosing:
                position += len(code[position:].partition("\n")[0])
            elif mark[0] == "{":
                depth += 1
            elif mark[0] == "}" and enclosing and not depth:
                return position
            elif mark[0] == "}":
                depth -= 1
        return len(code)

    def end_of_string(start: re.Match[str], enclosing: str) -> int:
        prefix, quote, position = start["prefix"] or "", start["quote"], start.end()
        has_fields = "f" in prefix.lower()
        while position < len(code) and not code.startswith(quote, position):
            pair = code[position : position + 2]
            if pair == "{{" or (pair[0] == "\\" and pair != "\\{"):
                position += 2
            elif has_fields and pair[0] == "{":
                position = end_of_code(position + 1, quote)
            else:
                position += 1
        if enclosing:
            other = ("'" if enclosing[0] == '"' else '"') * len(quote)
            inside = re.sub(r"""['"\\#]""", "_", code[start.end() : position])
            characters[start.start() : position + len(quote)] = " " * len(prefix) + other + inside + other
        return position + len(quote)

    end_of_code(0, "")
    return "".join(characters)
