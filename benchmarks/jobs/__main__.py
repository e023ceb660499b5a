"""Lets a model do jobs through one MCP server, a command at a time, and counts what that takes. See README.md."""

import argparse
import json
import socket
import sys
from pathlib import Path

from benchmarks.errors import SetupError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.jobs", description=__doc__)
    parser.add_argument("home", type=Path, help="an instance's folder; for `report`, also a folder of such folders")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in (("start", "serve in the background, and return when ready"), ("serve", "run until `stop`")):
        command = commands.add_parser(name, help=summary)
        command.add_argument("app", help="a module of benchmarks.jobs.apps")
        command.add_argument("server", choices=["tabyard", "playwright", "devtools"])
        command.add_argument("group", choices=["first", "later"], nargs="?", default="first")
    commands.add_parser("tools", help="print the server's instructions and tools")
    commands.add_parser("begin", help="print the next job's goal")
    call = commands.add_parser("call", help="call a tool")
    call.add_argument("tool")
    call.add_argument("arguments", nargs="?", default="{}", help="a JSON object, or - to read it from standard input")
    call.add_argument("--code", help="the argument `code` as plain text, or - to read it from standard input")
    read = commands.add_parser("read", help="print a file that a reply links to, or a download")
    read.add_argument("path")
    read.add_argument("--grep", help="only the lines that match this regular expression, in any case")
    read.add_argument("--context", type=int, help="this many lines around each match")
    read.add_argument("--lines", help="only these lines, as FIRST-LAST")
    commands.add_parser("end", help="end the job").add_argument("answer", nargs="?", default="")
    commands.add_parser("stop", help="stop the instance")
    report = commands.add_parser("report", help="sum the results as Markdown")
    report.add_argument("more", type=Path, nargs="*", help="more folders or results.jsonl files")
    return parser


def _tool_arguments(text: str, code: str | None) -> dict:
    try:
        arguments = json.loads(sys.stdin.read() if text == "-" else text)
    except json.JSONDecodeError as error:
        sys.exit(f"The arguments are not JSON ({error}). Nothing was called.")
    if not isinstance(arguments, dict):
        sys.exit("The arguments must be a JSON object. Nothing was called.")
    if code is not None:
        arguments["code"] = sys.stdin.read().removesuffix("\n") if code == "-" else code
    return arguments


def _ask(home: Path, request: dict) -> str:
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(str(home / "socket"))
        except (FileNotFoundError, ConnectionRefusedError):
            sys.exit(f"No instance is running in {home}.")
        line.sendall(json.dumps(request).encode() + b"\n")
        return line.makefile(encoding="utf-8").read() or sys.exit(f"The relay failed. See {home / 'serve.log'}.")


def main() -> None:
    options = vars(_parser().parse_args())
    home, command = options.pop("home").resolve(), options.pop("command")
    # The imports are late so that a model's commands start quickly.
    if command == "start":
        from benchmarks.jobs.start import start

        print(start(home, **options))
    elif command == "serve":
        from benchmarks.jobs.serve import serve

        serve(home, **options)
    elif command == "report":
        from benchmarks.jobs.report import report

        print(report([home, *options["more"]]))
    else:
        if command == "call":
            options["arguments"] = _tool_arguments(options["arguments"], options.pop("code"))
        print(_ask(home, {"command": command, **options}))


try:
    main()
except SetupError as error:
    sys.exit(str(error))
