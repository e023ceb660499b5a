"""The command line. A tool's command goes to the background process unparsed, so this path imports nothing heavy."""

import sys

from tabyard.errors import TabyardError
from tabyard.interfaces.cli import output

# Each is the command of that name in the module of that name. Any other command is a tool's.
LOCAL_COMMANDS = (
    "serve",
    "fetch",
    "crawl",
    "agent",
    "replay",
    "export",
    "eval",
    "console",
    "trace",
    "pair",
    "stop",
    "doctor",
    "install",
    "config",
    "settings",
    "demo",
    "skill",
    "login",
    "logins",
    "authorize",
    "audit",
    "blocklist",
    "botauth",
    "gateway",
    "worker",
    "proxy",
)

_INTERRUPTED = 130


def main() -> None:
    argv = sys.argv[1:]
    output.use_utf8()
    try:
        reply = _run(argv)
    except TabyardError as error:
        reply = output.failure(error, argv)
    except KeyboardInterrupt:
        reply = output.CommandOutput(code=_INTERRUPTED)
    except Exception as error:  # noqa: BLE001 (not even a bug may show an agent a traceback)
        reply = output.failure(output.unexpected(error), argv)
    sys.exit(output.finish(reply))


def _run(argv: list[str]) -> output.CommandOutput:
    may_want_help = output.has_flag(argv, "--help") or output.has_flag(argv, "-h")
    if not argv or argv[0] in LOCAL_COMMANDS or argv[0].startswith("-") or may_want_help:
        from tabyard.interfaces.cli import command_group

        return command_group.run(argv)
    from tabyard.interfaces.cli.background import client

    return client.run(argv)
