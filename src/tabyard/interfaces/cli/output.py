"""What a command prints, and its exit code."""

import errno
import io
import json
import os
import sys
from typing import NamedTuple, TextIO

from tabyard.errors import InvalidArgument, InvalidSettings, StorageFailed, TabyardError


class CommandOutput(NamedTuple):
    out: str = ""
    err: str = ""
    code: int = 0


class WrongUsage(InvalidArgument):
    """The command itself is malformed, so no call was made."""


def has_flag(argv: list[str], flag: str) -> bool:
    """Whether the flag stands before any `--`. For decisions that come before parsing, or after it has failed."""
    return flag in (argv[: argv.index("--")] if "--" in argv else argv)


def failure(error: TabyardError, argv: list[str]) -> CommandOutput:
    code = 2 if isinstance(error, WrongUsage | InvalidSettings) else 1
    if has_flag(argv, "--json"):
        hint = {} if error.retry_after is None else {"retry_after": error.retry_after}
        return CommandOutput(to_json({"error": {"code": error.code, "message": error.message, **hint}}), code=code)
    return CommandOutput(err=str(error), code=code)


def unexpected(error: Exception) -> TabyardError:
    return TabyardError(f"the command failed with {error!r:.300}. Run `tabyard doctor`, and please report this.")


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def say(text: str) -> None:
    """Prints a line on standard output."""
    _write(sys.stdout, text)


def note(text: str) -> None:
    """Prints a line on standard error."""
    _write(sys.stderr, text)


def finish(reply: CommandOutput) -> int:
    try:
        note(reply.err)
        say(reply.out)
    except StorageFailed as error:
        note(str(error))
        return 1
    return reply.code


def _write(stream: TextIO | None, text: str) -> None:
    if not text or stream is None:
        return
    try:
        stream.write(text if text.endswith("\n") else text + "\n")
        stream.flush()
    except OSError as error:
        # Python would otherwise fail again when it flushes the stream at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader such as `head` has seen enough. Windows reports that as EINVAL.
        if not isinstance(error, BrokenPipeError) and not (sys.platform == "win32" and error.errno == errno.EINVAL):
            raise StorageFailed(
                f"cannot write the output: {error.strerror}. Make room, or send it elsewhere."
            ) from None
