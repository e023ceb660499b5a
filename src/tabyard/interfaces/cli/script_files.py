"""Reads the script that a command names: a file, or - for standard input."""

import re
import sys
from pathlib import Path

from tabyard.core.decoding import decode_text
from tabyard.interfaces.cli.output import WrongUsage

_PIPE = re.compile(r"-|/dev/stdin|/dev/fd/\d+")
# Far more than the longest script, in any encoding.
_MAX_BYTES = 2**20


def read_script(name: str) -> str:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).expanduser().open("rb") as file:
            code = decode_text(file.read(_MAX_BYTES))
    except OSError as error:
        # The name is left out, since it may be code that holds a password.
        raise WrongUsage(
            f"cannot read the script's file: {error.strerror}. Give a path, - for standard input, or --code TEXT."
        ) from None
    except UnicodeDecodeError:
        raise WrongUsage(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    if not code.strip():
        raise WrongUsage("the script is empty. Give Python code that calls the tools.")
    return code


def with_piped_script(argv: list[str]) -> list[str]:
    """`run -` with its code in place of the -, since the background process cannot read this one's pipes."""
    return [f"--code={read_script(word)}" if _PIPE.fullmatch(word) else word for word in argv]


def with_piped_code(argv: list[str]) -> list[str]:
    """The same for `save-flow --code -`."""
    words = list(argv)
    for n, word in enumerate(argv):
        if word.startswith("--code=") and _PIPE.fullmatch(name := word.removeprefix("--code=")):
            words[n] = f"--code={read_script(name)}\n"
        elif n and argv[n - 1] == "--code" and _PIPE.fullmatch(word):
            words[n] = f"{read_script(word)}\n"
    return words


def code_or_file(given: str) -> str:
    """The script that `save-flow --code` names, unless that is the script itself."""
    is_code = "\n" in given or ("(" in given and not given.endswith(".py"))
    return given if is_code else read_script(given)
